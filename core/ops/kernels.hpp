// The operations that each back end implements in its own way.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/conv_descriptor.hpp"
#include "core/tensor.hpp"

namespace snn::ops {

/// [tap, in channel, out channel]. In bf16, at least one row of zeros fills up the rows to a
/// multiple of 16, and zeros fill up the columns to one of 8.
struct Weights {
  const void* data = nullptr;
  DType type = DType::f32;
  void* reordered = nullptr;  ///< Optional: the same in the order of a vendor's library.

  SNN_INLINE static int pitch(DType of, int outputs) {
    return of == DType::f32 ? outputs : ceil_div(outputs, 8) * 8;
  }
  SNN_INLINE static Index count(DType of, const ConvDescriptor& descriptor) {
    const int rows = of == DType::f32 ? descriptor.fan_in() : descriptor.fan_in() / 16 * 16 + 16;
    return Index{rows} * pitch(of, descriptor.out_channels);
  }
};

/// current = weights * input.
struct SynapseForward {
  ConvDescriptor descriptor;
  Weights weights;
  Tensor input;
  Tensor current;
  float density;              ///< The share of input bits that are expected to be set.
  void* workspace = nullptr;  ///< Of Backend::workspace_bytes(), here and below.
  /// Optional, if Backend::takes_sums(): [part, 2, out channel]. The parts add up to the sums of
  /// the currents and of their squares, which a batch norm needs.
  float* sums = nullptr;
  int parts = 0;
};

/// d_input = transpose(weights) * d_current.
struct SynapseBackward {
  ConvDescriptor descriptor;
  Weights weights;
  Tensor d_current;
  Tensor d_input;
  void* workspace = nullptr;
  bool adds = false;  ///< To what d_input holds, if Backend::can_add().
};

/// d_weights = the sum over rows and pixels of input x d_current, without padding.
struct SynapseGradient {
  ConvDescriptor descriptor;
  Tensor input;
  Tensor d_current;
  float* d_weights;
  float density;
  void* workspace = nullptr;
};

/// The part of a gradient that needs the input alone. It must run first, and may run early: the
/// addresses of d_current and d_weights are null.
struct PrepareGradient {
  SynapseGradient gradient;
};

/// A table of connections with one weight. Features move in runs of `run`, and entry
/// [k * runs + r] is the k-th run connected to run r, or -1.
struct Connections {
  const int* table = nullptr;
  int fan = 0;
};

/// output = weight * the sum of each output's sources: pooling, averaging and reordering.
struct Gather {
  Connections sources;
  Connections targets;  ///< The same connections, listed by input.
  int run;              ///< 1, 2 or 8.
  float weight;
  Tensor input;
  Tensor output;
};

struct NeuronKernel {
  int model;  ///< Position in ResponseModels or CellModels.
  std::array<std::byte, 96> constants;
};

/// Runs the neurons of a response model through all the steps of `current`.
struct NeuronForward {
  NeuronKernel kernel;
  int current_lag;
  int spike_lag;
  Tensor current;
  Tensor spikes;
  Tensor slope;    ///< Optional: the surrogate derivative, for the backward pass.
  Tensor voltage;  ///< Optional, f32.
  /// Optional, [state word, batch, pitch]: where the neurons start, and where they end.
  void* state;
  std::uint64_t* spike_count;  ///< Optional; added to.
};

/// A pool and the neurons whose currents it makes. Those currents need not be written. With a lag,
/// the pool may have more steps than the neurons: those before step 0.
struct PooledNeuronForward {
  Gather pool;
  NeuronForward neurons;
};

/// A dense layer on spikes and the neurons whose currents it makes. Those currents need not be
/// written.
struct DenseNeuronForward {
  SynapseForward product;
  NeuronForward neurons;
  void* lists = nullptr;  ///< Of Backend::list_bytes(), from a ListActiveInputs.
};

/// Writes DenseNeuronForward::lists from the input alone. It must run first, and may run early.
struct ListActiveInputs {
  DenseNeuronForward forward;
};

/// How a scan finds the gradient of its spikes from that of the next layer's currents, so that it
/// never has to be stored. Both members null: it is given the gradient itself.
struct FusedBackward {
  static constexpr int run = 8;
  static constexpr int max_outputs = word_bits;

  const int* runs = nullptr;  ///< Pooling: for each run of neurons, the run it feeds, or -1.
  float weight = 1;
  const void* dense = nullptr;  ///< A dense layer of few outputs: its Weights, in bf16.
};

/// d_current = the model's adjoint of slope[t] and d_spikes[t + latency].
struct NeuronBackward {
  NeuronKernel kernel;
  int latency;
  bool voltage_only;  ///< Write d_voltage, and leave the adjoint to a FilterBackward.
  FusedBackward fused_backward;
  Tensor d_spikes;  ///< May have more steps than the rest: those of the next chunk.
  Tensor slope;
  Tensor d_current;     ///< May be `slope`.
  void* state;          ///< Optional: the adjoint, as in NeuronForward.
  const float* d_rate;  ///< Optional, for each sample: added to every element of d_spikes.
};

/// A whole recurrent layer of a response model. It writes scan.current, in f32, as
/// input[t] + offset + weights * spikes[t - 1].
struct RecurrentResponsesForward {
  NeuronForward scan;
  Tensor input;
  float offset;
  Weights weights;
  void* workspace = nullptr;
};

/// Its adjoint, which adds transpose(weights) * d_current[t + 1] to the gradient of the spikes.
struct RecurrentResponsesBackward {
  NeuronBackward scan;
  Weights weights;
  Tensor d_feedback;  ///< Optional, one step: that term, as it passes from chunk to chunk.
  void* workspace = nullptr;
};

}  // namespace snn::ops
