#include "snn/simulator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/numbers.hpp"
#include "graph/device.hpp"
#include "graph/event_store.hpp"
#include "graph/executor.hpp"
#include "graph/nodes/recurrent.hpp"
#include "graph/nodes/time_mixing.hpp"
#include "graph/nodes/unfolding.hpp"
#include "graph/transfer.hpp"
#include "layers/lower.hpp"
#include "layers/norm_folding.hpp"
#include "layers/registry.hpp"
#include "sim/mailbox.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"

namespace snn {

namespace {

/// Whether every weight is an integer, so that mixed precision gives the same result as fp32.
bool is_integer(const Graph& graph) {
  return std::ranges::all_of(graph.layers, [](const Layer& layer) {
    return !layer.dynamics || layer.dynamics->quantized();
  });
}

/// What a layer's weights read, before any synaptic delay. Empty if it has no such weights.
std::optional<ValueId> weighted_input(const Graph& graph, const Layer& layer, bool recurrent) {
  const auto* cycle = graph.find<Recurrent>(&layer);
  if (recurrent) return cycle != nullptr ? std::optional(cycle->feedback().input()) : std::nullopt;
  const Node* reader = graph.find<Unfolding>(&layer);
  if (reader == nullptr) reader = graph.find<Product>(&layer);
  return reader != nullptr ? std::optional(reader->input()) : std::nullopt;
}

std::vector<ValueId> weighted_inputs(const Graph& graph) {
  std::vector<ValueId> ids;
  for (const Layer& layer : graph.layers) {
    for (const bool recurrent : {false, true}) {
      if (const auto id = weighted_input(graph, layer, recurrent)) ids.push_back(*id);
    }
  }
  return ids;
}

/// From the device's order to channel, row, column order.
std::vector<std::int64_t> in_users_order(const std::vector<std::int64_t>& stored,
                                         const Shape& shape) {
  std::vector<std::int64_t> counts(stored.size());
  for (int i = 0; i < std::ssize(counts); ++i) counts[i] = stored[stored_index(shape, i)];
  return counts;
}

Graph for_playback(const Model& model, const Backend& backend, const SimulatorOptions& options) {
  const int chunk = options.chunk != 0 ? options.chunk : model.network.input.steps;
  check_played_steps(chunk, "the simulator's chunk");
  Graph graph = lower(model.network, {.steps = chunk,
                                      .batch = options.batch,
                                      .carry_state = true,
                                      .record = options.record,
                                      .real_input = options.frames,
                                      .keep_spikes = options.count_spikes});
  graph.options.mixed =
      options.record.empty() && is_integer(graph) && backend.has_mixed_precision();
  if (options.count_inputs) {
    for (const ValueId id : weighted_inputs(graph)) graph.keep(id);
  }
  return graph;
}

/// Larger is better, and an output that has been silent scores 0.
double score_of(const OutputTally& tally, Decoding decoding) {
  if (decoding == Decoding::first_spike)
    return tally.maximum > 0 ? 1 / static_cast<double>(1 + tally.silent_steps) : 0;
  if (decoding == Decoding::softmax_sum) return tally.softmax_sum;
  if (decoding == Decoding::each_step) return tally.latest;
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
                  what, format_count(steps, "step"), format_count(max_played_steps, "step")));
}

struct Simulator::State::Impl {
  std::vector<std::size_t> layout;  ///< What must be the same in a simulator that takes it.
  std::vector<std::byte> carried;
  Index now;
  std::vector<std::vector<OutputTally>> counts;
  std::map<ValueId, std::vector<std::int64_t>> active;
  std::map<ValueId, InputCounts> heard;
};

struct Simulator::Impl {
  Executor network;
  std::unique_ptr<Mailbox> mailbox;  ///< For short passes.
  std::optional<EventStore> events;
  Index now = 0;
  Decoding decoding;
  double start_ms, stop_ms;
  std::vector<std::vector<OutputTally>> counts;
  // Of the last advance().
  std::optional<HostTensor> output;
  std::map<std::string, HostTensor> spikes;
  std::map<std::string, HostTensor> voltages;
  std::map<ValueId, std::vector<std::int64_t>> active;  ///< In the device's order.
  std::map<ValueId, InputCounts> heard;                 ///< Likewise.

