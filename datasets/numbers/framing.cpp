#include "datasets/numbers/framing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "datasets/files/limits.hpp"
#include "datasets/numbers/resize.hpp"

namespace snn {

InputSpec before_framing(InputSpec input) {
  if (input.frames == Framing::none) return input;
  input.shape = shape_before_resizing(input);
  input.frames = Framing::none;
  input.sum_events = true;
  return input;
}

InputSpec reading_for_frames(InputSpec input) {
  if (input.frames == Framing::none) return input;
  input.steps = std::numeric_limits<int>::max();
  input.dt_ms = 1;
  return before_framing(std::move(input));
}

void make_frames(Sample& sample, const InputSpec& input) {
  if (input.frames == Framing::none || input.kind != InputKind::events) return;
  const Shape sensor = shape_before_resizing(input);
  const std::size_t pixels = std::size_t{1} * sensor.height * sensor.width;
  limits::check(sample.name, std::min<double>(1.0 * input.steps * sensor.channels * pixels, 1e18),
                limits::sample_numbers, "numbers in its frames");
  const SpikeList spikes = std::exchange(sample.input, {});
  sample.framed.binned = std::ssize(spikes);
  sample.framed.outside = sample.outside;
  sample.framed.read = sample.framed.binned + sample.framed.dropped();
  const auto position = [&](std::size_t i) -> std::size_t {
    return input.frames == Framing::by_count ? i : spikes[i].t_us - spikes.front().t_us;
  };
  // Each frame gets an equal, whole number of events or microseconds, and the last also the rest.
  const std::size_t total = input.frames == Framing::by_count || spikes.empty()
                                ? spikes.size()
                                : position(spikes.size() - 1);
  const std::size_t each = total / input.steps;
  const std::size_t last = input.steps - 1;
  std::vector<float> counts(pixels * sensor.channels * input.steps);
  for (std::size_t i = 0; i < spikes.size(); ++i) {
    const std::size_t frame = each > 0 ? std::min(position(i) / each, last) : last;
    const std::size_t channel = spikes[i].index % sensor.channels;
    ++counts[(frame * sensor.channels + channel) * pixels + spikes[i].index / sensor.channels];
  }
  sample.numbers = {{.shape = input.shape, .steps = input.steps},
                    resized(std::move(counts), extent_of(sensor), extent_of(input.shape))};
}

}  // namespace snn
