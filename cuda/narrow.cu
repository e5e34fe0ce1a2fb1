// Dense layers with few outputs, on tensor cores: forward and backward. The
// operands go from memory straight to registers, and the cost does not depend on which inputs fire.
#include "core/ops/reduce.hpp"
#include "cuda/mma.cuh"
#include "cuda/scan_fused_backward.cuh"
#include "cuda/synapses.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda::narrow {
namespace {

/// Bits `bit` and `bit + 16` as two bf16, 0 or 1.
__device__ __forceinline__ unsigned ones(Word halves, unsigned bit) {
  return ((halves >> bit) & 0x10001U) * 0x3f80U;
}

constexpr int block_rows = 32;
constexpr int max_warps = 16;
constexpr int words_at_once = 4;

/// What a lane holds of one word of 32 rows, and of its weights to 16 outputs. Fragment rows g and
/// g + 8 are outputs 2 g and 2 g + 1, and the inputs are in the order in which ones() finds them.
struct Factors {
  Word spikes[4];
  unsigned weights[8];

  __device__ __forceinline__ void load(const ops::SynapseForward& op, const Word* const (&rows)[4],
                                       int word, bool wanted) {
    const unsigned pitch = ops::Weights::pitch(DType::bf16, op.descriptor.out_channels) / 2;
    const unsigned column = min(blockIdx.y * 8 + threadIdx.x % 32 / 4, pitch - 1);
#pragma unroll
    for (int j = 0; j < 4; ++j) spikes[j] = wanted ? rows[j][word] : 0;
#pragma unroll
    for (int i = 0; i < 8; ++i) {  // No spike meets the weights that stand in for the padding's.
      const unsigned input = word * word_bits + threadIdx.x % 4 + i / 2 * 4 + i % 2 * 16;
      weights[i] = static_cast<const unsigned*>(
          op.weights.data)[min<unsigned>(input, op.input.features - 1) * pitch + column];
    }
  }

  __device__ __forceinline__ void add_to(float (&c)[4][4]) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const unsigned* w = weights + 4 * half;
      const uint4 a{__byte_perm(w[0], w[1], 0x5410), __byte_perm(w[0], w[1], 0x7632),
                    __byte_perm(w[2], w[3], 0x5410), __byte_perm(w[2], w[3], 0x7632)};
      const unsigned bit = threadIdx.x % 4 + 8 * half;
#pragma unroll
      for (int j = 0; j < 4; ++j) mma(c[j], a, ones(spikes[j], bit), ones(spikes[j], bit + 4));
    }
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

constexpr int threads = 128;
constexpr int warp_words = 2;
constexpr int block_words = warp_words * threads / 32;

/// What a lane holds of 16 rows: its four rows of spikes, and of one column in each eight outputs.
template <int Runs>
struct Operands {
  Word spikes[4][warp_words]{};
  unsigned d_current[4][Runs]{};

  __device__ __forceinline__ Operands(const ops::SynapseGradient& op, int first_word,
                                      Index first_row, Index end) {
    const int lane = cuda::lane();
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Index row = first_row + lane % 4 * 2 + i % 2 + i / 2 * 8;
      if (row >= end) continue;
#pragma unroll
      for (int w = 0; w < warp_words; ++w) {
        if (first_word + w < op.input.words())
          spikes[i][w] = op.input.row<Word>(row)[first_word + w];
      }
#pragma unroll
      for (int j = 0; j < Runs; ++j)
        d_current[i][j] = op.d_current.row<std::uint16_t>(row)[8 * j + lane / 4];
    }
  }

  __device__ __forceinline__ void add_to(float (&c)[2 * warp_words][Runs][4]) const {
    const unsigned g = threadIdx.x % 32 / 4;
#pragma unroll
    for (int m = 0; m < 2 * warp_words; ++m) {
      const unsigned halves = m % 2 == 0 ? 0x5410 : 0x7632;
      const unsigned early = __byte_perm(spikes[0][m / 2], spikes[1][m / 2], halves);
      const unsigned late = __byte_perm(spikes[2][m / 2], spikes[3][m / 2], halves);
      const uint4 a{ones(early, g), ones(early, g + 8), ones(late, g), ones(late, g + 8)};
#pragma unroll
      for (int j = 0; j < Runs; ++j) {
        mma(c[m][j], a, d_current[0][j] | d_current[1][j] << 16U,
            d_current[2][j] | d_current[3][j] << 16U);
      }
    }
  }
};

/// A block sums `share` rows into a part of its own.
template <int Runs>
__global__ void __launch_bounds__(threads)
    correlate(unsigned first_y, const ops::SynapseGradient op, int share) {
  const int lane = cuda::lane();
  const int first_word =
      static_cast<int>((first_y + blockIdx.y) * block_words + threadIdx.x / 32 * warp_words);
  const Index begin = Index{blockIdx.x} * share;
  const Index end = min(begin + share, op.input.rows());
  float c[2 * warp_words][Runs][4]{};
  for (Index row = begin; row < end; row += 32) {
    const Operands<Runs> first(op, first_word, row, end);
    const Operands<Runs> second(op, first_word, row + 16, end);
    first.add_to(c);
    second.add_to(c);
  }
  const int outputs = op.descriptor.out_channels;
  float* part = static_cast<float*>(op.workspace) + blockIdx.x * op.descriptor.weights();
#pragma unroll
  for (int i = 0; i < 2 * warp_words * Runs * 4; ++i) {
    const int m = i / 4 / Runs;
    const int j = i / 4 % Runs;
    const int feature = first_word * word_bits + 16 * m + i % 4 / 2 * 8 + lane / 4;
    const int n = 8 * j + lane % 4 * 2 + i % 2;
    if (feature < op.input.features && n < outputs)
      part[Index{feature} * outputs + n] = op.input.gain * c[m][j][i % 4];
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
  const int filling = 4 * stream.multiprocessors / ceil_div(op.input.words(), block_words);
  return static_cast<int>(max<Index>(min<Index>(filling, op.input.rows() / 128), 1));
}

}  // namespace

bool suits(const ConvDescriptor& descriptor, const Tensor& input, DType arithmetic) {
  return descriptor.dense() && descriptor.out_channels <= word_bits && input.type == DType::bits &&
         arithmetic == DType::bf16;
}

void forward(const Stream& stream, const ops::SynapseForward& op) {
  const int warps = max(min(ceil_div(op.input.words(), +words_at_once), +max_warps), 2);
  launch_shared(
      stream, multiply,
      dim3(ceil_div<Index>(op.input.rows(), block_rows), ceil_div(op.descriptor.out_channels, 16)),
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
