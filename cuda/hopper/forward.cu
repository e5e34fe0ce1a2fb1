// The currents of a convolution or a dense layer, straight from the bits of its spikes, and with
// them the sums for a batch norm. A block keeps to one slice of the outputs, and goes through tiles
// of pixels.
//
// In a stage, lane q of each four supplies 16 terms of a row. The weights' rows are fetched in such
// an order that those are one unit of the patch, which the lane reads from memory by itself.
#include <algorithm>

#include "cuda/hopper/patches.cuh"

namespace snn::cuda::hopper {
namespace {

constexpr unsigned stages = 7;
constexpr int stage_units = stage_terms / 16;

/// The maximum of warps that multiply, each for 32 pixels of a tile. Narrow products are short, so
/// it takes more to keep the tensor cores busy.
SNN_INLINE constexpr int warps_of(int width) { return width <= 64 ? 12 : 8; }

struct Job {
  CUtensorMap weights;
  Patches patches;
  ops::SynapseForward op;
  int pitch;
  int slices, walkers;  // The blocks are [walker, slice].
  int tile_pixels;
  bool has_taps;
  int delay;  // In nanoseconds.

  [[nodiscard]] __device__ int first_pixel() const {
    return static_cast<int>(blockIdx.x) / slices * tile_pixels;
  }
  [[nodiscard]] __device__ int stride() const { return walkers * tile_pixels; }
  [[nodiscard]] __device__ int slice() const { return static_cast<int>(blockIdx.x) % slices; }
};

/// 16 rows of a warp's results. The margin spreads them over the banks.
template <int Width>
using Staged = uint4[16][Width / 8 + 1];

template <int Width>
struct Shared {
  Factor<Width> weights[stages];
  Staged<Width> staged[warps_of(Width)];
  Ring<stages> ring;
  Patches::Offset ways[max_patch / 16];  // Of each unit, if the kernel has several taps.
};

/// Writes a warp's currents. They pass through shared memory, which leaves each lane with the same
/// 16 bytes of every pixel.
template <int Width>
class Results {
 public:
  __device__ Results(const Job& job, int warp)
      : job_(job), staged_(shared_memory<Shared<Width>>().staged[warp]) {}

  __device__ __forceinline__ void write(Sums<Width>& c, int first_pixel) {
    const float gain = job_.op.input.gain;
    if (gain != 1) {
#pragma unroll
      for (float& x : c) x *= gain;
    }
    const DType type = job_.op.current.type;
    if (type == DType::f32) return write_floats(c, first_pixel);
    __syncwarp();
    if (type == DType::bf16) stage<DType::bf16>(c);
    if (type == DType::f16) stage<DType::f16>(c);
    if (type == DType::i16) stage<DType::i16>(c);
    __syncwarp();
    job_.op.sums != nullptr ? flush<true>(first_pixel) : flush<false>(first_pixel);
  }

  /// All the multiplying warps call it. Parts without a block get zeros.
  __device__ __forceinline__ void write_sums() {
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      float x = sums_[i / 8][i % 8];
      for (int half = 16; half >= row_lanes; half /= 2) x += __shfl_xor_sync(all_lanes, x, half);
      if (lane() < Width / 8)
        reinterpret_cast<float*>(staged_)[i / 8 * Width + 8 * lane() + i % 8] = x;
    }
    asm volatile("bar.sync 1, %0;" ::"n"(32 * warps_of(Width)) : "memory");
    const auto own = static_cast<int>(threadIdx.x);
    const int channels = job_.op.descriptor.out_channels;
    const int channel = job_.slice() * Width + own % Width;
    if (own >= 2 * Width || channel >= channels) return;
    float total = 0;
    for (const Staged<Width>& of_warp : shared_memory<Shared<Width>>().staged)
      total += reinterpret_cast<const float*>(of_warp)[own];
    for (Index part = blockIdx.x / job_.slices; part < job_.op.parts; part += job_.walkers) {
      job_.op.sums[(2 * part + own / Width) * channels + channel] = total;
      total = 0;
    }
  }

 private:
  static constexpr int row_lanes = Width > 64 ? 16 : 8;

  __device__ static int lane() { return static_cast<int>(threadIdx.x % 32); }

  /// Eight rows at a time take the room of sixteen in 16 bits.
  __device__ __forceinline__ void write_floats(const Sums<Width>& c, int first_pixel) const {
    constexpr int runs = Width / 4;
    auto* rows = reinterpret_cast<float4(*)[runs + 2]>(staged_);
    const int run = lane() % (2 * row_lanes);
    const int row = lane() / (2 * row_lanes);
    const int channel = job_.slice() * Width + 4 * run;
    const bool real = run < runs && channel < job_.op.descriptor.out_channels;
    const int left = real ? job_.patches.pixels - first_pixel - row : 0;
    float* to =
        static_cast<float*>(job_.op.current.data) + Index{first_pixel + row} * job_.pitch + channel;
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      __syncwarp();
#pragma unroll
      for (int j = 0; j < Width / 8; ++j)
        reinterpret_cast<float2*>(rows[lane() / 4])[4 * j + lane() % 4] = {c[4 * j + 2 * h],
                                                                           c[4 * j + 2 * h + 1]};
      __syncwarp();
#pragma unroll
      for (int i = 0; i < 8; i += 16 / row_lanes) {
        const float4 four = rows[row + i][min(run, runs - 1)];
        if (8 * h + i < left) *reinterpret_cast<float4*>(to + (8 * h + i) * job_.pitch) = four;
      }
    }
  }

