// From layers to nodes.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/spec.hpp"
#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/metadata.hpp"
#include "deploy/nir/graph.hpp"
#include "deploy/nir/nir.hpp"
#include "deploy/nir/node_writer.hpp"
#include "layers/registry.hpp"

namespace snn::nir {
namespace {

using exchange::Document;
using exchange::is_all;
using exchange::Leaky;

/// Whether it becomes an LI node whose gain is 1.
bool is_plain_readout(const Leaky& leaky) {
  return !leaky.fires && !leaky.absent && is_all(leaky.current_decay.values, 1) &&
         is_all(leaky.gain.values, 1) && !is_all(leaky.voltage_decay.values, 0);
}

class GraphWriter {
 public:
  GraphWriter(const Model& model, const ExportOptions& options, Findings& findings)
      : model_(model),
        options_(options),
        findings_(findings),
        layers_(resolve_layers(model)),
        conventions_{.unit = NirUnit::s,
                     .integration = options.integration.value_or(Integration::euler),
                     .nir_dt = options.nir_dt},
        dt_(options.nir_dt.value_or(model.network.input.dt_ms / 1000)),
        nodes_(document_, dt_, options.integration.value_or(Integration::euler)) {}

  Document write() && {
    findings_.require_known(layers_);
    document_.add_text("version", "1.0.7");
    document_.add_text("node/type", "NIRGraph");
    // nirtorch fails on a nested graph that comes before its input.
    document_.add_ordered_group("node/nodes");
    const std::string input = nodes_.add_port("Input", dims_of(model_.network.input.shape), {});
    signals_.push_back({{input}, dims_of(model_.network.input.shape)});
    for (const ResolvedLayer& layer : layers_) signals_.push_back(write_layer(layer));
    for (const auto& [node, source] : feedbacks_) nodes_.connect(signals_[source].sources, node);
    nodes_.add_port("Output", signals_.back().dims, signals_.back().sources);
    findings_.note(fmt::format(
        "NIR stores no step: give other readers dt = {:g} s, and events in bins of {:g} ms.{}", dt_,
        model_.network.input.dt_ms,
        std::abs(dt_ / snntorch_dt - 1) < 1e-9 ? ""
                                               : " snnTorch reads every graph with 0.0001 s, so "
                                                 "export for it with --write-dt 0.0001."));
    nodes_.write_edges();
    exchange::write_metadata(document_, metadata_prefix, model_, conventions_);
    return std::move(document_);
  }

 private:
  struct Signal {
    Sources sources;
    Dims dims;
  };

  Sources flat(const Signal& signal, const std::string& name) {
    if (signal.dims.size() == 1) return signal.sources;
    const std::string node = nodes_.add(name + "_flatten", "Flatten", signal.sources);
    document_.add_list(nodes_.at(node, "input_type"), signal.dims);
    document_.add_whole(nodes_.at(node, "start_dim"), 0);
    document_.add_whole(nodes_.at(node, "end_dim"), -1);
    return {node};
  }

  void write_bias(const std::string& node, int channels, const exchange::Numbers& bias) {
    std::vector<float> values(channels);
    for (int c = 0; c < channels; ++c) values[c] = static_cast<float>(bias.at(c, channels));
    document_.add(nodes_.at(node, "bias"), {channels}, values);
  }

  /// Always an Affine node, because Sinabs reads no Linear one.
  std::string add_linear(const std::string& name, const Array& weight,
                         const exchange::Numbers& bias, const Sources& sources) {
    std::string node = nodes_.add(name, "Affine", sources);
    document_.add(nodes_.at(node, "weight"), weight.shape, weight.values);
    write_bias(node, static_cast<int>(weight.shape.front()), bias);
    return node;
  }

  /// Sinabs reads an LI node only with r = 1, so the weights take the factor that r would have.
  /// In double precision they divide back to the same floats.
  std::string add_readout_weights(const std::string& name, const Array& weight, Leaky& leaky,
                                  const Sources& sources) {
    const auto rows = static_cast<int>(weight.shape.front());
    const std::size_t each = weight.values.size() / rows;
    std::vector<double> gains(rows);
    std::vector<double> bias(rows);
    for (int row = 0; row < rows; ++row) {
      gains[row] = nodes_.written_decay(leaky.voltage_decay.at(row, rows));
      bias[row] = leaky.current_bias.at(row, rows) / gains[row];
    }
    std::vector<double> values(weight.values.begin(), weight.values.end());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] /= gains[i / each];
    std::string node = nodes_.add(name, "Affine", sources);
    document_.add(nodes_.at(node, "weight"), weight.shape, values);
    document_.add(nodes_.at(node, "bias"), {rows}, bias);
    leaky.gain = {gains};
    return node;
  }

  std::string add_scale(const std::string& name, const Shape& shape, double factor,
                        const Sources& sources) {
    std::string node = nodes_.add(name, "Scale", sources);
    nodes_.fill(node, "scale", shape, {{factor}});
    return node;
  }

