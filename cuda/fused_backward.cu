// The backward scan of core/ops/fused_cells.hpp; see fused_cells.cuh. A thread holds all the steps
// from one snapshot to the next in registers, so the more steps there are, the fewer neurons it
// has.
#include "cuda/channel_tile.cuh"
#include "cuda/fused_cells.cuh"

namespace snn::cuda::fused {
namespace {

constexpr int few_steps = 4;

/// The backward scan of one thread, through `Fewest` to `Steps` steps at a time. It `Writes` the
/// gradient of the currents, or else takes the norm's sums.
template <class Model, bool Writes, int Fewest, int Steps>
class Unwinding {
 public:
  static constexpr int width = Steps == 1 ? 8 : Steps == few_steps ? 4 : 2;

  __device__ __forceinline__ Unwinding(const ops::FusedScanBackward& op,
                                       const typename Model::Constants& c, const Layout& layout,
                                       int channel)
      : op_(op),
        layout_(layout),
        neurons_(op.scan, c, channel),
        d_slope_(NormRun<width>::of(op.scan.norm, ops::NormTable::d_slope, channel, 0)),
        d_offset_(NormRun<width>::of(op.scan.norm, ops::NormTable::d_offset, channel, 0)) {}

  /// Takes a run of the neurons of batch slot b through all steps.
  __device__ __forceinline__ void unwind(int b, unsigned run) {
    constexpr unsigned in_eight = 8 / width;
    const ops::Cells& cells = op_.scan.cells;
    const int* pooled = op_.fused_backward.runs;
    const int eight = pooled != nullptr ? pooled[run / in_eight] : static_cast<int>(run / in_eight);
    const Place place{b * layout_.row_runs + run,
                      b * layout_.d_row_runs + eight * in_eight + run % in_eight, eight >= 0};
    d_rate_ = op_.d_rate != nullptr ? neurons_.factors.gradient_factor * op_.d_rate[b] : 0;
#pragma unroll
    for (auto& adjoint : adjoints_) adjoint = {};
#pragma unroll 1
    for (int first = has_snapshots ? (cells.real.steps - 1) / Steps * Steps : 0; first >= 0;
         first -= Steps) {
      const int length = min(cells.real.steps - first, Steps);
      load(place, first, length);
      const auto states =
          first > 0 ? neurons_.snapshot(cells, layout_, first, place.own) : neurons_.rest();
      if (op_.scan.batch.sample(b) < 0) {
#pragma unroll
        for (Run& d : d_) d = {};
      } else {
#pragma unroll
        for (int k = 0; k < width; ++k) unwind_neuron<0>(k, states.of[k], length);
      }
      if constexpr (Writes) {
        for_steps(&Run::at(op_.d_current, first * layout_.step_runs + place.own), layout_.step_runs,
                  length, [&](int j, Run& stored) { stored = d_[j]; });
      }
    }
  }

  /// Starts to bring what unwind() will read into the cache.
  __device__ __forceinline__ void announce(int b, unsigned run) const {
    const int length = min(op_.scan.cells.real.steps, Steps);
    const auto touch = [](int, const Run& x) { prefetch(&x); };
    const unsigned own = b * layout_.row_runs + run;
    for_steps(&Run::at(op_.scan.cells.real, own), layout_.step_runs, length, touch);
    if (op_.fused_backward.runs == nullptr)
      for_steps(&Run::at(op_.d_output, own), layout_.step_runs, length, touch);
  }

  /// The backward NormSums of this thread's neurons.
  __device__ __forceinline__ const auto& sums(int channel) {
    const auto means = NormRun<width>::of(op_.scan.norm, ops::NormTable::mean, channel, 0);
#pragma unroll
    for (int k = 0; k < width; ++k) {
      sums_[1][k] = neurons_.factors.input_factor * fmaf(-means.v[k], sums_[0][k], sums_[1][k]);
      sums_[0][k] *= neurons_.factors.input_factor;
    }
    return sums_;
  }

