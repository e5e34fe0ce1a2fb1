#include "train/mixup.hpp"

#include <cmath>
#include <numbers>

namespace snn {
namespace {

/// The logarithm of a draw from Gamma(alpha), by Marsaglia and Tsang's method for alpha + 1.
double log_gamma_draw(double alpha, const Random& random) {
  std::uint64_t counter = 0;
  const auto uniform = [&] { return 1.0 - random.uniform(counter++); };
  const double boost = std::log(uniform()) / alpha;
  const double d = alpha + 2.0 / 3;
  for (;;) {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    const double normal = radius * std::cos(2 * std::numbers::pi * uniform());
    const double v = std::pow(1 + normal / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(uniform()) <= normal * normal / 2 + d * (1 - v + std::log(v)))
      return std::log(d * v) + boost;
  }
}

}  // namespace

Mixup::Mixup(const TrainingSpec& training, std::span<const Sample* const> training_samples)
    : alpha_(training.augment.mixup),
      steps_(training.augment.mixup_epochs *
             ceil_div<std::int64_t>(std::ssize(training_samples), training.batch)),
      random_(training.seed, Purpose::augment) {
  for (const Sample* sample : training_samples) labels_.push_back(sample->label);
}

Mixup::Draw Mixup::draw(std::int64_t step, int sample) const {
  if (sample < 0 || sample >= std::ssize(labels_) || (steps_ > 0 && step >= steps_)) return {};
  const Random draws = random_.stream(step).stream(sample).stream(1);  // ops::Motion has stream 0.
  const auto partner = static_cast<int>(draws.bits(0) % labels_.size());
  const double odds =
      log_gamma_draw(alpha_, draws.stream(1)) - log_gamma_draw(alpha_, draws.stream(2));
  return {partner, {labels_[partner], static_cast<float>(1 / (1 + std::exp(std::abs(odds))))}};
}

}  // namespace snn
