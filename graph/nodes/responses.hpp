#pragma once

#include "graph/nodes/gather.hpp"
#include "graph/nodes/neurons.hpp"
#include "graph/nodes/product.hpp"

namespace snn {

/// Neurons of a response model (neurons/response.hpp).
class Responses final : public Neurons {
 public:
  Responses(Graph& graph, ValueId current, const Design& design);

  void declare(Graph& graph) override;
  void prepare_forward(Context& ctx) const override;
  void forward(Context& ctx) const override;
  void forward_steps(Context& ctx, int first, int count) const override;
  void backward_steps(Context& ctx, const Incoming& incoming, int first, int count) const override;

  /// The operations of the last two, for a recurrent layer to build on.
  [[nodiscard]] ops::NeuronForward forward_op(Context& ctx, int first, int count) const;
  [[nodiscard]] ops::NeuronBackward backward_op(Context& ctx, const Incoming& incoming, int first,
                                                int count) const;

  /// The forward operation under the graph's options, without data, to ask a back end about.
  [[nodiscard]] ops::NeuronForward planned_forward(const Graph& graph) const;

  /// Takes over the forward pass of the pool that makes its currents.
  void fuse(Pool& pool);
  /// The same for a dense layer, if the back end may gain by that.
  void try_to_fuse(Graph& graph, Product& dense, const Backend& backend);
  [[nodiscard]] bool fuses_dense() const { return dense_ != nullptr; }

 private:
  [[nodiscard]] ops::DenseNeuronForward with_dense(Context& ctx) const;

  const Pool* pool_ = nullptr;
  const Product* dense_ = nullptr;
  SlotId lists_ = SlotId::none;
  Index list_bytes_ = 0;
  bool lists_early_ = false;   ///< Whether prepare_forward() makes them.
  SlotId psp_ = SlotId::none;  ///< For the exact gradient, which filters that of `voltages_`.
  ValueId voltages_{};
};

}  // namespace snn
