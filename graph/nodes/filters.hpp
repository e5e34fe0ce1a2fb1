#pragma once

#include <string>
#include <vector>

#include "core/ops/filter.hpp"
#include "graph/context.hpp"

namespace snn {

/// Learned FIR filters over time, the same for every neuron. The input is numbers; the output has
/// a copy of it for each filter, one after the other.
class Filters final : public Node {
 public:
  struct Design {
    int filters;
    int length;
    std::vector<float> initial{};  ///< Empty: uniform in +-scale / sqrt(length).
    double scale = 1;
  };

  Filters(Graph& graph, ValueId input, Design design);

  void declare(Graph& graph) override;

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;
  void initialize(Parameters& parameters, const Random& random) const override;

  [[nodiscard]] ops::FilterBank bank(const Context& ctx) const {
    return {ctx.parameter(kernel_), design_.filters, design_.length};
  }

 private:
  Design design_;
  std::string name_;
  ParameterId kernel_ = ParameterId::none;
  SlotId parts_;
};

/// Filters any signal. Each filter makes its own channels of the result.
ValueId add_filters(Graph& graph, ValueId input, const Filters::Design& design);

}  // namespace snn
