#include "graph/nodes/junctions.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

#include "core/ops/signals.hpp"

namespace snn {

Fork::Fork(Graph& graph, ValueId input, int readers) : Node("fork", {input}) {
  for (int i = 0; i < readers; ++i) outputs.push_back(graph.add_view(input));
}

void Fork::backward(Context& ctx) const {
  if (ctx.about(input()).gradient == ctx.about(output()).gradient) return;  // Added in place.
  const Tensor total = ctx.gradient(input());
  for (std::size_t i = 1; i < outputs.size(); ++i) {
    ctx.run(ops::Sum{i == 1 ? ctx.gradient(outputs[0]) : total, ctx.gradient(outputs[i]), total});
  }
}

namespace {

void check_fit(const Graph& graph, ValueId first, ValueId second, bool concatenate) {
  const Signal& a = graph[first];
  const Signal& b = graph[second];
  Shape shape = b.shape;
  if (concatenate) shape.channels = a.shape.channels;
  if (shape != a.shape) {
    throw InputError(fmt::format(
        "its inputs have the shapes {} and {}.\n  {}", to_string(a.shape), to_string(b.shape),
        concatenate ? "They must have the same height and width; flatten them otherwise."
                    : "They must be the same."));
  }
  if (a.time_factor != b.time_factor) {
    throw InputError(
        fmt::format("the steps of its inputs are {} and {} ms long.\n  Decimate both alike.",
                    graph.timing(first).dt_ms, graph.timing(second).dt_ms));
  }
}

}  // namespace

Join::Join(Graph& graph, ValueId first, ValueId second, bool concatenate)
    : Node(concatenate ? "concat" : "add", {first, second}), concatenate_(concatenate) {
  check_fit(graph, first, second, concatenate);
  const Signal a = graph[first];
  const Signal b = graph[second];
  Shape shape = a.shape;
  if (concatenate) shape.channels += b.shape.channels;
  const bool bits =
      concatenate && a.type == DType::bits && b.type == DType::bits && a.gain == b.gain;
  Signal signal = bits ? a.reshaped(shape) : a.numbers(shape);
  signal.filtered = a.filtered && b.filtered;
  outputs = {graph.add_value(signal)};
}

void Join::forward(Context& ctx) const {
  if (concatenate_) {
    ctx.run(ops::Concat{ctx.value(inputs[0]), ctx.value(inputs[1]),
                        ctx.about(inputs[0]).shape.channels, ctx.about(inputs[1]).shape.channels,
                        ctx.value(output())});
  } else {
    ctx.run(ops::Sum{ctx.value(inputs[0]), ctx.value(inputs[1]), ctx.value(output())});
  }
}

void Join::backward(Context& ctx) const {
  int offset = 0;
  for (const ValueId id : inputs) {
    const int channels = ctx.about(id).shape.channels;
    const bool shared = ctx.about(id).gradient == ctx.about(output()).gradient;
    if (ctx.requires_gradient(id) && !shared) {
      ctx.run(ops::Slice{ctx.gradient(output()), ctx.about(output()).shape.channels, offset,
                         channels, ctx.gradient(id)});
    }
    if (concatenate_) offset += channels;
  }
}

Gate::Gate(Graph& graph, ValueId gate, ValueId signal, bool inverted)
    : Node(inverted ? "iand" : "and", {gate, signal}),
      offset_(inverted ? 1 : 0),
      sign_(inverted ? -1 : 1) {
  check_fit(graph, gate, signal, false);
  const Signal s = graph[signal];
  const bool bits =
      s.type == DType::bits && graph[gate].type == DType::bits && graph[gate].gain == 1;
  outputs = {graph.add_value(bits ? s.reshaped(s.shape) : s.numbers())};
}

void Gate::forward(Context& ctx) const {
  ctx.run(
      ops::Gate{ctx.value(inputs[0]), ctx.value(inputs[1]), offset_, sign_, ctx.value(output())});
}

void Gate::backward(Context& ctx) const {
  const Tensor d_output = ctx.gradient(output());
  if (ctx.requires_gradient(inputs[0]))
    ctx.run(ops::Gate{ctx.value(inputs[1]), d_output, 0, sign_, ctx.gradient(inputs[0])});
  if (ctx.requires_gradient(inputs[1]))
    ctx.run(ops::Gate{ctx.value(inputs[0]), d_output, offset_, sign_, ctx.gradient(inputs[1])});
}

}  // namespace snn
