#include "graph/nodes/batch_norm.hpp"

namespace snn {

BatchNorm::BatchNorm(Graph& graph, ValueId input, const Design& design, const std::string& prefix)
    : Node("batch norm", {input}),
      channels_(graph[input].shape.channels),
      table_(graph.add_slot(Slot::Kind::scratch)),
      parts_(graph.add_slot(Slot::Kind::scratch)),
      d_parts_(graph.add_slot(Slot::Kind::scratch)) {
  const auto add = [&](const char* role, double initial, bool learned) {
    return graph.add_parameter({.role = prefix + role,
                                .shape = {channels_},
                                .initial = static_cast<float>(initial),
                                .learned = learned,
                                .decays = false,
                                .statistic = !learned && !design.fixed});
  };
  if (design.bias) bias_ = add("current_bias", *design.bias, true);
  scale_ = add("norm_scale", design.scale, true);
  shift_ = add("norm_shift", 0, true);
  running_mean_ = add("running_mean", 0, false);
  running_variance_ = add("running_variance", 1, false);
  learns = graph[scale_].learned;
  if (!design.fixed) whole_batch = "fixed_batch";
  outputs = {graph.add_value(graph[input].numbers())};
}

int BatchNorm::part_count(Context& ctx, ValueId id) {
  const Shape& shape = ctx.about(id).shape;
  const Index positions = Index{ctx.steps(id)} * ctx.options().batch * shape.height * shape.width;
  const int busy = ctx.backend().teams() / ceil_div(shape.channels, +ops::NormParts::block);
  return static_cast<int>(clamped<Index>(busy, 1, ceil_div<Index>(positions, 8)));
}

ops::NormParts BatchNorm::parts(Context& ctx, SlotId slot) const {
  const int count = part_count(ctx, input());
  return {ctx.memory<float>(slot, Index{2} * count * channels_), count, channels_};
}

// A product has one block on each multiprocessor, and knows of no padding.
ops::NormParts BatchNorm::early_parts(Context& ctx) const {
  if (!sums_by_product_ || !ctx.training() || ctx.padded()) return {};
  ops::NormParts early = parts(ctx, parts_);
  early.count = min(early.count, ctx.backend().teams() / 4);
  return early;
}

ops::NormTable BatchNorm::table(Context& ctx) const {
  return {ctx.memory<float>(table_, Index{ops::NormTable::rows} * channels_), channels_};
}

void BatchNorm::share(Context& ctx, ops::NormTable::Row first, int rows) const {
  ctx.sum_over_ranks(table(ctx)[first], Index{rows} * channels_);
}

void BatchNorm::measure(Context& ctx) const {
  using enum ops::FinishNorm::Stage;
  const bool measures = ctx.training() && whole_batch != nullptr;
  const ops::NormParts early = early_parts(ctx);
  const bool summed = early.data != nullptr;
  ops::FinishNorm finish{{},
                         ctx.batch(input()),
                         ctx.value(input()),
                         summed     ? early
                         : measures ? parts(ctx, parts_)
                                    : ops::NormParts{},
                         table(ctx),
                         ctx.parameter(scale_),
                         ctx.parameter(shift_),
                         ctx.parameter(bias_),
                         ctx.parameter(running_mean_),
                         ctx.parameter(running_variance_),
                         measures && ctx.backward_follows(),
                         summed};
  const auto run = [&](int first, int last) {
    finish.stages = {first, last};
    ctx.run(finish);
  };
  if (measures && !summed)
    ctx.run(ops::NormSums{ctx.batch(input()), finish.input, {}, nullptr, finish.parts});
  if (!measures || !ctx.has_ranks()) {
    run(measures ? sum : coefficients, coefficients);
    return;
  }
  run(sum, sum);
  share(ctx, ops::NormTable::count, 2);
  run(spread, spread);
  share(ctx, ops::NormTable::second_sum);
  run(coefficients, coefficients);
}

void BatchNorm::forward(Context& ctx) const {
  measure(ctx);
  ctx.run(
      ops::ApplyNorm{ctx.batch(input()), table(ctx), ctx.value(input()), {}, ctx.value(output())});
}

void BatchNorm::finish_backward(Context& ctx) const {
  using enum ops::FinishNormGradient::Stage;
  const auto gradient = [&](ParameterId id) { return learns ? ctx.gradient(id) : nullptr; };
  const bool shared = ctx.has_ranks() && whole_batch != nullptr;
  ops::FinishNormGradient finish{{sum, shared ? sum : coefficients},
                                 backward_parts(ctx),
                                 table(ctx),
                                 whole_batch != nullptr,
                                 gradient(scale_),
                                 gradient(shift_),
                                 gradient(bias_)};
  ctx.run(finish);
  if (!shared) return;
  share(ctx, ops::NormTable::first_sum, 2);
  finish.stages = {coefficients, coefficients};
  ctx.run(finish);
}

void BatchNorm::backward(Context& ctx) const {
  const Tensor currents = ctx.value(input());
  const Tensor d_output = ctx.gradient(output());
  if (needs_backward_sums()) {
    ctx.run(ops::NormSums{ctx.batch(input()), currents, d_output, table(ctx)[ops::NormTable::mean],
                          backward_parts(ctx)});
    finish_backward(ctx);
  }
  if (ctx.requires_gradient(input()))
    ctx.run(
        ops::ApplyNorm{ctx.batch(input()), table(ctx), currents, d_output, ctx.gradient(input())});
}

}  // namespace snn
