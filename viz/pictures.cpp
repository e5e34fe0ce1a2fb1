// The pictures of inputs that snn/playback.hpp offers.
#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "snn/error.hpp"
#include "snn/format.hpp"
#include "viz/animation.hpp"
#include "viz/playback.hpp"
#include "viz/terminal.hpp"

namespace snn {
namespace {

// snn-sim prints a raster unasked, so it must not take long.
constexpr std::int64_t raster_values = 1 << 26;  // One for each neuron and step.
constexpr std::int64_t raster_steps = 10'000;

std::vector<viz::Stimulus> stimuli_of(const Inputs& inputs) {
  if (inputs.names().empty()) throw InputError("there are no inputs to show.");
  std::vector<viz::Stimulus> stimuli;
  for (std::size_t i = 0; i < inputs.names().size(); ++i) {
    const auto open = [&inputs, i]() -> viz::Stimulus::Feed {
      return [input = std::make_shared<Input>(inputs.open(i))](int steps) {
        return input->take(steps);
      };
    };
    const Input input = inputs.open(i);
    stimuli.push_back({input.name, input.label, input.steps, open});
  }
  return stimuli;
}

viz::Replay replay_of(const Model& model, const Inputs& inputs, const Device& device) {
  viz::Replay replay(model, device, inputs.options().frames);
  replay.name_classes(inputs.classes());
  return replay;
}

}  // namespace

void check_trace(const std::vector<LayerSummary>& layers, const NeuronId& neuron) {
  std::string valid;
  for (const LayerSummary& layer : layers) {
    if (layer.neuron.empty()) continue;
    valid.append(valid.empty() ? "" : ", ") += layer.name;
    if (layer.name != neuron.layer) continue;
    if (neuron.index >= 0 && neuron.index < layer.shape.size()) return;
    throw InputError(fmt::format("layer \"{0}\" has no neuron {1}\n  Give {0}:0 to {0}:{2}.",
                                 layer.name, neuron.index, layer.shape.size() - 1));
  }
  throw InputError(fmt::format("there is no layer \"{}\" with neurons\n  Layers with neurons: {}.",
                               neuron.layer, valid.empty() ? "none" : valid));
}

std::string playback_html(const Model& model, const Sample& sample, const Device& device,
                          const PlaybackOptions& options) {
  const Inputs one(model, std::span(&sample, 1),
                   {.steps = options.steps > 0 ? std::optional(options.steps) : std::nullopt});
  return playback_page(model, one, device, options).html;
}

PlaybackPage playback_page(const Model& model, const Inputs& inputs, const Device& device,
                           const PlaybackOptions& options) {
  if (options.steps < 0) throw InputError(fmt::format("cannot play {} steps.", options.steps));
  std::vector<viz::Stimulus> stimuli = stimuli_of(inputs);
  for (viz::Stimulus& stimulus : stimuli) {
    if (options.steps > 0) stimulus.steps = options.steps;
  }
  viz::Replay replay = replay_of(model, inputs, device);
  return viz::render_playback(replay, stimuli, options);
}

std::string playback_gif(const Model& model, const Inputs& inputs, const Device& device) {
  viz::Replay replay = replay_of(model, inputs, device);
  viz::Animation animation;
  for (const viz::Stimulus& stimulus : stimuli_of(inputs)) animation.add(replay.capture(stimulus));
  return animation.finish();
}

std::string playback_text(const Model& model, const Inputs& inputs, const Device& device) {
  viz::Replay replay = replay_of(model, inputs, device);
  std::int64_t neurons = 0;
  for (const std::size_t i : replay.layers()) neurons += replay.summaries()[i].shape.size();
  const std::int64_t most = std::clamp<std::int64_t>(raster_values / neurons, 100, raster_steps);
  std::string text;
  for (viz::Stimulus& stimulus : stimuli_of(inputs)) {
    const std::string part = stimulus.steps > most ? ", first " + format_count(most, "step") : "";
    stimulus.steps = std::min(stimulus.steps, most);
    text += fmt::format("{}Raster of {}{}:\n{}", text.empty() ? "" : "\n", stimulus.name, part,
                        viz::draw_raster(replay.capture(stimulus), viz::glyphs_of_locale()));
  }
  return text;
}

}  // namespace snn
