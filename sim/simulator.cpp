#include "snn/simulator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/spec.hpp"
#include "sim/device.hpp"
#include "sim/event_store.hpp"
#include "sim/network.hpp"
#include "sim/transfer.hpp"
#include "snn/error.hpp"

namespace snn {

namespace {

/// Whether every weight is an integer, so that mixed precision gives the same result as fp32.
bool is_integer(const NetworkSpec& network) {
  return std::all_of(network.layers.begin(), network.layers.end(), [&](const LayerSpec& layer) {
    return !has_neurons(layer.type) ||
           derive_dynamics(layer.neuron.value_or(network.neuron), {1.0, 1}).quantized();
  });
}

}  // namespace

struct Simulator::Impl {
  Network network;
  EventStore events;
  Index now = 0;
  Decoding decoding;
  double start_ms, stop_ms;
  int chunk_factor;
  std::vector<std::vector<Tally>> counts;
  std::map<std::string, HostTensor> spikes;
  std::map<std::string, HostTensor> voltages;

  Impl(const Model& model, const Device& device, const SimulatorOptions& options)
      : network(model.network,
                {.steps = options.chunk != 0 ? options.chunk : model.network.input.steps,
                 .batch = options.batch,
                 .carry_state = true,
                 .mixed = options.record.empty() && is_integer(model.network) &&
                          backend_of(device)->has_mixed_precision(),
                 .record = options.record},
                backend_of(device)),
        events(network.backend(), model.network.input),
        decoding(model.decoding),
        start_ms(model.start_ms),
        stop_ms(model.stop_ms.value_or(1e15)),
        chunk_factor(time_factor(model.network)) {}

  [[nodiscard]] const Stage& stage(const std::string& name) const {
    std::string names;
    for (const Stage& s : network.graph().stages) {
      if (s.summary.name == name) return s;
      names += (names.empty() ? "" : ", ") + s.summary.name;
    }
    throw InputError(fmt::format("there is no layer \"{}\".\n  The layers are {}.", name, names));
  }

  void check_sample(int sample) const {
    if (sample >= 0 && sample < std::ssize(counts)) return;
    throw InputError(fmt::format("there is no sample {} in a batch of {}.", sample, counts.size()));
  }

  void feed(std::span<const Sample> samples, const Tensor& input) {
    if (now == 0) std::ranges::for_each(samples, EventStore::check_order);
    events.play(samples, input, now);
  }

  void collect(Pass& pass) {
    const auto read = [&](const Tensor& tensor, ValueId like) {
      return HostTensor(network.backend(), tensor, network.plan()[like].shape);
    };
    const ValueId output = network.graph().output;
    const HostTensor result = read(pass.value(output), output);
    const auto step_at = [&](double ms) {
      return std::llrint(ms / network.plan().timing(output).dt_ms) -
             now / network.plan()[output].lineage.time_factor;
    };
    for (int b = 0; b < std::ssize(counts); ++b)
      result.add_up(b, step_at(start_ms), step_at(stop_ms), counts[b]);
    for (const std::string& name : network.plan().options().record) {
      const Stage& s = stage(name);
      spikes.insert_or_assign(name, read(pass.value(s.shown), s.shown));
      if (s.neurons != nullptr)
        voltages.insert_or_assign(name, read(s.neurons->voltage(pass), s.shown));
    }
  }

  [[nodiscard]] Array recorded(const std::map<std::string, HostTensor>& tensors,
                               const std::string& layer, int sample, const char* what) const {
    check_sample(sample);
    const Shape shape = stage(layer).summary.shape;
    const auto found = tensors.find(layer);
    if (found == tensors.end()) {
      throw InputError(fmt::format("no {} of layer \"{}\" have been recorded.", what, layer));
    }
    Array array = found->second.sample(sample);
    array.shape = {array.shape[0], shape.channels, shape.height, shape.width};
    return array;
  }
};

Simulator::Simulator(const Model& model, const Device& device, const SimulatorOptions& options)
    : impl_(std::make_unique<Impl>(model, device, options)) {
  for (const std::string& name : options.record) static_cast<void>(impl_->stage(name));
  impl_->network.allocate();
  impl_->network.load(model.parameters);
  reset();
}

Simulator::Simulator(Simulator&& other) noexcept = default;
Simulator& Simulator::operator=(Simulator&& other) noexcept = default;
Simulator::~Simulator() = default;

void Simulator::reset() {
  Network& network = impl_->network;
  network.reset();
  impl_->now = 0;
  const int outputs = network.plan()[network.graph().output].shape.size();
  impl_->counts.assign(network.plan().options().batch, std::vector<Tally>(outputs));
  impl_->spikes.clear();
  impl_->voltages.clear();
}

void Simulator::advance(std::span<const Sample> samples, int steps) {
  Network& network = impl_->network;
  const PlanOptions& limits = network.plan().options();
  if (steps < 1 || steps > limits.steps || std::ssize(samples) > limits.batch) {
    throw InputError(fmt::format(
        "cannot play {} steps of {} samples; this simulator takes 1 to {} steps of up to {}.",
        steps, samples.size(), limits.steps, limits.batch));
  }
  if (impl_->now % impl_->chunk_factor != 0) {
    throw InputError(fmt::format(
        "cannot go on after {} steps: this network decimates time, and takes {} steps at a time.",
        impl_->now, impl_->chunk_factor));
  }
  Pass pass = network.pass(Mode::inference, steps);
  impl_->feed(samples, pass.value(network.graph().input));
  network.forward(Mode::inference, steps);
  impl_->collect(pass);
  network.carry(steps);
  impl_->now += steps;
}

std::vector<double> Simulator::counts(int sample) const {
  impl_->check_sample(sample);
  std::vector<double> sums;
  for (const Tally& tally : impl_->counts[sample]) sums.push_back(tally.sum);
  return sums;
}

std::vector<double> Simulator::values(int sample) const {
  impl_->check_sample(sample);
  std::vector<double> means;
  for (const Tally& tally : impl_->counts[sample])
    means.push_back(tally.region_sum / static_cast<double>(tally.region_steps));
  return means;
}

int Simulator::prediction(int sample) const {
  impl_->check_sample(sample);
  const std::vector<Tally>& tallies = impl_->counts[sample];
  const auto score = [&](const Tally& tally) {
    if (impl_->decoding == Decoding::first_spike) return -static_cast<double>(tally.silent_steps);
    return impl_->decoding == Decoding::maximum ? tally.maximum : tally.sum;
  };
  return static_cast<int>(std::ranges::max_element(tallies, {}, score) - tallies.begin());
}

Array Simulator::spikes(const std::string& layer, int sample) const {
  return impl_->recorded(impl_->spikes, layer, sample, "spikes");
}

Array Simulator::voltages(const std::string& layer, int sample) const {
  return impl_->recorded(impl_->voltages, layer, sample, "voltages");
}

}  // namespace snn
