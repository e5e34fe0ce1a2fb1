#include "tests/engine/slayer_case.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>

#include "core/spec.hpp"
#include "core/tensor.hpp"
#include "layers/registry.hpp"
#include "neurons/catalog.hpp"
#include "snn/error.hpp"
#include "snn/simulator.hpp"

namespace snn::test {
namespace {

NeuronSpec neuron_of(const YAML::Node& node) {
  for (const NeuronModel& model : neuron_models()) {
    if (model.slayer_name != node["type"].as<std::string>()) continue;
    NeuronSpec spec{.model = std::string(model.name)};
    for (const NeuronField& field : model.fields) {
      spec.values.emplace(field.key,
                          node[std::string(field.slayer_key)].as<double>(field.fallback));
    }
    return spec;
  }
  throw Error("unknown neuron in a case");
}

Extent extent_of(const YAML::Node& node, int fallback) {
  if (node && node.IsSequence()) return {node[0].as<int>(), node[1].as<int>()};
  return {node.as<int>(fallback), node.as<int>(fallback)};
}

LayerSpec layer_of(const YAML::Node& node) {
  const auto type = std::find(layer_type_names().begin(), layer_type_names().end(),
                              node["type"].as<std::string>());
  if (type == layer_type_names().end()) throw Error("unknown layer in a case");
  LayerSpec layer{.type = static_cast<LayerType>(type - layer_type_names().begin()),
                  .size = node["size"].as<int>(node["channels"].as<int>(0)),
                  .kernel = extent_of(node["kernel"], 1),
                  .padding = extent_of(node["padding"], 0),
                  .dilation = extent_of(node["dilation"], 1),
                  .groups = node["groups"].as<int>(1)};
  if (node["stride"]) layer.stride = extent_of(node["stride"], 1);
  if (node["neuron"]) layer.neuron = neuron_of(node["neuron"]);
  if (node["delay"].as<bool>(false)) layer.delay = DelaySpec{};
  return layer;
}

LossSpec loss_of(const YAML::Node& node) {
  if (node["type"].as<std::string>() == "SpikeTime") return {.type = LossType::spike_time};
  return {.type = LossType::num_spikes,
          .start_ms = node["tgtSpikeRegion"]["start"].as<double>(),
          .stop_ms = node["tgtSpikeRegion"]["stop"].as<double>(),
          .true_count = node["tgtSpikeCount"]["true"].as<double>(),
          .false_count = node["tgtSpikeCount"]["false"].as<double>()};
}

NetworkSpec network_of(const YAML::Node& about) {
  const auto dt_ms = about["simulation"]["Ts"].as<double>();
  const auto shape = about["input"].as<std::vector<int>>();
  NetworkSpec network{{.shape = {shape.at(0), shape.at(1), shape.at(2)},
                       .dt_ms = dt_ms,
                       .steps = whole_steps(about["simulation"]["tSample"].as<double>(), dt_ms),
                       .binning = Binning::round},
                      neuron_of(about["neuron"]),
                      {}};
  for (const YAML::Node& layer : about["layers"]) network.layers.push_back(layer_of(layer));
  return network;
}

}  // namespace

std::vector<float> time_first(const Array& array, int batch) {
  const Index steps = array.shape.back();
  const Index neurons = std::ssize(array.values) / steps / batch;
  std::vector<float> result(array.values.size());
  for (Index i = 0; i < std::ssize(result); ++i) {
    result[(i / steps / neurons * steps + i % steps) * neurons + i / steps % neurons] =
        array.values[i];
  }
  return result;
}

std::vector<Spike> spikes_of(const Array& array, int sample, const Shape& shape, double dt_ms) {
  const Index steps = array.shape.back();
  std::vector<Spike> spikes;
  for (int t = 0; t < steps; ++t) {
    for (int i = 0; i < shape.size(); ++i) {
      if (array.values.at((Index{sample} * shape.size() + i) * steps + t) == 0) continue;
      spikes.push_back({static_cast<std::uint32_t>(std::lround(t * dt_ms * 1000)),
                        static_cast<std::uint32_t>(stored_index(shape, i))});
    }
  }
  return spikes;
}

ReferenceCase::ReferenceCase(const std::filesystem::path& path) : file(hdf5::File::open(path)) {
  const YAML::Node about = YAML::Load(file.read_text_attribute("case"));
  model.network = network_of(about);
  loss = loss_of(about["error"]);
  const NetworkSpec& network = model.network;

  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    for (const std::string role : {"/weight", "/delay"}) {
      const std::string stored = std::to_string(i) + role;
      if (!file.has(stored + "_grad")) continue;
      model.parameters[layer_name(network, i) + role] = file.read_array(stored);
      gradients[layer_name(network, i) + role] = file.read_array(stored + "_grad");
    }
  }

  const Array input = file.read_array("input");
  for (int b = 0; b < input.shape[0]; ++b) {
    Sample sample{.input = spikes_of(input, b, network.input.shape, network.input.dt_ms)};
    if (file.has("labels")) sample.label = static_cast<int>(file.read_array("labels").values.at(b));
    sample.has_target = file.has("target");
    if (sample.has_target) {
      sample.target = spikes_of(file.read_array("target"), b, summarize(network).back().shape,
                                network.input.dt_ms);
    }
    samples.push_back(sample);
  }
}

std::vector<float> ReferenceCase::signal(const std::string& name) const {
  return time_first(file.read_array(name), static_cast<int>(samples.size()));
}

}  // namespace snn::test
