#pragma once

#include "graph/context.hpp"

namespace snn {

/// A step's input and those of the `taps` - 1 steps before it, side by side; see ops::Unfold.
class Unfolding final : public Node {
 public:
  Unfolding(Graph& graph, ValueId input, int taps);

  void declare(Graph& graph) override;
  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

 private:
  int taps_;
};

}  // namespace snn
