#include "datasets/pipeline/unit_evidence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "snn/error.hpp"

namespace snn {
namespace {

constexpr unsigned table_bits = 12;
constexpr std::int64_t min_ticks = 10;  // A few events may well lie close together.
constexpr std::int64_t min_ticks_to_judge_rate = 100;
constexpr double shortest_real_gap_us = 16;  // No pixel or channel keeps up 60 kHz.

double step_us(const InputSpec& input) { return 1e3 * input.dt_ms; }

/// Playing every input to its end is asked for by the largest number of steps.
bool has_length(const InputSpec& input) {
  return input.steps > 0 && input.steps < std::numeric_limits<int>::max();
}

/// A share of the sample's length, up to a limit: a long sample makes no recording doubtful.
double share_us(const InputSpec& input, double share, double max_us) {
  return has_length(input) ? std::min(share * input.steps * step_us(input), max_us) : 0;
}

/// A network with very short steps is meant for fast events.
double impossible_gap_us(const InputSpec& input) {
  return std::min(shortest_real_gap_us, step_us(input) / 50);
}

/// Only a sensor that is driven hard comes near this.
double unlikely_gap_us(const InputSpec& input) { return std::min(128.0, step_us(input) / 4); }

std::string describe_rate(double gap_us) {
  return fmt::format("most events come within {:g} us of another at the same address", gap_us);
}

}  // namespace

bool Pace::is_brief(const InputSpec& input) const {
  const double one_step_us =
      has_length(input) ? share_us(input, 0.1, step_us(input)) : step_us(input);
  return static_cast<double>(span_us) < std::max(one_step_us, share_us(input, 0.002, 1e4));
}

UnitEvidence::UnitEvidence(const Sample& sample, const InputSpec& input) {
  if (!sample.unit_assumed) return;
  // After downsampling, an input stands for many pixels, and may be as fast as all of them.
  const bool by_pixel = input.preprocess.downsample == Extent{};
  for (const Spike& spike : sample.input) {
    add_time(spike.t_us);
    if (by_pixel) add_gap(spike.t_us, spike.index);
  }
}

void UnitEvidence::add(std::span<const Event> events) {
  for (const Event& event : events) {
    add_time(event.t_us);
    add_gap(event.t_us, std::uint64_t{event.p} << 32U | std::uint64_t{event.y} << 16U | event.x);
  }
}

void UnitEvidence::add_time(std::int64_t t_us) {
  if (events_++ == 0) first_us_ = last_us_ = previous_us_ = t_us;
  ticks_ += t_us != previous_us_ ? 1 : 0;
  previous_us_ = t_us;
  first_us_ = std::min(first_us_, t_us);
  last_us_ = std::max(last_us_, t_us);
}

void UnitEvidence::add_gap(std::int64_t t_us, std::uint64_t address) {
  if (latest_.empty()) latest_.resize(std::size_t{1} << table_bits);
  Latest& latest = latest_[address * 0x9e3779b97f4a7c15U >> (64 - table_bits)];
  if (latest.address == address) {
    ++gaps_[std::bit_width(static_cast<std::uint64_t>(std::abs(t_us - latest.t_us)))];
  }
  latest = {t_us, address};
}

bool UnitEvidence::is_crowded(double gap_us, double share) const {
  std::int64_t close = 0;
  for (int bits = 1; bits < std::ssize(gaps_) && std::ldexp(1.0, bits) <= gap_us; ++bits) {
    close += gaps_[bits];
  }
  // Simulators give several events one time, so those say nothing about the unit.
  return static_cast<double>(close) > share * static_cast<double>(events_ - gaps_[0]);
}

void UnitEvidence::check(const std::string& name, const InputSpec& input, Origin origin) const {
  if (ticks_ < min_ticks) return;
  const std::int64_t span_us = pace().span_us;
  const bool is_short = static_cast<double>(span_us) < share_us(input, 0.01, 1e5);
  if (pace().is_brief(input) || (is_short && is_crowded(step_us(input) / 2))) {
    refuse_unit(name, describe_span("it", span_us, input), origin);
  }
  if (ticks_ < min_ticks_to_judge_rate) return;
  if (is_crowded(impossible_gap_us(input))) {
    refuse_unit(name, describe_rate(impossible_gap_us(input)), origin);
  }
  const bool may_be_longer = sliced_ || static_cast<double>(span_us) < share_us(input, 0.5, 1e6);
  if (may_be_longer && is_crowded(unlikely_gap_us(input), 2.0 / 3)) {
    refuse_unit(name, describe_rate(unlikely_gap_us(input)), origin);
  }
}

void UnitEvidence::check_start(const std::string& name, const InputSpec& input) const {
  if (ticks_ >= 10 * min_ticks_to_judge_rate && is_crowded(impossible_gap_us(input))) {
    refuse_unit(name, describe_rate(impossible_gap_us(input)), Origin::file);
  }
}

std::string describe_span(const std::string& subject, std::int64_t span_us,
                          const InputSpec& input) {
  return fmt::format("{} lasts {:g} ms, and a {} lasts {:g} ms", subject,
                     static_cast<double>(span_us) / 1e3, has_length(input) ? "sample" : "step",
                     (has_length(input) ? input.steps : 1) * input.dt_ms);
}

void refuse_unit(const std::string& name, const std::string& found, Origin origin) {
  throw InputError(fmt::format(
      "{}: the unit of time is ambiguous. In microseconds, {}\n  {}", name, found,
      origin == Origin::file
          ? "Set input.time_unit, or pass --time-unit: ms if the times are milliseconds, ns if "
            "nanoseconds, or else us."
          : "Events in memory are always in microseconds, so multiply milliseconds by 1000. If "
            "these are microseconds, set input.time_unit to us."));
}

}  // namespace snn
