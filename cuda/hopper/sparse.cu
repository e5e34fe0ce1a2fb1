// Large dense layers on few spikes, forward and the weights' gradient. The tensor cores are twice
// as fast if at most two of every four terms are not zero, which nearly always holds of such
// spikes. Where three or four have fired, the middle ones get a second product, so the sums stay
// exact.
//
// One kernel codes the spikes, or for the gradient their transpose, in the order in which the
// threads of the other need them.
#include "cuda/hopper/pipeline.cuh"
#include "cuda/hopper/wgmma.cuh"

namespace snn::cuda::hopper::sparse {
namespace {

constexpr int groups = 3;
constexpr int tile_rows = groups * group_threads;
constexpr int width = 128;
constexpr unsigned stages = 8;
constexpr int lead = stages - 2;  // Of the copies. The rest lets the warpgroups drift apart.

/// A thread's share of 16 rows and 64 terms.
struct alignas(8) Code {
  Word places;
  /// Bits j and j + 16 are the two values in register j % 4 of product j / 4. Those of the second
  /// products stand eight bits higher.
  Word values;
};

/// A warpgroup's 128 rows of a stage.
struct alignas(16) Coded {
  struct alignas(16) Pair {
    Code of_half[2];
  } threads[group_threads];
  /// For each warp a byte, whose bit 2 half + product says that a second product is needed.
  Word crowded;
};

struct Sizes {
  int rows, terms, columns;

  [[nodiscard]] SNN_INLINE int row_tiles() const { return ceil_div(rows, tile_rows); }
  [[nodiscard]] SNN_INLINE int stage_count() const { return ceil_div(terms, stage_terms); }
  [[nodiscard]] SNN_INLINE int tiles() const { return row_tiles() * ceil_div(columns, width); }
  [[nodiscard]] std::size_t coded_bytes() const {
    return sizeof(Coded) * groups * row_tiles() * stage_count();
  }
};

/// For each nibble of spikes: the places of its lowest and highest, and in `values` the bits
/// [second product's higher, its lower, higher, lower]. The second product has places 1 and 2.
__device__ __forceinline__ Code code_nibbles(Word spikes) {
  constexpr Word lowest = 0x11111111U;
  const Word b0 = spikes & lowest;
  const Word b1 = spikes >> 1U & lowest;
  const Word b2 = spikes >> 2U & lowest;
  const Word b3 = spikes >> 3U & lowest;
  const Word early = b0 | b1;
  const Word late = b2 | b3;
  const Word first = (b1 & ~b0) + 2 * (b2 & b3 & ~early);
  const Word second = 3 * lowest - (b2 & ~b3) - 2 * (b0 & b1 & ~late);
  return {first + 4 * second, (early | (b2 & b3)) + 2 * (late | (b0 & b1)) + 4 * (b0 & b1 & late) +
                                  8 * (b2 & b3 & early)};
}

/// Word `k` of row `row` of the spikes, or of their transpose. The whole warp calls it.
__device__ __forceinline__ Word row_word(const Tensor& spikes, bool transposed, int row, int k) {
  const int stored_row = transposed ? k * word_bits + row % word_bits : row;
  const int word = transposed ? row / word_bits : k;
  const bool there = stored_row < spikes.rows() && word < spikes.words();
  const Word bits = there ? spikes.row<Word>(stored_row)[word] : 0;
  return transposed ? transpose_bits(bits) : bits;
}

/// A block makes one Coded. They are [tile of rows, stage, warpgroup].
__global__ void __launch_bounds__(group_threads)
    encode(const Tensor spikes, bool transposed, const Divisor stage_count, Coded* all) {
  const auto own = static_cast<int>(threadIdx.x);
  const int q = own % 4;
  const auto [tile, stage] = stage_count.split(static_cast<int>(blockIdx.x / groups));
  const int row = tile * tile_rows + static_cast<int>(blockIdx.x % groups) * group_threads + own;
  Coded::Pair pair{};
  unsigned crowded = 0;
#pragma unroll
  for (int product = 0; product < 2; ++product) {
    const Code of_row = code_nibbles(row_word(spikes, transposed, row, 2 * stage + product));
    const unsigned rows =
        __ballot_sync(all_lanes, static_cast<int>((of_row.values & 0xccccccccU) != 0));
    crowded |= (((rows & 0xffffU) != 0 ? 1U : 0U) | (rows >> 16U != 0 ? 4U : 0U)) << product;
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      const int holder = 8 * r + own % 32 / 4;
      const Word places = __shfl_sync(all_lanes, of_row.places, holder) >> (q % 2 * 16) & 0xffffU;
      const Word values = __shfl_sync(all_lanes, of_row.values, holder) >> (4 * q);
      Code& code = pair.of_half[r / 2];
      if (q / 2 == product) code.places |= places << (r % 2 * 16);
#pragma unroll
      for (int late = 0; late < 2; ++late) {
        // The product moves a nibble's bits 0 to 3 to bits 0, 16, 8 and 24.
        const Word spread = (values >> (16 * late) & 15U) * 0x208041U & 0x01010101U;
        code.values |= spread << (4 * product + 2 * late + r % 2);
      }
    }
  }
  all[blockIdx.x].threads[own] = pair;
  if (own % 32 == 0) reinterpret_cast<std::uint8_t*>(&all[blockIdx.x].crowded)[own / 32] = crowded;
}

struct Job {
  CUtensorMap numbers;
  const Coded* coded;
  Sizes sizes;
  float gain;
  void* result;
  DType type;
  int pitch;
  Divisor by_row_tiles{sizes.row_tiles()};
  Divisor by_stages{sizes.stage_count()};
};

struct Shared {
  Factor<width> numbers[stages];
  Coded coded[stages][groups];
  Ring<stages> ring;
};

/// Starts the copies of a block's stage number `count`, through all its tiles. Neighbouring blocks
/// have the same columns, which they then find in the cache.
__device__ __forceinline__ void fetch(const Job& job, unsigned count) {
  auto& shared = shared_memory<Shared>();
  const int2 own = job.by_stages.split(static_cast<int>(count));
  const int2 tile = job.by_row_tiles.split(static_cast<int>(own.x * gridDim.x + blockIdx.x));
  if (tile.x * width >= job.sizes.columns) return;
  const Turn<stages> turn{count % stages, count / stages % 2};
  shared.ring.await_room(turn);
  Barrier& full = shared.ring.full[turn.stage];
  full.expect(sizeof(Factor<width>) + groups * sizeof(Coded));
  shared.numbers[turn.stage].fetch(job.numbers, tile.x * width, own.y * stage_terms, full);
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared_address(shared.coded[turn.stage])),
      "l"(job.coded + Index{groups} * (tile.y * job.sizes.stage_count() + own.y)),
      "n"(groups * sizeof(Coded)), "r"(full.address())
      : "memory");
}

