// Post-training conversion to lava-dl's CUBA. Each layer is rescaled so that its weights fill the
// chip's range, and its threshold with them. No data is used.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/spec.hpp"
#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/leaky.hpp"

namespace snn {
namespace exchange {
namespace {

constexpr double scale = 64;
constexpr double highest_threshold = 131070;

/// Each [height, width] plane of the weights, with every weight spread over a window.
void enlarge(Array& weights, Extent plane, Extent window, float factor) {
  std::vector<float> larger;
  larger.reserve(weights.values.size() * window.height * window.width);
  for (std::size_t row = 0; row < weights.values.size(); row += plane.width) {
    for (int copy = 0; copy < window.height; ++copy) {
      for (int x = 0; x < plane.width; ++x)
        larger.insert(larger.end(), window.width, factor * weights.values[row + x]);
    }
  }
  weights.values = std::move(larger);
}

bool fold(const ResolvedLayer& pool, ResolvedLayer& next) {
  const Extent window = pool.spec.kernel;
  const float factor = pool.values("weight").front();
  LayerSpec& spec = next.spec;
  if (is_dense(spec.type) && next.arrays.contains("weight")) {
    enlarge(next.arrays["weight"], {pool.summary.shape.height, pool.summary.shape.width}, window,
            factor);
    return true;
  }
  if (spec.type != LayerType::conv || spec.dilation != Extent{}) return false;
  enlarge(next.arrays["weight"], spec.kernel, window, factor);
  const auto times = [&](Extent extent) {
    return Extent{extent.height * window.height, extent.width * window.width};
  };
  spec.kernel = times(spec.kernel);
  spec.stride = times(spec.stride.value_or(Extent{}));
  spec.padding = times(spec.padding);
  return true;
}

/// Merges each pool without neurons into the weights of the next layer of a chain, where that gives
/// the same sums. A chip has neurons behind every synapse. Merged pools stay, as reshapes to the
/// shape that they read.
void fold_pools(std::vector<ResolvedLayer>& layers) {
  for (std::size_t i = layers.size(); i-- > 0;) {
    ResolvedLayer& pool = layers[i];
    if (pool.spec.type != LayerType::pool || has_state(pool) || !pool.delay_steps.empty() ||
        !pool.descriptor || !tiles(pool.descriptor->y) || !tiles(pool.descriptor->x)) {
      continue;
    }
    const auto passes = [](const ResolvedLayer& layer) {
      const LayerType type = layer.spec.type;
      return layer.delay_steps.empty() && layer.unknown.empty() &&
             (type == LayerType::flatten || type == LayerType::dropout ||
              (type == LayerType::reshape && layer.input == layer.summary.shape));
    };
    std::size_t next = i + 1;
    while (next < layers.size() && passes(layers[next])) ++next;
    if (next == layers.size() || !fold(pool, layers[next])) continue;
    for (std::size_t between = i; between < next; ++between) {
      ResolvedLayer& layer = layers[between];
      layer.spec.type = LayerType::reshape;
      layer.summary.shape = layer.input = pool.input;
      layer.dynamics.reset();
    }
  }
}

/// The whole number by which to multiply weights: that of the least squared error after rounding
/// and clipping, from the one that clips nothing to four times as much.
double best_factor(const Parameters& arrays) {
  float largest = 0;
  for (const auto& entry : arrays) {
    for (const float w : entry.second.values) largest = std::max(largest, std::abs(w));
  }
  const Quantizer chip = Quantizer::chip();
  double best = 1;
  double min_error = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial <= 16; ++trial) {
    const double factor = std::clamp(std::floor(254 / double{largest} * std::exp2(trial / 8.0)),
                                     1.0, highest_threshold);
    double error = 0;
    for (const auto& entry : arrays) {
      for (const float w : entry.second.values) {
        const double miss = chip(static_cast<float>(factor * w)) / factor - w;
        error += miss * miss;
      }
    }
    if (error < min_error) best = factor;
    min_error = std::min(min_error, error);
  }
  return best;
}

bool check(const ResolvedLayer& layer, const Leaky& leaky, bool last, Findings& findings) {
  const std::size_t before = findings.problems().size();
  const LayerType type = layer.spec.type;
  const bool pool = type == LayerType::pool;
  if (!pool && type != LayerType::dense && type != LayerType::recurrent && type != LayerType::conv)
    findings.problem(layer, fmt::format("the layer type {}", to_string(type)));
  if (layer.spec.synaptic_delay) findings.problem(layer, "a delay for each synapse");
  if (!leaky.fires && !last) findings.problem(layer, "no spikes, though it is not the last layer");
  if (leaky.fires && std::ranges::min(leaky.threshold.values) <= 0)
    findings.problem(layer, "a threshold that is not positive");
  if (leaky.fires && leaky.reset == Reset::value && !is_all(leaky.reset_voltage.values, 0))
    findings.problem(layer, "a reset to a voltage other than 0");
  if (pool && (!is_uniform(leaky.gain.values) || !is_uniform(leaky.threshold.values)))
    findings.problem(layer, "a pool whose thresholds or gains differ");
  for (const Numbers* numbers :
       {&leaky.current_decay, &leaky.voltage_decay, &leaky.gain, &leaky.bias, &leaky.threshold}) {
    if (std::ssize(numbers->values) > layer.summary.shape.channels)
      findings.problem(layer, "neurons that differ within a channel");
  }
  return findings.problems().size() == before;
}

/// The weights in thresholds.
Parameters relative_weights(const ResolvedLayer& layer, const Leaky& leaky) {
  const int rows = layer.spec.type == LayerType::pool ? 1 : layer.summary.shape.channels;
  Parameters arrays;
  for (const char* kind : {"weight", "recurrent_weight"}) {
    if (!layer.arrays.contains(kind)) continue;
    std::vector<float>& values = (arrays[kind] = layer.arrays.at(kind)).values;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto row = static_cast<int>(i / (values.size() / rows));
      values[i] *= static_cast<float>(leaky.gain.at(row, rows) / leaky.threshold.at(row, rows));
    }
  }
  return arrays;
}

void convert(const ResolvedLayer& layer, const Leaky& leaky, DraftLayer& draft,
             Findings& findings) {
  LayerSpec& spec = draft.spec;
  draft.arrays = relative_weights(layer, leaky);
  const double factor = best_factor(draft.arrays);
  for (auto& entry : draft.arrays) {
    for (float& w : entry.second.values)
      w = Quantizer::chip(scale)(static_cast<float>(w * factor / scale));
  }
  if (spec.type == LayerType::pool) spec.weight = draft.arrays["weight"].values.front();
  spec.neuron = NeuronSpec{"affine"};
  if (leaky.fires) {
    spec.neuron = NeuronSpec{"cuba", {{"threshold", factor / scale}}, {{"delay_shift", "false"}}};
  } else {
    findings.note(fmt::format("The outputs of {} are {:.4g} times as large.", describe(layer),
                              factor / scale));
  }

  const int channels = layer.summary.shape.channels;
  std::vector<double> biases(channels);
  for (int c = 0; c < channels; ++c) {
    // The chip adds its bias to the voltage, so one on the current counts as where it settles.
    const double settled = leaky.gain.at(c, channels) * leaky.current_bias.at(c, channels) /
                           std::max(leaky.current_decay.at(c, channels), 1.0 / 4096);
    const double relative =
        (leaky.bias.at(c, channels) + settled) / leaky.threshold.at(c, channels);
    biases[c] = std::rint(factor * relative) / scale;
  }
  draft.set_parameter("voltage_bias", biases);
  for (const auto& [key, decays] :
       {std::pair{"current_decay", leaky.current_decay}, {"voltage_decay", leaky.voltage_decay}}) {
    std::vector<double> rounded = decays.values;
    for (double& decay : rounded) decay = std::rint(4096 * decay) / 4096;
    draft.set_parameter(key, rounded);
  }
  if (leaky.reset != Reset::value)
    findings.note(
        fmt::format("The neurons of {} now reset to 0, and no longer subtract.", describe(layer)));
}

}  // namespace
}  // namespace exchange

