#pragma once

#include <string>

#include "graph/layer.hpp"

namespace snn {

/// Axonal delays, fixed or learned: one for each channel, used in whole steps.
class Delay final : public Layer {
 public:
  Delay(Plan& plan, ValueId input, const std::string& layer, DelaySpec spec, bool frozen);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;
  void initialize(Parameters& parameters, const Random& random) const override;
  /// In steps.
  void resolve(Pass& pass, Parameters& parameters) const override;

 private:
  [[nodiscard]] ops::Delays delays(const Pass& pass) const;

  ValueId input_;
  DelaySpec spec_;
  bool learned_;
  std::string name_;
  ops::Delays delays_{};
  ParameterId ms_ = ParameterId::none;
  SlotId parts_;
};

}  // namespace snn
