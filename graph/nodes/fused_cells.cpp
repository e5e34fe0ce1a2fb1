#include "graph/nodes/fused_cells.hpp"

#include <utility>

#include "core/ops/reduce.hpp"

namespace snn {

FusedCells::FusedCells(Graph& graph, std::unique_ptr<Cells> cells, std::unique_ptr<BatchNorm> norm,
                       FusedScans& kernels)
    : Node("fused cells", norm ? norm->inputs : cells->inputs),
      cells_(std::move(cells)),
      norm_(std::move(norm)),
      kernels_(kernels),
      snapshots_(graph.add_slot(Slot::Kind::scratch)),
      d_neuron_parameters_(graph.add_slot(Slot::Kind::scratch)) {
  outputs = cells_->outputs;
  requires_gradient = cells_->requires_gradient;
  layer = cells_->layer;
  random_stream = cells_->random_stream;
}

ops::FusedScan FusedCells::scan(Context& ctx) const {
  ops::FusedScan result{
      cells_->reading(ctx, ctx.value(input())), ctx.batch(input()), cells_->learns,
      norm_ ? norm_->table(ctx) : ops::NormTable{nullptr, ctx.about(input()).shape.channels}};
  const int snapshots = (ctx.steps(input()) - 1) / ops::FusedScan::snapshot_steps;
  if (ctx.backward_follows() && requires_gradient && snapshots > 0) {
    result.cells.snapshots = static_cast<float*>(
        ctx.like(input(), snapshots_, DType::f32, snapshots * cells_->dynamics().state_words).data);
  }
  return result;
}

void FusedCells::forward(Context& ctx) const {
  if (norm_) norm_->measure(ctx);
  ctx.run(kernels_, ops::FusedScanForward{scan(ctx), ctx.value(cells_->spikes()),
                                          ctx.spike_count(cells_->spikes())});
  cells_->end_forward(ctx);
}

void FusedCells::backward(Context& ctx) const {
  const Neurons::Incoming incoming = cells_->incoming(ctx);
  const std::optional<FusedBackward>& pooling = ctx.about(output()).fused_backward;
  ops::FusedScanBackward op{
      scan(ctx),
      incoming.fused_backward,
      pooling ? ctx.like(output(), pooling->winners, DType::bits) : Tensor{},
      incoming.d_output,
      cells_->d_rate(ctx),
      {nullptr, BatchNorm::part_count(ctx, input()), ctx.about(input()).shape.channels},
      {},
      nullptr};
  if (norm_ && norm_->needs_backward_sums()) {
    op.parts = norm_->backward_parts(ctx);
    ctx.run(kernels_, op);
    norm_->finish_backward(ctx);
  }
  if (!ctx.requires_gradient(input()) && !cells_->learns) return;

  const int teams = op.parts.count * op.parts.blocks();
  op.d_current = ctx.gradient(input());
  if (cells_->learns) {
    op.d_neuron_parameters =
        ctx.memory<float>(d_neuron_parameters_, Index{ops::Cells::max_neuron_parameters} * teams);
  }
  ctx.run(kernels_, op);
  for (const Cells::Stored& own : cells_->stored()) {
    float* gradient = own.learned ? ctx.gradient(own.id) : nullptr;
    if (gradient == nullptr) continue;
    ctx.run(ops::SumRows{op.d_neuron_parameters + Index{own.neuron_parameter} * teams, teams, 1,
                         gradient});
  }
}

}  // namespace snn
