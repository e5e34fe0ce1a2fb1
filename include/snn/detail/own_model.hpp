// Not part of the API: how the library calls the scans that snn/neuron.hpp instantiates.
#pragma once

namespace snn::detail {

/// One direction of a model. `op` is its ops::CellForward or ops::CellBackward.
struct OwnScan {
  /// Runs the neurons of a cpu::Block.
  void (*cpu)(const void* op, const void* block, float dt_ms);
  /// Enqueues all neurons on a cudaStream_t, and returns a cudaError_t.
  using OnGpu = int (*)(const void* op, void* stream, float dt_ms);
  OnGpu gpu;  ///< Optional, as is the same for an ops::RecurrentForward or RecurrentBackward.
  OnGpu gpu_recurrent;
};

/// What ops::NeuronKernel::constants holds for a user's model.
struct OwnModel {
  static constexpr int index = -1;  ///< Its NeuronKernel::model.

  const char* name;
  OwnScan forward, backward;
  float dt_ms;
};

}  // namespace snn::detail