__device__ __forceinline__ uint4 values_of(Word values, int product) {
  uint4 a{ones(values, 4 * product), ones(values, 4 * product + 1), ones(values, 4 * product + 2),
          ones(values, 4 * product + 3)};
  asm volatile("" : "+r"(a.x), "+r"(a.y), "+r"(a.z), "+r"(a.w));
  return a;
}

/// The registers hold the spikes of only one half of a warp's rows.
__device__ __forceinline__ void start_half(Sums<width>& c, const Factor<width>& numbers,
                                           const Code& code) {
  const uint4 early = values_of(code.values, 0);
  const uint4 late = values_of(code.values, 1);
  begin_products();
  multiply_sparse<0>(c, early, numbers.from(0), code.places);
  multiply_sparse<1>(c, late, numbers.from(32), code.places);
  end_products();
}

__device__ __forceinline__ void add_middles(Sums<width> (&c)[2], const Factor<width>& numbers,
                                            const Coded::Pair& pair, Word crowded) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if ((crowded & 0x01010101U << i) == 0) continue;
    const uint4 middle = values_of(pair.of_half[i / 2].values >> 8U, i % 2);
    begin_products();
    multiply_sparse<0>(c[i / 2], middle, numbers.from(32 * (i % 2)), 0x99999999U);
    end_products();
    await_products<0>();
  }
}

/// The warps take turns to start the copies, which they do while their own products run.
__device__ __forceinline__ void add_stage(const Job& job, Sums<width> (&c)[2], unsigned count,
                                          unsigned warp) {
  auto& shared = shared_memory<Shared>();
  const unsigned stage = count % stages;
  const Coded& coded = shared.coded[stage][warp / 4];
  const Coded::Pair pair = coded.threads[threadIdx.x % group_threads];
  start_half(c[0], shared.numbers[stage], pair.of_half[0]);
  if (count % groups * 4 + count % 4 == warp && threadIdx.x % 32 == 0) fetch(job, count + lead);
  const Word crowded = __shfl_sync(all_lanes, coded.crowded, 0);
  await_products<0>();
  start_half(c[1], shared.numbers[stage], pair.of_half[1]);
  await_products<0>();
  if (crowded != 0) add_middles(c, shared.numbers[stage], pair, crowded);
  shared.ring.empty[stage].arrive_as_warp();
}

