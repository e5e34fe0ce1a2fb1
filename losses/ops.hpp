// The portable operations of the losses, which each back end compiles apart from the others.
#pragma once

#include <utility>

#include "core/ops/portable.hpp"
#include "losses/types.hpp"

namespace snn {

#define SNN_LOSS_OP(type) , decltype(Loss<LossType::type>::op(std::declval<LossContext>()))
using LossOps = ops::List<ops::ScoreSamples SNN_EACH_TYPE(SNN_LOSS_OP)>;
#undef SNN_LOSS_OP

}  // namespace snn
