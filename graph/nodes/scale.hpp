#pragma once

#include <optional>
#include <string>

#include "core/ops/input.hpp"
#include "graph/context.hpp"

namespace snn {

/// weight * x + bias, with one weight and one bias for all neurons.
class Scale final : public Node {
 public:
  struct Design {
    std::optional<double> weight{};  ///< Where a learned one starts, as with the next.
    std::optional<double> bias{};
    float fixed_weight = 1;  ///< Serves without a learned one.
    Quantizer of_input{};    ///< The rest is as in ops::ScaleInput.
    Quantizer of_parameters{};
    float grid = 0;

    [[nodiscard]] bool is_identity() const {
      return !weight && !bias && fixed_weight == 1 && of_input.step == 0 && grid == 0;
    }
  };

  Scale(Graph& graph, ValueId input, const Design& design, const std::string& prefix);

  [[nodiscard]] const Design& design() const { return design_; }

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

  [[nodiscard]] ops::ScaleInput scaling(Context& ctx, const Tensor& result) const;

 private:
  Design design_;
  ParameterId weight_;
  ParameterId bias_;
  SlotId parts_;
};

}  // namespace snn
