#include "graph/nodes/scale.hpp"

#include "core/ops/reduce.hpp"

namespace snn {

Scale::Scale(Graph& graph, ValueId input, const Design& design, const std::string& prefix)
    : Node("scale", {input}), design_(design), parts_(graph.add_slot(Slot::Kind::scratch)) {
  const auto add = [&](const char* role, const std::optional<double>& value) {
    if (!value) return ParameterId::none;
    const ParameterId id = graph.add_parameter({.role = prefix + role,
                                                .shape = {1},
                                                .initial = static_cast<float>(*value),
                                                .decays = false});
    learns = graph[id].learned;
    return id;
  };
  weight_ = add("weight", design.weight);
  bias_ = add("bias", design.bias);
  outputs = {graph.add_value(graph[input].numbers())};
}

ops::ScaleInput Scale::scaling(Context& ctx, const Tensor& result) const {
  return {design_.of_input,
          design_.of_parameters,
          ctx.parameter(weight_),
          design_.fixed_weight,
          ctx.parameter(bias_),
          ctx.value(input()),
          result,
          design_.grid};
}

void Scale::forward(Context& ctx) const { ctx.run(scaling(ctx, ctx.value(output()))); }

void Scale::backward(Context& ctx) const {
  const Tensor d_output = ctx.gradient(output());
  const auto rows = static_cast<int>(d_output.rows());
  auto* parts = ctx.memory<float>(parts_, Index{2} * rows);
  ctx.run(ops::ScaleInputGradient{scaling(ctx, {}), d_output,
                                  ctx.requires_gradient(input()) ? ctx.gradient(input()) : Tensor{},
                                  parts});
  if (!learns) return;
  float* d_weight = ctx.gradient(weight_);
  float* d_bias = ctx.gradient(bias_);
  if (d_weight != nullptr) ctx.run(ops::SumRows{parts, rows, 1, d_weight});
  if (d_bias != nullptr) ctx.run(ops::SumRows{parts + rows, rows, 1, d_bias});
}

}  // namespace snn
