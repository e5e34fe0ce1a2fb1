// When a network has answered at all: the one rule for training and playback.
#pragma once

#include "core/portable.hpp"

namespace snn {

/// Whether outputs with these extreme scores name a class: not if all tie. The score of a silent
/// output is 0, and a lone output is compared with that.
template <class T>
SNN_INLINE constexpr bool names_a_class(T lowest, T highest, int outputs) {
  return outputs > 1 ? lowest < highest : highest < 0 || highest > 0;
}

}  // namespace snn
