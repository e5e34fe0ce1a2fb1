#include "viz/playback.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/private_paths.hpp"
#include "snn/error.hpp"
#include "viz/bytes.hpp"
#include "viz/page.hpp"
#include "viz/voltages.hpp"

namespace snn::viz {

namespace assets {
std::string_view playback_css();
std::string_view playback_html();
std::string_view playback_js();
}  // namespace assets

namespace {

using Json = nlohmann::json;

constexpr std::int64_t most_steps = 2'000'000;  // The browser decodes a whole trace at a click.
constexpr double spikes_share = 0.6;            // Of a page. Voltages get what is left.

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
  const double unit = activity.signal() == Signal::spikes || largest == 0 ? 1 : largest / 63;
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
Json describe_tracks(Run& run, double most_bytes) {
  Json tracks = Json::array();
  std::vector<double> sizes;
  for (const Track& track : run.tracks) {
    tracks.push_back(describe(track));
    sizes.push_back(static_cast<double>(size_of(tracks.back())));
  }
  while (std::accumulate(sizes.begin(), sizes.end(), 0.0) > most_bytes) {
    const std::size_t largest = std::ranges::max_element(sizes) - sizes.begin();
    Track& track = run.tracks[largest];
    if (track.activity.frames() <= 1) break;
    track.activity.coarsen();
    tracks[largest] = describe(track);
    sizes[largest] = static_cast<double>(size_of(tracks[largest]));
  }
  return tracks;
}

Json describe(Run& run, std::size_t most_bytes) {
  return {{"name", shareable_name(run.name)},
          {"label", run.label},
          {"prediction", run.prediction},
          {"steps", run.steps},
          {"scoreStride", run.scores.stride()},
          {"scores", pack(run.scores.points())},
          {"tracks", describe_tracks(run, spikes_share * static_cast<double>(most_bytes))}};
}

std::size_t less(std::size_t bytes, std::size_t used) { return bytes - std::min(bytes, used); }

}  // namespace

PlaybackPage render_playback(Replay& replay, std::span<const Stimulus> stimuli,
                             const PlaybackOptions& options) {
  for (const NeuronId& neuron : options.traces) check_trace(replay.summaries(), neuron);
  for (const Stimulus& stimulus : stimuli) {
    if (stimulus.steps <= most_steps) continue;
    throw InputError(fmt::format("{}: has {} steps, and a page holds up to {}\n  Play fewer steps.",
                                 stimulus.name, stimulus.steps, most_steps));
  }
  const Page page{playback_kind, options.title, assets::playback_css(), assets::playback_html(),
                  assets::playback_js()};
  constexpr std::array decodings{"sum", "maximum", "firstSpike", "values"};
  const Model& model = replay.model();
  Json data{{"title", options.title},
            {"dtMs", model.network.input.dt_ms},
            {"decoding", decodings.at(static_cast<std::size_t>(model.decoding))},
            {"outputs", replay.summaries().back().shape.size()},
            {"classes", replay.classes()},
            {"runs", Json::array()}};
  const std::vector<ResolvedLayer> network = resolve_layers(model);

  PlaybackPage result;
  std::size_t left = less(options.bytes, render_page(page, data).size());
  for (std::size_t i = 0; i < stimuli.size(); ++i) {
    const std::size_t share = left / (stimuli.size() - i);
    Run run = replay.capture(stimuli[i]);
    Json described = describe(run, share);
    Voltages voltages(network, replay.layers(), run, less(share, size_of(described)));
    for (const NeuronId& neuron : options.traces) voltages.trace(neuron.layer, neuron.index);
    replay.play(stimuli[i], [&](const Simulator& simulator) { voltages.append(simulator); });
    voltages.finish(described["tracks"]);
    result.neurons += voltages.neurons();
    result.voltages += voltages.kept();
    left = less(left, std::min(share, size_of(described)));
    data["runs"].push_back(std::move(described));
  }
  result.html = render_page(page, data);
  return result;
}

}  // namespace snn::viz
