#pragma once

#include <memory>

#include "layers/weighting.hpp"
#include "neurons/catalog.hpp"

namespace snn {

/// A product with weights: dense, conv or conv_transpose. The output is the neurons' input current.
class Synapses final : public Layer {
 public:
  Synapses(Plan& plan, ValueId input, const Wiring& wiring, std::unique_ptr<Weighting> weighting,
           const Dynamics& dynamics);

  void forward(Pass& pass) const override;
  void prepare_backward(Pass& pass) const override;
  void backward(Pass& pass) const override;
  void initialize(Parameters& parameters, const Random& random) const override;
  void refresh(Pass& pass, Stale stale) const override;
  void resolve(Pass& pass, Parameters& parameters) const override {
    weighting_->resolve(pass, parameters);
  }

  // The parts of the two passes, for a recurrent layer to put together.
  void apply(Pass& pass, const Tensor& input, const Tensor& current) const;
  void apply_adjoint(Pass& pass, const Tensor& d_current, const Tensor& d_input) const;
  /// Writes the gradients of the parameters, aside.
  void learn(Pass& pass) const;
  /// In the plan's arithmetic.
  [[nodiscard]] ops::Weights weights(Pass& pass) const;

 private:
  [[nodiscard]] ops::Mirror mirror(Pass& pass, SlotId slot, DType type) const;
  void write_mirrors(Pass& pass) const;
  [[nodiscard]] ops::SynapseGradient gradient_op(Pass& pass) const;

  ValueId input_;
  Wiring wiring_;
  std::unique_ptr<Weighting> weighting_;
  DType type_;
  int lane_;
  SlotId mirror_ = SlotId::none;
  /// In f32, for the forward pass of integer neurons whose input is numbers, which bf16 would
  /// round.
  SlotId exact_mirror_ = SlotId::none;
  bool kept_by_optimizer_ = false;
  SlotId d_mirror_;
  SlotId forward_space_;
  SlotId backward_space_;
  SlotId gradient_space_;
};

}  // namespace snn
