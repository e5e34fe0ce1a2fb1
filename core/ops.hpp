// Every operation a back end runs, as plain data.
//
// Those of ops/kernels.hpp and ops/cells.hpp are written for each back end. The rest are portable:
// written once, as tasks() independent tasks, each run by a team (a CUDA block of about width()
// threads, or one CPU thread with its SIMD lanes) that provides
//   each(n, f)                    f(i) for i < n, independently; i always goes to the same member
//   each_in_turn(n, f)            the same where calls may touch the same memory, by atomic_or
//   once(f)                       f() on one member
//   sum(n, f), maximum(n, f)      over f(i), in a fixed order, returned to every member
//   accumulate(n, terms, f, put)  put(i, the sum over k < terms of f(i, k)) for i < n
//   correlate(k, taps, s, x, n, y)  y[i] = the sum over j < taps of k[j] * x[i + s * j] for i < n
//   copy(from, n, to)             n 64-bit words, with many loads in flight
//   atomic_subtract(count, amount)  on a 64-bit count that other teams change too
//   sync()                        makes each member's writes visible to the others
#pragma once

#include <variant>

#include "core/ops/augment.hpp"
#include "core/ops/batch.hpp"
#include "core/ops/cells.hpp"
#include "core/ops/competition.hpp"
#include "core/ops/delay.hpp"
#include "core/ops/dropout.hpp"
#include "core/ops/filter.hpp"
#include "core/ops/first_spike.hpp"
#include "core/ops/input.hpp"
#include "core/ops/kernels.hpp"
#include "core/ops/loss.hpp"
#include "core/ops/norm.hpp"
#include "core/ops/optimizer.hpp"
#include "core/ops/rate_loss.hpp"
#include "core/ops/rate_penalty.hpp"
#include "core/ops/reduce.hpp"
#include "core/ops/signals.hpp"
#include "core/ops/strided.hpp"
#include "core/ops/synaptic_delay.hpp"
#include "core/ops/weights.hpp"

namespace snn::ops {

using Portable =
    std::variant<Add, Advance, ApplyMask, BinAugmented, BinEvents, Carry, CompetitionGradient,
                 CompetitionWeights, Concat, BiasCorrection, CountSamples, Decimate, DelayGradient,
                 DiscountEmpty, DrawMask, Export, FilterBackward, FilterForward, FilterGradient,
                 FilteredLoss, FinishMean, FirstSpikeLoss, FitStep, Fold, GaussianGradient,
                 GaussianWeights, Import, MaskClamped, CopyGradient, CopyWeights, Multiply,
                 RateLoss, RatePenalty, Reorder, Repeat, ScaleInput, ScaleInputGradient,
                 ScoreSamples, SetClock, Shift, Slice, StageEvents, ShiftChannels, Sum, SumOverTime,
                 SumRows, SumSquares, Unfold, Update, WeightNorms, WindowLoss>;

}  // namespace snn::ops
