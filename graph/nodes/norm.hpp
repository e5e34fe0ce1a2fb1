#pragma once

#include <string>

#include "graph/layer.hpp"

namespace snn {

/// Mean-only batch norm: subtracts each channel's mean over the batch, space and time.
class MeanNorm final : public Layer {
 public:
  MeanNorm(Plan& plan, ValueId input, const LayerSpec& spec, const Quantizer& quantizer,
           const std::string& prefix);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;

 private:
  /// The operation that finishes the means of a tensor, after enqueuing its sums.
  [[nodiscard]] ops::FinishMean sum(Pass& pass, const Tensor& x, SlotId parts, SlotId means) const;

  ValueId input_;
  int channels_;
  bool fixed_;
  Quantizer quantizer_;
  ParameterId running_;
  SlotId parts_, means_, d_parts_, d_means_;
};

}  // namespace snn
