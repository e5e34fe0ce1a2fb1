#include "sim/step_log.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace snn {

std::vector<float> in_series_units(std::vector<float> values, const InputSpec& input) {
  if (!input.signal.forecast) return values;
  const std::vector<double>& mean = input.signal.forecast->mean;
  const std::vector<double>& deviation = input.signal.forecast->deviation;
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] =
        static_cast<float>(values[i] * (deviation.empty() ? 1 : deviation[i % deviation.size()]) +
                           (mean.empty() ? 0 : mean[i % mean.size()]));
  }
  return values;
}

StepLog::StepLog(const Model& model) : model_(&model) {
  const LayerSummary output = summarize(model.network).back();
  outputs_ = output.shape.size();
  time_factor_ = output.time_factor;
  region_ = {model, time_factor_};
}

void StepLog::add(const Simulator& simulator, int sample) {
  const InputSpec& input = model_->network.input;
  if (model_->decoding == Decoding::each_step) {
    const std::vector<int> classes = predicted_classes(simulator.output(sample));
    predictions_.insert(predictions_.end(), classes.begin(), classes.end());
  } else if (model_->decoding == Decoding::values && input.takes_sequences()) {
    const std::vector<float> rows = in_series_units(simulator.output(sample).values, input);
    values_.insert(values_.end(), rows.begin(), rows.end());
  }
}

std::vector<int> StepLog::labels(const Input& input, std::int64_t steps) const {
  if (input.step_labels.empty() && input.label < 0) return {};
  std::vector<int> all;
  for (std::int64_t step = first_; step < first_ + steps; ++step) {
    all.push_back(region_.holds(step) ? label_of_step(input.step_labels, input.label, step,
                                                      time_factor_, input.steps)
                                      : -1);
  }
  return all;
}

std::vector<float> StepLog::targets(const Input& input, std::int64_t steps) const {
  const std::int64_t rows = std::ssize(input.values) / outputs_;
  if (rows == 0 || (rows == 1 && !model_->network.input.signal.forecast)) return {};
  std::vector<float> all(steps * outputs_, NAN);
  for (std::int64_t step = first_; step < std::min(first_ + steps, rows); ++step) {
    if (!region_.holds(step)) continue;
    std::copy_n(&input.values[step * outputs_], outputs_, &all[(step - first_) * outputs_]);
  }
  return in_series_units(std::move(all), model_->network.input);
}

void StepLog::move_to(Answer& answer, const Input* input) {
  const std::int64_t steps = std::ssize(predictions_) + std::ssize(values_) / outputs_;
  if (input != nullptr && !predictions_.empty()) answer.step_labels = labels(*input, steps);
  if (input != nullptr && !values_.empty()) answer.step_targets = targets(*input, steps);
  if (model_->network.input.signal.forecast && !values_.empty())
    answer.values.assign(values_.end() - outputs_, values_.end());
  answer.step_predictions = std::exchange(predictions_, {});
  answer.step_values = std::exchange(values_, {});
  first_ += steps;
}

StepScore step_score(const Answer& answer) {
  StepScore score;
  for (std::size_t i = 0; i < answer.step_labels.size(); ++i) {
    if (answer.step_labels[i] < 0) continue;
    ++score.steps;
    score.correct += answer.step_predictions.at(i) == answer.step_labels[i] ? 1 : 0;
  }
  double squares = 0;
  std::int64_t count = 0;
  for (std::size_t i = 0; i < answer.step_targets.size(); ++i) {
    if (std::isnan(answer.step_targets[i])) continue;
    squares += std::pow(1.0 * answer.step_values.at(i) - answer.step_targets[i], 2);
    ++count;
  }
  if (count == 0) return score;
  return {.steps = count / std::ssize(answer.counts),
          .rmse = std::sqrt(squares / static_cast<double>(count))};
}

}  // namespace snn
