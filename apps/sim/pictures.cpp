// The page of --html, the animation of --gif and the raster in the terminal.
#include <fmt/format.h>

#include <charconv>

#include "common/program.hpp"
#include "common/summaries.hpp"
#include "sim/output.hpp"
#include "snn/error.hpp"

namespace snn::app {
namespace {

constexpr std::size_t max_pictured = 16;
constexpr std::size_t max_rasters = 3;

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

/// Returns a line that says so.
std::string save(const std::filesystem::path& path, PictureKind kind, std::string_view bytes) {
  save_picture(path, kind, bytes);
  return fmt::format("Wrote {} ({})", path.string(), format_bytes(bytes.size()));
}

}  // namespace

std::vector<NeuronId> check_pictures(const SimOptions& options, const Model& model,
                                     const Inputs& inputs) {
  if (options.html.empty() && options.gif.empty()) return {};
  const std::string_view flag = options.html.empty() ? "--gif" : "--html";
  if (inputs.names().size() > max_pictured) {
    throw InputError(
        fmt::format("{} shows up to {} inputs, and there are {}\n  Name fewer, such as {}.", flag,
                    max_pictured, inputs.names().size(), inputs.names().front()));
  }
  if (options.html == options.gif || (!options.record.empty() && (options.record == options.html ||
                                                                  options.record == options.gif))) {
    throw InputError("--html, --gif and --record each need a file of their own.");
  }
  if (!options.html.empty()) check_picture_path(options.html, PictureKind::playback);
  if (!options.gif.empty()) check_picture_path(options.gif, PictureKind::gif);
  const std::vector<LayerSummary> layers = summarize(model.network);
  std::vector<NeuronId> traces;
  traces.reserve(options.traces.size());
  for (const std::string& text : options.traces) traces.push_back(parse_trace(text, layers));
  return traces;
}

void make_pictures(const SimOptions& options, const Model& model, const Inputs& inputs,
                   const Device& device, const std::vector<NeuronId>& traces) {
  const bool plain = !options.benchmark && !options.evaluate && !inputs.has_set();
  if (plain && !options.json && !options.no_raster && inputs.names().size() <= max_rasters)
    print_result(playback_text(model, inputs, device));
  if (!options.html.empty()) {
    const PlaybackPage page = playback_page(
        model, inputs, device, {.title = options.model.filename().string(), .traces = traces});
    std::string note = save(options.html, PictureKind::playback, page.html);
    if (page.voltages < page.neurons) {
      note += fmt::format(", with the voltages of {} of {}\n  --trace LAYER:INDEX keeps others.",
                          format_count(page.voltages), format_count(page.neurons, "neuron"));
    }
    print_note(note);
  }
  if (!options.gif.empty())
    print_note(save(options.gif, PictureKind::gif, playback_gif(model, inputs, device)));
}

}  // namespace snn::app
