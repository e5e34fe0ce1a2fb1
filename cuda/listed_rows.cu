// The weights' gradient of a dense layer on sparse spikes and many rows. A block keeps a chunk of
// the rows of d_current in shared memory, so a spike costs no trip to the cache. For each group of
// 16 inputs, the tensor cores then multiply only the rows in which one of them fired.
#include <cuda_pipeline.h>

#include "core/ops/reduce.hpp"
#include "cuda/mma.cuh"
#include "cuda/synapses.cuh"

namespace snn::cuda::listed_rows {
namespace {

constexpr int chunk_rows = 384;
constexpr int group_inputs = 16;
constexpr int tile_outputs = 64;
constexpr int warps = 16;
constexpr int warp_groups = 2;

/// The 16 terms of one product. Term k has a row that is k modulo 8, so that the rows which are
/// loaded together lie in different banks. Terms without spikes fill the gaps.
struct alignas(16) Terms {
  std::uint16_t rows[16];    // Where their first run is in Stage::d_current, in bytes.
  std::uint16_t spikes[16];  // In the order in which the lanes need them.
};

/// What a group has in one chunk.
using List = Terms[chunk_rows / 16];

/// The parts of the workspace.
struct Plan {
  int chunks, groups, sets, slices, parts;
  List* lists;  // [chunk, group]
  int* counts;  // Of the Terms in each list.
  float* sums;  // [part, weights]
  std::size_t bytes;

  Plan(const Stream& stream, const ops::SynapseGradient& op)
      : chunks(static_cast<int>(ceil_div<Index>(op.input.rows(), chunk_rows))),
        groups(ceil_div(op.input.features, group_inputs)),
        sets(ceil_div(groups, warps * warp_groups)),
        slices(ceil_div(op.descriptor.out_channels, tile_outputs)),
        parts(clamped(stream.multiprocessors / (sets * slices), 1, chunks)),
        lists(static_cast<List*>(op.workspace)),
        counts(reinterpret_cast<int*>(lists + Index{chunks} * groups)),
        sums(reinterpret_cast<float*>(counts + ceil_div<Index>(Index{chunks} * groups, 4) * 4)),
        bytes(reinterpret_cast<char*>(sums + (parts > 1 ? parts * op.descriptor.weights() : 0)) -
              static_cast<char*>(op.workspace)) {}
};

constexpr int list_threads = 128;

/// Eight lanes make a list, each from every eighth row.
__device__ __forceinline__ void make_list(const Tensor& input, const Plan& plan, int chunk,
                                          int group) {
  constexpr int in_flight = 24;
  __shared__ Word found[chunk_rows / 8][list_threads];  // A row, and above it its spikes.
  const auto own = static_cast<int>(threadIdx.x % 8);
  const Index first_row = Index{chunk} * chunk_rows;
  const auto rows = group < plan.groups ? min<Index>(input.rows() - first_row, chunk_rows) : 0;
  const std::uint16_t* spikes = input.row<std::uint16_t>(first_row) + group;
  const int pitch = 2 * input.words();
  const auto left = static_cast<int>(rows) - own;
  int count = 0;
#pragma unroll 1
  for (int first = 0; first < chunk_rows; first += 8 * in_flight) {
    const std::uint16_t* from = spikes + (first + own) * pitch;
    unsigned loaded[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i)
      loaded[i] = 8 * i < left - first ? *strided(from, pitch, 8 * i) : 0;
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      found[count][threadIdx.x] = loaded[i] * 0x10000 + (first + 8 * i);
      count += loaded[i] != 0 ? 1 : 0;
    }
  }
  int longest = ceil_div(count, 2);
  for (int half = 4; half > 0; half /= 2)
    longest = max(longest, __shfl_xor_sync(all_lanes, longest, half));
  if (rows == 0) return;
  const Index place = Index{chunk} * plan.groups + group;
  if (own == 0) plan.counts[place] = longest;
#pragma unroll 1
  for (int i = 0; i < longest; ++i) {
    Terms& terms = plan.lists[place][i];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Word term = 2 * i + half < count ? found[2 * i + half][threadIdx.x] : 0;
      terms.rows[8 * half + own] = 16 * (8 * ((term & 0xffffU) + own) + own);
      terms.spikes[own / 2 * 4 + 2 * half + own % 2] = term >> 16U;
    }
  }
}

