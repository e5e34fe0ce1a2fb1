#include "train/report.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iostream>
#include <string>
#include <string_view>

#include "common/summaries.hpp"
#include "snn/simulator.hpp"

namespace snn::app {
namespace {

constexpr std::chrono::milliseconds redraw_interval{100};
constexpr std::size_t bar_cells = 20;

bool visible = false;

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

Json by_layer(const std::vector<LayerValue>& values) {
  Json object = Json::object();
  for (const LayerValue& entry : values) object[entry.layer] = entry.value;
  return object;
}

Json or_null(const std::optional<double>& number) { return number ? Json(*number) : Json(); }

/// A setting over its seeds, or over the groups that were left out.
struct SummaryRow {
  std::vector<GridChoice> choices;
  std::int64_t count;
  std::int64_t diverged;
  std::vector<ScoreSpread> scores;
};

Json summary_json(const SummaryRow& row, const std::string& counted) {
  Json line{{"setting", Json::object()}, {counted, row.count}};
  if (counted == "runs") line["diverged"] = row.diverged;
  for (const GridChoice& choice : row.choices) line["setting"][choice.key] = choice.value;
  for (const ScoreSpread& score : row.scores) {
    line[std::string(score.name)] = {{"mean", or_null(score.mean)},
                                     {"std", or_null(score.deviation)},
                                     {"min", or_null(score.min)},
                                     {"max", or_null(score.max)}};
  }
  return line;
}

std::string format_spread(const std::vector<ScoreSpread>& scores, std::string_view name) {
  const ScoreSpread& score = *std::ranges::find(scores, name, &ScoreSpread::name);
  if (!score.mean) return "-";
  const auto show = [&](double x) {
    return name.ends_with("loss") ? fmt::format("{:.4g}", x) : fmt::format("{:.1f}", 100 * x);
  };
  return score.deviation ? show(*score.mean) + " +- " + show(*score.deviation) : show(*score.mean);
}

void print_rows(const std::vector<SummaryRow>& rows, const std::string& counted,
                std::string_view over, bool json) {
  if (json) {
    for (const SummaryRow& row : rows) print_json(summary_json(row, counted));
    return;
  }
  std::vector<std::string> lines(rows.size() + 1);
  const auto add_column = [&](const std::string& heading,
                              const std::function<std::string(const SummaryRow&)>& text_of) {
    std::vector<std::string> column{heading};
    for (const SummaryRow& row : rows) column.push_back(text_of(row));
    if (std::ranges::count(column, "-") == std::ssize(rows)) return;
    const std::size_t width = std::ranges::max(column, {}, &std::string::size).size();
    for (std::size_t i = 0; i < lines.size(); ++i)
      lines[i] += fmt::format("{}{:>{}}", lines[i].empty() ? "" : "  ", column[i], width);
  };
  const std::vector<GridChoice>& keys = rows[0].choices;
  for (std::size_t i = 0; i < keys.size(); ++i)
    add_column(keys[i].key, [&](const SummaryRow& row) { return row.choices[i].value; });
  add_column(counted, [](const SummaryRow& row) { return std::to_string(row.count); });
  add_column("diverged", [](const SummaryRow& row) {
    return row.diverged > 0 ? std::to_string(row.diverged) : "-";
  });
  const auto add_score = [&](const std::string& heading, std::string_view name) {
    add_column(heading, [&](const SummaryRow& row) { return format_spread(row.scores, name); });
  };
  add_score("train loss", "train_loss");
  if (format_spread(rows[0].scores, "train_accuracy") == "-") {
    add_score("validation loss", "validation_loss");
    add_score("test loss", "test_loss");
  }
  add_score("validation %", "validation_accuracy");
  add_score("test %", "test_accuracy");
  add_score("test %, last epoch", "last_test_accuracy");
  print_result(
      fmt::format("\nMean +- standard deviation over {}, at each run's best epoch:", over));
  for (const std::string& line : lines) print_result(line);
}

}  // namespace

std::string format_scores(const EpochResult& epoch) {
  std::string text;
  const auto add = [&](std::string_view split, const Score& score) {
    if (!score.loss && !score.accuracy) return;
    text += fmt::format("{}{}", text.empty() ? "" : "  ", split);
    if (score.loss) text += fmt::format(" loss {:#.5g}", *score.loss);
    if (score.accuracy) text += fmt::format(" acc {:5.1f}%", 100 * *score.accuracy);
  };
  add("train", epoch.train);
  add("validation", epoch.validation);
  add("test", epoch.test);
  return text;
}

void print_epoch(const EpochResult& epoch, int epochs, bool json, const std::string& run) {
  if (!json) {
    print_result(fmt::format("epoch {:{}}/{}  {}  {}", epoch.epoch, std::to_string(epochs).size(),
                             epochs, format_scores(epoch), format_duration(epoch.seconds)));
    return;
  }
  Json line{{"epoch", epoch.epoch}};
  for (const Metric& metric : scalar_metrics(epoch)) {
    line[std::string(metric.name)] = or_null(metric.value);
  }
  line["firing_rates"] = by_layer(epoch.firing_rates);
  line["gradient_norms"] = by_layer(epoch.gradient_norms);
  if (!run.empty()) line["run"] = run;
  print_json(line);
}

// A benchmark is read by scripts, so it is JSON with or without --json.
void print_benchmark(const BenchmarkResult& result, const std::string& device) {
  print_json({{"step_ms", result.step_ms},
              {"samples_per_second", result.samples_per_second},
              {"peak_bytes", result.peak_bytes},
              {"firing_rates", by_layer(result.firing_rates)},
              {"device", device}});
}

void print_plan(const Config& config, const Device& device, const Ranks& ranks, bool json) {
  const InputSpec& input = config.network.input;
  const std::vector<LayerSummary> layers = summarize(config.network);
  const std::size_t bytes = training_bytes(config, device, ranks);
  const std::int64_t parameters = count_parameters(layers);

  if (!json) {
    print_layer_table(input.shape, layers);
    const bool rate_is_open = input.kind == InputKind::series &&
                              features_of(input) == Features::none && !steps_are_timed_rows(input);
    print_result(
        fmt::format("\n{}; {} of {}; batch {}", format_count(parameters, "parameter"),
                    format_count(input.steps, "step"),
                    rate_is_open ? "one row" : fmt::format("{:g} ms", recorded_step_ms(input)),
                    config.training.batch));
    print_result(fmt::format("Training needs {} of memory on {}{}, besides the data.",
                             format_bytes(bytes), device.name(),
                             ranks.size() > 1 ? " for each rank" : ""));
    return;
  }
  print_json({{"input", axes(input.shape)},
              {"steps", input.steps},
              {"dt_ms", input.dt_ms},
              {"batch", config.training.batch},
              {"layers", to_json(layers)},
              {"parameters", parameters},
              {"memory_bytes", bytes},
              {"device", device.name()},
              {"config", to_yaml(config)}});
}

void print_summary(const std::vector<GridSetting>& series, bool json) {
  std::vector<SummaryRow> settings;
  settings.reserve(series.size());
  for (const GridSetting& setting : series)
    settings.push_back(
        {setting.choices, std::ssize(setting.runs), setting.diverged(), score_spreads(setting)});
  print_rows(settings, "runs", "seeds", json);
  std::vector<SummaryRow> groups;
  for (const GroupSpread& spread : group_spreads(series))
    groups.push_back({spread.choices, spread.groups, 0, spread.scores});
  if (!groups.empty()) print_rows(groups, "groups", "the groups left out", json);
}

ProgressBar::ProgressBar(int epochs_before, int epochs, bool wanted)
    : epochs_before_(epochs_before),
      epochs_(epochs),
      enabled_(wanted && isatty(STDERR_FILENO) == 1) {}

void ProgressBar::update(int epoch, std::size_t done, std::size_t total) {
  if (!enabled_ || done == 0) return;
  const Clock::time_point now = Clock::now();
  if (now - drawn_ < redraw_interval) return;
  drawn_ = now;

  const double position = epoch - 1 + static_cast<double>(done) / static_cast<double>(total);
  const double epochs_per_second =
      (position - epochs_before_) / std::chrono::duration<double>(now - start_).count();
  const double share = std::min(position / epochs_, 1.0);
  std::string bar(static_cast<std::size_t>(share * bar_cells), '#');
  bar.resize(bar_cells, '.');
  const std::string line = fmt::format(
      "epoch {}/{} [{}] {:3.0f}%  {} samples/s  {} left", epoch, epochs_, bar, 100 * share,
      format_count(std::llround(epochs_per_second * static_cast<double>(total))),
      format_duration((epochs_ - position) / epochs_per_second));
  // A line that wraps could not be redrawn in place.
  std::cerr << fmt::format("\r{}\x1b[K", line.substr(0, terminal_columns() - 1));
  visible = true;
}

void ProgressBar::clear() {
  if (visible) std::cerr << "\r\x1b[K";
  visible = false;
}

}  // namespace snn::app
