// A convolution of spikes and its response neurons as one scan, forward and backward. The currents
// are never stored, and their gradient only if an earlier layer needs it.
#pragma once

#include "core/ops/kernels.hpp"

namespace snn::ops {

struct FusedSynapses {
  ConvDescriptor descriptor;
  Tensor input;
  /// Of SynapseScans::patch_bytes(). The forward scan leaves them for the backward.
  void* patches;
  int early = 0;  ///< The steps of the input's history that lagged currents are made from.
};

struct FusedSynapseForward {
  FusedSynapses synapses;
  Weights weights;        ///< In bf16.
  NeuronForward neurons;  ///< They have neither `current` nor `voltage`.
};

struct FusedSynapseBackward {
  FusedSynapses synapses;
  NeuronBackward neurons;  ///< Its `d_current` is optional, and it fuses only with pooling.
  int run;       ///< The neurons for each entry of FusedBackward::runs: 2 or 8. Without any, 0.
  float* parts;  ///< [SynapseScans::gradient_parts(), weights], which add up to the gradient.
  /// If it has a slope: the neurons of the pool, whose backward pass the scan then runs too. Their
  /// `d_current` stands for `neurons.d_spikes`, and is not stored.
  NeuronBackward pooled{};
};

}  // namespace snn::ops
