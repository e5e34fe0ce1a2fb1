#include "common/summaries.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace snn::app {
namespace {

struct Reason {
  const char* key;
  std::string_view words;
  std::int64_t EventCounts::* count;
};

constexpr std::array reasons{
    Reason{"hot", "of hot pixels", &EventCounts::hot},
    Reason{"refractory", "refractory", &EventCounts::refractory},
    Reason{"cropped", "cropped", &EventCounts::cropped},
    Reason{"outside", "outside the input", &EventCounts::outside},
    Reason{"late", "after the last step", &EventCounts::late},
    Reason{"unused", "at times not used", &EventCounts::unused},
};

struct Lengths {
  Lengths(const Dataset& data, const InputSpec& input) : shortest(input.steps) {
    for (const std::vector<Sample>* samples : data.splits()) {
      for (const Sample& sample : *samples) {
        const int steps = sample_length(sample, input);
        shortest = std::min(shortest, steps);
        longest = std::max(longest, steps);
        total += steps;
      }
    }
  }

  int shortest;
  int longest = 0;
  std::int64_t total = 0;
};

}  // namespace

std::string describe(const EventCounts& counts, std::string_view kept) {
  std::string text = format_count(counts.read, "event") + " read";
  if (counts.repeated > 0) text += fmt::format(" and {} used again", format_count(counts.repeated));
  text += fmt::format(": {} {}", format_count(counts.binned), kept);
  if (counts.merged > 0) text += fmt::format(", {} merged", format_count(counts.merged));
  std::string_view lead = " (";
  text += fmt::format(", {} dropped", format_count(counts.dropped()));
  for (const Reason& reason : reasons) {
    if (counts.*reason.count == 0) continue;
    text += fmt::format("{}{} {}", lead, format_count(counts.*reason.count), reason.words);
    lead = ", ";
  }
  return counts.dropped() > 0 ? text + ")" : text;
}

std::string describe_splits(const Dataset& data) {
  return fmt::format(
      "{} training, {} validation and {} test samples", format_count(std::ssize(data.train)),
      format_count(std::ssize(data.validation)), format_count(std::ssize(data.test)));
}

std::string describe_sequences(const Dataset& data, const InputSpec& input) {
  const InputSpec fitted = fitted_input(input, data);
  const Lengths lengths(data, input);
  std::string text = "Sequences of ";
  if (lengths.shortest < lengths.longest) text += format_count(lengths.shortest) + " to ";
  text += format_count(lengths.longest, "step");
  if (fitted.front_end.rate_hz > 0) {
    text += fmt::format(", from {:g} Hz", fitted.front_end.rate_hz);
  } else if (!fitted.signal.columns.empty()) {
    text += fmt::format(
        " at an unknown rate (a row counts as {:g} ms without input.sample_rate_hz or "
        "input.signal.time_unit)",
        fitted.dt_ms);
  }
  if (!fitted.signal.columns.empty())
    text += fmt::format(", in the columns {}", fmt::join(fitted.signal.columns, ", "));
  text += fitted.mean.empty() && fitted.deviation.empty() ? "; not standardized" : "; standardized";
  const std::optional<Forecast>& forecast = fitted.signal.forecast;
  if (!forecast) return text;
  text += fmt::format("; targets are {} ahead, ", format_count(forecast->horizon, "step"));
  if (forecast->mean.empty() && forecast->deviation.empty()) return text + "in the file's units";
  return text + fmt::format("as (x - [{:g}]) / [{:g}]", fmt::join(forecast->mean, ", "),
                            fmt::join(forecast->deviation, ", "));
}

Json sequences_json(const Dataset& data, const InputSpec& input) {
  const InputSpec fitted = fitted_input(input, data);
  const Lengths lengths(data, input);
  const double rate_hz = fitted.front_end.rate_hz;
  Json object{
      {"min_steps", lengths.shortest},    {"max_steps", lengths.longest},
      {"steps", lengths.total},           {"sample_rate_hz", null_unless(rate_hz > 0, rate_hz)},
      {"columns", fitted.signal.columns}, {"mean", fitted.mean},
      {"deviation", fitted.deviation}};
  if (const std::optional<Forecast>& forecast = fitted.signal.forecast)
    object["forecast"] = {{"mean", forecast->mean}, {"deviation", forecast->deviation}};
  return object;
}

Json to_json(const EventCounts& counts) {
  Json object{{"read", counts.read},
              {"repeated", counts.repeated},
              {"binned", counts.binned},
              {"merged", counts.merged},
              {"dropped", counts.dropped()}};
  for (const Reason& reason : reasons) object[reason.key] = counts.*reason.count;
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

Json to_json(const std::vector<LayerSummary>& layers) {
  Json rows = Json::array();
  for (const LayerSummary& layer : layers) {
    rows.push_back({{"name", layer.name},
                    {"type", to_string(layer.type)},
                    {"neuron", null_unless(!layer.neuron.empty(), layer.neuron)},
                    {"shape", axes(layer.shape)},
                    {"parameters", layer.parameters}});
  }
  return rows;
}

std::int64_t count_parameters(const std::vector<LayerSummary>& layers) {
  std::int64_t parameters = 0;
  for (const LayerSummary& layer : layers) parameters += layer.parameters;
  return parameters;
}

std::string format_bytes(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units[unit]);
}

}  // namespace snn::app