__global__ void __launch_bounds__(list_threads)
    make_lists(unsigned first_y, const Tensor input, const Plan plan) {
  const auto group = static_cast<int>(((first_y + blockIdx.y) * list_threads + threadIdx.x) / 8);
  const auto chunks = static_cast<unsigned>(plan.chunks);
  for (unsigned chunk = blockIdx.x; chunk < chunks; chunk += gridDim.x) {
    make_list(input, plan, static_cast<int>(chunk), group);
    __syncwarp();
  }
}

struct Stage {
  uint4 d_current[chunk_rows][tile_outputs / 8];  // Run i of row r stands at i ^ r % 8.
  List lists[warps][warp_groups];
  Terms margin;
};

using Sums = float[tile_outputs / 8][4];

/// A busy group's list sets the pace of its block, so the next terms are read ahead, even past its
/// end.
__device__ __forceinline__ void add_list(Sums& c, const Terms* list, int count, const Stage& stage,
                                         unsigned lane) {
  const auto row_of = [&](int i) { return list[i].rows[lane % 16] ^ (lane & 16U); };
  const auto spikes_of = [&](int i) {
    return reinterpret_cast<const uint2*>(list[i].spikes)[lane % 4];
  };
  // Each bf16 is 0 or 2.
  const auto twos = [&](Word pair, unsigned input) {
    return rotate_left(pair, 14 - input) & 0x40004000U;
  };
  unsigned row = row_of(0);
  uint2 spikes = spikes_of(0);
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    const char* numbers = reinterpret_cast<const char*>(stage.d_current);
    uint4 b[tile_outputs / 16];
#pragma unroll
    for (int j = 0; j < tile_outputs / 16; ++j)
      b[j] = load_matrices<true>(reinterpret_cast<const uint4*>(numbers + (row ^ 32 * j)));
    const unsigned g = lane / 4;
    const uint4 a{twos(spikes.x, g), twos(spikes.x, g + 8), twos(spikes.y, g),
                  twos(spikes.y, g + 8)};
    row = row_of(i + 1);
    spikes = spikes_of(i + 1);
#pragma unroll
    for (int j = 0; j < tile_outputs / 16; ++j) {
      mma(c[2 * j], a, b[j].x, b[j].y);
      mma(c[2 * j + 1], a, b[j].z, b[j].w);
    }
  }
}

