#include "graph/nodes/delay.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/ops/reduce.hpp"
#include "core/spec.hpp"
#include "snn/error.hpp"

namespace snn {

Delay::Delay(Graph& graph, ValueId input, DelaySpec spec)
    : Node("delay", {input}), spec_(std::move(spec)), parts_(graph.add_slot(Slot::Kind::scratch)) {
  const int channels = graph[input].shape.channels;
  const auto given = static_cast<int>(spec_.initial_ms.size());
  if (given > 1 && given != channels) {
    throw InputError(fmt::format(
        "it has {} initial delays for {} channels.\n  Give one for all, or one for each.", given,
        channels));
  }
  double longest_ms = spec_.learn || given == 0 ? spec_.max_ms : 0;
  for (const double ms : spec_.initial_ms) {
    if (ms < 0 || (spec_.learn && ms > spec_.max_ms)) {
      throw InputError(fmt::format("an initial delay is {} ms; it must be from 0 to max_ms, {}.",
                                   ms, spec_.max_ms));
    }
    longest_ms = max(longest_ms, ms);
  }
  // A delay of exactly n steps must not be floored to n - 1 because of its rounding to a float.
  const double dt_ms = graph.timing(input).dt_ms;
  delays_ = {nullptr, channels, static_cast<float>((1 + 3e-7) / dt_ms),
             whole_steps(longest_ms, dt_ms)};
  ms_ = graph.add_parameter({.role = "delay",
                             .shape = {channels},
                             .learned = spec_.learn,
                             .lowest = 0,
                             .highest = static_cast<float>(spec_.max_ms)});
  name_ = graph[ms_].name();

  learns = graph[ms_].learned;
  outputs = {graph.add_value(graph[input])};
}

void Delay::declare(Graph& graph) {
  graph.look_back(input(), delays_.longest);
  graph.look_ahead(output(), delays_.longest);
  if (graph.options.training && learns) graph.look_back(output(), 1);
}

void Delay::initialize(Parameters& parameters, const Random& random) const {
  Array& ms = parameters.at(name_);
  const std::vector<double>& given = spec_.initial_ms;
  fill_uniform(ms, random, 0, static_cast<float>(min(spec_.max_ms, 1.0)));
  for (std::size_t i = 0; i < ms.values.size() && !given.empty(); ++i) {
    ms.values[i] = static_cast<float>(given[i % given.size()]);
  }
}

ops::Delays Delay::delays(const Context& ctx) const {
  ops::Delays result = delays_;
  result.ms = ctx.parameter(ms_);
  return result;
}

void Delay::resolve(Context& ctx, Parameters& parameters) const {
  std::vector<float>& steps = parameters.at(name_).values;
  for (int c = 0; c < delays_.channels; ++c) steps[c] = static_cast<float>(delays(ctx).steps(c));
}

void Delay::forward(Context& ctx) const {
  ctx.run(ops::Shift{delays(ctx), -1, ctx.value(input()), ctx.value(output())});
}

void Delay::backward(Context& ctx) const {
  const Tensor d_output = ctx.gradient(output());
  if (ctx.requires_gradient(input())) {
    ctx.run(ops::Shift{delays(ctx), 1, ctx.gradient_ahead(output()), ctx.gradient(input())});
  }
  if (!learns) return;
  const int rows = d_output.batch * (d_output.features / delays_.channels);
  auto* parts = ctx.memory<float>(parts_, Index{rows} * delays_.channels);
  ctx.run(ops::DelayGradient{ctx.value(output()), d_output, parts});
  ctx.run(ops::SumRows{parts, rows, delays_.channels, ctx.gradient(ms_)});
}

}  // namespace snn
