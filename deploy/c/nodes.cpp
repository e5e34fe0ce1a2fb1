// The statements for each primitive.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "deploy/c/wiring.hpp"
#include "graph/nodes/batch_norm.hpp"
#include "graph/nodes/bias.hpp"
#include "graph/nodes/decimation.hpp"
#include "graph/nodes/delay.hpp"
#include "graph/nodes/feedback.hpp"
#include "graph/nodes/filters.hpp"
#include "graph/nodes/gather.hpp"
#include "graph/nodes/junctions.hpp"
#include "graph/nodes/max_pool.hpp"
#include "graph/nodes/norm.hpp"
#include "graph/nodes/recurrent.hpp"
#include "graph/nodes/scale.hpp"
#include "graph/nodes/time_mixing.hpp"
#include "graph/nodes/unfolding.hpp"

namespace snn::c {
namespace {

using fmt::to_string;

void add_linear(Wiring& w, const Node& node, Wiring::Linear map) {
  w.apply(map, 0, w.write(node.output()));
  w.linear.emplace(node.output(), std::move(map));
}

void wire_node(Wiring& w, const Product& node) { add_linear(w, node, linear_of(w, node)); }

void wire_node(Wiring& w, const Pool& node) {
  add_linear(w, node,
             {{"windows", "pool", 700, w.types_of(node)},
              {define_window(w.program, node.window()), literal(node.weight())},
              node.input()});
}

void wire_node(Wiring& w, const Gather& node) {
  const ops::Connections table = node.targets(w.ctx);
  const int inputs = w.graph[node.input()].shape.size();
  const int run = node.run();
  std::vector<std::uint32_t> targets;
  for (int feature = 0; feature < inputs; ++feature) {
    for (int k = 0; k < table.fan; ++k) {
      const int target = table.table[k * (inputs / run) + feature / run];
      targets.push_back(target < 0 ? 0 : target * run + feature % run + 1);
    }
  }
  const Unsigned type(w.graph[node.output()].shape.size());
  add_linear(w, node,
             {{"windows", "scatter", 300, w.types_of(node) + type.type()},
              {w.program.numbers("targets", std::move(targets), type), to_string(table.fan),
               literal(node.weight())},
              node.input()});
}

void wire_node(Wiring& w, const MaxPool& node) {
  w.call({"windows", "max_pool", 700, w.types_of(node)},
         {define_window(w.program, node.window()), w.read(node.input()), w.write(node.output())});
}

void wire_node(Wiring& w, const Neurons& node) { wire_neurons(w, node); }

void wire_node(Wiring& w, const Recurrent& node) {
  const Product& feedback = node.feedback();
  w.apply(linear_of(w, feedback), -1, w.write(feedback.output()));
  w.call({"elementwise", "sum", 200, "ff"},
         {literal(node.offset()), w.read(node.input()), w.read(feedback.output()),
          w.write(node.neurons().input())});
  wire_neurons(w, node.neurons());
}

void shift_channels(Wiring& w, const Node& node, const std::string& scales,
                    std::vector<float> shifts) {
  const std::string channels = to_string(shifts.size());
  w.call({"elementwise", "shift_channels", 200},
         {scales, w.program.floats("shifts", std::move(shifts)), channels, w.read(node.input()),
          w.write(node.output())});
}

template <class Shifting>
void wire_shifts(Wiring& w, const Shifting& node) {
  std::vector<float> shifts(w.graph[node.input()].shape.channels);
  for (int c = 0; c < std::ssize(shifts); ++c) shifts[c] = node.shift(w.ctx, c);
  shift_channels(w, node, "nullptr", std::move(shifts));
}

void wire_node(Wiring& w, const Bias& node) { wire_shifts(w, node); }

void wire_node(Wiring& w, const MeanNorm& node) { wire_shifts(w, node); }

/// One that could not be folded into weights.
void wire_node(Wiring& w, const BatchNorm& node) {
  node.measure(w.ctx);
  const ops::NormTable table = node.table(w.ctx);
  const auto row = [&](ops::NormTable::Row which) {
    return std::vector<float>(table[which], table[which] + table.channels);
  };
  shift_channels(w, node, w.program.floats("scales", row(ops::NormTable::scale)),
                 row(ops::NormTable::shift));
}

void wire_node(Wiring& w, const Scale& node) {
  const ops::ScaleInput op = node.scaling(w.ctx, {});
  const Quantizer& q = op.of_input;
  const float bias = op.learned_bias != nullptr ? op.of_parameters(*op.learned_bias) : 0;
  const std::string scaling = w.program.define(
      "Scaling", w.program.name("scaling"),
      fmt::format("{{{}, {}, {}}}, {}, {}, {}", literal(q.step), literal(q.lowest),
                  literal(q.highest), literal(op.weight()), literal(bias), literal(op.grid)),
      28);
  w.call({"elementwise", "scale", 800, w.types_of(node)},
         {scaling, w.read(node.input()), w.write(node.output())});
}

void wire_node(Wiring& w, const Join& node) {
  const Shape& shape = w.graph[node.output()].shape;
  w.call({"elementwise", node.concatenates() ? "concat" : "sum", 300, w.types_of(node)},
         {node.concatenates() ? to_string(shape.height * shape.width) : literal(0.0F),
          w.read(node.inputs[0]), w.read(node.inputs[1]), w.write(node.output())});
}

void wire_node(Wiring& w, const Gate& node) {
  w.call({"elementwise", "gate", 300, w.types_of(node)},
         {to_string(node.inverted()), w.read(node.inputs[0]), w.read(node.inputs[1]),
          w.write(node.output())});
}

void wire_node(Wiring& w, const Delay& node) {
  const ops::Delays delays = node.delays(w.ctx);
  std::vector<std::uint32_t> steps(delays.channels);
  for (int c = 0; c < delays.channels; ++c) steps[c] = delays.steps(c);
  const auto longest = static_cast<int>(std::ranges::max(steps));
  w.call({"temporal", "delay", 300, w.types_of(node)},
         {w.program.numbers("delays", std::move(steps), Unsigned(longest)),
          to_string(delays.channels), w.read(node.input(), longest), w.write(node.output())});
}

void filter(Wiring& w, const Node& node, const ops::FilterBank& bank, float bias) {
  w.call({"temporal", "filter", 300},
         {w.program.floats("taps", {bank.taps, bank.taps + bank.filters * bank.length}),
          to_string(bank.length), literal(bias), w.read(node.input(), bank.length - 1),
          w.write(node.output())});
}

void wire_node(Wiring& w, const Filters& node) { filter(w, node, node.bank(w.ctx), 0); }

void wire_node(Wiring& w, const TimeMixing& node) {
  const ops::TimeWeights mixing = node.mixing(w.ctx);
  const int length = mixing.length;
  if (node.causal()) {
    filter(w, node, {mixing.weights, 1, length}, mixing.bias(0));
    return;
  }
  std::vector<float> weights(Index{length} * length);
  for (int i = 0; i < std::ssize(weights); ++i) weights[i] = mixing.weight(i / length, i % length);
  w.enter(node.inputs, 1);
  w.call({"temporal", "mix_time", 1200},
         {w.program.floats("weights", std::move(weights)),
          w.program.floats("biases", {mixing.biases, mixing.biases + length}), to_string(length),
          fmt::format("clock.step({})", w.graph[node.input()].time_factor),
          w.read_whole(node.input()), w.write(node.output())});
}

void wire_node(Wiring& w, const Decimation& node) {
  w.call({"temporal", "add_up", 200, w.types_of(node)},
         {w.read(node.input()), w.held(node, node.input())});
  w.at_steps_of(node.output());
  w.call({"temporal", "take_mean", 1100},
         {to_string(node.factor()), w.held(node, node.input()), w.write(node.output())});
}

void wire_node(Wiring& w, const Feedback& node) {
  w.call({"elementwise", "copy", 100, "f"}, {w.held(node, node.output()), w.write(node.output())});
}

void wire_node(Wiring& w, const FeedbackTap& node) {
  w.call({"elementwise", "copy", 100, w.types_of(node)},
         {w.read(node.input()), w.held(node.feedback(), node.input())});
}

// Those who read their outputs read their inputs instead.
void wire_node(Wiring& /*w*/, const Fork& /*node*/) {}
void wire_node(Wiring& /*w*/, const Unfolding& /*node*/) {}

/// The first primitive that a node is, serves it.
template <class... Primitives>
struct Wired {
  static bool knows(const Node& node) { return node.is<Primitives...>(); }
  static bool wire(Wiring& w, const Node& node) {
    return ((node.is<Primitives>() && (wire_node(w, *node.as<Primitives>()), true)) || ...);
  }
};

using Known = Wired<Product, Pool, Gather, MaxPool, Neurons, Recurrent, Bias, MeanNorm, BatchNorm,
                    Scale, Join, Gate, Delay, Filters, TimeMixing, Decimation, Feedback,
                    FeedbackTap, Fork, Unfolding>;

}  // namespace

std::string obstacle_of(const Node& node) {
  if (!Known::knows(node)) return fmt::format("the C export has no {}", node.primitive);
  const auto* recurrent = node.as<Recurrent>();
  const Neurons* neurons = recurrent != nullptr ? &recurrent->neurons() : node.as<Neurons>();
  if (neurons == nullptr || is_built_in(*neurons)) return "";
  return fmt::format("its neuron model \"{}\" is not built in, so Ranvier does not have its source",
                     neurons->design().spec.model);
}

void wire(Wiring& wiring, const Node& node) {
  wiring.enter(node.inputs);
  Known::wire(wiring, node);
}

}  // namespace snn::c