  std::string add_window(const ResolvedLayer& layer, const std::string& name,
                         const ConvDescriptor& w, Leaky& leaky, const Sources& sources) {
    const auto both = [&](int Axis::* member) { return Dims{w.y.*member, w.x.*member}; };
    const bool pool = layer.spec.type != LayerType::conv;
    const auto pool_weight = static_cast<float>(layer.spec.weight.value_or(0));
    const bool averages = pool && leaky.absent && pool_weight == static_cast<float>(1.0 / w.taps());
    std::string node =
        nodes_.add(name, pool ? (averages ? "AvgPool2d" : "SumPool2d") : "Conv2d", sources);
    document_.add_list(nodes_.at(node, "stride"), both(&Axis::stride));
    document_.add_list(nodes_.at(node, "padding"), both(&Axis::padding));
    if (pool) {
      document_.add_list(nodes_.at(node, "kernel_size"), both(&Axis::kernel));
      const auto differs = [](const Axis& a) {
        return a.dilation > 1 || (a.out - 1) * a.stride + a.kernel > a.in + 2 * a.padding;
      };
      if (differs(w.y) || differs(w.x))
        findings_.problem(layer,
                          "a pool that is dilated, or whose last window hangs over the edge");
      if (averages)
        findings_.note("Norse's importer leaves out AvgPool2d nodes, without an error.");
      for (double& gain : leaky.gain.values) gain *= averages ? 1 : pool_weight;
      return node;
    }
    const Array& weight = layer.arrays.at("weight");
    document_.add(nodes_.at(node, "weight"), weight.shape, weight.values);
    document_.add_list(nodes_.at(node, "dilation"), both(&Axis::dilation));
    document_.add_list(nodes_.at(node, "input_shape"), both(&Axis::in));
    document_.add_whole(nodes_.at(node, "groups"), layer.spec.groups);
    write_bias(node, w.out_channels, leaky.current_bias);
    if (layer.spec.groups > 1 || w.y.kernel != w.x.kernel) {
      findings_.note(
          fmt::format("The nir package infers wrong shapes for groups and for kernels that are not "
                      "square, as in {}. "
                      "Read the file with type_check=False.",
                      exchange::describe(layer)));
    }
    return node;
  }

  /// Neurons that take their input one to one have no node for a bias but their own.
  void absorb_input(const ResolvedLayer& layer, Leaky& leaky) {
    if (layer.spec.type == LayerType::input && layer.dynamics && layer.dynamics->quantized())
      findings_.problem(layer, "the rounding of an input layer's data");
    const int count = layer.summary.shape.size();
    if (!is_all(leaky.current_bias.values, 0)) {
      if (!is_all(leaky.current_decay.values, 1))
        findings_.problem(layer, "a bias on the current, without weights");
      std::vector<double> total(count);
      for (int i = 0; i < count; ++i)
        total[i] =
            leaky.bias.at(i, count) + leaky.gain.at(i, count) * leaky.current_bias.at(i, count);
      leaky.bias = {total};
      leaky.absent = false;
    }
    if (layer.spec.type != LayerType::input) return;
    for (double& gain : leaky.gain.values) gain *= layer.values("weight").front();
  }

  void note_reset(const ResolvedLayer& layer, const Leaky& leaky) {
    if (!leaky.fires) return;
    if (leaky.reset != Reset::value && !options_.subtracting_reset) {
      findings_.problem(layer, "a reset by subtraction");
      findings_.advise(
          "With --reset subtract, the reset is left to the metadata, and the reader must be told.");
    } else if (leaky.reset != conventions_.reset.value_or(leaky.reset)) {
      findings_.problem(layer, "another reset than the layers before it");
    }
    conventions_.reset = conventions_.reset.value_or(leaky.reset);
  }

  Sources write_neuron_layer(const ResolvedLayer& layer, const Signal& input) {
    const LayerType type = layer.spec.type;
    if (layer.spec.synaptic_delay) findings_.problem(layer, "a delay for each synapse");
    if (type == LayerType::conv_transpose || type == LayerType::unpool || type == LayerType::kwta)
      findings_.problem(layer, fmt::format("the layer type {}", to_string(type)));
    Leaky leaky = exchange::leaky_form(layer, findings_).value_or(Leaky{});
    note_reset(layer, leaky);
    const std::string weights = layer.name() + (leaky.absent ? "" : "_weights");
    const Shape shape = layer.summary.shape;
    Sources sources = input.sources;
    if (type == LayerType::dense && is_plain_readout(leaky)) {
      sources = {add_readout_weights(weights, layer.arrays.at("weight"), leaky,
                                     flat(input, layer.name()))};
    } else if (type == LayerType::dense || type == LayerType::recurrent) {
      sources = {add_linear(weights, layer.arrays.at("weight"), leaky.current_bias,
                            flat(input, layer.name()))};
    } else if (layer.descriptor && (type == LayerType::conv || type == LayerType::pool)) {
      sources = {add_window(layer, weights, *layer.descriptor, leaky, sources)};
    } else if (!layer.descriptor) {
      absorb_input(layer, leaky);
    }
    if (leaky.absent) {
      const double factor = leaky.gain.values.front();
      return factor == 1 ? sources
                         : Sources{add_scale(layer.name() + "_scale", shape, factor, sources)};
    }
    if (type != LayerType::recurrent)
      return {nodes_.add_neurons(layer.name(), shape, leaky, sources)};
    return {
        nodes_.add_recurrent(layer.name(), layer.arrays.at("recurrent_weight"), leaky, sources)};
  }

