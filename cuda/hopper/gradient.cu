// The weights' gradient of a convolution or a dense layer, straight from the bits of its spikes. A
// block has 256 rows of the weights, a slice of their columns, and a part of the pixels. Four
// warps take turns to gather the patches of a stage, and each of the others multiplies one word of
// them.
#include <algorithm>

#include "core/ops/reduce.hpp"
#include "cuda/hopper/patches.cuh"

namespace snn::cuda::hopper {
namespace {

constexpr unsigned stages = 8;
constexpr int multiplying_warps = 8;
constexpr int tile_rows = 32 * multiplying_warps;
using Block = Roles<multiplying_warps>;
constexpr int gathering_warps = group_threads / 32;

struct Job {
  CUtensorMap d_current;
  Patches patches;
  int unit_bits;
  int fan_in, outputs;
  float gain;
  int row_tiles;
  int shares[2];  // The pixels of a part, for a whole tile and for a half.
  float* sums;    // [part, weights]

  [[nodiscard]] __device__ int first_row() const {
    return static_cast<int>(blockIdx.x) % row_tiles * tile_rows;
  }
  [[nodiscard]] __device__ int slice() const { return static_cast<int>(blockIdx.x) / row_tiles; }
  /// Whether its rows leave the second warpgroup without work.
  [[nodiscard]] __device__ bool is_half() const { return fan_in - first_row() <= tile_rows / 2; }
  [[nodiscard]] __device__ int end_of(unsigned parts) const {
    return static_cast<int>(min<Index>(Index{parts} * shares[is_half() ? 1 : 0], patches.pixels));
  }
  [[nodiscard]] __device__ int begin() const { return end_of(blockIdx.y); }
  [[nodiscard]] __device__ int end() const { return end_of(blockIdx.y + 1); }
};

template <int Width>
struct Shared {
  Factor<Width> d_current[stages];
  /// The four pixels that a lane needs for a product stand side by side.
  alignas(16) Word spikes[stages][multiplying_warps][stage_terms];
  Patches::Offset ways[tile_rows / 16];
  Ring<stages> ring;
};

/// The tile's share of a pixel's patch.
template <class Unit>
struct alignas(16) PatchWords {
  static constexpr int count = tile_rows / (8 * sizeof(Unit));

  Word of[multiplying_warps];

