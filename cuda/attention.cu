// Self-attention on tensor cores. A warp takes one head of one step and sample, 16 tokens at a
// time.
#include <mma.h>

#include "core/ops/attention.hpp"
#include "cuda/kernels.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda {
namespace {

constexpr int attention_warps = 2;
constexpr int max_head_size = 64;

#if __CUDA_ARCH__ >= 800
namespace wmma = nvcuda::wmma;
using Head = ops::Attention::Head;

/// The two products of ops::Attention, for heads that zeros fill up to 16 * Tiles channels.
template <int Tiles>
class HeadProducts {
 public:
  static constexpr int runs = 2 * Tiles;
  static constexpr int pitch = 16 * Tiles + 8;  // The margin spreads the rows over the banks.

  struct alignas(32) Shared {
    __nv_bfloat16 matrix[16 * Tiles * pitch];
    __nv_bfloat16 tokens[2][16 * pitch];
    float results[16 * 16];
  };

  __device__ HeadProducts(const ops::Attention& op, Shared& shared, Index row)
      : op_(op), shared_(shared), row_(row), lane_(static_cast<int>(threadIdx.x) % 32) {}

  /// The products wait for their operands tile by tile, so these are all asked for at the start.
  __device__ void prefetch_tokens(const Head& h) const {
    const Tensor& t = *h.tensor;
    for (int token = lane_; token < op_.tokens(); token += 32)
      prefetch(t.row<char>(row_) + h.at(token, 0) / 8 * bits_of(t.type));
  }

  __device__ void sum(const Head& a, const Head& b) {
    Sums sums[Tiles][Tiles];
#pragma unroll
    for (int i = 0; i < Tiles * Tiles; ++i) wmma::fill_fragment(sums[i / Tiles][i % Tiles], 0);
    Fetched left = fetch(a, 0);
    Fetched right = fetch(b, 0);
    for (int first = 0; first < op_.tokens(); first += 16) {
      put(a, left, shared_.tokens[0]);
      put(b, right, shared_.tokens[1]);
      left = fetch(a, first + 16);
      right = fetch(b, first + 16);
#pragma unroll
      for (int i = 0; i < Tiles; ++i) {
        Left<wmma::col_major> x;
        wmma::load_matrix_sync(x, shared_.tokens[0] + 16 * i, pitch);
#pragma unroll
        for (int j = 0; j < Tiles; ++j) {
          Right<wmma::row_major> y;
          wmma::load_matrix_sync(y, shared_.tokens[1] + 16 * j, pitch);
          wmma::mma_sync(sums[i][j], x, y, sums[i][j]);
        }
      }
    }
    gain_ = a.tensor->scale() * b.tensor->scale();
#pragma unroll
    for (int i = 0; i < Tiles * Tiles; ++i) {
      const int at = (i / Tiles * 16 + lane_ / 2) * pitch + i % Tiles * 16 + lane_ % 2 * 8;
      *reinterpret_cast<uint4*>(shared_.matrix + at) =
          pack_halves(DType::bf16, own_results(sums[i / Tiles][i % Tiles]));
    }
  }

  template <class Order>
  __device__ void map(const Head& a, const Head& to) const {
    constexpr bool transposed = std::is_same_v<Order, wmma::col_major>;
    const float factor = op_.scale * gain_ * a.tensor->scale();
    Fetched next = fetch(a, 0);
    for (int first = 0; first < op_.tokens(); first += 16) {
      put(a, next, shared_.tokens[0]);
      next = fetch(a, first + 16);
#pragma unroll
      for (int j = 0; j < Tiles; ++j) {
        Sums sums;
        wmma::fill_fragment(sums, 0);
#pragma unroll
        for (int i = 0; i < Tiles; ++i) {
          Left<wmma::row_major> x;
          Right<Order> y;
          wmma::load_matrix_sync(x, shared_.tokens[0] + 16 * i, pitch);
          wmma::load_matrix_sync(
              y, shared_.matrix + 16 * (transposed ? j * pitch + i : i * pitch + j), pitch);
          wmma::mma_sync(sums, x, y, sums);
        }
        const Eight result = own_results(sums) * factor;
        const int token = first + lane_ / 2;
        const int channel = 16 * j + lane_ % 2 * 8;
        if (token < op_.tokens() && channel < op_.head_size) {
          store_eight(to.tensor->row<void>(row_), to.tensor->type, to.at(token, channel), 8, true,
                      result);
        }
      }
    }
  }

