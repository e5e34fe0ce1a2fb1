// The weights' gradient of a dense layer on sparse spikes and many rows. A block keeps a chunk of
// the rows of d_current in shared memory, so a spike costs no trip to the cache. For each group of
// 16 inputs, the tensor cores then multiply only the rows in which one of them fired. One warp has
// the copy engine fetch the chunks and their lists, so the others wait for each other only if one
// of them still reads the stage that is to be filled next.
#include <cuda_pipeline.h>

#include "core/ops/reduce.hpp"
#include "cuda/hopper/pipeline.cuh"
#include "cuda/mma.cuh"
#include "cuda/synapses.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
#pragma nv_diag_suppress 177  // What the empty kernel leaves unused.
#endif

namespace snn::cuda::listed_rows {
namespace {

constexpr int chunk_rows = 5 * hopper::stage_terms;
constexpr int group_inputs = 16;
constexpr int tile_outputs = hopper::box_columns;
constexpr int warps = 15;  // That multiply. With one more, each would have fewer registers.
constexpr int warp_groups = 2;
constexpr int block_groups = warps * warp_groups;  // They are a set.

/// The 16 terms of one product. Term k has a row that is k modulo 8, so that the rows which are
/// loaded together lie in different banks. Terms without spikes fill the gaps.
struct alignas(16) Terms {
  std::uint16_t spikes[16];  // In the order in which the lanes need them.
  std::uint8_t rows[8][2];   // [k % 8, k / 8], divided by 8.
};

/// What a set has in one chunk: a list for each group, side by side.
using Lists = Terms[chunk_rows / 16][block_groups];

/// The parts of the workspace.
struct Plan {
  int chunks, groups, sets, slices, parts;
  Lists* lists;  // [chunk, set]. Group g is in set g % sets.
  int* counts;   // [chunk, group]: of the Terms in each list.
  float* sums;   // [part, weights]
  std::size_t bytes;

