// Dense layers with few outputs, on tensor cores: forward and backward. The cost does not depend on
// which inputs fire.
#include "core/ops/reduce.hpp"
#include "cuda/mma.cuh"
#include "cuda/scan_fused_backward.cuh"
#include "cuda/synapses.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda::narrow {
namespace {

constexpr int block_rows = 32;
constexpr int max_warps = 16;
constexpr int words_at_once = 4;

/// What a lane holds of the weights from one word of inputs to a tile of 16 outputs. Fragment rows
/// g and g + 8 are outputs 2 g and 2 g + 1, and the inputs are in the order in which pair_of_ones()
/// finds them.
struct WordWeights {
  unsigned pairs[8];

  __device__ __forceinline__ void load(const ops::SynapseForward& op, int word, unsigned tile) {
    const unsigned pitch = ops::Weights::pitch(DType::bf16, op.descriptor.out_channels) / 2;
    const unsigned column = min(tile * 8 + threadIdx.x % 32 / 4, pitch - 1);
#pragma unroll
    for (int i = 0; i < 8; ++i) {  // No spike meets the weights that stand in for the padding's.
      const unsigned input = word * word_bits + threadIdx.x % 4 + i / 2 * 4 + i % 2 * 16;
      pairs[i] = static_cast<const unsigned*>(
          op.weights.data)[min<unsigned>(input, op.input.features - 1) * pitch + column];
    }
  }

  [[nodiscard]] __device__ __forceinline__ uint4 fragment(int half) const {
    const unsigned* w = pairs + 4 * half;
    return {__byte_perm(w[0], w[1], 0x5410), __byte_perm(w[0], w[1], 0x7632),
            __byte_perm(w[2], w[3], 0x5410), __byte_perm(w[2], w[3], 0x7632)};
  }
};

/// Adds the product of a fragment with the spikes of eight rows.
__device__ __forceinline__ void add_half(float (&c)[4], const uint4& weights, Word spikes,
                                         int half) {
  const Word own = spikes >> threadIdx.x % 4;
  mma(c, weights, pair_of_ones(own, 8 * half), pair_of_ones(own, 8 * half + 4));
}

/// What a lane holds of one word of 32 rows, and of its weights.
struct Factors {
  Word spikes[4];
  WordWeights weights;

  __device__ __forceinline__ void load(const ops::SynapseForward& op, const Word* const (&rows)[4],
                                       int word, bool wanted) {
#pragma unroll
    for (int j = 0; j < 4; ++j) spikes[j] = wanted ? rows[j][word] : 0;
    weights.load(op, word, blockIdx.y);
  }

