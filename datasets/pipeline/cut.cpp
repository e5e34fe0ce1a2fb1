#include "datasets/pipeline/cut.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "snn/error.hpp"
#include "snn/format.hpp"

namespace snn {
namespace {

constexpr std::int64_t longest_sample_us = std::int64_t{1} << 32U;
// Limits on the slices of one recording.
constexpr double min_stride_steps = 0.1;
constexpr std::int64_t max_slices = 1'000'000;
constexpr std::int64_t max_repeated_events = 250'000'000;  // 2 GB.

std::int64_t microseconds(double ms) {
  return std::llround(std::clamp(ms * 1e3, 1.0, static_cast<double>(Clip::endless)));
}

void check_stride(double stride_ms, const InputSpec& input) {
  const double limit_ms = min_stride_steps * input.dt_ms;
  if (stride_ms >= limit_ms * (1 - 1e-9)) return;
  throw InputError(
      fmt::format("data.slice_stride_ms is {:g}, but the limit is a tenth of a step, {:g} ms\n"
                  "  Give it in milliseconds, such as {:g} for slices that overlap by half.",
                  stride_ms, limit_ms, input.steps * input.dt_ms / 2));
}

bool counts_from_origin(const Clip& clip, Start start, const TimeRange& times) {
  if (clip.always_file_clock) return false;
  const std::int64_t stated_us = clip.stop_us != Clip::endless ? clip.stop_us : clip.start_us;
  return start == Start::first_event || (is_unix_time(times.first_us) && !is_unix_time(stated_us));
}

class Cutter {
 public:
  Cutter(std::span<const TimedSpike> spikes, const InputSpec& input, const Shape& shape,
         const std::string& name)
      : spikes_(spikes),
        input_(input),
        name_(name),
        reach_us_(start_of_step(bins_of(input), input.steps)),
        counter_(input, shape) {}

  Sample cut(std::int64_t from_us, std::int64_t to_us, EventCounts& counts) {
    const auto all = between(spikes_, from_us, to_us);
    const auto part = between(all, from_us, from_us + longest_sample_us);
    if (part.size() < all.size() && all[part.size()].t_us - from_us < reach_us_) {
      throw InputError(fmt::format(
          "{}: has events {:.0f} minutes into a sample, but the limit is 71 minutes\n"
          "  Cut it with clips or data.slice, or play the file itself with snn-sim --whole.",
          name_, static_cast<double>(all.back().t_us - from_us) / 6e7));
    }
    used_.push_back(all);
    counts.late += std::ssize(all) - std::ssize(part);
    Sample sample{.input = shifted(part, from_us), .segment = {0, from_us, to_us}};
    counter_.count(sample, input_.steps, counts);
    return sample;
  }

  /// `end_us` is where the clip, or the recording within it, ends.
  std::vector<Sample> slice(std::int64_t from_us, std::int64_t end_us, std::int64_t stride_us,
                            EventCounts& counts) {
    const std::int64_t length = microseconds(input_.steps * input_.dt_ms);
    std::vector<std::int64_t> starts;
    for (std::int64_t at = from_us; true; at += stride_us) {
      const std::span<const TimedSpike> rest = between(spikes_, at, end_us);
      if (rest.empty()) break;
      if (const std::int64_t gap = rest.front().t_us - at - std::min(length, reach_us_); gap >= 0) {
        at += gap / stride_us * stride_us;
        continue;
      }
      if (!starts.empty() && end_us - at < length - length / 10) break;
      starts.push_back(at);
      count_slice(std::ssize(between(rest, at, at + length)));
    }
    std::vector<Sample> samples;
    for (const std::int64_t at : starts) {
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
  /// Refuses too many slices before they have taken any memory.
  void count_slice(std::int64_t events) {
    sliced_events_ += events;
    const bool too_many = ++slices_ > max_slices;
    if (!too_many && sliced_events_ - std::ssize(spikes_) <= max_repeated_events) return;
    throw InputError(
        fmt::format("{}: its slices pass the limit of {} for one recording\n"
                    "  Raise data.slice_stride_ms, or check input.time_unit.",
                    name_,
                    too_many ? format_count(max_slices, "slice")
                             : format_count(max_repeated_events, "repeated event")));
  }

  std::span<const TimedSpike> spikes_;
  const InputSpec& input_;
  const std::string& name_;
  std::int64_t reach_us_;  ///< The end of a sample's last step.
  std::int64_t slices_ = 0;
  std::int64_t sliced_events_ = 0;
  BinCounter counter_;
  std::vector<std::span<const TimedSpike>> used_;
};

}  // namespace

Cuts cut_recording(SpikeReader reader, const InputSpec& input,
                   std::span<const std::optional<Clip>> clips, std::optional<double> stride_ms) {
  if (stride_ms) check_stride(*stride_ms, input);
  reader.events.start_fingerprint();
  std::vector<TimedSpike> spikes;
  while (reader.read(spikes)) {
  }
  sort_by_time(spikes);

  const Preprocessor& file = reader.events;
  Cuts cuts{.samples = {},
            .tally = reader.tally,
            .times = file.times(),
            .warnings = file.info().warnings,
            .unit = file.unit()};
  if (stride_ms) cuts.unit.expect_slices();
  Cutter cutter(spikes, input, reader.addresser.shape(), reader.addresser.source());
  for (const std::optional<Clip>& given : clips) {
    const Clip clip = given.value_or(Clip{});
    const bool moves = !given || counts_from_origin(clip, input.preprocess.start, cuts.times);
    const std::int64_t origin_us = moves ? file.origin_us() : 0;
    const std::int64_t from_us = origin_us + clip.start_us;
    const std::int64_t to_us = origin_us + clip.stop_us;
    cuts.windows.push_back({from_us, to_us - 1});
    std::vector<Sample>& samples = cuts.samples.emplace_back();
    if (stride_ms) {
      samples = cutter.slice(from_us, std::min(to_us, cuts.times.last_us + 1),
                             microseconds(*stride_ms), cuts.tally.events);
    } else {
      samples.push_back(cutter.cut(from_us, to_us, cuts.tally.events));
      if (!given) samples.back().segment = {};
    }
    for (Sample& sample : samples) sample.segment = file.identify(sample.segment);
  }
  cutter.settle(cuts.tally.events);
  return cuts;
}

std::vector<Sample> slices_of(Sample whole, const InputSpec& input, double stride_ms) {
  check_stride(stride_ms, input);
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
      Cutter(spikes, input, input.shape, whole.name)
          .slice(0, spikes.back().t_us + 1, microseconds(stride_ms), counts);
  for (Sample& slice : slices) {
    Sample full = whole;  // It keeps the whole's segment, whose clock may have another origin.
    full.input = std::move(slice.input);
    full.slice = slice.slice;
    if (slice.slice > 0) {  // What was lost in reading counts once.
      full.outside = full.filtered = 0;
      full.warnings.clear();
    }
    slice = std::move(full);
  }
  return slices;
}

}  // namespace snn
