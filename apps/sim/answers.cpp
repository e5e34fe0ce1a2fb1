// The answers of snn-sim, as readable text or as JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>

#include "common/summaries.hpp"
#include "sim/output.hpp"
#include "snn/format.hpp"

namespace snn::app {
namespace {

using Classes = std::vector<std::string>;

constexpr std::size_t max_bars = 24;
constexpr double bar_cells = 40;

bool is_whole(double count) { return std::abs(count) < 1e15 && count == std::floor(count); }

std::string format_spikes(double count) {
  return is_whole(count) ? fmt::format("{:.0f}", count) : fmt::format("{:.4g}", count);
}

void print_bars(const std::vector<double>& counts, const Classes& classes) {
  const double largest = std::ranges::max(counts);
  std::size_t name_width = 0;
  std::size_t count_width = 0;
  for (int i = 0; i < std::ssize(counts); ++i) {
    name_width = std::max(name_width, format_class(i, classes).size());
    count_width = std::max(count_width, format_spikes(counts[i]).size());
  }
  for (int i = 0; i < std::ssize(counts); ++i) {
    const double share = counts[i] / largest;
    const bool has_bar = counts[i] > 0 && share <= 1;
    const std::string bar(has_bar ? std::lround(bar_cells * share) : 0, '#');
    print_result(fmt::format("  {:{}}  {:>{}} |{}", format_class(i, classes), name_width,
                             format_spikes(counts[i]), count_width, bar));
  }
}

/// How the steps compare with the truth, if that is known.
std::string describe_score(const Answer& answer) {
  const StepScore score = step_score(answer);
  if (score.steps == 0) return "";
  const std::string steps = format_count(score.steps, "step");
  if (answer.step_labels.empty())
    return fmt::format("; RMS error {:.4g} over {}, in the data's units", score.rmse, steps);
  return fmt::format("; {:.2f}% of {} right",
                     100 * static_cast<double>(score.correct) / static_cast<double>(score.steps),
                     steps);
}

std::string describe_values(const Answer& answer) {
  return fmt::format("values {:.6g}{}", fmt::join(answer.values, " "), describe_score(answer));
}

std::string describe_steps(const Answer& answer, const Classes& classes) {
  return fmt::format("prediction {} at the last of {}{}", format_class(answer.prediction, classes),
                     format_count(std::ssize(answer.step_predictions), "step"),
                     describe_score(answer));
}

/// With a bar for the steps that each class has won.
void print_steps(const Answer& answer, const Classes& classes) {
  print_result(fmt::format("{}: {}", answer.input, describe_steps(answer, classes)));
  std::vector<double> steps(answer.counts.size());
  for (const int prediction : answer.step_predictions) {
    if (prediction != no_prediction) ++steps[prediction];
  }
  if (steps.size() <= max_bars) print_bars(steps, classes);
}

void print_readable(const Answer& answer, const Classes& classes) {
  if (!answer.values.empty()) {
    print_result(fmt::format("{}: {}", answer.input, describe_values(answer)));
    return;
  }
  if (!answer.step_predictions.empty()) {
    print_steps(answer, classes);
    return;
  }
  std::string line = fmt::format("{}: {}", answer.input,
                                 answer.prediction == no_prediction
                                     ? "no prediction"
                                     : "prediction " + format_class(answer.prediction, classes));
  if (answer.label >= 0) line += ", label " + format_class(answer.label, classes);
  print_result(line);
  if (answer.counts.size() <= max_bars) {
    print_bars(answer.confidences.empty() ? answer.counts : answer.confidences, classes);
  } else if (answer.confidences.empty()) {
    const double total = std::accumulate(answer.counts.begin(), answer.counts.end(), 0.0);
    print_result(fmt::format("  {} spikes from {} outputs; --json lists them", format_spikes(total),
                             answer.counts.size()));
  }
}

Json classes_json(const std::vector<int>& steps) {
  Json all = Json::array();
  for (const int label : steps) all.push_back(null_unless(label >= 0, label));
  return all;
}

/// NaN becomes null.
Json rows_json(std::span<const float> values, std::size_t outputs) {
  Json rows = Json::array();
  for (; !values.empty(); values = values.subspan(outputs))
    rows.push_back(std::vector(values.data(), values.data() + outputs));
  return rows;
}

void add_steps(Json& line, const Answer& answer) {
  const std::size_t outputs = answer.counts.size();
  if (!answer.step_predictions.empty())
    line["step_predictions"] = classes_json(answer.step_predictions);
  if (!answer.step_labels.empty()) line["step_labels"] = classes_json(answer.step_labels);
  if (!answer.step_values.empty()) line["step_values"] = rows_json(answer.step_values, outputs);
  if (!answer.step_targets.empty()) line["step_targets"] = rows_json(answer.step_targets, outputs);
}

Json answer_json(const Answer& answer, const Classes& classes) {
  Json counts = Json::array();
  for (const double count : answer.counts) {
    counts.push_back(is_whole(count) ? Json(static_cast<std::int64_t>(count)) : Json(count));
  }
  const bool answered = answer.prediction != no_prediction;
  Json line{{"input", answer.input},
            {"prediction", null_unless(answered, answer.prediction)},
            {"counts", counts}};
  if (!answer.values.empty()) {
    line["values"] = answer.values;
  } else if (!classes.empty()) {
    const bool named = answered && answer.prediction < std::ssize(classes);
    line["class"] = named ? Json(classes[answer.prediction]) : Json(nullptr);
  }
  if (!answer.confidences.empty()) line["confidences"] = answer.confidences;
  if (answer.label >= 0) line["label"] = answer.label;
  add_steps(line, answer);
  return line;
}

std::string describe_window(const Answer& answer, const Classes& classes) {
  if (!answer.values.empty()) return describe_values(answer);
  if (!answer.step_predictions.empty()) return describe_steps(answer, classes);
  const std::vector<double>& counts = answer.counts;
  const bool silent = std::ranges::all_of(counts, [](double count) { return count == 0; });
  if (answer.prediction == no_prediction)
    return silent ? "no output fired" : "no prediction, as all outputs tie";
  if (!answer.confidences.empty()) {
    return fmt::format("prediction {}, confidence {:.2f}", format_class(answer.prediction, classes),
                       answer.confidences[answer.prediction]);
  }
  const bool are_spikes =
      std::ranges::all_of(counts, [](double c) { return c >= 0 && is_whole(c); });
  const std::string own = format_spikes(counts[answer.prediction]);
  return fmt::format("prediction {}, {}", format_class(answer.prediction, classes),
                     are_spikes
                         ? fmt::format("{} of {} spikes", own,
                                       format_spikes(std::reduce(counts.begin(), counts.end())))
                         : "sum " + own);
}

}  // namespace

void print_answer(const Answer& answer, const Classes& classes, bool json) {
  if (!json) {
    print_readable(answer, classes);
    return;
  }
  Json line = answer_json(answer, classes);
  line["events"] = to_json(answer.events);
  print_json(line);
}

void print_window(const WindowAnswer& window, const Classes& classes, bool json) {
  if (!json) {
    print_result(fmt::format(
        "{} [{:.12g}, {:.12g}) ms: {}{}", window.input, window.start_ms, window.stop_ms,
        describe_window(window, classes),
        window.late_events > 0 ? "; " + format_count(window.late_events, "late event") : ""));
    return;
  }
  Json line = answer_json(window, classes);
  line.update({{"window", window.number},
               {"start_ms", window.start_ms},
               {"stop_ms", window.stop_ms},
               {"played_events", window.played_events},
               {"late_events", window.late_events}});
  print_json(line);
}

}  // namespace snn::app
