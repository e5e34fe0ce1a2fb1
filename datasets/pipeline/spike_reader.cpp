#include "datasets/pipeline/spike_reader.hpp"

#include <algorithm>

#include "datasets/formats/formats.hpp"

namespace snn {

SpikeReader::SpikeReader(const std::filesystem::path& path, const InputSpec& input,
                         const Destination& to)
    : SpikeReader(path, [&](int rows) { return open_events(path, input.read, rows); }, input, to) {}

SpikeReader::SpikeReader(const std::string& name, const std::function<DecoderPtr(int)>& open,
                         const InputSpec& input, const Destination& to)
    : events(name, open, input.preprocess, {grid_of(to.shape).height, grid_of(to.shape).width}),
      addresser(to, name) {}

bool SpikeReader::read(std::vector<TimedSpike>& spikes) {
  const std::span<const Event> block = events.next(tally.events);
  addresser.address(block, spikes, tally);
  return !block.empty();
}

std::span<const TimedSpike> between(std::span<const TimedSpike> spikes, std::int64_t from_us,
                                    std::int64_t to_us) {
  const auto first = std::ranges::lower_bound(spikes, from_us, {}, &TimedSpike::t_us);
  return {first, std::ranges::lower_bound(first, spikes.end(), to_us, {}, &TimedSpike::t_us)};
}

std::vector<Spike> shifted(std::span<const TimedSpike> spikes, std::int64_t origin_us) {
  std::vector<Spike> result(spikes.size());
  std::ranges::transform(spikes, result.begin(), [&](const TimedSpike& spike) {
    return Spike{static_cast<std::uint32_t>(spike.t_us - origin_us), spike.index};
  });
  return result;
}

BinCounter::BinCounter(const InputSpec& input, const Shape& shape)
    : bins_(bins_of(input)), taken_(input.sum_events ? 0 : shape.size()) {}

void BinCounter::count(const Sample& sample, std::int64_t steps, EventCounts& counts) {
  const Spike* first = sample.input.begin();
  const Spike* const end = sample.input.end();
  while (first != end) {
    const Index step = bins_.step(static_cast<double>(sample.start_us + first->t_us));
    if (step >= steps) break;
    const std::int64_t next_us = start_of_step(bins_, step + 1) - sample.start_us;
    const Spike* last = std::find_if(
        first + 1, end, [&](Spike s) { return std::cmp_greater_equal(s.t_us, next_us); });
    std::int64_t merged = 0;
    if (!taken_.empty()) {
      for (const Spike& spike : std::span(first, last)) {
        merged += taken_[spike.index] ? 1 : 0;
        taken_[spike.index] = true;
      }
      for (const Spike& spike : std::span(first, last)) taken_[spike.index] = false;
    }
    counts.merged += merged;
    counts.binned += last - first - merged;
    first = last;
  }
  counts.late += end - first;
}

}  // namespace snn
