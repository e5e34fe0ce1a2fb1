#include "datasets/generate/generate.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstddef>
#include <string_view>

#include "core/random.hpp"
#include "core/spec.hpp"
#include "datasets/generate/glyphs.hpp"
#include "datasets/generate/moving_digits.hpp"
#include "datasets/generate/timing.hpp"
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
      sample.input = random_spikes(spec.density, input, own.stream(1));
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
