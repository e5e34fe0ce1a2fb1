// SLAYER's text exports: one integer weight on each line, row-major.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/spec.hpp"
#include "datasets/files/archive.hpp"
#include "datasets/files/text_lines.hpp"
#include "layers/resolved_layers.hpp"
#include "snn/error.hpp"
#include "snn/exchange.hpp"
#include "snn/format.hpp"

namespace snn {
namespace {

/// A line has one weight, or all `row` of an output.
std::vector<float> read_numbers(const std::filesystem::path& path, std::size_t row) {
  TextLines lines(open_content(InputFile(path)));
  std::vector<float> weights;
  std::vector<std::string_view> cells;
  while (const std::optional<std::string_view> line = lines.next()) {
    split_cells(*line, ' ', cells);
    if (!cells.empty() && cells.front().starts_with('#') && !is_spreadsheet_error(*line)) continue;
    const std::size_t before = weights.size();
    for (std::string_view cell : cells) {
      cell = cell.substr(0, cell.find_last_not_of(",;") + 1);
      if (cell.empty()) continue;
      const std::optional<double> weight = parse_number(cell);
      if (!weight || *weight < -256 || *weight > 254 || std::fmod(*weight, 2) != 0) {
        throw InputError(
            fmt::format("{}:{}: found \"{}\", which is not a weight of the chip\n  Give one even "
                        "number from -256 to 254 on each line.",
                        path.string(), lines.number(), cell.substr(0, 40)));
      }
      weights.push_back(static_cast<float>(*weight));
    }
    if (const std::size_t count = weights.size() - before; count > 1 && count != row) {
      throw InputError(
          fmt::format("{}:{}: found {} weights\n  Give one on each line, or the {} of an output.",
                      path.string(), lines.number(), count, row));
    }
  }
  return weights;
}

void set_weights(const std::filesystem::path& path, const ResolvedLayer& layer, LayerSpec& spec,
                 Parameters& parameters) {
  const bool pool = is_pooling(spec.type);
  const std::size_t expected =
      pool ? static_cast<std::size_t>(spec.kernel.height) * spec.kernel.width
           : layer.values("weight").size();
  const std::vector<float> weights =
      read_numbers(path, pool ? spec.kernel.width : expected / spec.size);
  if (weights.size() != expected) {
    throw InputError(fmt::format(
        "{}: it has {}, and layer \"{}\" takes {}\n  Give the files in the order of the layers.",
        path.string(), format_count(std::ssize(weights), "weight"), layer.name(),
        format_count(static_cast<std::int64_t>(expected))));
  }
  if (!pool) {
    parameters.at(layer.name() + "/weight").values = weights;
  } else if (std::ranges::min(weights) == std::ranges::max(weights)) {
    spec.weight = weights.front();
  } else {
    throw InputError(
        fmt::format("{}: the weights of the pool \"{}\" differ", path.string(), layer.name()));
  }
}

}  // namespace

Model import_text_weights(const Config& config, std::span<const std::filesystem::path> files,
                          const std::string& name) {
  Model model{config.network, {}, {}, decoding_of(config.training.loss)};
  for (LayerSpec& layer : model.network.layers)
    layer.weight_norm = false;  // The files have it applied.
  model.parameters = initial_parameters(model.network);
  const std::vector<ResolvedLayer> layers = resolve_layers(model);
  std::vector<std::size_t> weighted;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const ResolvedLayer& layer = layers[i];
    if (!layer.dynamics) continue;
    if (!layer.dynamics->net.slayer || !layer.unknown.empty() || is_recurrent(layer.spec.type) ||
        (layer.spec.delay && layer.spec.delay->learn)) {
      throw InputError(fmt::format(
          "{}: text weights cannot fill layer \"{}\"\n  They are for Loihi neurons without "
          "recurrence or learned delays.",
          name, layer.name()));
    }
    weighted.push_back(i);
    if (!is_pooling(layer.spec.type)) names.push_back(layer.name());
  }
  if (files.size() != weighted.size())
    std::erase_if(weighted, [&](std::size_t i) { return is_pooling(layers[i].spec.type); });
  if (files.size() != weighted.size()) {
    throw InputError(fmt::format(
        "--weights has {}\n  Give one for each of {}, in that order, and for all pools or none.",
        format_count(std::ssize(files), "file"), fmt::join(names, ", ")));
  }
  for (std::size_t n = 0; n < weighted.size(); ++n)
    set_weights(files[n], layers[weighted[n]], model.network.layers[weighted[n]], model.parameters);
  return model;
}

}  // namespace snn
