// The convolution descriptor and output shape of the layers that have neurons.
#pragma once

#include "core/conv_descriptor.hpp"
#include "snn/spec.hpp"

namespace snn {

/// Throws InputError if the layer does not fit its input.
ConvDescriptor descriptor_of(const LayerSpec& layer, const Shape& in);

inline Shape output_shape(const ConvDescriptor& w) { return {w.out_channels, w.y.out, w.x.out}; }

}  // namespace snn
