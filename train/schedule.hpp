// The learning rate. The host sets one for each epoch, and a RateCurve changes it on the device.
#pragma once

#include <cstdint>

#include "core/ops/schedule.hpp"
#include "snn/training_spec.hpp"

namespace snn {

/// The learning rate of an epoch, counted from 1, where rate_curve() does not replace it.
double scheduled_learning_rate(const TrainingSpec& training, int epoch);

ops::RateCurve rate_curve(const TrainingSpec& training);

/// The rate of an epoch's first update, if each epoch has `updates`.
double first_learning_rate(const TrainingSpec& training, int epoch, std::int64_t updates);

}  // namespace snn
