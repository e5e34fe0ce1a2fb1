// What a front end was given and what it made of that, and the answers at each step, for pictures.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "snn/evaluation.hpp"
#include "viz/activity.hpp"

namespace snn::viz {

/// The first few channels of a signal, as the extremes of each stretch of time.
class Waveform {
 public:
  /// Of the first `steps` steps.
  Waveform(const InputSpec& input, std::int64_t steps);

  /// The next rows of the signal.
  void add(std::span<const float> rows);

  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] int shown() const { return shown_; }
  [[nodiscard]] double steps_per_column() const { return steps_per_column_; }
  /// [columns, shown(), the lowest and the highest].
  [[nodiscard]] const std::vector<float>& extremes() const { return extremes_; }

 private:
  int channels_;
  int shown_;
  std::int64_t max_rows_;
  std::int64_t rows_per_column_;
  double steps_per_column_;
  std::int64_t rows_ = 0;
  std::vector<float> extremes_;
};

struct SignalTrace {
  Waveform waveform;
  std::optional<Activity> features{};  ///< Standardized. Empty if they are the signal or the input.
};

/// Plays `steps` of the input. Empty if its signal is not to be had: a sample keeps only the input,
/// and a signal that is not that input is read again from the file of the sample's name.
std::optional<SignalTrace> trace_signal(Input input, const InputSpec& spec, std::int64_t steps);

/// The answers of a run at up to a few thousand of its steps, and the truth.
struct Timeline {
  /// `answer` has step_predictions or step_values. A step of it is `time_factor` of the input.
  Timeline(const Answer& answer, int time_factor);

  bool classes;
  int width;            ///< The numbers of a point: a class, or the first few outputs.
  std::int64_t stride;  ///< The steps of the input for each point, which is the last of them.
  std::vector<float> answers;
  std::vector<float> truth;  ///< Empty if none is known, and NaN where a point has none.
  StepScore score;           ///< Of all steps.
};

}  // namespace snn::viz
