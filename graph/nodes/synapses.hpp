#pragma once

#include <memory>

#include "graph/nodes/parametrization.hpp"
#include "neurons/catalog.hpp"

namespace snn {

/// A product with weights: dense, conv or conv_transpose. The output is the neurons' input current.
class Synapses final : public Layer {
 public:
  Synapses(Plan& plan, ValueId input, const ConvDescriptor& descriptor,
           std::unique_ptr<Parametrization> parametrization, const Dynamics& dynamics);

  void forward(Pass& pass) const override;
  void prepare_backward(Pass& pass) const override;
  void backward(Pass& pass) const override;
  void initialize(Parameters& parameters, const Random& random) const override;
  void refresh(Pass& pass, Stale stale) const override;
  void resolve(Pass& pass, Parameters& parameters) const override {
    parametrization_->resolve(pass, parameters);
  }

  // The parts of the two passes, for a recurrent layer to put together.
  void apply(Pass& pass, const Tensor& input, const Tensor& current) const;
  void apply_adjoint(Pass& pass, const Tensor& d_current, const Tensor& d_input) const;
  /// Writes the gradients of the parameters, on a side stream.
  void learn(Pass& pass) const;
  /// In the plan's arithmetic.
  [[nodiscard]] ops::Weights weights(Pass& pass) const;

 private:
  [[nodiscard]] ops::LowPrecisionCopy weight_copy(Pass& pass, SlotId slot, DType type) const;
  void write_copies(Pass& pass) const;
  [[nodiscard]] ops::SynapseGradient gradient_op(Pass& pass) const;

  ValueId input_;
  ConvDescriptor descriptor_;
  std::unique_ptr<Parametrization> parametrization_;
  DType type_;
  int side_stream_;
  SlotId weight_copy_ = SlotId::none;
  /// In f32, for the forward pass of integer neurons whose input is numbers, which bf16 would
  /// round.
  SlotId exact_weight_copy_ = SlotId::none;
  bool kept_by_optimizer_ = false;
  SlotId d_weight_copy_;
  SlotId forward_space_;
  SlotId backward_space_;
  SlotId gradient_space_;
};

}  // namespace snn
