// How the blocks of a recurrent layer exchange their gradients. Groups and members are those of
// recurrent.cuh, but every step backward waits for a whole dense product, so this has a layout of
// its own that keeps the wait short. recurrent_backward.cu has its loop.
//
// A thread has two neighbouring neurons of a sample. A warp multiplies what one member of the group
// posted, which it loads straight into the operands of the tensor cores, by that member's weights
// to all the neurons of its own block. The threads then add up the warps' sums.
#pragma once

#include "cuda/recurrent.cuh"

namespace snn::cuda::recurrent {

class PairCircuit {
 public:
  static constexpr int warps = samples;
  static constexpr int max_threads = 32 * warps;

  /// For the weights from the members after the first eight, which the registers have no room for.
  /// From there on, a block needs less shared memory in all than one of Circuit.
  static int shared_bytes(int neurons) {
    return max(Layout{neurons}.members() - warps, 0) * member_fragments * 32 * 16;
  }

  /// What a member posted, as a lane's operands.
  struct Posted {
    uint4 halves[2];
  };

  __device__ __forceinline__ explicit PairCircuit(const ops::RecurrentBackward& op)
      : members_(Layout{op.scan.d_real.features}.members()) {
    const Tensor& like = op.scan.d_real;
    const auto [group, member] = Ticket(like, op.workspace);
    const int sample = group * samples + warp();
    const int neuron = member * block_neurons + 2 * lane();
    live_ = sample < like.batch && neuron < like.pitch();
    site_ = {min(sample, like.batch - 1), min(neuron, like.pitch() - 2)};
    const int real = sample < like.batch ? like.features - neuron : 0;
    real_ = first_halves(real) & ~1U;

    // The exchange buffer is [group, parity of the step, member, half, sample, 32 neurons].
    uint4* buffer =
        static_cast<uint4*>(op.workspace) + ticket_bytes / 16 + Index{group} * 2 * parity_pieces;
    posted_ = reinterpret_cast<Word*>(buffer + member * member_pieces) +
              (lane() / 16 * samples + warp()) * 16 + lane() % 16;
    // A warp without a member has weights of zero, and listens to any.
    awaited_ = buffer + warp() % members_ * member_pieces + lane();
    for (int parity = 0; parity < 2; ++parity)
      stamps_[parity] = ~__ldcg(posted_ + parity * 4 * parity_pieces) % 2;
    given_part_ = (warp() * samples + lane() % 4 * 2) * part_pitch + lane() / 4 * 4;
    keep(real_);
    keep(posted_);
    keep(awaited_);
    keep(given_part_);
    taken_part_ = kept_by_shuffle(warp() * part_pitch / 2 + lane());

#pragma unroll
    for (int i = 0; i < 2 * tiles; ++i)
      load_weights(op.weights, like.features, member, warp(), i,
                   [&](int k) -> uint4& { return near_[k]; });
#pragma unroll 1
    for (int i = 0; warp() + warps * (1 + i / (2 * tiles)) < members_; ++i) {
      const int from = warp() + warps * (1 + i / (2 * tiles));
      load_weights(op.weights, like.features, member, from, i % (2 * tiles),
                   [&](int k) -> uint4& { return far(from, k); });
    }
    prepare_outputs(op.scan, group, member);
  }

  /// Threads beyond the batch or the layer repeat another's work, and must write nothing.
  [[nodiscard]] __device__ bool live() const { return live_; }
  [[nodiscard]] __device__ Site site(int k) const { return {site_.sample, site_.index + k}; }

  /// Where this thread finds, in each step of d_output, the two numbers that receive() takes.
  [[nodiscard]] __device__ Site output_site() const { return output_site_; }

  /// Posts the two neurons' numbers as bf16, at a step that is even or odd. As in Circuit, the
  /// lowest bit of the first number tells the step from the last one of that parity.
  __device__ __forceinline__ void send(int parity, Word pair) const {
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(posted_ + parity * 4 * parity_pieces),
                 "r"((pair & real_) | (parity == 0 ? stamps_[0] : stamps_[1]))
                 : "memory");
    __syncthreads();  // All have read the parts of this step's sums.
  }

