#include "snn/simulator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/count_text.hpp"
#include "core/spec.hpp"
#include "graph/device.hpp"
#include "graph/device_graph.hpp"
#include "graph/event_store.hpp"
#include "graph/transfer.hpp"
#include "layers/lower.hpp"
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

int chunk_of(const Model& model, const SimulatorOptions& options) {
  const int chunk = options.chunk != 0 ? options.chunk : model.network.input.steps;
  check_played_steps(chunk, "the simulator's chunk");
  return chunk;
}

/// Larger is better, and an output that has been silent scores 0.
double score_of(const OutputTally& tally, Decoding decoding) {
  if (decoding == Decoding::first_spike)
    return tally.maximum > 0 ? 1 / static_cast<double>(1 + tally.silent_steps) : 0;
  const bool played = tally.maximum > OutputTally().maximum;
  return decoding == Decoding::maximum && played ? tally.maximum : tally.sum;
}

void keep(std::map<std::string, HostTensor>& kept, const std::string& name, HostTensor steps) {
  if (kept.contains(name)) {
    kept.at(name).append(steps);
  } else {
    kept.emplace(name, std::move(steps));
  }
}

}  // namespace

void check_played_steps(std::int64_t steps, const std::string& what) {
  if (steps <= max_played_steps) return;
  throw InputError(
      fmt::format("{}: cannot play {}; the limit is {}\n"
                  "  Ask for fewer steps.",
                  what, count_of(steps, "step"), count_of(max_played_steps, "step")));
}

struct Simulator::State::Impl {
  std::vector<std::size_t> layout;  ///< What must be the same in a simulator that takes it.
  std::vector<std::byte> carried;
  Index now;
  std::vector<std::vector<OutputTally>> counts;
  std::map<ValueId, std::vector<std::int64_t>> active;
};

struct Simulator::Impl {
  DeviceGraph network;
  EventStore events;
  Index now = 0;
  Decoding decoding;
  double start_ms, stop_ms;
  int chunk_factor;
  std::vector<std::vector<OutputTally>> counts;
  int longest_chunk;
  // Of the last advance().
  std::optional<HostTensor> output;
  std::map<std::string, HostTensor> spikes;
  std::map<std::string, HostTensor> voltages;
  std::map<ValueId, std::vector<std::int64_t>> active;  ///< In the device's order.

  Impl(const Model& model, const Device& device, const SimulatorOptions& options)
      : network(build_graph(model.network,
                            {.steps = steps_singly(model.network) ? 1 : chunk_of(model, options),
                             .batch = options.batch,
                             .carry_state = true,
                             .mixed = options.record.empty() && is_integer(model.network) &&
                                      backend_of(device)->has_mixed_precision(),
                             .record = options.record,
                             .real_input = options.frames,
                             .keep_spikes = options.count_spikes}),
                backend_of(device)),
        events(network.backend(), model.network.input),
        decoding(model.decoding),
        start_ms(model.start_ms),
        stop_ms(model.stop_ms.value_or(1e15)),
        chunk_factor(time_factor(model.network)),
        longest_chunk(chunk_of(model, options)) {}

  [[nodiscard]] const Stage& stage(const std::string& name) const {
    std::string names;
    for (const Stage& s : network.graph().stages) {
      if (s.summary.name == name) return s;
      names += (names.empty() ? "" : ", ") + s.summary.name;
    }
    throw InputError(fmt::format("there is no layer \"{}\".\n  The layers are {}.", name, names));
  }

  [[nodiscard]] std::vector<std::size_t> state_layout() const {
    const PlanOptions& options = network.plan().options();
    std::vector<std::size_t> layout{options.mixed ? 1U : 0U, counts.size(), active.size()};
    for (const Value& value : network.plan().values()) layout.push_back(value.shape.size());
    for (const Slot& slot : network.plan().slots()) {
      if (slot.kind == Slot::Kind::state) layout.push_back(slot.carried);
    }
    return layout;
  }

  void check_sample(int sample) const {
    if (sample >= 0 && sample < std::ssize(counts)) return;
    throw InputError(fmt::format("there is no sample {} in a batch of {}.", sample, counts.size()));
  }

