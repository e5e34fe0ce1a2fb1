// The summary of a whole set: scores, activity and energy.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/activity.hpp"
#include "analysis/scores.hpp"
#include "apps/common/inputs.hpp"

namespace snn::app {

/// Whether the options ask for one, or an input is a whole set.
bool wants_evaluation(const SimOptions& options, const InputReader& reader);

struct Summary {
  Activity activity;
  std::vector<std::int64_t> marks;  ///< The steps after which `scores` looks at the predictions.
  Scores scores;
  EnergyCosts costs;
  double dt_ms = 0;
  int outputs = 0;
  std::vector<std::string> classes;
};

/// Follows a simulator that has SimulatorOptions::count_spikes through its batches.
class Evaluation {
 public:
  Evaluation(const SimOptions& options, const Model& model, const InputReader& reader, int factor);

  /// A chunk must end at each of these steps.
  [[nodiscard]] const std::vector<std::int64_t>& marks() const { return summary_.marks; }
  /// `now` is the steps played since the reset.
  void after_chunk(const Simulator& simulator, std::span<const Input> inputs, std::int64_t now);
  [[nodiscard]] const Summary& summary() const { return summary_; }

 private:
  Summary summary_;
  bool classifies_;
  std::vector<std::vector<int>> predictions_;  ///< By sample of the batch, and by mark.
};

void print_summary(const Summary& summary, bool json);

}  // namespace snn::app
