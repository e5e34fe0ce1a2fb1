#pragma once

#include <functional>
#include <memory>

#include "graph/nodes/cells.hpp"
#include "graph/nodes/product.hpp"

namespace snn {

/// Neurons that also hear their own layer: current[t] = input[t] + offset + weights * sent[t - 1].
/// It runs its neurons and its product step by step, unless it is given kernels for all steps.
class Recurrent final : public Node {
 public:
  Recurrent(Graph& graph, std::vector<ValueId> currents, const Neurons::Design& design,
            std::unique_ptr<Parametrization> parametrization, float offset);

  /// For response models, and cells that are Dynamics::fusable. `kernels` may be null.
  void use(Recurrence* kernels, const RecurrentLayer& as_layer, Graph& graph);

  void declare(Graph& graph) override;

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;
  void initialize(Parameters& parameters, const Random& random) const override;
  void resolve(Context& ctx, Parameters& parameters) const override {
    feedback_->resolve(ctx, parameters);
  }
  void refresh(Context& ctx, Stale stale) const override { feedback_->refresh(ctx, stale); }

  [[nodiscard]] const Neurons& neurons() const { return *neurons_; }
  [[nodiscard]] const Product& feedback() const { return *feedback_; }
  [[nodiscard]] float offset() const { return offset_; }
  [[nodiscard]] bool can_keep_spikes() const { return previewed_ != SlotId::none; }

 private:
  [[nodiscard]] void* exchange_buffer(Context& ctx, SlotId slot) const;
  void forward_at_once(Context& ctx) const;
  void backward_at_once(Context& ctx, const Neurons::Incoming& incoming,
                        const Tensor& d_feedback) const;
  [[nodiscard]] bool keeps_spikes(const Context& ctx) const;
  /// Recomputes a chunk from the spikes of its preview. The feedback is then one product.
  void recompute_from_spikes(Context& ctx) const;
  /// This chunk's part of those spikes.
  [[nodiscard]] Tensor previewed(Context& ctx) const;
  void forward_by_steps(Context& ctx) const;
  void backward_by_steps(Context& ctx, const Neurons::Incoming& incoming,
                         const Tensor& d_feedback) const;

  ValueId current_{};
  ValueId heard_{};
  float offset_;
  std::unique_ptr<Neurons> neurons_;
  Recurrence* kernels_ = nullptr;
  RecurrentLayer as_layer_{};
  std::unique_ptr<Product> feedback_;
  SlotId forward_space_;
  SlotId backward_space_;  ///< Permanent; see ops::RecurrentBackward::workspace.
  SlotId previewed_ = SlotId::none;
  SlotId d_feedback_ = SlotId::none;
};

}  // namespace snn
