#include "graph/nodes/time_mixing.hpp"

#include <fmt/format.h>

#include <cmath>

#include "graph/nodes/feedback.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// Null if there is none.
const TimeMixing* first_acausal(const Graph& graph) {
  for (const auto& node : graph.nodes) {
    const auto* mixing = node->as<TimeMixing>();
    if (mixing != nullptr && !mixing->causal()) return mixing;
  }
  return nullptr;
}

std::string needs_whole_sample(const Graph& graph, const std::string& conflict,
                               const std::string& remedy) {
  return fmt::format(
      "its psn neurons need all {} steps of a sample at once, but {}.\n  {}, or train with the "
      "model sliding_psn, which takes any number of steps.",
      graph.input_spec.steps, conflict, remedy);
}

}  // namespace

TimeMixing::TimeMixing(Graph& graph, ValueId input, const MixingForm& form)
    : Node("time mixing", {input}),
      mixing_{nullptr,      nullptr,
              form.sliding, form.sliding ? form.window : graph.timing(input).steps,
              form.window,  form.outside},
      d_weights_(graph.add_slot(Slot::Kind::scratch)),
      d_biases_(graph.add_slot(Slot::Kind::scratch)) {
  if (!causal() && graph.input_spec.steps > MixingForm::max_steps) {
    throw InputError(fmt::format(
        "its psn neurons have a weight for each pair of steps, and take samples of up to {} steps, "
        "not {}.\n  Use fewer steps, or the model sliding_psn.",
        MixingForm::max_steps, graph.input_spec.steps));
  }
  const int length = mixing_.length;
  Parameter weights{.role = "time_mixing", .shape = {length}, .learning_rate = form.learning_rate};
  if (!causal()) weights.shape.push_back(length);
  weights_ = graph.add_parameter(weights);
  biases_ = graph.add_parameter({.role = "time_offset",
                                 .shape = {causal() ? 1 : length},
                                 .initial = -1,
                                 .learning_rate = form.learning_rate,
                                 .decays = false});
  name_ = graph[weights_].name();
  learns = graph[weights_].learned;
  outputs = {graph.add_value(graph[input].numbers())};
}

void TimeMixing::declare(Graph& graph) {
  const GraphOptions& options = graph.options;
  if (causal()) {
    graph.look_back(input(), mixing_.length - 1);
    graph.look_ahead(output(), mixing_.length - 1);
  } else if (graph.find<Feedback>() != nullptr) {
    throw InputError(needs_whole_sample(graph, "a network with feedback takes one step at a time",
                                        "Remove the feedback"));
  } else if (options.chunk < options.steps) {
    throw InputError(
        needs_whole_sample(graph, "recomputation cuts it into chunks", "Set recompute_steps to 0"));
  }
}

void TimeMixing::initialize(Parameters& parameters, const Random& random) const {
  Array& weights = parameters.at(name_);
  if (causal()) {
    for (int age = 0; age < mixing_.length; ++age) weights.values[age] = std::ldexp(1.0F, -age);
  } else {
    const float range = 1 / std::sqrt(static_cast<float>(mixing_.length));
    fill_uniform(weights, random, -range, range);
  }
}

ops::TimeWeights TimeMixing::mixing(const Context& ctx) const {
  ops::TimeWeights result = mixing_;
  result.weights = ctx.parameter(weights_);
  result.biases = ctx.parameter(biases_);
  return result;
}

void TimeMixing::forward(Context& ctx) const {
  // Callers refuse this earlier, by name. A graph may be planned for fewer steps, and never run.
  if (!causal() && !ctx.tracing() && ctx.steps(input()) != mixing_.length)
    throw InputError("psn neurons take only whole samples.");
  ctx.run(ops::MixTime{mixing(ctx), ctx.value(input()), ctx.value(output())});
}

void TimeMixing::backward(Context& ctx) const {
  const Tensor d_output = ctx.gradient(output());
  if (ctx.requires_gradient(input()))
    ctx.run(ops::MixTimeBackward{mixing(ctx), ctx.gradient_ahead(output()), ctx.gradient(input())});
  if (!learns) return;
  // Slices that stay in the cache, as far as their parts fit in 4 MiB. Their number does not depend
  // on the steps of this chunk, so the plan's memory serves a shorter one too.
  constexpr Index slice_elements = 8192;
  constexpr Index max_parts = 1 << 20;
  const Index weights = Index{ctx.options().chunk} * mixing_.length;
  const auto slices = static_cast<int>(clamped<Index>(
      ops::elements_of_step(d_output) / slice_elements, 1, max<Index>(max_parts / weights, 1)));
  const int parts = slices * d_output.steps;
  auto* d_weights = ctx.memory<float>(d_weights_, Index{parts} * mixing_.length);
  auto* d_biases = ctx.memory<float>(d_biases_, parts);
  ctx.run(
      ops::MixTimeGradient{mixing(ctx), ctx.value(input()), d_output, slices, d_weights, d_biases});
  const int rows = causal() ? parts : slices;
  const Index biases = causal() ? 1 : mixing_.length;
  ctx.run(ops::SumRows{d_weights, rows, biases * mixing_.length, ctx.gradient(weights_)});
  ctx.run(ops::SumRows{d_biases, rows, biases, ctx.gradient(biases_)});
}

int chunk_unit(const Graph& graph) {
  return first_acausal(graph) != nullptr ? graph.input_spec.steps : graph.time_factor();
}

void require_causal(const Graph& graph, const std::string& conflict, const std::string& remedy) {
  if (const TimeMixing* node = first_acausal(graph))
    throw InputError(graph.layers[node->layer].about(needs_whole_sample(graph, conflict, remedy)));
}

void require_causal_or_whole(const Graph& graph, Index first, Index steps) {
  const int whole = graph.input_spec.steps;
  if ((first == 0 && steps == whole) || first_acausal(graph) == nullptr) return;
  require_causal(graph, fmt::format("it is given steps {} to {}", first, first + steps - 1),
                 fmt::format("Give exactly {} steps, in one pass from rest", whole));
}

}  // namespace snn
