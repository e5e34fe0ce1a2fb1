#include "graph/nodes/fused_responses.hpp"

#include <utility>

#include "core/ops/fused_synapses.hpp"

namespace snn {

FusedResponses::FusedResponses(Graph& graph, Product& synapses, std::unique_ptr<Responses> neurons,
                               SynapseScans& kernels)
    : Node("fused responses", neurons->inputs),
      synapses_(synapses),
      neurons_(std::move(neurons)),
      kernels_(kernels),
      patches_(graph.add_slot(Slot::Kind::scratch)) {
  outputs = neurons_->outputs;
  requires_gradient = neurons_->requires_gradient;
  layer = neurons_->layer;
  synapses.leave_to_scans(kernels.gradient_parts(synapses.descriptor(), graph.options.batch));
}

void FusedResponses::try_to_fuse(const Pool& pool, Responses& pooled, int batch) {
  const PooledLayer both{synapses_.descriptor(), neurons_->kernel(), pool.window(), pooled.kernel(),
                         batch};
  if (!synapses_.learns || !kernels_.takes_pooled_neurons(both)) return;
  pooled_ = &pooled;
  pooled.leave_backward_to_scan();
}

ops::FusedSynapses FusedResponses::synapses(Context& ctx) const {
  ops::FusedSynapses result{synapses_.descriptor(), ctx.value(synapses_.input()), nullptr,
                            ctx.about(input()).history};
  result.patches =
      ctx.memory<std::byte>(patches_, static_cast<Index>(kernels_.patch_bytes(result)));
  return result;
}

void FusedResponses::forward(Context& ctx) const {
  const Dynamics& dynamics = neurons_->dynamics();
  const ValueId spikes = neurons_->spikes();
  const bool learning = ctx.backward_follows() && requires_gradient;
  ctx.run(kernels_, ops::FusedSynapseForward{
                        synapses(ctx),
                        synapses_.weights(ctx),
                        {neurons_->kernel(), dynamics.current_lag, dynamics.spike_lag, Tensor{},
                         ctx.value(spikes), learning ? ctx.gradient(input()) : Tensor{}, Tensor{},
                         neurons_->state(ctx).data, ctx.spike_count(spikes)}});
  neurons_->end_forward(ctx);
}

void FusedResponses::backward(Context& ctx) const {
  if (!synapses_.learns) {
    neurons_->backward(ctx);
    return;
  }
  const Neurons::Incoming incoming = neurons_->incoming(ctx);
  const std::optional<FusedBackward>& pooling = ctx.about(output()).fused_backward;
  const Tensor slope = ctx.gradient(input());
  const ops::NeuronBackward pooled =
      pooled_ != nullptr
          ? pooled_->backward_op(ctx, pooled_->incoming(ctx), 0, ctx.steps(pooled_->spikes()))
          : ops::NeuronBackward{};
  ctx.run(kernels_,
          ops::FusedSynapseBackward{synapses(ctx),
                                    {neurons_->kernel(), incoming.latency, false,
                                     incoming.fused_backward, incoming.d_output, slope,
                                     ctx.requires_gradient(synapses_.input()) ? slope : Tensor{},
                                     neurons_->adjoint(ctx).data, neurons_->d_rate(ctx)},
                                    pooling ? pooling->run : 0,
                                    synapses_.gradient_parts(ctx),
                                    pooled});
}

}  // namespace snn
