#include "datasets/pipeline/frames.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "datasets/files/signature.hpp"

namespace snn {
namespace {

ByteStream checked(ByteStream bytes) {
  const Signature signature = signature_of(bytes.peek_some(16, signature_bytes));
  if (signature.content == Content::npy) return bytes;
  bytes.fail(fmt::format(
      "its content is {}, not a NumPy array\n  Save frames with numpy.save, or leave out --frames.",
      signature.description));
}

/// Axes of size 1 change no order, so they may be left out. A flat input takes any axes.
bool is_frame(std::span<const std::uint64_t> axes, const Shape& shape) {
  std::vector<std::uint64_t> found(axes.begin(), axes.end());
  std::vector<std::uint64_t> wanted(3);
  std::ranges::copy(std::array{shape.channels, shape.height, shape.width}, wanted.begin());
  std::erase(found, 1);
  std::erase(wanted, 1);
  double size = 1;
  for (const std::uint64_t axis : found) size *= static_cast<double>(axis);
  return size == shape.size() && (found == wanted || found.size() <= 1 || wanted.size() <= 1);
}

}  // namespace

FrameFeed::FrameFeed(const std::filesystem::path& path, const Shape& shape)
    : FrameFeed(open_content(InputFile(path)), shape) {}

FrameFeed::FrameFeed(ByteStream bytes, const Shape& shape)
    : bytes_(checked(std::move(bytes))), header_(bytes_), shape_(shape) {
  const std::span<const std::uint64_t> axes = header_.shape;
  if (header_.structured || !header_.fields[0].type.readable()) {
    bytes_.fail("its items are not plain numbers\n  For events, leave out --frames.");
  }
  // (1, H, W) is the shape of an input of one channel, rather than one step of it.
  const bool is_shape = axes.size() == 3 && axes[0] == 1 && shape.channels == 1;
  const bool has_steps = axes.size() > 1 ? axes[0] > 0 && !is_shape : header_.items > 1;
  if (has_steps && is_frame(axes.subspan(1), shape)) {
    steps_ = static_cast<std::int64_t>(axes[0]);
  } else if (!is_frame(axes, shape)) {
    bytes_.fail(
        fmt::format("has the shape {}, but the model's input is {} (channels first)\n"
                    "  Save (steps, {}, {}, {}) or (steps, {}); without steps, the frame is held.",
                    header_.shape_text(), to_string(shape), shape.channels, shape.height,
                    shape.width, shape.size()));
  }
  if (!steps_ || header_.fortran_order) all_ = read_all();
}

std::vector<float> FrameFeed::read(std::size_t count) {
  const std::string_view stored = bytes_.require(count * header_.item_bytes, "its array");
  std::vector<double> numbers(count);
  header_.fields[0].type.read(stored.data(), header_.item_bytes, numbers);
  const auto stray = std::ranges::find_if(
      numbers, [](double x) { return !(std::abs(x) <= std::numeric_limits<float>::max()); });
  if (stray != numbers.end()) {
    bytes_.fail(fmt::format("item {} is {}\n  Give numbers that are finite in 32 bits.",
                            items_read_ + (stray - numbers.begin()), *stray));
  }
  items_read_ += count;
  return {numbers.begin(), numbers.end()};
}

std::vector<float> FrameFeed::read_all() {
  std::vector<float> stored = read(header_.items);
  if (!header_.fortran_order) return stored;
  std::vector<float> ordered(stored.size());
  for (std::size_t from = 0; from < stored.size(); ++from) {
    std::size_t rest = from;
    std::size_t to = 0;
    for (const std::uint64_t axis : header_.shape) {
      to = to * axis + rest % axis;
      rest /= axis;
    }
    ordered[to] = stored[from];
  }
  return ordered;
}

Array FrameFeed::take(int steps) {
  const std::int64_t size = shape_.size();
  const std::int64_t real = steps_ ? std::clamp<std::int64_t>(*steps_ - now_, 0, steps) : steps;
  Array frames{.shape = {steps, shape_.channels, shape_.height, shape_.width}, .values = {}};
  if (all_.empty()) {
    frames.values = read(real * size);
  } else {
    for (std::int64_t t = 0; t < real; ++t) {
      const auto first = all_.begin() + (steps_ ? (now_ + t) * size : 0);
      frames.values.insert(frames.values.end(), first, first + size);
    }
  }
  frames.values.resize(steps * size);
  now_ += steps;
  return frames;
}

}  // namespace snn