  __device__ __forceinline__ void add_to(float (&c)[4][4]) const {
#pragma unroll
    for (int i = 0; i < 8; ++i) add_half(c[i % 4], weights.fragment(i / 4), spikes[i % 4], i / 4);
  }
};

/// A block makes 16 outputs of 32 rows. Its warps share out the inputs, `share` words each.
__global__ void __launch_bounds__(max_warps * 32, 1)
    multiply(const ops::SynapseForward op, int share) {
  extern __shared__ __align__(16) float parts[][block_rows][16];
  const int own = static_cast<int>(threadIdx.x);
  const int warp = own / 32;
  const int g = own % 32 / 4;
  const Index first = Index{blockIdx.x} * block_rows;
  const Word* rows[4];
#pragma unroll
  for (int j = 0; j < 4; ++j)
    rows[j] = op.input.row<Word>(min(first + (8 * j + g), op.input.rows() - 1));
  float c[4][4]{};
  const int end = min((warp + 1) * share, op.input.words());
  for (int word = warp * share; word < end; word += words_at_once) {
    Factors factors[words_at_once];
#pragma unroll
    for (int k = 0; k < words_at_once; ++k) factors[k].load(op, rows, word + k, word + k < end);
    __syncwarp();  // Keeps every load ahead of the first product.
#pragma unroll
    for (const Factors& loaded : factors) loaded.add_to(c);
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    reinterpret_cast<float2*>(parts[warp][i / 2 * 8 + own % 4 * 2 + i % 2])[g] = {
        c[i / 2][i % 2], c[i / 2][2 + i % 2]};
  }
  __syncthreads();
  if (own >= 2 * block_rows || first + own / 2 >= op.input.rows()) return;
  Eight total{};
  for (unsigned w = 0; w < blockDim.x / 32; ++w)
    total += reinterpret_cast<const Packed<DType::f32>*>(parts[w])[own].unpack();
  store_eight(op.current.row<void>(first + own / 2), op.current.type, blockIdx.y * 16 + own % 2 * 8,
              8, true, total * op.input.gain);
}

constexpr int row_warps = 16;
constexpr int max_row_words = 32;

/// For many short rows. A block keeps the weights in shared memory, and a warp makes all the
/// outputs of 16 rows at a time.
template <int Tiles>
__global__ void __launch_bounds__(32 * row_warps, 2) multiply_rows(const ops::SynapseForward op) {
  extern __shared__ uint4 memory[];
  auto* fragments = reinterpret_cast<uint4(*)[Tiles][2][32]>(memory);
  const int warp = static_cast<int>(threadIdx.x / 32);
  const int words = op.input.words();
  const auto warp_row = [&](Index turn) {
    return 16 * ((turn * row_warps + warp) * gridDim.x + blockIdx.x);
  };
  if (const Index own = warp_row(0) + lane() / 2; own < op.input.rows())
    prefetch(op.input.row<Word>(own) + lane() % 2 * (words - 1));
#pragma unroll 2
  for (int i = warp; i < words * Tiles; i += row_warps) {
    WordWeights weights;
    weights.load(op, i / Tiles, i % Tiles);
#pragma unroll
    for (int half = 0; half < 2; ++half)
      fragments[i / Tiles][i % Tiles][half][lane()] = weights.fragment(half);
  }
  __syncthreads();
#pragma unroll 1
  for (Index turn = 0; warp_row(turn) < op.input.rows(); ++turn) {
    const Index first = warp_row(turn);
    const auto row = [&](int j) {
      return op.input.row<Word>(min(first + 8 * j + lane() / 4, op.input.rows() - 1));
    };
    const Word* rows[2]{row(0), row(1)};
    float c[Tiles][2][4]{};
#pragma unroll 4
    for (int word = 0; word < words; ++word) {
#pragma unroll
      for (int i = 0; i < 4 * Tiles; ++i) {
        const int half = i / 2 % 2;
        add_half(c[i / 4][i % 2], fragments[word][i / 4][half][lane()], __ldg(rows[i % 2] + word),
                 half);
      }
    }
#pragma unroll
    for (int i = 0; i < 4 * Tiles; ++i) {
      const Index own = first + i / 2 % 2 * 8 + lane() % 4 * 2 + i % 2;
      const float* sums = c[i / 4][i / 2 % 2] + i % 2;
      const float2 pair{op.input.gain * sums[0], op.input.gain * sums[2]};
      const int place = i / 4 * 8 + lane() / 4;
      if (own >= op.input.rows()) continue;
      if (op.current.type == DType::f32) {
        op.current.row<float2>(own)[place] = pair;
      } else {
        op.current.row<unsigned>(own)[place] = pack_pair(op.current.type, pair.x, pair.y);
      }
    }
  }
}

constexpr int threads = 256;
constexpr int warp_words = 2;
constexpr int block_words = warp_words * threads / 32;

/// Some rows of both factors of the weights' gradient. The margins spread them over the banks.
struct Rows {
  static constexpr int count = 256;

  uint4 d_current[count][word_bits / 8 + 1];
  uint2 spikes[count][block_words / 2 + 1];

