#include "graph/nodes/loss.hpp"

#include <fmt/format.h>

#include <numeric>

#include "losses/registry.hpp"
#include "snn/error.hpp"

namespace snn {

LossNode::LossNode(Graph& graph, ValueId input, const LossSpec& spec)
    : Node("loss", {input}),
      spec_(spec),
      timing_(graph.timing(input)),
      losses_(graph.add_slot(Slot::Kind::scratch)),
      counts_(graph.add_slot(Slot::Kind::scratch)),
      scratch_(graph.add_slot(Slot::Kind::scratch)) {
  const LossDefinition& loss = definition_of(spec.type);
  const LossContext region{spec, timing_, {}, {}, nullptr, 0};
  if (region.stop() <= region.start()) {
    throw InputError(fmt::format(
        "the loss counts spikes from step {} to step {} of {}, which is no time at all.\n  Change "
        "the start or the stop of its region: training.loss.start_ms or stop_ms.",
        region.start(), region.stop(), timing_.steps));
  }
  if (loss.needs_spikes && graph[input].type != DType::bits) {
    throw InputError(fmt::format(
        "the {} loss needs spikes, but the last layer sends numbers.\n  Use cross_entropy or mse.",
        loss_names()[static_cast<std::size_t>(spec.type)]));
  }
  std::vector<float> filter = loss.filter(spec, timing_, graph.output_psp);
  taps_ = static_cast<int>(filter.size());
  filter.resize(2 * filter.size() + 1);
  std::partial_sum(filter.begin(), filter.begin() + taps_, filter.begin() + taps_ + 1);
  filter_ = graph.add_constant(filter);
}

void LossNode::forward(Context& ctx) const {
  if (!ctx.last_chunk() && !ctx.tracing()) return;
  const LossDefinition& loss = definition_of(spec_.type);
  const Index series = Index{ctx.options().batch} * timing_.shape.size();
  LossContext context{
      spec_,
      timing_,
      {ctx.batch(input()), ctx.targets().labels, timing_.shape, ctx.value(input()),
       ctx.backward_follows() ? ctx.gradient(input()) : Tensor{},
       ctx.memory<float>(losses_, series), ctx.memory<float>(counts_, series), nullptr},
      ctx.targets(),
      ctx.memory<float>(filter_),
      taps_};
  context.io.scratch = ctx.memory<float>(scratch_, loss.scratch_floats(context));
  if (!ctx.tracing()) loss.run(ctx.backend(), context);
  ctx.on_side_stream(0, [&] {
    // Asking again keeps the two arrays until the side stream is done.
    context.io.losses = ctx.memory<float>(losses_);
    context.io.counts = ctx.memory<float>(counts_);
    ctx.run(ops::ScoreSamples{context.io, ctx.targets().outcomes, ctx.targets().step_labels});
  });
}

}  // namespace snn
