#pragma once

#include <memory>

#include "graph/nodes/parametrization.hpp"

namespace snn {

class BatchNorm;

/// A product with weights: dense, conv or conv_transpose. Its output is currents.
class Product final : public Node {
 public:
  Product(Graph& graph, ValueId input, const ConvDescriptor& descriptor,
          std::unique_ptr<Parametrization> parametrization, const Quantizer& chip);

  [[nodiscard]] const ConvDescriptor& descriptor() const { return descriptor_; }
  [[nodiscard]] const Parametrization& parametrization() const { return *parametrization_; }
  /// Whether the weights are a chip's integers, whose sums must be exact.
  [[nodiscard]] bool integer() const { return chip_.step != 0; }
  /// A bound on the sum of such weights' magnitudes, for one output.
  [[nodiscard]] double largest_sum() const;
  /// Lets a scan read the gradient of the input through the low-precision copy.
  [[nodiscard]] FusedBackward as_fused_backward() const {
    return {.currents = output(), .dense = weight_copy_};
  }

  /// Leaves the currents to FusedResponses, and the weights' gradient too, in so many parts.
  void leave_to_scans(int gradient_parts) { fused_parts_ = gradient_parts; }
  [[nodiscard]] float* gradient_parts(Context& ctx) const;

  /// For the neurons that read it, which then run its forward pass with their own.
  void leave_to_neurons() { left_to_neurons_ = true; }
  [[nodiscard]] ops::SynapseForward forward_op(Context& ctx) const;

  /// Keeps its spikes as numbers, from the forward pass to the weights' gradient.
  void keep_spread(Graph& graph) { spread_ = graph.add_slot(Slot::Kind::scratch); }

  /// Takes the sums of the norm that reads its currents.
  void sum_for(const BatchNorm& norm) { norm_ = &norm; }
  /// Adds the input's gradient to what another node has left in its memory.
  void add_to_gradient() { adds_ = true; }

  /// Its operations under the graph's options, without data, to ask a back end about.
  [[nodiscard]] ops::SynapseForward planned_forward(const Graph& graph) const;
  [[nodiscard]] ops::SynapseBackward planned_backward(const Graph& graph) const;

  void declare(Graph& graph) override;

  void forward(Context& ctx) const override;
  void prepare_backward(Context& ctx) const override;
  void backward(Context& ctx) const override;
  [[nodiscard]] bool frees_input_early(Context& ctx) const override;
  void initialize(Parameters& parameters, const Random& random) const override;
  void refresh(Context& ctx, Stale stale) const override;
  void resolve(Context& ctx, Parameters& parameters) const override {
    parametrization_->resolve(ctx, parameters);
  }

  // The parts of the two passes, for a recurrent layer to put together.
  void apply(Context& ctx, const Tensor& source, const Tensor& current) const;
  void apply_adjoint(Context& ctx, const Tensor& d_current, const Tensor& d_input) const;
  /// Writes the gradients of the parameters, on a side stream.
  void learn(Context& ctx) const;
  /// In the graph's arithmetic.
  [[nodiscard]] ops::Weights weights(Context& ctx) const;

 private:
  [[nodiscard]] ops::LowPrecisionCopy weight_copy(Context& ctx, SlotId slot, DType type) const;
  [[nodiscard]] ops::SynapseForward forward_op(Context& ctx, const Tensor& source,
                                               const Tensor& current) const;
  /// The input, or its copy as numbers.
  [[nodiscard]] Tensor factor(Context& ctx) const;
  void write_copies(Context& ctx) const;
  [[nodiscard]] ops::SynapseGradient gradient_op(Context& ctx, const Tensor& d_current,
                                                 float* d_weights) const;

  ConvDescriptor descriptor_;
  std::unique_ptr<Parametrization> parametrization_;
  Quantizer chip_;
  DType type_ = DType::f32;
  int side_stream_ = 0;
  int fused_parts_ = 0;
  bool left_to_neurons_ = false;
  SlotId weight_copy_ = SlotId::none;
  /// In f32, for the forward pass of integer neurons whose input is numbers, which bf16 would
  /// round.
  SlotId exact_weight_copy_ = SlotId::none;
  bool kept_by_optimizer_ = false;
  SlotId d_weight_copy_;
  SlotId forward_space_;
  SlotId backward_space_;
  SlotId gradient_space_;
  SlotId reordered_;
  SlotId spread_ = SlotId::none;
  const BatchNorm* norm_ = nullptr;
  bool adds_ = false;
};

}  // namespace snn
