// Not part of the API: what the library hands to the kernels that snn/neuron.hpp generates.
#pragma once

#include <cstdint>

namespace snn::detail {

/// One pass of a layer through time. Signals are [step, sample, pitch].
struct NeuronScan {
  static constexpr int max_keys = 6;
  static constexpr int stretch = 8;  ///< Steps from one snapshot of the state to the next.
  static constexpr int lanes = 32;   ///< Neurons in a word of spikes; `pitch` is a multiple.

  bool backward = false;
  int steps = 0;
  int batch = 0;
  int features = 0;
  int pitch = 0;
  float dt_ms = 1;
  const float* values[max_keys]{};  ///< Null: `fixed` serves all. Else one of `counts`, in turn.
  int counts[max_keys]{};
  float fixed[max_keys]{};
  const float* current = nullptr;
  float* snapshots = nullptr;  ///< Optional going forward; [stretch, state, sample, pitch].
  /// Optional, [state, sample, pitch]: the state, or its gradient, before the pass and after it.
  float* carried = nullptr;

  std::uint32_t* spikes = nullptr;
  float* voltage = nullptr;              ///< Optional.
  std::uint64_t* spike_count = nullptr;  ///< Optional; added to.

  bool bf16 = false;  ///< The type of the next two, which are otherwise f32.
  const void* d_spikes = nullptr;
  void* d_current = nullptr;
  float* d_keys = nullptr;        ///< Optional, [key, sample, features]; added to.
  const float* d_rate = nullptr;  ///< Optional, for each sample: added to d_spikes.
};

struct NeuronKernels {
  /// Runs one word of one sample's neurons.
  void (*cpu)(const NeuronScan& scan, std::int64_t word) = nullptr;
  /// Optional. Enqueues them all on a cudaStream_t, and returns a cudaError_t.
  int (*gpu)(const NeuronScan& scan, void* stream) = nullptr;
};

}  // namespace snn::detail