  Plan(const Stream& stream, const ops::SynapseGradient& op)
      : chunks(static_cast<int>(ceil_div<Index>(op.input.rows(), chunk_rows))),
        groups(ceil_div(op.input.features, group_inputs)),
        sets(ceil_div(groups, block_groups)),
        slices(ceil_div(op.descriptor.out_channels, tile_outputs)),
        parts(clamped(stream.multiprocessors / (sets * slices), 1, chunks)),
        lists(static_cast<Lists*>(op.workspace)),
        counts(reinterpret_cast<int*>(lists + Index{chunks} * sets)),
        sums(reinterpret_cast<float*>(counts + ceil_div<Index>(Index{chunks} * groups, 4) * 4)),
        bytes(reinterpret_cast<char*>(sums + (parts > 1 ? parts * op.descriptor.weights() : 0)) -
              static_cast<char*>(op.workspace)) {}
};

constexpr int list_threads = 256;
constexpr int list_words = 32;  // Of each row, for a block.

/// The margin spreads eight rows over the banks.
using Spikes = Word[chunk_rows][list_words + 2];

/// Eight lanes make a list, each from every eighth row. `spikes` are those of the lane's first row.
__device__ __forceinline__ void make_list(const std::uint16_t* spikes, const Plan& plan, int chunk,
                                          int group) {
  constexpr int stride = 8 * 2 * (list_words + 2);
  const unsigned own = threadIdx.x % 8;
  std::uint64_t left = 0;
#pragma unroll
  for (int i = 0; i < chunk_rows / 8; ++i)
    left += std::uint64_t{min<unsigned>(spikes[i * stride], 1)} << i;
  int longest = ceil_div(__popcll(left), 2);
  for (int half = 4; half > 0; half /= 2)
    longest = max(longest, __shfl_xor_sync(all_lanes, longest, half));
  if (own == 0 && group < plan.groups) plan.counts[Index{chunk} * plan.groups + group] = longest;
  Terms* terms = plan.lists[Index{chunk} * plan.sets + group % plan.sets][0] + group / plan.sets;
#pragma unroll 1
  for (int i = 0; __any_sync(all_lanes, static_cast<int>(i < longest)) != 0;
       ++i, terms += block_groups) {
    Word rows = 0;
    Word fired = 0;
#pragma unroll
    for (unsigned half = 0; half < 2; ++half) {
      const int next = max(__ffsll(static_cast<long long>(left)) - 1, 0);
      rows |= next << 8 * half;
      fired |= (left != 0 ? spikes[next * stride] : 0U) << 16 * half;
      left &= left - 1;
    }
    fired = swap_bits<16>(fired, 1);
    if (i >= longest) continue;
    reinterpret_cast<std::uint16_t*>(terms->rows)[own] = rows;
    reinterpret_cast<Word*>(terms->spikes)[own] = fired;
  }
}

__global__ void __launch_bounds__(list_threads)
    make_lists(unsigned first_y, const Tensor input, const Plan plan) {
  __shared__ Spikes spikes;
  constexpr int rows_at_once = list_threads / list_words;
  const auto first_word = static_cast<int>(first_y + blockIdx.y) * list_words;
  const auto word = static_cast<int>(threadIdx.x % list_words);
  const auto own_row = static_cast<int>(threadIdx.x / list_words);
#pragma unroll 1
  for (auto chunk = static_cast<int>(blockIdx.x); chunk < plan.chunks;
       chunk += static_cast<int>(gridDim.x)) {
    const Index first_row = Index{chunk} * chunk_rows + own_row;
    const Word* from = input.row<Word>(first_row) + first_word + word;
    const auto rows =
        static_cast<int>(first_word + word < input.words() ? input.rows() - first_row : 0);
#pragma unroll
    for (int row = 0; row < chunk_rows; row += rows_at_once)
      copy_or_clear(&spikes[own_row + row][word], strided(from, input.words(), row), row < rows);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
#pragma unroll 1
    for (auto own = static_cast<int>(threadIdx.x / 8); own < 2 * list_words;
         own += list_threads / 8) {
      const int group = 2 * first_word + own;
      if (__all_sync(all_lanes, static_cast<int>(group >= plan.groups)) != 0) break;
      make_list(reinterpret_cast<const std::uint16_t*>(spikes[threadIdx.x % 8]) + own, plan, chunk,
                group);
    }
    __syncthreads();
  }
}

/// A chunk of d_current. Run i of row r stands at i ^ r % 8.
using Tile = hopper::Factor<tile_outputs>[chunk_rows / hopper::stage_terms];
constexpr int stages = 3;

struct Shared {
  Tile tiles[stages];
  Lists lists[stages];
  Terms margin[block_groups];
  int counts[stages][32];
  hopper::Ring<stages> ring;
  int loads[block_groups];
  int by_load[block_groups];
};

using Sums = float[tile_outputs / 8][4];

/// A busy group's list sets the pace of its block, so the next terms are read ahead, even past its
/// end.
__device__ __forceinline__ void add_list(Sums& c, const Terms* list, unsigned count,
                                         const Tile& tile, unsigned lane,
                                         const unsigned (&runs)[tile_outputs / 16]) {
  const unsigned own_row = hopper::shared_address(&list->rows[lane % 8][lane / 8 % 2]);
  const unsigned own_spikes = hopper::shared_address(list->spikes + lane % 4 * 4);
  unsigned row = 0;
  uint2 spikes{};
  const auto read = [&](unsigned i) {  // The compiler would take several more instructions.
    const unsigned bytes = i * block_groups * sizeof(Terms);
    asm volatile("ld.shared.u8 %0, [%1];" : "=r"(row) : "r"(own_row + bytes));
    asm volatile("ld.shared.v2.u32 {%0, %1}, [%2];"
                 : "=r"(spikes.x), "=r"(spikes.y)
                 : "r"(own_spikes + bytes));
  };
  // Each bf16 is 0 or 2.
  const auto twos = [&](Word pair, unsigned input) {
    return rotate_left(pair, 14 - input) & 0x40004000U;
  };
  read(0);
#pragma unroll 1
  for (unsigned i = 1; i <= count; ++i) {
    uint4 b[tile_outputs / 16];
#pragma unroll
    for (int j = 0; j < tile_outputs / 16; ++j)
      b[j] =
          load_matrices<true>(tile[0].data[0][0], row * 8 * sizeof(tile[0].data[0][0]) + runs[j]);
    const unsigned g = lane / 4;
    const uint4 a{twos(spikes.x, g), twos(spikes.x, g + 8), twos(spikes.y, g),
                  twos(spikes.y, g + 8)};
    read(i);
#pragma unroll
    for (int j = 0; j < tile_outputs / 16; ++j) {
      mma(c[2 * j], a, b[j].x, b[j].y);
      mma(c[2 * j + 1], a, b[j].z, b[j].w);
    }
  }
}

__device__ __forceinline__ void store_group(const ops::SynapseGradient& op, const Sums& c,
                                            int group, int first_output, float* out) {
  const auto lane = static_cast<int>(threadIdx.x % 32);
  const int outputs = op.descriptor.out_channels;
  const float factor = op.input.gain / 2;
#pragma unroll
  for (int i = 0; i < 2 * tile_outputs / 8; ++i) {
    const int input = group * group_inputs + i % 2 * 8 + lane / 4;
    const int n = first_output + i / 2 * 8 + lane % 4 * 2;
    if (input < op.input.features) {
      store_two(out + Index{input} * outputs, n, outputs,
                {factor * c[i / 2][i % 2 * 2], factor * c[i / 2][i % 2 * 2 + 1]});
    }
  }
}

/// Among the warps that multiply.
__device__ __forceinline__ void sync_warps() {
  asm volatile("bar.sync 1, %0;" ::"n"(32 * warps) : "memory");
}

/// The two groups of this warp, by their places in the block's set. The busiest of a block's goes
/// with the quietest, and so on.
__device__ __forceinline__ int2 share_out(const Plan& plan, int set, int* loads, int* by_load) {
  const auto own = static_cast<int>(threadIdx.x);
  const int group = own / 16 * plan.sets + set;
  int load = 0;
#pragma unroll 1
  for (int first = static_cast<int>(blockIdx.y) + own % 16 * plan.parts;
       first < plan.chunks && group < plan.groups; first += 64 * plan.parts) {
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int chunk = first + 16 * k * plan.parts;
      load += chunk < plan.chunks ? plan.counts[Index{chunk} * plan.groups + group] : 0;
    }
  }
  for (int half = 8; half > 0; half /= 2) load += __shfl_xor_sync(all_lanes, load, half);
  if (own % 16 == 0) loads[own / 16] = load;
  sync_warps();
  int rank = 0;
  for (int other = own % 16; other < block_groups; other += 16)
    rank += loads[other] > load || (loads[other] == load && other < own / 16) ? 1 : 0;
  for (int half = 8; half > 0; half /= 2) rank += __shfl_xor_sync(all_lanes, rank, half);
  if (own % 16 == 0) by_load[rank] = own / 16;
  sync_warps();
  return {by_load[own / 32], by_load[block_groups - 1 - own / 32]};
}

#if __CUDA_ARCH__ >= 900
/// Each lane passes on the counts of one group.
__device__ __forceinline__ void feed(Shared& shared, const Plan& plan, const CUtensorMap& d_current,
                                     int set, int first_output) {
  const auto lane = static_cast<int>(threadIdx.x % 32);
  const int group = lane * plan.sets + set;
  const auto count_of = [&](int chunk) {
    return chunk < plan.chunks && group < plan.groups
               ? plan.counts[Index{chunk} * plan.groups + group]
               : 0;
  };
  auto chunk = static_cast<int>(blockIdx.y);
  int count = count_of(chunk);
#pragma unroll 1
  for (hopper::Turn<stages> turn; chunk < plan.chunks; chunk += plan.parts, turn.advance()) {
    const int next = count_of(chunk + plan.parts);
    hopper::Barrier& full = shared.ring.full[turn.stage];
    shared.ring.await_room(turn);
    shared.counts[turn.stage][lane] = count;
    const unsigned bytes = __reduce_max_sync(all_lanes, count) * block_groups * sizeof(Terms);
    __syncwarp();
    if (lane == 0) {
      full.expect(sizeof(Tile) + bytes);
      if (bytes > 0)
        hopper::fetch_bytes(shared.lists + turn.stage, plan.lists + Index{chunk} * plan.sets + set,
                            bytes, full);
#pragma unroll
      for (int row = 0; row < chunk_rows; row += hopper::stage_terms) {
        shared.tiles[turn.stage][row / hopper::stage_terms].fetch(d_current, first_output,
                                                                  chunk * chunk_rows + row, full);
      }
    }
    count = next;
  }
}
#endif

/// A block has 64 outputs, a set of groups, and a part of the chunks. Neighbouring groups go to
/// different blocks, and samples to all parts, so that the busy ones are shared out.
__global__ void __launch_bounds__(32 * (warps + 1), 1)
    correlate(const __grid_constant__ ops::SynapseGradient op, const __grid_constant__ Plan plan,
              const __grid_constant__ CUtensorMap d_current) {
#if __CUDA_ARCH__ >= 900
  auto& shared = hopper::shared_memory<Shared>();
  const int set = static_cast<int>(blockIdx.x) % plan.sets;
  const int first_output = static_cast<int>(blockIdx.x) / plan.sets * tile_outputs;
  shared.ring.start(1, warps);
  if (uniform_warp() == warps) {
    feed(shared, plan, d_current, set, first_output);
    return;
  }
  const int2 shared_out = share_out(plan, set, shared.loads, shared.by_load);
  const int own[warp_groups]{__shfl_sync(all_lanes, shared_out.x, 0),
                             __shfl_sync(all_lanes, shared_out.y, 0)};
  unsigned lane = threadIdx.x % 32;
  asm("" : "+r"(lane));              // Or it is read anew for each product.
  unsigned runs[tile_outputs / 16];  // Where this lane points within eight rows, in bytes.
#pragma unroll
  for (unsigned j = 0; j < tile_outputs / 16; ++j) {
    runs[j] = (lane % 8 * 8 + (lane % 8 ^ (2 * j + lane / 16))) * sizeof(uint4);
    asm("" : "+r"(runs[j]));
  }
  Sums c[warp_groups]{};
  hopper::Turn<stages> turn;
#pragma unroll 1
  for (auto chunk = static_cast<int>(blockIdx.y); chunk < plan.chunks;
       chunk += plan.parts, turn.advance()) {
    shared.ring.await_data(turn);
    const int counts[warp_groups]{shared.counts[turn.stage][own[0]],
                                  shared.counts[turn.stage][own[1]]};
#pragma unroll
    for (int k = 0; k < warp_groups; ++k)
      add_list(c[k], shared.lists[turn.stage][0] + own[k], counts[k], shared.tiles[turn.stage],
               lane, runs);
    shared.ring.empty[turn.stage].arrive_as_warp();
  }
  float* out = plan.parts > 1 ? plan.sums + blockIdx.y * op.descriptor.weights() : op.d_weights;
#pragma unroll
  for (int k = 0; k < warp_groups; ++k)
    store_group(op, c[k], own[k] * plan.sets + set, first_output, out);
#endif
}

}  // namespace

