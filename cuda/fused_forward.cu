// The forward scan of core/ops/fused_cells.hpp; see fused_cells.cuh.
#include "cuda/fused_cells.cuh"

namespace snn::cuda::fused {
namespace {

constexpr int threads = 256;
constexpr int stretch = 4;  // The steps that a thread has in registers at once.

__device__ void count_spikes(unsigned own, std::uint64_t* count) {
  __shared__ unsigned total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  for (int half = 16; half > 0; half /= 2) own += __shfl_xor_sync(all_lanes, own, half);
  if (threadIdx.x % 32 == 0) atomicAdd(&total, own);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(reinterpret_cast<unsigned long long*>(count), total);
}

/// If the steps are `Apart`, each starts from rest.
template <class Model, bool Apart>
__global__ void __launch_bounds__(threads, 4)
    scan_forward(const __grid_constant__ ops::FusedScanForward op,
                 const __grid_constant__ typename Model::Constants c,
                 const __grid_constant__ Layout layout) {
  const ops::Cells& cells = op.scan.cells;
  const unsigned run = blockIdx.x * threads + threadIdx.x;
  const int steps = run < layout.step_runs ? cells.real.steps : 0;
  Halves<8> x[stretch];
  const auto fetch = [&](int j, int step) {
    if (step < steps) x[j] = Halves<8>::at(cells.real, step * layout.step_runs + run);
  };
#pragma unroll
  for (int j = 0; j < stretch; ++j) fetch(j, j);

  const int in_row = layout.by_row_runs.split(static_cast<int>(run)).y;
  const unsigned real = 8 * in_row < cells.real.features ? 0xffU : 0;
  const Neurons<Model, 8> neurons(op.scan, c, 8 * layout.by_pixel_runs.split(in_row).y);
  auto states = neurons.rest();
  unsigned fired = 0;
  for (int first = 0; first < steps; first += stretch) {
    if (cells.snapshots != nullptr && first > 0 && first % snapshot_steps == 0)
      neurons.snapshot(cells, layout, first, run) = states;
#pragma unroll
    for (int j = 0; j < stretch; ++j) {
      if (first + j >= steps) break;
      if constexpr (Apart) states = neurons.rest();
      unsigned byte = 0;
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        if (neurons.step(k, states.of[k], x[j]).spike) byte |= 1U << k;
      }
      byte &= real;
      fetch(j, first + stretch + j);
      static_cast<std::uint8_t*>(op.spikes.data)[(first + j) * layout.step_runs + run] = byte;
      fired += __popc(byte);
    }
  }
  if (op.spike_count != nullptr) count_spikes(fired, op.spike_count);
}

}  // namespace

bool has_model(const ops::NeuronKernel& kernel) {
  bool found = false;
  dispatch(kernel, true, [&](auto, auto) { found = true; });
  return found;
}

void forward(const Stream& stream, const ops::FusedScanForward& given) {
  // One step is too little work for a thread, so parts of the batch stand in for more.
  ops::FusedScanForward op = given;
  Tensor& currents = op.scan.cells.real;
  const bool apart = currents.steps == 1;
  if (apart) {
    for (currents.steps = 2 * stretch; currents.batch % currents.steps != 0;) --currents.steps;
    currents.batch /= currents.steps;
  }
  const Layout layout(op.scan, {}, 8);
  dispatch(op.scan.cells.kernel, op.scan.learns, [&]<class Model>(Model, auto c) {
    launch(stream, apart ? scan_forward<Model, true> : scan_forward<Model, false>,
           ceil_div<unsigned>(layout.step_runs, threads), threads, op, c, layout);
  });
}

}  // namespace snn::cuda::fused
