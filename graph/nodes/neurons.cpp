#include "graph/nodes/neurons.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/ops/rate_penalty.hpp"
#include "graph/nodes/cells.hpp"
#include "graph/nodes/responses.hpp"
#include "snn/error.hpp"

namespace snn {

std::unique_ptr<Neurons> Neurons::make(Graph& graph, const std::vector<ValueId>& currents,
                                       const Design& design) {
  if (design.dynamics.cell) return std::make_unique<Cells>(graph, currents, design);
  return std::make_unique<Responses>(graph, currents.front(), design);
}

Neurons::Neurons(Graph& graph, const std::vector<ValueId>& currents, Design design)
    : Node("neurons", currents), design_(std::move(design)) {
  const Signal fired{.shape = graph[input()].shape,
                     .type = DType::bits,
                     .time_factor = graph[input()].time_factor,
                     .activity = dynamics().fires() ? graph.add_activity() : 0};
  spikes_ = graph.add_value(fired);
  sent_ = dynamics().output == Output::spikes ? spikes_ : graph.add_value(fired.numbers());
  outputs = {graph.add_delayed_view(sent_, dynamics().latency), sent_, spikes_};
  if (graph.layers.back().sends_voltage) {
    if (!dynamics().voltage_gradient) {
      throw InputError(fmt::format(
          "the voltage of model \"{}\" has no gradient.\n  Record it with a Simulator.{}",
          design_.spec.model, dynamics().fires() ? "" : " Or ask for the layer's own output."));
    }
    sent_voltage_ = outputs.emplace_back(graph.add_value(fired.numbers()));
    voltage_ = graph[*sent_voltage_].data;
  } else if (graph.layers.back().recorded && design_.context.part != Part::before_norm) {
    voltage_ = graph.add_slot(Slot::Kind::permanent);
  }
}

void Neurons::declare(Graph& graph) {
  const GraphOptions& options = graph.options;
  graph.look_ahead(output(), dynamics().latency);

  const SlotId within_pass =
      design_.context.recurrent ? graph.add_slot(Slot::Kind::scratch) : SlotId::none;
  state_ = options.carry_state ? graph.add_slot(Slot::Kind::state) : within_pass;
  adjoint_ = options.recomputing() ? graph.add_slot(Slot::Kind::adjoint) : within_pass;
  const bool has_rate = dynamics().output == Output::spikes || dynamics().counts_spikes;
  if (design_.penalized && options.rate_penalty.weight > 0 && has_rate) {
    d_rate_ = graph.add_slot(Slot::Kind::permanent);
    if (options.recomputing()) counts_ = graph.add_slot(Slot::Kind::adjoint);
  }
}

Tensor Neurons::voltage(Context& ctx) const { return ctx.like(spikes_, voltage_, DType::f32); }

Tensor Neurons::state(Context& ctx) const {
  return ctx.like(spikes_, state_, DType::f32, dynamics().state_words);
}

Tensor Neurons::adjoint(Context& ctx) const {
  return ctx.like(spikes_, adjoint_, DType::f32, dynamics().adjoint_words);
}

float* Neurons::d_rate(Context& ctx) const {
  return ctx.memory<float>(d_rate_, ctx.options().batch);
}

void Neurons::forward(Context& ctx) const {
  forward_steps(ctx, 0, ctx.steps(spikes_));
  end_forward(ctx);
}

void Neurons::end_forward(Context& ctx) const {
  const GraphOptions& options = ctx.options();
  std::uint64_t* count = ctx.spike_count(spikes_);
  if (ctx.padded() && count != nullptr && dynamics().fires())
    ctx.run(ops::DiscountEmpty{ctx.batch(input()), ctx.value(spikes_), count});
  if (d_rate_ == SlotId::none || (ctx.mode() != Mode::preview && ctx.mode() != Mode::training))
    return;
  const float chances = static_cast<float>(ctx.sample_steps(spikes_)) *
                        static_cast<float>(ctx.about(spikes_).shape.size());
  ctx.run(ops::RatePenalty{ctx.batch(input()), ctx.value(spikes_),
                           static_cast<float>(options.rate_penalty.weight),
                           static_cast<float>(options.rate_penalty.target), chances,
                           ctx.memory<float>(counts_, options.batch), d_rate(ctx)});
}

Neurons::Incoming Neurons::incoming(Context& ctx) const {
  const std::optional<FusedBackward>& fused_backward = ctx.about(output()).fused_backward;
  if (!fused_backward) return {ctx.gradient_ahead(output()), dynamics().latency};
  return {ctx.gradient_ahead(fused_backward->currents),
          dynamics().latency,
          {ctx.memory<int>(fused_backward->runs), fused_backward->weight,
           ctx.memory<std::byte>(fused_backward->dense)}};
}

void Neurons::backward(Context& ctx) const {
  if (left_to_scan_) return;
  begin_backward(ctx);
  backward_steps(ctx, incoming(ctx), 0, ctx.steps(spikes_));
  end_backward(ctx);
}

}  // namespace snn
