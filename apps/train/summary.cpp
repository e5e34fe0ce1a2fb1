#include "train/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <string>
#include <string_view>

#include "common/json.hpp"
#include "snn/files.hpp"
#include "train/run_files.hpp"

namespace snn::app {
namespace {

using Number = std::optional<double>;

/// Of the best epoch, which the test set has no part in choosing, or of the last.
struct Figure {
  std::string_view name;
  std::string_view heading;  ///< Empty if the table on the screen leaves it out.
  Score EpochResult::* split;
  Number Score::* value;
  bool of_last = false;

  [[nodiscard]] Number of(const SeedResult& run) const {
    if (!run.result) return std::nullopt;
    const std::vector<EpochResult>& history = run.result->history;
    return (of_last ? history.back() : history.at(run.result->best_epoch - 1)).*split.*value;
  }
};

constexpr std::array<Figure, 7> figures{{
    {"train_loss", "train loss", &EpochResult::train, &Score::loss},
    {"train_accuracy", "", &EpochResult::train, &Score::accuracy},
    {"validation_loss", "", &EpochResult::validation, &Score::loss},
    {"validation_accuracy", "validation %", &EpochResult::validation, &Score::accuracy},
    {"test_loss", "", &EpochResult::test, &Score::loss},
    {"test_accuracy", "test %", &EpochResult::test, &Score::accuracy},
    {"last_test_accuracy", "test %, last epoch", &EpochResult::test, &Score::accuracy, true},
}};

// The columns that follow the grid's keys. They also tell our tables from other files.
constexpr const char* runs_columns = "seed,folder,diverged,epochs,best_epoch,";
constexpr const char* summary_columns = "runs,diverged,";

constexpr std::array<std::string_view, 4> statistics{"mean", "std", "min", "max"};

/// The deviation is that of a sample, and needs two runs.
std::array<Number, 4> spread_of(const SettingResult& setting, const Figure& figure) {
  std::vector<double> values;
  for (const SeedResult& run : setting.runs) {
    if (const Number value = figure.of(run)) values.push_back(*value);
  }
  if (values.empty()) return {};
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, count > 1 ? Number(std::sqrt(squares / (count - 1))) : std::nullopt,
          std::ranges::min(values), std::ranges::max(values)};
}

std::ptrdiff_t diverged(const SettingResult& setting) {
  return std::ranges::count_if(setting.runs, [](const SeedResult& run) { return !run.result; });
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

std::string cells(const Setting& setting, std::string Choice::* part) {
  std::string text;
  for (const Choice& choice : setting.choices) text += cell(choice.*part);
  return text;
}

std::string runs_table(const std::vector<SettingResult>& results) {
  std::string text = cells(results[0].setting, &Choice::key) + runs_columns;
  for (const Figure& figure : figures) text += fmt::format("{},", figure.name);
  text.back() = '\n';
  for (const SettingResult& setting : results) {
    for (const SeedResult& run : setting.runs) {
      text += fmt::format("{}{},{}", cells(setting.setting, &Choice::value), run.seed,
                          cell(run.folder.string()));
      text += run.result
                  ? fmt::format("0,{},{},", run.result->history.size(), run.result->best_epoch)
                  : "1,,,";
      for (const Figure& figure : figures) text += cell(figure.of(run));
      text.back() = '\n';
    }
  }
  return text;
}

std::string summary_table(const std::vector<SettingResult>& results) {
  std::string text = cells(results[0].setting, &Choice::key) + summary_columns;
  for (const Figure& figure : figures) {
    for (const std::string_view name : statistics) text += fmt::format("{}_{},", figure.name, name);
  }
  text.back() = '\n';
  for (const SettingResult& setting : results) {
    text += fmt::format("{}{},{},", cells(setting.setting, &Choice::value), setting.runs.size(),
                        diverged(setting));
    for (const Figure& figure : figures) {
      for (const Number& number : spread_of(setting, figure)) text += cell(number);
    }
    text.back() = '\n';
  }
  return text;
}

Json to_json(const SettingResult& setting) {
  Json line{
      {"setting", Json::object()}, {"runs", setting.runs.size()}, {"diverged", diverged(setting)}};
  for (const Choice& choice : setting.setting.choices) line["setting"][choice.key] = choice.value;
  for (const Figure& figure : figures) {
    const std::array<Number, 4> spread = spread_of(setting, figure);
    for (std::size_t i = 0; const Number& number : spread)
      line[std::string(figure.name)][std::string(statistics[i++])] =
          number ? Json(*number) : Json();
  }
  return line;
}

std::string in_words(const SettingResult& setting, const Figure& figure) {
  const auto [mean, deviation, lowest, highest] = spread_of(setting, figure);
  if (!mean) return "-";
  const auto show = [&](double x) {
    return figure.value == &Score::loss ? fmt::format("{:.4g}", x) : fmt::format("{:.1f}", 100 * x);
  };
  return deviation ? show(*mean) + " +- " + show(*deviation) : show(*mean);
}

void print_columns(const std::vector<std::vector<std::string>>& columns) {
  std::vector<std::string> lines(columns[0].size());
  for (const std::vector<std::string>& column : columns) {
    const std::size_t width = std::ranges::max(column, {}, &std::string::size).size();
    for (std::size_t i = 0; i < lines.size(); ++i)
      lines[i] += fmt::format("{}{:>{}}", &column == columns.data() ? "" : "  ", column[i], width);
  }
  for (const std::string& line : lines) print_result(line);
}

}  // namespace

void require_own_summary(const std::filesystem::path& folder) {
  for (const auto& [name, columns] :
       {std::pair{"runs.csv", runs_columns}, {"summary.csv", summary_columns}}) {
    if (!std::filesystem::exists(folder / name)) continue;
    std::string header;
    std::getline(std::ifstream(folder / name), header);
    if (header.find(fmt::format("{}{}", columns, figures[0].name)) == std::string::npos)
      refuse_to_replace(folder / name);
  }
}

void write_summary(const std::filesystem::path& folder, const std::vector<SettingResult>& results) {
  require_own_summary(folder);
  write_whole_file(folder / "runs.csv", runs_table(results));
  write_whole_file(folder / "summary.csv", summary_table(results));
}

void discard_summary(const std::filesystem::path& folder) {
  for (const char* name : {"runs.csv", "summary.csv"}) std::filesystem::remove(folder / name);
}

void print_summary(const std::vector<SettingResult>& results, bool json) {
  if (json) {
    for (const SettingResult& setting : results) print_json(to_json(setting));
    return;
  }
  std::vector<std::vector<std::string>> columns;
  const auto add = [&](std::string_view heading, const auto& text_of) {
    std::vector<std::string> column{std::string(heading)};
    for (const SettingResult& setting : results) column.push_back(text_of(setting));
    if (std::ranges::count(column, "-") < std::ssize(results)) columns.push_back(column);
  };
  const std::vector<Choice>& keys = results[0].setting.choices;
  for (std::size_t i = 0; i < keys.size(); ++i)
    add(keys[i].key, [&](const SettingResult& s) { return s.setting.choices[i].value; });
  add("runs", [](const SettingResult& s) { return std::to_string(s.runs.size()); });
  add("diverged",
      [](const SettingResult& s) { return diverged(s) > 0 ? std::to_string(diverged(s)) : "-"; });
  for (const Figure& figure : figures) {
    if (!figure.heading.empty())
      add(figure.heading, [&](const SettingResult& s) { return in_words(s, figure); });
  }
  print_result("\nMean +- standard deviation over seeds, at each run's best epoch:");
  print_columns(columns);
}

}  // namespace snn::app
