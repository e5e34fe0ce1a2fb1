#include "viz/scores.hpp"

#include <algorithm>
#include <cmath>

#include "core/recorded_time.hpp"
#include "sim/step_log.hpp"
#include "snn/classifier.hpp"

namespace snn::viz {
namespace {

constexpr int max_points = 4096;
constexpr int max_scores = 1 << 17;

}  // namespace

Scores::Scores(const Model& model, const LayerSummary& output, std::int64_t steps)
    : decoding_(model.decoding),
      input_(model.network.input),
      time_factor_(output.time_factor),
      dt_ms_(recorded_step_ms(model.network.input) * time_factor_),
      region_(model, time_factor_),
      stride_((steps - 1) / time_factor_ /
                  std::clamp(max_scores / output.shape.size(), 1, max_points) +
              1),
      now_(output.shape.size(), NAN) {}

double Scores::updated(double score, double x) const {
  const bool none = std::isnan(score);
  switch (decoding_) {
    case Decoding::sum:
      return none ? x : score + x;
    case Decoding::maximum:
      return std::fmax(score, x);
    case Decoding::first_spike:
      return none && x > 0 ? static_cast<double>(step_) * dt_ms_ : score;
    case Decoding::each_step:
      return x;
    case Decoding::values:
    case Decoding::softmax_sum:
      break;
  }
  if (is_forecast()) return x;
  if (!region_.holds(step_)) return score;
  return none ? x : score + (x - score) / static_cast<double>(step_ - region_.start + 1);
}

void Scores::add_steps(const Array& output) {
  const std::vector<float> values = decoding_ == Decoding::softmax_sum
                                        ? class_confidences(output, Confidence::softmax).values
                                        : in_series_units(output.values, input_);
  for (auto x = values.begin(); x != values.end();) {
    for (double& score : now_) score = updated(score, *x++);
    if (++step_ % stride_ == 0) points_.insert(points_.end(), now_.begin(), now_.end());
  }
}

void Scores::finish() {
  if (step_ % stride_ != 0 || step_ == 0) points_.insert(points_.end(), now_.begin(), now_.end());
}

std::span<const float> Scores::at(std::int64_t step) const {
  const std::int64_t point = std::min(step / stride(), std::ssize(points_) / outputs() - 1);
  return std::span(points_).subspan(point * outputs(), outputs());
}

}  // namespace snn::viz
