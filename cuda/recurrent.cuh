// The circuit of a recurrent layer that needs several blocks for a sample; see recurrent_steps.cuh.
//
// A block has 64 neurons of 8 samples, one in each thread, and keeps their weights on chip. The
// blocks of the same samples form a group. At each step every block posts what its neurons send,
// collects that of the whole group, and multiplies it by its weights on the tensor cores. The
// exchange buffer goes through the second-level cache. Clusters of blocks could write into each
// other's shared memory, but an H100 has room for too few of them: 30 of four blocks, or 15 of
// eight, which is 120 samples of 512 neurons.
#pragma once

#include "cuda/mma.cuh"
#include "cuda/recurrent_scans.cuh"

namespace snn::cuda::recurrent {

struct Layout {
  /// A product's terms are shared out among four sets of warps, a word at a time.
  static constexpr int slices = 4;
  static constexpr int near_rounds = 4;  ///< Words of a warp whose weights are in registers.
  static constexpr int partial_pitch = block_neurons + 4;

  int neurons;

  [[nodiscard]] SNN_INLINE int members() const { return ceil_div(neurons, +block_neurons); }
  [[nodiscard]] SNN_INLINE int words() const { return 2 * members(); }
  [[nodiscard]] SNN_INLINE int rounds() const { return ceil_div(words(), +slices); }
  /// Of eight bf16, in one sample's row, with padding against bank conflicts.
  [[nodiscard]] SNN_INLINE int row_pieces() const {
    return 4 * slices * max(rounds(), +near_rounds) + 4;
  }
  [[nodiscard]] SNN_INLINE int shared_bytes() const {
    return 16 * (samples * row_pieces() + max(rounds() - near_rounds, 0) * 2 * threads);
  }
  /// A sample's exchange buffer has room for a bf16 of each neuron, for even and for odd steps.
  static constexpr int exchange_pieces = 256;
  [[nodiscard]] static std::size_t workspace_bytes(int batch) {
    return ticket_bytes + sizeof(uint4) * ceil_div(batch, +samples) * samples * 2 * exchange_pieces;
  }
};

__device__ __forceinline__ uint4 load_posted(const uint4* piece) {
  uint4 m;
  asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
               : "l"(piece)
               : "memory");
  return m;
}

class Circuit {
 public:
  static constexpr int max_threads = threads;
  static constexpr int ahead = 2;
  static constexpr int static_bytes = 9 * 1024;  ///< Of shared memory.

  static int shared_bytes(int neurons) { return Layout{neurons}.shared_bytes(); }

  __device__ Circuit(const Tensor& like, const ops::Weights& weights, bool transposed,
                     void* workspace)
      : layout_{like.features} {
    for (int i = static_cast<int>(threadIdx.x); i < samples * layout_.row_pieces(); i += threads)
      rows()[i] = {};
    const Seat seat(like, workspace);
    live_ = seat.live;
    column_ = seat.column;
    real_ = live_ && column_.neuron() < like.features;
    pieces_ = 4 * layout_.words();
    uint4* buffer = static_cast<uint4*>(workspace) + ticket_bytes / 16 +
                    Index{seat.sample()} * 2 * Layout::exchange_pieces;
    const auto own = static_cast<int>(threadIdx.x % block_neurons);
    posted_ = reinterpret_cast<Word*>(buffer) + seat.word() * 16 + lane() / 2;
    awaited_ = buffer + own;
    own_piece_ = warp() / 2 * layout_.row_pieces() + own;
    operand_ = lane() / 4 * layout_.row_pieces() + warp() / 4 * 4 + lane() % 4;
    given_part_ = (warp() / 4 * samples + lane() % 4 * 2) * Layout::partial_pitch +
                  warp() % 4 * 16 + lane() / 4;
    taken_part_ = warp() / 2 * Layout::partial_pitch + threadIdx.x % block_neurons;
    keep(posted_);
    keep(awaited_);
    keep(own_piece_);
    keep(operand_);
    keep(given_part_);
    keep(taken_part_);

    const int row = seat.member * block_neurons + warp() % 4 * 16 + lane() / 4;
    const auto fragment = [&](int i) {
      const int k = (i / 2 * Layout::slices + warp() / 4) * word_bits + lane() % 4 * 8 + i % 2 * 4;
      const auto pair = [&](int r, int first) {
        return weight(weights, transposed, r, first) | weight(weights, transposed, r, first + 1)
                                                           << 16U;
      };
      return uint4{pair(row, k), pair(row + 8, k), pair(row, k + 2), pair(row + 8, k + 2)};
    };
#pragma unroll
    for (int i = 0; i < near; ++i) near_[i] = fragment(i);
#pragma unroll 1
    for (int i = near; i < 2 * layout_.rounds(); ++i) far(i) = fragment(i);
  }

