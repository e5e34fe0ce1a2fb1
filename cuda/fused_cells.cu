// The scans of core/ops/fused_cells.hpp. A thread takes eight neighbouring channels of one pixel
// through all their steps, so each kernel reads or writes each number once.
#include <cuda_pipeline.h>

#include <type_traits>

#include "core/ops/fused_cells.hpp"
#include "cuda/channel_tile.cuh"
#include "cuda/kernels.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::fused {
namespace {

constexpr int threads = channel_tile_threads;
constexpr int snapshot_steps = ops::FusedScan::snapshot_steps;
constexpr int stretch = 4;  // The steps that a thread has in registers at once.

/// Eight numbers in bf16.
struct alignas(16) Halves {
  unsigned pairs[4];

  [[nodiscard]] __device__ __forceinline__ float operator[](int k) const {
    return __uint_as_float(k % 2 == 0 ? pairs[k / 2] << 16U : pairs[k / 2] & 0xffff0000U);
  }

  /// Clears the numbers whose bit is not set.
  __device__ __forceinline__ void keep(unsigned bits) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      // The product puts four bits into the signs of four bytes; prmt spreads a sign over a half.
      const unsigned signs = (bits >> (i / 2 * 4) & 15U) * 0x10204080U;
      unsigned mask = 0;
      asm("prmt.b32 %0, %1, 0, %2;" : "=r"(mask) : "r"(signs), "r"(i % 2 == 0 ? 0x9988 : 0xbbaa));
      pairs[i] &= mask;
    }
  }
};

/// Eight channels of a row of the norm's table, or `otherwise` if there is no norm.
__device__ __forceinline__ Eight numbers_of(const ops::NormTable& norm, ops::NormTable::Row row,
                                            int channel, float otherwise) {
  if (norm.data != nullptr) return load_eight<DType::f32>(norm[row], channel, 8, true).unpack();
  return {{otherwise, otherwise, otherwise, otherwise, otherwise, otherwise, otherwise, otherwise}};
}

/// Sizes in runs of eight neurons. All the runs of a tensor can be counted in 32 bits.
struct Layout {
  unsigned row_runs, step_runs;      ///< Of the currents, with their padding.
  unsigned d_row_runs, d_step_runs;  ///< The same of the incoming gradient.
  int pixel_runs, columns;           ///< A column is one pixel of one sample.
  Divisor by_row_runs, by_pixel_runs, by_pixels;

  Layout(const ops::FusedScan& scan, const Tensor& d_output)
      : row_runs(scan.cells.real.pitch() / 8),
        step_runs(row_runs * scan.cells.real.batch),
        d_row_runs(d_output.pitch() / 8),
        d_step_runs(d_row_runs * d_output.batch),
        pixel_runs(scan.norm.channels / 8),
        columns(scan.cells.real.features / scan.norm.channels * scan.cells.real.batch),
        by_row_runs(static_cast<int>(row_runs)),
        by_pixel_runs(pixel_runs),
        by_pixels(scan.cells.real.features / scan.norm.channels) {}
};

__device__ __forceinline__ Halves* at(const Tensor& t, unsigned run) {
  return static_cast<Halves*>(t.data) + run;
}

/// A thread's eight neurons, with the norm before them.
template <class Model>
struct Neurons {
  using State = typename Model::template State<Scalar>;
  struct States {
    State of[8];
  };

  const typename Model::Constants& c;
  typename Model::template Params<Scalar> params;
  CellFactors<State> factors;
  Eight scale, shift;

  __device__ __forceinline__ Neurons(const ops::FusedScan& scan,
                                     const typename Model::Constants& constants, int channel)
      : c(constants),
        params(params_of<Model>(scan.cells, c, 0)),
        scale(numbers_of(scan.norm, ops::NormTable::scale, channel, 1)),
        shift(numbers_of(scan.norm, ops::NormTable::shift, channel, 0)) {
    if constexpr (Model::has_factors) {
      factors = Model::factors(c, params);
      scale = scale * factors.input_factor;
#pragma unroll
      for (float& x : shift.v) x = fmaf(factors.input_factor, x, factors.input_offset);
    }
  }

  [[nodiscard]] __device__ __forceinline__ States rest() const {
    States states;
#pragma unroll
    for (State& state : states.of) state = factors.rest;
    return states;
  }

  __device__ __forceinline__ auto step(int k, State& state, const Halves& x) const {
    return Model::step(c, params, state, Currents<Scalar>{fmaf(scale.v[k], x[k], shift.v[k])});
  }