 private:
  using Sums = wmma::fragment<wmma::accumulator, 16, 16, 16, float>;
  template <class Order>
  using Left = wmma::fragment<wmma::matrix_a, 16, 16, 16, __nv_bfloat16, Order>;
  template <class Order>
  using Right = wmma::fragment<wmma::matrix_b, 16, 16, 16, __nv_bfloat16, Order>;

  /// A lane's runs of 16 tokens. Spikes stay a byte until put() needs them.
  struct Fetched {
    uint4 parts[Tiles];
  };

  [[nodiscard]] __device__ Fetched fetch(const Head& h, int first) const {
    Fetched fetched{};
#pragma unroll
    for (int i = 0; i < Tiles; ++i) {
      const int token = first + (32 * i + lane_) / runs;
      const int channel = (32 * i + lane_) % runs * 8;
      if (token >= op_.tokens() || channel >= op_.head_size) continue;
      const int run = h.at(token, channel) / 8;
      if (h.tensor->type == DType::bits) {
        fetched.parts[i].x = h.tensor->row<std::uint8_t>(row_)[run];
      } else {
        fetched.parts[i] = h.tensor->row<uint4>(row_)[run];
      }
    }
    return fetched;
  }

  __device__ void put(const Head& h, const Fetched& fetched, __nv_bfloat16* tokens) const {
    __syncwarp();
#pragma unroll
    for (int i = 0; i < Tiles; ++i) {
      const int own = 32 * i + lane_;
      *reinterpret_cast<uint4*>(tokens + own / runs * pitch + own % runs * 8) =
          h.tensor->type == DType::bits ? spread_spikes(fetched.parts[i].x) : fetched.parts[i];
    }
    __syncwarp();
  }

  /// Half a row of a tile, for each lane.
  [[nodiscard]] __device__ Eight own_results(const Sums& sums) const {
    __syncwarp();
    wmma::store_matrix_sync(shared_.results, sums, 16, wmma::mem_row_major);
    __syncwarp();
    return load_eight<DType::f32>(shared_.results, 8 * lane_, 8, true).unpack();
  }

  const ops::Attention& op_;
  Shared& shared_;
  Index row_;
  int lane_;
  float gain_ = 1;  // Of the matrix, which counts a spike as 1.
};
#endif

template <int Tiles>
__global__ void __launch_bounds__(32 * attention_warps, Tiles <= 2 ? 12 : 4)
    attend([[maybe_unused]] const __grid_constant__ ops::Attention op) {
#if __CUDA_ARCH__ >= 800
  __shared__ typename HeadProducts<Tiles>::Shared shared[attention_warps];
  const unsigned task = blockIdx.x * attention_warps + threadIdx.x / 32;
  if (task >= op.tasks()) return;
  HeadProducts<Tiles> head(op, shared[threadIdx.x / 32], task / op.heads);
  const auto both = [&](const Head& a, const Head& b) {
    head.prefetch_tokens(a);
    head.prefetch_tokens(b);
  };
  op.products(static_cast<int>(task % op.heads), both, [](const Head&, bool, const Head&) {});
  op.products(
      static_cast<int>(task % op.heads), [&](const Head& a, const Head& b) { head.sum(a, b); },
      [&](const Head& a, bool transposed, const Head& to) {
        transposed ? head.template map<wmma::col_major>(a, to)
                   : head.template map<wmma::row_major>(a, to);
      });
#endif
}

}  // namespace

bool run_attention(const Stream& stream, const ops::Portable& erased) {
  const auto* op = erased.as<ops::Attention>();
  if (op == nullptr || op->result.type == DType::f32 || op->input.type == DType::f32 ||
      op->head_size % 8 != 0 || op->head_size > max_head_size) {
    return false;
  }
  const auto kernel = op->head_size <= 16 ? attend<1> : op->head_size <= 32 ? attend<2> : attend<4>;
  launch_overlapping(stream, kernel, ceil_div<Index>(op->tasks(), attention_warps),
                     32 * attention_warps, *op);
  return true;
}

}  // namespace snn::cuda
