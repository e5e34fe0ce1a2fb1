// For each sample and each window of 16 steps, the inputs of a dense layer that fired in it. The
// tensor cores multiply their spikes by their weights, 16 inputs in each product.
//
// Term k of a product is an input that is k modulo 8, so that the weights which are loaded together
// lie in different banks. Terms without spikes fill the gaps. A lane has one word for each pair of
// products:
// - Bits i and i + 16, for i up to 7, are the spikes of its register i of the two fragments of
//   [step, term].
// - Bytes 1 and 3 are the input of term `lane` of the 32, divided by 4.
#pragma once

#include "cuda/launch.cuh"

namespace snn::cuda {

struct ActiveInputs {
  static constexpr int window_steps = 16;
  static constexpr int max_inputs = 3584;
  /// The count of a list that had no room.
  static constexpr int unlisted = -1;

  int windows;   // Of a sample.
  int capacity;  // In pairs: enough for half of the inputs.
  uint4* lists;  // [sample, window, capacity / 4, lane], each the words of four pairs.
  int* counts;   // [sample, window], in pairs.
  std::size_t bytes;

  ActiveInputs(const Tensor& spikes, void* workspace)
      : windows(ceil_div(spikes.steps, window_steps)),
        capacity(ceil_div(spikes.words(), 8) * 4),
        lists(static_cast<uint4*>(workspace)),
        counts(reinterpret_cast<int*>(lists + Index{spikes.batch} * windows * list_size())),
        bytes(Index{spikes.batch} * windows * (list_size() * sizeof(uint4) + sizeof(int))) {}

  /// In uint4.
  [[nodiscard]] __host__ __device__ int list_size() const { return capacity / 4 * 32; }
  [[nodiscard]] __device__ Index place(int sample, int window) const {
    return Index{sample} * windows + window;
  }

  /// `spikes` and `input` as above.
  [[nodiscard]] __device__ static Word word(Word spikes, unsigned input) {
    return __byte_perm(spikes, input / 4, 0x5240);
  }
};

void list_active_inputs(const Stream& stream, const Tensor& spikes, const ActiveInputs& active);

}  // namespace snn::cuda