  Impl(const Model& model, const Device& device, const SimulatorOptions& options)
      : network(for_playback(model, *backend_of(device), options), backend_of(device)),
        decoding(model.decoding),
        start_ms(model.start_ms),
        stop_ms(model.stop_ms.value_or(1e15)) {
    if (!options.count_inputs) return;
    for (const ValueId id : weighted_inputs(network.graph())) heard.try_emplace(id);
  }

  /// Comes once the network has its memory, and the counts their places.
  void open_input() {
    Context ctx = network.context(Mode::inference);
    mailbox = Mailbox::open(network.backend(), input_and_results(ctx));
    events.emplace(near_backend(), network.graph().input_spec);
  }

  /// It writes the input and reads the results.
  [[nodiscard]] Backend& near_backend() const {
    return mailbox ? mailbox->host() : network.backend();
  }

  /// The input of a pass, and then all that collect() and count() read.
  [[nodiscard]] std::vector<Mailbox::Letter> input_and_results(Context& ctx) const {
    const Graph& graph = network.graph();
    std::vector<Mailbox::Letter> all;
    const auto add = [&](ValueId id) {
      all.push_back({ctx.value(id), graph[id].lag >= ctx.steps(id)});
    };
    add(graph.input);
    add(graph.output);
    for (const std::string& name : graph.options.record) {
      const Layer& layer = layer_named(name);
      add(layer.shown);
      if (layer.neurons != nullptr) all.push_back({layer.neurons->voltage(ctx)});
    }
    for (const auto& [id, totals] : active) add(id);
    for (const auto& [id, totals] : heard) add(id);
    return all;
  }

  [[nodiscard]] const Layer& layer_named(const std::string& name) const {
    std::string names;
    for (const Layer& s : network.graph().layers) {
      if (s.summary.name == name) return s;
      names += (names.empty() ? "" : ", ") + s.summary.name;
    }
    throw InputError(fmt::format("there is no layer \"{}\".\n  The layers are {}.", name, names));
  }

  [[nodiscard]] std::vector<std::size_t> state_layout() const {
    const GraphOptions& options = network.graph().options;
    std::vector<std::size_t> layout{options.mixed ? 1U : 0U, counts.size(), active.size(),
                                    heard.size()};
    for (const Value& value : network.graph().values()) layout.push_back(value.shape.size());
    layout.push_back(network.state_bytes());
    return layout;
  }

  void check_sample(int sample) const {
    if (sample >= 0 && sample < std::ssize(counts)) return;
    throw InputError(fmt::format("there is no sample {} in a batch of {}.", sample, counts.size()));
  }

  /// feed(input, first) writes the input of a pass, from that step of this call on. `lengths` is
  /// empty, or says where the padding of each sample starts.
  template <class Feed>
  void advance(std::size_t samples, Index steps, const Feed& feed,
               std::span<const int> lengths = {}) {
    const GraphOptions& limits = network.graph().options;
    if (steps < 1 || steps > limits.steps || std::cmp_greater(samples, limits.batch)) {
      throw InputError(fmt::format(
          "cannot play {} steps of {} samples; this simulator takes 1 to {} steps of up to {}.",
          steps, samples, limits.steps, limits.batch));
    }
    require_causal_or_whole(network.graph(), now, steps);
    const int chunk_factor = network.graph().time_factor();
    if (now % chunk_factor != 0) {
      throw InputError(fmt::format(
          "cannot go on after {} steps: this network decimates time, and takes {} steps at a time.",
          now, chunk_factor));
    }
    forget_recordings();
    const auto length = static_cast<int>(min<Index>(steps, limits.chunk));
    for (Index first = 0; first < steps; first += length) {
      std::vector<int> left(lengths.empty() ? 0 : limits.batch);
      for (std::size_t b = 0; b < lengths.size(); ++b)
        left[b] = static_cast<int>(max<Index>(lengths[b] - now, 0));
      network.set_lengths(left);
      Context ctx = network.context(Mode::inference, length);
      if (mailbox) mailbox->lay_out(input_and_results(ctx));
      feed(near(ctx.value(network.graph().input)), first);
      network.launch("forward", length, [this, length] { enqueue(length); });
      if (mailbox) network.backend().synchronize();
      collect(ctx, left);
      count(ctx, samples, left);
      if (!mailbox) network.carry(length);
      now += length;
    }
  }

  void enqueue(int steps) {
    if (mailbox) mailbox->before_pass();
    network.forward(Mode::inference, steps);
    if (!mailbox) return;
    mailbox->after_pass();
    network.carry(steps);
  }

