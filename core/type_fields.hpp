// The keys of each type of layer and of loss.
#pragma once

#include "core/field.hpp"
#include "snn/training_spec.hpp"

namespace snn {

/// The keys of this layer's type, without those of all layers: type, name, from, delay and frozen.
/// A type may list one of those too, to read it differently.
Fields layer_fields(LayerSpec& layer);

Fields fields(DelaySpec& spec);
Fields fields(SynapticDelaySpec& spec);

/// The keys of this loss's type, without `type`.
Fields loss_fields(LossSpec& loss);

}  // namespace snn
