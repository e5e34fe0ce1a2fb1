#include "snn/start.hpp"

#include "core/spec.hpp"
#include "layers/registry.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

ImportOptions for_input(ImportOptions options, const InputSpec& input) {
  options.dt_ms = input.dt_ms;
  options.input_shape = input.shape;
  return options;
}

}  // namespace

ImportedModel import_for(const std::filesystem::path& path, const InputSpec& input,
                         const ImportOptions& options) {
  ImportOptions own = for_input(options, input);
  try {
    return import_model(path, own);
  } catch (const InputError&) {
    own.input_shape.reset();
    return import_model(path, own);
  }
}

NetworkSpec starting_network(const Model& model) {
  NetworkSpec network = model.network;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    LayerSpec& layer = network.layers[i];
    layer.name = layer_name(network, i);
    if (has_neurons(layer.type)) layer.neuron = layer.neuron.value_or(network.neuron);
  }
  return network;
}

NetworkSpec starting_network(const std::filesystem::path& path, const InputSpec& input,
                             const ImportOptions& options) {
  return starting_network(import_model(path, for_input(options, input)).model);
}

}  // namespace snn
