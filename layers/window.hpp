// The windows of convolutions and pooling.
#pragma once

#include "core/conv_descriptor.hpp"
#include "snn/spec.hpp"

namespace snn {

struct WindowRule {
  bool pooling = false;  ///< The channels stay as they are, and the stride defaults to the kernel.
  bool transposed = false;
  bool overhang = false;  ///< Whether a last window that hangs over the edge is kept.
};

/// From a layer's kernel, stride, padding, dilation and channels. Throws InputError if they do not
/// fit the input.
ConvDescriptor window_of(const LayerSpec& layer, const Shape& in, const WindowRule& rule);

/// Whether the padding is at most half the kernel, and every window holds an input.
bool covers_input(const Axis& axis);

}  // namespace snn
