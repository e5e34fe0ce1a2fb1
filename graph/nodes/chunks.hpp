// Between the chunks of a graph that recomputes and the whole samples of its caller.
#pragma once

#include "graph/context.hpp"

namespace snn {

/// A value that outlasts the chunks, as does its gradient.
inline ValueId add_whole_sample(Graph& graph, ValueId like) {
  Signal signal = graph[like];
  signal.whole_sample = true;
  const ValueId id = graph.add_value(signal);
  graph[graph[id].gradient].kind = Slot::Kind::permanent;
  return id;
}

/// The steps of `whole` that the present chunk of a value covers.
inline Tensor part_of(const Tensor& whole, const Context& ctx, ValueId chunk) {
  return whole.window(ctx.first_step(chunk), ctx.steps(chunk));
}

/// Puts the chunks of a value together.
class JoinChunks final : public Node {
 public:
  JoinChunks(Graph& graph, ValueId chunk) : Node("join chunks", {chunk}) {
    outputs = {add_whole_sample(graph, chunk)};
  }

  void forward(Context& ctx) const override {
    if (ctx.mode() == Mode::again) return;
    ctx.copy(ctx.value(input()), part_of(ctx.value(output()), ctx, input()));
  }
  void backward(Context& ctx) const override {
    ctx.copy(part_of(ctx.gradient(output()), ctx, input()), ctx.gradient(input()));
  }
};

/// Writes a value, which no other node writes, from a new input that spans the sample.
class CutChunk final : public Node {
 public:
  CutChunk(Graph& graph, ValueId chunk) : Node("cut chunk", {add_whole_sample(graph, chunk)}) {
    outputs = {chunk};
  }

  void forward(Context& ctx) const override {
    ctx.copy(part_of(ctx.value(input()), ctx, output()), ctx.value(output()));
  }
  void backward(Context& ctx) const override {
    ctx.copy(ctx.gradient(output()), part_of(ctx.gradient(input()), ctx, output()));
  }
};

}  // namespace snn
