#include "sim/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "common/format.hpp"
#include "common/json.hpp"
#include "sim/report.hpp"

namespace snn::app {
namespace {

using Table = std::vector<std::vector<std::string>>;

constexpr std::size_t widest_matrix = 24;
constexpr int widest_json_matrix = 1024;
constexpr std::size_t most_confusions = 10;
constexpr double bar_cells = 40;

double ratio(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

std::int64_t count_of(const Summary& summary, int label, int prediction) {
  const auto found = summary.confusion.find({label, prediction});
  return found == summary.confusion.end() ? 0 : found->second;
}

/// The mean length of a sample.
double sample_ms(const Summary& summary) {
  return ratio(summary.steps, summary.samples) * summary.dt_ms;
}

double rate_hz(const LayerActivity& layer, const Summary& summary) {
  return 1e3 * layer.firing_rate() / (summary.dt_ms * layer.time_factor);
}

LayerActivity total_of(const std::vector<LayerActivity>& layers) {
  LayerActivity total;
  for (const LayerActivity& layer : layers) {
    total.neurons += layer.neurons;
    total.spikes += layer.spikes;
    total.dead += layer.dead;
    total.updates += layer.updates;
    total.synaptic_operations += layer.synaptic_operations;
  }
  return total;
}

double energy_per_sample(const LayerActivity& layer, const Summary& summary) {
  return energy_of({&layer, 1}, summary.costs).total_j() / static_cast<double>(summary.samples);
}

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

std::string format_mean(std::int64_t total, std::int64_t samples) {
  const double mean = ratio(total, samples);
  return mean < 100 ? fmt::format("{:.3g}", mean) : format_count(std::llround(mean));
}

/// The first column is aligned to the left, and the others to the right.
void print_table(const Table& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line = fmt::format("  {:{}}", row[0], widths[0]);
    for (std::size_t i = 1; i < row.size(); ++i) line += fmt::format("  {:>{}}", row[i], widths[i]);
    print_result(line);
  }
}

void print_commonest_errors(const Summary& summary) {
  std::vector<std::pair<std::pair<int, int>, std::int64_t>> errors;
  for (const auto& pair : summary.confusion) {
    if (pair.first.first != pair.first.second) errors.emplace_back(pair);
  }
  if (errors.empty()) return;
  std::ranges::stable_sort(errors, std::greater{}, [](const auto& error) { return error.second; });
  errors.resize(std::min(errors.size(), most_confusions));
  print_result("\nCommonest errors");
  Table rows{{"label", "prediction", "samples"}};
  for (const auto& [pair, count] : errors) {
    rows.push_back({format_class(pair.first, summary.classes),
                    format_class(pair.second, summary.classes), format_count(count)});
  }
  print_table(rows);
}

void print_confusion(const Summary& summary) {
  std::set<int> labels;
  std::set<int> shown;
  for (const auto& [pair, count] : summary.confusion) {
    labels.insert(pair.first);
    shown.insert({pair.first, pair.second});
  }
  shown.erase(no_prediction);
  if (shown.size() > widest_matrix) {
    print_commonest_errors(summary);
    return;
  }
  print_result("\nConfusion: a row for each label, a column for each prediction");
  Table rows{{""}};
  std::int64_t most = *shown.rbegin();
  for (const auto& [pair, count] : summary.confusion) most = std::max(most, count);
  std::vector<int> columns(shown.begin(), shown.end());
  for (const int prediction : columns)
    rows[0].push_back(fmt::format("{:{}}", prediction, std::to_string(most).size()));
  if (summary.unanswered > 0) {
    columns.push_back(no_prediction);
    rows[0].emplace_back("unanswered");
  }
  rows[0].emplace_back("correct");
  for (const int label : labels) {
    std::vector<std::string>& row = rows.emplace_back(1, format_class(label, summary.classes));
    std::int64_t all = 0;
    for (const int prediction : columns) {
      const std::int64_t count = count_of(summary, label, prediction);
      row.push_back(count > 0 ? std::to_string(count) : ".");
      all += count;
    }
    row.push_back(fmt::format("{:.1f}%", 100 * ratio(count_of(summary, label, label), all)));
  }
  print_table(rows);
}

void print_scores(const Summary& summary) {
  const std::string unanswered =
      summary.unanswered > 0
          ? fmt::format("; {} unanswered, and counted as wrong", format_count(summary.unanswered))
          : "";
  print_result(
      fmt::format("Accuracy: {:.2f}% ({} of {}){}", 100 * ratio(summary.correct, summary.labelled),
                  format_count(summary.correct), format_count(summary.labelled), unanswered));
  print_confusion(summary);
  print_result("\nAccuracy against time");
  for (std::size_t i = 0; i < summary.marks.size(); ++i) {
    const double share = ratio(summary.correct_at_marks[i], summary.labelled);
    print_result(fmt::format("  {:>7g} ms  {:5.1f}% |{}",
                             static_cast<double>(summary.marks[i]) * summary.dt_ms, 100 * share,
                             std::string(std::lround(bar_cells * share), '#')));
  }
  print_result("");
}

void print_regression(const RegressionScores& scores) {
  print_result(fmt::format("Regression: the error of {}, in {}",
                           scores.by_step ? "each step" : "each output's mean",
                           format_count(scores.samples, "sample")));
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
  print_table(rows);
  print_result("");
}

void print_activity(const Summary& summary) {
  const std::int64_t samples = summary.samples;
  print_result(fmt::format("Activity per sample: the mean of {} of {:g} ms, with {} input spikes",
                           format_count(samples, "sample"), sample_ms(summary),
                           format_mean(summary.input_spikes, samples)));
  Table rows{{"layer", "neurons", "dead", "spikes", "rate", "synaptic ops", "energy"}};
  const auto add = [&](const LayerActivity& layer, bool spikes, const std::string& rate) {
    rows.push_back({layer.name, format_count(layer.neurons),
                    spikes ? format_count(layer.dead) : "-",
                    spikes ? format_mean(layer.spikes, samples) : "-", rate,
                    format_mean(layer.synaptic_operations, samples),
                    format_si(energy_per_sample(layer, summary), "J")});
  };
  for (const LayerActivity& layer : summary.layers) {
    add(layer, layer.fires, layer.fires ? fmt::format("{:.1f} Hz", rate_hz(layer, summary)) : "-");
  }
  add(total_of(summary.layers), true, "");
  rows.back()[0] = "total";
  print_table(rows);
}

void print_energy(const Summary& summary) {
  const std::int64_t samples = summary.samples;
  const Energy energy = energy_of(summary.layers, summary.costs);
  const LayerActivity total = total_of(summary.layers);
  const double per_sample = energy_per_sample(total, summary);
  print_result(fmt::format("\nEnergy, an estimate: {} per sample, or {} in real time",
                           format_si(per_sample, "J"),
                           format_si(1e3 * per_sample / sample_ms(summary), "W")));
  const auto row = [&](const char* what, std::int64_t count, double pj, double joules,
                       const char* flag) {
    return std::vector<std::string>{what, format_mean(count, samples), fmt::format("x {:g} pJ", pj),
                                    format_si(joules / static_cast<double>(samples), "J"), flag};
  };
  const EnergyCosts& costs = summary.costs;
  print_table(
      {row("synaptic operations", total.synaptic_operations, costs.synapse_pj, energy.synapses_j,
           "--synapse-pj"),
       row("neuron updates", total.updates, costs.update_pj, energy.updates_j, "--update-pj"),
       row("spikes", total.spikes, costs.spike_pj, energy.spikes_j, "--spike-pj")});
  print_result(fmt::format("  Costs: {}.", source_of(costs)));
  print_result("  Static power, routing between tiles, and input and output are left out.");
}

Json confusion_json(const Summary& summary) {
  if (summary.outputs > widest_json_matrix) return nullptr;
  std::vector rows(summary.outputs, std::vector<std::int64_t>(summary.outputs));
  for (const auto& [pair, count] : summary.confusion) {
    if (pair.second != no_prediction) rows.at(pair.first).at(pair.second) = count;
  }
  return rows;
}

Json unanswered_json(const Summary& summary) {
  if (summary.outputs > widest_json_matrix) return nullptr;
  Json counts = Json::array();
  for (int label = 0; label < summary.outputs; ++label)
    counts.push_back(count_of(summary, label, no_prediction));
  return counts;
}

Json error_json(const RegressionError& error) {
  return {{"mse", error.mse},
          {"rmse", std::sqrt(error.mse)},
          {"mae", error.mae},
          {"r2", error.r2 ? Json(*error.r2) : Json()}};
}

Json regression_json(const std::optional<RegressionScores>& scores) {
  if (!scores) return nullptr;
  Json line{{"samples", scores->samples}, {"by_step", scores->by_step}};
  line.update(error_json(scores->mean));
  for (const RegressionError& error : scores->outputs) line["outputs"].push_back(error_json(error));
  return line;
}

Json scores_json(const Summary& summary) {
  Json line{{"labelled", summary.labelled},
            {"correct", nullptr},
            {"accuracy", nullptr},
            {"unanswered", nullptr},
            {"confusion", nullptr},
            {"unanswered_by_label", nullptr},
            {"accuracy_over_time", nullptr},
            {"regression", regression_json(summary.regression)},
            {"trained_on", summary.trained_on}};
  if (summary.labelled == 0) return line;
  line["correct"] = summary.correct;
  line["accuracy"] = ratio(summary.correct, summary.labelled);
  line["unanswered"] = summary.unanswered;
  line["confusion"] = confusion_json(summary);
  line["unanswered_by_label"] = unanswered_json(summary);
  for (std::size_t i = 0; i < summary.marks.size(); ++i) {
    line["accuracy_over_time"].push_back(
        {{"ms", static_cast<double>(summary.marks[i]) * summary.dt_ms},
         {"accuracy", ratio(summary.correct_at_marks[i], summary.labelled)}});
  }
  return line;
}

Json layer_json(const LayerActivity& layer, const Summary& summary) {
  const auto if_fires = [&](const Json& value) { return layer.fires ? value : Json(); };
  return {{"name", layer.name},
          {"neurons", layer.neurons},
          {"dead", if_fires(layer.dead)},
          {"spikes", if_fires(layer.spikes)},
          {"firing_rate", if_fires(layer.firing_rate())},
          {"rate_hz", if_fires(rate_hz(layer, summary))},
          {"updates", layer.updates},
          {"synaptic_operations", layer.synaptic_operations},
          {"joules_per_sample", energy_per_sample(layer, summary)}};
}

Json summary_json(const Summary& summary) {
  const LayerActivity total = total_of(summary.layers);
  const double joules = energy_per_sample(total, summary);
  Json line{{"samples", summary.samples}, {"sample_ms", sample_ms(summary)}};
  line.update(scores_json(summary));
  line["classes"] = summary.classes;
  line["input_spikes"] = summary.input_spikes;
  line["spikes"] = total.spikes;
  line["synaptic_operations"] = total.synaptic_operations;
  line["layers"] = Json::array();
  for (const LayerActivity& layer : summary.layers)
    line["layers"].push_back(layer_json(layer, summary));
  line["energy"] = {{"joules_per_sample", joules},
                    {"watts", 1e3 * joules / sample_ms(summary)},
                    {"synapse_pj", summary.costs.synapse_pj},
                    {"update_pj", summary.costs.update_pj},
                    {"spike_pj", summary.costs.spike_pj},
                    {"source", source_of(summary.costs)}};
  return line;
}

}  // namespace

void print_summary(const Summary& summary, bool json) {
  if (json) {
    print_json(summary_json(summary));
    return;
  }
  if (summary.trained_on > 0) {
    print_result(fmt::format("Not a held-out score: the model was trained on {} of these {}.",
                             format_count(summary.trained_on),
                             format_count(summary.samples, "sample")));
  }
  if (summary.labelled > 0) print_scores(summary);
  if (summary.regression) print_regression(*summary.regression);
  print_activity(summary);
  print_energy(summary);
}

}  // namespace snn::app
