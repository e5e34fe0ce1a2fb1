#pragma once

#include <cstdint>
#include <vector>

#include "snn/element.hpp"
#include "snn/model.hpp"

namespace snn {

/// Numbers that someone else owns, on the host or on a GPU, with up to five axes. A view that is
/// written to must be of f32.
struct ArrayView {
  void* data = nullptr;
  Element element = Element::f32;
  std::vector<std::int64_t> shape{};
  std::vector<std::int64_t> strides{};  ///< In elements, of any sign. Empty: row-major.
  int gpu = -1;                         ///< The N of "cuda:N", or -1 for the host.
  bool read_only = false;
};

/// Like a span, it must not outlive the array. Throws InputError if the values do not fill the
/// shape.
ArrayView view(Array& array);
/// The same, read-only.
ArrayView view(const Array& array);

}  // namespace snn
