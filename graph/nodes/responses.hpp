#pragma once

#include "graph/nodes/gather.hpp"
#include "graph/nodes/neurons.hpp"

namespace snn {

/// Neurons of a response model (neurons/response.hpp).
class Responses final : public Neurons {
 public:
  Responses(Graph& graph, ValueId current, const Design& design);

  void declare(Graph& graph) override;
  void forward(Context& ctx) const override;
  void forward_steps(Context& ctx, int first, int count) const override;
  void backward_steps(Context& ctx, const Incoming& incoming, int first, int count) const override;

  /// The operations of the last two, for a recurrent layer to build on.
  [[nodiscard]] ops::NeuronForward forward_op(Context& ctx, int first, int count) const;
  [[nodiscard]] ops::NeuronBackward backward_op(Context& ctx, const Incoming& incoming, int first,
                                                int count) const;

  /// Takes over the forward pass of the pool that makes its currents.
  void fuse(Pool& pool);

 private:
  const Pool* pool_ = nullptr;
  SlotId psp_ = SlotId::none;  ///< For the exact gradient, which filters that of `voltages_`.
  ValueId voltages_{};
};

}  // namespace snn
