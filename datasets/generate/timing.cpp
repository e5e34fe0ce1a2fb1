#include "datasets/generate/timing.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "core/spec.hpp"
#include "datasets/pipeline/address.hpp"
#include "datasets/steps.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// Standard normal, by the Box-Muller transform.
double normal(const Random& random) {
  return std::sqrt(-2.0 * std::log(1.0 - random.uniform(0))) *
         std::cos(2.0 * std::numbers::pi * random.uniform(1));
}

/// In steps. Each showing lies anywhere in its own share of the sample, so that none overlap, and
/// all are then shifted together by up to the sample's length.
std::vector<double> draw_onsets(const GeneratorSpec& spec, const InputSpec& input,
                                const Random& random) {
  const double share = static_cast<double>(input.steps) / spec.repeats;
  const double slack = share - spec.span_ms / input.dt_ms;
  const double shift = static_cast<double>(random.uniform(0)) * input.steps;
  std::vector<double> onsets(spec.repeats);
  for (int i = 0; i < spec.repeats; ++i) {
    onsets[i] = shift + i * share + slack * random.uniform(i + 1);
  }
  return onsets;
}

/// Takes the first free step from `position` on. Time wraps round: were the pattern kept clear of
/// the ends, the channels that fire early in a sample would give the class away.
int take_step(double position, std::vector<bool>& taken) {
  const std::int64_t steps = std::ssize(taken);
  std::int64_t step = (static_cast<std::int64_t>(std::floor(position)) % steps + steps) % steps;
  while (taken[step]) step = (step + 1) % steps;
  taken[step] = true;
  return static_cast<int>(step);
}

}  // namespace

void check_timing(const GeneratorSpec& spec, const InputSpec& input, const Shape& output) {
  if (input.shape.size() < 2 || output.size() < 2) {
    throw InputError(
        fmt::format("data.generate: timing cannot use an input of {} and an output of {}\n"
                    "  It needs two or more inputs, and an output for each of two or more classes.",
                    to_string(input.shape), to_string(output)));
  }
  if (spec.repeats < 1 || spec.noise_spikes < 0 || spec.noise_spikes > input.steps - spec.repeats) {
    throw InputError(fmt::format(
        "data.generate: repeats is {} and noise_spikes is {}, in a sample of {} steps\n"
        "  The least are 1 and 0, and each of a channel's spikes needs a step of its own.",
        spec.repeats, spec.noise_spikes, input.steps));
  }
  const double duration_ms = input.steps * input.dt_ms;
  if (!(spec.span_ms >= 2 * input.dt_ms)) {
    throw InputError(
        fmt::format("data.generate: span_ms is {}, too short for lags in steps of {} ms\n"
                    "  Make it two steps or more.",
                    spec.span_ms, input.dt_ms));
  }
  if (spec.repeats * spec.span_ms > duration_ms * (1 + 1e-9)) {
    throw InputError(
        fmt::format("data.generate: {} repeats of a pattern of {} ms do not fit in {:g} ms\n"
                    "  Lower repeats or span_ms, or give the input more steps.",
                    spec.repeats, spec.span_ms, duration_ms));
  }
  if (!(spec.jitter_ms >= 0.0 && spec.jitter_ms <= duration_ms)) {
    throw InputError(
        fmt::format("data.generate: jitter_ms is {}; it must be from 0 to the sample's {:g} ms",
                    spec.jitter_ms, duration_ms));
  }
}

std::vector<Spike> timing_spikes(const GeneratorSpec& spec, const InputSpec& input,
                                 const Random& pattern, const Random& random) {
  const std::vector<double> onsets = draw_onsets(spec, input, random.stream(0));
  const int per_channel = spec.repeats + spec.noise_spikes;
  std::vector<Spike> spikes;
  spikes.reserve(static_cast<std::size_t>(input.shape.size()) * per_channel);
  std::vector<bool> taken;
  for (int channel = 0; channel < input.shape.size(); ++channel) {
    taken.assign(input.steps, false);
    const double lag_ms = pattern.uniform(channel) * spec.span_ms;
    for (int i = 0; i < per_channel; ++i) {
      const Random own = random.stream(1 + channel).stream(i);
      const double position =
          i < spec.repeats ? onsets[i] + (lag_ms + spec.jitter_ms * normal(own)) / input.dt_ms
                           : static_cast<double>(own.uniform(0)) * input.steps;
      spikes.push_back(
          {time_in_step(take_step(position, taken), input), static_cast<std::uint32_t>(channel)});
    }
  }
  sort_by_time(spikes);
  return spikes;
}

}  // namespace snn
