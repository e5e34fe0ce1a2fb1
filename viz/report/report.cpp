// The page that sums up a training run.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "layers/resolved_layers.hpp"
#include "snn/error.hpp"
#include "snn/evaluation.hpp"
#include "snn/playback.hpp"
#include "viz/page.hpp"
#include "viz/report/confusion.hpp"
#include "viz/report/dead_neurons.hpp"

namespace snn::viz {

namespace assets {
std::string_view report_css();
std::string_view report_html();
std::string_view report_js();
}  // namespace assets

namespace {

using Json = nlohmann::json;
using History = std::span<const EpochResult>;

/// A number for each epoch; null where there is none.
template <class Get>
Json column(History history, const Get& get) {
  Json values = Json::array();
  for (const EpochResult& epoch : history) {
    const std::optional<double> value = std::invoke(get, epoch);
    values.push_back(value ? Json(*value) : Json());
  }
  return values;
}

Json series(const std::string& name, const Json& values) {
  return {{"name", name}, {"values", values}};
}

Json by_split(History history, std::optional<double> Score::* score) {
  const auto of = [&](Score EpochResult::* split) {
    return column(history, [&](const EpochResult& epoch) { return epoch.*split.*score; });
  };
  return {series("train", of(&EpochResult::train)),
          series("validation", of(&EpochResult::validation)),
          series("test", of(&EpochResult::test))};
}

Json by_layer(History history, std::vector<LayerValue> EpochResult::* values) {
  Json all = Json::array();
  const std::vector<LayerValue>& layers = history.front().*values;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    all.push_back(series(layers[i].layer, column(history, [&](const EpochResult& epoch) {
                           return (epoch.*values).at(i).value;
                         })));
  }
  return all;
}

Json describe(const std::vector<ResolvedLayer>& layers) {
  Json all = Json::array();
  for (const ResolvedLayer& layer : layers) {
    all.push_back({{"name", layer.name()},
                   {"type", to_string(layer.summary.type)},
                   {"neuron", layer.summary.neuron},
                   {"shape", to_string(layer.summary.shape)},
                   {"parameters", layer.summary.parameters}});
  }
  return all;
}

/// The distance between neighbouring levels, or 0 if the values do not look quantized.
double level_step(std::span<const float> values, double range) {
  constexpr std::size_t looked_at = 4096;
  constexpr double max_levels = 1024;
  std::set<float> levels;
  for (std::size_t i = 0; i < values.size(); i += values.size() / looked_at + 1)
    levels.insert(values[i]);
  double step = range;
  double previous = -std::numeric_limits<double>::infinity();
  for (const double level : levels) {
    step = std::min(step, level - previous);
    previous = level;
  }
  const auto on_grid = [&](double level) {
    return std::abs(std::remainder(level - previous, step)) < step / 100;
  };
  return range < max_levels * step && std::ranges::all_of(levels, on_grid) ? step : 0;
}

/// Up to 64 bins of the finite values; the others are only counted. Quantized values get equally
/// many of their levels in each bin.
Json histogram_of(std::vector<float> values) {
  constexpr double max_bins = 64;
  const std::size_t not_finite = std::erase_if(values, [](float x) { return !std::isfinite(x); });
  if (values.empty()) return {{"counts", Json::array()}, {"not_finite", not_finite}};
  const auto count = static_cast<double>(values.size());
  const double lowest = std::ranges::min(values);
  const double highest = std::ranges::max(values);
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;

  const double range = highest - lowest;
  const double step = range > 0 ? level_step(values, range) : 1;
  const double start = lowest - step / 2;
  const double width = step > 0
                           ? step * std::ceil((std::round(range / step) + 1) / max_bins)
                           : range / std::clamp(std::round(2 * std::sqrt(count)), 4.0, max_bins);
  std::vector<std::int64_t> counts(
      static_cast<std::size_t>(std::ceil((highest - start) / width - 1e-9)));
  double squares = 0;
  for (const double x : values) {
    ++counts[std::min(static_cast<std::size_t>((x - start) / width), counts.size() - 1)];
    squares += (x - mean) * (x - mean);
  }
  return {{"start", start},
          {"width", width},
          {"counts", counts},
          {"lowest", lowest},
          {"highest", highest},
          {"mean", mean},
          {"deviation", std::sqrt(squares / count)},
          {"zeros", std::ranges::count(values, 0.0F)},
          {"not_finite", not_finite}};
}

Json histograms(const std::vector<ResolvedLayer>& layers) {
  Json all = Json::array();
  for (const ResolvedLayer& layer : layers) {
    // Backwards, so that "weight" is first. Clang 15 cannot compile GCC 12's views.
    for (auto entry = layer.arrays.end(); entry != layer.arrays.begin();) {
      const auto& [kind, array] = *--entry;
      if (!(kind.ends_with("weight") || kind == "kernel") || array.values.size() < 2) continue;
      all.push_back(histogram_of(array.values));
      all.back().update({{"layer", layer.name()}, {"kind", kind}});
    }
  }
  return all;
}

Json confusion_json(const TrainingRun& run, const Model& best, const Device& device) {
  if (run.samples.empty() || best.decoding == Decoding::values) return nullptr;
  Json cells = Json::array();
  for (const auto& [place, count] : confusion_of(best, run.samples, device)) {
    cells.push_back({place.first, place.second, count});
  }
  return {{"split", run.split},
          {"split_size", std::max(run.split_size, run.samples.size())},
          {"samples", run.samples.size()},
          {"by_step", best.decoding == Decoding::each_step},
          {"cells", cells}};
}

Json dead_neurons_json(const TrainingRun& run, const Model& best, const Device& device) {
  const Model model = with_countable_input(best);
  const auto dead = dead_neurons_of(model, run.training_samples, device);
  const std::vector<LayerSummary> summaries = summarize(model.network);
  Json layers = Json::array();
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    const auto found = dead.find(summaries[i].name);
    if (found == dead.end()) continue;
    layers.push_back({{"name", layer_name(best.network, i)},
                      {"neurons", summaries[i].shape.size()},
                      {"dead", found->second}});
  }
  return {{"samples", run.training_samples.size()}, {"layers", layers}};
}

