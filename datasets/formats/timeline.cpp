#include "datasets/formats/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "datasets/formats/decoder.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// The longest run of events with wrong times after which the clock is seen to resume.
constexpr std::int64_t longest_detour = 1024;

bool same_address(const Event& a, const Event& b) { return a.x == b.x && a.y == b.y && a.p == b.p; }

}  // namespace

Timeline::Timeline(std::string file, const StoredClock& clock)
    : file_(std::move(file)),
      clock_(clock),
      jitter_us_(
          static_cast<std::int64_t>(std::min<double>(clock_jitter_us, clock.period_us / 16))) {}

/// The period by which the clock has wrapped, if that leaves a short enough gap between the events.
std::optional<double> Timeline::wrap_between(std::int64_t from_us, std::int64_t to_us,
                                             double longest_gap_us) const {
  const auto fits = [&](double period_us, double gap_us) {
    const double gap = static_cast<double>(to_us - from_us) + period_us;
    return static_cast<double>(from_us) <= period_us && gap >= 0 && gap <= gap_us;
  };
  const double half_us = clock_.period_us / 2;
  if (fits(clock_.period_us, std::min(longest_gap_us, half_us))) return clock_.period_us;
  // Some drivers, such as libcaer, leave the sign bit unused.
  if (to_us >= 0 && fits(half_us, std::min(longest_gap_us, half_us / 1024))) return half_us;
  return std::nullopt;
}

/// A camera's buffers may still hold a few events when its clock is restarted for a recording.
std::size_t Timeline::count_stale(std::span<const Event> opening) const {
  std::size_t stale = 1;
  while (stale < opening.size() && opening[stale].t_us >= opening[stale - 1].t_us - jitter_us_)
    ++stale;
  if (3 * stale > opening.size()) return 0;
  const std::int64_t from_us = opening[stale - 1].t_us;
  const std::int64_t to_us = opening[stale].t_us;
  if (from_us - opening[0].t_us > (from_us - to_us) / 10) return 0;
  auto usual_gap_us = static_cast<double>(jitter_us_);
  for (std::size_t i = stale + 1; i < opening.size(); ++i) {
    const auto gap_us = static_cast<double>(opening[i].t_us - opening[i - 1].t_us);
    if (gap_us < clock_.period_us / 2) usual_gap_us = std::max(usual_gap_us, 4 * gap_us);
  }
  return wrap_between(from_us, to_us, usual_gap_us) ? 0 : stale;
}

void Timeline::check_order(std::span<const Event> opening) {
  std::size_t falls = 0;
  bool one_address = true;
  for (std::size_t i = 1; i < opening.size(); ++i) {
    const bool same = same_address(opening[i], opening[i - 1]);
    if (opening[i].t_us < opening[i - 1].t_us - jitter_us_) {
      falls += wrap_between(opening[i - 1].t_us, opening[i].t_us, clock_.period_us / 16) ? 0 : 1;
      // A table that lists one neuron after another starts again with each.
      if (!clock_.camera && i > 2 && one_address && !same) ordered_ = false;
    }
    one_address = one_address && same;
  }
  if (falls > (clock_.camera ? 2U : 0U)) ordered_ = false;
  if (!clock_.camera || falls < 4 || 100 * falls < opening.size()) return;
  const auto [first, last] = std::ranges::minmax(opening, {}, &Event::t_us);
  if (static_cast<double>(last.t_us - first.t_us) < clock_.period_us / 4) return;
  refuse_as_noise(
      file_,
      fmt::format("the times of its first {} events jump back {} times, between {} and {} us",
                  opening.size(), falls, first.t_us, last.t_us));
}

