#include "graph/nodes/filters.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "core/ops/reduce.hpp"
#include "graph/nodes/gather.hpp"
#include "snn/error.hpp"

namespace snn {

Filters::Filters(Graph& graph, ValueId input, Design design)
    : Node("filter", {input}),
      design_(std::move(design)),
      parts_(graph.add_slot(Slot::Kind::scratch)) {
  const Signal in = graph[input];
  if (design_.filters < 1 || design_.length < 1 || design_.length > graph.timing(input).steps ||
      Index{design_.filters} * max(in.shape.size(), design_.length) > (1 << 26)) {
    throw InputError(
        fmt::format("it has {} filters of {} steps.\n  Give at least one filter, from one step to "
                    "a sample's {} "
                    "steps long, and at most 2^26 outputs.",
                    design_.filters, design_.length, graph.timing(input).steps));
  }
  kernel_ = graph.add_parameter({.role = "kernel", .shape = {design_.filters, design_.length}});
  name_ = graph[kernel_].name();
  Shape shape = in.shape;
  shape.channels *= design_.filters;
  learns = graph[kernel_].learned;
  outputs = {graph.add_value({.shape = shape, .time_factor = in.time_factor, .filtered = true})};
}

void Filters::declare(Graph& graph) {
  graph.look_back(input(), design_.length - 1);
  graph.look_ahead(output(), design_.length - 1);
}

void Filters::initialize(Parameters& parameters, const Random& random) const {
  Array& kernel = parameters.at(name_);
  const auto range = static_cast<float>(design_.scale / std::sqrt(design_.length));
  fill_uniform(kernel, random, -range, range);
  if (!design_.initial.empty()) kernel.values = design_.initial;
}

void Filters::forward(Context& ctx) const {
  ctx.run(ops::FilterForward{bank(ctx), ctx.value(input()), ctx.value(output())});
}

void Filters::backward(Context& ctx) const {
  const Tensor d_output = ctx.gradient(output());
  if (ctx.requires_gradient(input())) {
    ctx.run(ops::FilterBackward{bank(ctx), ctx.gradient_ahead(output()), ctx.gradient(input())});
  }
  if (!learns) return;
  const Index taps = Index{design_.filters} * design_.length;
  auto* parts = ctx.memory<float>(parts_, d_output.steps * taps);
  ctx.run(ops::FilterGradient{bank(ctx), ctx.value(input()), d_output, parts});
  ctx.run(ops::SumRows{parts, d_output.steps, taps, ctx.gradient(kernel_)});
}

ValueId add_filters(Graph& graph, ValueId input, const Filters::Design& design) {
  const Shape in = graph[input].shape;
  if (graph[input].type == DType::bits) input = graph.add<Interleave>(input, 1).output();
  const ValueId copies = graph.add<Filters>(input, design).output();
  if (design.filters == 1 || in.channels == in.size()) return copies;
  return graph.add<Interleave>(copies, design.filters).output();
}

}  // namespace snn
