#include "datasets/front_end/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "datasets/front_end/front_end.hpp"
#include "datasets/signals/units.hpp"
#include "snn/error.hpp"

namespace snn {
namespace front_end {
namespace {

using Finding = std::optional<FrontEndProblem>;

constexpr int max_fft_size = 1 << 20;

int band_count(const InputSpec& input) {
  return input.front_end.bands > 0 ? input.front_end.bands : feature_count(input);
}

double top_hz(const FrontEnd& own) { return own.high_hz > 0 ? own.high_hz : own.rate_hz / 2; }

double window_ms(const InputSpec& input) {
  const double given = input.front_end.window_ms;
  return given > 0 ? given : std::max(25.0, 2 * input.dt_ms);
}

double window_rows(const InputSpec& input) {
  return std::max(2.0, std::round(window_ms(input) * input.front_end.rate_hz / 1000));
}

/// Band i starts at edge i, peaks at edge i + 1 and ends at edge i + 2. The edges are evenly spaced
/// on HTK's mel scale, which is the logarithm of 700 Hz + f.
double edge_hz(const InputSpec& input, int index) {
  const FrontEnd& own = input.front_end;
  const double ratio = (700 + top_hz(own)) / (700 + own.low_hz);
  return (700 + own.low_hz) * std::pow(ratio, index / (band_count(input) + 1.0)) - 700;
}

/// The fewest points that hold the window and give even the narrowest band a bin.
double fft_points(const InputSpec& input) {
  const double narrowest_hz = edge_hz(input, 2) - edge_hz(input, 0);
  return std::max({4.0, window_rows(input), 1.01 * input.front_end.rate_hz / narrowest_hz});
}

Finding check_units(const char* key, const std::vector<std::string>& units, std::size_t columns) {
  if (!units.empty() && units.size() != columns)
    return {
        {key, fmt::format("expected one for each of {} columns, found {}", columns, units.size())}};
  for (const std::string& unit : units) {
    if (unit == "none" || !known_unit(unit).empty()) continue;
    return {
        {key, fmt::format(R"(expected a common unit, such as kW, mV or m/s2, or none, found "{}")",
                          unit)}};
  }
  return std::nullopt;
}

Finding check_features(const InputSpec& input) {
  const FrontEnd& own = input.front_end;
  const int size = input.shape.size();
  if (own.coding == Coding::delta && size % 2 != 0) {
    return {{"input.shape", fmt::format("delta coding has two inputs for each feature, so expected "
                                        "an even number of them, found {}",
                                        size)}};
  }
  const int features = feature_count(input);
  if (features < 1)
    return {{"input.shape", "expected an input for each value, and one for the reference spike"}};
  for (const auto& [key, given] :
       {std::pair{"input.mean", &input.mean}, {"input.deviation", &input.deviation}}) {
    if (given->size() <= 1 || std::ssize(*given) == features) continue;
    return {{key, fmt::format("expected one number, or one for each of {} features, found {}",
                              features, given->size())}};
  }
  if (features_of(input) != Features::none && features % band_count(input) != 0) {
    return {{"input.bands", fmt::format("input.shape takes {} features, which is not {} bands for "
                                        "each of a whole number of channels",
                                        features, own.bands)}};
  }
  const SignalSpec& signal = input.signal;
  Finding found = check_units("input.signal.units", signal.units, signal_channels(input));
  if (found || !signal.forecast) return found;
  return check_units("input.signal.forecast.units", signal.forecast->units,
                     signal.forecast->columns.size());
}

Finding check_coding(const InputSpec& input) {
  const FrontEnd& own = input.front_end;
  const bool ranged = own.coding == Coding::rate || own.coding == Coding::latency;
  if (ranged && !own.range.empty() &&
      (own.range.size() != 2 ||
       static_cast<float>(own.range[0]) == static_cast<float>(own.range[1]))) {
    return {{"input.range", "expected two different numbers, such as [0, 1]"}};
  }
  if (own.coding != Coding::latency) return std::nullopt;
  if (input.kind != InputKind::series || features_of(input) != Features::none) {
    return {{"input.coding",
             "latency coding is for samples of one row of numbers, with kind: series and no "
             "features; use delta or rate for a signal"}};
  }
  if (std::round(own.latency_ms / input.dt_ms) < input.steps) return std::nullopt;
  return {{"input.latency_ms",
           fmt::format("expected at most {:g} ms, the time of a sample's last step, found {:g}",
                       (input.steps - 1) * input.dt_ms, own.latency_ms)}};
}

Finding check_bands(const InputSpec& input) {
  const FrontEnd& own = input.front_end;
  const bool mel = features_of(input) == Features::log_mel;
  if (mel && window_ms(input) < input.dt_ms) {
    return {{"input.window_ms", fmt::format("a window of {:g} ms would leave out part of each step "
                                            "of {:g} ms; make it at least as long",
                                            own.window_ms, input.dt_ms)}};
  }
  if (top_hz(own) > 0 && own.low_hz >= top_hz(own)) {
    return {{"input.low_hz", fmt::format("expected less than the highest frequency, {:g} Hz, found "
                                         "{:g}",
                                         top_hz(own), own.low_hz)}};
  }
  if (own.rate_hz == 0) return std::nullopt;
  if (own.high_hz > own.rate_hz / 2) {
    return {
        {"input.high_hz", fmt::format("expected at most {:g} Hz, half of the sample rate, found "
                                      "{:g}",
                                      own.rate_hz / 2, own.high_hz)}};
  }
  if (const double rows = rows_per_step(input); rows < 1 || rows > max_fft_size) {
    return {{"input.dt_ms", fmt::format("a step of {:g} ms holds {:g} samples at {:g} Hz, but "
                                        "features need from 1 to {}",
                                        input.dt_ms, rows, own.rate_hz, max_fft_size)}};
  }
  if (!mel || fft_points(input) <= max_fft_size) return std::nullopt;
  return {{window_rows(input) > max_fft_size ? "input.window_ms" : "input.shape",
           fmt::format("this needs an FFT of more than {} points; use a shorter window or wider "
                       "bands",
                       max_fft_size)}};
}

MelBand mel_band(const InputSpec& input, int index, int fft_size) {
  const double bin_hz = input.front_end.rate_hz / fft_size;
  const double start = edge_hz(input, index);
  const double peak = edge_hz(input, index + 1);
  const double end = edge_hz(input, index + 2);
  MelBand band{.first = static_cast<int>(start / bin_hz) + 1, .weights = {}};
  for (int bin = band.first; bin <= fft_size / 2 && bin * bin_hz < end; ++bin) {
    const double hz = bin * bin_hz;
    band.weights.push_back(
        static_cast<float>(std::min((hz - start) / (peak - start), (end - hz) / (end - peak))));
  }
  return band;
}

std::vector<float> for_each_feature(const std::vector<double>& given, int features, float usual) {
  std::vector<float> all(features, usual);
  for (std::size_t i = 0; i < all.size() && !given.empty(); ++i)
    all[i] = static_cast<float>(given[i % given.size()]);
  return all;
}

}  // namespace

void check(const InputSpec& input) {
  if (const Finding found = find_front_end_problem(input))
    throw InputError(fmt::format("{}: {}.", found->key, found->problem));
}

MelPlan mel_plan(const InputSpec& input) {
  MelPlan plan;
  const auto rows = static_cast<int>(window_rows(input));
  for (int i = 0; i < rows; ++i)
    plan.window.push_back(
        static_cast<float>((1 - std::cos(2 * std::numbers::pi * i / rows)) / rows));
  plan.fft_size = 1;
  while (plan.fft_size < fft_points(input)) plan.fft_size *= 2;
  for (int i = 0; i < band_count(input); ++i)
    plan.bands.push_back(mel_band(input, i, plan.fft_size));
  plan.floor = static_cast<float>(std::pow(10.0, input.front_end.floor_db / 10));
  return plan;
}

FilterPlan filter_plan(const InputSpec& input) {
  FilterPlan plan;
  const double radians_per_hz = 2 * std::numbers::pi / input.front_end.rate_hz;
  for (int i = 0; i < band_count(input); ++i) {
    const double centre = edge_hz(input, i + 1) * radians_per_hz;
    const double width = (edge_hz(input, i + 2) - edge_hz(input, i)) / 2 * radians_per_hz;
    const double keep = 1 / (1 + std::tan(width / 2));
    plan.bands.push_back({.gain = static_cast<float>(1 - keep),
                          .a1 = static_cast<float>(-2 * keep * std::cos(centre)),
                          .a2 = static_cast<float>(2 * keep - 1)});
  }
  plan.floor = static_cast<float>(std::pow(10.0, input.front_end.floor_db / 20));
  return plan;
}

CodingPlan coding_plan(const InputSpec& input) {
  const FrontEnd& own = input.front_end;
  const bool standardized = !input.mean.empty() || !input.deviation.empty();
  std::vector<double> range = standardized ? std::vector{-2.0, 2.0} : std::vector{0.0, 1.0};
  if (own.range.size() == 2) range = own.range;
  const int half = input.steps / 2;
  const CodingRule rule{.threshold = static_cast<float>(own.threshold),
                        .max_spikes = static_cast<float>(own.max_spikes),
                        .low = static_cast<float>(range[0]),
                        .high = static_cast<float>(range[1]),
                        .latency_steps = static_cast<float>(
                            own.latency_ms > 0 ? own.latency_ms / input.dt_ms : half)};
  const bool holds = input.kind == InputKind::series && features_of(input) == Features::none;
  return {rule, for_each_feature(input.mean, feature_count(input), 0),
          for_each_feature(input.deviation, feature_count(input), 1), holds ? input.steps : 1};
}

}  // namespace front_end

int feature_count(const InputSpec& input) {
  const FrontEnd& own = input.front_end;
  const int size = input.shape.size();
  if (own.coding == Coding::delta) return size / 2;
  return own.coding == Coding::latency && own.reference_spike ? size - 1 : size;
}

int signal_channels(const InputSpec& input) {
  if (features_of(input) == Features::none) return feature_count(input);
  return input.front_end.bands > 0 ? feature_count(input) / input.front_end.bands : 1;
}

double rows_per_step(const InputSpec& input) {
  return features_of(input) == Features::none ? 1 : input.front_end.rate_hz * input.dt_ms / 1000;
}

std::optional<FrontEndProblem> find_front_end_problem(const InputSpec& input) {
  std::optional<FrontEndProblem> found = front_end::check_features(input);
  if (!found) found = front_end::check_coding(input);
  return found || features_of(input) == Features::none ? found : front_end::check_bands(input);
}

}  // namespace snn
