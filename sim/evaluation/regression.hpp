// How close a regression came to the values of its samples.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/step_labels.hpp"
#include "snn/evaluation.hpp"

namespace snn {

/// The errors of one output.
class ErrorSums {
 public:
  void add(double answer, double target);
  [[nodiscard]] RegressionError result() const;

 private:
  double count_ = 0;
  double squares_ = 0;
  double magnitudes_ = 0;
  // Of the targets, by Welford's method, so that a large offset costs no digits.
  double mean_ = 0;
  double deviations_ = 0;
};

/// Scores what the mse loss does: each output's mean over the model's region or, if any sample has
/// values for each step, its every step there.
class Regression {
 public:
  explicit Regression(const Model& model);

  /// Adds the steps of the input from `first` to before `last`, which have just been played.
  void add(const Simulator& simulator, std::span<const Input> inputs, std::int64_t first,
           std::int64_t last);
  /// Empty if no sample had values.
  [[nodiscard]] std::optional<RegressionScores> result() const;

 private:
  Regression(const Model& model, const LayerSummary& output);

  [[nodiscard]] std::int64_t output_steps(std::int64_t input_steps) const;
  void check(const Input& input) const;
  void add_steps(const Array& output, std::span<const float> targets, std::int64_t first);

  std::int64_t outputs_;
  int time_factor_;
  std::int64_t sample_steps_;
  bool sequences_;
  bool forecasts_;
  ScoredRegion region_;
  std::int64_t samples_ = 0;
  bool any_by_step_ = false;
  std::vector<ErrorSums> by_sample_;
  std::vector<ErrorSums> by_step_;
};

}  // namespace snn
