// Counter-based random numbers: the same on every device, whatever the order they are drawn in.
#pragma once

#include <cstdint>

#include "core/portable.hpp"

namespace snn {

/// What numbers are drawn for. Stored runs depend on these values: only append.
enum class Purpose : std::uint8_t {
  parameters,
  shuffle,
  dropout,
  generate,
  split,
  augment,
  pruning
};

class Random {
 public:
  SNN_INLINE Random(std::uint64_t seed, Purpose purpose)
      : key_(mix(mix(seed) + static_cast<std::uint64_t>(purpose))) {}

  /// An independent stream, such as that of one layer, step or sample.
  [[nodiscard]] SNN_INLINE Random stream(std::uint64_t id) const {
    Random result = *this;
    result.key_ = mix(bits(id) ^ key_);
    return result;
  }

  [[nodiscard]] SNN_INLINE std::uint64_t bits(std::uint64_t counter) const {
    return mix(key_ + counter * golden_ratio);
  }

  /// In [0, 1).
  [[nodiscard]] SNN_INLINE float uniform(std::uint64_t counter) const {
    return static_cast<float>(bits(counter) >> 40U) * 0x1p-24F;
  }

 private:
  static constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15ULL;

  /// The output function of SplitMix64 (Steele, Lea and Flood, 2014).
  SNN_INLINE static std::uint64_t mix(std::uint64_t z) {
    z += golden_ratio;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9ULL;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebULL;
    return z ^ (z >> 31U);
  }

  std::uint64_t key_;
};

}  // namespace snn
