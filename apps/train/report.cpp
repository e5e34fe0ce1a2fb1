#include "apps/train/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "apps/common/format.hpp"
#include "apps/common/json.hpp"
#include "apps/train/metrics.hpp"
#include "snn/simulator.hpp"

namespace snn::app {
namespace {

Json by_layer(const std::vector<LayerValue>& values) {
  Json object = Json::object();
  for (const LayerValue& entry : values) object[entry.layer] = entry.value;
  return object;
}

Json axes(const Shape& shape) { return {shape.channels, shape.height, shape.width}; }

void print_layer_table(const Shape& input, const std::vector<LayerSummary>& layers) {
  std::size_t width = std::string_view("layer").size();
  for (const LayerSummary& layer : layers) width = std::max(width, layer.name.size());
  const auto print_row = [&](std::string_view name, std::string_view type, std::string_view neuron,
                             std::string_view shape, std::string_view parameters) {
    print_result(fmt::format("{:{}}  {:14}  {:12}  {:14}  {:>13}", name, width, type, neuron, shape,
                             parameters));
  };
  print_row("layer", "type", "neuron", "output (CxHxW)", "parameters");
  print_row("input", "-", "-", to_string(input), "0");
  for (const LayerSummary& layer : layers) {
    print_row(layer.name, to_string(layer.type), layer.neuron.empty() ? "-" : layer.neuron,
              to_string(layer.shape), format_count(layer.parameters));
  }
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

void print_epoch(const EpochResult& epoch, int epochs, bool json) {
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

void print_plan(const Config& config, const Device& device, bool json) {
  const InputSpec& input = config.network.input;
  const std::vector<LayerSummary> layers = summarize(config.network);
  const std::size_t bytes = training_bytes(config, device);
  std::int64_t parameters = 0;
  for (const LayerSummary& layer : layers) parameters += layer.parameters;

  if (!json) {
    print_layer_table(input.shape, layers);
    print_result(fmt::format("\n{}; {} of {} ms; batch {}", format_count(parameters, "parameter"),
                             format_count(input.steps, "step"), input.dt_ms,
                             config.training.batch));
    print_result(fmt::format("Training needs {} of memory on {}, besides the data.",
                             format_bytes(bytes), device.name()));
    return;
  }
  Json rows = Json::array();
  for (const LayerSummary& layer : layers) {
    rows.push_back({{"name", layer.name},
                    {"type", to_string(layer.type)},
                    {"neuron", layer.neuron.empty() ? Json(nullptr) : Json(layer.neuron)},
                    {"shape", axes(layer.shape)},
                    {"parameters", layer.parameters}});
  }
  print_json({{"input", axes(input.shape)},
              {"steps", input.steps},
              {"dt_ms", input.dt_ms},
              {"batch", config.training.batch},
              {"layers", rows},
              {"parameters", parameters},
              {"memory_bytes", bytes},
              {"device", device.name()}});
}

}  // namespace snn::app