  /// Returns the spikes.
  __device__ __forceinline__ unsigned step(States& states, const Halves x) const {
    unsigned byte = 0;
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      if (step(k, states.of[k], x).spike) byte |= 1U << k;
    }
    return byte;
  }

  /// Where the states before step `first` are kept. `run` counts through a step's neurons in
  /// eights.
  __device__ __forceinline__ static States& snapshot(const ops::Cells& cells, const Layout& layout,
                                                     int first, unsigned run) {
    auto* all = static_cast<States*>(__builtin_assume_aligned(cells.snapshots, 16));
    return all[(first / snapshot_steps - 1) * layout.step_runs + run];
  }
};

__device__ void count_spikes(unsigned own, std::uint64_t* count) {
  __shared__ unsigned total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  for (int half = 16; half > 0; half /= 2) own += __shfl_xor_sync(all_lanes, own, half);
  if (threadIdx.x % 32 == 0) atomicAdd(&total, own);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(reinterpret_cast<unsigned long long*>(count), total);
}

template <class Model>
__global__ void __launch_bounds__(threads, 4)
    scan_forward(const __grid_constant__ ops::FusedScanForward op,
                 const __grid_constant__ typename Model::Constants c,
                 const __grid_constant__ Layout layout) {
  const ops::Cells& cells = op.scan.cells;
  const unsigned run = blockIdx.x * threads + threadIdx.x;
  const int steps = run < layout.step_runs ? cells.real.steps : 0;
  Halves x[stretch];
  const auto fetch = [&](int j, int step) {
    if (step < steps) x[j] = *at(cells.real, step * layout.step_runs + run);
  };
#pragma unroll
  for (int j = 0; j < stretch; ++j) fetch(j, j);

  const int in_row = layout.by_row_runs.split(static_cast<int>(run)).y;
  const unsigned real = 8 * in_row < cells.real.features ? 0xffU : 0;
  const Neurons<Model> neurons(op.scan, c, 8 * layout.by_pixel_runs.split(in_row).y);
  auto states = neurons.rest();
  unsigned fired = 0;
  for (int first = 0; first < steps; first += stretch) {
    if (cells.snapshots != nullptr && first > 0 && first % snapshot_steps == 0)
      neurons.snapshot(cells, layout, first, run) = states;
#pragma unroll
    for (int j = 0; j < stretch; ++j) {
      if (first + j >= steps) break;
      const unsigned byte = neurons.step(states, x[j]) & real;
      fetch(j, first + stretch + j);
      static_cast<std::uint8_t*>(op.spikes.data)[(first + j) * layout.step_runs + run] = byte;
      fired += __popc(byte);
    }
  }
  if (op.spike_count != nullptr) count_spikes(fired, op.spike_count);
}

/// The backward scan of one thread. It `Writes` the gradient of the currents, or else takes the
/// norm's sums. The currents from one snapshot to the next wait in shared memory. The thread runs
/// forward through them to find the state before each stretch, and then takes the stretches from
/// the last.
template <class Model, bool Writes>
class Unwinding {
 public:
  /// The thread has every `threads`-th element of `staged`.
  __device__ __forceinline__ Unwinding(const ops::FusedScanBackward& op,
                                       const typename Model::Constants& c, const Layout& layout,
                                       int channel, Halves* staged)
      : op_(op),
        layout_(layout),
        neurons_(op.scan, c, channel),
        d_slope_(numbers_of(op.scan.norm, ops::NormTable::d_slope, channel, 0)),
        d_offset_(numbers_of(op.scan.norm, ops::NormTable::d_offset, channel, 0)),
        staged_(staged) {}

  /// Takes a run of the neurons of batch slot b through all steps, and prefetches for the next
  /// call.
  __device__ __forceinline__ void unwind(int b, int run, unsigned next) {
    const Tensor& currents = op_.scan.cells.real;
    const int source = op_.fused_backward.runs != nullptr ? op_.fused_backward.runs[run] : run;
    const Place place{b * layout_.row_runs + run, b * layout_.d_row_runs + source, next,
                      source >= 0, op_.scan.batch.sample(b) < 0};
    d_rate_ = op_.d_rate != nullptr ? neurons_.factors.gradient_factor * op_.d_rate[b] : 0;
#pragma unroll
    for (auto& adjoint : adjoints_) adjoint = {};
#pragma unroll 1
    for (int first = (currents.steps - 1) / snapshot_steps * snapshot_steps; first >= 0;
         first -= snapshot_steps) {
      from_snapshot(place, first, min(currents.steps - first, snapshot_steps));
    }
  }