std::string render_report(const TrainingRun& run, const Model& best, const Device& device) {
  const std::vector<ResolvedLayer> layers = resolve_layers(best);
  const InputSpec& input = best.network.input;
  const Json data{{"name", run.name},
                  {"device", device.name()},
                  {"planned_epochs", run.planned_epochs},
                  {"best_epoch", run.best_epoch},
                  {"input",
                   {{"shape", to_string(input.shape)},
                    {"steps", input.steps},
                    {"dt_ms", recorded_step_ms(input)}}},
                  {"layers", describe(layers)},
                  {"classes", best.classes},
                  {"loss", by_split(run.history, &Score::loss)},
                  {"accuracy", by_split(run.history, &Score::accuracy)},
                  {"learning_rate", column(run.history, &EpochResult::learning_rate)},
                  {"seconds", column(run.history, &EpochResult::seconds)},
                  {"firing_rates", by_layer(run.history, &EpochResult::firing_rates)},
                  {"gradient_norms", by_layer(run.history, &EpochResult::gradient_norms)},
                  {"weights", histograms(layers)},
                  {"settings", run.settings},
                  {"dead_neurons", dead_neurons_json(run, best, device)},
                  {"confusion", confusion_json(run, best, device)}};
  return render_page({.kind = report_kind,
                      .title = run.name + ": training report",
                      .style = assets::report_css(),
                      .body = assets::report_html(),
                      .script = assets::report_js()},
                     data);
}

}  // namespace
}  // namespace snn::viz

std::string snn::training_report_html(const TrainingRun& run, const Model& best,
                                      const Device& device) {
  if (run.best_epoch < 1 || run.best_epoch > std::ssize(run.history)) {
    throw InputError("a training report needs a history, and the best of its epochs, from 1.");
  }
  return viz::render_report(run, best, device);
}
