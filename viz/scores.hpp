#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/step_labels.hpp"
#include "snn/simulator.hpp"

namespace snn::viz {

/// The answer that a model would give if its input ended after each step. By Model::decoding, a
/// score is a sum, a maximum, the time of the first spike in ms, a mean, a mean softmax or the
/// step's own output, which it also is for a forecast. NaN stands for none yet.
class Scores {
 public:
  /// `steps` are the input's. Long runs and wide outputs keep every stride()-th step, and the last.
  Scores(const Model& model, const LayerSummary& output, std::int64_t steps);

  /// The next steps of the network's output.
  void add_steps(const Array& output);
  void finish();

  [[nodiscard]] Decoding decoding() const { return decoding_; }
  [[nodiscard]] bool is_forecast() const { return input_.signal.forecast.has_value(); }
  [[nodiscard]] int outputs() const { return static_cast<int>(now_.size()); }
  /// In steps of the input.
  [[nodiscard]] std::int64_t stride() const { return stride_ * time_factor_; }
  /// [points, outputs].
  [[nodiscard]] const std::vector<float>& points() const { return points_; }
  /// The point that covers a step of the input.
  [[nodiscard]] std::span<const float> at(std::int64_t step) const;

 private:
  [[nodiscard]] double updated(double score, double x) const;

  Decoding decoding_;
  InputSpec input_;
  int time_factor_;
  double dt_ms_;
  ScoredRegion region_;  ///< Of a mean.
  std::int64_t stride_;
  std::int64_t step_ = 0;
  std::vector<double> now_;
  std::vector<float> points_;
};

}  // namespace snn::viz
