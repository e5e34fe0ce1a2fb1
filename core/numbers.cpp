#include "core/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "snn/error.hpp"

namespace snn {
namespace {

std::size_t padded_bytes(const Numbers::Layout& layout) {
  const Shape& shape = layout.shape;
  const Element element = layout.element;
  const int width = element == Element::u8 ? 1 : element == Element::i16 ? 2 : 4;
  const double frame = 1.0 * shape.channels * shape.height * shape.width;
  if (std::min({layout.steps, shape.channels, shape.height, shape.width}) < 1 || frame > 0x1p26 ||
      frame * layout.steps > 0x1p31 || (layout.held && layout.steps > 1)) {
    throw InputError(
        fmt::format("cannot hold {} steps of {} numbers in a sample\n"
                    "  It has from 1 to 2^31 numbers, and one step if it is held.",
                    layout.steps, to_string(shape)));
  }
  if ((width == 4 && element != Element::f32) || !std::isnormal(layout.divisor))
    throw InputError("a sample's numbers are u8, i16 or f32, with a finite divisor other than 0.");
  return ceil_div<std::size_t>(layout.size() * width, 8) * 8;
}

Element smallest_element(std::span<const float> values) {
  float lowest = 0;
  float highest = 0;
  bool whole = true;
  for (const float& value : values) {
    if (!std::isfinite(value)) {
      throw InputError(fmt::format("item {} is {}\n  Give numbers that are finite in 32 bits.",
                                   &value - values.data(), value));
    }
    lowest = min(lowest, value);
    highest = max(highest, value);
    whole = whole && max(-lowest, highest) < 0x1p15F &&
            value == static_cast<float>(static_cast<int>(value));
  }
  if (!whole) return Element::f32;
  return lowest >= 0 && highest <= 255 ? Element::u8 : Element::i16;
}

template <class T>
void store_as(std::span<const float> values, std::byte* to) {
  std::ranges::transform(values, reinterpret_cast<T*>(to),
                         [](float value) { return static_cast<T>(value); });
}

}  // namespace

Numbers::Numbers(Layout layout, std::span<const float> values) {
  layout.element = smallest_element(values);
  const std::size_t size = padded_bytes(layout);
  if (std::ssize(values) != layout.size()) {
    throw InputError(fmt::format("{} numbers are not {} steps of {}.", values.size(), layout.steps,
                                 to_string(layout.shape)));
  }
  auto memory = std::make_shared<std::vector<std::byte>>(size);
  const auto store = layout.element == Element::u8    ? store_as<std::uint8_t>
                     : layout.element == Element::i16 ? store_as<std::int16_t>
                                                      : store_as<float>;
  store(values, memory->data());
  layout_ = layout;
  bytes_ = *memory;
  owner_ = std::move(memory);
}

Numbers::Numbers(const Layout& layout, std::span<const std::byte> bytes,
                 std::shared_ptr<const void> owner)
    : layout_(layout), bytes_(bytes), owner_(std::move(owner)) {
  if (bytes.size() == padded_bytes(layout)) return;
  throw InputError(fmt::format("{} bytes are not {} steps of {}.", bytes.size(), layout.steps,
                               to_string(layout.shape)));
}

float Numbers::operator[](std::int64_t index) const {
  return ops::load_number(bytes_.data(), layout_.element, index) / layout_.divisor;
}

int sample_length(const Sample& sample, const InputSpec& input) {
  const Numbers::Layout& own = sample.numbers.layout();
  return input.takes_sequences() && !own.held ? min(own.steps, input.steps) : input.steps;
}

std::vector<ops::ChannelScale> channel_scales(const InputSpec& input) {
  std::vector<ops::ChannelScale> scales(input.shape.channels);
  if (input.takes_sequences()) return scales;  // The front end has standardized them.
  const auto fill = [&](const std::vector<double>& given, float ops::ChannelScale::* member) {
    if (given.size() > 1 && given.size() != scales.size()) {
      throw InputError(
          fmt::format("input.mean or input.deviation has {} numbers for {} channels\n"
                      "  Give one for each channel, or one for all.",
                      given.size(), scales.size()));
    }
    for (std::size_t i = 0; i < scales.size() && !given.empty(); ++i)
      scales[i].*member = static_cast<float>(given[i % given.size()]);
  };
  fill(input.mean, &ops::ChannelScale::mean);
  fill(input.deviation, &ops::ChannelScale::deviation);
  return scales;
}

void check_kind(const Sample& sample, const InputSpec& input) {
  const auto refuse = [&](const std::string& problem) {
    throw InputError(fmt::format("{} {}", sample.name.empty() ? "a sample" : sample.name, problem));
  };
  const Numbers::Layout& own = sample.numbers.layout();
  if (!input.takes_numbers()) {
    if (sample.numbers.empty()) return;
    refuse("holds numbers, but the network takes events\n  Set input.kind to images or arrays.");
  }
  if (sample.numbers.empty() || !sample.input.empty()) {
    refuse(
        "holds events, but the network takes numbers\n  Make the sample with this network's input, "
        "or remove input.kind and input.frames.");
  }
  if (sample.sequence.unscaled) {
    refuse(
        "is not standardized, since the input that it was made for has no mean and deviation\n  "
        "Make "
        "it for a trained model, or put it in a data set. If the network needs none, set "
        "input.standardize to false.");
  }
  const InputSpec* maker = sample.sequence.input.get();
  if (maker != nullptr && (!input.mean.empty() || input.front_end.standardize == false) &&
      (maker->mean != input.mean || maker->deviation != input.deviation)) {
    refuse(
        "was standardized with another mean and deviation than the model's\n  Load the data for "
        "the model: Dataset(config, model=...) in Python, LoadOptions::model in C++.");
  }
  if (own.shape != input.shape) {
    refuse(fmt::format("has numbers of the shape {}, but the input is {}.", to_string(own.shape),
                       to_string(input.shape)));
  }
  if (input.frames != Framing::none && own.steps != input.steps) {
    refuse(fmt::format("has {} frames, but the input has {} steps\n  Make it again for this input.",
                       own.steps, input.steps));
  }
}

Array input_frames(const Numbers& numbers, const InputSpec& input, Index first, int steps) {
  const Numbers::Layout& own = numbers.layout();
  const Shape& shape = own.shape;
  const std::vector<ops::ChannelScale> scales = channel_scales(input);
  Array frames{{steps, shape.channels, shape.height, shape.width},
               std::vector<float>(Index{steps} * shape.size())};
  float* next = frames.values.data();
  for (Index step = first; step < first + steps && (own.held || step < own.steps); ++step) {
    Index index = own.held ? 0 : step * shape.size();
    for (const ops::ChannelScale& scale : scales) {
      for (int i = 0; i < shape.height * shape.width; ++i) *next++ = scale(numbers[index++]);
    }
  }
  return frames;
}

}  // namespace snn
