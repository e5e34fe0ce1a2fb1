// The weights' gradient of a convolution or a dense layer, straight from the bits of its spikes. A
// block has 256 rows of the weights, a slice of their columns, and a part of the pixels. One
// warpgroup gathers the patches of each stage, and each multiplying warp takes one word of them.
#include <algorithm>

#include "core/ops/reduce.hpp"
#include "cuda/hopper/patches.cuh"

namespace snn::cuda::hopper {
namespace {

constexpr unsigned stages = 7;

struct Job {
  CUtensorMap d_current;
  Patches patches;
  bool by_words;
  int fan_in, outputs;
  float gain;
  int row_tiles;
  int share;    // The pixels of a part.
  float* sums;  // [part, weights]

  [[nodiscard]] __device__ int first_row() const {
    return static_cast<int>(blockIdx.x) % row_tiles * tile_rows;
  }
  [[nodiscard]] __device__ int slice() const { return static_cast<int>(blockIdx.x) / row_tiles; }
  [[nodiscard]] __device__ int begin() const { return static_cast<int>(blockIdx.y) * share; }
  [[nodiscard]] __device__ int end() const { return min(begin() + share, patches.pixels); }
};

template <int Width>
struct Shared {
  Factor<Width> d_current[stages];
  /// [stage, word, place]. The margin spreads the words over the banks.
  alignas(16) Word spikes[stages][multiplying_warps][stage_terms + 4];
  Ring<stages> ring;
};

/// A gathering thread's unit of the patches, for some pixels of a stage.
template <class Unit>
class Gathered {
 public:
  static constexpr int tile_units = tile_rows / (8 * sizeof(Unit));
  static constexpr int at_once = group_threads / tile_units;

  __device__ static int unit() { return static_cast<int>(threadIdx.x % tile_units); }

  __device__ __forceinline__ void load(const Patches& patches, const Patches::Offset& way,
                                       int first_pixel) {
#pragma unroll
    for (int i = 0; i < count; ++i)
      units_[i] = patches.load<Unit>(patches.corner(first_pixel + pixel(i)), way);
  }

  /// The four pixels that a lane needs for a product stand side by side.
  __device__ __forceinline__ void store(Word (&to)[multiplying_warps][stage_terms + 4]) const {
    constexpr int in_word = sizeof(Word) / sizeof(Unit);
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const int p = pixel(i);
      Word& word = to[unit() / in_word][(p & 49) + (p & 6) * 2 + (p & 8) / 4];
      reinterpret_cast<Unit*>(&word)[unit() % in_word] = units_[i];
    }
  }

 private:
  static constexpr int count = stage_terms / at_once;

  __device__ static int pixel(int i) {
    return i * at_once + static_cast<int>(threadIdx.x % group_threads / tile_units);
  }

