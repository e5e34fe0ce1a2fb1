// What the scans of core/ops/fused_cells.hpp share. A thread takes a run of neighbouring channels
// of one pixel through all their steps, so each kernel reads or writes each number once.
#pragma once

#include <type_traits>

#include "core/ops/fused_cells.hpp"
#include "cuda/kernels.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::fused {

inline constexpr int snapshot_steps = ops::FusedScan::snapshot_steps;

/// A run of numbers in bf16.
template <int Width>
struct alignas(2 * Width) Halves {
  unsigned pairs[Width / 2];

  [[nodiscard]] __device__ __forceinline__ float operator[](int k) const {
    return __uint_as_float(k % 2 == 0 ? pairs[k / 2] << 16U : pairs[k / 2] & 0xffff0000U);
  }

  /// Clears the numbers whose bit is not set.
  __device__ __forceinline__ void keep(unsigned bits) {
#pragma unroll
    for (int i = 0; i < Width / 2; ++i) {
      // The product puts four bits into the signs of four bytes; prmt spreads a sign over a half.
      const unsigned signs = (bits >> (i / 2 * 4) & 15U) * 0x10204080U;
      unsigned mask = 0;
      asm("prmt.b32 %0, %1, 0, %2;" : "=r"(mask) : "r"(signs), "r"(i % 2 == 0 ? 0x9988 : 0xbbaa));
      pairs[i] &= mask;
    }
  }

  __device__ __forceinline__ static Halves& at(const Tensor& t, unsigned run) {
    return static_cast<Halves*>(t.data)[run];
  }
};

/// A run of a row of the norm's table.
template <int Width>
struct alignas(min(4 * Width, 16)) NormRun {
  float v[Width];

  /// Each number is `otherwise` if there is no norm.
  __device__ __forceinline__ static NormRun of(const ops::NormTable& norm, ops::NormTable::Row row,
                                               int channel, float otherwise) {
    if (norm.data != nullptr) return *reinterpret_cast<const NormRun*>(norm[row] + channel);
    NormRun run;
#pragma unroll
    for (float& x : run.v) x = otherwise;
    return run;
  }
};

/// Sizes in runs. All the runs of a tensor can be counted in 32 bits.
struct Layout {
  unsigned row_runs, step_runs;      ///< Of the currents, with their padding.
  unsigned d_row_runs, d_step_runs;  ///< The same of the incoming gradient.
  int pixel_runs, columns;           ///< A column is one pixel of one sample.
  Divisor by_row_runs, by_pixel_runs, by_pixels;

  Layout(const ops::FusedScan& scan, const Tensor& d_output, int width)
      : row_runs(scan.cells.real.pitch() / width),
        step_runs(row_runs * scan.cells.real.batch),
        d_row_runs(d_output.pitch() / width),
        d_step_runs(d_row_runs * d_output.batch),
        pixel_runs(scan.norm.channels / width),
        columns(scan.cells.real.features / scan.norm.channels * scan.cells.real.batch),
        by_row_runs(static_cast<int>(row_runs)),
        by_pixel_runs(pixel_runs),
        by_pixels(scan.cells.real.features / scan.norm.channels) {}
};

/// A thread's run of neurons, with the norm before them.
template <class Model, int Width>
struct Neurons {
  using State = typename Model::template State<Scalar>;
  struct alignas(min(4 * Width, 16)) States {
    State of[Width];
  };

  const typename Model::Constants& c;
  typename Model::template Params<Scalar> params;
  CellFactors<State> factors;
  NormRun<Width> scale, shift;

  __device__ __forceinline__ Neurons(const ops::FusedScan& scan,
                                     const typename Model::Constants& constants, int channel)
      : c(constants),
        params(params_of<Model>(scan.cells, c, 0)),
        scale(NormRun<Width>::of(scan.norm, ops::NormTable::scale, channel, 1)),
        shift(NormRun<Width>::of(scan.norm, ops::NormTable::shift, channel, 0)) {
    if constexpr (Model::has_factors) {
      factors = Model::factors(c, params);
#pragma unroll
      for (int k = 0; k < Width; ++k) {
        scale.v[k] *= factors.input_factor;
        shift.v[k] = fmaf(factors.input_factor, shift.v[k], factors.input_offset);
      }
    }
  }

  [[nodiscard]] __device__ __forceinline__ States rest() const {
    States states;
#pragma unroll
    for (State& state : states.of) state = factors.rest;
    return states;
  }

  __device__ __forceinline__ auto step(int k, State& state, const Halves<Width>& x) const {
    return Model::step(c, params, state, Currents<Scalar>{fmaf(scale.v[k], x[k], shift.v[k])});
  }

  /// Where the states before step `first` are kept. `run` counts through the runs of a step.
  __device__ __forceinline__ static States& snapshot(const ops::Cells& cells, const Layout& layout,
                                                     int first, unsigned run) {
    auto* all = reinterpret_cast<States*>(cells.snapshots);
    return all[(first / snapshot_steps - 1) * layout.step_runs + run];
  }
};

/// Calls visit(Form{}, constants) with the form in which the scans of a model are compiled.
template <class Visit>
void dispatch(const ops::NeuronKernel& kernel, bool learns, const Visit& visit) {
  CellModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model model, auto c) {
    if constexpr (std::is_same_v<Model, SjNeuron>) {
      PlainSjNeuron::applies(c) && !learns ? visit(PlainSjNeuron{}, c) : visit(model, c);
    } else if constexpr (std::is_same_v<Model, Integrator<false>>) {
      visit(model, c);
    }
  });
}

}  // namespace snn::cuda::fused
