// From layers to the chip's three matrices, and their file. The datasets have the names and the
// axes of the arguments of Rockpool's config_from_specification().
#include <fmt/format.h>

#include <cmath>

#include "deploy/exchange/metadata.hpp"
#include "deploy/xylo/xylo.hpp"
#include "neurons/xylo.hpp"

namespace snn::xylo {
namespace {

using Synapses = Specification::Synapses;

std::string dataset(std::string_view key) { return fmt::format("specification/{}", key); }

/// Calls visit(suffix, synapses) for each matrix, and list(key, values) for each list of numbers.
template <class Spec, class Visit, class List>
void for_each_part(Spec& spec, const Visit& visit, const List& list) {
  visit("in", spec.input);
  visit("rec", spec.recurrent);
  visit("out", spec.readout);
  list("dash_syn", spec.hidden.dash_syn);
  list("dash_mem", spec.hidden.dash_mem);
  list("threshold", spec.hidden.threshold);
  list("bias_hidden", spec.hidden.bias);
  list("dash_syn_out", spec.output.dash_syn);
  list("dash_mem_out", spec.output.dash_mem);
  list("threshold_out", spec.output.threshold);
  list("bias_out", spec.output.bias);
}

Synapses unconnected(std::int64_t sources, std::int64_t targets) {
  return {sources, targets, Specification::Integers(sources * targets)};
}

/// Copies one of a layer's matrices, which are [target, source], to where these neurons start.
void connect(const ResolvedLayer& layer, const std::string& kind, std::int64_t first_source,
             std::int64_t first_target, Synapses& synapses) {
  const Array& matrix = layer.arrays.at(kind);
  const std::int64_t sources = matrix.shape.back();
  for (std::int64_t i = 0; i < std::ssize(matrix.values); ++i) {
    synapses.weights[(first_source + i % sources) * synapses.targets + first_target + i / sources] =
        std::llround(matrix.values[i]);
  }
  synapses.shift = std::llround(layer.spec.neuron->values.at("weight_shift"));
}

/// The integers are those that the model's own kernels make of its parameters.
void append(const ResolvedLayer& layer, Specification::Neurons& neurons) {
  for (int n = 0; n < layer.spec.size; ++n) {
    std::vector<float> own;
    for (const NeuronParameterSpec& parameter : layer.dynamics->neuron_parameters) {
      const std::vector<float>& values = layer.values(std::string(parameter.role));
      own.push_back(values[n % values.size()]);
    }
    const Xylo::Params<Scalar> p = Xylo::prepare({}, own.data());
    neurons.dash_syn.push_back(p.current.dash);
    neurons.dash_mem.push_back(p.voltage.dash);
    neurons.threshold.push_back(p.threshold.whole);
    neurons.bias.push_back(p.bias);
  }
}

/// The hidden layers follow each other in one population, so the inputs reach its first neurons and
/// the outputs read its last, as the chips require.
Specification specify(int inputs, Populations hidden) {
  const ResolvedLayer& output = *hidden.back();
  hidden.pop_back();
  Specification spec;
  for (const ResolvedLayer* layer : hidden) append(*layer, spec.hidden);
  append(output, spec.output);
  const std::int64_t size = std::ssize(spec.hidden.threshold);
  spec.input = unconnected(inputs, size);
  spec.recurrent = unconnected(size, size);
  spec.readout = unconnected(size, output.spec.size);
  std::int64_t before = 0;
  std::int64_t first = 0;
  for (const ResolvedLayer* layer : hidden) {
    connect(*layer, "weight", before, first, first == 0 ? spec.input : spec.recurrent);
    if (layer->spec.type == LayerType::recurrent)
      connect(*layer, "recurrent_weight", first, first, spec.recurrent);
    before = first;
    first += layer->spec.size;
  }
  connect(output, "weight", before, 0, spec.readout);
  return spec;
}

}  // namespace

exchange::Document write(const Model& model, exchange::Findings& findings) {
  const std::vector<ResolvedLayer> layers = resolve_layers(model);
  check(model.network.input, layers, findings);
  exchange::Document document;
  if (!findings.clean()) return document;
  const Specification spec = specify(model.network.input.shape.size(), populations_of(layers));
  const auto matrix = [&](std::string_view suffix, const Synapses& own) {
    exchange::Dims shape{own.sources, own.targets};
    if (suffix != "out") shape.push_back(1);  // Which of a hidden neuron's currents.
    document.add(dataset("weights_").append(suffix), shape, own.weights);
    document.add_whole(dataset("weight_shift_").append(suffix), own.shift);
  };
  for_each_part(spec, matrix, [&](std::string_view key, const Specification::Integers& values) {
    document.add_list(dataset(key), values);
  });
  exchange::write_metadata(document, "metadata/", model, {});
  findings.note(
      fmt::format("Give the chip a step of {:g} ms, and the spikes of each step as counts.",
                  model.network.input.dt_ms));
  return document;
}

Specification read(const hdf5::File& file) {
  Specification spec;
  const auto matrix = [&](std::string_view suffix, Synapses& own) {
    const std::string name = dataset("weights_").append(suffix);
    const std::vector<std::int64_t> shape = file.shape(name);
    own = {shape.at(0), shape.at(1), file.read<std::int64_t>(name),
           file.read_scalar<std::int64_t>(dataset("weight_shift_").append(suffix))};
  };
  for_each_part(spec, matrix, [&](std::string_view key, Specification::Integers& values) {
    values = file.read<std::int64_t>(dataset(key));
  });
  return spec;
}

bool is_export(const hdf5::File& file) {
  return file.has("metadata/version") && file.has(dataset("weights_in"));
}

}  // namespace snn::xylo