  /// Starts to load what was posted, which may not all be there yet. Then it is loaded again, so
  /// asking too soon after send() costs more than asking late.
  [[nodiscard]] __device__ __forceinline__ Posted ask(int parity, int member = 0) const {
    const uint4* first = awaited_ + parity * parity_pieces + member * member_pieces;
    return {{load_posted(first), load_posted(first + 32)}};
  }

  /// The gradient of the two neurons' spikes: that from the next layer, plus their rows of the
  /// weights times what all neurons posted. `asked` is from ask(), and `prepared` any bits of what
  /// the caller has worked out since then. It is `Far` if there are more members than warps; the
  /// code for that would slow the others by a tenth.
  template <bool Far>
  [[nodiscard]] __device__ __forceinline__ float2 receive(int parity, Posted asked, Word d_output,
                                                          Word prepared) {
    __shared__ __align__(16) float parts[warps * samples * part_pitch];
    float c[tiles][4]{};
#pragma unroll
    for (int m = 0; m < 2; ++m)
      mma(c[m], {outputs_[2 * m], outputs_[2 * m + 1], 0, 0}, d_output & output_mask_, 0);
    // Only its lowest bit counts. The others keep the compiler from putting the caller's work off
    // until after the wait.
    const Word stamp = stamps_[parity] + 2 * prepared;
    if constexpr (Far) add_far(c, parity);
    while (!is_whole(asked, stamp)) asked = ask(parity);
#pragma unroll
    for (int half = 0; half < 2; ++half)
      add(c, asked.halves[half], [&](int i) { return near_[half * 2 * tiles + i]; });
    stamps_[parity] ^= 1U;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int m = i / 2 * 2;
      const int e = i % 2;
      *reinterpret_cast<float4*>(parts + given_part_ + e * part_pitch + first_neuron(m)) = {
          c[m][e], c[m][2 + e], c[m + 1][e], c[m + 1][2 + e]};
    }
    __syncthreads();
    const auto two = [&](int w) {
      const auto* own = reinterpret_cast<const float2*>(parts) + taken_part_;
      return plus(own[w * samples * part_pitch / 2], own[(w + 1) * samples * part_pitch / 2]);
    };
    const Word plain = d_output & plain_mask_;
    const float2 given{__uint_as_float(plain << 16U), __uint_as_float(plain & 0xffff0000U)};
    return plus(plus(plus(two(0), given), two(2)), plus(two(4), two(6)));
  }

 private:
  static constexpr int tiles = block_neurons / 16;
  static constexpr int member_fragments = tiles * block_neurons / 16;
  static constexpr int member_pieces = samples * block_neurons / 8;
  static constexpr int parity_pieces = samples * Layout::exchange_pieces;
  static constexpr int part_pitch = block_neurons + 4;

  __device__ static int warp() { return static_cast<int>(threadIdx.x / 32); }
  __device__ static float2 plus(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
  /// The mask of the first `count` halves of a word.
  __device__ static Word first_halves(int count) {
    return (count > 0 ? 0xffffU : 0) | (count > 1 ? 0xffff0000U : 0);
  }

  /// Of the 32 that tile m lies in. The later warps take the block's halves in the other order.
  __device__ static int first_neuron(int m) { return (m / 2 ^ warp() / 4) * 32; }
  /// That of a lane's upper or lower row of a tile. A lane's sums are then of four neighbours.
  __device__ static int neuron_of(int m, int lower) {
    return first_neuron(m) + lane() / 4 * 4 + m % 2 * 2 + lower;
  }

  /// Loads the two fragments of tile i % tiles for half i / tiles of a member. The padding of the
  /// weights meets only zeros.
  template <class Fragment>
  __device__ __forceinline__ static void load_weights(const ops::Weights& weights, int neurons,
                                                      int member, int from, int i,
                                                      const Fragment& fragment) {
    const int pieces = ops::Weights::pitch(DType::bf16, neurons) / 8;
    const int m = i % tiles;
    const int half = i / tiles;
    const auto run = [&](int lower) {
      const int row = member * block_neurons + neuron_of(m, lower);
      const int piece = from * 8 + half * 4 + lane() % 4;
      const bool there = row < neurons && piece < pieces;
      return there ? static_cast<const uint4*>(weights.data)[row * pieces + piece] : uint4{};
    };
    const uint4 upper = run(0);
    const uint4 lower = run(1);
    fragment(2 * half * tiles + m) = {upper.x, lower.x, upper.y, lower.y};
    fragment((2 * half + 1) * tiles + m) = {upper.z, lower.z, upper.w, lower.w};
  }

  /// In a fused backward pass, a warp also multiplies eight of the next layer's outputs for the
  /// neurons of its first two tiles.
  __device__ __forceinline__ void prepare_outputs(const ops::CellBackward& op, int group,
                                                  int member) {
    const auto* dense = static_cast<const Word*>(op.fused_backward.dense);
    const int output = warp() % 4 * 8 + lane() % 4 * 2;
    output_site_ = dense == nullptr
                       ? site_
                       : Site{min(group * samples + lane() / 4, op.d_output.batch - 1), output};
    output_mask_ = dense != nullptr ? first_halves(op.d_output.features - output) : 0;
    plain_mask_ = dense != nullptr ? 0 : ~0U;
    keep(output_mask_);
    keep(plain_mask_);
    const int pitch = ops::Weights::pitch(DType::bf16, op.d_output.features);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = member * block_neurons + neuron_of(i / 2, i % 2);
      const bool there = output_mask_ != 0 && row < op.d_real.features;
      outputs_[i] = there ? dense[(row * pitch + output) / 2] & output_mask_ : 0;
    }
  }

  __device__ static uint4& far(int from, int i) {
    extern __shared__ uint4 far_weights[];
    return far_weights[((from - warps) * member_fragments + i) * 32 + lane()];
  }

  /// The whole warp calls it.
  __device__ __forceinline__ static bool is_whole(const Posted& posted, Word stamp) {
    const auto differ = [&](Word a, Word b) {
      Word x;  // (a ^ stamp) | (b ^ stamp), which the compiler would take apart bit by bit.
      asm("lop3.b32 %0, %1, %2, %3, 0x7e;" : "=r"(x) : "r"(a), "r"(b), "r"(stamp));
      return x;
    };
    Word wrong = 0;
#pragma unroll
    for (const uint4& x : posted.halves) wrong |= differ(x.x, x.y) | differ(x.z, x.w);
    keep(wrong);
    return __all_sync(all_lanes, static_cast<int>(wrong % 2 == 0)) != 0;
  }

  /// Without its stamps, which would make the result depend on the earlier launches.
  template <class Fragment>
  __device__ __forceinline__ static void add(float (&c)[tiles][4], const uint4& posted,
                                             const Fragment& fragment) {
    const uint4 x{posted.x & ~1U, posted.y & ~1U, posted.z & ~1U, posted.w & ~1U};
#pragma unroll
    for (int i = 0; i < 2 * tiles; ++i)
      mma(c[i % tiles], fragment(i), i < tiles ? x.x : x.z, i < tiles ? x.y : x.w);
  }

  __device__ __forceinline__ void add_far(float (&c)[tiles][4], int parity) const {
#pragma unroll 1
    for (int from = warp() + warps; from < members_; from += warps) {
      Posted posted;
      do {
        posted = ask(parity, from - warp());
      } while (!is_whole(posted, stamps_[parity]));
#pragma unroll 1
      for (int half = 0; half < 2; ++half, posted.halves[0] = posted.halves[1])
        add(c, posted.halves[0], [&](int i) { return far(from, half * 2 * tiles + i); });
    }
  }

  int members_;
  bool live_;
  Site site_, output_site_;
  Word real_;       // The mask of the neurons that exist, without the stamp.
  Word stamps_[2];  // They go on from those of the last launch, so the buffer needs no clearing.
  Word output_mask_, plain_mask_;
  unsigned given_part_, taken_part_;
  Word* posted_;
  const uint4* awaited_;
  uint4 near_[member_fragments];
  Word outputs_[4];
};

}  // namespace snn::cuda::recurrent
