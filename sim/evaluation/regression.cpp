#include "sim/evaluation/regression.hpp"

#include <fmt/format.h>

#include <cmath>

#include "snn/error.hpp"

namespace snn {

void ErrorSums::add(double answer, double target) {
  squares_ += (answer - target) * (answer - target);
  magnitudes_ += std::abs(answer - target);
  const double from_mean = target - mean_;
  mean_ += from_mean / ++count_;
  deviations_ += from_mean * (target - mean_);
}

RegressionError ErrorSums::result() const {
  return {.mse = squares_ / count_,
          .mae = magnitudes_ / count_,
          .r2 = deviations_ > 0 ? std::optional(1 - squares_ / deviations_) : std::nullopt};
}

Regression::Regression(const Model& model) : Regression(model, summarize(model.network).back()) {}

Regression::Regression(const Model& model, const LayerSummary& output)
    : outputs_(output.shape.size()),
      time_factor_(output.time_factor),
      sample_steps_(model.network.input.steps),
      sequences_(model.network.input.takes_sequences()),
      forecasts_(model.network.input.signal.forecast.has_value()),
      region_(model, time_factor_),
      by_sample_(outputs_),
      by_step_(outputs_) {}

std::int64_t Regression::output_steps(std::int64_t input_steps) const {
  return (input_steps + time_factor_ - 1) / time_factor_;
}

void Regression::check(const Input& input) const {
  const std::int64_t given = std::ssize(input.values);
  // A sequence may be cut short, and the last steps of a forecast have no target.
  const bool has_rows = sequences_ && given % outputs_ == 0;
  if (!has_rows && given != outputs_ && given != outputs_ * output_steps(sample_steps_) &&
      given != outputs_ * output_steps(input.steps)) {
    throw InputError(
        fmt::format("{}: has {} values\n  Give {}, one for each output, or {} such rows.",
                    input.name, given, outputs_, output_steps(input.steps)));
  }
  if (output_steps(input.steps) > region_.start) return;
  throw InputError(fmt::format(
      "{}: {} steps are played, and the model's values count from step {} on\n  Raise --steps.",
      input.name, input.steps, region_.start * time_factor_));
}

void Regression::add(const Simulator& simulator, std::span<const Input> inputs, std::int64_t first,
                     std::int64_t last) {
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const std::vector<float>& targets = inputs[i].values;
    if (targets.empty()) continue;
    if (first == 0) check(inputs[i]);
    add_steps(simulator.output(i), targets, first / time_factor_);
    if (last < inputs[i].steps) continue;
    ++samples_;
    any_by_step_ = any_by_step_ || forecasts_ || std::ssize(targets) > outputs_;
    const std::vector<double> means = simulator.values(i);
    for (std::int64_t n = 0; n < outputs_; ++n) by_sample_[n].add(means[n], targets[n]);
  }
}

void Regression::add_steps(const Array& output, std::span<const float> targets,
                           std::int64_t first) {
  const std::int64_t rows = std::ssize(targets) / outputs_;
  for (std::int64_t t = 0; t < output.shape[0]; ++t) {
    const std::int64_t row = rows > 1 || forecasts_ ? first + t : 0;
    if (!region_.holds(first + t) || row >= rows) continue;
    for (std::int64_t n = 0; n < outputs_; ++n) {
      by_step_[n].add(output.values[t * outputs_ + n], targets[row * outputs_ + n]);
    }
  }
}

std::optional<RegressionScores> Regression::result() const {
  if (samples_ == 0) return std::nullopt;
  RegressionScores scores{.samples = samples_, .by_step = any_by_step_, .of_forecast = forecasts_};
  double r2_sum = 0;
  int varying = 0;
  for (const ErrorSums& sums : any_by_step_ ? by_step_ : by_sample_) {
    const RegressionError& error = scores.outputs.emplace_back(sums.result());
    scores.mean.mse += error.mse / static_cast<double>(outputs_);
    scores.mean.mae += error.mae / static_cast<double>(outputs_);
    r2_sum += error.r2.value_or(0);
    varying += error.r2 ? 1 : 0;
  }
  if (varying > 0) scores.mean.r2 = r2_sum / varying;
  return scores;
}

}  // namespace snn
