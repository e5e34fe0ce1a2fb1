// From a signal to the input of a network, in two stages. Each takes its rows in pieces of any
// size with the same result, so that training and a stream agree. A row is the channels of one
// instant, or the features of one step.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "snn/input_spec.hpp"

namespace snn {

/// The channels that a signal must have for this input.
int signal_channels(const InputSpec& input);
/// The features of each step, before the coding.
int feature_count(const InputSpec& input);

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

  void push(std::span<const float> features, std::vector<float>& input);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace snn
