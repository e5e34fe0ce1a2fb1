// The memory plan.
#include <algorithm>
#include <ranges>
#include <stdexcept>

#include "graph/passes.hpp"

namespace snn {
namespace {

std::size_t end_of(const MemoryPlan::Use& use) {
  constexpr std::size_t alignment = 256;
  return use.offset + ceil_div(use.bytes, alignment) * alignment;
}

}  // namespace

MemoryPlan trace(const Graph& graph, Backend& backend, Mode mode) {
  MemoryPlan plan{{}, std::vector(graph.parameters().size(), -1)};
  for (const Slot& slot : graph.slots()) plan.slots.push_back({.bytes = slot.contents.size()});
  // A Probe runs the nodes as one stage. It can do so in their memory, since stages share none.
  std::vector<Context> stages;
  for (const Stage& stage : mode == Mode::measure ? std::vector{graph.whole()} : graph.stages) {
    // Targets by step take the most memory.
    const Storage none{.targets = {.values_by_step = true}};
    stages.emplace_back(graph, stage, plan, backend, none, mode, graph.options.steps, 0);
  }
  stages.front().value(graph.input);
  for (Context& ctx : stages) {
    for (const auto& node : graph.nodes_of(ctx.stage())) {
      if (mode != Mode::measure) node->refresh(ctx, Stale::all);
    }
    ctx.run_forward();
  }
  if (mode != Mode::training) return plan;
  stages.back().gradient(graph.output);
  for (const ValueId id : graph.hidden) stages.back().gradient(id);
  for (Context& ctx : stages | std::views::reverse) ctx.run_backward();
  // Where the caller reads it.
  if (graph.options.input_gradient) stages.front().gradient(graph.input);
  return plan;
}

// Largest first, each in the lowest gap that is free for as long as it lives.
void place_slots(const Graph& graph, MemoryPlan& plan) {
  using Use = MemoryPlan::Use;
  const auto shares = [&](const Use& use) {
    return graph.options.optimize && use.stage != MemoryPlan::several_stages &&
           graph.slots()[&use - plan.slots.data()].kind == Slot::Kind::scratch;
  };
  const auto coexist = [&](const Use& a, const Use& b) {
    return !shares(a) || !shares(b) || a.stage != b.stage ||
           (a.first <= b.last && b.first <= a.last);
  };
  std::vector<Use*> waiting;
  for (Use& use : plan.slots) {
    const Slot::Kind kind = graph.slots()[&use - plan.slots.data()].kind;
    if (kind == Slot::Kind::state && use.stage == MemoryPlan::several_stages)
      throw std::logic_error("two stages use one state, so neither would restore it");
    if (use.bytes > 0) waiting.push_back(&use);
  }
  std::sort(waiting.begin(), waiting.end(), [](const Use* a, const Use* b) {
    return a->bytes != b->bytes ? a->bytes > b->bytes : a < b;
  });

  std::vector<const Use*> placed;  // By offset.
  for (Use* use : waiting) {
    for (const Use* other : placed) {
      if (other->offset >= end_of(*use)) break;
      if (coexist(*use, *other)) use->offset = max(use->offset, end_of(*other));
    }
    placed.insert(std::ranges::upper_bound(placed, use->offset, {}, &Use::offset), use);
    plan.bytes = max(plan.bytes, end_of(*use));
  }
}

}  // namespace snn
