#pragma once

#include "graph/context.hpp"

namespace snn {

/// The means of `factor` steps at a time.
class Decimation final : public Node {
 public:
  Decimation(Graph& graph, ValueId input, int factor);

  [[nodiscard]] int factor() const { return factor_; }

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

 private:
  int factor_;
};

}  // namespace snn
