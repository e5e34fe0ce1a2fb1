// Convolutions on tensor cores: forward, and the same with the convolution descriptor reversed for
// the gradient of the input. A block keeps its share of the weights in shared memory and goes
// through many tiles.
#include "cuda/conv_tile.cuh"
#include "cuda/mma.cuh"

namespace snn::cuda::conv {
namespace {

constexpr int warp_tiles = 4;      // Of 16 pixels.
constexpr int stacked_kernel = 3;  // The height of the kernels whose tiles can be stacked.

/// On a multiprocessor; it bounds the registers of a thread.
constexpr int blocks_wanted(int width) { return width == 64 ? 2 : 8 - width / 8; }

struct Job {
  Tiling tiling;
  const uint4* weights;
  bool reversed;  // Whether the weights are [tap, out channel, in channel].
  Tensor input;
  Tensor output;
  int width;  // The output channels of a block.
  /// Whether a warp's tiles of 16 pixels lie one above the other, and so share lines of the input.
  bool stacked = false;

  /// Pixel i of a warp's tile m. Those that the block's tile lacks are at least Tiling::pixels().
  [[nodiscard]] __device__ int pixel(int m, int i) const {
    const int warp = thread() / 32;
    if (!stacked) return 16 * (warp_tiles * warp + m) + i;
    const int line = tiling.x.outputs;
    const auto [stack, x] = divide(16 * warp + i, line);
    return min((stack * warp_tiles + m) * line + x, tile_pixels - 1);
  }

  [[nodiscard]] SNN_INLINE int weight_pitch() const { return odd(2 * tiling.patch_pairs()); }
  [[nodiscard]] SNN_INLINE int offset_runs() const { return ceil_div(2 * tiling.patch_pairs(), 4); }
  [[nodiscard]] SNN_INLINE int fixed_runs() const { return width * weight_pitch() + offset_runs(); }
};

/// The row of output channel n in shared memory: such that a lane's results are four neighbours.
__device__ int weight_row(int n) { return (n & ~15) + (n & 2) * 4 + (n & 12) / 2 + (n & 1); }

/// Starts to copy from [tap, out channel, in channel] to [out channel, run of the patch].
template <int Width>
__device__ void load_reversed_weights(const Job& job, int first, uint4* to) {
  const Tiling& t = job.tiling;
  const ConvDescriptor& w = t.descriptor;
  const int n = thread() / (threads / Width);
#pragma unroll 2
  for (int k = thread() % (threads / Width); k < 2 * t.patch_pairs(); k += threads / Width) {
    const int2 run = t.by_runs.split(k);
    const bool there = run.x < w.taps() && first + n < w.out_channels;
    copy_or_clear(to + weight_row(n) * job.weight_pitch() + k,
                  job.weights + ((run.x * w.out_channels + first + n) * t.runs + run.y), there);
  }
}

/// The same, at once, from [tap, in channel, out channel].
template <int Width>
__device__ void load_weights(const Job& job, int first, uint4* to) {
  const Tiling& t = job.tiling;
  const ConvDescriptor& w = t.descriptor;
  const int runs = 2 * t.patch_pairs();
  const int row_runs = ceil_div(w.out_channels, 8);
#pragma unroll 4
  for (int i = thread(); i < Width * runs; i += threads) {
    const int n = i / 8 % (Width / 8) * 8;
    const int2 run = t.by_runs.split(i / Width);
    const int channel = run.y * 8 + i % 8;
    const bool there = run.x < w.taps() && channel < w.in_channels && first + n < w.out_channels;
    const uint4 row =
        there ? job.weights[(run.x * w.in_channels + channel) * row_runs + (first + n) / 8]
              : uint4{};
    const unsigned pairs[4] = {row.x, row.y, row.z, row.w};
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      auto* target =
          reinterpret_cast<std::uint16_t*>(to + weight_row(n + k) * job.weight_pitch() + i / Width);
      target[i % 8] = static_cast<std::uint16_t>(pairs[k / 2] >> (k % 2 * 16));
    }
  }
}

template <int Width>
using Fragments = float[warp_tiles][Width / 8][4];

/// The pixels whose results a lane holds, two in each tile.
struct OwnPixels {
  const unsigned* targets;
  unsigned packed[2]{};  // A byte for each.

  __device__ OwnPixels(const Job& job, const unsigned* all) : targets(all) {
    static_assert(tile_pixels <= 256 && warp_tiles <= 4);
#pragma unroll
    for (int i = 0; i < 2 * warp_tiles; ++i)
      packed[i % 2] |= job.pixel(i / 2, thread() % 32 / 4 + i % 2 * 8) << i / 2 * 8;
  }

