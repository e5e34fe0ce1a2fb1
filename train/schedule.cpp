#include "train/schedule.hpp"

#include <cmath>
#include <numbers>

namespace snn {

double scheduled_learning_rate(const TrainingSpec& training, int epoch) {
  const double peak = training.optimizer.learning_rate;
  const ScheduleSpec& schedule = training.schedule;
  const double warmup = schedule.warmup_epochs.value_or(0);
  const double since_warmup = epoch - 1 - warmup;
  if (since_warmup <= 0) return peak;
  if (schedule.type == ScheduleType::step) {
    const double drops = std::floor(since_warmup / max(schedule.every_epochs, 1));
    return peak * std::pow(schedule.factor, drops);
  }
  if (schedule.type == ScheduleType::cosine) {
    const double progress = since_warmup / max(training.epochs - warmup, since_warmup);
    return std::lerp(schedule.final_learning_rate, peak,
                     (1 + std::cos(std::numbers::pi * progress)) / 2);
  }
  return peak;
}

ops::RateCurve rate_curve(const TrainingSpec& training) {
  // The defaults are those of PyTorch's OneCycleLR.
  constexpr double peak_over_initial = 25;
  constexpr double rising_share = 0.3;
  const ScheduleSpec& schedule = training.schedule;
  const double peak = training.optimizer.learning_rate;
  const bool one_cycle = schedule.type == ScheduleType::one_cycle;
  return {.one_cycle = one_cycle,
          .initial_rate = schedule.initial_learning_rate.value_or(peak / peak_over_initial),
          .peak_rate = peak,
          .final_rate = schedule.final_learning_rate,
          .warmup_epochs =
              schedule.warmup_epochs.value_or(one_cycle ? rising_share * training.epochs : 0),
          .epochs = training.epochs};
}

double first_learning_rate(const TrainingSpec& training, int epoch, std::int64_t updates) {
  return rate_curve(training).at((epoch - 1) * updates, training.epochs * updates,
                                 scheduled_learning_rate(training, epoch));
}

}  // namespace snn