__device__ __forceinline__ void store_tile(const Job& job, const Sums<width> (&c)[2], int tile) {
  const auto own = static_cast<int>(threadIdx.x);
  const int2 place = job.by_row_tiles.split(tile);
  const int column = place.x * width + own % 4 * 2;
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    const int row = place.y * tile_rows + own / 32 * 32 + 8 * r + own % 32 / 4;
    const int left = row < job.sizes.rows ? job.sizes.columns - column : 0;
    const Index first = (Index{row} * job.pitch + column) / 2;
#pragma unroll
    for (int j = 0; j < width / 8; ++j) {
      const float* sums = c[r / 2] + 4 * j + r % 2 * 2;
      const float2 x{job.gain * sums[0], job.gain * sums[1]};
      if (8 * j >= left) break;
      if (job.type == DType::f32) {
        static_cast<float2*>(job.result)[first + 4 * j] = x;
      } else {
        static_cast<unsigned*>(job.result)[first + 4 * j] = pack_pair(job.type, x.x, x.y);
      }
    }
  }
}

/// While one warpgroup unpacks its spikes, the others keep the tensor cores busy.
__global__ void __launch_bounds__(tile_rows, 1) multiply_coded(const __grid_constant__ Job job) {
  auto& shared = shared_memory<Shared>();
  shared.ring.start(1, tile_rows / 32);
  const int warp = uniform_warp();
  if (warp < lead && threadIdx.x % 32 == 0) fetch(job, warp);
  unsigned count = 0;
#pragma unroll 1
  for (auto tile = static_cast<int>(blockIdx.x); tile < job.sizes.tiles();
       tile += static_cast<int>(gridDim.x)) {
    Sums<width> c[2]{};
    pin(c);
#pragma unroll 1
    for (int stage = 0; stage < job.sizes.stage_count(); ++stage, ++count) {
      shared.ring.await_data({count % stages, count / stages % 2});
      add_stage(job, c, count, warp);
    }
    pin(c);
    store_tile(job, c, tile);
  }
}

Sizes sizes_of(const ops::SynapseForward& op) {
  return {static_cast<int>(op.input.rows()), op.input.features, op.descriptor.out_channels};
}
Sizes sizes_of(const ops::SynapseGradient& op) {
  return {op.input.features, static_cast<int>(op.input.rows()), op.descriptor.out_channels};
}

/// Coding the spikes pays only if many tiles use them.
bool is_large(const Stream& stream, const ConvDescriptor& w, const Sizes& sizes) {
  return w.dense() && sizes.columns >= 8 * width && sizes.terms >= 16 * stage_terms &&
         sizes.tiles() >= 2 * stream.multiprocessors;
}

void run(const Stream& stream, const Tensor& spikes, bool transposed, const Job& job) {
  launch(stream, encode, job.sizes.coded_bytes() / sizeof(Coded), group_threads, spikes, transposed,
         Divisor(job.sizes.stage_count()), const_cast<Coded*>(job.coded));
  launch_shared(stream, multiply_coded, stream.multiprocessors, tile_rows, sizeof(Shared), job);
}

}  // namespace

bool fits(const Stream& stream, const ops::SynapseForward& op) {
  return suits(stream, op) && is_large(stream, op.descriptor, sizes_of(op));
}
bool fits(const Stream& stream, const ops::SynapseGradient& op) {
  return suits(stream, op) && is_large(stream, op.descriptor, sizes_of(op)) &&
         op.descriptor.out_channels % 2 == 0;
}

std::size_t workspace_bytes(const ops::SynapseForward& op) { return sizes_of(op).coded_bytes(); }
std::size_t workspace_bytes(const ops::SynapseGradient& op) { return sizes_of(op).coded_bytes(); }

void forward(const Stream& stream, const ops::SynapseForward& op) {
  const Sizes sizes = sizes_of(op);
  run(stream, op.input, false,
      {map_matrix(op.weights.data, sizes.columns, ops::Weights::pitch(DType::bf16, sizes.columns),
                  {{sizes.terms, 1, stage_terms}}),
       static_cast<const Coded*>(op.workspace), sizes, op.input.gain, op.current.data,
       op.current.type, op.current.pitch()});
}

void gradient(const Stream& stream, const ops::SynapseGradient& op) {
  const Sizes sizes = sizes_of(op);
  run(stream, op.input, true,
      {map_matrix(op.d_current.data, sizes.columns, op.d_current.pitch(),
                  {{sizes.terms, 1, stage_terms}}),
       static_cast<const Coded*>(op.workspace), sizes, op.input.gain, op.d_weights, DType::f32,
       sizes.columns});
}

}  // namespace snn::cuda::hopper::sparse