  [[nodiscard]] __device__ bool live() const { return live_; }
  [[nodiscard]] __device__ bool real() const { return real_; }
  [[nodiscard]] __device__ const Column& column() const { return column_; }

  /// Posts this neuron's number, as a bf16. Steps count from 0. The lowest bit of each pair says
  /// which step it is of, so that a reader needs no fence; nobody can be two steps ahead of a
  /// reader.
  __device__ __forceinline__ void send(unsigned step, float value) const {
    const float own = real() ? value : 0;
    const unsigned pair = pack_pair(DType::bf16, own, __shfl_down_sync(all_lanes, own, 1));
    asm volatile(
        "{ .reg .pred p; setp.eq.u32 p, %2, 0; @p st.relaxed.gpu.global.u32 [%0], %1; }" ::"l"(
            posted_ + step % 2 * 4 * Layout::exchange_pieces),
        "r"((pair & ~1U) | stamp(step)), "r"(lane() % 2)
        : "memory");
  }

  /// This neuron's row of the weights times what all neurons sent at a step.
  __device__ __forceinline__ float receive(unsigned step) const {
    __shared__ float partials[Layout::slices * samples * Layout::partial_pitch];
    const int own = static_cast<int>(threadIdx.x % block_neurons);
    const uint4* awaited = awaited_ + step % 2 * Layout::exchange_pieces;
    if (own < pieces_) rows()[own_piece_] = await(awaited, stamp(step));
#pragma unroll 1
    for (int p = block_neurons; own + p < pieces_; p += block_neurons)
      rows()[own_piece_ + p] = await(awaited + p, stamp(step));
    __syncthreads();
    const uint4* b = rows() + operand_;
    float c[2][4]{};
    const auto add = [&](int round, const uint4& first, const uint4& second) {
      const uint4 x = b[4 * Layout::slices * round];
      mma(c[0], first, x.x, x.y);
      mma(c[1], second, x.z, x.w);
    };
#pragma unroll
    for (int round = 0; round < Layout::near_rounds; ++round)
      add(round, near_[2 * round], near_[2 * round + 1]);

#pragma unroll 1
    for (int i = near; i < 2 * layout_.rounds(); i += 2) add(i / 2, far(i), far(i + 1));
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      (partials + given_part_)[i % 2 * Layout::partial_pitch + i / 2 * 8] = c[0][i] + c[1][i];
    }
    __syncthreads();
    const auto part = [&](int slice) {
      return (partials + taken_part_)[slice * samples * Layout::partial_pitch];
    };
    return (part(0) + part(1)) + (part(2) + part(3));
  }

 private:
  static constexpr int near = 2 * Layout::near_rounds;

  __device__ static int warp() { return static_cast<int>(threadIdx.x / 32); }

  /// What each sample sent, and after that the weights that the registers have no room for.
  __device__ static uint4* rows() {
    extern __shared__ uint4 memory[];
    return memory;
  }
  [[nodiscard]] __device__ uint4& far(int i) const {
    return rows()[samples * layout_.row_pieces() + (i - near) * threads + threadIdx.x];
  }

  /// The exchange buffer starts as zeros.
  __device__ static unsigned stamp(unsigned step) { return ~step / 2 % 2; }

  __device__ __forceinline__ static uint4 await(const uint4* piece, unsigned stamp) {
    uint4 m;
    unsigned lowest = 1;
    keep(lowest);
    do {
      m = load_posted(piece);
      m = {m.x ^ stamp, m.y ^ stamp, m.z ^ stamp, m.w ^ stamp};
    } while (((m.x | m.y | m.z | m.w) & lowest) != 0);
    return m;
  }

  [[nodiscard]] __device__ unsigned weight(const ops::Weights& weights, bool transposed, int row,
                                           int k) const {
    const int pitch = ops::Weights::pitch(DType::bf16, layout_.neurons);
    if (max(row, k) >= layout_.neurons) return 0;
    return static_cast<const std::uint16_t*>(
        weights.data)[transposed ? row * pitch + k : k * pitch + row];
  }

  Layout layout_;
  Column column_{0, 0};
  bool live_, real_;
  int pieces_;
  unsigned own_piece_, operand_, given_part_, taken_part_;
  Word* posted_;
  const uint4* awaited_;

  uint4 near_[near];
};

template <class Kernel, class Op, class Constants>
void launch_circuit(const Stream& stream, Kernel kernel, const Tensor& like, const Op& op,
                    const Constants& c) {
  clear(stream, static_cast<uint4*>(op.workspace),
        static_cast<Index>(Layout::workspace_bytes(like.batch) / sizeof(uint4)));
  check(launch_groups(kernel, like, Circuit::max_threads, Circuit::shared_bytes(like.features),
                      stream.handle, op, c),
        "launch a kernel");
}

}  // namespace snn::cuda::recurrent
