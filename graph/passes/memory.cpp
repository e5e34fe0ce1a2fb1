// The memory plan.
#include <algorithm>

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
  // Targets by step take the most memory.
  Context ctx(graph, plan, backend, {.targets = {.values_by_step = true}}, mode,
              graph.options.steps, 0);
  ctx.value(graph.input);
  if (mode != Mode::measure) {
    for (const auto& node : graph.nodes) node->refresh(ctx, Stale::all);
  }
  ctx.run_forward();
  if (mode != Mode::training) return plan;
  ctx.gradient(graph.output);
  for (const ValueId id : graph.hidden) ctx.gradient(id);
  ctx.run_backward();
  if (graph.options.input_gradient) ctx.gradient(graph.input);  // Where the caller reads it.
  return plan;
}

// Largest first, each in the lowest gap that is free for as long as it lives.
void place_slots(const Graph& graph, MemoryPlan& plan) {
  using Use = MemoryPlan::Use;
  const auto shares = [&](const Use& use) {
    return graph.options.optimize &&
           graph.slots()[&use - plan.slots.data()].kind == Slot::Kind::scratch;
  };
  const auto coexist = [&](const Use& a, const Use& b) {
    return !shares(a) || !shares(b) || (a.first <= b.last && b.first <= a.last);
  };
  std::vector<Use*> waiting;
  for (Use& use : plan.slots) {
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
