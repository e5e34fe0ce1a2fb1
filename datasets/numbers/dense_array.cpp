#include "datasets/numbers/dense_array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "datasets/files/limits.hpp"
#include "datasets/numbers/resize.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr std::string_view axis_letters = "ntchw";
using ArrayAxes = std::span<const DenseArray::Axis>;

NumberType number_type_of(Element element) {
  using enum NumberType::Kind;
  constexpr std::array<NumberType, 10> types{{{real, 4},
                                              {real, 8},
                                              {real, 2},
                                              {other, 2},
                                              {natural, 1},
                                              {natural, 1},
                                              {integer, 1},
                                              {integer, 2},
                                              {integer, 4},
                                              {integer, 8}}};
  return types.at(static_cast<std::size_t>(element));
}

/// The letters of `order` on these axes, with '_' for those of size 1, which change no order and
/// may be there or not. Empty unless the sizes are those of `shape`.
std::string fit_order(std::string_view order, ArrayAxes axes, const Shape& shape) {
  const auto size_of = [&](char letter) {
    return letter == 'c' ? shape.channels : letter == 'h' ? shape.height : shape.width;
  };
  std::string letters(axes.size(), '_');
  const auto next_long = [&](std::size_t from) {
    while (from < axes.size() && axes[from].size == 1) ++from;
    return from;
  };
  std::size_t at = next_long(0);
  for (const char letter : order) {
    if (letter != 't' && size_of(letter) == 1) continue;
    if (at == axes.size() || (letter != 't' && axes[at].size != size_of(letter))) return "";
    letters[at] = letter;
    at = next_long(at + 1);
  }
  return at == axes.size() ? letters : "";
}

/// Tonic's and SpikingJelly's order, TensorFlow's, SLAYER's and that of PyTorch's videos.
std::set<std::string> array_orders(ArrayAxes axes, const Shape& shape) {
  const std::size_t frame_axes = shape.size() == shape.channels ? 1 : 3;
  std::set<std::string> orders;
  for (const std::string_view order : {"tchw", "thwc", "chwt", "cthw", "chw", "hwc"}) {
    std::string letters = fit_order(order, axes, shape);
    if (letters.empty()) continue;
    // (1, C, H, W) is a series of one step, and not a frame to hold.
    if (order.size() == 3 && axes.size() > frame_axes && letters[0] == '_') letters[0] = 't';
    orders.insert(letters);
  }
  return orders;
}

std::set<std::string> image_orders(ArrayAxes axes) {
  const auto is_channels = [](DenseArray::Axis axis) { return axis.size == 1 || axis.size == 3; };
  std::set<std::string> orders;
  if (axes.size() == 2) orders.insert("hw");
  if (axes.size() == 3 && is_channels(axes[0])) orders.insert("chw");
  if (axes.size() == 3 && is_channels(axes[2])) orders.insert("hwc");
  return orders;
}

std::string advice_on_axes(const InputSpec& input, bool images) {
  if (images) {
    return "An image is (height, width), with 1 or 3 channels before or after those, if any. "
           "input.axes says which: chw or hwc.";
  }
  const Shape shape = shape_before_resizing(input);
  return fmt::format(
      "A sample is (steps, {}), or that without steps. Set input.axes for another order, and "
      "input.resize_from for another height and width.",
      shape.size() == shape.channels
          ? std::to_string(shape.channels)
          : fmt::format("{}, {}, {}", shape.channels, shape.height, shape.width));
}

/// A letter for each axis.
std::string order_of(const DenseArray& array, const InputSpec& input, bool images, bool many) {
  if (std::string given = input.axes; !given.empty()) {
    if (!many) std::erase(given, 'n');
    if (many && given.find('n') == std::string::npos) given.insert(0, "n");
    if (given.size() == array.axes.size()) return given;
    array.fail(fmt::format(", but input.axes makes it \"{}\"\n  Give a letter for each axis of {}.",
                           given, many ? "a sample" : "the array"));
  }
  const ArrayAxes own = ArrayAxes(array.axes).subspan(many && !array.axes.empty() ? 1 : 0);
  const std::set<std::string> orders =
      images ? image_orders(own) : array_orders(own, shape_before_resizing(input));
  if (orders.size() == 1) return (many ? "n" : "") + *orders.begin();
  if (orders.empty()) {
    array.fail(fmt::format(", which is not that of {} for this input\n  {}",
                           many ? "several samples" : "one sample", advice_on_axes(input, images)));
  }
  array.fail(
      fmt::format(", in which a sample's axes may be {}\n  Say which in input.axes: t is time, c "
                  "the channels, h the height, w the width and _ an axis of size 1.",
                  fmt::join(orders, " or ")));
}

}  // namespace

