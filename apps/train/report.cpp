#include "train/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "common/format.hpp"
#include "common/layer_table.hpp"
#include "snn/simulator.hpp"
#include "train/metrics.hpp"

namespace snn::app {
namespace {

Json by_layer(const std::vector<LayerValue>& values) {
  Json object = Json::object();
  for (const LayerValue& entry : values) object[entry.layer] = entry.value;
  return object;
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
    line[std::string(metric.name)] = metric.value ? Json(*metric.value) : Json(nullptr);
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
    print_result(fmt::format("\n{}; {} of {} ms; batch {}", format_count(parameters, "parameter"),
                             format_count(input.steps, "step"), input.dt_ms,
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
              {"device", device.name()}});
}

}  // namespace snn::app
