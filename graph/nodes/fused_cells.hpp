#pragma once

#include <memory>

#include "core/ops/fused_cells.hpp"
#include "graph/nodes/batch_norm.hpp"
#include "graph/nodes/cells.hpp"

namespace snn {

/// What the pass fuse_cells() makes of some cells and of any batch norm before them. The norm's
/// output and its gradient are never stored.
class FusedCells final : public Node {
 public:
  /// Both nodes have been declared. `norm` is optional.
  FusedCells(Graph& graph, std::unique_ptr<Cells> cells, std::unique_ptr<BatchNorm> norm,
             FusedScans& kernels);

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;
  void initialize(Parameters& parameters, const Random& random) const override {
    cells_->initialize(parameters, random);
  }

 private:
  [[nodiscard]] ops::FusedScan scan(Context& ctx) const;

  std::unique_ptr<Cells> cells_;
  std::unique_ptr<BatchNorm> norm_;
  FusedScans& kernels_;
  SlotId snapshots_;
  SlotId d_neuron_parameters_;
};

}  // namespace snn
