#include "datasets/pipeline/feed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "datasets/pipeline/account.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr std::int64_t batch_spikes = 1 << 19;

}  // namespace

SpikeFeed::SpikeFeed(const std::filesystem::path& path, const InputSpec& input)
    : input_(input), bins_(bins_of(input)), counter_(input, input.shape) {
  SpikeReader reader(path, input, input_of(input));
  for (std::size_t seen = 0; reader.read(waiting_); seen = waiting_.size()) {
    survey(std::span(waiting_).subspan(seen));
    if (spikes_ > batch_spikes) waiting_.clear();
  }
  require_mostly_inside(reader.tally, input_of(input), path.string());
  counts_ = reader.tally.events;
  warnings_ = reader.events.info().warnings;
  origin_us_ = reader.events.origin_us();
  unit_ = reader.events.unit();
  sort_by_time(waiting_);
  if (spikes_ > batch_spikes) reader_.emplace(path, input, input_of(input));
}

SpikeFeed::SpikeFeed(const Sample& sample, const InputSpec& input)
    : input_(input),
      bins_(bins_of(input)),
      counter_(input, input.shape),
      counts_{.read = std::ssize(sample.input) + sample.outside + sample.filtered,
              .cropped = sample.filtered,
              .outside = sample.outside},
      warnings_(sample.warnings),
      unit_(sample, input),
      source_(Origin::memory) {
  for (const Spike& spike : sample.input) {
    waiting_.push_back({sample.start_us + spike.t_us, spike.index});
  }
  survey(waiting_);
}

void SpikeFeed::survey(std::span<const TimedSpike> spikes) {
  for (const TimedSpike& spike : spikes) {
    range_.first_us = std::min(range_.first_us, spike.t_us);
    range_.last_us = std::max(range_.last_us, spike.t_us);
    if (spike.t_us >= 0) first_playable_us_ = std::min(first_playable_us_, spike.t_us);
    disorder_us_ = std::max(disorder_us_, range_.last_us - spike.t_us);
    if (spikes_ % batch_spikes == 0) {
      if (spikes_ > 0) shortest_batch_us_ = std::min(shortest_batch_us_, range_.last_us - mark_us_);
      mark_us_ = range_.last_us;
    }
    ++spikes_;
  }
}

void SpikeFeed::check(const std::string& name, std::int64_t steps) const {
  unit_.check(name, input_, source_);
  // No events were recorded. A silent clip may carry the count of those outside in its whole file.
  if (counts_.read == counts_.outside) return;
  const std::int64_t end_us = origin_us_ + start_of_step(bins_, steps);
  // An origin other than 0 is the first event.
  if ((origin_us_ == 0 ? first_playable_us_ : range_.first_us) < end_us) return;
  refuse_miss(name, explain_miss(range_, {origin_us_, end_us - 1}));
}

Sample SpikeFeed::take(int steps) {
  const std::int64_t from_us = origin_us_ + start_of_step(bins_, now_);
  const std::int64_t to_us = origin_us_ + start_of_step(bins_, now_ += steps);
  if (reader_ && latest_us_ < to_us + disorder_us_) {
    waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(next_));
    next_ = 0;
    while (reader_ && latest_us_ < to_us + disorder_us_) {
      const std::size_t seen = waiting_.size();
      if (!reader_->read(waiting_)) reader_.reset();
      for (const TimedSpike& spike : std::span(waiting_).subspan(seen)) {
        latest_us_ = std::max(latest_us_, spike.t_us);
      }
    }
    sort_by_time(waiting_);
  }
  const std::span<const TimedSpike> rest = std::span(waiting_).subspan(next_);
  const std::span<const TimedSpike> due = between(rest, from_us, to_us);
  if (!due.empty() && !std::in_range<std::uint32_t>(due.back().t_us - from_us)) {
    throw InputError(fmt::format(
        "cannot take {} steps at a time, which is over 71 minutes\n  Take fewer.", steps));
  }
  const std::ptrdiff_t early = due.data() - rest.data();
  counts_.unused += early;
  next_ += early + due.size();
  Sample sample{.input = shifted(due, from_us), .start_us = from_us - origin_us_};
  counter_.count(sample, now_, counts_);
  return sample;
}

std::int64_t SpikeFeed::steps() const {
  if (range_.empty() || range_.last_us < origin_us_) return 1;
  return bins_.step(static_cast<double>(range_.last_us - origin_us_)) + 1;
}

int SpikeFeed::longest_chunk() const {
  return static_cast<int>(
      std::clamp(static_cast<double>(shortest_batch_us_) / bins_.dt_us, 1.0, 1e9));
}

EventCounts SpikeFeed::counts() const {
  EventCounts counts = counts_;
  counts.late = spikes_ - counts.binned - counts.merged - counts.unused;
  return counts;
}

}  // namespace snn
