#pragma once

#include <string>

#include "graph/context.hpp"

namespace snn {

/// Adds a learned number to each channel's currents.
class Bias final : public Node {
 public:
  Bias(Graph& graph, ValueId input, double initial, const Quantizer& quantizer,
       const std::string& prefix);

  /// What it adds to a channel. Needs the CPU's memory.
  [[nodiscard]] float shift(const Context& ctx, int channel) const {
    return quantizer_(ctx.parameter(bias_)[channel]);
  }

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

 private:
  int channels_;
  Quantizer quantizer_;
  ParameterId bias_;
  SlotId parts_;
};

}  // namespace snn
