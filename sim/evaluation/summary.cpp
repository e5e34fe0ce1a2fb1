// An evaluation as text and as JSON. docs/evaluation.md defines the numbers.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "snn/evaluation.hpp"
#include "snn/format.hpp"

namespace snn {
namespace {

using Json = nlohmann::ordered_json;
using Table = std::vector<std::vector<std::string>>;

constexpr std::size_t widest_matrix = 24;
constexpr int widest_json_matrix = 1024;
constexpr std::size_t max_confusions = 10;
constexpr double bar_cells = 40;

double ratio(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// An evaluation, with the figures that both forms derive from it.
struct Summary : Evaluation {
  Summary(const Evaluation& evaluation, const EnergyCosts& given)
      : Evaluation(evaluation), costs(given) {
    for (const LayerActivity& layer : layers) {
      total.neurons += layer.neurons;
      total.spikes += layer.spikes;
      total.dead += layer.dead;
      total.updates += layer.updates;
      total.synaptic_operations += layer.synaptic_operations;
    }
  }

  [[nodiscard]] std::int64_t count(int label, int prediction) const {
    const auto found = confusion.find({label, prediction});
    return found == confusion.end() ? 0 : found->second;
  }
  [[nodiscard]] double sample_ms() const { return ratio(steps, samples) * dt_ms; }
  [[nodiscard]] double rate_hz(const LayerActivity& layer) const {
    return 1e3 * layer.firing_rate() / (dt_ms * layer.time_factor);
  }
  /// Per sample.
  [[nodiscard]] double joules(const LayerActivity& layer) const {
    return energy_of({&layer, 1}, costs).total_j() / static_cast<double>(samples);
  }
  [[nodiscard]] double watts() const { return 1e3 * joules(total) / sample_ms(); }

  EnergyCosts costs;
  LayerActivity total{.name = "total", .fires = true};
};

std::string source_of(const EnergyCosts& costs) {
  const EnergyCosts loihi;
  if (costs == loihi) return loihi_energy_source;
  const bool all_given = costs.synapse_pj != loihi.synapse_pj &&
                         costs.update_pj != loihi.update_pj && costs.spike_pj != loihi.spike_pj;
  return all_given ? "the flags given"
                   : fmt::format("the flags given, and otherwise {}", loihi_energy_source);
}

/// "12.3 uJ".
std::string format_si(double value, std::string_view unit) {
  constexpr std::array prefixes{"", "m", "u", "n", "p"};
  std::size_t i = 0;
  for (; value > 0 && value < 0.9995 && i + 1 < prefixes.size(); ++i) value *= 1000;
  return fmt::format("{:.3g} {}{}", value, prefixes[i], unit);
}

/// "300 ms", or "96h00m" for the steps of a slow series.
std::string format_ms(double ms) {
  return ms < 1e5 ? fmt::format("{:g} ms", ms) : format_duration(ms / 1000);
}

std::string format_mean(std::int64_t total, std::int64_t samples) {
  const double mean = ratio(total, samples);
  return mean >= 100 ? format_count(std::llround(mean)) : fmt::format("{:.3g}", mean);
}

/// The first column is aligned to the left, and the others to the right.
std::string format_table(const Table& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    text += fmt::format("  {:{}}", row[0], widths[0]);
    for (std::size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

std::string commonest_errors_text(const Summary& summary) {
  std::vector<std::pair<std::pair<int, int>, std::int64_t>> errors;
  for (const auto& pair : summary.confusion) {
    if (pair.first.first != pair.first.second) errors.emplace_back(pair);
  }
  if (errors.empty()) return "";
  std::ranges::stable_sort(errors, std::greater{}, [](const auto& error) { return error.second; });
  errors.resize(std::min(errors.size(), max_confusions));
  Table rows{{"label", "prediction", "samples"}};
  for (const auto& [pair, count] : errors) {
    rows.push_back({format_class(pair.first, summary.classes),
                    format_class(pair.second, summary.classes), format_count(count)});
  }
  return "\nCommonest errors\n" + format_table(rows);
}

std::string confusion_text(const Summary& summary) {
  std::set<int> labels;
  std::set<int> shown;
  std::int64_t widest = 0;
  for (const auto& [pair, count] : summary.confusion) {
    labels.insert(pair.first);
    shown.insert({pair.first, pair.second});
    widest = std::max<std::int64_t>({widest, pair.first, pair.second, count});
  }
  shown.erase(no_prediction);
  if (shown.size() > widest_matrix) return commonest_errors_text(summary);
  Table rows{{""}};
  std::vector<int> columns(shown.begin(), shown.end());
  for (const int prediction : columns)
    rows[0].push_back(fmt::format("{:{}}", prediction, std::to_string(widest).size()));
  if (summary.unanswered > 0) {
    columns.push_back(no_prediction);
    rows[0].emplace_back("unanswered");
  }
  rows[0].emplace_back("correct");
  for (const int label : labels) {
    std::vector<std::string>& row = rows.emplace_back(1, format_class(label, summary.classes));
    std::int64_t all = 0;
    for (const int prediction : columns) {
      const std::int64_t count = summary.count(label, prediction);
      row.push_back(count > 0 ? std::to_string(count) : ".");
      all += count;
    }
    row.push_back(fmt::format("{:.1f}%", 100 * ratio(summary.count(label, label), all)));
  }
  return "\nConfusion: a row for each label, a column for each prediction\n" + format_table(rows);
}

std::string scores_text(const Summary& summary) {
  std::string text =
      fmt::format("Accuracy: {:.2f}% ({} of {}{})", 100 * ratio(summary.correct, summary.labelled),
                  format_count(summary.correct), format_count(summary.labelled),
                  summary.by_step ? " steps" : "");
  if (summary.unanswered > 0)
    text += fmt::format("; {} unanswered, and counted as wrong", format_count(summary.unanswered));
  text += "\n" + confusion_text(summary);
  if (!summary.marks.empty()) text += "\nAccuracy against time\n";
  for (std::size_t i = 0; i < summary.marks.size(); ++i) {
    const double share = ratio(summary.correct_at_marks[i], summary.labelled);
    text += fmt::format("  {:>10}  {:5.1f}% |{}\n",
                        format_ms(static_cast<double>(summary.marks[i]) * summary.dt_ms),
                        100 * share, std::string(std::lround(bar_cells * share), '#'));
  }
  return text + "\n";
}

std::string regression_text(const RegressionScores& scores) {
  Table rows{{"output", "MSE", "RMSE", "MAE", "R^2"}};
  const auto add = [&](const std::string& name, const RegressionError& error) {
    rows.push_back({name, fmt::format("{:.6g}", error.mse),
                    fmt::format("{:.6g}", std::sqrt(error.mse)), fmt::format("{:.6g}", error.mae),
                    error.r2 ? fmt::format("{:.4f}", *error.r2) : "-"});
  };
  if (scores.outputs.size() > 1 && scores.outputs.size() <= widest_matrix) {
    for (std::size_t i = 0; i < scores.outputs.size(); ++i)
      add(std::to_string(i), scores.outputs[i]);
  }
  add("all", scores.mean);
  return fmt::format(
      "Regression: the error of {}, in {}{}\n{}\n",
      scores.by_step ? "each step" : "each output's mean", format_count(scores.samples, "sample"),
      scores.of_forecast ? ", in units of the forecast's deviation" : "", format_table(rows));
}

std::string activity_text(const Summary& summary) {
  const std::int64_t samples = summary.samples;
  Table rows{{"layer", "neurons", "dead", "spikes", "rate", "synaptic ops", "energy"}};
  const auto add = [&](const LayerActivity& layer, const std::string& rate) {
    rows.push_back(
        {layer.name, format_count(layer.neurons), layer.fires ? format_count(layer.dead) : "-",
         layer.fires ? format_mean(layer.spikes, samples) : "-", rate,
         format_mean(layer.synaptic_operations, samples), format_si(summary.joules(layer), "J")});
  };
  for (const LayerActivity& layer : summary.layers)
    add(layer, layer.fires ? fmt::format("{:.1f} Hz", summary.rate_hz(layer)) : "-");
  add(summary.total, "");
  return fmt::format("Activity per sample: the mean of {} of {}, with {} inputs other than 0\n{}",
                     format_count(samples, "sample"), format_ms(summary.sample_ms()),
                     format_mean(summary.input_spikes, samples), format_table(rows));
}

std::string neurobench_text(const Summary& summary) {
  const NeuroBenchMetrics& own = summary.neurobench;
  const Table rows{{"footprint, bytes", format_count(own.footprint_bytes)},
                   {"connection sparsity", fmt::format("{:.4f}", own.connection_sparsity())},
                   {"activation sparsity", fmt::format("{:.4f}", own.activation_sparsity())},
                   {"dense operations", format_mean(own.dense_operations, summary.samples)},
                   {"effective ACs", format_mean(own.effective_acs, summary.samples)},
                   {"effective MACs", format_mean(own.effective_macs, summary.samples)}};
  return "\nNeuroBench's metrics, with the operations per sample\n" + format_table(rows);
}

std::string energy_text(const Summary& summary) {
  const LayerActivity& total = summary.total;
  const EnergyCosts& costs = summary.costs;
  const Energy energy = energy_of(summary.layers, costs);
  Table rows;
  const auto add = [&](const char* what, std::int64_t count, double pj, double joules,
                       const char* flag) {
    rows.push_back({what, format_mean(count, summary.samples), fmt::format("x {:g} pJ", pj),
                    format_si(joules / static_cast<double>(summary.samples), "J"), flag});
  };
  add("synaptic operations", total.synaptic_operations, costs.synapse_pj, energy.synapses_j,
      "--synapse-pj");
  add("neuron updates", total.updates, costs.update_pj, energy.updates_j, "--update-pj");
  add("spikes", total.spikes, costs.spike_pj, energy.spikes_j, "--spike-pj");
  return fmt::format(
      "\nEnergy, an estimate: {} per sample, or {} in real time\n{}  Costs: {}.\n"
      "  Static power, routing between tiles, and input and output are left out.",
      format_si(summary.joules(total), "J"), format_si(summary.watts(), "W"), format_table(rows),
      source_of(costs));
}

Json error_json(const RegressionError& error) {
  return {{"mse", error.mse},
          {"rmse", std::sqrt(error.mse)},
          {"mae", error.mae},
          {"r2", error.r2 ? Json(*error.r2) : Json()}};
}

Json regression_json(const RegressionScores& scores) {
  Json line{{"samples", scores.samples}, {"by_step", scores.by_step}};
  line.update(error_json(scores.mean));
  for (const RegressionError& error : scores.outputs) line["outputs"].push_back(error_json(error));
  return line;
}

/// The scores of a classifier. Each is null if no sample has a label.
Json scores_json(const Summary& summary) {
  const bool scored = summary.labelled > 0;
  Json confusion;
  Json unanswered;
  Json over_time;
  const int labels = scored && summary.outputs <= widest_json_matrix ? summary.outputs : 0;
  for (int label = 0; label < labels; ++label) {
    for (int prediction = 0; prediction < labels; ++prediction)
      confusion[label].push_back(summary.count(label, prediction));
    unanswered.push_back(summary.count(label, no_prediction));
  }
  for (std::size_t i = 0; i < summary.marks.size(); ++i) {
    over_time.push_back({{"ms", static_cast<double>(summary.marks[i]) * summary.dt_ms},
                         {"accuracy", ratio(summary.correct_at_marks[i], summary.labelled)}});
  }
  const auto if_scored = [&](const Json& value) { return scored ? value : Json(); };
  return {{"correct", if_scored(summary.correct)},
          {"accuracy", if_scored(ratio(summary.correct, summary.labelled))},
          {"unanswered", if_scored(summary.unanswered)},
          {"confusion", confusion},
          {"unanswered_by_label", unanswered},
          {"accuracy_over_time", over_time}};
}

Json neurobench_json(const Summary& summary) {
  const NeuroBenchMetrics& own = summary.neurobench;
  return {{"footprint", own.footprint_bytes},
          {"connection_sparsity", own.connection_sparsity()},
          {"activation_sparsity", own.activation_sparsity()},
          {"dense", ratio(own.dense_operations, summary.samples)},
          {"effective_acs", ratio(own.effective_acs, summary.samples)},
          {"effective_macs", ratio(own.effective_macs, summary.samples)}};
}

Json layers_json(const Summary& summary) {
  Json rows = Json::array();
  for (const LayerActivity& layer : summary.layers) {
    const auto if_fires = [&](const Json& value) { return layer.fires ? value : Json(); };
    rows.push_back({{"name", layer.name},
                    {"neurons", layer.neurons},
                    {"dead", if_fires(layer.dead)},
                    {"spikes", if_fires(layer.spikes)},
                    {"firing_rate", if_fires(layer.firing_rate())},
                    {"rate_hz", if_fires(summary.rate_hz(layer))},
                    {"updates", layer.updates},
                    {"synaptic_operations", layer.synaptic_operations},
                    {"joules_per_sample", summary.joules(layer)}});
  }
  return rows;
}

}  // namespace

std::string summary_text(const Evaluation& evaluation, const EnergyCosts& costs) {
  const Summary summary(evaluation, costs);
  std::string text;
  if (summary.trained_on > 0) {
    text = fmt::format("Not a held-out score: the model was trained on {} of these {}.\n",
                       format_count(summary.trained_on), format_count(summary.samples, "sample"));
  }
  if (summary.labelled > 0) text += scores_text(summary);
  if (summary.regression) text += regression_text(*summary.regression);
  return text + activity_text(summary) + neurobench_text(summary) + energy_text(summary);
}

std::string summary_json(const Evaluation& evaluation, const EnergyCosts& costs) {
  const Summary summary(evaluation, costs);
  Json line{{"samples", summary.samples},
            {"sample_ms", summary.sample_ms()},
            {"labelled", summary.labelled}};
  if (summary.by_step) line["by_step"] = true;
  line.update(scores_json(summary));
  line.update({{"regression", summary.regression ? regression_json(*summary.regression) : Json()},
               {"trained_on", summary.trained_on},
               {"classes", summary.classes},
               {"input_spikes", summary.input_spikes},
               {"spikes", summary.total.spikes},
               {"synaptic_operations", summary.total.synaptic_operations},
               {"layers", layers_json(summary)},
               {"neurobench", neurobench_json(summary)}});
  line["energy"] = {{"joules_per_sample", summary.joules(summary.total)},
                    {"watts", summary.watts()},
                    {"synapse_pj", costs.synapse_pj},
                    {"update_pj", costs.update_pj},
                    {"spike_pj", costs.spike_pj},
                    {"source", source_of(costs)}};
  return line.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace snn
