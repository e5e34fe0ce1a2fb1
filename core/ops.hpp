// The portable operations that each back end compiles. Those of the losses are in losses/ops.hpp.
#pragma once

#include "core/ops/attention.hpp"
#include "core/ops/augment.hpp"
#include "core/ops/batch.hpp"
#include "core/ops/batch_norm.hpp"
#include "core/ops/competition.hpp"
#include "core/ops/delay.hpp"
#include "core/ops/dropout.hpp"
#include "core/ops/fill_numbers.hpp"
#include "core/ops/filter.hpp"
#include "core/ops/grouped.hpp"
#include "core/ops/input.hpp"
#include "core/ops/max_pool.hpp"
#include "core/ops/moves.hpp"
#include "core/ops/norm.hpp"
#include "core/ops/optimizer.hpp"
#include "core/ops/portable.hpp"
#include "core/ops/rate_penalty.hpp"
#include "core/ops/reduce.hpp"
#include "core/ops/signals.hpp"
#include "core/ops/strided.hpp"
#include "core/ops/synaptic_delay.hpp"
#include "core/ops/time_mixing.hpp"
#include "core/ops/weights.hpp"

namespace snn::ops {

using PortableOps =
    List<Add, Advance, ApplyMask, ApplyNorm, Attention, BiasCorrection, BinAugmented, BinEvents,
         CompetitionGradient, CompetitionWeights, Concat, CopyGradient, CopyWeights, CountSamples,
         Decimate, DelayGradient, DiscountEmpty, DrawMask, Export, FillNumbers, FilterBackward,
         FilterForward, FilterGradient, FinishMean, FinishNorm, FinishNormGradient, FitStep, Fold,
         Gate, GaussianGradient, GaussianWeights, GroupedGradient, GroupedProduct, HandBack, Import,
         MarkWinners, MaskGradient, MaxPool, MaxPoolBackward, MixTime, MixTimeBackward,
         MixTimeGradient, Moves, Multiply, NormSums, Prune, RatePenalty, Reorders, Repeat,
         ScaleInput, ScaleInputGradient, SetClock, Shift, ShiftChannels, Slice, StageSamples, Sum,
         SumOverTime, SumRows, SumSquares, Unfold, Updates, WeightNorms>;

}  // namespace snn::ops
