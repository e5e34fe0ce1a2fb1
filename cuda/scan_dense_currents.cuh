// The currents of 32 neurons of a dense layer, a window at a time, from the lists of
// active_inputs.cuh and weights in shared memory.
#pragma once

#include "cuda/active_inputs.cuh"
#include "cuda/mma.cuh"
#include "cuda/scan_tile.cuh"

namespace snn::cuda::dense_scan {

inline constexpr int window_steps = ActiveInputs::window_steps;

/// 16 rows of 32 numbers: the weights of 16 inputs, or the steps of a window. They are swizzled
/// over the banks as the copy engine does it.
struct alignas(1024) Box {
  static constexpr unsigned row_bytes = 4 * sizeof(uint4);

  uint4 pieces[16 * 4];

  /// From the start of any of the boxes that follow one another.
  [[nodiscard]] __device__ static unsigned bytes_to(unsigned row, unsigned piece) {
    return row * row_bytes + (piece ^ row / 2 % 4) * sizeof(uint4);
  }
};

/// The words of the next products of a list, in registers.
struct Words {
  static constexpr int pairs = 12;

  uint4 fours[pairs / 4];

  __device__ __forceinline__ void load(const uint4* list, int count) {
#pragma unroll
    for (int i = 0; i < pairs / 4; ++i) {
      if (4 * i < count) fours[i] = __ldcg(list + 32 * i);
    }
  }
  [[nodiscard]] __device__ __forceinline__ Word operator[](int i) const {
    const uint4& four = fours[i / 4];
    const Word words[4]{four.x, four.y, four.z, four.w};
    return words[i % 4];
  }
};

/// Makes a sample's windows in turn, and loads the list of the next one meanwhile.
class ListedCurrents {
 public:
  using Sums = float[4][4];

  __device__ __forceinline__ ListedCurrents(const Tensor& input, const ActiveInputs& active,
                                            const Box* weights, int sample)
      : input_(input),
        active_(active),
        weights_(weights),
        list_(active.lists + active.place(sample, 0) * active.list_size() + lane()),
        sample_(sample) {
#pragma unroll
    for (unsigned j = 0; j < 4; ++j) own_pieces_ |= Box::bytes_to(lane() % 8, j) % 256 << 8 * j;
    asm("" : "+r"(own_pieces_));  // Or they are worked out again for each window.
    fetch(0);
  }

  __device__ __forceinline__ void add(Sums& sums, int window) {
    if (count_ == ActiveInputs::unlisted) {
      add_all_inputs(sums, window * window_steps);
    } else {
      add_listed(sums);
    }
    list_ += active_.list_size();
    fetch(window + 1);
  }

 private:
  __device__ __forceinline__ void fetch(int window) {
    if (window % 32 == 0) {
      const int own = window + lane();
      counts_ = own < active_.windows ? active_.counts[active_.place(sample_, own)] : 0;
    }
    count_ = __shfl_sync(all_lanes, counts_, window);
    words_.load(list_, count_);
  }

  __device__ __forceinline__ void add_listed(Sums& sums) {
    const uint4* list = list_;
#pragma unroll 1
    for (int left = count_;; left -= Words::pairs) {
#pragma unroll
      for (int i = 0; i < Words::pairs; ++i) {
        if (left <= i) return;
        add_pair(sums, words_[i]);
      }
      list += Words::pairs / 4 * 32;
      words_.load(list, left - Words::pairs);
    }
  }

  __device__ __forceinline__ void add_all_inputs(Sums& sums, int first_step) const {
    const auto spikes_at = [&](int step, int word) -> Word {
      if (step >= input_.steps) return 0;
      const Word own =
          input_.row<Word>(Index{step} * input_.batch + sample_)[word] >> lane() % 4 * 2;
      // Bit 0 of byte k goes to bit 2 k.
      const auto gathered = [](Word bytes) { return (bytes & 0x01010101U) * 0x01041040U >> 24U; };
      return gathered(own) | gathered(own >> 1U) << 16U;
    };
    const int step = first_step + lane() / 4;
#pragma unroll 1
    for (int word = 0; word < input_.words(); ++word) {
      const Word spikes = spikes_at(step, word) + 2 * spikes_at(step + 8, word);
      add_pair(sums, ActiveInputs::word(spikes, word * word_bits + lane()));
    }
  }

  __device__ __forceinline__ void add_pair(Sums& sums, Word word) const {
    uint4 b[4];
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      // Unlike __byte_perm, the instruction can fill the top byte with a sign.
      unsigned bytes = 0;
      asm("prmt.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(word), "r"(own_pieces_), "r"(0xb314 + j));
      b[j] = load_matrices<true>(weights_->pieces, bytes);
    }
    const auto fragment = [&](unsigned bit) {
      return uint4{pair_of_ones(word, bit), pair_of_ones(word, bit + 1),
                   pair_of_ones(word, bit + 2), pair_of_ones(word, bit + 3)};
    };
    const uint4 first = fragment(0);
    const uint4 second = fragment(4);
#pragma unroll
    for (int j = 0; j < 4; ++j) mma(sums[j], first, b[j].x, b[j].y);
#pragma unroll
    for (int j = 0; j < 4; ++j) mma(sums[j], second, b[j].z, b[j].w);
  }

  const Tensor& input_;
  const ActiveInputs& active_;
  const Box* weights_;
  const uint4* list_;
  int sample_;
  Word own_pieces_ = 0;  // Byte j is the lowest of the address of piece j of this lane's term.
  int counts_ = 0;       // Of 32 windows, one in each lane.
  int count_ = 0;
  Words words_{};
};

}  // namespace snn::cuda::dense_scan
