#include "graph/nodes/delayed_weights.hpp"

#include <fmt/format.h>

#include "core/spec.hpp"
#include "snn/error.hpp"

namespace snn {

int DelayedWeights::taps(const InputSpec& timing, const SynapticDelaySpec& delay) {
  const int longest = whole_steps(delay.max_ms, timing.dt_ms);
  const int pitch = Tensor{.features = timing.shape.size()}.pitch();
  if (longest < 1 || longest >= timing.steps || Index{longest} * pitch > (1 << 26)) {
    throw InputError(
        fmt::format("its synaptic delays reach {} steps.\n  Give a max_ms of at least one step, "
                    "and less than a sample's {}.",
                    longest, timing.steps));
  }
  return longest + 1;
}

DelayedWeights::DelayedWeights(Graph& graph, ValueId input, const WeightDesign& design,
                               const SynapticDelaySpec& delay, const Dynamics& dynamics)
    : LearnedWeights(graph, Shape(graph[input].shape), design, dynamics) {
  const InputSpec timing = graph.timing(input);
  const int longest = taps(timing, delay) - 1;
  layout_ = {
      nullptr,
      nullptr,
      timing.shape.size(),
      Tensor{.features = timing.shape.size()}.pitch(),
      design.descriptor.out_channels,
      longest + 1,
      static_cast<float>(1 / timing.dt_ms),
      static_cast<float>(delay.width_ms.value_or((longest + 1) * timing.dt_ms / 4) / timing.dt_ms),
      {},
      nullptr};
  max_ms_ = static_cast<float>(longest * timing.dt_ms);
  delays_ = graph.add_parameter({.role = design.prefix + "synaptic_delay",
                                 .shape = about().shape,
                                 .stored = about().stored,

                                 .lowest = 0,
                                 .highest = max_ms_,
                                 .learning_rate = delay.learning_rate,
                                 .decays = false});
  name_ = graph[delays_].name();
}

void DelayedWeights::initialize(Parameters& parameters, const Random& random) const {
  LearnedWeights::initialize(parameters, random);
  fill_uniform(parameters.at(name_), random.stream(1), 0, max_ms_);
}

ops::Gaussians DelayedWeights::gaussians(const Context& ctx) const {
  ops::Gaussians result = layout_;
  result.weights = ctx.parameter(weight());
  result.delays_ms = ctx.parameter(delays_);
  result.quantizer = quantizer(ctx);
  result.clock = ctx.training() && learned() ? ctx.clock() : nullptr;
  return result;
}

void DelayedWeights::write(Context& ctx, ops::LowPrecisionCopy weight_copy) const {
  weight_copy.quantizer = {};
  ctx.run(ops::GaussianWeights{gaussians(ctx), weight_copy});
}

void DelayedWeights::learn(Context& ctx, float* d_weight_copy) const {
  ctx.run(ops::GaussianGradient{gaussians(ctx), d_weight_copy, ctx.gradient(weight()),
                                ctx.gradient(delays_)});
  mask(ctx, ctx.gradient(weight()));
}

}  // namespace snn