  /// The whole block calls it. What lies beyond the tensors, or from row `end` on, is zero.
  __device__ __forceinline__ void fetch(const ops::SynapseGradient& op, int first_word, Index first,
                                        Index end) {
    const auto own = static_cast<int>(threadIdx.x);
    const auto rows = static_cast<int>(min<Index>(end - first, count));
    const int filled = ceil_div(rows, 16) * 16;
    const uint4* numbers = op.d_current.row<uint4>(first);
    for (int i = own; i < 4 * filled; i += threads)
      copy_or_clear(&d_current[i / 4][i % 4], numbers + i, i / 4 < rows);
    const int word = own % block_words;
    const Word* bits = op.input.row<Word>(first) + first_word + word;
    const int present = first_word + word < op.input.words() ? rows : 0;
#pragma unroll 4
    for (int row = own / block_words; row < filled; row += threads / block_words) {
      copy_or_clear(reinterpret_cast<Word*>(spikes[row]) + word,
                    bits + Index{row} * op.input.words(), row < present);
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  /// Adds 16 rows to the gradients of this warp's inputs.
  template <int Runs>
  __device__ __forceinline__ void add(float (&c)[2 * warp_words][Runs][4], int first) const {
    uint4 b[Runs / 2];
#pragma unroll
    for (int j = 0; j < Runs / 2; ++j)
      b[j] = load_matrices<true>(&d_current[first + lane() % 16][2 * j + lane() / 16]);
    Word own[4][warp_words];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const uint2 both = spikes[first + lane() % 4 * 2 + i % 2 + i / 2 * 8][threadIdx.x / 32];
      own[i][0] = both.x;
      own[i][1] = both.y;
    }
#pragma unroll
    for (int m = 0; m < 2 * warp_words; ++m) {
      const unsigned halves = m % 2 == 0 ? 0x5410 : 0x7632;
      const unsigned early = __byte_perm(own[0][m / 2], own[1][m / 2], halves) >> lane() / 4;
      const unsigned late = __byte_perm(own[2][m / 2], own[3][m / 2], halves) >> lane() / 4;
      const uint4 a{pair_of_ones(early, 0), pair_of_ones(early, 8), pair_of_ones(late, 0),
                    pair_of_ones(late, 8)};
#pragma unroll
      for (int j = 0; j < Runs; ++j)
        mma(c[m][j], a, j % 2 == 0 ? b[j / 2].x : b[j / 2].z, j % 2 == 0 ? b[j / 2].y : b[j / 2].w);
    }
  }
};

/// A block sums `share` rows into a part of its own.
template <int Runs>
__global__ void __launch_bounds__(threads, 2)
    correlate(unsigned first_y, const ops::SynapseGradient op, int share) {
  __shared__ Rows rows;
  const auto first_word = static_cast<int>((first_y + blockIdx.y) * block_words);
  const int own_word = first_word + static_cast<int>(threadIdx.x / 32) * warp_words;
  const Index begin = Index{blockIdx.x} * share;
  const Index end = min(begin + share, op.input.rows());
  float c[2 * warp_words][Runs][4]{};
#pragma unroll 1
  for (Index first = begin; first < end; first += Rows::count) {
    rows.fetch(op, first_word, first, end);
    const auto count =
        own_word < op.input.words() ? static_cast<int>(min<Index>(end - first, Rows::count)) : 0;
#pragma unroll 2
    for (int row = 0; row < count; row += 16) rows.add(c, row);
    __syncthreads();
  }
  const int outputs = op.descriptor.out_channels;
  float* part = static_cast<float*>(op.workspace) + blockIdx.x * op.descriptor.weights();
#pragma unroll
  for (int i = 0; i < 2 * warp_words * Runs * 2; ++i) {
    const int m = i / 2 / Runs;
    const int j = i / 2 % Runs;
    const int feature = own_word * word_bits + 16 * m + i % 2 * 8 + lane() / 4;
    const float* sums = c[m][j] + i % 2 * 2;
    if (feature < op.input.features) {
      store_two(part + Index{feature} * outputs, 8 * j + lane() % 4 * 2, outputs,
                {op.input.gain * sums[0], op.input.gain * sums[1]});
    }
  }
}

constexpr int spread_tiles = 4;

/// A warp makes 32 inputs' gradients for a few tiles of rows, as a scan does in a fused backward
/// pass.
__global__ void __launch_bounds__(32)
    spread(const Tensor d_current, const ops::FusedBackward fused_backward, const Tensor d_input) {
  __shared__ Tile<DType::bf16> tiles[spread_tiles];
  const Column column(0, static_cast<int>(blockIdx.x % d_input.words()));
  const int first = static_cast<int>(blockIdx.x / d_input.words()) * spread_tiles * tile_steps;
  for (int i = 0; i < spread_tiles; ++i)
    tiles[i].fetch(d_current, column, Tile<DType::bf16>::piece_of(0), first + i * tile_steps);
  __pipeline_commit();
  const FusedDenseBackward dense(fused_backward, d_current.features, d_input.features, column);
  __pipeline_wait_prior(0);
  for (int i = 0; i < spread_tiles; ++i) {
    dense.apply(tiles[i].data);
    tiles[i].flush(d_input, column, first + i * tile_steps);
  }
}

int parts_of(const Stream& stream, const ops::SynapseGradient& op) {
  const int filling = stream.multiprocessors / ceil_div(op.input.words(), block_words);
  return static_cast<int>(max<Index>(min<Index>(filling, op.input.rows() / 64), 1));
}

}  // namespace

bool suits(const ConvDescriptor& descriptor, const Tensor& input, DType arithmetic) {
  return descriptor.dense() && descriptor.out_channels <= word_bits && input.type == DType::bits &&
         arithmetic == DType::bf16;
}

void forward(const Stream& stream, const ops::SynapseForward& op) {
  const int tiles = ceil_div(op.descriptor.out_channels, 16);
  if (op.input.words() <= max_row_words && op.input.rows() >= 64 * stream.multiprocessors) {
    const auto turns =
        ceil_div<Index>(op.input.rows(), Index{16} * row_warps * stream.multiprocessors);
    launch_shared(stream, tiles == 1 ? multiply_rows<1> : multiply_rows<2>,
                  (turns > 1 ? 2 : 1) * stream.multiprocessors, 32 * row_warps,
                  op.input.words() * tiles * 1024, op);
    return;
  }
  const int warps = max(min(ceil_div(op.input.words(), +words_at_once), +max_warps), 2);
  launch_shared(stream, multiply, dim3(ceil_div<Index>(op.input.rows(), block_rows), tiles),
                32 * warps, warps * block_rows * 16 * 4, op, ceil_div(op.input.words(), warps));
}

void backward(const Stream& stream, const ops::SynapseBackward& op) {
  const auto rows = static_cast<int>(op.d_input.rows());
  const auto as_steps = [&](const Tensor& t) {
    return Tensor{t.data, t.type, rows, 1, t.features};
  };
  launch_overlapping(stream, spread, ceil_div(rows, spread_tiles * tile_steps) * op.d_input.words(),
                     32, as_steps(op.d_current), ops::FusedBackward{.dense = op.weights.data},
                     as_steps(op.d_input));
}

std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op) {
  return parts_of(stream, op) * op.descriptor.weights() * sizeof(float);
}

void gradient(const Stream& stream, const ops::SynapseGradient& op) {
  const int parts = parts_of(stream, op);
  const auto kernel = op.descriptor.out_channels <= 16 ? correlate<2> : correlate<4>;
  prefer_shared(kernel);
  launch_in_slabs(stream, kernel, dim3(parts, ceil_div(op.input.words(), block_words)), threads, op,
                  static_cast<int>(ceil_div<Index>(op.input.rows(), parts)));
  run_portable(stream, ops::SumRows{static_cast<float*>(op.workspace), parts,
                                    op.descriptor.weights(), op.d_weights});
}

}  // namespace snn::cuda::narrow
