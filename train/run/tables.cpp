#include "train/run/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <string>
#include <system_error>
#include <utility>

#include "snn/error.hpp"
#include "snn/files.hpp"

namespace snn {
namespace {

using Number = std::optional<double>;

/// A score of the best epoch, which the test set has no part in choosing, or of the last.
struct Figure {
  std::string_view name;
  Score EpochResult::* split;
  Number Score::* value;
  bool of_last = false;

  [[nodiscard]] Number of(const SeedRun& run) const {
    if (run.history.empty()) return std::nullopt;
    return (of_last ? run.history.back() : run.history.at(run.best_epoch - 1)).*split.*value;
  }
};

constexpr std::array<Figure, 7> figures{{
    {"train_loss", &EpochResult::train, &Score::loss},
    {"train_accuracy", &EpochResult::train, &Score::accuracy},
    {"validation_loss", &EpochResult::validation, &Score::loss},
    {"validation_accuracy", &EpochResult::validation, &Score::accuracy},
    {"test_loss", &EpochResult::test, &Score::loss},
    {"test_accuracy", &EpochResult::test, &Score::accuracy},
    {"last_test_accuracy", &EpochResult::test, &Score::accuracy, true},
}};

// The columns that follow the grid's keys. They also tell our tables from other files.
constexpr const char* runs_columns = "seed,folder,diverged,epochs,best_epoch,";
constexpr const char* summary_columns = "runs,diverged,";
constexpr const char* groups_columns = "groups,";

ScoreSpread spread_of(const std::vector<double>& values, const Figure& figure) {
  if (values.empty()) return {figure.name};
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {figure.name, mean, count > 1 ? Number(std::sqrt(squares / (count - 1))) : std::nullopt,
          std::ranges::min(values), std::ranges::max(values)};
}

ScoreSpread spread_of(const GridSetting& setting, const Figure& figure) {
  std::vector<double> values;
  for (const SeedRun& run : setting.runs) {
    if (const Number value = figure.of(run)) values.push_back(*value);
  }
  return spread_of(values, figure);
}

/// The settings differ only in the group that they leave out.
GroupSpread spread_over_groups(std::span<const GridSetting> settings) {
  GroupSpread spread{.choices = settings[0].choices};
  spread.choices.pop_back();
  for (const GridSetting& setting : settings)
    spread.groups += setting.diverged() < std::ssize(setting.runs) ? 1 : 0;
  for (const Figure& figure : figures) {
    std::vector<double> means;
    for (const GridSetting& setting : settings) {
      if (const Number mean = spread_of(setting, figure).mean) means.push_back(*mean);
    }
    spread.scores.push_back(spread_of(means, figure));
  }
  return spread;
}

/// With a comma after it. An apostrophe keeps a spreadsheet from taking text for a formula.
std::string cell(const std::string& text) {
  char* end = nullptr;
  const bool is_number = std::isfinite(std::strtod(text.c_str(), &end)) && *end == '\0';
  const std::string shown = !is_number && text.find_first_of("=+-@\t\r") == 0 ? "'" + text : text;
  if (shown.find_first_of(",;\"\r\n") == std::string::npos) return shown + ",";
  std::string quoted = "\"";
  for (const char c : shown) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\",";
}

std::string cell(const Number& number) { return number ? fmt::format("{},", *number) : ","; }

template <class Setting>
std::string cells(const Setting& setting, std::string GridChoice::* part) {
  std::string text;
  for (const GridChoice& choice : setting.choices) text += cell(choice.*part);
  return text;
}

std::string runs_table(const std::vector<GridSetting>& series) {
  std::string text = cells(series[0], &GridChoice::key) + runs_columns;
  for (const Figure& figure : figures) text += fmt::format("{},", figure.name);
  text.back() = '\n';
  for (const GridSetting& setting : series) {
    for (const SeedRun& run : setting.runs) {
      text += fmt::format("{}{},{}", cells(setting, &GridChoice::value), run.seed,
                          cell(run.folder.string()));
      text += run.history.empty() ? "1,,,"
                                  : fmt::format("0,{},{},", run.history.size(), run.best_epoch);
      for (const Figure& figure : figures) text += cell(figure.of(run));
      text.back() = '\n';
    }
  }
  return text;
}

std::string spread_headings() {
  std::string text;
  for (const Figure& figure : figures)
    text += fmt::format("{0}_mean,{0}_std,{0}_min,{0}_max,", figure.name);
  text.back() = '\n';
  return text;
}

std::string spread_cells(const std::vector<ScoreSpread>& scores) {
  std::string text;
  for (const ScoreSpread& score : scores)
    text += cell(score.mean) + cell(score.deviation) + cell(score.min) + cell(score.max);
  text.back() = '\n';
  return text;
}

std::string groups_table(const std::vector<GroupSpread>& spreads) {
  std::string text = cells(spreads[0], &GridChoice::key) + groups_columns + spread_headings();
  for (const GroupSpread& spread : spreads)
    text += fmt::format("{}{},{}", cells(spread, &GridChoice::value), spread.groups,
                        spread_cells(spread.scores));
  return text;
}

std::string summary_table(const std::vector<GridSetting>& series) {
  std::string text = cells(series[0], &GridChoice::key) + summary_columns + spread_headings();
  for (const GridSetting& setting : series) {
    text += fmt::format("{}{},{},", cells(setting, &GridChoice::value), setting.runs.size(),
                        setting.diverged());
    text += spread_cells(score_spreads(setting));
  }
  return text;
}

std::string metrics_header(const EpochResult& epoch) {
  std::string line = "epoch";
  for (const Metric& metric : scalar_metrics(epoch)) line += fmt::format(",{}", metric.name);
  for (const LayerValue& rate : epoch.firing_rates) line += ",firing_rate/" + rate.layer;
  for (const LayerValue& norm : epoch.gradient_norms) line += ",gradient_norm/" + norm.layer;
  return line + '\n';
}

std::string metrics_row(const EpochResult& epoch) {
  std::string line = fmt::format("{},", epoch.epoch);
  for (const Metric& metric : scalar_metrics(epoch)) line += cell(metric.value);
  for (const LayerValue& rate : epoch.firing_rates) line += cell(rate.value);
  for (const LayerValue& norm : epoch.gradient_norms) line += cell(norm.value);
  line.back() = '\n';
  return line;
}

std::string first_line(const std::filesystem::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

}  // namespace

void refuse_to_replace(const std::filesystem::path& path) {
  throw InputError(
      fmt::format("{}: exists and was not written by a training run, so it is not replaced\n"
                  "  Choose another --out, or move this file away.",
                  path.string()));
}

std::array<Metric, 8> scalar_metrics(const EpochResult& epoch) {
  return {{{"train_loss", epoch.train.loss},
           {"train_accuracy", epoch.train.accuracy},
           {"test_loss", epoch.test.loss},
           {"test_accuracy", epoch.test.accuracy},
           {"seconds", epoch.seconds},
           {"validation_loss", epoch.validation.loss},
           {"validation_accuracy", epoch.validation.accuracy},
           {"learning_rate", epoch.learning_rate}}};
}

void require_own_metrics(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return;
  const std::string line = first_line(path);
  if (!line.starts_with("epoch,train_loss,") ||
      line.find(",seconds,validation_loss,") == std::string::npos)
    refuse_to_replace(path);
}

void write_metrics(const std::filesystem::path& path, std::span<const EpochResult> history) {
  std::string text = metrics_header(history.front());
  for (const EpochResult& epoch : history) text += metrics_row(epoch);
  write_whole_file(path, text);
}

void append_metrics(const std::filesystem::path& path, const EpochResult& epoch) {
  append_to_file(path, metrics_row(epoch));
}

void append_to_file(const std::filesystem::path& path, std::string_view bytes) {
  if (!(std::ofstream(path, std::ios::app | std::ios::binary) << bytes << std::flush)) {
    throw Error(
        fmt::format("{}: cannot write: {}", path.string(), std::generic_category().message(errno)));
  }
}

std::int64_t GridSetting::diverged() const {
  return std::ranges::count_if(runs, [](const SeedRun& run) { return run.history.empty(); });
}

std::vector<ScoreSpread> score_spreads(const GridSetting& setting) {
  std::vector<ScoreSpread> spreads;
  spreads.reserve(figures.size());
  for (const Figure& figure : figures) spreads.push_back(spread_of(setting, figure));
  return spreads;
}

std::vector<GroupSpread> group_spreads(const std::vector<GridSetting>& series) {
  std::vector<GroupSpread> spreads;
  for (auto first = series.begin(); first != series.end();) {
    if (first->choices.empty() || first->choices.back().key != leave_out_key) return {};
    const auto end = std::find_if(first, series.end(), [&](const GridSetting& setting) {
      return setting.folder.parent_path() != first->folder.parent_path();
    });
    spreads.push_back(spread_over_groups({std::exchange(first, end), end}));
  }
  return spreads;
}

void require_own_summary(const std::filesystem::path& folder) {
  for (const auto& [name, columns] : {std::pair{"runs.csv", runs_columns},
                                      {"summary.csv", summary_columns},
                                      {"group_summary.csv", groups_columns}}) {
    if (!std::filesystem::exists(folder / name)) continue;
    if (first_line(folder / name).find(fmt::format("{}{}", columns, figures[0].name)) ==
        std::string::npos)
      refuse_to_replace(folder / name);
  }
}

void write_summary(const std::filesystem::path& folder, const std::vector<GridSetting>& series) {
  require_own_summary(folder);
  write_whole_file(folder / "runs.csv", runs_table(series));
  write_whole_file(folder / "summary.csv", summary_table(series));
  const std::vector<GroupSpread> spreads = group_spreads(series);
  if (!spreads.empty()) write_whole_file(folder / "group_summary.csv", groups_table(spreads));
}

}  // namespace snn
