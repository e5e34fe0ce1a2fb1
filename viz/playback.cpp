#include "viz/playback.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/private_paths.hpp"
#include "core/recorded_time.hpp"
#include "snn/error.hpp"
#include "viz/bytes.hpp"
#include "viz/page.hpp"
#include "viz/tape.hpp"

namespace snn::viz {

namespace assets {
std::string_view playback_css();
std::string_view playback_html();
std::string_view playback_js();
}  // namespace assets

namespace {

using Json = nlohmann::json;

constexpr std::int64_t max_steps = 2'000'000;  // The browser decodes a whole trace at a click.
constexpr double spikes_share = 0.6;           // Of a page. Voltages get what is left.
constexpr std::int64_t fitted_steps = 1024;    // Predictors are fitted to the start of a run.
constexpr double fine_voltage_bytes = 2;  // In a page, roughly. It decides which layers are fine.
constexpr std::size_t best_compression = 5;  // It bounds the memory of tapes while they grow.

std::size_t size_of(const Json& json) { return script_json(json).size(); }

/// For each frame, the number of its entries and the gaps between their neurons. Values are apart,
/// in multiples of a unit, and left out if all are 1.
Json describe(const Track& track) {
  const Activity& activity = track.activity;
  std::string neurons;
  for (std::int64_t i = 0; i < activity.frames(); ++i) {
    put_varint(neurons, activity.frame(i).size());
    std::uint32_t next = 0;
    for (const Activity::Entry& entry : activity.frame(i)) {
      put_varint(neurons, entry.neuron - next);
      next = entry.neuron + 1;
    }
  }
  double largest = 0;
  bool ones = true;
  for (const Activity::Entry& entry : activity.entries()) {
    largest = std::max<double>(largest, std::abs(entry.value));
    ones = ones && entry.value == 1;
  }
  // Pictures need more levels than a layer's map does, and counts have a few very large ones.
  const double levels = track.description == "image"          ? 255
                        : track.description == "event counts" ? 4095
                                                              : 63;
  const double unit = activity.signal() == Signal::spikes || largest == 0 ? 1 : largest / levels;
  std::string values;
  for (const Activity::Entry& entry :
       activity.entries().first(ones ? 0 : activity.entries().size())) {
    put_varint(values, zigzag(std::llrint(entry.value / unit)));
  }
  constexpr std::array signals{"spikes", "graded", "analog"};
  const Shape& shape = activity.shape();
  return {{"name", track.name},
          {"description", track.description},
          {"signal", signals.at(static_cast<std::size_t>(activity.signal()))},
          {"shape", {shape.channels, shape.height, shape.width}},
          {"bands", track.bands},
          {"timeFactor", track.time_factor},
          {"steps", activity.steps()},
          {"stride", activity.stride()},
          {"frames", activity.frames()},
          {"entries", activity.entries().size()},
          {"total", activity.total()},
          {"peak", activity.peak()},
          {"unit", unit},
          {"neurons", pack(neurons)},
          {"values", ones ? Json() : Json(pack(values))}};
}

/// Coarsens the largest tracks until all fit.
Json describe_tracks(std::span<Track> all, double max_bytes) {
  Json tracks = Json::array();
  std::vector<double> sizes;
  for (const Track& track : all) {
    tracks.push_back(describe(track));
    sizes.push_back(static_cast<double>(size_of(tracks.back())));
  }
  while (std::accumulate(sizes.begin(), sizes.end(), 0.0) > max_bytes) {
    const std::size_t largest = std::ranges::max_element(sizes) - sizes.begin();
    Track& track = all[largest];
    if (track.activity.frames() <= 1) break;
    track.activity.coarsen();
    tracks[largest] = describe(track);
    sizes[largest] = static_cast<double>(size_of(tracks[largest]));
  }
  return tracks;
}

Json describe(const Waveform& waveform, const InputSpec& input) {
  return {
      {"channels", waveform.channels()},
      {"shown", waveform.shown()},
      {"names", std::ssize(input.signal.columns) == waveform.channels() ? Json(input.signal.columns)
                                                                        : Json::array()},
      {"rateHz", input.front_end.rate_hz},
      {"stepsPerColumn", waveform.steps_per_column()},
      {"extremes", pack(waveform.extremes())}};
}

Json describe(const Timeline& timeline) {
  const StepScore& score = timeline.score;
  return {{"classes", timeline.classes},
          {"width", timeline.width},
          {"stride", timeline.stride},
          {"answers", pack(timeline.answers)},
          {"truth", pack(timeline.truth)},
          {"score", {{"steps", score.steps}, {"correct", score.correct}, {"rmse", score.rmse}}}};
}

Json describe(Run& run, const InputSpec& input, std::size_t max_bytes) {
  const double room = spikes_share * static_cast<double>(max_bytes);
  const double for_features = run.features ? room / 4 : 0;
  return {
      {"signal", run.waveform ? describe(*run.waveform, input) : Json()},
      {"features", run.features ? describe_tracks({&*run.features, 1}, for_features)[0] : Json()},
      {"timeline", run.timeline ? describe(*run.timeline) : Json()},
      {"name", shareable_name(run.name)},
      {"label", run.label},
      {"prediction", run.prediction},
      {"steps", run.steps},
      {"scoreStride", run.scores.stride()},
      {"scores", pack(run.scores.points())},
      {"tracks", describe_tracks(run.tracks, room - for_features)}};
}

double voltages_of(const Track& track) {
  return static_cast<double>(track.activity.steps()) * track.activity.shape().size();
}

/// One for each track that has neurons, from the smallest to the largest.
std::vector<Tape> make_tapes(const Replay& replay, const Run& run, std::size_t max_bytes) {
  const std::vector<ResolvedLayer> network = resolve_layers(replay.model());
  const std::vector<std::size_t>& layers = replay.layers();
  std::vector<std::size_t> tracks;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (!network[layers[i]].summary.neuron.empty()) tracks.push_back(i + 1);
  }
  std::ranges::stable_sort(tracks, {}, [&](std::size_t t) { return voltages_of(run.tracks[t]); });
  std::vector<Tape> tapes;
  auto left = static_cast<double>(max_bytes);
  for (const std::size_t track : tracks) {
    const double share = track == tracks.back() ? left : left / 2;
    const double fine = fine_voltage_bytes * voltages_of(run.tracks[track]);
    tapes.emplace_back(network[layers[track - 1]], run, track, fine <= share);
    left -= std::min(fine, share);
  }
  return tapes;
}

std::size_t raw_bytes(const std::vector<Tape>& tapes) {
  std::size_t total = 0;
  for (const Tape& tape : tapes) total += tape.bytes();
  return total;
}

/// Takes from the largest layers first.
void shed(std::vector<Tape>& tapes, std::size_t max_raw_bytes) {
  std::vector<std::reference_wrapper<Tape>> by_size(tapes.begin(), tapes.end());
  std::ranges::stable_sort(by_size, {}, &Tape::bytes);
  for (std::size_t waiting = tapes.size(); Tape& tape : by_size) {
    tape.shed(max_raw_bytes / waiting--);
    max_raw_bytes -= tape.bytes();
  }
}

/// Gives a member "voltage" to each of the described `tracks` that has neurons. Small layers keep
/// every detail; large ones may be rounded coarsely; and only then are neurons left out.
std::vector<Tape> add_voltages(Replay& replay, const Stimulus& stimulus, const Run& run,
                               std::span<const NeuronId> traces, std::size_t max_bytes,
                               Json& tracks) {
  std::vector<Tape> tapes = make_tapes(replay, run, max_bytes);
  const auto append = [&](const Simulator& simulator) {
    for (Tape& tape : tapes) tape.append(simulator);
    if (raw_bytes(tapes) > (best_compression + 1) * max_bytes)
      shed(tapes, best_compression * max_bytes);
  };
  Stimulus start = stimulus;
  start.steps = std::min(start.steps, fitted_steps);
  replay.play(start, append);
  for (auto tape = tapes.rbegin(); tape != tapes.rend(); ++tape) {
    tape->fit(tapes.back());
    for (const NeuronId& neuron : traces) {
      if (neuron.layer == run.tracks[tape->track()].name) tape->trace(neuron.index);
    }
  }
  replay.play(stimulus, append);
  for (;;) {
    std::size_t bytes = 0;
    for (const Tape& tape : tapes) {
      Json& voltage = tracks[tape.track()]["voltage"] = tape.describe();
      bytes += script_json(voltage).size() - script_json(voltage["traces"]).size() + 16;
    }
    const auto raw = static_cast<double>(raw_bytes(tapes));
    if (bytes <= max_bytes || raw == 0) return tapes;
    shed(tapes, static_cast<std::size_t>(0.95 * raw * static_cast<double>(max_bytes) /
                                         static_cast<double>(bytes)));
  }
}

std::size_t less(std::size_t bytes, std::size_t used) { return bytes - std::min(bytes, used); }

}  // namespace

