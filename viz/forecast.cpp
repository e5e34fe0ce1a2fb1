#include "viz/forecast.hpp"

#include <algorithm>
#include <numbers>
#include <set>

namespace snn::viz {
namespace {

constexpr double decay_steps = 4096;  // Of the integer models.

std::vector<float> keeps(std::vector<float> decays, bool whole) {
  for (float& d : decays) {
    d = static_cast<float>(1 - (whole ? std::nearbyint(d * decay_steps) / decay_steps : d));
  }
  return decays;
}

/// Fills in the geometry and the weights.
bool connect(const ResolvedLayer& layer, Drive& drive) {
  const LayerType type = layer.spec.type;
  const bool plain = !layer.spec.synaptic_delay && layer.spec.norm == Norm::none;
  if (!plain || (type != LayerType::dense && type != LayerType::conv && type != LayerType::pool)) {
    return false;
  }
  drive.out_channels = layer.summary.shape.channels;
  drive.in_channels = type == LayerType::dense ? layer.input.size() : layer.input.channels;
  drive.weights = layer.values("weight");
  if (!layer.values("current_bias").empty()) drive.biases = layer.values("current_bias");
  if (type == LayerType::dense) return true;
  drive.y = layer.descriptor->y;
  drive.x = layer.descriptor->x;
  drive.groups = type == LayerType::pool ? drive.in_channels : layer.spec.groups;
  if (type == LayerType::pool) {
    const float weight = drive.weights.at(0);
    drive.weights.assign(std::size_t{1} * drive.out_channels * layer.descriptor->taps(), weight);
  }
  return true;
}

bool holds_every_spike(const Activity& activity) {
  return activity.signal() == Signal::spikes && activity.stride() == 1;
}

}  // namespace

Integrator::Integrator(const ResolvedLayer& layer) {
  const NeuronSpec& spec = *layer.spec.neuron;
  const auto key = [&](const char* name) { return spec.values.at(name); };
  if (spec.model == "srm") {
    // Its kernel is gain * j * keep^(j - 1), of which the first taps give both numbers.
    const std::vector<float>& psp = layer.dynamics->psp;
    known = psp.size() > 2 && psp[1] > 0;
    if (!known) return;
    current_keep = voltage_keep = {psp[2] / psp[1] / 2};
    gain = {psp[1]};
    lag = 1;
    const double rate = -std::log(voltage_keep[0]) * key("tau_psp_ms") / key("tau_refractory_ms");
    dip_keep = std::exp(-rate);
    dip_gain = -key("refractory_scale") * key("threshold") * std::numbers::e * rate;
  } else if (spec.model == "loihi") {
    current_keep = {static_cast<float>(1 - key("current_decay") / decay_steps)};
    voltage_keep = {static_cast<float>(1 - key("voltage_decay") / decay_steps)};
    gain = {static_cast<float>(std::exp2(6 + key("weight_exponent")))};
    first_step = 1;
    grid = 1;
    reset = Reset::zero;
    marks_spikes = true;
  } else {
    if (spec.values.contains("scale")) grid = 1 / (64 * key("scale"));
    known = !layer.values("current_decay").empty() && !layer.values("voltage_decay").empty();
    if (!known) return;
    current_keep = keeps(layer.values("current_decay"), grid > 0);
    voltage_keep = keeps(layer.values("voltage_decay"), grid > 0);
    if (spec.model == "nir") {
      gain = layer.arrays.at("input_factor").values;
      bias = layer.arrays.at("voltage_bias").values;
    }
    const auto option = spec.options.find("reset");
    const bool subtracts = option != spec.options.end() &&
                           (option->second == "subtract" || option->second == "snntorch");
    if (spec.model != "alif") reset = subtracts ? Reset::subtract : Reset::zero;
  }
}

std::optional<Drive> Drive::of(const std::vector<ResolvedLayer>& network, std::size_t layer,
                               const Run& run) {
  Drive drive;
  if (!connect(network[layer], drive)) return std::nullopt;
  drive.delays.resize(network[layer].input.size());
  auto track = run.tracks.begin();
  for (std::size_t source = network[layer].sources.at(0); source > 0;) {
    const ResolvedLayer& from = network[source - 1];
    const int latency = from.dynamics ? from.dynamics->latency : 0;
    const std::size_t pixels = drive.delays.size() / from.summary.shape.channels;
    for (std::size_t i = 0; i < drive.delays.size(); ++i) {
      const int delay = from.delay_steps.empty() ? 0 : from.delay_steps[i / pixels];
      drive.delays[i] += static_cast<float>(latency + delay);
    }
    if (!passes_through(from.spec.type)) {
      // A layer may be called "input" too.
      track = std::ranges::find(track + 1, run.tracks.end(), from.name(), &Track::name);
      break;
    }
    source = from.sources.at(0);
  }
  if (track == run.tracks.end() || !holds_every_spike(track->activity)) return std::nullopt;
  drive.track = track - run.tracks.begin();
  const std::set<int> distinct(drive.delays.begin(), drive.delays.end());
  drive.distinct_delays.assign(distinct.begin(), distinct.end());
  return drive;
}

void Drive::compute(const Run& run, std::int64_t step, std::span<double> input) const {
  const std::size_t alike = input.size() / biases.size();
  for (std::size_t i = 0; i < biases.size(); ++i)
    std::ranges::fill(input.subspan(i * alike, alike), biases[i]);
  const Activity& source = run.tracks[track].activity;
  for (const int delay : distinct_delays) {
    if (step < delay || step - delay >= source.frames()) continue;
    for (const Activity::Entry& spike : source.frame(step - delay)) {
      if (static_cast<int>(delays[spike.neuron]) == delay) scatter(spike, input);
    }
  }
}

void Drive::scatter(const Activity::Entry& spike, std::span<double> input) const {
  const auto neuron = static_cast<int>(spike.neuron);
  const int channel = neuron / (y.in * x.in);
  const int group_in = in_channels / groups;
  const int group_out = out_channels / groups;
  const int first = channel / group_in * group_out;
  for (int ky = 0; ky < y.kernel; ++ky) {
    const int row = y.reversed().source(neuron / x.in % y.in, ky);
    for (int kx = 0; row >= 0 && kx < x.kernel; ++kx) {
      const int column = x.reversed().source(neuron % x.in, kx);
      for (Index out = first; column >= 0 && out < first + group_out; ++out) {
        const float w =
            weights[((out * group_in + channel % group_in) * y.kernel + ky) * x.kernel + kx];
        input[(out * y.out + row) * x.out + column] += double{w} * spike.value;
      }
    }
  }
}

}  // namespace snn::viz