  /// feed(input, first) writes the input of a pass, from that step of this call on.
  template <class Feed>
  void advance(std::size_t samples, Index steps, const Feed& feed) {
    const PlanOptions& limits = network.plan().options();
    if (steps < 1 || steps > longest_chunk || std::cmp_greater(samples, limits.batch)) {
      throw InputError(fmt::format(
          "cannot play {} steps of {} samples; this simulator takes 1 to {} steps of up to {}.",
          steps, samples, longest_chunk, limits.batch));
    }
    if (now % chunk_factor != 0) {
      throw InputError(fmt::format(
          "cannot go on after {} steps: this network decimates time, and takes {} steps at a time.",
          now, chunk_factor));
    }
    forget_recordings();
    const auto length = static_cast<int>(min<Index>(steps, limits.steps));
    for (Index first = 0; first < steps; first += length) {
      Pass pass = network.pass(Mode::inference, length);
      feed(pass.value(network.graph().input), first);
      network.forward(Mode::inference, length);
      collect(pass);
      for (auto& [id, totals] : active)
        read(pass.value(id), id).count_active(static_cast<int>(samples), totals);
      network.carry(length);
      now += length;
    }
  }

  void forget_recordings() {
    output.reset();
    spikes.clear();
    voltages.clear();
  }

  [[nodiscard]] HostTensor read(const Tensor& tensor, ValueId like) const {
    return {network.backend(), tensor, network.plan()[like].shape};
  }