PlaybackPage render_playback(Replay& replay, std::span<const Stimulus> stimuli,
                             const PlaybackOptions& options) {
  for (const NeuronId& neuron : options.traces) check_trace(replay.summaries(), neuron);
  for (const Stimulus& stimulus : stimuli) {
    if (stimulus.steps <= max_steps) continue;
    throw InputError(fmt::format("{}: has {} steps, and a page holds up to {}\n  Play fewer steps.",
                                 stimulus.name, stimulus.steps, max_steps));
  }
  const Page page{playback_kind, options.title, assets::playback_css(), assets::playback_html(),
                  assets::playback_js()};
  constexpr std::array decodings{"sum",    "maximum",    "firstSpike",
                                 "values", "softmaxSum", "eachStep"};
  const Model& model = replay.model();
  const InputSpec& input = model.network.input;
  const std::optional<Forecast>& forecast = input.signal.forecast;
  Json data{{"title", options.title},
            {"dtMs", recorded_step_ms(input)},
            {"sequences", input.takes_sequences()},
            {"horizon", forecast ? forecast->horizon : 0},
            {"decoding", decodings.at(static_cast<std::size_t>(model.decoding))},
            {"outputs", replay.summaries().back().shape.size()},
            {"classes", replay.classes()},
            {"runs", Json::array()}};

  PlaybackPage result;
  std::size_t left = less(options.bytes, render_page(page, data).size());
  for (std::size_t i = 0; i < stimuli.size(); ++i) {
    const std::size_t share = left / (stimuli.size() - i);
    Run run = replay.capture(stimuli[i]);
    replay.add_signal(stimuli[i], run);
    Json described = describe(run, input, share);
    for (const Tape& tape : add_voltages(replay, stimuli[i], run, options.traces,
                                         less(share, size_of(described)), described["tracks"])) {
      result.neurons += run.tracks[tape.track()].activity.shape().size();
      result.voltages += tape.kept();
    }
    left = less(left, std::min(share, size_of(described)));
    data["runs"].push_back(std::move(described));
  }
  result.html = render_page(page, data);
  return result;
}

}  // namespace snn::viz
