#pragma once

#include <cstddef>
#include <vector>

#include "graph/device_graph.hpp"
#include "snn/config.hpp"
#include "train/targets.hpp"

namespace snn {

/// A loss on a network's output, with the labels and targets of a data set.
class Loss {
 public:
  /// Throws InputError if the loss does not suit the network, or a sample lacks what it needs.
  Loss(const LossSpec& spec, DeviceGraph& network, const std::vector<const Sample*>& samples);

  /// The device memory of such a loss, labels and targets aside.
  static std::size_t bytes(const LossSpec& spec, const DeviceGraph& network);

  /// Enqueues the loss of a batch's output and, if `d_output` is there, its gradient. Each sample's
  /// outcome is filed, on a side stream, under its position in the batch's order.
  void evaluate(const ops::Batch& batch, const Tensor& output, const Tensor& d_output,
                ops::Outcome* outcomes);

 private:
  [[nodiscard]] ops::Portable operation(const ops::LossSignals& io, const Tensor& target) const;
  [[nodiscard]] ops::RateLoss rate_loss(const ops::LossSignals& io, const Tensor& target) const;
  /// The factor on each of a sample's terms.
  [[nodiscard]] float weight(Index terms) const;

  LossSpec spec_;
  Backend& backend_;
  InputSpec output_;
  ops::CountGoal region_;
  Targets targets_;
  Buffer<float> kernel_;
  Buffer<float> kernel_sums_;
  Buffer<float> losses_;
  Buffer<float> counts_;
  Buffer<float> scratch_;
};

}  // namespace snn
