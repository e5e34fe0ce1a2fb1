#include "graph/memory_plan.hpp"

#include <algorithm>

namespace snn {
namespace {

std::size_t end_of(const Slot& slot) {
  constexpr std::size_t alignment = 256;
  return slot.offset + ceil_div(slot.bytes, alignment) * alignment;
}

bool coexist(const Slot& a, const Slot& b) {
  return a.kind != Slot::Kind::scratch || b.kind != Slot::Kind::scratch ||
         (a.first_use <= b.last_use && b.first_use <= a.last_use);
}

}  // namespace

// Largest first, each in the lowest gap that is free for as long as it lives.
std::size_t place_slots(std::vector<Slot>& slots) {
  std::vector<Slot*> waiting;
  for (Slot& slot : slots) {
    if (slot.bytes > 0) waiting.push_back(&slot);
  }
  std::sort(waiting.begin(), waiting.end(), [](const Slot* a, const Slot* b) {
    return a->bytes != b->bytes ? a->bytes > b->bytes : a < b;
  });
  std::vector<const Slot*> placed;  // By offset.
  std::size_t total = 0;
  for (Slot* slot : waiting) {
    slot->offset = 0;
    for (const Slot* other : placed) {
      if (other->offset >= end_of(*slot)) break;
      if (coexist(*slot, *other)) slot->offset = max(slot->offset, end_of(*other));
    }
    const auto after = std::find_if(placed.begin(), placed.end(), [&](const Slot* other) {
      return other->offset > slot->offset;
    });
    placed.insert(after, slot);
    total = max(total, end_of(*slot));
  }
  return total;
}

}  // namespace snn
