#include "graph/views.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include "graph/device.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using Sizes = std::vector<std::int64_t>;

Index product(std::span<const std::int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Index{1}, std::multiplies<>());
}

Index element_bytes(Element element) {
  if (element == Element::f64 || element == Element::i64) return 8;
  if (element == Element::f32 || element == Element::i32) return 4;
  return element == Element::f16 || element == Element::bf16 || element == Element::i16 ? 2 : 1;
}

Sizes strides_of(const ArrayView& view) {
  if (!view.strides.empty()) return view.strides;
  Sizes strides(view.shape.size());
  for (std::size_t k = 0; k < strides.size(); ++k)
    strides[k] = product(std::span(view.shape).subspan(k + 1));
  return strides;
}

bool is_contiguous(const ArrayView& view) {
  return view.strides.empty() || view.strides == strides_of({.shape = view.shape});
}

ops::Strided strided(const ArrayView& view, ViewPort::Kind kind) {
  const Sizes strides = strides_of(view);
  const bool signal = kind == ViewPort::Kind::signal;
  ops::Strided result{view.data, view.element};
  if (signal) {
    result.batch = static_cast<int>(view.shape[1]);
    result.step_stride = strides[0];
    result.sample_stride = strides[1];
  }
  ops::Axes& axes = result.axes;
  for (std::size_t k = signal ? 2 : 0; k < strides.size(); ++k) {
    if (view.shape[k] == 1) continue;
    if (axes.count == 0 || axes.strides[axes.count - 1] != strides[k] * view.shape[k])
      axes.sizes[axes.count++] = 1;
    axes.sizes[axes.count - 1] *= static_cast<unsigned>(view.shape[k]);
    axes.strides[axes.count - 1] = strides[k];
  }
  return result;
}

/// Calls visit(the element's address, its address in `packed`) in row-major order.
template <class Visit>
void for_each_element(const ArrayView& view, std::byte* packed, const Visit& visit) {
  const Index bytes = element_bytes(view.element);
  Sizes position(view.shape.size());
  auto* at = static_cast<std::byte*>(view.data);
  for (Index left = product(view.shape); left > 0; --left, packed += bytes) {
    visit(at, packed);
    for (std::size_t k = position.size(); k-- > 0;) {
      const bool wraps = ++position[k] == view.shape[k];
      at += (wraps ? 1 - view.shape[k] : 1) * view.strides[k] * bytes;
      if (!wraps) break;
      position[k] = 0;
    }
  }
}

Sizes without_ones(Sizes sizes) {
  std::erase(sizes, 1);
  return sizes;
}

}  // namespace

ArrayView view(const Array& array) {
  if (product(array.shape) != std::ssize(array.values)) {
    throw InputError(fmt::format("an array of shape [{}] has {} values.",
                                 fmt::join(array.shape, ", "), array.values.size()));
  }
  return {.data = const_cast<float*>(array.values.data()), .shape = array.shape, .read_only = true};
}

ArrayView view(Array& array) {
  ArrayView result = view(std::as_const(array));
  result.read_only = false;
  return result;
}

void check_signal(const ArrayView& view, std::string_view what, const Shape& shape, int steps,
                  int batch) {
  const auto fits = [&](std::size_t axis, int wanted) {
    return wanted > 0 ? view.shape[axis] == wanted
                      : view.shape[axis] > 0 && view.shape[axis] < (1 << 30);
  };
  const bool flat = shape.channels == shape.size();
  if (view.shape.size() >= 3 && view.shape.size() <= 5 && fits(0, steps) && fits(1, batch)) {
    const Sizes rest = without_ones({view.shape.begin() + 2, view.shape.end()});
    const bool positive = std::ranges::all_of(rest, [](Index size) { return size > 0; });
    if (rest == without_ones({shape.channels, shape.height, shape.width}) ||
        (positive && product(rest) == shape.size() && (flat || rest.size() == 1))) {
      return;
    }
  }
  throw InputError(fmt::format(
      "{} has shape [{}]; give [{}, {}, {}].", what, fmt::join(view.shape, ", "),
      steps > 0 ? std::to_string(steps) : "time", batch > 0 ? std::to_string(batch) : "batch",
      flat ? std::to_string(shape.channels)
           : fmt::format("{}, {}, {}", shape.channels, shape.height, shape.width)));
}

void ViewPort::check(const ArrayView& view, bool for_results) const {
  if (for_results && view.element != Element::f32)
    throw InputError("an array for results must be of float32.");
  if (for_results && view.read_only) throw InputError("the array for results is read-only.");
  if (view.data == nullptr) throw InputError("an array has no data.");
  if (!view.strides.empty() && view.strides.size() != view.shape.size()) {
    throw InputError(fmt::format("an array has {} axes and {} strides.", view.shape.size(),
                                 view.strides.size()));
  }
  if (view.gpu >= 0 && view.gpu != device_.gpu()) {
    throw InputError(fmt::format("an array is on cuda:{} and the network on {}.\n  Move the array.",
                                 view.gpu, device_.name()));
  }
}

ArrayView ViewPort::stand_in(const ArrayView& view) {
  const auto bytes = static_cast<std::size_t>(product(view.shape) * element_bytes(view.element));
  if (staging_.size() < bytes) staging_ = {*backend_of(device_), bytes};
  return {staging_.data(), view.element, view.shape};
}

void ViewPort::read(const ArrayView& view, Kind kind, const Use& use) {
  check(view, false);
  if (!travels(view)) {
    use(strided(view, kind));
    return;
  }
  const Index size = element_bytes(view.element);
  const Index bytes = product(view.shape) * size;
  std::vector<std::byte> packed(is_contiguous(view) ? 0 : bytes);
  if (!packed.empty()) {
    for_each_element(view, packed.data(),
                     [&](const std::byte* own, std::byte* to) { std::memcpy(to, own, size); });
  }
  const ArrayView copy = stand_in(view);
  backend_of(device_)->upload(copy.data, packed.empty() ? view.data : packed.data(), bytes);
  use(strided(copy, kind));
}

void ViewPort::write(const ArrayView& view, Kind kind, const Use& use) {
  check(view, true);
  if (!travels(view)) {
    use(strided(view, kind));
    return;
  }
  const ArrayView copy = stand_in(view);
  use(strided(copy, kind));
  const std::size_t bytes = product(view.shape) * sizeof(float);
  std::vector<std::byte> packed(is_contiguous(view) ? 0 : bytes);
  backend_of(device_)->download(packed.empty() ? view.data : packed.data(), copy.data, bytes);
  if (packed.empty()) return;
  for_each_element(view, packed.data(), [](std::byte* own, const std::byte* from) {
    std::memcpy(own, from, sizeof(float));
  });
}

}  // namespace snn