  [[nodiscard]] Tensor near(const Tensor& tensor) const {
    return mailbox ? mailbox->copy_of(tensor) : tensor;
  }

  /// `steps_left` is empty, or has the steps before each sample's padding.
  void count(Context& ctx, std::size_t samples, std::span<const int> steps_left) {
    const auto lengths = [&](ValueId id) {
      std::vector<int> steps(samples, ctx.steps(id));
      for (std::size_t b = 0; b < min(samples, steps_left.size()); ++b)
        steps[b] = ceil_div(steps_left[b], ctx.about(id).time_factor);
      return steps;
    };
    for (auto& [id, totals] : active) read(ctx.value(id), id).count_active(lengths(id), totals);
    for (auto& [id, totals] : heard) read(ctx.value(id), id).count_inputs(lengths(id), totals);
  }

  void forget_recordings() {
    output.reset();
    spikes.clear();
    voltages.clear();
  }

  [[nodiscard]] HostTensor read(const Tensor& tensor, ValueId like) const {
    return {near_backend(), near(tensor), network.graph()[like].shape};
  }

  void collect(Context& ctx, std::span<const int> steps_left) {
    const ValueId last = network.graph().output;
    HostTensor result = read(ctx.value(last), last);
    const auto step_at = [&](double ms) {
      return std::llrint(ms / network.graph().timing(last).dt_ms) -
             now / network.graph()[last].time_factor;
    };
    for (int b = 0; b < std::ssize(counts); ++b) {
      const HostTensor::Span span{step_at(start_ms), step_at(stop_ms),
                                  steps_left.empty()
                                      ? max_played_steps
                                      : ceil_div(steps_left[b], network.graph()[last].time_factor)};
      result.add_up(b, span, counts[b]);
      if (decoding == Decoding::softmax_sum) result.add_softmax(b, span, counts[b]);
    }
    if (output) {
      output->append(result);
    } else {
      output = std::move(result);
    }
    std::set<std::string> seen;
    for (const std::string& name : network.graph().options.record) {
      if (!seen.insert(name).second) continue;
      const Layer& s = layer_named(name);
      keep(spikes, name, read(ctx.value(s.shown), s.shown));
      if (s.neurons != nullptr) keep(voltages, name, read(s.neurons->voltage(ctx), s.shown));
    }
  }

  [[nodiscard]] Array recorded(const std::map<std::string, HostTensor>& tensors,
                               const std::string& layer, int sample, const char* what) const {
    check_sample(sample);
    const Shape shape = layer_named(layer).summary.shape;
    const auto found = tensors.find(layer);
    if (found == tensors.end()) {
      throw InputError(fmt::format("no {} of layer \"{}\" have been recorded.", what, layer));
    }
    Array array = found->second.sample(sample);
    array.shape = {array.shape[0], shape.channels, shape.height, shape.width};
    return array;
  }
};

Simulator::Simulator(const Model& model, const Device& device, const SimulatorOptions& options) {
  const std::optional<Model> folded = fold_batch_norms(model);
  const Model& played = folded ? *folded : model;
  impl_ = std::make_unique<Impl>(played, device, options);
  if (!options.frames) require_dt(model);
  for (const std::string& name : options.record) static_cast<void>(impl_->layer_named(name));
  impl_->network.allocate();
  impl_->network.load(played.parameters);
  reset();
  impl_->open_input();
}

Simulator::Simulator(Simulator&& other) noexcept = default;
Simulator& Simulator::operator=(Simulator&& other) noexcept = default;
Simulator::~Simulator() = default;

void Simulator::reset() {
  Executor& network = impl_->network;
  network.reset();
  impl_->now = 0;
  restart_counts();
  impl_->forget_recordings();
  for (auto& [id, totals] : impl_->heard)
    totals.binary = totals.graded = std::vector<std::int64_t>(network.graph()[id].shape.size());
  if (!network.graph().options.keep_spikes) return;
  const auto clear = [&](ValueId id) {
    impl_->active[id].assign(network.graph()[id].shape.size(), 0);
  };
  clear(network.graph().input);
  for (const Layer& own : network.graph().layers) clear(own.counted());
}

void Simulator::restart_counts() {
  const Executor& network = impl_->network;
  const int outputs = network.graph()[network.graph().output].shape.size();
  impl_->counts.assign(network.graph().options.batch, std::vector<OutputTally>(outputs));
}