  /// The backward NormSums of this thread's neurons.
  __device__ __forceinline__ const auto& sums(const Eight& means) {
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      sums_[1][k] = neurons_.factors.input_factor * fmaf(-means.v[k], sums_[0][k], sums_[1][k]);
      sums_[0][k] *= neurons_.factors.input_factor;
    }
    return sums_;
  }

  float d_neuron_parameters[Model::neuron_parameters]{};

 private:
  using State = typename Neurons<Model>::State;
  using States = typename Neurons<Model>::States;

  /// In runs of eight, within a step.
  struct Place {
    unsigned own;
    unsigned source;  ///< In d_output, if a gradient reaches these neurons.
    unsigned next;    ///< The `own` of the next call, or of this one if it is the last.
    bool reached, empty;
  };

  __device__ __forceinline__ void from_snapshot(const Place& place, int first, int length) {
    const ops::Cells& cells = op_.scan.cells;
    const int last = (length - 1) / stretch * stretch;
#pragma unroll
    for (int j = 0; j < snapshot_steps; ++j) {
      if (j == stretch && length <= stretch) break;
      const Halves* current = at(cells.real, (first + j) * layout_.step_runs + place.own);
      if (j < length) __pipeline_memcpy_async(staged_ + j * threads, current, sizeof(Halves));
    }
    if (place.reached) {
#pragma unroll 4
      for (int t = first; t < first + last; ++t)
        prefetch(at(op_.d_output, t * layout_.d_step_runs + place.source));
    }
    __pipeline_commit();
    fetch_gradient(place, first + last, length - last);
    States states =
        first > 0 ? neurons_.snapshot(cells, layout_, first, place.own) : neurons_.rest();
    __pipeline_wait_prior(0);
    if (first == 0 && cells.real.steps <= snapshot_steps) {
      const bool pooled = op_.fused_backward.runs != nullptr;
#pragma unroll 4
      for (int t = 0; t < length; ++t) {
        prefetch(at(cells.real, t * layout_.step_runs + place.next));
        if (last == 0 && !pooled) prefetch(at(op_.d_output, t * layout_.step_runs + place.next));
      }
    }

    States before[snapshot_steps / stretch - 1];
#pragma unroll 1
    for (int start = 0; start < last; start += stretch) {
      before[start / stretch] = states;
#pragma unroll
      for (int j = 0; j < stretch; ++j) neurons_.step(states, staged_[(start + j) * threads]);
    }
#pragma unroll 1
    for (int start = last;; start -= stretch) {
      unwind_stretch(place, states, first + start, start, min(length - start, stretch));
      if (start == 0) return;
      fetch_gradient(place, first + start - stretch, stretch);
      states = before[start / stretch - 1];
    }
  }

  __device__ __forceinline__ void fetch_gradient(const Place& place, int first, int length) {
    const auto* winners = static_cast<const std::uint8_t*>(op_.winners.data);
#pragma unroll
    for (int j = 0; j < stretch; ++j) {
      d_[j] = {};
      if (j < length && place.reached)
        d_[j] = *at(op_.d_output, (first + j) * layout_.d_step_runs + place.source);
      if (j < length && winners != nullptr)
        won_[j] = winners[(first + j) * layout_.step_runs + place.own];
    }
  }

  /// The stretch begins at step `first` of the sample, and at step `start` of the staged currents.
  __device__ __forceinline__ void unwind_stretch(const Place& place, const States& states,
                                                 int first, int start, int length) {
#pragma unroll
    for (int j = 0; j < stretch; ++j) {
      if (j < length) x_[j] = staged_[(start + j) * threads];
      if (op_.winners.data != nullptr) d_[j].keep(won_[j]);
    }
    const auto all_pairs = [&](int steps) {
#pragma unroll
      for (int k = 0; k < 8; k += 2) unwind_pair<0>(k, states.of[k], states.of[k + 1], steps);
    };
    if (place.empty) {
#pragma unroll
      for (Halves& d : d_) d = {};
    } else {
      length == stretch ? all_pairs(stretch) : all_pairs(length);
    }
    if constexpr (Writes) {
#pragma unroll
      for (int j = 0; j < stretch; ++j) {
        if (j < length) *at(op_.d_current, (first + j) * layout_.step_runs + place.own) = d_[j];
      }
    }
  }

  /// Takes neurons k and k + 1 forward from step J to `length`, and back again. The recursion keeps
  /// the steps in registers.
  template <int J>
  __device__ __forceinline__ void unwind_pair(int k, State low, State high, int length) {
    if constexpr (J < stretch) {
      if (J >= length) return;
      const auto low_step = neurons_.step(k, low, x_[J]);
      const auto high_step = neurons_.step(k + 1, high, x_[J]);
      unwind_pair<J + 1>(k, low, high, length);
      const auto backward = [&](int i, const auto& step) {
        const float d_output =
            fmaf(neurons_.factors.gradient_factor * op_.fused_backward.weight, d_[J][i], d_rate_);
        const float d = Model::adjoint(neurons_.c, neurons_.params, step, d_output, adjoints_[i],
                                       d_neuron_parameters)
                            .real;
        sums_[0][i] += d;
        sums_[1][i] = fmaf(d, x_[J][i], sums_[1][i]);
        return fmaf(neurons_.scale.v[i], d, fmaf(d_slope_.v[i], x_[J][i], d_offset_.v[i]));
      };
      const float d_low = backward(k, low_step);
      const float d_high = backward(k + 1, high_step);
      if constexpr (Writes) d_[J].pairs[k / 2] = pack_pair(DType::bf16, d_low, d_high);
    }
  }

  const ops::FusedScanBackward& op_;
  const Layout& layout_;
  Neurons<Model> neurons_;
  Eight d_slope_, d_offset_;
  Halves* staged_;
  float sums_[2][8]{};
  float d_rate_ = 0;
  typename Model::template Adjoint<Scalar> adjoints_[8]{};
  // Of one stretch. The gradient of the spikes gives way to that of the currents.
  Halves x_[stretch]{};
  Halves d_[stretch]{};
  unsigned won_[stretch]{};
};