  float d_neuron_parameters[Model::neuron_parameters]{};

 private:
  using Run = Halves<width>;
  using State = typename Neurons<Model, width>::State;

  static constexpr bool has_snapshots = Steps == snapshot_steps && Fewest == 1;

  /// In runs, within a step.
  struct Place {
    unsigned own;
    unsigned source;  ///< In d_output, if a gradient reaches these neurons.
    bool reached;
  };

  /// Calls visit(j, first[j * stride]) for j < length.
  template <class T, class Visit>
  __device__ __forceinline__ static void for_steps(T* first, unsigned stride, int length,
                                                   const Visit& visit) {
#pragma unroll
    for (int j = 0; j < Steps; ++j) {
      if (j < Fewest || j < length) visit(j, first[std::size_t{stride} * j]);
    }
  }

  __device__ __forceinline__ void load(const Place& place, int first, int length) {
    const unsigned own = first * layout_.step_runs + place.own;
    for_steps(&Run::at(op_.scan.cells.real, own), layout_.step_runs, length,
              [&](int j, Run x) { x_[j] = x; });
    if (place.reached) {
      for_steps(&Run::at(op_.d_output, first * layout_.d_step_runs + place.source),
                layout_.d_step_runs, length, [&](int j, Run d) { d_[j] = d; });
    } else {
#pragma unroll
      for (Run& d : d_) d = {};
    }
    const auto* winners = static_cast<const std::uint8_t*>(op_.winners.data);
    if (winners == nullptr) return;
    unsigned won[Steps]{};
    for_steps(winners + own / (8 / width), layout_.step_runs / (8 / width), length,
              [&](int j, unsigned bits) { won[j] = bits; });
#pragma unroll
    for (int j = 0; j < Steps; ++j) d_[j].keep(won[j] >> own * width % 8);
  }

  /// Takes neuron k forward from step J to `length`, and back again. The recursion keeps the steps
  /// in registers.
  template <int J>
  __device__ __forceinline__ void unwind_neuron(int k, State state, int length) {
    if constexpr (J < Steps) {
      if (J >= Fewest && J >= length) return;
      const auto step = neurons_.step(k, state, x_[J]);
      unwind_neuron<J + 1>(k, state, length);
      // Unpacking again costs less than the registers that would keep the numbers.
      if constexpr (Steps > 8) asm volatile("" : "+r"(x_[J].pairs[k / 2]));
      const float x = x_[J][k];
      const float d_output =
          fmaf(neurons_.factors.gradient_factor * op_.fused_backward.weight, d_[J][k], d_rate_);
      const float d = Model::adjoint(neurons_.c, neurons_.params, step, d_output, adjoints_[k],
                                     d_neuron_parameters)
                          .real;
      sums_[0][k] += d;
      sums_[1][k] = fmaf(d, x, sums_[1][k]);
      if constexpr (Writes) {
        const float d_x = fmaf(neurons_.scale.v[k], d, fmaf(d_slope_.v[k], x, d_offset_.v[k]));
        const float other = d_[J][k ^ 1];
        d_[J].pairs[k / 2] =
            k % 2 == 0 ? pack_pair(DType::bf16, d_x, other) : pack_pair(DType::bf16, other, d_x);
      }
    }
  }

