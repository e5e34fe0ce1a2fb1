// The hash by which a recording is recognized, whatever its file is called.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/random.hpp"
#include "snn/event.hpp"

namespace snn {

/// A sum of one hash for each event, so their order does not matter. Checkpoints store the result:
/// it must never change.
class Fingerprint {
 public:
  void add(std::uint64_t when, std::uint64_t where) {
    sum_ += hash_.bits(when + where * 0xd6e8feb86659fd93ULL);
    ++count_;
  }
  void add(std::span<const Event> events) {
    for (const Event& e : events) {
      add(e.t_us, std::uint64_t{e.p} << 32U | std::uint64_t{e.y} << 16U | e.x);
    }
  }

  /// Segment::recording. It is never 0, and its lowest bit says whether it is distinctive. A
  /// recording with few events may equal another by chance, so its `name` counts too.
  [[nodiscard]] std::uint64_t value(std::string_view name) const {
    constexpr std::uint64_t min_distinctive_events = 16;
    if (count_ >= min_distinctive_events) return sum_ << 2U | 3U;
    Random named = hash_.stream(sum_);
    for (const unsigned char letter : name.substr(name.rfind('/') + 1))
      named = named.stream(letter);
    return named.bits(0) << 2U | 2U;
  }

 private:
  Random hash_{0, Purpose::split};
  std::uint64_t sum_ = 0;
  std::uint64_t count_ = 0;
};

/// Whether the recording has so many events that an equal one can only be a copy.
constexpr bool is_distinctive(std::uint64_t recording) { return (recording & 1U) != 0; }

}  // namespace snn
