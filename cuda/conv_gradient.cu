// Weight gradients of convolutions on tensor cores. A block keeps its share of the gradient in
// registers while it goes through many tiles; the blocks' parts are then summed in order.
#include <bit>

#include "core/ops/reduce.hpp"
#include "cuda/conv_tile.cuh"
#include "cuda/mma.cuh"

namespace snn::cuda::conv {
namespace {

constexpr int warps = threads / 32;
constexpr int warp_pairs = 5;  // Of runs of the patch.

struct Job {
  Tiling tiling;
  Tensor input;
  Tensor d_current;
  float* parts;
  int width;   // The output channels of a block.
  int pairs;   // Its pairs of runs.
  int groups;  // Of warps, 1, 2 or 4: they share out the pairs, and the warps of one the pixels.
  dim3 blocks;

  [[nodiscard]] int shared_bytes() const {
    return (tile_pixels * odd(width / 8) + tiling.shared_runs()) * 16;
  }
};

/// Stores a lane's results for one run of the patch: row `half` of its fragments.
template <int Width>
__device__ __forceinline__ void store_run(const Job& job, int run, const float (&c)[Width / 8][4],
                                          int half, bool add) {
  const ConvDescriptor& w = job.tiling.descriptor;
  const int2 place = job.tiling.by_runs.split(run);
  const int channel = 8 * place.y + thread() % 32 / 4;
  if (place.x >= w.taps() || channel >= w.in_channels) return;
  float* row = job.parts + blockIdx.x * w.weights() +
               Index{place.x * w.in_channels + channel} * w.out_channels;
  const float gain = job.input.scale();
#pragma unroll
  for (int i = 0; i < Width / 4; ++i) {
    const int n = static_cast<int>(blockIdx.z) * Width + i / 2 * 8 + thread() % 4 * 2 + i % 2;
    const float x = gain * c[i / 2][2 * half + i % 2];
    if (n < w.out_channels && add) atomicAdd(row + n, x);
    if (n < w.out_channels && !add) row[n] = x;
  }
}

template <int Width>
__device__ __forceinline__ void load_d_current(const Job& job,
                                               const Rows<const std::uint16_t>& from,
                                               const unsigned* targets, uint4* to) {
  const int channels = job.tiling.descriptor.out_channels;
  const int run = thread() % (Width / 8);
  const int n = static_cast<int>(blockIdx.z) * Width + 8 * run;
  const auto copy = [&](int k, bool aligned) {
    const int i = thread() / (Width / 8) + k * (threads * 8 / Width);
    copy_run(from, targets[i] + n, channels - n, aligned, to + i * odd(Width / 8) + run);
  };
  constexpr int count = tile_pixels * Width / 8 / threads;
  if (channels % 8 == 0) {
#pragma unroll
    for (int k = 0; k < count; ++k) copy(k, true);
  } else {
#pragma unroll 1
    for (int k = 0; k < count; ++k) copy(k, false);
  }
}

/// Adds 16 pixels to a warp's share of the gradient.
template <int Width>
__device__ __forceinline__ void add_pixels(float (&c)[warp_pairs][Width / 8][4], int pairs,
                                           const uint4* const (&patches)[warp_pairs], int corner,
                                           const uint4* d_current) {
  uint4 b[Width / 16];
  uint4 a[warp_pairs];
#pragma unroll
  for (int j = 0; j < Width / 16; ++j) b[j] = load_matrices<true>(d_current + 2 * j);
#pragma unroll
  for (int m = 0; m < warp_pairs; ++m)
    a[m] = m < pairs ? load_matrices<true>(patches[m] + corner) : uint4{};
#pragma unroll
  for (int m = 0; m < warp_pairs; ++m) {
#pragma unroll
    for (int j = 0; j < Width / 16; ++j) {
      mma(c[m][2 * j], a[m], b[j].x, b[j].y);
      mma(c[m][2 * j + 1], a[m], b[j].z, b[j].w);
    }
  }
}

template <int Width>
__global__ void __launch_bounds__(threads, Width == 16 ? 5 : 3)
    correlate(const __grid_constant__ Job job) {
  extern __shared__ uint4 shared[];
  __shared__ unsigned targets[tile_pixels];
  __shared__ int corners[tile_pixels];
  const Tiling& t = job.tiling;
  uint4* d_current = shared;
  uint4* image = shared + tile_pixels * odd(Width / 8);
  const int lane = thread() % 32;
  const int group = thread() / 32 % job.groups;
  const int turn = thread() / 32 / job.groups;
  const int turns = warps / job.groups;
  const int first_pair = static_cast<int>(blockIdx.y) * job.pairs + group;
  const int own_pairs = ceil_div(job.pairs - group, job.groups);

  for (int i = thread(); i < tile_pixels; i += threads) corners[i] = t.corner(i);
  const uint4* patches[warp_pairs];
#pragma unroll
  for (int m = 0; m < warp_pairs; ++m)
    patches[m] = image + t.patch_offset(2 * (first_pair + m * job.groups) + lane / 8 % 2);

  float c[warp_pairs][Width / 8][4]{};
  const auto begin = [&](int row, int rows) {
    load_d_current<Width>(job, {job.d_current, row, rows}, targets, d_current);
  };
  for_each_tile(t, job.input, job.d_current.pitch(), image, targets, begin, [&](int, int) {
#pragma unroll 2
    for (int pixel = 16 * turn; pixel < t.pixels(); pixel += 16 * turns) {
      add_pixels<Width>(c, own_pairs, patches, corners[pixel + lane / 16 * 8 + lane % 8],
                        d_current + (pixel + lane % 16) * odd(Width / 8) + lane / 16);
    }
  });
  for (int now = 0; now < turns; ++now) {  // In turn, so that the order of the sum is fixed.
#pragma unroll
    for (int i = 0; i < 2 * warp_pairs; ++i) {
      const int run = 2 * (first_pair + i / 2 * job.groups) + i % 2;
      if (now == turn && i / 2 < own_pairs) store_run<Width>(job, run, c[i / 2], i % 2, now > 0);
    }
    __syncthreads();
  }
}

auto kernel_of(const Job& job) { return job.width == 16 ? correlate<16> : correlate<32>; }

std::optional<Job> plan(const Stream& stream, const ops::SynapseGradient& op) {
  const ConvDescriptor& w = op.descriptor;
  if (op.d_current.type != DType::bf16 || op.input.type == DType::f32 || w.dense()) return {};
  const int width = w.out_channels <= 16 ? 16 : 32;
  if (ceil_div(w.out_channels, width) > max_grid_rows) return {};
  const auto tiling =
      Tiling::choose(w, op.input, max_shared_runs(stream) - tile_pixels * odd(width / 8));
  if (!tiling) return {};
  const int slices = ceil_div(tiling->patch_pairs(), warps * warp_pairs);
  const int pairs = ceil_div(tiling->patch_pairs(), slices);
  Job job{*tiling,
          op.input,
          op.d_current,
          static_cast<float*>(op.workspace),
          width,
          pairs,
          static_cast<int>(std::bit_ceil<unsigned>(ceil_div(pairs, warp_pairs))),
          dim3(1, slices, ceil_div(w.out_channels, width))};
  const int blocks = resident_blocks(stream, kernel_of(job), threads, job.shared_bytes());
  job.blocks.x = min<int>(max<int>(blocks / (job.blocks.y * job.blocks.z), 1), tiling->tiles());
  return job;
}

}  // namespace

std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op) {
  const auto job = plan(stream, op);
  return job ? job->blocks.x * op.descriptor.weights() * sizeof(float) : 0;
}

bool gradient(const Stream& stream, const ops::SynapseGradient& op) {
  const auto job = plan(stream, op);
  if (!job) return false;
  launch_shared(stream, kernel_of(*job), job->blocks, threads, job->shared_bytes(), *job);
  run_portable(stream, ops::SumRows{job->parts, static_cast<int>(job->blocks.x),
                                    op.descriptor.weights(), op.d_weights});
  return true;
}

}  // namespace snn::cuda::conv
