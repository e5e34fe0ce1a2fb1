// The pictures of inputs that snn/playback.hpp offers, and their files.
#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "core/output_file.hpp"
#include "snn/error.hpp"
#include "snn/files.hpp"
#include "snn/format.hpp"
#include "viz/animation.hpp"
#include "viz/gif.hpp"
#include "viz/page.hpp"
#include "viz/playback.hpp"
#include "viz/terminal.hpp"

namespace snn {
namespace {

namespace fs = std::filesystem;

// snn-sim prints a raster unasked, so it must not take long.
constexpr std::int64_t raster_values = 1 << 26;  // One for each neuron and step.
constexpr std::int64_t raster_steps = 10'000;

std::vector<viz::Stimulus> stimuli_of(const Inputs& inputs) {
  if (inputs.names().empty()) throw InputError("there are no inputs to show.");
  std::vector<viz::Stimulus> stimuli;
  for (std::size_t i = 0; i < inputs.names().size(); ++i) {
    const Input input = inputs.open(i);
    stimuli.push_back(
        {input.name, input.label, input.steps, [&inputs, i] { return inputs.open(i); }});
  }
  return stimuli;
}

/// The file to be replaced, behind any links.
fs::path checked_target(const fs::path& path, PictureKind kind) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return path;
  const bool gif = kind == PictureKind::gif;
  const std::string_view page = kind == PictureKind::report ? viz::report_kind : viz::playback_kind;
  if (fs::is_regular_file(path, ignored)) {
    const std::string signature = gif ? "GIF8" : viz::page_signature(page);
    std::string head(gif ? 1024 : signature.size(), '\0');
    std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
    const bool is_ours =
        head.starts_with(signature) && (!gif || head.find(viz::gif_comment) != std::string::npos);
    if (is_ours || fs::is_empty(path, ignored)) return fs::canonical(path);
  }
  throw InputError(
      fmt::format("{}: exists, and is not {}\n  Choose another name, or remove it.", path.string(),
                  gif ? "a GIF made by Ranvier" : fmt::format("one of Ranvier's {} pages", page)));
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
    if (options.steps == 0) break;
    stimulus.steps = options.steps;
    if (model.network.input.takes_sequences())
      stimulus.steps = std::min(stimulus.steps, stimulus.open().length().value_or(options.steps));
  }
  viz::Replay replay(model, inputs, device);
  return viz::render_playback(replay, stimuli, options);
}

std::string playback_gif(const Model& model, const Inputs& inputs, const Device& device) {
  viz::Replay replay(model, inputs, device);
  viz::Animation animation;
  for (const viz::Stimulus& stimulus : stimuli_of(inputs)) {
    viz::Run run = replay.capture(stimulus);
    replay.add_signal(stimulus, run);
    animation.add(run);
  }
  return animation.finish();
}

std::string playback_text(const Model& model, const Inputs& inputs, const Device& device) {
  viz::Replay replay(model, inputs, device);
  std::int64_t neurons = 0;
  for (const std::size_t i : replay.layers()) neurons += replay.summaries()[i].shape.size();
  const std::int64_t limit = std::clamp<std::int64_t>(raster_values / neurons, 100, raster_steps);
  std::string text;
  for (viz::Stimulus& stimulus : stimuli_of(inputs)) {
    const std::string part = stimulus.steps > limit ? ", first " + format_count(limit, "step") : "";
    stimulus.steps = std::min(stimulus.steps, limit);
    text += fmt::format("{}Raster of {}{}:\n{}", text.empty() ? "" : "\n", stimulus.name, part,
                        viz::draw_raster(replay.capture(stimulus), viz::glyphs_of_locale()));
  }
  return text;
}

void check_picture_path(const fs::path& path, PictureKind kind) {
  const OutputFile trial(checked_target(path, kind));
}

void save_picture(const fs::path& path, PictureKind kind, std::string_view bytes) {
  write_whole_file(checked_target(path, kind), bytes);
}

}  // namespace snn