  template <DType Type>
  __device__ __forceinline__ void stage(const Sums<Width>& c) const {
#pragma unroll
    for (int j = 0; j < Width / 8; j += 2) {
      const auto pair = [&](int i) { return pack_pair(Type, c[4 * j + i], c[4 * j + i + 1]); };
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                       shared_address(&staged_[lane() % 16][j + lane() / 16])),
                   "r"(pair(0)), "r"(pair(2)), "r"(pair(4)), "r"(pair(6))
                   : "memory");
    }
  }

  /// Pixels past the last have no spikes, so they add nothing to the sums.
  template <bool TakesSums>
  __device__ __forceinline__ void flush(int first_pixel) {
    const int run = lane() % row_lanes;
    const int channel = job_.slice() * Width + 8 * run;
    const int row = lane() / row_lanes;
    const bool real = run < Width / 8 && channel < job_.op.descriptor.out_channels;
    const int left = real ? job_.patches.pixels - first_pixel - row : 0;
    auto* to = static_cast<std::uint16_t*>(job_.op.current.data) +
               Index{first_pixel + row} * job_.pitch + channel;
#pragma unroll
    for (int i = 0; i < 16; i += 32 / row_lanes) {
      const uint4 eight = staged_[row + i][min(run, Width / 8 - 1)];
      if (i < left) *reinterpret_cast<uint4*>(to + i * job_.pitch) = eight;
      if constexpr (TakesSums) {
        const Eight x = Packed<DType::bf16>{eight}.unpack();
#pragma unroll
        for (int k = 0; k < 8; ++k) {
          sums_[0][k] += x.v[k];
          sums_[1][k] = fmaf(x.v[k], x.v[k], sums_[1][k]);
        }
      }
    }
  }

  const Job& job_;
  Staged<Width>& staged_;
  float sums_[2][8]{};
};

/// A lane's four rows of its block's tiles. They are loaded two stages ahead.
class LaneSpikes {
 public:
  __device__ __forceinline__ LaneSpikes(const Job& job, const Patches::Offset* ways, int warp)
      : job_(job),
        ways_(ways),
        pixel_(job.first_pixel() + 32 * warp + static_cast<int>(threadIdx.x % 32 / 4)) {
    asm("" : "+r"(own_unit_));  // Or it is worked out again at each stage.
    find_corners();
    find_way();
    fetch();
    fetch();
    advance();
  }

  /// What was loaded becomes the coming stage, and the loads of the one after it start.
  __device__ __forceinline__ void fetch() {
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      coming_[r] = __byte_perm(loaded_[r], 0, 0x4140);
      loaded_[r] = job_.patches.load_ahead(corners_[r], way_);
    }
    unit_ += stage_units;
    if (unit_ >= job_.patches.units) {
      unit_ = 0;
      pixel_ += job_.stride();
      find_corners();
    }
    find_way();
  }
  __device__ __forceinline__ void advance() {
#pragma unroll
    for (int r = 0; r < 4; ++r) now_[r] = coming_[r];
  }
  __device__ __forceinline__ uint4 operator()(int step, int half) const {
    return {ones(now_[2 * half], 2 * step), ones(now_[2 * half + 1], 2 * step),
            ones(now_[2 * half], 2 * step + 1), ones(now_[2 * half + 1], 2 * step + 1)};
  }

 private:
  __device__ __forceinline__ void find_corners() {
#pragma unroll
    for (int r = 0; r < 4; ++r) corners_[r] = job_.patches.corner(pixel_ + 8 * r);
  }
  __device__ __forceinline__ void find_way() {
    const int unit = unit_ + own_unit_;
    way_ = {static_cast<unsigned>(unit), unit < job_.patches.units ? 0x10001U : ~0U};
    if (job_.has_taps) way_ = ways_[unit];
  }

  const Job& job_;
  const Patches::Offset* ways_;
  int pixel_;
  int unit_ = 0;
  int own_unit_ = static_cast<int>(threadIdx.x % stage_units);
  Patches::Offset corners_[4], way_;
  unsigned loaded_[4]{}, coming_[4], now_[4];
};

template <int Width>
__device__ __forceinline__ void fetch_weights(const Job& job) {
  auto& shared = shared_memory<Shared<Width>>();
  Turn<stages> turn;
  for (int pixel = job.first_pixel(); pixel < job.patches.pixels; pixel += job.stride()) {
    for (int unit = 0; unit < job.patches.units; unit += stage_units, turn.advance()) {
      shared.ring.await_room(turn);
      Barrier& full = shared.ring.full[turn.stage];
      full.expect(sizeof(Factor<Width>));
      shared.weights[turn.stage].fetch_along_second(job.weights, job.slice() * Width, unit, full);
    }
  }
}

