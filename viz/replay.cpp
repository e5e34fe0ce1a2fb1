#include "viz/replay.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <utility>

#include "core/bins.hpp"
#include "core/numbers.hpp"
#include "datasets/front_end/front_end.hpp"
#include "graph/nodes/delay.hpp"
#include "graph/nodes/gather.hpp"
#include "graph/nodes/time_mixing.hpp"
#include "layers/lower.hpp"
#include "sim/player.hpp"
#include "sim/step_log.hpp"

namespace snn::viz {
namespace {

/// Whether, in playback, such a layer sends the values that it receives, though perhaps later.
bool passes_through(const Graph& graph, const Layer& layer) {
  const auto [first, last] = graph.nodes_of(layer);
  return std::all_of(graph.nodes.begin() + first, graph.nodes.begin() + last,
                     [](const std::unique_ptr<Node>& node) {
                       return node->as<Reshape>() != nullptr || node->as<Delay>() != nullptr;
                     });
}

std::vector<std::size_t> choose_layers(const Graph& graph) {
  const std::vector<Layer>& layers = graph.layers;
  std::size_t last = layers.size() - 1;
  while (last > 0 && passes_through(graph, layers[last])) --last;
  std::vector<std::size_t> shown;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (layers[i].neurons != nullptr || i == last) shown.push_back(i);
  }
  return shown;
}

int choose_chunk(const NetworkSpec& network, const std::vector<LayerSummary>& layers) {
  const InputSpec& input = network.input;
  constexpr int cached_values = 1 << 19;
  int largest = input.shape.size();
  for (const LayerSummary& layer : layers) largest = std::max(largest, layer.shape.size());
  const int factor = chunk_unit(lower(network));
  // The times within a chunk must fit a Spike.
  const auto longest = static_cast<int>(std::clamp(0x1p31 / (1e3 * input.dt_ms), 1.0, 512.0));
  return (std::min(std::max(cached_values / largest, 8), longest) + factor - 1) / factor * factor;
}

std::vector<std::string> names_of(const std::vector<LayerSummary>& layers,
                                  const std::vector<std::size_t>& shown) {
  std::vector<std::string> names;
  names.reserve(shown.size());
  for (const std::size_t i : shown) names.push_back(layers[i].name);
  return names;
}

Track track_of(const NetworkSpec& network, std::size_t index, const LayerSummary& layer) {
  std::string description(to_string(layer.type));
  Signal signal = Signal::analog;
  if (!layer.neuron.empty()) {
    description += ", " + layer.neuron;
    const NeuronSpec neuron = network.layers[index].neuron.value_or(network.neuron);
    const Output output = derive_dynamics(neuron, {1.0, 1}).output;
    if (output == Output::spikes) signal = Signal::spikes;
    if (output == Output::graded) signal = Signal::graded;
  }
  return {layer.name, description, layer.time_factor, Activity(layer.shape, signal)};
}

/// Bins the events of the next `steps` steps, which are all that `sample` has, as the simulator
/// does.
void add_events(const Sample& sample, const InputSpec& input, int steps, Activity& activity) {
  const auto channels = static_cast<std::uint32_t>(input.shape.channels);
  const auto pixels = static_cast<std::uint32_t>(input.shape.height * input.shape.width);
  std::vector<std::uint32_t> neurons;
  const auto* next = sample.input.begin();
  for (int i = 0; i < steps; ++i) {
    const std::int64_t end_us =
        start_of_step(bins_of(input), activity.steps() + 1) - sample.start_us;
    neurons.clear();
    for (; next != sample.input.end() && std::cmp_less(next->t_us, end_us); ++next)
      neurons.push_back(next->index % channels * pixels + next->index / channels);
    std::ranges::sort(neurons);
    if (!input.sum_events)
      neurons.erase(std::unique(neurons.begin(), neurons.end()), neurons.end());
    for (const std::uint32_t neuron : neurons) activity.add(neuron, 1);
    activity.end_step();
  }
}

/// An image or counts are shown as they were before the mean and the deviation were applied.
Array as_recorded(Array frames, const InputSpec& input) {
  const std::vector<ops::ChannelScale> scales = channel_scales(input);
  const std::size_t pixels = std::size_t{1} * input.shape.height * input.shape.width;
  for (std::size_t i = 0; i < frames.values.size(); ++i) {
    const ops::ChannelScale& scale = scales[i / pixels % scales.size()];
    float& value = frames.values[i];
    value = value == scale(0) ? 0 : value * scale.deviation + scale.mean;
  }
  return frames;
}

/// The page draws each of these in its own way.
std::string describe_input(const InputSpec& input, bool raw_frames) {
  if (raw_frames || input.kind == InputKind::arrays) return "frames";
  if (input.kind == InputKind::images) return "image";
  return input.frames != Framing::none ? "event counts" : "events";
}

std::vector<std::string> forecast_columns(const InputSpec& input) {
  const std::vector<std::string>& own = input.signal.forecast->columns;
  return own.empty() ? input.signal.columns : own;
}

std::string describe_features(const InputSpec& input) {
  const Features features = features_of(input);
  if (features == Features::none) return "series";
  return features == Features::log_mel ? "log-mel bands" : "filter bank";
}

Track input_track(const InputSpec& input, bool raw_frames) {
  if (raw_frames || !input.takes_sequences()) {
    return {"input", describe_input(input, raw_frames), 1,
            Activity(input.shape,
                     raw_frames || input.takes_numbers() ? Signal::analog : Signal::spikes)};
  }
  constexpr std::array codings{"direct", "delta", "rate", "latency"};
  const Coding coding = input.front_end.coding;
  return {
      "input",
      describe_features(input) + ", " + codings.at(static_cast<std::size_t>(coding)) + " coding", 1,
      Activity(input.shape, coding == Coding::direct ? Signal::analog : Signal::spikes),
      features_of(input) != Features::none};
}

}  // namespace