DenseArray::DenseArray(const NumberArray& stored)
    : name(stored.name), type(stored.type), axes(stored.shape.size()) {
  for (std::size_t i = 0; i < axes.size(); ++i)
    axes[i].size = static_cast<std::int64_t>(stored.shape[i]);
  if (!type.readable()) fail(", but its items are not plain numbers.");
  if (std::ranges::count(stored.shape, 0) > 0) fail(", and holds nothing.");
  const auto stream = std::make_shared<ByteStream>(stored.open());
  auto bytes = static_cast<std::int64_t>(type.bytes);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Axis& axis = axes[stored.column_major ? i : axes.size() - 1 - i];
    axis.stride = std::exchange(bytes, bytes * axis.size);
  }
  data = stream->require(bytes, "its array").data();
  owner = stream;
}

DenseArray::DenseArray(const ArrayView& view, std::string title)
    : name(std::move(title)),
      type(number_type_of(view.element)),
      axes(view.shape.size()),
      data(static_cast<const char*>(view.data)) {
  if (!view.strides.empty() && view.strides.size() != axes.size())
    throw InputError(fmt::format("{}: give a stride for each axis, or none.", name));
  std::int64_t items = 1;
  for (std::size_t i = axes.size(); i-- > 0;) {
    const std::int64_t stride = view.strides.empty() ? items : view.strides[i];
    axes[i] = {view.shape[i], stride * static_cast<std::int64_t>(type.bytes)};
    items *= std::max<std::int64_t>(view.shape[i], 0);
  }
  if (items == 0 || data == nullptr) fail(", and holds nothing.");
  if (view.gpu >= 0 || !type.readable())
    fail(", and is on a GPU or of bf16\n  Give an array of another type, on the host.");
}

void DenseArray::fail(std::string_view problem) const {
  std::vector<std::int64_t> sizes(axes.size());
  std::ranges::transform(axes, sizes.begin(), &Axis::size);
  throw InputError(fmt::format("{}: has the shape ({}){}", name, fmt::join(sizes, ", "), problem));
}

SampleAxes::SampleAxes(DenseArray array, const InputSpec& input, bool images, bool many)
    : array_(std::move(array)) {
  const std::string order = order_of(array_, input, images, many);
  std::uint64_t numbers = 1;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const std::size_t place = axis_letters.find(order[i]);
    if (place != 0) numbers *= array_.axes[i].size;
    if (place < axes_.size() && order.find(order[i]) == i) {
      axes_[place] = array_.axes[i];
    } else if (array_.axes[i].size != 1) {
      array_.fail(fmt::format(", whose axis {} has no place in \"{}\".", i, order));
    }
  }
  limits::check(array_.name, numbers, limits::sample_numbers, "numbers in one sample");
  has_time_ = order.find('t') != std::string::npos;
  const Shape own = shape();
  const Shape wanted = shape_before_resizing(input);
  const bool flat = wanted.size() == wanted.channels;
  if (images ? steps() == 1 && (own.channels == 1 || own.channels == 3)
             : own == wanted || (flat && own.size() == wanted.size())) {
    return;
  }
  array_.fail(fmt::format(", which as \"{}\" does not suit the input\n  {}", order,
                          advice_on_axes(input, images)));
}

Shape SampleAxes::shape() const {
  return {static_cast<int>(axes_[2].size), static_cast<int>(axes_[3].size),
          static_cast<int>(axes_[4].size)};
}

std::vector<double> SampleAxes::read(std::size_t sample) const {
  // Axes of size 1 go first, so that the innermost run is long.
  std::array<DenseArray::Axis, 4> own{axes_[1], axes_[2], axes_[3], axes_[4]};
  while (own[3].size == 1 && own[0].size * own[1].size * own[2].size > 1)
    std::ranges::rotate(own, own.end() - 1);
  const auto [length, stride] = own[3];
  const std::int64_t runs = own[0].size * own[1].size * own[2].size;
  std::vector<double> values(runs * length);
  for (std::int64_t run = 0; run < runs; ++run) {
    const std::int64_t offset = static_cast<std::int64_t>(sample) * axes_[0].stride +
                                run / own[2].size / own[1].size * own[0].stride +
                                run / own[2].size % own[1].size * own[1].stride +
                                run % own[2].size * own[2].stride;
    const std::span<double> row = std::span(values).subspan(run * length, length);
    array_.type.read(array_.data + offset + (stride < 0 ? (length - 1) * stride : 0),
                     std::abs(stride), row);
    if (stride < 0) std::ranges::reverse(row);
  }
  return values;
}

}  // namespace snn
