#pragma once

#include <cstddef>
#include <optional>

#include "graph/value.hpp"

namespace snn {

/// Consecutive layers of a graph, which run on a queue of their own; see split_into_stages().
struct Stage {
  /// The spikes that one stage sends the next, and where they are kept for the whole sample.
  struct Link {
    ValueId spikes;  ///< A Value::base.
    SlotId kept;
  };

  int index = 0;
  std::size_t first_node = 0, end_node = 0;
  Index first_float = 0, end_float = 0;  ///< Its part of the flat buffer of parameters.
  std::optional<Link> in{}, out{};
};

}  // namespace snn
