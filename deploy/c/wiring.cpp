#include "deploy/c/wiring.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace snn::c {

void Wiring::enter(const std::vector<ValueId>& inputs, int later) {
  stage_ = 0;
  for (const ValueId id : inputs) {
    // An Unfolding has no signal of its own.
    const ValueId stored = places_.contains(graph[id].base) ? id : graph.writer(id)->input();
    stage_ = std::max(stage_, places_.at(graph[stored].base).stage);
  }
  stage_ += later;
  stages_ = std::max(stages_, stage_ + 1);
  at_steps_of(inputs.empty() ? graph.input : inputs.front());
}

void Wiring::at_steps_of(ValueId id) {
  program.when(fmt::format("clock.due({}, {})", stage_, graph[id].time_factor));
}

SignalId Wiring::signal_of(ValueId id) {
  const ValueId base = graph[id].base;
  if (!places_.contains(base))
    places_[base] = {program.add_signal(is_binary(id), graph[id].shape.size()), stage_};
  return places_.at(base).signal;
}

std::string Wiring::read_late(ValueId id, int steps, int look_back) {
  const SignalId signal = signal_of(id);
  const int lag = graph[id].lag + steps;
  if (steps < 0) program.keep(signal);
  if (places_.at(graph[id].base).stage == stage_)
    return program.touch(signal, lag + look_back) + (lag > 0 ? fmt::format(".late({})", lag) : "");
  const int length = graph.timing(id).steps;
  program.keep(signal);
  return fmt::format("{}.late({} + clock.age({}, {}))",
                     program.touch(signal, lag + look_back + length - 1), lag,
                     graph[id].time_factor, length);
}

std::string Wiring::read_whole(ValueId id) {
  const SignalId signal = signal_of(id);
  program.keep(signal);
  return fmt::format("{}.late({})",
                     program.touch(signal, graph[id].lag + graph.timing(id).steps - 1),
                     graph[id].lag);
}

std::string Wiring::held(const Node& owner, ValueId like) {
  if (!held_.contains(&owner)) {
    held_[&owner] = program.add_signal(false, graph[like].shape.size());
    program.keep(held_[&owner]);
  }
  return program.touch(held_[&owner]);
}

void Wiring::call(const Kernel& kernel, const std::vector<std::string>& arguments) {
  program.use(fmt::format("deploy/c/runtime/{}.hpp", kernel.header));
  program.needs_code(fmt::format("{} {}", kernel.function, kernel.variant), kernel.code);
  program.statement(fmt::format("{}({})", kernel.function, fmt::join(arguments, ", ")));
}

void Wiring::apply(const Linear& map, int steps, const std::string& output) {
  std::string source = read_late(map.source, steps, std::max(map.taps - 1, 0));
  if (map.taps > 0) {
    source = fmt::format("unfolded({}, {}, {})", source, map.taps,
                         Tensor{.features = graph[map.source].shape.size()}.pitch());
  }
  std::vector<std::string> arguments = map.constants;
  arguments.insert(arguments.end(), {source, output});
  call(map.kernel, arguments);
  rounds = rounds || !is_binary(map.source);
}

void Wiring::trace(std::size_t row, ValueId id) {
  const Shape& shape = graph[id].shape;
  at_steps_of(id);
  program.statement(fmt::format("SNN_TRACE({}, {}, {}, {})", row, read(id), shape.channels,
                                shape.height * shape.width));
}

std::string Wiring::types_of(const Node& node) const {
  std::string types;
  for (const ValueId id : node.inputs) types += is_binary(id) ? 'b' : 'f';
  return types;
}

}  // namespace snn::c
