#pragma once

#include <string>

#include "core/ops/norm.hpp"
#include "core/ops/signals.hpp"
#include "graph/context.hpp"

namespace snn {

/// Mean-only batch norm: subtracts each channel's mean over the batch, space and time.
class MeanNorm final : public Node {
 public:
  /// A `fixed` norm always subtracts its running mean, which stays as it is.
  MeanNorm(Graph& graph, ValueId input, bool fixed, const Quantizer& quantizer,
           const std::string& prefix);

  /// What it adds to a channel outside training. Needs the CPU's memory.
  [[nodiscard]] float shift(const Context& ctx, int channel) const {
    return -quantizer_(ctx.parameter(running_)[channel]);
  }

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

 private:
  /// The operation that finishes the means of a tensor, after enqueuing its sums.
  [[nodiscard]] ops::FinishMean sum(Context& ctx, const Tensor& x, SlotId parts,
                                    SlotId means) const;

  int channels_;
  bool fixed_;
  Quantizer quantizer_;
  ParameterId running_;
  SlotId parts_, means_, d_parts_, d_means_;
};

}  // namespace snn
