// Makes the lists of active_inputs.cuh. A warp has one window of one sample.
#include "cuda/active_inputs.cuh"
#include "cuda/mma.cuh"
#include "cuda/scan_tile.cuh"

namespace snn::cuda {
namespace {

constexpr int warps = 4;
constexpr int window_steps = ActiveInputs::window_steps;

/// The spikes of a word of inputs. An octet has the bytes of eight inputs, for the steps 0, 8, 1, 9
/// and so on.
struct Octets {
  uint4 of[4];
  uint4 margin;
};

/// A warp's shared memory. Its first Octets have no spikes, so a term names its octet plus 4, and a
/// gap is 0.
struct Window {
  Octets* words;
  std::uint16_t* terms;  // [pair, 32]

  /// In uint4.
  [[nodiscard]] __host__ __device__ static int size(const Tensor& spikes,
                                                    const ActiveInputs& active) {
    return 5 * (spikes.words() + 1) + 4 * active.capacity;
  }

  __device__ __forceinline__ Window(uint4* memory, int capacity)
      : words(reinterpret_cast<Octets*>(memory + 4 * capacity)),
        terms(reinterpret_cast<std::uint16_t*>(memory)) {
#pragma unroll 1
    for (int i = lane(); i < 4 * capacity + 1; i += 32) memory[i] = {};
    __syncwarp();
  }

  /// Stores a word of each step, and returns the inputs that fired.
  __device__ __forceinline__ Word store(const Word (&steps)[window_steps], int word) const {
    Word octets[4][4];
    Word active = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Word* own = steps + 2 * i;
      active |= own[0] | own[1] | own[8] | own[9];
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Word even = __byte_perm(own[0], own[8], half == 0 ? 0x5140 : 0x7362);
        const Word odd = __byte_perm(own[1], own[9], half == 0 ? 0x5140 : 0x7362);
        octets[2 * half][i] = __byte_perm(even, odd, 0x5410);
        octets[2 * half + 1][i] = __byte_perm(even, odd, 0x7632);
      }
    }
#pragma unroll
    for (int j = 0; j < 4; ++j)
      words[word + 1].of[j] = {octets[j][0], octets[j][1], octets[j][2], octets[j][3]};
    return active;
  }

  [[nodiscard]] __device__ __forceinline__ Word word_of_pair(int pair) const {
    const unsigned term = terms[32 * pair + lane()];
    const uint4 bytes = load_matrices<true>(words->of + term + term / 4);
    // The odd term's bit is one higher in its bytes.
    const auto own = [&](Word of_two) { return of_two >> lane() % 4 * 2 & 0x02020101U; };
    const Word spikes = own(bytes.x) + 4 * own(bytes.y) + 16 * own(bytes.z) + 64 * own(bytes.w);
    const Word even = select_bits(0xffffU, spikes, spikes >> 1U);
    return ActiveInputs::word(even | even >> 7U, 8 * (max(term, 4U) - 4) + lane() % 8);
  }
};

template <bool Whole>
__device__ __forceinline__ void load_steps(Word (&steps)[window_steps], const Word* first,
                                           unsigned step_words, int count) {
#pragma unroll
  for (int t = 0; t < window_steps; ++t)
    steps[t] = Whole || t < count ? __ldg(strided(first, step_words, t)) : 0;
}

/// Returns the count of the list. Each lane finds the terms of one bit of the words.
__device__ __forceinline__ int find_terms(const Tensor& spikes, int sample, int first_step,
                                          const Window& window, int capacity) {
  const Word* row = spikes.row<Word>(Index{first_step} * spikes.batch + sample);
  const unsigned step_words = spikes.batch * spikes.words();
  const int count = spikes.steps - first_step;
  int filled = 0;  // The terms so far that are this lane's modulo 8.
#pragma unroll 1
  for (int first = 0; first < spikes.words(); first += 32) {
    Word active = 0;
    if (const int word = first + lane(); word < spikes.words()) {
      Word steps[window_steps];
      count >= window_steps ? load_steps<true>(steps, row + word, step_words, count)
                            : load_steps<false>(steps, row + word, step_words, count);
      active = window.store(steps, word);
    }
    Word words = transpose_bits(active);
    const int own = __popc(words);
    const int neighbour = __shfl_xor_sync(all_lanes, own, 8);
    const int others = __shfl_xor_sync(all_lanes, own + neighbour, 16);
    const int place = filled + ((lane() & 8) != 0 ? neighbour : 0) + (lane() >= 16 ? others : 0);
    filled += own + neighbour + others;
    if (__any_sync(all_lanes, static_cast<int>(filled > 4 * capacity)) != 0)
      return ActiveInputs::unlisted;
    std::uint16_t* term = window.terms + 8 * place + lane() % 8;
    const int first_term = 4 * first + lane() / 8 + 4;
#pragma unroll 1
    for (; words != 0; term += 8) {
      const int highest = 31 - __clz(static_cast<int>(words));
      *term = first_term + 4 * highest;
      words ^= 1U << highest;
    }
  }
  for (int half = 4; half > 0; half /= 2)
    filled = max(filled, __shfl_xor_sync(all_lanes, filled, half));
  return ceil_div(filled, 4);
}

__global__ void __launch_bounds__(32 * warps)
    list_inputs(const Tensor spikes, const ActiveInputs active) {
  extern __shared__ uint4 memory[];
  const int warp = uniform_warp();
  const int sample = static_cast<int>(blockIdx.x) * warps + warp;
  const auto index = static_cast<int>(blockIdx.y);
  if (sample >= spikes.batch) return;
  const Window window(memory + warp * Window::size(spikes, active), active.capacity);
  const int count = find_terms(spikes, sample, index * window_steps, window, active.capacity);
  __syncwarp();
  const Index place = active.place(sample, index);
  if (lane() == 0) active.counts[place] = count;
  uint4* words = active.lists + place * active.list_size() + lane();
#pragma unroll 1
  for (int pair = 0; pair < count; pair += 4, words += 32) {
    *words = {window.word_of_pair(pair), window.word_of_pair(pair + 1),
              window.word_of_pair(pair + 2), window.word_of_pair(pair + 3)};
  }
}

}  // namespace

void list_active_inputs(const Stream& stream, const Tensor& spikes, const ActiveInputs& active) {
  prefer_shared(list_inputs);
  launch_shared(stream, list_inputs, dim3(ceil_div(spikes.batch, warps), active.windows),
                32 * warps, warps * Window::size(spikes, active) * sizeof(uint4), spikes, active);
}

}  // namespace snn::cuda
