#pragma once

#include <span>
#include <utility>

#include "core/backend.hpp"
#include "core/ops/moves.hpp"

namespace snn {

/// Enqueues moves that do not depend on each other, in as few launches as there can be.
inline void run_moves(Backend& backend, std::span<const ops::Move> moves) {
  ops::Moves some;
  for (const ops::Move& move : moves) {
    if (some.count == ops::Moves::capacity) backend.run(std::exchange(some, {}));
    some.add(move);
  }
  if (some.count > 0) backend.run(some);
}

}  // namespace snn