ImportedModel quantize_for_loihi(const Model& model) {
  using namespace exchange;
  std::vector<ResolvedLayer> layers = resolve_layers(model);
  if (is_integer(layers)) return {model, {"Its neurons are integer ones already."}};
  Findings findings;
  findings.require_known(layers);
  fold_pools(layers);
  std::size_t last = layers.size() - 1;
  while (last > 0 && !layers[last].dynamics) --last;
  std::vector<DraftLayer> drafts;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const ResolvedLayer& layer = layers[i];
    if (layer.sources != std::vector{i})
      findings.problem(layer, "an input other than the layer before it");
    drafts.push_back(outline(layer));
    if (layer.dynamics) {
      const std::optional<Leaky> leaky = leaky_form(layer, findings);
      if (leaky && check(layer, *leaky, i == last, findings))
        convert(layer, *leaky, drafts.back(), findings);
    } else if (!layer.arrays.empty() && layer.spec.type != LayerType::reshape) {
      findings.problem(layer, fmt::format("the layer type {}", to_string(layer.spec.type)));
    }
  }
  findings.refuse("this network cannot be converted to Loihi's integers");
  Model frame = model;
  frame.network = {model.network.input, {}, {}};
  return {finish(std::move(frame), std::move(drafts)), findings.notes()};
}

}  // namespace snn