Simulator::State Simulator::state() const {
  std::vector<std::byte> carried(impl_->network.state_bytes());
  impl_->network.save_state(carried.data());
  impl_->network.backend().synchronize();
  State state;
  state.impl_ = std::make_shared<const State::Impl>(
      State::Impl{impl_->state_layout(), std::move(carried), impl_->now, impl_->counts,
                  impl_->active, impl_->heard});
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
  impl_->heard = state.impl_->heard;
  impl_->forget_recordings();
}

void Simulator::advance(std::span<const Sample> samples, int steps) {
  if (const InputSpec& spec = impl_->network.graph().input_spec; spec.takes_numbers()) {
    std::vector<int> lengths;
    for (const Sample& sample : samples) {
      check_kind(sample, spec);
      const Numbers::Layout& own = sample.numbers.layout();
      if (spec.takes_sequences()) lengths.push_back(own.held ? max_played_steps : own.steps);
    }
    const auto feed = [&](const Tensor& input, Index /*first*/) {
      std::vector<Array> frames;
      for (const Sample& sample : samples)
        frames.push_back(input_frames(sample.numbers, spec, impl_->now, input.steps));
      upload_frames(impl_->near_backend(), frames, 0, spec.shape, input);
    };
    impl_->advance(samples.size(), steps, feed, lengths);
    return;
  }
  if (impl_->network.graph().options.real_input)
    throw InputError("this simulator plays frames; call advance_frames().");
  impl_->advance(samples.size(), steps, [&](const Tensor& input, Index /*first*/) {
    if (impl_->now == 0) std::ranges::for_each(samples, EventStore::check_order);
    impl_->events->bin_samples(samples, input, impl_->now);
  });
}

void Simulator::advance_frames(std::span<const Array> frames) {
  const Executor& network = impl_->network;
  if (!network.graph().options.real_input && !network.graph().input_spec.takes_numbers())
    throw InputError("this simulator plays events; set SimulatorOptions::frames.");
  const Shape shape = network.graph().input_spec.shape;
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
    upload_frames(impl_->near_backend(), frames, first, shape, input);
  });
}

Array Simulator::output(int sample) const {
  impl_->check_sample(sample);
  if (!impl_->output) throw InputError("nothing has been played yet.");
  Array array = impl_->output->sample(sample);
  const Shape shape = impl_->network.graph().layers.back().summary.shape;
  array.shape = {array.shape[0], shape.channels, shape.height, shape.width};
  return array;
}

std::vector<std::int64_t> Simulator::spike_counts(const std::string& layer) const {
  const Graph& graph = impl_->network.graph();
  const auto named = [&](const Layer& own) { return own.summary.name == layer; };
  const bool input = layer == "input" && std::ranges::none_of(graph.layers, named);
  const auto found = impl_->active.find(input ? graph.input : impl_->layer_named(layer).counted());
  if (found == impl_->active.end())
    throw InputError("spikes have not been counted; set SimulatorOptions::count_spikes.");
  return in_users_order(found->second, graph[found->first].shape);
}

InputCounts Simulator::input_counts(const std::string& layer, bool recurrent) const {
  const Graph& graph = impl_->network.graph();
  const std::optional<ValueId> id = weighted_input(graph, impl_->layer_named(layer), recurrent);
  if (!id) {
    throw InputError(
        fmt::format("layer \"{}\" has no {}weights.", layer, recurrent ? "recurrent " : ""));
  }
  if (!impl_->heard.contains(*id))
    throw InputError("inputs have not been counted; set SimulatorOptions::count_inputs.");
  const InputCounts& stored = impl_->heard.at(*id);
  const Shape shape = graph[*id].shape;
  return {in_users_order(stored.binary, shape), in_users_order(stored.graded, shape)};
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

std::vector<double> Simulator::scores(int sample) const {
  impl_->check_sample(sample);
  std::vector<double> all;
  for (const OutputTally& tally : impl_->counts[sample])
    all.push_back(score_of(tally, impl_->decoding));
  return all;
}

int Simulator::prediction(int sample) const {
  const std::vector<double> all = scores(sample);
  return impl_->decoding == Decoding::values ? no_prediction : predicted_class(all);
}

Array Simulator::spikes(const std::string& layer, int sample) const {
  return impl_->recorded(impl_->spikes, layer, sample, "spikes");
}

Array Simulator::voltages(const std::string& layer, int sample) const {
  return impl_->recorded(impl_->voltages, layer, sample, "voltages");
}

}  // namespace snn