  unsigned units_[count];
};

/// The loads run two stages ahead.
template <int Width, class Unit>
__device__ __forceinline__ void gather(const Job& job) {
  auto& shared = shared_memory<Shared<Width>>();
  const Patches::Offset way = job.patches.way_to(
      job.first_row() / static_cast<int>(8 * sizeof(Unit)) + Gathered<Unit>::unit());
  Gathered<Unit> ahead[2];
  ahead[0].load(job.patches, way, job.begin());
  ahead[1].load(job.patches, way, job.begin() + stage_terms);
  Turn<stages> turn;
#pragma unroll 1
  for (int pixel = job.begin(); pixel < job.end();) {
#pragma unroll
    for (Gathered<Unit>& own : ahead) {
      if (pixel >= job.end()) break;
      shared.ring.await_room(turn);
      Barrier& full = shared.ring.full[turn.stage];
      if (threadIdx.x % group_threads == 0) {
        full.expect(sizeof(Factor<Width>));
        shared.d_current[turn.stage].fetch(job.d_current, job.slice() * Width, pixel, full);
      }
      own.store(shared.spikes[turn.stage]);
      full.arrive_as_warp();
      own.load(job.patches, way, pixel + 2 * stage_terms);
      turn.advance();
      pixel += stage_terms;
    }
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
#pragma unroll 1
  for (int pixel = job.begin(); pixel < job.end(); pixel += stage_terms, turn.advance()) {
    shared.ring.await_data(turn);
    uint2 pairs[stage_terms / 16];
#pragma unroll
    for (int step = 0; step < stage_terms / 16; ++step) {
      const uint4 four =
          reinterpret_cast<const uint4*>(shared.spikes[turn.stage][warp])[4 * step + q];
      pairs[step] = {nibbles(four.x, four.y), nibbles(four.z, four.w)};
    }
    const auto spikes = [&](int step, int half) {
      return uint4{ones(pairs[step].x, 2 * half), ones(pairs[step].x, 2 * half + 1),
                   ones(pairs[step].y, 2 * half), ones(pairs[step].y, 2 * half + 1)};
    };
    add_stage<Width>(c, shared.d_current[turn.stage], spikes, [&] {
      if (held < stages) shared.ring.empty[held].arrive_as_warp();
    });
    held = turn.stage;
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
__global__ void __launch_bounds__(block_threads, 1) correlate(const __grid_constant__ Job job) {
  shared_memory<Shared<Width>>().ring.start(1 + group_threads / 32, multiplying_warps);
  const int warp = uniform_warp();
  if (warp >= multiplying_warps) {
    give_registers();
    job.by_words ? gather<Width, Word>(job) : gather<Width, std::uint16_t>(job);
  } else {
    take_registers();
    multiply_part<Width>(job, warp);
  }
}

/// How the work is cut up. Only the stages depend on the rows, so fewer rows never need more parts.
struct Plan {
  int width, row_tiles, tiles, stage_count, most_parts;

  Plan(const Stream& stream, const ops::SynapseGradient& op) {
    constexpr Index max_bytes = 48 << 20;
    const ConvDescriptor& w = op.descriptor;
    width = *std::ranges::min_element(
        widths, {}, [&](int tried) { return ceil_div(w.out_channels, tried) * (tried + 16); });
    row_tiles = ceil_div(w.fan_in(), tile_rows);
    tiles = row_tiles * ceil_div(w.out_channels, width);
    stage_count = static_cast<int>(ceil_div<Index>(op.input.rows() * w.out_pixels(), stage_terms));
    const int filling = stream.multiprocessors / tiles;
    const auto most = filling >= 4 ? filling : static_cast<int>(max_bytes / (4 * w.weights()));
    most_parts = max(min(most, stage_count / 4), 1);
  }

  /// More parts fill the last wave of blocks better, but must be written and added up.
  [[nodiscard]] int best_parts(const Stream& stream) const {
    constexpr int overhead = 10;  // Of a block, in stages.
    const auto time = [&](int parts) {
      return Index{ceil_div(tiles * parts, stream.multiprocessors)} *
             (ceil_div(stage_count, parts) + overhead);
    };
    int best = 1;
    for (int parts = 2; parts <= most_parts; ++parts) best = time(parts) < time(best) ? parts : best;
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
  return parts == 1 ? 0 : parts * op.descriptor.weights() * sizeof(float);
}

void gradient(const Stream& stream, const ops::SynapseGradient& op) {
  const ConvDescriptor& w = op.descriptor;
  const Plan plan(stream, op);
  const bool by_words = w.dense() || w.in_channels % word_bits == 0;
  const Patches patches(w, op.input, by_words ? word_bits : 16);
  const int share = ceil_div(plan.stage_count, plan.best_parts(stream)) * stage_terms;
  const int parts = ceil_div(patches.pixels, share);
  const Job job{map_matrix(op.d_current.data, w.out_channels, pixel_pitch(w, op.d_current),
                           {{patches.pixels, 1, stage_terms}}),
                patches,
                by_words,
                w.fan_in(),
                w.out_channels,
                op.input.gain,
                plan.row_tiles,
                share,
                parts == 1 ? op.d_weights : static_cast<float*>(op.workspace)};
  with_width(plan.width, [&]<int Width>(std::integral_constant<int, Width>) {
    launch_shared(stream, correlate<Width>, dim3(plan.tiles, parts), block_threads,
                  sizeof(Shared<Width>), job);
  });
  if (parts > 1) run_portable(stream, ops::SumRows{job.sums, parts, w.weights(), op.d_weights});
}

}  // namespace snn::cuda::hopper