  [[nodiscard]] __device__ __forceinline__ unsigned target(int i) const {
    return targets[__byte_perm(packed[i % 2], 0, 0x4440 + i / 2)];
  }
};

/// Calls store(pixel's offset, channel, whether both exist, four results) for each of a lane's runs
/// of four channels. The channel counts from the lane's first.
template <int Width, class Store>
__device__ __forceinline__ void for_each_four(const Job& job, const Fragments<Width>& c,
                                              const OwnPixels& pixels, unsigned end, int channels,
                                              const Store& store) {
  const float gain = job.input.scale();
#pragma unroll
  for (int i = 0; i < 2 * warp_tiles; ++i) {
    const unsigned target = pixels.target(i);
#pragma unroll
    for (int j = 0; j < Width / 8; j += 2) {
      const float* low = c[i / 2][j] + i % 2 * 2;
      const float* high = c[i / 2][j + 1] + i % 2 * 2;
      store(target, 8 * j, target < end && 8 * j < channels,
            float4{gain * low[0], gain * low[1], gain * high[0], gain * high[1]});
    }
  }
}

__device__ __noinline__ void store_unaligned(void* data, DType type, unsigned offset, int count,
                                             float4 x) {
  const float values[4] = {x.x, x.y, x.z, x.w};
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    if (k < count) store_real(data, type, offset + k, values[k]);
  }
}

template <int Width>
__device__ __forceinline__ void store_tile(const Job& job, const Fragments<Width>& c,
                                           const OwnPixels& pixels, const Rows<void>& to) {
  const DType type = job.output.type;
  const int first = static_cast<int>(blockIdx.y) * Width + thread() % 4 * 4;
  const int left = job.tiling.descriptor.out_channels - first;
  const auto store_each = [&](const auto& store) {
    for_each_four<Width>(job, c, pixels, to.features, left, store);
  };
  const auto store_halves = [&](DType as) {
    auto* own = static_cast<std::uint16_t*>(to.data) + first;
    store_each([&](unsigned offset, int channel, bool there, float4 x) {
      store_if(there, bytes_on(own, offset, 2) + channel,
               uint2{pack_pair(as, x.x, x.y), pack_pair(as, x.z, x.w)});
    });
  };
  if (job.tiling.descriptor.out_channels % 4 != 0) {
    store_each([&](unsigned offset, int channel, bool there, float4 x) {
      if (there) store_unaligned(to.data, type, offset + first + channel, left - channel, x);
    });
  } else if (type == DType::f32) {
    store_each([&](unsigned offset, int channel, bool there, float4 x) {
      if (there) static_cast<float4*>(to.data)[(offset + first + channel) / 4] = x;
    });
  } else if (type == DType::f16) {  // A constant type, so that each case is compiled on its own.
    store_halves(DType::f16);
  } else if (type == DType::bf16) {
    store_halves(DType::bf16);
  } else {
    store_halves(DType::i16);
  }
}

/// Adds the products of a warp's tiles `a` with one pair of runs of the weights.
template <int Width>
__device__ __forceinline__ void add_pair(Fragments<Width>& c, const uint4* a, const uint4* weights,
                                         int run, int weight_pitch) {
#pragma unroll
  for (int j = 0; j < Width / 8; j += 2) {
    const uint4 b = load_matrices<false>(weights, (run + 8 * j * weight_pitch) * sizeof(uint4));
#pragma unroll
    for (int m = 0; m < warp_tiles; ++m) {
      mma(c[m][j], a[m], b.x, b.y);
      mma(c[m][j + 1], a[m], b.z, b.w);
    }
  }
}

/// Where a lane reads its operands in shared memory.
struct Operands {
  const uint4* corners[warp_tiles];
  const unsigned* offsets;  // Of every second run of the patch, in bytes.
  const uint4* weights;
};

template <int Width>
__device__ __forceinline__ void add_patches(Fragments<Width>& c, const Job& job,
                                            const Operands& from) {
#pragma unroll 2
  for (int k = 0; k < job.tiling.patch_pairs(); ++k) {
    uint4 a[warp_tiles];
#pragma unroll
    for (int m = 0; m < warp_tiles; ++m)
      a[m] = load_matrices<false>(from.corners[m], from.offsets[2 * k]);
    add_pair<Width>(c, a, from.weights, 2 * k, job.weight_pitch());
  }
}

