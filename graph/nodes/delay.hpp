#pragma once

#include <string>

#include "core/ops/delay.hpp"
#include "graph/context.hpp"

namespace snn {

/// Axonal delays, fixed or learned: one for each channel, used in whole steps.
class Delay final : public Node {
 public:
  Delay(Graph& graph, ValueId input, DelaySpec spec);

  void declare(Graph& graph) override;

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;
  void initialize(Parameters& parameters, const Random& random) const override;
  /// In steps.
  void resolve(Context& ctx, Parameters& parameters) const override;

  [[nodiscard]] ops::Delays delays(const Context& ctx) const;

 private:
  DelaySpec spec_;
  std::string name_;
  ops::Delays delays_{};
  ParameterId ms_ = ParameterId::none;
  SlotId parts_;
};

}  // namespace snn
