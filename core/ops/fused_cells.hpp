// Scans of cell models for layers of many neurons and few steps, which take in the batch norm
// before the neurons and the pooling after them. All they keep for the backward pass is the
// currents.
#pragma once

#include "core/ops/batch_norm.hpp"
#include "core/ops/cells.hpp"

namespace snn::ops {

/// The currents are bf16, the channels a multiple of 8, and all neurons have the same parameters.
struct FusedScan {
  static constexpr int snapshot_steps = 16;

  Cells cells;  ///< Its snapshots start after the first snapshot_steps.
  Batch batch;
  bool learns;     ///< Whether the neuron parameters need their gradient.
  NormTable norm;  ///< Without data if there is no norm.
};

struct FusedScanForward {
  FusedScan scan;
  Tensor spikes;
  std::uint64_t* spike_count;  ///< Optional; added to.
};

/// Behind a norm the scan runs twice: for the backward NormSums, and then for the gradient.
struct FusedScanBackward {
  FusedScan scan;
  FusedBackward fused_backward;  ///< Pooling only.
  Tensor winners;                ///< Of max pooling: the spikes that get their window's gradient.
  Tensor d_output;
  const float* d_rate;
  NormParts parts;   ///< Written if there is no `d_current`. Its count also divides the work.
  Tensor d_current;  ///< May be the currents themselves.
  float* d_neuron_parameters;  ///< Optional, [neuron parameter, parts.count * parts.blocks()].
};

}  // namespace snn::ops
