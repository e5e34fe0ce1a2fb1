#include "deploy/fit/populations.hpp"

#include <algorithm>

#include "core/spec.hpp"
#include "deploy/exchange/findings.hpp"
#include "layers/registry.hpp"

namespace snn {
namespace {

constexpr int weight_bits = 8;
constexpr int delay_bits = 6;

using Layers = std::vector<ResolvedLayer>;

/// What arrives from a source, traced back through the layers that only pass it on.
struct Arrival {
  std::vector<std::size_t> origins{};
  int terms = 1;
  bool delayed = false;
};

/// `depth` ends the walk around a cycle that has no neurons.
Arrival trace(const Layers& layers, std::size_t source, std::size_t depth = 0) {
  if (source == 0 || depth > layers.size()) return {};
  const ResolvedLayer& layer = layers[source - 1];
  Arrival result{.delayed = std::ranges::any_of(layer.delay_steps, [](int d) { return d > 0; })};
  if (has_neurons(layer.spec.type)) {
    result.origins = {source - 1};
    return result;
  }
  result.terms = 0;
  for (const std::size_t earlier : layer.sources) {
    const Arrival part = trace(layers, earlier, depth + 1);
    result.origins.insert(result.origins.end(), part.origins.begin(), part.origins.end());
    result.terms = layer.spec.type == LayerType::sum ? result.terms + part.terms
                                                     : std::max(result.terms, part.terms);
    result.delayed |= part.delayed;
  }
  result.terms = std::max(result.terms, 1);
  return result;
}

Projection connect(const Layers& layers, std::size_t source, const ConvDescriptor& descriptor,
                   int groups) {
  const Arrival arrival = trace(layers, source);
  return {descriptor, groups, weight_bits + (arrival.delayed ? delay_bits : 0), arrival.terms,
          arrival.origins};
}

Projection weighted(const Layers& layers, const ResolvedLayer& layer,
                    const ConvDescriptor& descriptor) {
  const LayerSpec& spec = layer.spec;
  Projection own = connect(layers, layer.sources.front(), descriptor, layer.groups());
  if (spec.synaptic_delay) own.bits = weight_bits + delay_bits;
  if (const int bits = spec.weight_bits.value_or(0); bits > 0 && bits < weight_bits) {
    own.bits -= weight_bits - bits;
  }
  return own;
}

class Finder {
 public:
  explicit Finder(const Layers& layers) : layers_(layers), readers_(layers.size() + 1) {
    for (const ResolvedLayer& layer : layers) {
      for (const std::size_t source : layer.sources) ++readers_[source];
    }
  }

  /// From the last layer back, so that one which is folded into a later one is known as such.
  std::vector<Population> find() {
    std::vector<Population> found;
    for (std::size_t i = layers_.size(); i-- > 0;) {
      if (has_neurons(layers_[i].spec.type) && std::ranges::count(folded_, i) == 0) {
        found.push_back(population(i));
      }
    }
    std::ranges::reverse(found);
    return found;
  }

 private:
  Population population(std::size_t index) {
    const ResolvedLayer& layer = layers_[index];
    Population result{index};
    if (layer.descriptor) {
      result.projections = {weighted(layers_, layer, *layer.descriptor)};
    } else if (layer.spec.type == LayerType::neurons) {
      gather(layer.sources.front(), layer.summary.shape, result.projections);
    }
    if (layer.dynamics && layer.dynamics->currents == 2) {
      const std::vector<Projection> imaginary = result.projections;
      result.projections.insert(result.projections.end(), imaginary.begin(), imaginary.end());
    }
    if (is_recurrent(layer.spec.type)) {
      const int size = layer.summary.shape.size();
      result.projections.push_back({.descriptor = {{}, {}, size, size}, .origins = {index}});
    }
    return result;
  }

  /// The synapses of a layer of bare neurons: the weights without neurons that are summed into it.
  void gather(std::size_t source, const Shape& shape, std::vector<Projection>& found) {
    const ResolvedLayer* from =
        source > 0 && readers_[source] == 1 ? &layers_[source - 1] : nullptr;
    if (from != nullptr && from->spec.type == LayerType::sum) {
      for (const std::size_t term : from->sources) gather(term, shape, found);
    } else if (from != nullptr && from->descriptor && from->summary.neuron.empty() &&
               from->summary.shape == shape) {
      folded_.push_back(source - 1);
      found.push_back(weighted(layers_, *from, *from->descriptor));
    } else {
      const ConvDescriptor one_to_one{
          {shape.height, shape.height}, {shape.width, shape.width}, shape.channels, shape.channels};
      found.push_back(connect(layers_, source, one_to_one, shape.channels));
    }
  }

  const Layers& layers_;
  std::vector<int> readers_;
  std::vector<std::size_t> folded_;
};

}  // namespace

std::vector<Population> find_populations(const Layers& layers) {
  exchange::Findings findings;
  findings.require_known(layers);
  findings.refuse("the cores of this network cannot be estimated");
  return Finder(layers).find();
}

}  // namespace snn
