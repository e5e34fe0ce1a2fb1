// The hash by which a recording is recognized, whatever its file is called.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/random.hpp"
#include "snn/event.hpp"

namespace snn {

/// Sums of hash(address) * time^k over the events, for k from 0 to 3. The order of the events does
/// not matter, and the sums can be moved to another time 0 once the first event is known.
/// Checkpoints store the result: it must never change.
class Fingerprint {
 public:
  void add(std::uint64_t when, std::uint64_t where) {
    const std::uint64_t weight = hash_.bits(where) | 1U;
    s0_ += weight;
    s1_ += weight * when;
    s2_ += weight * when * when;
    s3_ += weight * when * when * when;
    ++count_;
  }
  void add(std::span<const Event> events) {
    Fingerprint sums = *this;  // A copy cannot alias the times, so it stays in registers.
    for (const Event& e : events) {
      sums.add(e.t_us, std::uint64_t{e.p} << 32U | std::uint64_t{e.y} << 16U | e.x);
    }
    *this = sums;
  }

  /// Time 0 for the hash of a recording: its first event, so that a copy on another clock is
  /// recognized. A short burst keeps its clock, since its onset may be all that tells it apart.
  [[nodiscard]] std::int64_t origin_us(std::int64_t first_us) const {
    constexpr std::uint64_t max_burst_events = 1000;
    constexpr std::int64_t max_onset_us = 1'000'000;
    const bool is_burst = count_ < max_burst_events && 0 <= first_us && first_us < max_onset_us;
    return is_burst || count_ == 0 ? 0 : first_us;
  }

  /// Segment::recording. It is never 0, and its lowest bit says whether it is distinctive. A
  /// recording with few events may equal another by chance, so its `name` counts too.
  [[nodiscard]] std::uint64_t value(std::string_view name, std::int64_t origin = 0) const {
    constexpr std::uint64_t min_distinctive_events = 16;
    const auto t = static_cast<std::uint64_t>(origin);
    Random all = hash_.stream(s0_)
                     .stream(s1_ - t * s0_)
                     .stream(s2_ - t * (2 * s1_ - t * s0_))
                     .stream(s3_ - t * (3 * s2_ - t * (3 * s1_ - t * s0_)));
    if (count_ >= min_distinctive_events) return all.bits(0) << 2U | 3U;
    for (const unsigned char letter : name.substr(name.rfind('/') + 1)) all = all.stream(letter);
    return all.bits(0) << 2U | 2U;
  }

 private:
  Random hash_{0, Purpose::split};
  std::uint64_t s0_ = 0, s1_ = 0, s2_ = 0, s3_ = 0;
  std::uint64_t count_ = 0;
};

/// Whether the recording has so many events that an equal one can only be a copy.
constexpr bool is_distinctive(std::uint64_t recording) { return (recording & 1U) != 0; }

}  // namespace snn
