#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "graph/value.hpp"

namespace snn {

/// Where the slots of a graph lie in its one block of memory. Times count the nodes that have run:
/// the input is written at 0, node i runs forward at i + 1, and the backward pass follows.
struct MemoryPlan {
  static constexpr int no_stage = -1;
  static constexpr int several_stages = -2;

  struct Use {
    std::size_t bytes = 0;
    std::size_t carried = 0;  ///< Of a state: how many of its first bytes matter to the next chunk.
    int first = std::numeric_limits<int>::max();
    int last = -1;
    int stage = no_stage;  ///< The one that uses it.
    std::size_t offset = 0;
    Tensor tensor{};  ///< Without its data. It has no steps if the slot holds no tensor.
  };

  std::vector<Use> slots;
  std::vector<int> gradient_times;  ///< When each parameter's gradient is complete; -1 for never.
  std::size_t bytes = 0;

  Use& operator[](SlotId id) { return slots[static_cast<int>(id)]; }
  const Use& operator[](SlotId id) const { return slots[static_cast<int>(id)]; }
};

}  // namespace snn
