#include "datasets/pipeline/account.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/bins.hpp"
#include "core/spec.hpp"
#include "snn/error.hpp"

namespace snn {

std::string SomeFiles::describe() const {
  return count > 1 ? fmt::format("{} and {} more", first, count - 1) : first;
}

void Account::add(const std::string& file, const Cuts& cuts, const InputSpec& input) {
  tally_ += cuts.tally;
  if (cuts.tally.events.outside > 0) cropped_.add(file);
  for (const std::string& warning : cuts.warnings) remarks_.add(warning);
  const std::int64_t end_us = start_of_step(bins_of(input), input.steps);
  for (const std::vector<Sample>& samples : cuts.samples) {
    const SpikeList& spikes = samples.front().input;
    if (!spikes.empty() && std::cmp_less(spikes.front().t_us, end_us)) continue;
    if (silent_.count == 0) first_silent_ = cuts.times;
    silent_.add(file);
  }
  has_second_step_ =
      has_second_step_ ||
      (!cuts.times.empty() &&
       static_cast<double>(cuts.times.last_us - cuts.times.first_us) >= 2e3 * input.dt_ms);
}

void Account::add(const Sample& sample, const InputSpec& input) {
  from_memory_ = true;
  const SpikeList& spikes = sample.input;
  const std::int64_t end_us = start_of_step(bins_of(input), input.steps);
  const std::int64_t late = std::ranges::count_if(
      spikes, [&](const Spike& spike) { return std::cmp_greater_equal(spike.t_us, end_us); });
  Cuts cuts{.samples = {{Sample()}}, .tally = {}, .times = {}, .warnings = {}};
  cuts.tally.events = {.read = std::ssize(spikes) + sample.outside,
                       .binned = std::ssize(spikes) - late,
                       .outside = sample.outside,
                       .late = late};
  if (!spikes.empty()) {
    cuts.samples[0][0].input = {spikes.front()};
    cuts.times = {spikes.front().t_us, spikes.back().t_us};
  }
  add(sample.name, cuts, input);
}

Account& Account::operator+=(const Account& other) {
  tally_ += other.tally_;
  if (silent_.count == 0) first_silent_ = other.first_silent_;
  cropped_.add(other.cropped_.first, other.cropped_.count);
  silent_.add(other.silent_.first, other.silent_.count);
  remarks_.add(other.remarks_.first, other.remarks_.count);
  has_second_step_ = has_second_step_ || other.has_second_step_;
  return *this;
}

void Account::report(const Destination& to, const InputSpec& input,
                     std::vector<std::string>& warnings) const {
  require_mostly_inside(tally_, to, cropped_.describe());
  const EventCounts& events = tally_.events;
  const bool is_input = to.side == Destination::Side::input;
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
  if (!is_input) return;  // Silence is a fair target.
  if (silent_.count > 0) {
    std::string problem = fmt::format("no events reach the network from {}", silent_.describe());
    if (events.binned == 0 && events.late + events.unused == 0 && events.dropped() > 0) {
      throw InputError(problem +
                       "\n  Preprocessing drops them all; check input.crop and the filters.");
    }
    if (!first_silent_.empty() && events.late + events.unused > 0) {
      problem += fmt::format(
          ", whose events lie from {} to {} us\n"
          "  Check {}, or set input.start to first_event.",
          first_silent_.first_us, first_silent_.last_us,
          from_memory_ ? "that times are in us" : "the times of clips and input.time_unit");
    }
    if (events.binned == 0 && events.late + events.unused > 0) throw InputError(problem);
    warnings.push_back(problem);
  }
  if (!has_second_step_ && events.binned + events.merged >= 100 && input.steps > 2) {
    warnings.push_back(fmt::format("no recording lasts two steps. If times are not in us, {}.",
                                   from_memory_ ? "convert them" : "set input.time_unit"));
  }
}

}  // namespace snn
