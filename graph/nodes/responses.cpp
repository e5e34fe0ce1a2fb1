#include "graph/nodes/responses.hpp"

#include "core/ops/filter.hpp"

namespace snn {

Responses::Responses(Graph& graph, ValueId current, const Design& design)
    : Neurons(graph, {current}, design) {}

void Responses::declare(Graph& graph) {
  Neurons::declare(graph);
  graph.look_back(input(), dynamics().current_lag);
  graph.look_back(spikes(), dynamics().spike_lag);
  if (graph.options.exact_gradient && !design().context.recurrent) {
    psp_ = graph.add_constant(dynamics().psp);
    voltages_ = graph.add_value(graph[input()].numbers());
    graph.look_ahead(voltages_, static_cast<int>(dynamics().psp.size()) - 1);
  }
}

// The slope waits in the memory of the current's gradient, which replaces it step by step.
ops::NeuronForward Responses::forward_op(Context& ctx, int first, int count) const {
  const bool learning = ctx.backward_follows() && ctx.requires_gradient(input());
  return {kernel(),
          dynamics().current_lag,
          dynamics().spike_lag,
          ctx.value(input()).window(first, count),
          ctx.value(spikes()).window(first, count),
          learning ? ctx.gradient(input()).window(first, count) : Tensor{},
          voltage(ctx).window(first, count),
          state(ctx).data,
          ctx.spike_count(spikes())};
}

void Responses::fuse(Pool& pool) {
  pool_ = &pool;
  pool.leave_to_neurons();
}

ops::NeuronForward Responses::planned_forward(const Graph& graph) const {
  ops::NeuronForward op{};
  op.kernel = kernel();
  op.current_lag = dynamics().current_lag;
  op.spike_lag = dynamics().spike_lag;
  op.current = graph.planned(input());
  op.current.history = graph[input()].history;
  op.spikes = graph.planned(spikes());
  return op;
}

void Responses::try_to_fuse(Graph& graph, Product& dense, const Backend& backend) {
  list_bytes_ = static_cast<Index>(
      backend.list_bytes({dense.planned_forward(graph), planned_forward(graph)}));
  if (list_bytes_ == 0) return;
  dense_ = &dense;
  dense.leave_to_neurons();
  lists_early_ = graph.options.prepared_input && dense.input() == graph.input;
  lists_ = graph.add_slot(lists_early_ ? Slot::Kind::permanent : Slot::Kind::scratch);
}

ops::DenseNeuronForward Responses::with_dense(Context& ctx) const {
  return {dense_->forward_op(ctx), forward_op(ctx, 0, ctx.steps(spikes())),
          ctx.memory<std::byte>(lists_, list_bytes_)};
}

void Responses::prepare_forward(Context& ctx) const {
  if (lists_early_) ctx.run(ops::ListActiveInputs{with_dense(ctx)});
}

void Responses::forward(Context& ctx) const {
  if (pool_ != nullptr) {
    ctx.run(
        ops::PooledNeuronForward{pool_->forward_op(ctx), forward_op(ctx, 0, ctx.steps(spikes()))});
  } else if (dense_ != nullptr) {
    if (!lists_early_) ctx.run(ops::ListActiveInputs{with_dense(ctx)});
    ctx.run(with_dense(ctx));
  } else {
    forward_steps(ctx, 0, ctx.steps(spikes()));
  }
  end_forward(ctx);
}

void Responses::forward_steps(Context& ctx, int first, int count) const {
  ctx.run(forward_op(ctx, first, count));
}

ops::NeuronBackward Responses::backward_op(Context& ctx, const Incoming& incoming, int first,
                                           int count) const {
  const bool exact = psp_ != SlotId::none;
  Tensor slope = ctx.gradient(input()).window(first, count);
  slope.history = 0;
  return {kernel(),
          incoming.latency,
          exact,
          incoming.fused_backward,
          incoming.d_output,
          slope,
          exact ? ctx.gradient(voltages_) : slope,
          adjoint(ctx).data,
          d_rate(ctx)};
}

void Responses::backward_steps(Context& ctx, const Incoming& incoming, int first, int count) const {
  const ops::NeuronBackward op = backward_op(ctx, incoming, first, count);
  ctx.run(op);
  if (!op.voltage_only) return;
  const ops::FilterBank psp{ctx.memory<float>(psp_), 1, static_cast<int>(dynamics().psp.size())};
  ctx.run(ops::FilterBackward{psp, ctx.gradient_ahead(voltages_), op.slope});
}

}  // namespace snn