void Timeline::check_addresses(std::span<const Event> opening, const FileInfo& info) const {
  if (opening.size() >= fewest_repeats &&
      std::ranges::count(opening, opening[0]) == std::ssize(opening)) {
    refuse_as_noise(
        file_, fmt::format("its first {} events have one time and one address", opening.size()));
  }
  if (!info.sensor || opening.size() < 32) return;
  const auto outside = std::ranges::count_if(opening, [&](const Event& event) {
    return std::cmp_greater_equal(event.x, info.sensor->width) ||
           std::cmp_greater_equal(event.y, info.sensor->height);
  });
  if (4 * outside <= 3 * std::ssize(opening)) return;
  refuse_as_noise(
      file_, fmt::format("{} of its first {} events lie outside the {}x{} pixels of {}", outside,
                         opening.size(), info.sensor->width, info.sensor->height, info.format));
}

std::span<Event> Timeline::start(std::span<Event> opening, FileInfo& info) {
  if (opening.empty()) return opening;
  std::size_t stale = count_stale(opening);
  check_order(opening.subspan(stale));
  if (clock_.camera) check_addresses(opening, info);
  if (!ordered_) stale = 0;
  last_us_ = opening[stale].t_us;
  if (stale > 0 && clock_.camera) {
    info.warnings.push_back(fmt::format(
        "{}: its clock was restarted from {} us after {} left-over {}, which {} skipped", file_,
        opening[stale - 1].t_us, stale, stale == 1 ? "event" : "events",
        stale == 1 ? "was" : "were"));
  }
  for (Event& event : opening.first(stale)) event.t_us += clock_.offset_us;
  events_ = static_cast<std::int64_t>(stale);
  follow(opening.subspan(stale), info);
  return clock_.camera ? opening.subspan(stale) : opening;
}

void Timeline::jump_to(std::int64_t stored_us, std::int64_t event, FileInfo& info) {
  const std::optional<Jump> before = std::exchange(last_jump_, Jump{last_us_, shift_us_, event});
  if (before && event - before->event <= longest_detour &&
      std::abs(stored_us - before->stored_us) <= jitter_us_) {
    shift_us_ = before->shift_us;
    return;
  }
  const auto step_us = static_cast<double>(stored_us - last_us_);
  if (step_us > 0) {
    if (clock_.camera) longest_gap_us_ = std::max(longest_gap_us_, step_us);
    return;
  }
  const double gap_us = std::max(clock_.period_us / 16, 2 * longest_gap_us_);
  if (const std::optional<double> period_us = wrap_between(last_us_, stored_us, gap_us)) {
    shift_us_ += *period_us;
    info.free_clock = true;
  } else if (clock_.camera) {
    shift_us_ -= step_us;
    if (!std::exchange(restarted_, true)) {
      info.warnings.push_back(fmt::format(
          "{}: its clock falls from {} to {} us at event {}; the later events follow without a gap",
          file_, last_us_, stored_us, event));
    }
  } else if (shift_us_ == 0) {
    ordered_ = false;
  } else {
    throw InputError(fmt::format(
        "{}: its clock seems to wrap after {:.0f} us, but event {} is out of order, so that cannot "
        "be undone\n  Save the events in order of time, with 64-bit times.",
        file_, clock_.period_us, event));
  }
  if (shift_us_ > 0x1p53) {
    throw InputError(fmt::format(
        "{}: its times add up to over 285 years\n  The file is damaged; download or copy it again.",
        file_));
  }
}

void Timeline::follow(std::span<Event> events, FileInfo& info) {
  std::int64_t shift_us = clock_.offset_us + std::llround(shift_us_);
  std::int64_t last_us = last_us_;
  const std::int64_t jitter_us = jitter_us_;
#pragma GCC unroll 4
  for (Event& event : events) {
    // One comparison tests for a step of more than the jitter in either direction.
    const std::uint64_t step = static_cast<std::uint64_t>(event.t_us) - last_us + jitter_us;
    if (step > 2 * static_cast<std::uint64_t>(jitter_us) && ordered_) [[unlikely]] {
      last_us_ = last_us;
      jump_to(event.t_us, events_ + (&event - events.data()), info);
      shift_us = clock_.offset_us + std::llround(shift_us_);
    }
    last_us = event.t_us;
    event.t_us += shift_us;
  }
  last_us_ = last_us;
  events_ += std::ssize(events);
}

}  // namespace snn
