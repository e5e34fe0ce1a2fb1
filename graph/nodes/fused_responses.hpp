#pragma once

#include <memory>

#include "graph/nodes/product.hpp"
#include "graph/nodes/responses.hpp"

namespace snn {

/// Response neurons that compute the convolution before them, and its weights' gradient, within
/// their scans. That Product stays in the graph, for its parameters and the gradient of its input.
class FusedResponses final : public Node {
 public:
  FusedResponses(Graph& graph, Product& synapses, std::unique_ptr<Responses> neurons,
                 SynapseScans& kernels);

  /// Takes over the backward pass of the neurons of the pool that reads it, if the kernels can.
  void try_to_fuse(const Pool& pool, Responses& pooled, int batch);
  [[nodiscard]] bool fuses_pool() const { return pooled_ != nullptr; }

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

 private:
  [[nodiscard]] ops::FusedSynapses synapses(Context& ctx) const;

  const Product& synapses_;
  std::unique_ptr<Responses> neurons_;
  SynapseScans& kernels_;
  SlotId patches_;
  const Responses* pooled_ = nullptr;
};

}  // namespace snn
