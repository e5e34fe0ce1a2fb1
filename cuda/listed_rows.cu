// The weights' gradient of a dense layer on sparse spikes and many rows. A block keeps a chunk of
// the rows of d_current in shared memory, so a spike costs no trip to the cache. For each group of
// 16 inputs, the tensor cores then multiply only the rows in which one of them fired. The copy
// engine fetches the chunks, so a warp waits for others only if they still read the tile that it
// needs next.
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
constexpr int warps = 16;
constexpr int warp_groups = 2;

/// The 16 terms of one product. Term k has a row that is k modulo 8, so that the rows which are
/// loaded together lie in different banks. Terms without spikes fill the gaps.
struct alignas(16) Terms {
  std::uint16_t rows[16];    // Where their first run is in a Tile, in bytes.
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
  constexpr int in_flight = chunk_rows / 16;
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

/// A chunk of d_current. Run i of row r stands at i ^ r % 8.
using Tile = hopper::Factor<tile_outputs>[chunk_rows / hopper::stage_terms];
constexpr int stages = 3;
constexpr int block_groups = warps * warp_groups;

struct Shared {
  Tile tiles[stages];
  List lists[warps][2][warp_groups];  // For even and for odd chunks.
  Terms margin;
  hopper::Barrier full[stages];
  unsigned readers[stages];  // The warps that have finished with a tile, over all its chunks.
  int loads[block_groups];
  int by_load[block_groups];
};

using Sums = float[tile_outputs / 8][4];

/// A busy group's list sets the pace of its block, so the next terms are read ahead, even past its
/// end.
__device__ __forceinline__ void add_list(Sums& c, const Terms* list, int count, const Tile& tile,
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
    const char* numbers = reinterpret_cast<const char*>(tile);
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
__device__ __forceinline__ int2 share_out(const Plan& plan, int set, int* loads, int* by_load) {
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

/// A warp's lists. It fetches those of the next chunk, and the counts of the one after that.
class WarpLists {
 public:
  __device__ __forceinline__ WarpLists(const Plan& plan, int2 groups, unsigned lane)
      : plan_(plan),
        stride_(plan.parts * plan.groups),
        // Each half of the warp looks after one list.
        place_(static_cast<int>(blockIdx.y) * plan.groups + (lane < 16 ? groups.x : groups.y)),
        end_((lane < 16 ? groups.x : groups.y) < plan.groups ? plan.chunks * plan.groups : 0),
        lane_(lane),
        later_(count()) {}

  __device__ __forceinline__ void fetch(List (&to)[warp_groups]) {
    const auto* from = reinterpret_cast<const uint4*>(plan_.lists + place_);
    auto* own = reinterpret_cast<uint4*>(to[lane_ / 16]);
#pragma unroll 1
    for (unsigned i = lane_ % 16; i < 4 * later_; i += 16) copy_or_clear(own + i, from + i, true);
    __pipeline_commit();
    fetched_ = later_;
    place_ += stride_;
    later_ = count();
  }

  /// Waits for the lists that were fetched last, and returns their counts.
  [[nodiscard]] __device__ __forceinline__ int2 await() const {
    __pipeline_wait_prior(0);
    __syncwarp();
    const auto count = static_cast<int>(fetched_);
    return {__shfl_sync(all_lanes, count, 0), __shfl_sync(all_lanes, count, 16)};
  }

 private:
  [[nodiscard]] __device__ __forceinline__ unsigned count() const {
    return place_ < end_ ? plan_.counts[place_] : 0;
  }

  const Plan& plan_;
  int stride_, place_, end_;
  unsigned lane_;
  unsigned later_;
  unsigned fetched_ = 0;
};

/// Returns the earlier count, and orders the reads of those who were counted before what follows.
__device__ __forceinline__ unsigned count_reader(unsigned& readers) {
  unsigned earlier = 0;
  asm volatile("atom.acq_rel.cta.shared.inc.u32 %0, [%1], 0xffffffff;"
               : "=r"(earlier)
               : "r"(hopper::shared_address(&readers))
               : "memory");
  return earlier;
}

/// A block has 64 outputs, a set of groups, and a part of the chunks. Neighbouring groups go to
/// different blocks, and samples to all parts, so that the busy ones are shared out.
__global__ void __launch_bounds__(32 * warps, 1)
    correlate(const __grid_constant__ ops::SynapseGradient op, const __grid_constant__ Plan plan,
              const __grid_constant__ CUtensorMap d_current) {
#if __CUDA_ARCH__ >= 900
  auto& shared = hopper::shared_memory<Shared>();
  const int warp = uniform_warp();
  const int first_output = static_cast<int>(blockIdx.x) / plan.sets * tile_outputs;
  const auto fetch_tile = [&](unsigned stage, int chunk) {
    if (chunk >= plan.chunks) return;
    shared.full[stage].expect(sizeof(Tile));
#pragma unroll
    for (int row = 0; row < chunk_rows; row += hopper::stage_terms) {
      shared.tiles[stage][row / hopper::stage_terms].fetch(
          d_current, first_output, chunk * chunk_rows + row, shared.full[stage]);
    }
  };
  auto chunk = static_cast<int>(blockIdx.y);
  if (threadIdx.x < stages) {
    shared.readers[threadIdx.x] = 0;
    shared.full[threadIdx.x].start(1);
    hopper::fence_for_copy_engine();
    fetch_tile(threadIdx.x, chunk + static_cast<int>(threadIdx.x) * plan.parts);
  }
  const int2 groups =
      share_out(plan, static_cast<int>(blockIdx.x) % plan.sets, shared.loads, shared.by_load);

  unsigned lane = threadIdx.x % 32;
  asm("" : "+r"(lane));  // Or it is read anew for each product.
  Sums c[warp_groups]{};
  WarpLists lists(plan, groups, lane);
  lists.fetch(shared.lists[warp][0]);
  hopper::Turn<stages> turn;
#pragma unroll 1
  for (int parity = 0; chunk < plan.chunks; chunk += plan.parts, parity ^= 1, turn.advance()) {
    const int2 counts = lists.await();
    lists.fetch(shared.lists[warp][parity ^ 1]);
    shared.full[turn.stage].wait(turn.parity);
#pragma unroll
    for (int k = 0; k < warp_groups; ++k) {
      add_list(c[k], shared.lists[warp][parity][k], k == 0 ? counts.x : counts.y,
               shared.tiles[turn.stage], lane);
    }
    __syncwarp();
    // The last warp to finish with a tile has it filled again.
    if (lane == 0 && count_reader(shared.readers[turn.stage]) % warps == warps - 1)
      fetch_tile(turn.stage, chunk + stages * plan.parts);
  }
  float* out = plan.parts > 1 ? plan.sums + blockIdx.y * op.descriptor.weights() : op.d_weights;
  store_group(op, c[0], groups.x, first_output, out);
  store_group(op, c[1], groups.y, first_output, out);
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
  const int rows = ceil_div(8 * plan.groups, list_threads);
  launch_in_slabs(stream, make_lists,
                  dim3(clamped(stream.multiprocessors / rows, 1, plan.chunks), rows), list_threads,
                  op.input, plan);
}

void gradient(const Stream& stream, const ops::SynapseGradient& op) {
  const Plan plan(stream, op);
  launch_shared(
      stream, correlate, dim3(plan.sets * plan.slices, plan.parts), 32 * warps, sizeof(Shared), op,
      plan,
      hopper::map_matrix(op.d_current.data, op.descriptor.out_channels, op.d_current.pitch(),
                         {{op.input.rows(), 1, hopper::stage_terms}}));
  if (plan.parts > 1)
    run_portable(stream,
                 ops::SumRows{plan.sums, plan.parts, op.descriptor.weights(), op.d_weights});
}

}  // namespace snn::cuda::listed_rows