template <int Width>
__device__ __forceinline__ void multiply_tiles(const Job& job, int warp) {
  auto& shared = shared_memory<Shared<Width>>();
  const int stride = job.stride();
  Results<Width> results(job, warp);
  LaneSpikes spikes(job, shared.ways, warp);
  // Each warpgroup trails the one before, so that it writes its results while the others multiply.
  if (warp >= 4 && job.delay > 0) __nanosleep(warp / 4 * job.delay);
  Turn<stages> turn;
#pragma unroll 1
  for (int pixel = job.first_pixel(); pixel < job.patches.pixels; pixel += stride) {
    Sums<Width> c[2]{};
    pin(c);
    unsigned held = stages;  // The stage whose products may still be running.
    shared.ring.await_data(turn);
#pragma unroll 1
    for (int left = job.patches.units; left > 0; left -= stage_units) {
      const Factor<Width>& weights = shared.weights[turn.stage];
      start_batch<Width>(c, weights, spikes, 0);
      spikes.fetch();
      await_products<1>();
      start_batch<Width>(c, weights, spikes, stage_terms / 2);
      if (held < stages) shared.ring.empty[held].arrive_as_warp();
      held = turn.stage;
      turn.advance();
      if (left > stage_units) shared.ring.await_data(turn);
      spikes.advance();
      await_products<1>();
    }
    settle(c);
    shared.ring.empty[held].arrive_as_warp();
    results.write(c[0], pixel + 32 * warp);
    results.write(c[1], pixel + 32 * warp + 16);
  }
  if (job.op.sums != nullptr) results.write_sums();
}

template <int Width>
__global__ void __launch_bounds__(Roles<warps_of(Width)>::threads, 1)
    apply(const __grid_constant__ Job job) {
  auto& shared = shared_memory<Shared<Width>>();
  const int units = job.has_taps ? ceil_div(job.patches.units, stage_units) * stage_units : 0;
  for (auto unit = static_cast<int>(threadIdx.x); unit < units;
       unit += Roles<warps_of(Width)>::threads)
    shared.ways[unit] = job.patches.way_to(unit);
  shared.ring.start(1, job.tile_pixels / 32);
  const int warp = uniform_warp();
  if (warp >= warps_of(Width)) {
    Roles<warps_of(Width)>::feed();
    if (threadIdx.x == 32 * warps_of(Width)) fetch_weights<Width>(job);
  } else if (32 * warp < job.tile_pixels) {
    Roles<warps_of(Width)>::multiply();
    multiply_tiles<Width>(job, warp);
  }
}

}  // namespace

bool suits(const Stream& stream, const ops::SynapseForward& op) {
  return stream.is_hopper && op.weights.type == DType::bf16 && has_patches(op.descriptor, op.input);
}

std::size_t workspace_bytes(const ops::SynapseForward& op) {
  return gathered_bytes(op.descriptor, op.input);
}

void forward(const Stream& stream, const ops::SynapseForward& op) {
  const ConvDescriptor& w = op.descriptor;
  const Source source = source_of(stream, w, op.input, op.workspace);
  const Patches patches(source.descriptor, source.spikes, 16);
  // Few pixels are spread over the GPU, at fewer warpgroups to a block. The sums need all of them.
  const auto warps_for = [&](int width) {
    const int room = max(stream.multiprocessors / ceil_div(w.out_channels, width), 1);
    const int groups = ceil_div(patches.pixels, room * group_threads);
    return op.sums != nullptr ? warps_of(width) : min(4 * groups, warps_of(width));
  };
  const auto tiles = [&](int width) { return ceil_div(patches.pixels, 32 * warps_for(width)); };
  const auto walkers_for = [&](int width) {
    const int most = op.sums != nullptr ? min(tiles(width), op.parts) : tiles(width);
    return clamped(stream.multiprocessors / ceil_div(w.out_channels, width), 1, most);
  };
  // Unpacking the spikes costs about as much as 24 more columns.
  const int width = *std::ranges::min_element(widths, {}, [&](int tried) {
    return Index{ceil_div(ceil_div(w.out_channels, tried), stream.multiprocessors)} *
           ceil_div(tiles(tried), walkers_for(tried)) * warps_for(tried) * (tried + 24);
  });
  const CUtensorMap weights =
      map_matrix(op.weights.data, w.out_channels, ops::Weights::pitch(DType::bf16, w.out_channels),
                 {{2, 8, 2}, {patches.units, 16, stage_units}, {8, 1, 8}});
  const Job job{weights,
                patches,
                op,
                pixel_pitch(w, op.current),
                ceil_div(w.out_channels, width),
                walkers_for(width),
                32 * warps_for(width),
                source.descriptor.taps() > 1,
                tiles(width) > walkers_for(width) ? 6 * width : 0};
  with_width(width, [&]<int Width>(std::integral_constant<int, Width>) {
    launch_shared(stream, apply<Width>, job.slices * job.walkers, Roles<warps_of(Width)>::threads,
                  sizeof(Shared<Width>), job);
  });
}

}  // namespace snn::cuda::hopper