/// Writes the block's sum of a number that each thread has.
__device__ void store_block_sum(float own, float* to) {
  __shared__ float partials[threads / 32];
  for (int half = 16; half > 0; half /= 2) own += __shfl_xor_sync(all_lanes, own, half);
  __syncthreads();
  if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = own;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < threads / 32; ++warp) own += partials[warp];
  *to = own;
}

template <class Model, bool Writes>
__global__ void __launch_bounds__(threads, 2)
    scan_backward(const __grid_constant__ ops::FusedScanBackward op,
                  const __grid_constant__ typename Model::Constants c,
                  const __grid_constant__ Layout layout) {
  extern __shared__ Halves staged[];
  const ChannelTile tile(op.parts);
  Unwinding<Model, Writes> scan(op, c, layout, tile.channel, staged + threadIdx.x);
  // The second scan starts where the first has ended, which is still in the cache.
  const auto place_of = [&](int i) {
    const int2 place = layout.by_pixels.split(Writes ? layout.columns - 1 - i : i);
    return int2{place.x, place.y * layout.pixel_runs + tile.channel / 8};
  };
#pragma unroll 1
  for (int i = tile.first; i < layout.columns; i += tile.stride) {
    const int2 own = place_of(i);
    const int2 next = place_of(i + tile.stride < layout.columns ? i + tile.stride : i);
    scan.unwind(own.x, own.y, next.x * layout.row_runs + next.y);
  }

  if constexpr (!Writes) {
    tile.store(op.parts,
               scan.sums(numbers_of(op.scan.norm, ops::NormTable::mean, tile.channel, 0)));
  } else if (op.d_neuron_parameters != nullptr) {
    const unsigned block = blockIdx.y * gridDim.x + blockIdx.x;
#pragma unroll
    for (int k = 0; k < Model::neuron_parameters; ++k) {
      store_block_sum(scan.d_neuron_parameters[k],
                      op.d_neuron_parameters + k * gridDim.x * gridDim.y + block);
    }
  }
}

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

}  // namespace

bool has_model(const ops::NeuronKernel& kernel) {
  bool found = false;
  dispatch(kernel, true, [&](auto, auto) { found = true; });
  return found;
}

void forward(const Stream& stream, const ops::FusedScanForward& op) {
  const Layout layout(op.scan, {});
  dispatch(op.scan.cells.kernel, op.scan.learns, [&]<class Model>(Model, auto c) {
    launch(stream, scan_forward<Model>, ceil_div<unsigned>(layout.step_runs, threads), threads, op,
           c, layout);
  });
}

void backward(const Stream& stream, const ops::FusedScanBackward& op) {
  constexpr int step_bytes = threads * sizeof(Halves);
  const Layout layout(op.scan, op.d_output);
  const int shared_bytes = min(op.scan.cells.real.steps, snapshot_steps) * step_bytes;
  dispatch(op.scan.cells.kernel, op.scan.learns, [&]<class Model>(Model, auto c) {
    const auto kernel =
        op.d_current.data != nullptr ? scan_backward<Model, true> : scan_backward<Model, false>;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               snapshot_steps * step_bytes),
          "reserve shared memory");
    kernel<<<dim3(op.parts.blocks(), op.parts.count), threads, shared_bytes, stream.handle>>>(
        op, c, layout);
    check(cudaGetLastError(), "launch a kernel");
  });
}

}  // namespace snn::cuda::fused