/// Shared memory bounds the products of few channels, and a stack reads half as much of the image.
template <int Width>
__device__ __forceinline__ void add_stacked_patches(Fragments<Width>& c, const Job& job,
                                                    const Operands& from) {
  const Tiling& t = job.tiling;
  const unsigned line = t.x.inputs() * odd(t.runs) * sizeof(uint4);
  const int kernel_row = t.patch_runs() / stacked_kernel;
  const int top = t.y.axis.transposed ? (stacked_kernel - 1) * kernel_row : 0;
  const int down = t.y.axis.transposed ? -kernel_row : kernel_row;
#pragma unroll 1
  for (int run = top; run < top + kernel_row; run += 2) {
    uint4 a[warp_tiles + stacked_kernel - 1];
#pragma unroll
    for (int y = 0; y < warp_tiles + stacked_kernel - 1; ++y)
      a[y] = load_matrices<false>(from.corners[0], from.offsets[run] + y * line);
#pragma unroll
    for (int y = 0; y < stacked_kernel; ++y)
      add_pair<Width>(c, a + y, from.weights, run + y * down, job.weight_pitch());
  }
}

bool can_stack(const Tiling& t) {
  return t.y.axis.kernel == stacked_kernel && t.y.step() == 1 && t.y.axis.dilation == 1 &&
         t.y.outputs % warp_tiles == 0 && t.patch_runs() % 2 == 0;
}

template <int Width>
__global__ void __launch_bounds__(threads, blocks_wanted(Width))
    apply(const __grid_constant__ Job job) {
  extern __shared__ uint4 shared[];
  __shared__ unsigned targets[tile_pixels];
  const Tiling& t = job.tiling;
  uint4* weights = shared;
  auto* offsets = reinterpret_cast<unsigned*>(weights + Width * job.weight_pitch());
  uint4* image = shared + job.fixed_runs();
  const int lane = thread() % 32;

  if (job.reversed) {
    load_reversed_weights<Width>(job, static_cast<int>(blockIdx.y) * Width, weights);
    __pipeline_commit();
  } else {
    load_weights<Width>(job, static_cast<int>(blockIdx.y) * Width, weights);
  }
#pragma unroll 1
  for (int i = thread(); i < 2 * t.patch_pairs(); i += threads)
    offsets[i] = t.patch_offset(i) * sizeof(uint4);
  Operands from{{},
                offsets + lane / 16,
                weights + (lane / 16 * 8 + lane % 8) * job.weight_pitch() + lane / 8 % 2};
#pragma unroll
  for (int m = 0; m < warp_tiles; ++m) from.corners[m] = image + t.corner(job.pixel(m, lane % 16));
  const OwnPixels pixels(job, targets);
  const bool idle = job.pixel(0, 0) >= t.pixels();

  const auto multiply = [&](int row, int rows) {
    if (idle) return;
    Fragments<Width> c{};
    job.stacked ? add_stacked_patches<Width>(c, job, from) : add_patches<Width>(c, job, from);
    store_tile<Width>(job, c, pixels, {job.output, row, rows});
  };
  for_each_tile(t, job.input, job.output.pitch(), image, targets, [](int, int) {}, multiply);
  __pipeline_wait_prior(0);  // For the weights of a block without tiles.
}

/// Returns false if blocks of this many channels do not fit into shared memory, or into a grid.
template <int Width>
bool run_as(const Stream& stream, const ConvDescriptor& w, Job job) {
  job.width = Width;
  if (Index{Width} * job.weight_pitch() > max_shared_runs(stream) * 2 / 3) return false;
  const auto tiling = Tiling::choose(w, job.input, max_shared_runs(stream) - job.fixed_runs());
  if (!tiling) return false;
  job.tiling = *tiling;
  job.stacked = can_stack(*tiling);
  const int bytes = (job.fixed_runs() + tiling->shared_runs()) * 16;
  const int slices = ceil_div(w.out_channels, Width);
  if (slices > max_grid_rows) return false;
  const int blocks = max(resident_blocks(stream, apply<Width>, threads, bytes) / slices, 1);
  launch_shared(stream, apply<Width>, dim3(min(blocks, tiling->tiles()), slices), threads, bytes,
                job);
  return true;
}

bool run(const Stream& stream, const ConvDescriptor& w, const ops::Weights& weights, bool reversed,
         const Tensor& input, const Tensor& output) {
  if (weights.type != DType::bf16 || input.type == DType::f32 || w.dense()) return false;
  const Job job{Tiling(w, input, 1, 1, 1),
                static_cast<const uint4*>(weights.data),
                reversed,
                input,
                output,
                0};
  return (w.out_channels > 32 && run_as<64>(stream, w, job)) ||
         (w.out_channels > 16 && run_as<32>(stream, w, job)) || run_as<16>(stream, w, job);
}

}  // namespace

bool forward(const Stream& stream, const ops::SynapseForward& op) {
  return run(stream, op.descriptor, op.weights, false, op.input, op.current);
}

bool backward(const Stream& stream, const ops::SynapseBackward& op) {
  return run(stream, op.descriptor.reversed(), op.weights, true, op.d_current, op.d_input);
}

}  // namespace snn::cuda::conv