  void collect(Pass& pass) {
    const ValueId last = network.graph().output;
    HostTensor result = read(pass.value(last), last);
    const auto step_at = [&](double ms) {
      return std::llrint(ms / network.plan().timing(last).dt_ms) -
             now / network.plan()[last].info.time_factor;
    };
    for (int b = 0; b < std::ssize(counts); ++b)
      result.add_up(b, step_at(start_ms), step_at(stop_ms), counts[b]);
    if (output) {
      output->append(result);
    } else {
      output = std::move(result);
    }
    std::set<std::string> seen;
    for (const std::string& name : network.plan().options().record) {
      if (!seen.insert(name).second) continue;
      const Stage& s = stage(name);
      keep(spikes, name, read(pass.value(s.shown), s.shown));
      if (s.neurons != nullptr) keep(voltages, name, read(s.neurons->voltage(pass), s.shown));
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
  if (!options.frames) require_dt(model);
  for (const std::string& name : options.record) static_cast<void>(impl_->stage(name));
  impl_->network.allocate();
  impl_->network.load(model.parameters);
  reset();
}

Simulator::Simulator(Simulator&& other) noexcept = default;
Simulator& Simulator::operator=(Simulator&& other) noexcept = default;
Simulator::~Simulator() = default;

void Simulator::reset() {
  DeviceGraph& network = impl_->network;
  network.reset();
  impl_->now = 0;
  restart_counts();
  impl_->forget_recordings();
  if (!network.plan().options().keep_spikes) return;
  const auto clear = [&](ValueId id) {
    impl_->active[id].assign(network.plan()[id].shape.size(), 0);
  };
  clear(network.graph().input);
  for (const Stage& stage : network.graph().stages) clear(stage.counted());
}

void Simulator::restart_counts() {
  const DeviceGraph& network = impl_->network;
  const int outputs = network.plan()[network.graph().output].shape.size();
  impl_->counts.assign(network.plan().options().batch, std::vector<OutputTally>(outputs));
}

Simulator::State Simulator::state() const {
  std::vector<std::byte> carried(impl_->network.state_bytes());
  impl_->network.save_state(carried.data());
  impl_->network.backend().synchronize();
  State state;
  state.impl_ = std::make_shared<const State::Impl>(State::Impl{
      impl_->state_layout(), std::move(carried), impl_->now, impl_->counts, impl_->active});
  return state;
}

void Simulator::set_state(const State& state) {
  if (!state.impl_) {
    reset();
    return;
  }
  if (state.impl_->layout != impl_->state_layout())
    throw InputError("this state is of a simulator with another network, device or options.");
  impl_->network.restore_state(state.impl_->carried.data());
  impl_->network.backend().synchronize();
  impl_->now = state.impl_->now;
  impl_->counts = state.impl_->counts;
  impl_->active = state.impl_->active;
  impl_->forget_recordings();
}

void Simulator::advance(std::span<const Sample> samples, int steps) {
  if (impl_->network.plan().options().real_input)
    throw InputError("this simulator plays frames; call advance_frames().");
  impl_->advance(samples.size(), steps, [&](const Tensor& input, Index /*first*/) {
    if (impl_->now == 0) std::ranges::for_each(samples, EventStore::check_order);
    impl_->events.bin_samples(samples, input, impl_->now);
  });
}

void Simulator::advance_frames(std::span<const Array> frames) {
  DeviceGraph& network = impl_->network;
  if (!network.plan().options().real_input)
    throw InputError("this simulator plays events; set SimulatorOptions::frames.");
  const Shape shape = network.plan().input().shape;
  const Index steps = frames.empty() ? 0 : std::ssize(frames[0].values) / shape.size();
  for (const Array& array : frames) {
    const std::vector<std::int64_t> wanted{steps, shape.channels, shape.height, shape.width};
    if (array.shape.size() == wanted.size() && array.shape != wanted &&
        shape.channels != shape.size()) {
      throw InputError(fmt::format("the frames have shape [{}]; give [{}].",
                                   fmt::join(array.shape, ", "), fmt::join(wanted, ", ")));
    }
    if (std::ssize(array.values) == steps * shape.size()) continue;
    throw InputError(fmt::format("an array of {} numbers is not {} frames of the input, {}.",
                                 array.values.size(), steps, to_string(shape)));
  }
  impl_->advance(frames.size(), steps, [&](const Tensor& input, Index first) {
    upload_frames(network.backend(), frames, first, shape, input);
  });
}

Array Simulator::output(int sample) const {
  impl_->check_sample(sample);
  if (!impl_->output) throw InputError("nothing has been played yet.");
  Array array = impl_->output->sample(sample);
  const Shape shape = impl_->network.graph().stages.back().summary.shape;
  array.shape = {array.shape[0], shape.channels, shape.height, shape.width};
  return array;
}

std::vector<std::int64_t> Simulator::spike_counts(const std::string& layer) const {
  const Graph& graph = impl_->network.graph();
  const auto named = [&](const Stage& stage) { return stage.summary.name == layer; };
  const bool input = layer == "input" && std::ranges::none_of(graph.stages, named);
  const auto found = impl_->active.find(input ? graph.input : impl_->stage(layer).counted());
  if (found == impl_->active.end())
    throw InputError("spikes have not been counted; set SimulatorOptions::count_spikes.");
  std::vector<std::int64_t> counts(found->second.size());
  for (int i = 0; i < std::ssize(counts); ++i)
    counts[i] = found->second[stored_index(graph.plan[found->first].shape, i)];
  return counts;
}

std::vector<double> Simulator::counts(int sample) const {
  impl_->check_sample(sample);
  std::vector<double> sums;
  for (const OutputTally& tally : impl_->counts[sample]) sums.push_back(tally.sum);
  return sums;
}

std::vector<double> Simulator::values(int sample) const {
  impl_->check_sample(sample);
  std::vector<double> means;
  for (const OutputTally& tally : impl_->counts[sample])
    means.push_back(tally.region_sum / static_cast<double>(tally.region_steps));
  return means;
}

int Simulator::prediction(int sample) const {
  impl_->check_sample(sample);
  if (impl_->decoding == Decoding::values) return no_prediction;
  std::vector<double> scores;
  for (const OutputTally& tally : impl_->counts[sample])
    scores.push_back(score_of(tally, impl_->decoding));
  return predicted_class(scores);
}

Array Simulator::spikes(const std::string& layer, int sample) const {
  return impl_->recorded(impl_->spikes, layer, sample, "spikes");
}

Array Simulator::voltages(const std::string& layer, int sample) const {
  return impl_->recorded(impl_->voltages, layer, sample, "voltages");
}

}  // namespace snn
