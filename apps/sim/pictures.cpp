#include "sim/pictures.hpp"

#include <fmt/format.h>

#include <charconv>

#include "common/format.hpp"
#include "common/program.hpp"
#include "snn/error.hpp"

namespace snn::app {
namespace {

constexpr std::size_t most_pictured = 16;
constexpr std::size_t most_rasters = 3;

NeuronId parse_trace(const std::string& text, const std::vector<LayerSummary>& layers) {
  const std::size_t colon = text.rfind(':');
  NeuronId neuron{text.substr(0, colon)};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data() + (colon + 1), last, neuron.index);
  try {
    if (colon == std::string::npos || error != std::errc{} || end != last) {
      throw InputError(fmt::format("give LAYER:INDEX, such as {}:0.", layers.back().name));
    }
    check_trace(layers, neuron);
  } catch (const InputError& fault) {
    throw InputError(fmt::format("--trace {}: {}", text, fault.what()));
  }
  return neuron;
}

void check_inputs(const SimOptions& options, const Inputs& inputs) {
  const std::string_view flag = options.html.empty() ? "--gif" : "--html";
  if (inputs.names().size() > most_pictured) {
    throw InputError(
        fmt::format("{} shows up to {} inputs, and there are {}\n  Name fewer, such as {}.", flag,
                    most_pictured, inputs.names().size(), inputs.names().front()));
  }
  if (options.html == options.gif || (!options.record.empty() && (options.record == options.html ||
                                                                  options.record == options.gif))) {
    throw InputError("--html, --gif and --record each need a file of their own.");
  }
}

bool wants_raster(const SimOptions& options, const Inputs& inputs) {
  const bool plain = !options.benchmark && !options.evaluate && !inputs.has_set();
  return plain && !options.json && !options.no_raster && inputs.names().size() <= most_rasters;
}

}  // namespace

Pictures::Pictures(const SimOptions& options, const Model& model, const Inputs& inputs)
    : options_(options), model_(model), inputs_(inputs) {
  if (options.html.empty() && options.gif.empty()) return;
  check_inputs(options, inputs);
  if (!options.html.empty()) check_picture_path(options.html, PictureKind::playback);
  if (!options.gif.empty()) check_picture_path(options.gif, PictureKind::gif);
  const std::vector<LayerSummary> layers = summarize(model.network);
  for (const std::string& text : options.traces) traces_.push_back(parse_trace(text, layers));
}

void Pictures::make(const Device& device) const {
  if (wants_raster(options_, inputs_)) print_result(playback_text(model_, inputs_, device));
  if (!options_.html.empty()) write_page(device);
  if (!options_.gif.empty()) write_gif(device);
}

void Pictures::write_page(const Device& device) const {
  const PlaybackPage page = playback_page(
      model_, inputs_, device, {.title = options_.model.filename().string(), .traces = traces_});
  save_picture(options_.html, PictureKind::playback, page.html);
  std::string note =
      fmt::format("Wrote {} ({})", options_.html.string(), format_bytes(page.html.size()));
  if (page.voltages < page.neurons) {
    note += fmt::format(", with the voltages of {} of {}\n  --trace LAYER:INDEX keeps others.",
                        format_count(page.voltages), format_count(page.neurons, "neuron"));
  }
  print_note(note);
}

void Pictures::write_gif(const Device& device) const {
  const std::string bytes = playback_gif(model_, inputs_, device);
  save_picture(options_.gif, PictureKind::gif, bytes);
  print_note(fmt::format("Wrote {} ({})", options_.gif.string(), format_bytes(bytes.size())));
}

}  // namespace snn::app
