#include "datasets/pipeline/live_feed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "datasets/formats/formats.hpp"
#include "datasets/pipeline/account.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"
#include "snn/simulator.hpp"

namespace snn {
namespace {

constexpr std::size_t max_held = 1U << 25U;
constexpr std::int64_t events_to_judge_shape = 1000;

SpikeReader open_live(ByteStream bytes, const std::string& format, const InputSpec& input) {
  if (input.preprocess.hot_pixel_hz > 0) {
    bytes.fail(
        "hot pixels are found from a whole recording, which a stream is not\n"
        "  Pass --hot-pixel-hz 0; --refractory-ms also tames them.");
  }
  const std::string name = bytes.name();
  const auto open = [&](int rows) {
    return open_live_events(std::move(bytes), format, input.read, rows);
  };
  return {name, open, input, input_of(input)};
}

}  // namespace

LiveFeed::LiveFeed(ByteStream bytes, const std::string& format, const InputSpec& input)
    : name_(bytes.name()),
      input_(input),
      bins_(bins_of(input)),
      counter_(input, input.shape),
      reader_(open_live(std::move(bytes), format, input)) {}

const TimedSpike* LiveFeed::peek() {
  while (next_ == arrived_.size() && !ended_) {
    arrived_.clear();
    next_ = 0;
    ended_ = !reader_.read(arrived_);
    if (!origin_us_) origin_us_ = reader_.events.origin_us();
    for (TimedSpike& spike : arrived_) spike.t_us -= *origin_us_;
    if (!first_us_ && !arrived_.empty()) first_us_ = arrived_[0].t_us;
    if (!shape_checked_ && (ended_ || counts().read >= events_to_judge_shape)) {
      require_mostly_inside(reader_.tally, input_of(input_), name_);
      shape_checked_ = true;
    }
    if (now_ == 0) check_times();
  }
  return next_ < arrived_.size() ? &arrived_[next_] : nullptr;
}

/// Judges what has arrived before the first steps are played.
void LiveFeed::check_times() const {
  const Preprocessor& events = reader_.events;
  if (!ended_) {
    events.unit().check_start(name_, input_);
    return;
  }
  events.unit().check(name_, input_, Origin::file);
  if (counts().read == 0 || !held_.empty()) return;
  const TimeRange window{*origin_us_, *origin_us_ + start_of_step(bins_, input_.steps) - 1};
  refuse_miss(name_, explain_miss(first_us_ ? events.times() : TimeRange{}, window));
}

void LiveFeed::hold(TimedSpike spike, std::int64_t from_us) {
  EventCounts& counts = reader_.tally.events;
  if (spike.t_us < from_us) {
    ++(spike.t_us < 0 ? counts.unused : counts.late);
    return;
  }
  if (held_.size() == max_held) {
    throw InputError(
        fmt::format("{}: over {} events have come since {} us, and their clock hardly moves\n"
                    "  Check --time-unit and --columns, or lower --window-ms.",
                    name_, max_held, from_us));
  }
  reordered_ += spike.t_us < latest_us_ ? 1 : 0;
  latest_us_ = std::max(latest_us_, spike.t_us);
  held_.push_back(spike);
}

/// A clock that leaps would have years of silence played.
void LiveFeed::require_near(const TimedSpike& spike) const {
  const std::int64_t step = bins_.step(static_cast<double>(spike.t_us));
  if (step - now_ <= max_played_steps) return;
  throw InputError(fmt::format(
      "{}: after step {}, its next event is in step {}; the limit for a silence is {} steps\n"
      "  Pass --start first_event, or the right --time-unit.",
      name_, now_, step, format_count(max_played_steps)));
}

int LiveFeed::gather(int steps) {
  const std::int64_t from_us = start_of_step(bins_, now_);
  const std::int64_t to_us = start_of_step(bins_, now_ + steps);
  held_.clear();
  const TimedSpike* spike = nullptr;
  for (; (spike = peek()) != nullptr && spike->t_us < to_us; ++next_) hold(*spike, from_us);
  sort_by_time(held_);
  if (spike != nullptr) {
    require_near(*spike);
    return steps;
  }
  return held_.empty() ? 0
                       : static_cast<int>(bins_.step(static_cast<double>(latest_us_)) + 1 - now_);
}

Sample LiveFeed::take(int steps) {
  const std::int64_t from_us = start_of_step(bins_, now_);
  const std::int64_t to_us = start_of_step(bins_, now_ += steps);
  Sample sample{.input = shifted(between(held_, from_us, to_us), from_us), .start_us = from_us};
  counter_.count(sample, now_, reader_.tally.events);
  return sample;
}

}  // namespace snn