bool fits(const Stream& stream, const ops::SynapseGradient& op) {
  const ConvDescriptor& w = op.descriptor;
  return w.dense() && op.input.type == DType::bits && op.d_current.type == DType::bf16 &&
         w.in_channels > 256 && w.in_channels < (1 << 20) && w.out_channels > word_bits &&
         w.out_channels < (1 << 20) && op.input.rows() >= 8192 && op.input.rows() < (1 << 30) &&
         op.input.rows() * op.input.words() < (Index{1} << 36) && stream.has_tma &&
         static_cast<int>(sizeof(Shared)) + static_shared_bytes <= stream.shared_bytes;
}

std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op) {
  return Plan(stream, op).bytes;
}

void prepare(const Stream& stream, const ops::SynapseGradient& op) {
  const Plan plan(stream, op);
  prefer_shared(make_lists);
  // It runs beside the forward pass, which more than a block on each multiprocessor would delay.
  const int rows = ceil_div(op.input.words(), list_words);
  launch_in_slabs(stream, make_lists,
                  dim3(clamped(stream.multiprocessors / rows, 1, plan.chunks), rows), list_threads,
                  op.input, plan);
}

void gradient(const Stream& stream, const ops::SynapseGradient& op) {
  const Plan plan(stream, op);
  launch_shared(
      stream, correlate, dim3(plan.sets * plan.slices, plan.parts), 32 * (warps + 1),
      sizeof(Shared), op, plan,
      hopper::map_matrix(op.d_current.data, op.descriptor.out_channels, op.d_current.pitch(),
                         {{op.input.rows(), 1, hopper::stage_terms}}));
  if (plan.parts > 1)
    run_portable(stream,
                 ops::SumRows{plan.sums, plan.parts, op.descriptor.weights(), op.d_weights});
}

}  // namespace snn::cuda::listed_rows
