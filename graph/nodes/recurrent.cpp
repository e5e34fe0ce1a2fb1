#include "graph/nodes/recurrent.hpp"

#include <utility>

#include "core/ops/signals.hpp"
#include "graph/nodes/chunks.hpp"
#include "graph/nodes/responses.hpp"

namespace snn {
namespace {

void clear(Context& ctx, const Tensor& t) {
  if (t.data != nullptr) ctx.zero(t.data, t.bytes());
}

}  // namespace

Recurrent::Recurrent(Graph& graph, std::vector<ValueId> currents, const Neurons::Design& design,
                     std::unique_ptr<Parametrization> parametrization, float offset)
    : Node("recurrence", currents),
      current_(graph.add_value(graph[input()].numbers())),
      offset_(offset),
      forward_space_(graph.add_slot(Slot::Kind::scratch)),
      backward_space_(graph.add_slot(Slot::Kind::permanent)) {
  currents.front() = current_;
  neurons_ = Neurons::make(graph, currents, design);
  heard_ = graph.add_delayed_view(neurons_->sent(), 1);
  const int size = graph[input()].shape.size();
  feedback_ = std::make_unique<Product>(graph, heard_, ConvDescriptor{{}, {}, size, size},
                                        std::move(parametrization), design.dynamics.quantizer);
  learns = neurons_->learns || feedback_->learns;
  outputs = neurons_->outputs;
  outputs.push_back(current_);
  // The kernels for all steps add the feedback in place.
  if (design.dynamics.fusable) graph[current_].data = graph[input()].data;
  // The terms of a sum have its gradient.
  graph[current_].gradient = graph[feedback_->output()].gradient = graph[input()].gradient;
}

void Recurrent::declare(Graph& graph) {
  neurons_->declare(graph);
  feedback_->declare(graph);
  d_feedback_ =
      graph.add_slot(graph.options.recomputing() ? Slot::Kind::adjoint : Slot::Kind::scratch);
}

void Recurrent::use(Recurrence* kernels, const RecurrentLayer& as_layer, Graph& graph) {
  kernels_ = kernels;
  as_layer_ = as_layer;
  if (kernels == nullptr) return;
  const GraphOptions& options = graph.options;
  if (!options.carry_state) neurons_->keep_state_in_scans();
  // Recomputing from the spikes changes the order of the sums, so fp32 precision does not use it.
  const bool long_chunks =
      options.recomputing() && options.chunk < options.steps && options.chunk > 32;
  if (options.mixed && long_chunks && kernels->is_slower_than_product(as_layer, 1))
    previewed_ = graph.add_slot(Slot::Kind::permanent);
}

void Recurrent::initialize(Parameters& parameters, const Random& random) const {
  neurons_->initialize(parameters, random.stream(0));
  feedback_->initialize(parameters, random.stream(1));
}

void* Recurrent::exchange_buffer(Context& ctx, SlotId slot) const {
  return ctx.memory<std::byte>(slot,
                               static_cast<Index>(kernels_->workspace_bytes(ctx.value(heard_))));
}

void Recurrent::forward(Context& ctx) const {
  if (!ctx.options().carry_state) clear(ctx, neurons_->state(ctx));
  if (kernels_ == nullptr) {
    forward_by_steps(ctx);
  } else if (keeps_spikes(ctx) && ctx.mode() == Mode::again) {
    recompute_from_spikes(ctx);
  } else {
    forward_at_once(ctx);
  }
  if (keeps_spikes(ctx) && ctx.tracing()) recompute_from_spikes(ctx);
  if (keeps_spikes(ctx) && ctx.mode() == Mode::preview)
    ctx.copy(ctx.value(neurons_->spikes()), previewed(ctx));
  neurons_->end_forward(ctx);
  if (ctx.backward_follows()) feedback_->prepare_backward(ctx);
}

void Recurrent::forward_at_once(Context& ctx) const {
  const int steps = ctx.steps(current_);
  void* workspace = exchange_buffer(ctx, forward_space_);
  if (const auto* cells = neurons_->as<Cells>()) {
    ctx.run(*kernels_,
            ops::RecurrentForward{cells->forward_op(ctx, 0, steps), offset_,
                                  feedback_->weights(ctx), ctx.density(heard_), workspace});
  } else {
    ctx.run(*kernels_, ops::RecurrentResponsesForward{
                           neurons_->as<Responses>()->forward_op(ctx, 0, steps), ctx.value(input()),
                           offset_, feedback_->weights(ctx), workspace});
  }
}

Tensor Recurrent::previewed(Context& ctx) const {
  const ValueId spikes = neurons_->spikes();
  return part_of(ctx.like(spikes, previewed_, DType::bits, ctx.sample_steps(spikes)), ctx, spikes);
}

bool Recurrent::keeps_spikes(const Context& ctx) const {
  return can_keep_spikes() &&
         (ctx.tracing() || kernels_->is_slower_than_product(as_layer_, ctx.density(heard_)));
}

void Recurrent::recompute_from_spikes(Context& ctx) const {
  const Tensor spikes = ctx.value(neurons_->spikes());
  const Tensor feedback = ctx.like(current_, forward_space_, DType::f32);
  ctx.copy(previewed(ctx), spikes);
  feedback_->apply(ctx, ctx.value(heard_), feedback);
  ctx.run(ops::Sum{ctx.value(input()), feedback, ctx.value(current_), offset_});
  neurons_->forward_steps(ctx, 0, spikes.steps);
  // A voltage within rounding of the threshold may now have fired a step apart. That neuron's own
  // gradient then follows the new spike, but no other neuron hears of it.
  ctx.copy(previewed(ctx), spikes);
}

void Recurrent::forward_by_steps(Context& ctx) const {
  const Tensor feedback = ctx.like(current_, forward_space_, DType::f32, 1);
  for (int t = 0; t < ctx.steps(current_); ++t) {
    feedback_->apply(ctx, ctx.value(heard_).window(t, 1), feedback);
    ctx.run(ops::Sum{ctx.value(input()).window(t, 1), feedback, ctx.value(current_).window(t, 1),
                     offset_});
    neurons_->forward_steps(ctx, t, 1);
  }
}

void Recurrent::backward(Context& ctx) const {
  const Neurons::Incoming incoming = neurons_->incoming(ctx);
  const Tensor d_feedback = ctx.like(current_, d_feedback_, incoming.d_output.type, 1);
  const bool carried = ctx.options().recomputing();
  if (!carried) {
    clear(ctx, neurons_->adjoint(ctx));
    if (kernels_ == nullptr) clear(ctx, d_feedback);
  }
  neurons_->begin_backward(ctx);
  if (kernels_ != nullptr) {
    backward_at_once(ctx, incoming, carried ? d_feedback : Tensor{});
  } else {
    backward_by_steps(ctx, incoming, d_feedback);
  }
  neurons_->end_backward(ctx);

  feedback_->learn(ctx);
}

void Recurrent::backward_at_once(Context& ctx, const Neurons::Incoming& incoming,
                                 const Tensor& d_feedback) const {
  const int steps = ctx.steps(current_);
  void* workspace = exchange_buffer(ctx, backward_space_);
  if (const auto* cells = neurons_->as<Cells>()) {
    ctx.run(*kernels_, ops::RecurrentBackward{cells->backward_op(ctx, incoming, 0, steps),
                                              feedback_->weights(ctx), d_feedback, workspace});
  } else {
    ctx.run(*kernels_, ops::RecurrentResponsesBackward{
                           neurons_->as<Responses>()->backward_op(ctx, incoming, 0, steps),
                           feedback_->weights(ctx), d_feedback, workspace});
  }
}

void Recurrent::backward_by_steps(Context& ctx, const Neurons::Incoming& incoming,
                                  const Tensor& d_feedback) const {
  for (int t = ctx.steps(current_) - 1; t >= 0; --t) {
    if (t + incoming.latency < incoming.d_output.steps) {
      ctx.run(ops::Sum{incoming.d_output.window(t + incoming.latency, 1), d_feedback, d_feedback});
    }
    neurons_->backward_steps(ctx, {d_feedback}, t, 1);
    feedback_->apply_adjoint(ctx, ctx.gradient(current_).window(t, 1), d_feedback);
  }
}

}  // namespace snn