  Sources write_average(const ResolvedLayer& layer, const Signal& input) {
    const std::size_t groups = layer.spec.size;
    const std::size_t each = layer.input.size() / groups;
    Array means{{layer.spec.size, layer.input.size()}, std::vector<float>(groups * groups * each)};
    for (std::size_t i = 0; i < groups * each; ++i)
      means.values[i / each * groups * each + i] = 1.0F / static_cast<float>(each);
    return {add_linear(layer.name(), means, {{0}}, flat(input, layer.name()))};
  }

  Sources write_sum(const ResolvedLayer& layer) {
    Sources all;
    for (const std::size_t source : layer.sources) {
      for (const std::string& node : signals_[source].sources) {
        // The same edge cannot be there twice.
        const bool again = std::ranges::count(all, node) > 0;
        all.push_back(again ? add_scale(node + "_again", layer.summary.shape, 1, {node}) : node);
      }
    }
    return all;
  }

  /// A reader delays the edge that closes a cycle, and no other.
  Sources write_feedback(const ResolvedLayer& layer) {
    std::vector<bool> reached(layers_.size() + 1);
    reached[signals_.size()] = true;
    for (std::size_t i = signals_.size(); i < layers_.size(); ++i)
      reached[i + 1] = std::ranges::any_of(layers_[i].sources,
                                           [&](std::size_t source) { return reached[source]; });
    if (!reached[layer.sources.front()]) findings_.problem(layer, "feedback that closes no cycle");
    const std::string node = add_scale(layer.name(), layer.summary.shape, 1, {});
    feedbacks_.emplace_back(node, layer.sources.front());
    return {node};
  }

  Sources write_body(const ResolvedLayer& layer) {
    const LayerType type = layer.spec.type;
    if (type == LayerType::feedback) return write_feedback(layer);
    const Signal& input = signals_[layer.sources.front()];
    const Dims dims = dims_of(layer.summary.shape);
    if (!layer.unknown.empty()) return input.sources;
    if (has_neurons(type)) return write_neuron_layer(layer, input);
    if (Leaky none{.absent = true}; type == LayerType::avg_pool)
      return {add_window(layer, layer.name(), *layer.descriptor, none, input.sources)};
    if (type == LayerType::sum) return write_sum(layer);
    if (type == LayerType::average) return write_average(layer, input);
    const bool passes = type == LayerType::flatten || type == LayerType::reshape ||
                        type == LayerType::dropout || type == LayerType::delay;
    if (!passes || (dims != input.dims && dims.size() > 1))
      findings_.problem(layer, fmt::format("the layer type {}", to_string(type)));
    return dims == input.dims ? input.sources : flat(input, layer.name());
  }

  Signal write_layer(const ResolvedLayer& layer) {
    Signal signal{write_body(layer), dims_of(layer.summary.shape)};
    // A window keeps its three axes even on one pixel, so a dense layer behind it needs a Flatten.
    const Shape& shape = layer.summary.shape;
    if (layer.descriptor && !is_dense(layer.spec.type) && !exchange::has_state(layer))
      signal.dims = {shape.channels, shape.height, shape.width};
    std::vector<int> steps = layer.delay_steps;
    if (steps.empty()) steps = {0};
    for (int& count : steps) count += layer.dynamics ? layer.dynamics->latency : 0;
    if (!is_all(steps, 0))
      signal.sources = {
          nodes_.add_delay(layer.name() + "_delay", layer.summary.shape, steps, signal.sources)};
    return signal;
  }

  const Model& model_;
  const ExportOptions& options_;
  Findings& findings_;
  std::vector<ResolvedLayer> layers_;
  ImportOptions conventions_;
  double dt_;  ///< The reader's step, in seconds.
  Document document_;
  NodeWriter nodes_;
  std::vector<Signal> signals_;  ///< Of the input, then of each layer.
  std::vector<std::pair<std::string, std::size_t>> feedbacks_;
};

}  // namespace

Document write(const Model& model, const ExportOptions& options, Findings& findings) {
  return GraphWriter(model, options, findings).write();
}

}  // namespace snn::nir
