#include "apps/sim/pictures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "apps/common/format.hpp"
#include "apps/common/program.hpp"
#include "snn/error.hpp"
#include "viz/animation.hpp"
#include "viz/terminal.hpp"

namespace snn::app {
namespace {

constexpr std::size_t most_pictured = 16;
constexpr std::size_t most_rasters = 3;
// Nobody has asked for the raster, so it must not take long.
constexpr std::int64_t raster_values = 1 << 26;  // One for each neuron and step.
constexpr std::int64_t raster_steps = 10'000;

viz::NeuronId parse_trace(const std::string& text, const std::vector<LayerSummary>& layers) {
  const std::size_t colon = text.rfind(':');
  viz::NeuronId neuron{text.substr(0, colon)};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data() + (colon + 1), last, neuron.index);
  try {
    if (colon == std::string::npos || error != std::errc{} || end != last) {
      throw InputError(fmt::format("give LAYER:INDEX, such as {}:0.", layers.back().name));
    }
    viz::check_trace(layers, neuron);
  } catch (const InputError& fault) {
    throw InputError(fmt::format("--trace {}: {}", text, fault.what()));
  }
  return neuron;
}

void check_inputs(const SimOptions& options, const InputReader& reader) {
  const std::string_view flag = options.html.empty() ? "--gif" : "--html";
  if (reader.names().size() > most_pictured) {
    throw InputError(
        fmt::format("{} shows up to {} inputs, and there are {}\n  Name fewer, such as {}.", flag,
                    most_pictured, reader.names().size(), reader.names().front()));
  }
  if (options.html == options.gif || (!options.record.empty() && (options.record == options.html ||
                                                                  options.record == options.gif))) {
    throw InputError("--html, --gif and --record each need a file of their own.");
  }
}

bool wants_raster(const SimOptions& options, const InputReader& reader) {
  const bool plain = !options.benchmark && !options.evaluate && !reader.has_set();
  return plain && !options.json && !options.no_raster && reader.names().size() <= most_rasters;
}

viz::Stimulus stimulus_of(const InputReader& reader, std::size_t index) {
  const auto open = [&reader, index] {
    return std::make_shared<const Input>(std::move(reader.open(index, 1).front()));
  };
  const std::shared_ptr<const Input> input = open();
  return {input->name, input->label, input->steps, [open]() -> viz::Stimulus::Feed {
            return [again = open()](int steps) { return again->take(steps); };
          }};
}

void print_rasters(viz::Replay& replay, std::vector<viz::Stimulus> stimuli) {
  std::int64_t neurons = 0;
  for (const std::size_t i : replay.layers()) neurons += replay.summaries()[i].shape.size();
  const std::int64_t most = std::clamp<std::int64_t>(raster_values / neurons, 100, raster_steps);
  for (viz::Stimulus& stimulus : stimuli) {
    const std::string part = stimulus.steps > most ? ", first " + format_count(most, "step") : "";
    stimulus.steps = std::min(stimulus.steps, most);
    print_result(fmt::format("Raster of {}{}:", stimulus.name, part));
    print_result(viz::draw_raster(replay.capture(stimulus), viz::glyphs_of_locale()));
  }
}

}  // namespace

Pictures::Pictures(const SimOptions& options, const Model& model, const InputReader& reader)
    : options_(options), model_(model), reader_(reader) {
  if (options.html.empty() && options.gif.empty()) return;
  check_inputs(options, reader);
  if (!options.html.empty()) page_ = PictureFile::page(options.html, viz::playback_kind);
  if (!options.gif.empty()) gif_ = PictureFile::gif(options.gif);
  const std::vector<LayerSummary> layers = summarize(model.network);
  for (const std::string& text : options.traces) traces_.push_back(parse_trace(text, layers));
}

void Pictures::make(const Device& device) const {
  const bool raster = wants_raster(options_, reader_);
  if (!raster && !page_ && !gif_) return;
  std::vector<viz::Stimulus> stimuli(reader_.names().size());
  for (std::size_t i = 0; i < stimuli.size(); ++i) stimuli[i] = stimulus_of(reader_, i);
  viz::Replay replay(model_, device, options_.frames);
  replay.name_classes(reader_.classes());
  if (raster) print_rasters(replay, stimuli);
  if (page_) write_page(replay, stimuli);
  if (gif_) write_gif(replay, stimuli);
}

void Pictures::write_page(viz::Replay& replay, const std::vector<viz::Stimulus>& stimuli) const {
  const viz::PlaybackPage page = viz::render_playback(
      replay, stimuli, {.title = options_.model.filename().string(), .traces = traces_});
  page_->write(page.html);
  std::string note =
      fmt::format("Wrote {} ({})", options_.html.string(), format_bytes(page.html.size()));
  if (page.voltages < page.neurons) {
    note += fmt::format(", with the voltages of {} of {}\n  --trace LAYER:INDEX keeps others.",
                        format_count(page.voltages), format_count(page.neurons, "neuron"));
  }
  print_note(note);
}

void Pictures::write_gif(viz::Replay& replay, const std::vector<viz::Stimulus>& stimuli) const {
  viz::Animation animation;
  for (const viz::Stimulus& stimulus : stimuli) animation.add(replay.capture(stimulus));
  const std::string bytes = animation.finish();
  gif_->write(bytes);
  print_note(fmt::format("Wrote {} ({})", options_.gif.string(), format_bytes(bytes.size())));
}

}  // namespace snn::app
