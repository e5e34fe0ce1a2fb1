#include "datasets/pipeline/account.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/bins.hpp"
#include "snn/error.hpp"

namespace snn {

std::string SomeFiles::describe() const {
  return count > 1 ? fmt::format("{} and {} more", first, count - 1) : first;
}

std::string explain_miss(const TimeRange& times, const TimeRange& window) {
  if (times.empty()) {
    return "\n  Preprocessing drops them all; check input.crop and the filters, or leave it out.";
  }
  return fmt::format(
      ": the events lie from {} to {} us, and the sample from {} to {} us\n"
      "  If the clock starts elsewhere, set input.start to first_event or pass --start first_event."
      "\n  Otherwise check input.time_unit, the sample's length and any clips, or leave it out.",
      times.first_us, times.last_us, window.first_us, window.last_us + 1);
}

void refuse_miss(const std::string& names, const std::string& explanation) {
  throw InputError(fmt::format("no events reach the network from {}{}", names, explanation));
}

void Account::add(const std::string& file, const Cuts& cuts, const InputSpec& input) {
  tally_ += cuts.tally;
  if (cuts.tally.events.outside > 0) cropped_.add(file);
  for (const std::string& warning : cuts.warnings) remarks_.add(warning);
  add_unit(file, cuts.unit, input);
  add_clips(file, cuts, input);
}

/// A clip without events is silence that was recorded, if events come both before and after it.
void Account::add_clips(const std::string& file, const Cuts& cuts, const InputSpec& input) {
  const EventCounts& events = cuts.tally.events;
  const std::int64_t end_us = start_of_step(bins_of(input), input.steps);
  const bool any_kept = events.binned + events.late + events.unused > 0;
  for (std::size_t i = 0; i < cuts.samples.size(); ++i) {
    const SpikeList& spikes = cuts.samples[i].front().input;
    if (!spikes.empty() && std::cmp_less(spikes.front().t_us, end_us)) continue;
    TimeRange window = cuts.windows[i];
    const bool enclosed =
        cuts.times.first_us < window.first_us && window.last_us < cuts.times.last_us;
    if (events.read == 0 || (spikes.empty() && enclosed && events.binned > 0)) {
      silent_.add(file);
      continue;
    }
    TimeRange times = any_kept ? cuts.times : TimeRange{};
    if (!spikes.empty()) {
      times = {window.first_us + spikes.front().t_us, window.first_us + spikes.back().t_us};
    }
    window.last_us = std::min(window.last_us, window.first_us + end_us - 1);
    add_miss(file, explain_miss(times, window));
  }
}

void Account::add(const Sample& sample, const InputSpec& input) {
  origin_ = Origin::memory;
  const SpikeList& spikes = sample.input;
  const std::int64_t end_us = start_of_step(bins_of(input), input.steps);
  const std::int64_t in_time =
      std::partition_point(spikes.begin(), spikes.end(),
                           [&](Spike spike) { return std::cmp_less(spike.t_us, end_us); }) -
      spikes.begin();
  tally_ += {.events = {.read = std::ssize(spikes) + sample.outside + sample.filtered,
                        .binned = in_time,
                        .cropped = sample.filtered,
                        .outside = sample.outside,
                        .late = std::ssize(spikes) - in_time},
             .extent = {}};
  if (sample.outside > 0) cropped_.add(sample.name);
  for (const std::string& warning : sample.warnings) remarks_.add(warning);
  add_unit(sample.name, {sample, input}, input);
  if (in_time > 0) return;
  if (!spikes.empty()) {
    add_miss(sample.name, explain_miss({spikes.front().t_us, spikes.back().t_us}, {0, end_us - 1}));
  } else if (sample.filtered > 0) {
    add_miss(sample.name, explain_miss({}, {}));
  } else {
    silent_.add(sample.name);
  }
}

void Account::add_unit(const std::string& name, const UnitEvidence& unit, const InputSpec& input) {
  unit.check(name, input, origin_);
  const Pace pace = unit.pace();
  if (pace.ticks > 0) unitless_.add(name);
  pace_ = {std::max(pace_.span_us, pace.span_us), pace_.ticks + pace.ticks};
}

void Account::add_miss(const std::string& name, const std::string& explanation) {
  if (missed_.count == 0) first_miss_ = explanation;
  missed_.add(name);
}

Account& Account::operator+=(const Account& other) {
  tally_ += other.tally_;
  if (missed_.count == 0) first_miss_ = other.first_miss_;
  for (const auto files : {&Account::cropped_, &Account::remarks_, &Account::silent_,
                           &Account::missed_, &Account::unitless_}) {
    (this->*files).add((other.*files).first, (other.*files).count);
  }
  pace_ = {std::max(pace_.span_us, other.pace_.span_us), pace_.ticks + other.pace_.ticks};
  return *this;
}

void Account::report(const Destination& to, const InputSpec& input,
                     std::vector<std::string>& warnings) const {
  require_mostly_inside(tally_, to, cropped_.describe());
  // Recordings with too few events to be judged alone are judged together.
  constexpr std::int64_t min_ticks_together = 30;
  if (pace_.ticks >= min_ticks_together && pace_.is_brief(input)) {
    refuse_unit(unitless_.describe(), describe_span("the longest", pace_.span_us, input), origin_);
  }
  const EventCounts& events = tally_.events;
  const bool is_input = to.side == Destination::Side::input;
  // Whole nanoseconds make a recording 1,000 times too long.
  constexpr std::int64_t min_late = 1000;
  if (origin_ == Origin::file && unitless_.count > 0 && events.late >= min_late &&
      events.late > 50 * (events.binned + events.merged)) {
    refuse_unit(unitless_.describe(), describe_span("the longest", pace_.span_us, input), origin_);
  }
  if (missed_.count > 0 && is_input) refuse_miss(missed_.describe(), first_miss_);
  if (missed_.count > 0 && events.binned == 0) {  // A single target may well come late.
    throw InputError(fmt::format(
        "{}: none of the target's spikes lie within the sample's {:g} ms\n"
        "  A target's times count from 0. Check input.time_unit; an empty file asks for silence.",
        missed_.describe(), input.steps * input.dt_ms));
  }
  const auto share = [&](std::int64_t count) {
    const std::int64_t all = events.read + events.repeated;
    return fmt::format("{} of {} {} events ({:.3g}%)", count, all, is_input ? "input" : "target",
                       100.0 * static_cast<double>(count) / static_cast<double>(all));
  };
  if (remarks_.count > 0) {
    warnings.push_back(remarks_.first + (remarks_.count > 1
                                             ? fmt::format(" ({} more like it)", remarks_.count - 1)
                                             : ""));
  }
  if (events.outside > 0) {
    warnings.push_back(fmt::format("{} lie outside the {} ({}) and were dropped, in {}",
                                   share(events.outside), to_string(to.side), to_string(to.shape),
                                   cropped_.describe()));
  }
  if (events.late > 0) {
    warnings.push_back(fmt::format("{} come after the sample's {:g} ms and are not used",
                                   share(events.late), input.steps * input.dt_ms));
  }
  if (is_input && silent_.count > 0) {  // Silence is a fair target.
    warnings.push_back(fmt::format("{}: a recording or clip has no events, and is taken as silence",
                                   silent_.describe()));
  }
}

}  // namespace snn
