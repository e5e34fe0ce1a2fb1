#include "sim/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "common/events.hpp"
#include "common/format.hpp"
#include "common/program.hpp"

namespace snn::app {
namespace {

using Classes = std::vector<std::string>;

constexpr std::size_t most_bars = 24;
constexpr double bar_cells = 40;

bool is_whole(double count) { return std::abs(count) < 1e15 && count == std::floor(count); }

std::string format_spikes(double count) {
  return is_whole(count) ? fmt::format("{:.0f}", count) : fmt::format("{:.4g}", count);
}

void print_bars(const std::vector<double>& counts, const Classes& classes) {
  const double most = std::ranges::max(counts);
  std::size_t name_width = 0;
  std::size_t count_width = 0;
  for (int i = 0; i < std::ssize(counts); ++i) {
    name_width = std::max(name_width, format_class(i, classes).size());
    count_width = std::max(count_width, format_spikes(counts[i]).size());
  }
  for (int i = 0; i < std::ssize(counts); ++i) {
    const double share = counts[i] / most;
    const bool has_bar = counts[i] > 0 && share <= 1;
    const std::string bar(has_bar ? std::lround(bar_cells * share) : 0, '#');
    print_result(fmt::format("  {:{}}  {:>{}} |{}", format_class(i, classes), name_width,
                             format_spikes(counts[i]), count_width, bar));
  }
}

void print_readable(const Playback& playback, const Classes& classes) {
  if (!playback.values.empty()) {
    print_result(fmt::format("{}: values {:.6g}", playback.input, fmt::join(playback.values, " ")));
    return;
  }
  std::string line = fmt::format("{}: {}", playback.input,
                                 playback.prediction == no_prediction
                                     ? "no prediction"
                                     : "prediction " + format_class(playback.prediction, classes));
  if (playback.label >= 0) line += ", label " + format_class(playback.label, classes);
  print_result(line);
  if (playback.counts.size() <= most_bars) {
    print_bars(playback.counts, classes);
  } else {
    const double total = std::accumulate(playback.counts.begin(), playback.counts.end(), 0.0);
    print_result(fmt::format("  {} spikes from {} outputs; --json lists them", format_spikes(total),
                             playback.counts.size()));
  }
}

Json answer_json(const Playback& playback, const Classes& classes) {
  Json counts = Json::array();
  for (const double count : playback.counts) {
    counts.push_back(is_whole(count) ? Json(static_cast<std::int64_t>(count)) : Json(count));
  }
  Json line{{"input", playback.input}, {"prediction", playback.prediction}, {"counts", counts}};
  const bool answered = playback.prediction != no_prediction;
  if (!answered) line["prediction"] = nullptr;
  if (!playback.values.empty()) {
    line["values"] = playback.values;
  } else if (!classes.empty()) {
    const bool named = answered && playback.prediction < std::ssize(classes);
    line["class"] = named ? Json(classes[playback.prediction]) : Json(nullptr);
  }
  if (playback.label >= 0) line["label"] = playback.label;
  return line;
}

bool is_silent(const Playback& playback) {
  return std::ranges::all_of(playback.counts, [](double count) { return count == 0; });
}

std::string describe_window(const Playback& playback, const Classes& classes) {
  if (!playback.values.empty())
    return fmt::format("values {:.6g}", fmt::join(playback.values, " "));
  if (playback.prediction == no_prediction)
    return is_silent(playback) ? "no output fired" : "no prediction, as all outputs tie";
  const std::vector<double>& counts = playback.counts;
  const bool are_spikes =
      std::ranges::all_of(counts, [](double c) { return c >= 0 && is_whole(c); });
  const std::string own = format_spikes(counts[playback.prediction]);
  return fmt::format("prediction {}, {}", format_class(playback.prediction, classes),
                     are_spikes
                         ? fmt::format("{} of {} spikes", own,
                                       format_spikes(std::reduce(counts.begin(), counts.end())))
                         : "sum " + own);
}

}  // namespace

std::string format_class(int label, const Classes& classes) {
  if (label == no_prediction) return "none";
  std::string number = std::to_string(label);
  if (label >= std::ssize(classes) || classes[label] == number) return number;
  return fmt::format("{} ({})", number, classes[label]);
}

void print_playback(const Playback& playback, const Classes& classes, bool json) {
  if (!json) {
    print_readable(playback, classes);
    return;
  }
  Json line = answer_json(playback, classes);
  line["events"] = to_json(playback.events);
  print_json(line);
}

void print_window(const Playback& playback, const Window& window, const Classes& classes,
                  bool json) {
  if (!json) {
    print_result(fmt::format(
        "{} [{:.12g}, {:.12g}) ms: {}{}", playback.input, window.start_ms, window.stop_ms,
        describe_window(playback, classes),
        window.late_events > 0 ? "; " + format_count(window.late_events, "late event") : ""));
    return;
  }
  Json line = answer_json(playback, classes);
  line.update({{"window", window.number},
               {"start_ms", window.start_ms},
               {"stop_ms", window.stop_ms},
               {"played_events", window.played_events},
               {"late_events", window.late_events}});
  print_json(line);
}

void print_warnings(const PlaybackReview& review) {
  for (const std::string& warning : review.warnings()) print_note("Warning: " + warning);
}

void print_benchmark(const Timing& timing, const std::string& device) {
  const double rate = static_cast<double>(timing.samples) / timing.seconds;
  print_json(
      {{"samples_per_second", rate},
       {"times_real_time", rate * timing.steps * timing.dt_ms / 1000},
       {"step_us", 1e6 * timing.seconds / static_cast<double>(timing.batches * timing.steps)},
       {"batch", timing.batch},
       {"chunk", timing.chunk},
       {"device", device}});
}

}  // namespace snn::app
