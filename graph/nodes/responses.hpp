#pragma once

#include "graph/nodes/neurons.hpp"

namespace snn {

/// Neurons of a response model (neurons/response.hpp).
class Responses final : public Neurons {
 public:
  Responses(Plan& plan, ValueId current, const Design& design);

  void forward_steps(Pass& pass, int first, int count) const override;
  void backward_steps(Pass& pass, const Incoming& incoming, int first, int count) const override;

 private:
  ValueId current_;
  SlotId psp_ = SlotId::none;  ///< For the exact gradient, which filters that of `voltages_`.
  ValueId voltages_{};
};

}  // namespace snn