Replay::Replay(const Model& model, const Inputs& inputs, const Device& device)
    : model_(model),
      classes_(model.network.input.signal.forecast ? forecast_columns(model.network.input)
                                                   : inputs.classes()),
      summaries_(summarize(model.network)),
      shown_(choose_layers(lower(model.network))),
      frames_(inputs.options().frames),
      chunk_(choose_chunk(model.network, summaries_)),
      simulator_(model, device,
                 {.chunk = chunk_, .record = names_of(summaries_, shown_), .frames = frames_}) {}

void Replay::play(const Stimulus& stimulus,
                  const std::function<void(const Simulator&)>& after_chunk, Activity* input) {
  const InputSpec& spec = model_.network.input;
  Input feed = stimulus.open();
  simulator_.reset();
  for (std::int64_t first = 0; first < stimulus.steps; first += chunk_) {
    const auto steps = static_cast<int>(std::min<std::int64_t>(chunk_, stimulus.steps - first));
    const std::variant<Sample, Array> piece = feed.take(steps);
    if (const Array* frames = std::get_if<Array>(&piece)) {
      simulator_.advance_frames({frames, 1});
      const bool as_played = frames_ || spec.kind == InputKind::arrays || spec.takes_sequences();
      if (input != nullptr) input->add_steps(as_played ? *frames : as_recorded(*frames, spec));
    } else {
      const auto& sample = std::get<Sample>(piece);
      simulator_.advance({&sample, 1}, steps);
      if (input != nullptr) add_events(sample, spec, steps, *input);
    }
    after_chunk(simulator_);
  }
}

Run Replay::capture(const Stimulus& stimulus) {
  const InputSpec& input = model_.network.input;
  Run run{.name = stimulus.name,
          .label = stimulus.label,
          .steps = stimulus.steps,
          .dt_ms = recorded_step_ms(input),
          .classes = classes_,
          .tracks = {},
          .scores = Scores(model_, summaries_.back(), stimulus.steps)};
  run.classes.resize(run.scores.outputs());
  for (std::size_t i = 0; i < run.classes.size(); ++i) {
    if (run.classes[i].empty()) run.classes[i] = std::to_string(i);
  }
  run.tracks.push_back(input_track(input, frames_));
  for (const std::size_t i : shown_)
    run.tracks.push_back(track_of(model_.network, i, summaries_[i]));

  StepLog log(model_);
  const auto after_chunk = [&](const Simulator& simulator) {
    log.add(simulator, 0);
    for (Track& track : std::span(run.tracks).subspan(1)) {
      track.activity.add_steps(simulator.spikes(track.name, 0));
    }
    run.scores.add_steps(simulator.output(0));
  };
  play(stimulus, after_chunk, &run.tracks.front().activity);
  for (Track& track : run.tracks) track.activity.finish();
  run.scores.finish();
  run.prediction = simulator_.prediction(0);
  if (model_.decoding != Decoding::each_step &&
      (model_.decoding != Decoding::values || !input.takes_sequences()))
    return run;
  Answer answer = answer_of(simulator_, 0, model_);
  const Input truth = stimulus.open();
  log.move_to(answer, &truth);
  run.timeline.emplace(answer, summaries_.back().time_factor);
  return run;
}

void Replay::add_signal(const Stimulus& stimulus, Run& run) const {
  const InputSpec& input = model_.network.input;
  if (frames_ || !input.takes_sequences()) return;
  std::optional<SignalTrace> trace = trace_signal(stimulus.open(), input, stimulus.steps);
  if (!trace) return;
  run.waveform = std::move(trace->waveform);
  if (trace->features)
    run.features = {"features", describe_features(input), 1, std::move(*trace->features), true};
}

}  // namespace snn::viz
