#include "graph/nodes/decimation.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

#include "core/ops/signals.hpp"

namespace snn {

Decimation::Decimation(Graph& graph, ValueId input, int factor)
    : Node("decimate", {input}), factor_(factor) {
  if (factor < 1 || factor > graph.timing(input).steps) {
    throw InputError(fmt::format("its factor is {}; give 1 to {}, the steps of a sample.", factor,
                                 graph.timing(input).steps));
  }
  Signal signal = graph[input].numbers();
  signal.time_factor *= factor;
  outputs = {graph.add_value(signal)};
}

void Decimation::forward(Context& ctx) const {
  ctx.run(ops::Decimate{ctx.batch(input()), factor_, ctx.value(input()), ctx.value(output())});
}

void Decimation::backward(Context& ctx) const {
  ctx.run(ops::Repeat{ctx.batch(input()), factor_, ctx.gradient(output()), ctx.gradient(input())});
}

}  // namespace snn
