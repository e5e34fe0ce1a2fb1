#include "datasets/pipeline/cut.hpp"

#include <algorithm>
#include <cmath>

namespace snn {
namespace {

constexpr std::int64_t longest_sample_us = std::int64_t{1} << 32U;

std::int64_t microseconds(double ms) {
  return std::llround(std::clamp(ms * 1e3, 1.0, static_cast<double>(longest_sample_us)));
}

bool counts_from_origin(const Clip& clip, Start start, const TimeRange& times) {
  if (clip.always_file_clock) return false;
  const std::int64_t stated_us = clip.stop_us != Clip::endless ? clip.stop_us : clip.start_us;
  return start == Start::first_event || (is_unix_time(times.first_us) && !is_unix_time(stated_us));
}

class Cutter {
 public:
  Cutter(std::span<const TimedSpike> spikes, const InputSpec& input, const Shape& shape)
      : spikes_(spikes), input_(input), counter_(input, shape) {}

  Sample cut(std::int64_t from_us, std::int64_t to_us, EventCounts& counts) {
    const auto part = between(spikes_, from_us, std::min(to_us, from_us + longest_sample_us));
    used_.push_back(part);
    Sample sample{.input = shifted(part, from_us), .segment = {0, from_us, to_us}};
    counter_.count(sample, input_.steps, counts);
    return sample;
  }

  /// `end_us` is where the clip, or the recording within it, ends.
  std::vector<Sample> slice(std::int64_t from_us, std::int64_t end_us, std::int64_t stride_us,
                            EventCounts& counts) {
    const std::int64_t length = microseconds(input_.steps * input_.dt_ms);
    std::vector<Sample> samples;
    for (std::int64_t at = from_us; true; at += stride_us) {
      const std::span<const TimedSpike> rest = between(spikes_, at, end_us);
      if (rest.empty()) break;
      if (const std::int64_t gap = rest.front().t_us - at - length; gap >= 0) {
        at += gap / stride_us * stride_us;
        continue;
      }
      if (!samples.empty() && end_us - at < length - length / 10) break;
      samples.push_back(cut(at, std::min(at + length, end_us), counts));
      samples.back().slice = static_cast<int>(samples.size()) - 1;
    }
    if (samples.empty()) samples.push_back({.segment = {0, from_us, from_us}});
    return samples;
  }

  /// Counts the spikes that are in no sample, and those that are in several.
  void settle(EventCounts& counts) {
    std::ranges::sort(used_, {}, [](auto part) { return part.data(); });
    std::int64_t distinct = 0;
    const TimedSpike* reached = spikes_.data();
    for (const std::span<const TimedSpike> part : used_) {
      const TimedSpike* end = part.data() + part.size();
      const std::int64_t fresh = std::max<std::int64_t>(end - std::max(reached, part.data()), 0);
      distinct += fresh;
      counts.repeated += std::ssize(part) - fresh;
      reached = std::max(reached, end);
    }
    counts.unused += std::ssize(spikes_) - distinct;
  }

 private:
  std::span<const TimedSpike> spikes_;
  const InputSpec& input_;
  BinCounter counter_;
  std::vector<std::span<const TimedSpike>> used_;
};

}  // namespace

Cuts cut_recording(const std::filesystem::path& path, const InputSpec& input, const Destination& to,
                   std::span<const std::optional<Clip>> clips, std::optional<double> stride_ms) {
  return cut_recording(SpikeReader(path, input, to), input, to, clips, stride_ms);
}

Cuts cut_recording(SpikeReader reader, const InputSpec& input, const Destination& to,
                   std::span<const std::optional<Clip>> clips, std::optional<double> stride_ms) {
  std::vector<TimedSpike> spikes;
  while (reader.read(spikes)) {
  }
  sort_by_time(spikes);

  const Preprocessor& file = reader.events;
  Cuts cuts{.samples = {},
            .tally = reader.tally,
            .times = file.times(),
            .warnings = file.info().warnings};
  Cutter cutter(spikes, input, to.shape);
  for (const std::optional<Clip>& given : clips) {
    const Clip clip = given.value_or(Clip{});
    const bool moves = !given || counts_from_origin(clip, input.preprocess.start, cuts.times);
    const std::int64_t origin_us = moves ? file.origin_us() : 0;
    const std::int64_t from_us = origin_us + clip.start_us;
    const std::int64_t to_us = origin_us + clip.stop_us;
    std::vector<Sample>& samples = cuts.samples.emplace_back();
    if (stride_ms) {
      samples = cutter.slice(from_us, std::min(to_us, cuts.times.last_us + 1),
                             microseconds(*stride_ms), cuts.tally.events);
    } else {
      samples.push_back(cutter.cut(from_us, to_us, cuts.tally.events));
      if (!given) samples.back().segment = {};
    }
    for (Sample& sample : samples) sample.segment.recording = file.fingerprint();
  }
  cutter.settle(cuts.tally.events);
  return cuts;
}

std::vector<Sample> slices_of(Sample whole, const InputSpec& input, double stride_ms) {
  const Segment segment = whole.segment;
  const bool is_part = segment.from_us != Segment{}.from_us;
  const bool is_slice =
      is_part && segment.to_us - segment.from_us <= microseconds(input.steps * input.dt_ms);
  if (is_slice || whole.input.empty()) return {std::move(whole)};

  std::vector<TimedSpike> spikes;
  for (const Spike& spike : std::exchange(whole.input, {}))
    spikes.push_back({spike.t_us, spike.index});
  EventCounts counts;
  std::vector<Sample> slices =
      Cutter(spikes, input, input.shape)
          .slice(0, spikes.back().t_us + 1, microseconds(stride_ms), counts);
  for (Sample& slice : slices) {
    Sample full = whole;  // It keeps the whole's segment, whose clock may have another origin.
    full.input = std::move(slice.input);
    full.slice = slice.slice;
    if (slice.slice > 0) full.outside = 0;
    slice = std::move(full);
  }
  return slices;
}

}  // namespace snn
