// The answers of a model at each step of an input, and the truth beside them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/step_labels.hpp"
#include "snn/evaluation.hpp"

namespace snn {

/// Steps of the output, in the units of the series if the model forecasts one.
std::vector<float> in_series_units(std::vector<float> values, const InputSpec& input);

/// Follows one sample of a simulator. It keeps nothing unless the model has Decoding::each_step, or
/// is a regression on sequences.
class StepLog {
 public:
  /// The model must outlive this.
  explicit StepLog(const Model& model);

  /// Adds the last advance().
  void add(const Simulator& simulator, int sample);
  /// Moves the steps since the last call to the answer. `input` has their truth, and may be null.
  void move_to(Answer& answer, const Input* input);

 private:
  [[nodiscard]] std::vector<int> labels(const Input& input, std::int64_t steps) const;
  [[nodiscard]] std::vector<float> targets(const Input& input, std::int64_t steps) const;

  const Model* model_;
  std::int64_t outputs_ = 0;
  int time_factor_ = 1;
  ScoredRegion region_;
  std::int64_t first_ = 0;  ///< The first step of the output that is held.
  std::vector<int> predictions_;
  std::vector<float> values_;
};

}  // namespace snn