  const ops::FusedScanBackward& op_;
  const Layout& layout_;
  Neurons<Model, width> neurons_;
  NormRun<width> d_slope_, d_offset_;
  float sums_[2][width]{};
  float d_rate_ = 0;
  typename Model::template Adjoint<Scalar> adjoints_[width]{};
  // The gradient of the spikes gives way to that of the currents.
  Run x_[Steps]{};
  Run d_[Steps]{};
};

/// Writes the block's sum of a number that each thread has, and zeros for the teams without a
/// block.
__device__ void store_block_sum(float own, float* by_team, int teams) {
  __shared__ float partials[channel_tile_threads / 32];
  for (int half = 16; half > 0; half /= 2) own += __shfl_xor_sync(all_lanes, own, half);
  __syncthreads();
  if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = own;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) own += partials[warp];
  for (Index team = blockIdx.y * gridDim.x + blockIdx.x; team < teams;
       team += Index{gridDim.x} * gridDim.y, own = 0) {
    by_team[team] = own;
  }
}

template <class Model, bool Writes, int Fewest, int Steps>
__global__ void __launch_bounds__(channel_tile_threads,
                                  (Steps == few_steps ? 3 : 2) + (Model::has_factors ? 1 : 0))
    scan_backward(const __grid_constant__ ops::FusedScanBackward op,
                  const __grid_constant__ typename Model::Constants c,
                  const __grid_constant__ Layout layout) {
  using Scan = Unwinding<Model, Writes, Fewest, Steps>;
  const ChannelTile<Scan::width> tile(op.parts);
  Scan scan(op, c, layout, tile.channel);
#pragma unroll 1
  for (int i = tile.first; i < layout.columns; i += tile.stride) {
    // The second scan starts where the first has ended, which is still in the cache.
    const int2 place = layout.by_pixels.split(Writes ? layout.columns - 1 - i : i);
    // With few steps, a thread's own loads are too few to keep the memory busy.
    if (const int later = i + 2 * tile.stride; Steps <= few_steps && later < layout.columns) {
      const int2 next = layout.by_pixels.split(Writes ? layout.columns - 1 - later : later);
      scan.announce(next.x, next.y * layout.pixel_runs + tile.channel / Scan::width);
    }
    scan.unwind(place.x, place.y * layout.pixel_runs + tile.channel / Scan::width);
  }

  if constexpr (!Writes) {
    tile.store(op.parts, scan.sums(tile.channel));
  } else if (op.d_neuron_parameters != nullptr) {
    const int teams = op.parts.count * op.parts.blocks();
#pragma unroll
    for (int k = 0; k < Model::neuron_parameters; ++k)
      store_block_sum(scan.d_neuron_parameters[k], op.d_neuron_parameters + k * teams, teams);
  }
}

template <class Model, int Fewest, int Steps>
void launch_backward(const Stream& stream, const ops::FusedScanBackward& op,
                     const typename Model::Constants& c) {
  constexpr int width = Unwinding<Model, true, Fewest, Steps>::width;
  const auto kernel = op.d_current.data != nullptr ? scan_backward<Model, true, Fewest, Steps>
                                                   : scan_backward<Model, false, Fewest, Steps>;
  const int threads = ChannelTile<width>::threads(op.parts);
  const int rows =
      clamped(resident_blocks(stream, kernel, threads, 0) / op.parts.blocks(), 1, op.parts.count);
  launch(stream, kernel, dim3(op.parts.blocks(), rows), threads, op, c,
         Layout(op.scan, op.d_output, width));
}

}  // namespace

void backward(const Stream& stream, const ops::FusedScanBackward& op) {
  dispatch(op.scan.cells.kernel, op.scan.learns, [&]<class Model>(Model, auto c) {
    const int steps = op.scan.cells.real.steps;
    // The usual neuron has more kernels, in which fewer steps may be missing.
    if constexpr (Model::has_factors) {
      if (steps == 1) return launch_backward<Model, 1, 1>(stream, op, c);
      if (steps == few_steps) return launch_backward<Model, few_steps, few_steps>(stream, op, c);
      if (steps > 4 && steps <= 8) return launch_backward<Model, 5, 8>(stream, op, c);
      if (steps > 8 && steps <= 12) return launch_backward<Model, 9, 12>(stream, op, c);
      if (steps > 12 && steps <= 16) return launch_backward<Model, 13, 16>(stream, op, c);
    }
    steps <= few_steps ? launch_backward<Model, 1, few_steps>(stream, op, c)
                       : launch_backward<Model, 1, snapshot_steps>(stream, op, c);
  });
}

}  // namespace snn::cuda::fused
