#include "datasets/pipeline/address.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <string>

#include "snn/error.hpp"

namespace snn {
namespace {

Shape enclosing(const Shape& a, const Shape& b) {
  return {std::max(a.channels, b.channels), std::max(a.height, b.height),
          std::max(a.width, b.width)};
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

}  // namespace

std::string_view to_string(Destination::Side side) {
  return side == Destination::Side::input ? "input" : "output";
}

Tally& Tally::operator+=(const Tally& other) {
  using C = EventCounts;
  for (const auto count : {&C::read, &C::repeated, &C::binned, &C::merged, &C::hot, &C::refractory,
                           &C::cropped, &C::outside, &C::late, &C::unused}) {
    events.*count += other.events.*count;
  }
  extent = enclosing(extent, other.extent);
  return *this;
}

void Addresser::require_one_polarity(std::span<const Event> events) {
  for (const Event& event : events) {
    if (!polarity_) polarity_ = event.p;
    if (event.p == *polarity_) continue;
    throw InputError(
        fmt::format("{}: has events of polarity {} and {}, but the {} ({}) has one channel\n  {}",
                    source_, std::min(*polarity_, event.p), std::max(*polarity_, event.p),
                    to_string(to_.side), to_string(to_.shape),
                    to_.side == Destination::Side::input
                        ? "Give the input a channel for each, or set input.merge_polarity to true."
                        : "Write the target with a single polarity."));
  }
}

void Addresser::address(std::span<const Event> events, std::vector<TimedSpike>& spikes,
                        Tally& tally) {
  const Shape grid = grid_of(to_.shape);
  const bool merge = grid.channels == 1 || to_.merge_polarity;
  Shape extent = tally.extent;
  std::size_t count = spikes.size();
  spikes.resize(count + events.size());
  for (const Event& event : events) {
    const int x = event.x;
    const int y = event.y;
    const int channel = merge ? 0 : event.p;
    extent = enclosing(extent, {event.p + 1, y + 1, x + 1});
    if (x >= grid.width || y >= grid.height || channel >= grid.channels) continue;
    spikes[count++] = {event.t_us,
                       static_cast<std::uint32_t>((y * grid.width + x) * grid.channels + channel)};
  }
  tally.events.outside += static_cast<std::int64_t>(spikes.size() - count);
  tally.extent = extent;
  spikes.resize(count);
  if (to_.shape.height * to_.shape.width == 1) require_one_row(extent, to_, source_);
  if (grid.channels == 1 && !to_.merge_polarity) require_one_polarity(events);
}

void sort_by_time(std::vector<TimedSpike>& spikes) {
  if (!std::ranges::is_sorted(spikes, {}, &TimedSpike::t_us)) {
    std::ranges::stable_sort(spikes, {}, &TimedSpike::t_us);
  }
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

std::vector<Spike> address_events(std::span<const Event> events, const InputSpec& input,
                                  const std::string& source) {
  std::vector<TimedSpike> timed;
  Tally tally;
  Addresser(input_of(input), source).address(events, timed, tally);
  std::vector<Spike> spikes(timed.size());
  std::ranges::transform(timed, spikes.begin(), [](const TimedSpike& spike) {
    return Spike{static_cast<std::uint32_t>(spike.t_us), spike.index};
  });
  sort_by_time(spikes);
  return spikes;
}

void require_mostly_inside(const Tally& tally, const Destination& to, std::string_view source) {
  const EventCounts& events = tally.events;
  const std::int64_t kept = events.read - events.hot - events.refractory - events.cropped;
  if (2 * events.outside <= kept) return;
  throw InputError(fmt::format(
      "{}: {} of {} events lie outside the {} ({}); they reach {}\n"
      "  Check that the network's {} has the shape of this data{}.",
      source, events.outside, kept, to_string(to.side), to_string(to.shape), describe(tally.extent),
      to_string(to.side), to.side == Destination::Side::input ? ", or crop or downsample it" : ""));
}

}  // namespace snn
