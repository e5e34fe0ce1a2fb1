// The ranges of a config's numbers, and the sizes beyond which a config is taken for a mistake.
#include <fmt/format.h>

#include <cmath>
#include <string_view>
#include <type_traits>

#include "io/settings/checks.hpp"
#include "io/settings/tables.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// Of a delay or a filter.
constexpr int max_history_steps = 1 << 20;
constexpr double max_generated_events = 0x1p32;

/// The numbers of a member that its field's range applies to.
template <class T>
std::vector<double> numbers_in(const T& value) {
  if constexpr (std::is_same_v<T, int> || std::is_same_v<T, double>) {
    return {static_cast<double>(value)};
  } else if constexpr (std::is_same_v<T, std::vector<double>>) {
    return value;
  } else if constexpr (std::is_same_v<T, ClassWeights>) {
    return value.weights;
  } else if constexpr (std::is_same_v<T, Extent>) {
    return {static_cast<double>(value.height), static_cast<double>(value.width)};
  } else if constexpr (requires { *value; }) {  // A pointer or an optional.
    return value ? numbers_in(*value) : std::vector<double>{};
  } else {
    return {};
  }
}

std::vector<double> numbers_of(const ConfigField& field) {
  return std::visit([](const auto& member) { return numbers_in(member); }, field.member);
}

Violation violation(std::string key, std::string_view expected, double found) {
  return {std::move(key), fmt::format("expected {}, found {}", expected, found)};
}

void check_ranges(const std::string& path, const Fields& table, std::vector<Violation>& found) {
  for (const ConfigField& field : table) {
    if (!is_used(table, field)) continue;
    for (const double number : numbers_of(field)) {
      if (number >= field.range.lowest && number <= field.range.highest) continue;
      found.push_back(
          violation(fmt::format("{}.{}", path, field.key), describe(field.range), number));
    }
  }
}

/// A layer's times are the lengths of its filters and delays, for which it keeps past steps.
void check_history(LayerSpec& layer, std::size_t index, double dt_ms,
                   std::vector<Violation>& found) {
  const double longest_ms = max_history_steps * dt_ms;
  const auto check = [&](std::string_view key, double ms) {
    if (ms <= longest_ms) return;
    found.push_back(violation(
        fmt::format("layers.{}.{}", index, key),
        fmt::format("at most {} steps, which is {} ms", max_history_steps, longest_ms), ms));
  };
  for (const ConfigField& field : layer_fields(layer)) {
    if (!field.key.ends_with("_ms")) continue;
    for (const double ms : numbers_of(field)) check(field.key, ms);
  }
  if (!layer.delay) return;
  for (const double ms : layer.delay->initial_ms) check("delay", ms);
  // The default stays valid however short a step is.
  if (layer.delay->max_ms != DelaySpec{}.max_ms) check("delay", layer.delay->max_ms);
}

void check_events(const GeneratorSpec& spec, const InputSpec& input,
                  std::vector<Violation>& found) {
  // Roughly the events of a moving digit for each input and step.
  constexpr double digit_density = 0.004;
  // In the memory of so many events: a byte of an image, or a float of an array at each step.
  const double numbers = input.kind == InputKind::images ? 0.125 : 0.5 * input.steps;
  const double per_input =
      input.kind != InputKind::events ? numbers
      : spec.type == Generator::timing
          ? static_cast<double>(spec.repeats) + spec.noise_spikes
          : input.steps * (spec.type == Generator::random ? spec.density : digit_density);
  const double events = per_input * input.shape.channels * input.shape.height * input.shape.width *
                        (static_cast<double>(spec.train_samples) + spec.test_samples);
  if (events <= max_generated_events) return;
  found.push_back(
      violation("data.generate",
                fmt::format("samples, steps and inputs that make at most {} events (32 GiB)",
                            max_generated_events),
                std::round(events)));
}

}  // namespace

std::optional<Violation> find_violation(const Config& config) {
  if (const auto layers = static_cast<double>(config.network.layers.size()); layers > max_layers)
    return violation("layers", fmt::format("at most {} layers", max_layers), layers);
  Config whole = with_defaults(config);
  NetworkSpec& network = whole.network;
  std::vector<Violation> found;
  for_each_table(whole, [&](const std::string& path, const Fields& table, const Fields&) {
    check_ranges(path, table, found);
  });
  for (std::size_t i = 0; i < network.layers.size(); ++i)
    check_history(network.layers[i], i, network.input.dt_ms, found);
  if (whole.data.generate) check_events(*whole.data.generate, network.input, found);
  if (const auto pruning = find_pruning_violation(whole)) found.push_back(*pruning);
  return found.empty() ? find_number_violation(whole) : std::optional(found.front());
}

void check_settings(const Config& config) {
  if (const std::optional<Violation> found = find_violation(config))
    throw InputError(fmt::format("{}: {}.", found->key, found->problem));
  Config whole = with_defaults(config);
  for (const IdleSetting& setting : clear_idle_settings(whole)) {
    if (setting.changed) throw InputError(fmt::format("{}.\n  {}", setting.text(), setting.remedy));
  }
}

}  // namespace snn
