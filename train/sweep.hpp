#pragma once

#include <cstddef>

#include "sim/device_graph.hpp"
#include "sim/event_store.hpp"

namespace snn {

/// Takes a network through whole samples, forward and backward.
///
/// A network that was planned for fewer steps goes chunk by chunk. Going forward, only the output
/// and the state at each chunk's start are kept; going backward, each chunk is computed again.
class Sweep {
 public:
  Sweep(DeviceGraph& network, const EventStore& events);

  /// The device memory of a sweep, besides the network's.
  static std::size_t bytes(const DeviceGraph& network);

  /// Bins the start of a batch, which forward() expects to find.
  void load(const ops::Batch& batch) { bin(batch, 0); }
  void forward(const ops::Batch& batch, bool training);
  /// From d_output() to the network's gradients.
  void backward(const ops::Batch& batch, const DeviceGraph::GradientsDone& done = {});

  /// Over the whole sample.
  [[nodiscard]] Tensor output(bool training);
  [[nodiscard]] Tensor d_output();

 private:
  [[nodiscard]] int first_step(int chunk) const { return chunk * network_.plan().options().steps; }
  [[nodiscard]] int steps_of(int chunk) const;
  [[nodiscard]] Tensor part_of(const Tensor& output, int chunk) const;
  [[nodiscard]] std::byte* state_before(int chunk) const;
  void bin(const ops::Batch& batch, int chunk);

  DeviceGraph& network_;
  const EventStore& events_;
  int chunks_;
  Buffer<std::byte> states_;
  Buffer<std::byte> output_;
  Buffer<std::byte> d_output_;
  Buffer<float> later_gradients_;  ///< The sum over the chunks that are done.
};

}  // namespace snn
