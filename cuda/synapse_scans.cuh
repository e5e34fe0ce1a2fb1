// What the scans of core/ops/fused_synapses.hpp share.
//
// A column is one output pixel of one sample, and its patch is the input spikes that it sees, as
// bits in the order of the weights' rows. A warp takes 16 channels of a group of four columns
// through all steps. On the tensor cores that leaves lane 4 g + q with channels 2 g and 2 g + 1 of
// column q, so currents and their gradients stay in the lane of their neuron.
//
// A spike becomes a bf16 by one AND, which leaves it in some bit of the exponent. That makes it a
// power of two, which the other factor or the result makes up for.
#pragma once

#include <cuda_pipeline.h>

#include <type_traits>

#include "core/number.hpp"
#include "core/ops/fused_synapses.hpp"
#include "cuda/baton.cuh"
#include "cuda/mma.cuh"
#include "cuda/needs_bf16.cuh"
#include "cuda/scan_simple.cuh"
#include "cuda/synapses.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::synapse_scans {

inline constexpr int warps = 4;
inline constexpr int group_columns = 4;
inline constexpr int warp_channels = 16;
inline constexpr int max_spike_lag = 24;
template <class Model>
inline constexpr int max_words = Model::lagged ? 5 : 9;  ///< Of a patch.

/// The blocks on a multiprocessor, for a scan whose warps are in relays.
constexpr int relay_blocks(int words) { return words <= 2 ? 4 : words <= 5 ? 3 : 2; }

/// Bits 7 + i and 23 + i, as two bf16 that are each 0 or spike_value(i). That is 2^(2^i - 127).
__device__ __forceinline__ unsigned spike_pair(Word bits, int i) { return bits & 0x00800080U << i; }
__device__ __forceinline__ float spike_value(int i) { return __uint_as_float(0x00800000U << i); }

/// The patches are [group, step, column, word], so a warp reads its own in one run.
struct Layout {
  int pixels, columns, groups, channel_tiles, steps;
  int early;  ///< The steps before step 0.
  int words;
  Divisor by_pixels, by_channel_tiles;

  Layout(const ConvDescriptor& w, int batch, int step_count, int early_steps = 0)
      : pixels(w.out_pixels()),
        columns(pixels * batch),
        groups(ceil_div(columns, +group_columns)),
        channel_tiles(ceil_div(w.out_channels, +warp_channels)),
        steps(step_count),
        early(early_steps),
        words(patch_words(w)),
        by_pixels(pixels),
        by_channel_tiles(channel_tiles) {}
  explicit Layout(const ops::FusedSynapses& s)
      : Layout(s.descriptor, s.input.batch, s.input.steps, s.early) {}

  /// {sample, pixel}. Columns past the last repeat it.
  [[nodiscard]] __device__ int2 place(int column) const {
    return by_pixels.split(min(column, columns - 1));
  }

  /// Starts to copy `Steps` of a group's patches from step `first` on. Steps that are not there, or
  /// more than `reach` before step 0, are zero.
  template <int Words, int Steps>
  __device__ __forceinline__ void fetch(const void* patches, int group, int first, int reach,
                                        uint4* to) const {
    const uint4* own = static_cast<const uint4*>(patches) + Index{group} * (early + steps) * Words +
                       ((early + first) * Words + lane());
#pragma unroll
    for (int k = 0; k < Steps * Words; k += 32) {
      const auto piece = static_cast<unsigned>((reach + first) * Words + k + lane());
      const auto pieces = static_cast<unsigned>((reach + steps) * Words);
      const bool there = piece < pieces;
      if (k + 32 <= Steps * Words || k + lane() < Steps * Words)
        copy_or_clear(to + k + lane(), own + k, there);
    }
  }
};

/// Calls visit(std::integral_constant<int, words>).
template <class Model, int Words = 1, class Visit>
void with_words(int words, const Visit& visit) {
  if constexpr (Words <= max_words<Model>) {
    words == Words ? visit(std::integral_constant<int, Words>{})
                   : with_words<Model, Words + (Words < 3 ? 1 : 2)>(words, visit);
  }
}

/// Calls visit(Form{}, constants) if the scans are compiled for these neurons: each model's Simple
/// form.
template <class Visit>
void with_model(const ops::NeuronKernel& kernel, const Visit& visit) {
  ResponseModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model model, auto c) {
    if constexpr (SimpleForm<Model>) visit(model, c);
  });
}

}  // namespace snn::cuda::synapse_scans
