#pragma once

#include <functional>
#include <memory>

#include "graph/nodes/cells.hpp"
#include "graph/nodes/synapses.hpp"

namespace snn {

/// Neurons that also hear their own layer: current[t] = input[t] + offset + weights * sent[t - 1].
/// It runs as one kernel where the back end has one, and otherwise step by step.
class Recurrent final : public Layer {
 public:
  /// Makes the neurons, given their current.
  using Maker = std::function<std::unique_ptr<Neurons>(ValueId)>;

  Recurrent(Plan& plan, ValueId input, const Maker& make,
            std::unique_ptr<Parametrization> parametrization, float offset);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;
  void initialize(Parameters& parameters, const Random& random) const override;
  void resolve(Pass& pass, Parameters& parameters) const override {
    feedback_->resolve(pass, parameters);
  }
  void refresh(Pass& pass, Stale stale) const override { feedback_->refresh(pass, stale); }

  [[nodiscard]] const Neurons& neurons() const { return *neurons_; }

 private:
  /// Null if it must go step by step.
  [[nodiscard]] Recurrence* fused(const Pass& pass) const;
  [[nodiscard]] void* exchange_buffer(Pass& pass, SlotId slot) const;
  void forward_by_steps(Pass& pass) const;
  void backward_by_steps(Pass& pass, const Neurons::Incoming& incoming,
                         const Tensor& d_feedback) const;

  ValueId input_;
  ValueId current_{};
  ValueId heard_{};
  float offset_;
  std::unique_ptr<Neurons> neurons_;
  const Cells* fusable_ = nullptr;
  std::unique_ptr<Synapses> feedback_;
  SlotId forward_space_;
  SlotId backward_space_;
  SlotId d_feedback_;
};

}  // namespace snn
