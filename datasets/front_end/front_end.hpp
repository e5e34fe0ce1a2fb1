// From a signal to the input of a network, in two stages. Each takes its rows in pieces of any
// size with the same result, so that training and a stream agree. A row is the channels of one
// instant, or the features of one step.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/recorded_time.hpp"
#include "snn/input_spec.hpp"
#include "snn/numbers.hpp"

namespace snn {

/// The channels that a signal must have for this input.
int signal_channels(const InputSpec& input);
/// The features of each step, before the coding.
int feature_count(const InputSpec& input);
/// The rows of the signal in each step, which need not be whole: 1 if there are no features.
double rows_per_step(const InputSpec& input);

struct FrontEndProblem {
  std::string key;  ///< Such as "input.high_hz".
  std::string problem;
};

/// The first setting that does not go with the others. Those that depend on the sample rate are
/// checked once it is known. FeatureExtractor and Encoder throw InputError for any of them.
std::optional<FrontEndProblem> find_front_end_problem(const InputSpec& input);

/// Turns a signal at FrontEnd::rate_hz into features.
class FeatureExtractor {
 public:
  explicit FeatureExtractor(const InputSpec& input);
  FeatureExtractor(FeatureExtractor&& other) noexcept;
  FeatureExtractor& operator=(FeatureExtractor&& other) noexcept;
  ~FeatureExtractor();

  /// Appends the steps that these rows complete.
  void push(std::span<const float> signal, std::vector<float>& features);
  /// Appends those that are left at the end of the signal.
  void finish(std::vector<float>& features);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Standardizes features by InputSpec::mean and deviation, and codes them as rows of the input.
class Encoder {
 public:
  explicit Encoder(const InputSpec& input);
  Encoder(Encoder&& other) noexcept;
  Encoder& operator=(Encoder&& other) noexcept;
  ~Encoder();

  /// Appends a step for each row. Latency coding throws InputError at a second row.
  void push(std::span<const float> features, std::vector<float>& input);
  /// A series of only one row is held for InputSpec::steps steps: this appends the rest of them.
  void finish(std::vector<float>& input);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// What an Encoder makes of all the features of a sample, which has at least one row.
Numbers encode(std::span<const float> features, const InputSpec& input);

}  // namespace snn