  __device__ __forceinline__ PatchWords(const Patches& patches, const Patches::Offset* ways,
                                        int pixel) {
    const Patches::Offset corner = patches.corner(pixel);
    const auto load = [&](int i) { return patches.load<Unit>(corner, ways[i]); };
#pragma unroll
    for (int i = 0; i < min(count, multiplying_warps); ++i) {
      if constexpr (sizeof(Unit) < sizeof(Word)) {
        of[i] = __byte_perm(load(2 * i), load(2 * i + 1), 0x5410);
      } else {
        reinterpret_cast<Unit*>(of)[i] = load(i);
      }
    }
  }
};

/// A lane has two pixels of each of its warp's stages.
template <int Width, class Unit>
__device__ __forceinline__ void gather(const Job& job, int warp) {
  auto& shared = shared_memory<Shared<Width>>();
  const auto lane = static_cast<int>(threadIdx.x % 32);
  const int place = (lane & 17) + (lane & 6) * 2 + (lane & 8) / 4;
#pragma unroll 1
  for (unsigned count = warp;; count += gathering_warps) {
    const int pixel = job.begin() + static_cast<int>(count) * stage_terms;
    if (pixel >= job.end()) break;
    const PatchWords<Unit> early(job.patches, shared.ways, pixel + lane);
    const PatchWords<Unit> late(job.patches, shared.ways, pixel + 32 + lane);
    const Turn<stages> turn{count % stages, count / stages % 2};
    shared.ring.await_room(turn);
    Barrier& full = shared.ring.full[turn.stage];
    if (lane == 0) {
      full.expect(sizeof(Factor<Width>));
      shared.d_current[turn.stage].fetch(job.d_current, job.slice() * Width, pixel, full);
    }
#pragma unroll
    for (int i = 0; i < multiplying_warps; ++i) {
      shared.spikes[turn.stage][i][place] = early.of[i];
      shared.spikes[turn.stage][i][32 + place] = late.of[i];
    }
    full.arrive_as_warp();
  }
}

/// A lane's four rows are a nibble of its warp's word.
template <int Width>
__device__ __forceinline__ void multiply_part(const Job& job, int warp) {
  auto& shared = shared_memory<Shared<Width>>();
  const auto g = static_cast<int>(threadIdx.x % 32 / 4);
  const auto q = static_cast<int>(threadIdx.x % 4);
  const auto nibbles = [&](Word low, Word high) {
    return __byte_perm(low, high, 0x0400 + g / 2 * 0x0101) >> (g % 2 * 4);
  };
  Sums<Width> c[2]{};
  pin(c);
  Turn<stages> turn;
  unsigned held = stages;  // The stage whose products may still be running.
  uint4 words[stage_terms / 16];
  const auto load = [&](int first) {
    const auto* all = reinterpret_cast<const uint4*>(shared.spikes[turn.stage][warp]) + q;
    words[first / 16] = all[first / 4];
    words[first / 16 + 1] = all[first / 4 + 4];
  };
  const auto spikes = [&](int step, int half) {
    const unsigned early = nibbles(words[step].x, words[step].y);
    const unsigned late = nibbles(words[step].z, words[step].w);
    return uint4{ones(early, 2 * half), ones(early, 2 * half + 1), ones(late, 2 * half),
                 ones(late, 2 * half + 1)};
  };
  if (job.begin() < job.end()) shared.ring.await_data(turn);
  load(0);
#pragma unroll 1
  for (int left = job.end() - job.begin(); left > 0; left -= stage_terms) {
    const Factor<Width>& d_current = shared.d_current[turn.stage];
    start_batch<Width>(c, d_current, spikes, 0);
    load(stage_terms / 2);
    await_products<1>();
    start_batch<Width>(c, d_current, spikes, stage_terms / 2);
    if (held < stages) shared.ring.empty[held].arrive_as_warp();
    held = turn.stage;
    turn.advance();
    if (left > stage_terms) {
      shared.ring.await_data(turn);
      load(0);
    }
    await_products<1>();
  }
  settle(c);

#pragma unroll
  for (int r = 0; r < 4; ++r) {
    const int row = job.first_row() + 32 * warp + 4 * g + r;
    if (row >= job.fan_in) break;
    float* to = job.sums + (Index{blockIdx.y} * job.fan_in + row) * job.outputs;
#pragma unroll
    for (int j = 0; j < Width / 8; ++j) {
      const float* pair = c[r / 2] + 4 * j + r % 2 * 2;
      store_two(to, job.slice() * Width + 8 * j + 2 * q, job.outputs,
                {job.gain * pair[0], job.gain * pair[1]});
    }
  }
}

template <int Width>
__global__ void __launch_bounds__(Block::threads, 1) correlate(const __grid_constant__ Job job) {
  auto& shared = shared_memory<Shared<Width>>();
  if (const auto own = static_cast<int>(threadIdx.x); own < tile_rows / job.unit_bits)
    shared.ways[own] = job.patches.way_to(job.first_row() / job.unit_bits + own);
  const int working = job.is_half() ? multiplying_warps / 2 : multiplying_warps;
  shared.ring.start(2, working);
  const int warp = uniform_warp();
  if (warp >= multiplying_warps) {
    Block::feed();
    if (job.unit_bits == 16) gather<Width, std::uint16_t>(job, warp - multiplying_warps);
    if (job.unit_bits == 32) gather<Width, Word>(job, warp - multiplying_warps);
    if (job.unit_bits == 128) gather<Width, uint4>(job, warp - multiplying_warps);
  } else {
    Block::multiply();
    if (warp < working) multiply_part<Width>(job, warp);
  }
}

/// How the work is cut up. Only the stages depend on the rows, so fewer rows never need more parts.
struct Plan {
  int width, row_tiles, slices, stage_count, most_parts;
  bool has_half;