__device__ __forceinline__ void fetch_rows(Stage& stage, const Tensor& d_current, int chunk,
                                           int first_output) {
  const auto own = static_cast<int>(threadIdx.x);
  const int run = first_output / 8 + own % 8;
  const Index first = Index{chunk} * chunk_rows;
  const int runs = d_current.pitch() / 8;
  const auto rows =
      static_cast<int>(run < runs ? min<Index>(d_current.rows() - first, chunk_rows) : 0);
  constexpr int at_once = 4 * warps;
  const uint4* from = static_cast<const uint4*>(d_current.data) + (first + own / 8) * runs + run;
  uint4* to = &stage.d_current[own / 8][(own ^ own / 8) % 8];
#pragma unroll
  for (int row = 0; row < chunk_rows; row += at_once) {
    if (row + at_once <= chunk_rows || own / 8 < chunk_rows - row)
      copy_or_clear(to + 8 * row, strided(from, runs, row), own / 8 < rows - row);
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

/// The two groups of this warp. The busiest of a block's goes with the quietest, and so on.
__device__ __forceinline__ int2 share_out(const Plan& plan, int set) {
  constexpr int block_groups = warps * warp_groups;
  __shared__ int loads[block_groups];
  __shared__ int by_load[block_groups];
  const auto own = static_cast<int>(threadIdx.x);
  const int group = own / 16 * plan.sets + set;
  int load = 0;
  for (int chunk = static_cast<int>(blockIdx.y) + own % 16 * plan.parts;
       chunk < plan.chunks && group < plan.groups; chunk += 16 * plan.parts) {
    load += plan.counts[Index{chunk} * plan.groups + group];
  }
  for (int half = 8; half > 0; half /= 2) load += __shfl_xor_sync(all_lanes, load, half);
  if (own % 16 == 0) loads[own / 16] = load;
  __syncthreads();
  int rank = 0;
  for (int other = own % 16; other < block_groups; other += 16)
    rank += loads[other] > load || (loads[other] == load && other < own / 16) ? 1 : 0;
  for (int half = 8; half > 0; half /= 2) rank += __shfl_xor_sync(all_lanes, rank, half);
  if (own % 16 == 0) by_load[rank] = group;
  __syncthreads();
  return {by_load[own / 32], by_load[block_groups - 1 - own / 32]};
}

/// A block has 64 outputs, a set of groups, and a part of the chunks. Neighbouring groups go to
/// different blocks, and samples to all parts, so that the busy ones are shared out.
__global__ void __launch_bounds__(32 * warps, 1)
    correlate(const __grid_constant__ ops::SynapseGradient op, const __grid_constant__ Plan plan) {
  extern __shared__ uint4 memory[];
  auto* stages = reinterpret_cast<Stage*>(memory);
  const auto warp = static_cast<int>(threadIdx.x / 32);
  const int first_output = static_cast<int>(blockIdx.x) / plan.sets * tile_outputs;
  const int set = static_cast<int>(blockIdx.x) % plan.sets;
  const int2 groups = share_out(plan, set);
  const auto group_of = [&](int k) { return k == 0 ? groups.x : groups.y; };
  // Lane k holds the count of the warp's group k.
  const auto counts_of = [&](int chunk) {
    const int group = group_of(static_cast<int>(threadIdx.x % warp_groups));
    const bool there = chunk < plan.chunks && group < plan.groups;
    return there ? plan.counts[Index{chunk} * plan.groups + group] : 0;
  };
  const auto fetch = [&](Stage& stage, int chunk, int counts) {
    if (chunk < plan.chunks) fetch_rows(stage, op.d_current, chunk, first_output);
#pragma unroll
    for (int k = 0; k < warp_groups; ++k) {
      const auto* from =
          reinterpret_cast<const uint4*>(plan.lists + Index{chunk} * plan.groups + group_of(k));
      const int pieces = 4 * __shfl_sync(all_lanes, counts, k);
#pragma unroll 1
      for (auto i = static_cast<int>(threadIdx.x % 32); i < pieces; i += 32)
        copy_or_clear(reinterpret_cast<uint4*>(stage.lists[warp][k]) + i, from + i, true);
    }
    __pipeline_commit();
  };

  unsigned lane = threadIdx.x % 32;
  asm("" : "+r"(lane));  // Or it is read anew for each product.
  Sums c[warp_groups]{};
  auto chunk = static_cast<int>(blockIdx.y);
  int now = counts_of(chunk);
  int next = counts_of(chunk + plan.parts);
  fetch(stages[0], chunk, now);
#pragma unroll 1
  for (int stage = 0; chunk < plan.chunks; chunk += plan.parts, stage ^= 1) {
    __pipeline_wait_prior(0);
    __syncthreads();
    fetch(stages[stage ^ 1], chunk + plan.parts, next);
    const int later = counts_of(chunk + 2 * plan.parts);
#pragma unroll
    for (int k = 0; k < warp_groups; ++k) {
      add_list(c[k], stages[stage].lists[warp][k], __shfl_sync(all_lanes, now, k), stages[stage],
               lane);
    }
    now = next;
    next = later;
  }
  float* out = plan.parts > 1 ? plan.sums + blockIdx.y * op.descriptor.weights() : op.d_weights;
#pragma unroll
  for (int k = 0; k < warp_groups; ++k) store_group(op, c[k], group_of(k), first_output, out);
}

}  // namespace

bool fits(const Stream& stream, const ops::SynapseGradient& op) {
  const ConvDescriptor& w = op.descriptor;
  return w.dense() && op.input.type == DType::bits && op.d_current.type == DType::bf16 &&
         w.in_channels > 256 && w.in_channels < (1 << 20) && w.out_channels > word_bits &&
         w.out_channels < (1 << 20) && op.input.rows() >= 8192 &&
         static_cast<int>(2 * sizeof(Stage)) + static_shared_bytes <= stream.shared_bytes;
}

std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op) {
  return Plan(stream, op).bytes;
}

void prepare(const Stream& stream, const ops::SynapseGradient& op) {
  const Plan plan(stream, op);
  prefer_shared(make_lists);
  // It runs beside the forward pass, which more than a block on each multiprocessor would delay.
  const int rows = ceil_div(8 * plan.groups, list_threads);
  launch_in_slabs(stream, make_lists,
                  dim3(clamped(stream.multiprocessors / rows, 1, plan.chunks), rows), list_threads,
                  op.input, plan);
}

void gradient(const Stream& stream, const ops::SynapseGradient& op) {
  const Plan plan(stream, op);
  launch_shared(stream, correlate, dim3(plan.sets * plan.slices, plan.parts), 32 * warps,
                2 * sizeof(Stage), op, plan);
  if (plan.parts > 1)
    run_portable(stream,
                 ops::SumRows{plan.sums, plan.parts, op.descriptor.weights(), op.d_weights});
}

}  // namespace snn::cuda::listed_rows
