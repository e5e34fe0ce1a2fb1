// The keys that several layer types have.
#pragma once

#include "core/field.hpp"

namespace snn {

/// LayerSpec::size, as "size" or under another key.
ConfigField size_field(LayerSpec& layer);
ConfigField size_field(LayerSpec& layer, std::string_view key);
ConfigField shape_field(LayerSpec& layer);
ConfigField weight_field(LayerSpec& layer);
ConfigField bias_field(LayerSpec& layer);
ConfigField neuron_field(LayerSpec& layer);
ConfigField synaptic_delay_field(LayerSpec& layer);

/// `table`, and the keys of a sliding window.
Fields with_window(LayerSpec& layer, Fields table = {});
/// `table`, and the keys of neurons and of the norm before them.
Fields with_norm(LayerSpec& layer, Fields table = {});
/// `table`, and the keys of learned weights that feed neurons.
Fields with_weights(LayerSpec& layer, Fields table);
Fields conv_fields(LayerSpec& layer);
Fields pool_fields(LayerSpec& layer);

Fields fields(DelaySpec& spec);
Fields fields(SynapticDelaySpec& spec);

}  // namespace snn
