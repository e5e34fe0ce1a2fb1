#include "datasets/address.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <string>
#include <utility>

#include "core/spec.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

bool is_flat(const Shape& shape) { return shape.height == 1 && shape.width == 1; }

Shape enclosing(const Shape& a, const Shape& b) {
  return {std::max(a.channels, b.channels), std::max(a.height, b.height),
          std::max(a.width, b.width)};
}

Shape extent_of(std::span<const Event> events) {
  Shape extent;
  for (const Event& event : events) {
    extent = enclosing(extent, {event.p + 1, event.y + 1, event.x + 1});
  }
  return extent;
}

std::string describe(const Shape& extent) {
  return fmt::format("x = {}, y = {}, channel {}", extent.width - 1, extent.height - 1,
                     extent.channels - 1);
}

void require_one_row(const Shape& extent, const Destination& to, std::string_view source) {
  if (extent.height == 1) return;
  throw InputError(fmt::format(
      "{}: the events are 2-D (up to {}), but the {} is a flat row of {} neurons\n"
      "  Give the {} the sensor's channels, height and width.",
      source, describe(extent), to_string(to.side), to.shape.size(), to_string(to.side)));
}

void require_one_polarity(std::span<const Event> events, const Destination& to,
                          std::string_view source) {
  const auto other =
      std::ranges::find_if(events, [&](const Event& e) { return e.p != events[0].p; });
  if (other == events.end()) return;
  throw InputError(
      fmt::format("{}: has events of polarity {} and {}, but the {} ({}) has one channel\n  {}",
                  source, std::min(events[0].p, other->p), std::max(events[0].p, other->p),
                  to_string(to.side), to_string(to.shape),
                  to.side == Destination::Side::input
                      ? "Give the input a channel for each, or set input.merge_polarity to true."
                      : "Write the target with a single polarity."));
}

}  // namespace

std::string_view to_string(Destination::Side side) {
  return side == Destination::Side::input ? "input" : "output";
}

Tally& Tally::operator+=(const Tally& other) {
  events += other.events;
  outside += other.outside;
  extent = enclosing(extent, other.extent);
  return *this;
}

// A radix sort, low digits first: comparing would take longer than making the spikes does.
void sort_by_time(std::vector<Spike>& spikes) {
  if (std::ranges::is_sorted(spikes, {}, &Spike::t_us)) return;
  constexpr unsigned digit_bits = 9;
  constexpr unsigned radix = 1U << digit_bits;
  const std::uint64_t latest = std::ranges::max(spikes, {}, &Spike::t_us).t_us;
  std::vector<Spike> sorted(spikes.size());
  for (unsigned shift = 0; latest >> shift != 0; shift += digit_bits) {
    const auto digit = [&](const Spike& spike) { return (spike.t_us >> shift) % radix; };
    std::array<std::size_t, radix + 1> next{};
    for (const Spike& spike : spikes) ++next[digit(spike) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (const Spike& spike : spikes) sorted[next[digit(spike)]++] = spike;
    spikes.swap(sorted);
  }
}

SpikeTrain address_events(std::span<const Event> events, const Destination& to,
                          std::string_view source) {
  SpikeTrain train;
  train.tally.events = std::ssize(events);
  train.tally.extent = extent_of(events);
  if (is_flat(to.shape)) require_one_row(train.tally.extent, to, source);

  // {n, 1, 1} and one row of n pixels number their neurons alike.
  const Shape grid = is_flat(to.shape) ? Shape{1, 1, to.shape.channels} : to.shape;
  if (grid.channels == 1 && !to.merge_polarity) require_one_polarity(events, to, source);
  const bool merge = grid.channels == 1 || to.merge_polarity;

  train.spikes.reserve(events.size());
  for (const Event& event : events) {
    const int channel = merge ? 0 : event.p;
    if (std::cmp_greater_equal(event.x, grid.width) ||
        std::cmp_greater_equal(event.y, grid.height) || channel >= grid.channels) {
      ++train.tally.outside;
      continue;
    }
    if (!std::in_range<std::uint32_t>(event.t_us)) {
      throw InputError(fmt::format("{}: an event at {} us; a sample lasts from 0 to 71 minutes",
                                   source, event.t_us));
    }
    const int index = (event.y * grid.width + event.x) * grid.channels + channel;
    train.spikes.push_back(
        {static_cast<std::uint32_t>(event.t_us), static_cast<std::uint32_t>(index)});
  }
  sort_by_time(train.spikes);
  return train;
}

void require_mostly_inside(const Tally& tally, const Destination& to, std::string_view source) {
  if (2 * tally.outside <= tally.events) return;
  throw InputError(
      fmt::format("{}: {} of {} events lie outside the {} ({}); they reach {}\n"
                  "  Check that the network's {} has the shape of this data.",
                  source, tally.outside, tally.events, to_string(to.side), to_string(to.shape),
                  describe(tally.extent), to_string(to.side)));
}

}  // namespace snn