  Plan(const Stream& stream, const ops::SynapseGradient& op) {
    constexpr Index max_bytes = 48 << 20;
    const ConvDescriptor& w = op.descriptor;
    width = *std::ranges::min_element(
        widths, {}, [&](int tried) { return ceil_div(w.out_channels, tried) * (tried + 16); });
    row_tiles = ceil_div(w.fan_in(), tile_rows);
    // Narrow tiles and those of dense layers wait for their spikes, however few their rows are.
    has_half = width == widths[0] && !w.dense() && row_tiles > 1 &&
               (w.fan_in() - 1) % tile_rows < tile_rows / 2;
    slices = ceil_div(w.out_channels, width);
    stage_count = static_cast<int>(ceil_div<Index>(op.input.rows() * w.out_pixels(), stage_terms));
    int filling = 0;
    while (blocks(filling + 1) <= stream.multiprocessors) ++filling;
    const int in_waves = min(static_cast<int>(max_bytes / (4 * w.weights())), stage_count / 32);
    most_parts = max(min(filling >= 4 ? filling : max(filling, in_waves), stage_count / 4), 1);
  }

  /// A half tile takes two thirds of the time, so it has fewer parts with any work.
  [[nodiscard]] int last_parts(int parts) const {
    return has_half ? ceil_div(2 * parts, 3) : parts;
  }
  [[nodiscard]] int blocks(int parts) const {
    return slices * ((row_tiles - 1) * parts + last_parts(parts));
  }
  [[nodiscard]] int share(int parts) const { return ceil_div(stage_count, parts) * stage_terms; }

  /// More parts fill the last wave of blocks better, but must be written and added up.
  [[nodiscard]] int best_parts(const Stream& stream) const {
    constexpr int overhead = 10 * stage_terms;  // Of a block.
    const auto time = [&](int parts) {
      return Index{ceil_div(blocks(parts), stream.multiprocessors)} * (share(parts) + overhead);
    };
    int best = 1;
    for (int parts = 2; parts <= most_parts; ++parts)
      best = time(parts) < time(best) ? parts : best;
    return best;
  }
};

}  // namespace

bool suits(const Stream& stream, const ops::SynapseGradient& op) {
  return stream.is_hopper && op.d_current.type == DType::bf16 &&
         has_patches(op.descriptor, op.input);
}

std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op) {
  const int parts = Plan(stream, op).most_parts;
  return gathered_bytes(op.descriptor, op.input) +
         (parts == 1 ? 0 : parts * op.descriptor.weights() * sizeof(float));
}

void gradient(const Stream& stream, const ops::SynapseGradient& op) {
  const ConvDescriptor& w = op.descriptor;
  const Plan plan(stream, op);
  const auto [read, spikes] = source_of(stream, w, op.input, op.workspace);
  const int pixel_bits = read.dense() ? spikes.pitch() : w.in_channels;
  const int unit_bits = pixel_bits % 128 == 0 ? 128 : pixel_bits % 32 == 0 ? 32 : 16;
  const Patches patches(read, spikes, unit_bits);
  const int parts = plan.best_parts(stream);
  void* after_patches = static_cast<std::byte*>(op.workspace) + gathered_bytes(w, op.input);
  auto* sums = static_cast<float*>(after_patches);
  const Job job{map_matrix(op.d_current.data, w.out_channels, pixel_pitch(w, op.d_current),
                           {{patches.pixels, 1, stage_terms}}),
                patches,
                unit_bits,
                w.fan_in(),
                w.out_channels,
                op.input.gain,
                plan.row_tiles,
                {plan.share(parts), plan.share(plan.last_parts(parts))},
                parts == 1 ? op.d_weights : sums};
  with_width(plan.width, [&]<int Width>(std::integral_constant<int, Width>) {
    launch_shared(stream, correlate<Width>, dim3(plan.row_tiles * plan.slices, parts),
                  Block::threads, sizeof(Shared<Width>), job);
  });
  if (parts > 1) run_portable(stream, ops::SumRows{job.sums, parts, w.weights(), op.d_weights});
}

}  // namespace snn::cuda::hopper
