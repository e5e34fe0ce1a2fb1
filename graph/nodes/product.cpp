#include "graph/nodes/product.hpp"

#include <limits>
#include <utility>

#include "core/ops/reduce.hpp"
#include "core/ops/signals.hpp"
#include "graph/nodes/batch_norm.hpp"

namespace snn {

Product::Product(Graph& graph, ValueId input, const ConvDescriptor& descriptor,
                 std::unique_ptr<Parametrization> parametrization, const Quantizer& chip)
    : Node("product", {input}),
      descriptor_(descriptor),
      parametrization_(std::move(parametrization)),
      chip_(chip),
      d_weight_copy_(graph.add_slot(Slot::Kind::scratch)),
      forward_space_(graph.add_slot(Slot::Kind::scratch)),
      backward_space_(graph.add_slot(Slot::Kind::scratch)),
      gradient_space_(graph.add_slot(Slot::Kind::scratch)),
      reordered_(graph.add_slot(Slot::Kind::permanent)) {
  learns = parametrization_->learned();
  outputs = {graph.add_value(graph[input].numbers(output_shape(descriptor_)))};
  graph[output()].source = input;
}

double Product::largest_sum() const {
  return parametrization_->varies() ? std::numeric_limits<double>::max()
                                    : descriptor_.fan_in() * double{chip_.step} * -chip_.lowest;
}

ops::SynapseForward Product::planned_forward(const Graph& graph) const {
  const DType type = exact_weight_copy_ != SlotId::none ? DType::f32 : type_;
  return {descriptor_, {nullptr, type}, graph.planned(input()), graph.planned(output()), 1};
}

ops::SynapseBackward Product::planned_backward(const Graph& graph) const {
  ops::SynapseForward op = planned_forward(graph);
  op.input.type = op.current.type = type_;
  return {descriptor_, {nullptr, type_}, op.current, op.input};
}

void Product::declare(Graph& graph) {
  const bool mixed = graph.options.mixed;
  type_ = graph.arithmetic();
  if (learns) side_stream_ = graph.next_side_stream();
  if (mixed || !parametrization_->elementwise() || integer())
    weight_copy_ = graph.add_slot(Slot::Kind::permanent);
  if (mixed && integer() && graph[input()].type != DType::bits)
    exact_weight_copy_ = graph.add_slot(Slot::Kind::permanent);
  kept_by_optimizer_ = parametrization_->elementwise() && exact_weight_copy_ == SlotId::none;
  if (kept_by_optimizer_) {
    Parameter& weight = graph[parametrization_->direct()];
    weight.weight_copy = weight_copy_;
    weight.weight_copy_layout = {nullptr, type_, parametrization_->quantizer(),
                                 descriptor_.out_channels,
                                 ops::Weights::pitch(type_, descriptor_.out_channels)};
  }
}

void Product::initialize(Parameters& parameters, const Random& random) const {
  parametrization_->initialize(parameters, random);
}

ops::LowPrecisionCopy Product::weight_copy(Context& ctx, SlotId slot, DType type) const {
  return {ctx.memory<std::byte>(slot, ops::Weights::count(type, descriptor_) * bits_of(type) / 8),
          type, parametrization_->quantizer(), descriptor_.out_channels,
          ops::Weights::pitch(type, descriptor_.out_channels)};
}

ops::Weights Product::weights(Context& ctx) const {
  if (weight_copy_ == SlotId::none) return {ctx.parameter(parametrization_->direct()), DType::f32};
  const auto bytes = static_cast<Index>(
      parametrization_->varies() ? 0 : ctx.backend().reordered_bytes(descriptor_, type_));
  return {ctx.memory<std::byte>(weight_copy_), type_,
          bytes > 0 ? ctx.memory<std::byte>(reordered_, bytes) : nullptr};
}

void Product::write_copies(Context& ctx) const {
  parametrization_->write(ctx, weight_copy(ctx, weight_copy_, type_));
  if (exact_weight_copy_ != SlotId::none)
    parametrization_->write(ctx, weight_copy(ctx, exact_weight_copy_, DType::f32));
}

void Product::refresh(Context& ctx, Stale stale) const {
  if (weight_copy_ == SlotId::none || (stale == Stale::derived && !learns)) return;
  if (stale == Stale::all || !kept_by_optimizer_) {
    parametrization_->prepare(ctx);
    if (!parametrization_->varies() || !ctx.options().training) write_copies(ctx);
  }
  const ops::Weights used = weights(ctx);
  if (used.reordered != nullptr)
    ctx.on_side_stream(side_stream_, [&] { ctx.backend().reorder(descriptor_, used); });
}

float* Product::gradient_parts(Context& ctx) const {
  return ctx.memory<float>(gradient_space_, fused_parts_ * descriptor_.weights());
}

ops::SynapseForward Product::forward_op(Context& ctx, const Tensor& source,
                                        const Tensor& current) const {
  const ops::Weights used = exact_weight_copy_ != SlotId::none
                                ? ops::Weights{ctx.memory<float>(exact_weight_copy_)}
                                : weights(ctx);
  const ops::NormParts sums = norm_ != nullptr ? norm_->early_parts(ctx) : ops::NormParts{};
  return ctx.with_workspace(
      ops::SynapseForward{descriptor_, used, source, current, ctx.density(input()), nullptr,
                          sums.data, sums.count},
      forward_space_);
}

ops::SynapseForward Product::forward_op(Context& ctx) const {
  const auto [source, current] = ctx.source_and_currents(output());
  return forward_op(ctx, source, current);
}

void Product::apply(Context& ctx, const Tensor& source, const Tensor& current) const {
  ctx.run(forward_op(ctx, source, current));
}

void Product::forward(Context& ctx) const {
  if (parametrization_->varies() && ctx.options().training) write_copies(ctx);
  if (fused_parts_ > 0 || left_to_neurons_) return;
  const auto [source, current] = ctx.source_and_currents(output());
  if (spread_ != SlotId::none) ctx.run(ops::Sum{source, {}, factor(ctx)});
  apply(ctx, spread_ != SlotId::none ? factor(ctx) : source, current);
}

Tensor Product::factor(Context& ctx) const {
  return spread_ != SlotId::none ? ctx.like(input(), spread_, type_) : ctx.value(input());
}

ops::SynapseGradient Product::gradient_op(Context& ctx, const Tensor& d_current,
                                          float* d_weights) const {
  return ctx.with_workspace(
      ops::SynapseGradient{descriptor_, factor(ctx), d_current, d_weights, ctx.density(input())},
      gradient_space_);
}

void Product::prepare_backward(Context& ctx) const {
  if (!learns || fused_parts_ > 0 || spread_ != SlotId::none) return;
  // The gradients have no memory yet, which lets the layers share it.
  const Tensor d_current = ctx.like(output(), SlotId::none, type_);
  if (!ctx.backend().prepares({descriptor_, ctx.value(input()), d_current, nullptr, 0})) return;
  ctx.on_side_stream(side_stream_,
                     [&] { ctx.run(ops::PrepareGradient{gradient_op(ctx, d_current, nullptr)}); });
}

bool Product::frees_input_early(Context& ctx) const {
  return learns && parametrization_->elementwise() && fused_parts_ == 0 &&
         !ctx.backend().reads_input(gradient_op(ctx, ctx.gradient(output()), nullptr));
}

void Product::learn(Context& ctx) const {
  if (!learns) return;
  ctx.on_side_stream(side_stream_, [&] {
    const ParameterId direct = parametrization_->direct();
    float* d_weights = direct == ParameterId::none
                           ? ctx.memory<float>(d_weight_copy_, descriptor_.weights())
                           : ctx.gradient(direct);
    if (fused_parts_ > 0) {
      ctx.run(ops::SumRows{gradient_parts(ctx), fused_parts_, descriptor_.weights(), d_weights});
    } else {
      ctx.run(gradient_op(ctx, ctx.gradient(output()), d_weights));
    }
    parametrization_->learn(ctx, d_weights);
  });
}

void Product::apply_adjoint(Context& ctx, const Tensor& d_current, const Tensor& d_input) const {
  ctx.run(ctx.with_workspace(
      ops::SynapseBackward{descriptor_, weights(ctx), d_current, d_input, nullptr, adds_},
      backward_space_));
}

// Only the input's gradient holds up the layers before this one.
void Product::backward(Context& ctx) const {
  learn(ctx);
  if (!ctx.requires_gradient(input()) || ctx.about(input()).fused_backward) return;
  apply_adjoint(ctx, ctx.gradient(output()), ctx.gradient(input()));
}

}  // namespace snn
