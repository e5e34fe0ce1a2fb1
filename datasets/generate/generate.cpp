#include "datasets/sources.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstddef>
#include <numbers>
#include <string_view>

#include "core/random.hpp"
#include "datasets/generate/moving_digits.hpp"
#include "datasets/parallel.hpp"
#include "datasets/steps.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr int smallest_sensor = 12;

void check_moving_digits(const InputSpec& input, const Shape& output) {
  const Shape& shape = input.shape;
  if (shape.channels != (input.merge_polarity ? 1 : 2) || shape.height < smallest_sensor ||
      shape.width < smallest_sensor) {
    throw InputError(fmt::format(
        "data.generate: moving_digits cannot fill an input of {0}\n"
        "  It needs {1}x{1} pixels or more, and 2 channels (1 with input.merge_polarity).",
        to_string(shape), smallest_sensor));
  }
  if (output.size() < digit_count) {
    throw InputError(
        fmt::format("data.generate: moving_digits has {} classes, but the network has {} outputs\n"
                    "  Give the last layer a neuron for each class.",
                    digit_count, output.size()));
  }
}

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

/// A sample of the class whose lag for each channel is drawn from `pattern`. Every channel fires in
/// repeats + noise_spikes different steps, and is as likely to fire in one step as in any other.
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

void check(const GeneratorSpec& spec, const InputSpec& input, const Shape& output) {
  if (spec.train_samples < 1 || spec.test_samples < 0) {
    throw InputError(
        fmt::format("data.generate: {} training and {} test samples; the least are 1 and 0",
                    spec.train_samples, spec.test_samples));
  }
  check_steps(input, "data.generate");
  if (spec.type == Generator::moving_digits) {
    check_moving_digits(input, output);
  } else if (spec.type == Generator::timing) {
    check_timing(spec, input, output);
  } else if (!(spec.density >= 0.0 && spec.density <= 1.0)) {
    throw InputError(
        fmt::format("data.generate: the density is {}; it must be from 0 to 1", spec.density));
  }
}

/// Draws the gaps between spikes, which are geometric: floor(log(u) / log(1 - density)) silent
/// places for u in (0, 1]. The work is then in proportion to the spikes, not to the inputs.
std::vector<Spike> random_spikes(double density, const InputSpec& input, const Random& random) {
  std::vector<Spike> spikes;
  if (density == 0.0) return spikes;
  const double inputs = input.shape.size();
  const double expected = density * inputs * input.steps;
  spikes.reserve(static_cast<std::size_t>(expected + 6.0 * std::sqrt(expected)));
  const double scale = 1.0 / std::log1p(-density);
  std::uint64_t counter = 0;
  const auto gap = [&] { return std::floor(std::log(1.0F - random.uniform(counter++)) * scale); };
  double index = gap();
  for (int step = 0; step < input.steps; ++step) {
    const std::uint32_t t_us = time_in_step(step, input);
    while (index < inputs) {
      spikes.push_back({t_us, static_cast<std::uint32_t>(index)});
      index += 1.0 + gap();
    }
    index -= inputs;
  }
  return spikes;
}

/// An image of uniform levels, or a number from 0 to 1 for each input and step.
Numbers random_numbers(const InputSpec& input, const Random& random) {
  const bool image = input.kind == InputKind::images;
  const Numbers::Layout layout{input.shape, image ? 1 : input.steps, image, image ? 255.0F : 1.0F};
  std::vector<float> values(layout.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = image ? std::floor(256 * random.uniform(i)) : random.uniform(i);
  return {layout, values};
}

std::vector<Sample> generate_split(std::string_view name, int count, const Random& random,
                                   const GeneratorSpec& spec, const InputSpec& input,
                                   const Shape& output) {
  // Streams 0 and 1 are the two splits, which share the patterns.
  const Random patterns = Random(spec.seed, Purpose::generate).stream(2);
  std::vector<Sample> samples(count);
  for_each_in_parallel(samples.size(), [&](std::size_t i) {
    Sample& sample = samples[i];
    const Random own = random.stream(i);
    sample.name = fmt::format("generated/{}/{}", name, i);
    if (spec.type == Generator::moving_digits) {
      sample.label = static_cast<int>(i % digit_count);
      sample.input = film_digit(sample.label, input, own);
    } else if (spec.type == Generator::timing) {
      sample.label = static_cast<int>(i % output.size());
      sample.input = timing_spikes(spec, input, patterns.stream(sample.label), own);
    } else {
      sample.label = static_cast<int>(own.stream(0).bits(0) % output.size());
      if (input.kind == InputKind::events) {
        sample.input = random_spikes(spec.density, input, own.stream(1));
      } else {
        sample.numbers = random_numbers(input, own.stream(1));
      }
    }
  });
  return samples;
}

}  // namespace

Dataset generate_dataset(const GeneratorSpec& spec, const InputSpec& input, const Shape& output) {
  check(spec, input, output);
  const Random random(spec.seed, Purpose::generate);
  return {
      .train = generate_split("train", spec.train_samples, random.stream(0), spec, input, output),
      .test = generate_split("test", spec.test_samples, random.stream(1), spec, input, output)};
}

}  // namespace snn
