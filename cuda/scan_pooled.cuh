// The currents of a small pool of spikes, which a scan counts for itself; see scan_tile.cuh.
#pragma once

#include "core/ops/kernels.hpp"
#include "cuda/scan_tile.cuh"

namespace snn::cuda {

inline constexpr int max_counted_fan = 4;

inline bool is_countable(const ops::Gather& pool) {
  return pool.input.type == DType::bits && pool.run == 8 && pool.sources.fan <= max_counted_fan;
}

/// Makes tiles of 16-bit currents. As in a Tile, a lane has eight neurons at four of the steps.
template <DType Type>
class PooledCurrents {
 public:
  static constexpr int lane_steps = Tile<Type>::pieces;

  __device__ PooledCurrents(const ops::PooledNeuronForward& op, const Column& column)
      : spikes_(op.pool.input),
        early_(op.pool.input.steps - op.neurons.current.steps),
        sample_(column.sample) {
    const ops::Gather& pool = op.pool;
    const int runs = pool.output.features / 8;
    const int run = Tile<Type>::piece_of(column.word);
#pragma unroll
    for (int k = 0; k < max_counted_fan; ++k) {
      const int source =
          k < pool.sources.fan && run < runs ? pool.sources.table[k * runs + run] : -1;
      sources_[k] = max(source, 0);
      spreads_[k] = source >= 0 ? 0x8001U : 0;
    }
    const float weight = pool.weight * pool.input.gain;
    const unsigned few = pack_pair(Type, 0 * weight, weight);
    const unsigned more = pack_pair(Type, 2 * weight, 3 * weight);
    const unsigned all = pack_pair(Type, 4 * weight, 0);
    low_bytes_ = {__byte_perm(few, more, 0x6420), all};
    high_bytes_ = {__byte_perm(few, more, 0x7531), all >> 8U};
  }

  /// The steps that it has before step 0.
  [[nodiscard]] __device__ int history() const { return early_; }

  /// Starts to load the spikes of the steps from `first` on. Those that the pool lacks are zero.
  __device__ __forceinline__ void fetch(Tile<Type>& /*to*/, int first) {
    step_ = early_ + first + lane() / lane_steps;
#pragma unroll
    for (int i = 0; i < lane_steps; ++i) {
      const int step = clamped(step_ + 8 * i, 0, spikes_.steps - 1);
      const auto* row = spikes_.row<std::uint8_t>(Index{step} * spikes_.batch + sample_);
#pragma unroll
      for (int k = 0; k < max_counted_fan; ++k) bytes_[i][k] = __ldg(strided(row, sources_[k], 1));
    }
  }

  __device__ static void wait() {}

  /// Writes the currents of the last fetch().
  __device__ __forceinline__ void finish(Tile<Type>& to) const {
#pragma unroll
    for (int i = 0; i < lane_steps; ++i) {
      // Nibbles 0 to 7 of the counts are those of neurons 0, 4, 2, 6, 1, 5, 3 and 7.
      unsigned fourths = 0;
      unsigned others = 0;
#pragma unroll
      for (int k = 0; k < max_counted_fan; ++k) {
        fourths += bytes_[i][k] * spreads_[k] & 0x00110011U;
        others += bytes_[i][k] * spreads_[k] & 0x00440044U;
      }
      const bool there =
          static_cast<unsigned>(step_ + 8 * i) < static_cast<unsigned>(spikes_.steps);
      const unsigned counts = there ? fourths + (others << 6U) : 0;
      const uint2 even = look_up(counts);
      const uint2 odd = look_up(counts >> 16U);
      to.data[32 * i + lane()] = {
          __byte_perm(even.x, odd.x, 0x5410), __byte_perm(even.y, odd.y, 0x5410),
          __byte_perm(even.x, odd.x, 0x7632), __byte_perm(even.y, odd.y, 0x7632)};
    }
  }

 private:
  /// The currents for the four counts in the lowest nibbles.
  [[nodiscard]] __device__ __forceinline__ uint2 look_up(unsigned counts) const {
    const unsigned low = __byte_perm(low_bytes_.x, low_bytes_.y, counts);
    const unsigned high = __byte_perm(high_bytes_.x, high_bytes_.y, counts);
    return {__byte_perm(low, high, 0x5140), __byte_perm(low, high, 0x7362)};
  }

  const Tensor& spikes_;
  int early_, sample_;
  int step_ = 0;  // This lane's first, in the last fetch().
  unsigned sources_[max_counted_fan];
  unsigned
      spreads_[max_counted_fan];  // As in spread_spikes(), or 0 where the window has no source.
  uint2 low_bytes_, high_bytes_;  // Byte n is of the current for n spikes.
  unsigned bytes_[lane_steps][max_counted_fan];
};

}  // namespace snn::cuda
