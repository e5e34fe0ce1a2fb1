// From the rows of a sound or a series to the input of a network.
#pragma once

#include <cstdint>

#include "deploy/c/runtime/features.hpp"
#include "deploy/c/runtime/signals.hpp"

namespace snn::embedded {

/// In the order of the library's Coding.
enum class Code : std::uint8_t { direct, delta, rate, latency };

/// Standardizes features and codes them.
struct Coder {
  Code code;
  front_end::CodingRule rule;
  int count;  ///< Of the features.
  const float* means;
  const float* deviations;
  Layout layout;
  float* states;  ///< Of delta and rate coding, for each feature.

  /// `input` is still zero.
  void write(const float* features, Index step, const Row<float>& input) const {
    for (int i = 0; i < count; ++i) {
      const float x = coded((features[i] - means[i]) / deviations[i], i, step);
      const bool falls = code == Code::delta && x < 0;
      input.set(layout.stored(falls ? count + i : i), falls ? -x : x);
    }
    if (code == Code::latency && input.size > count && step == 0)
      input.set(layout.stored(count), 1);
  }

  [[nodiscard]] float coded(float z, int feature, Index step) const {
    if (code == Code::delta) return rule.delta(z, states[feature]);
    if (code == Code::latency) return rule.latency(z, step);
    if (code == Code::direct) return z;
    if (step == 0) states[feature] = front_end::CodingRule::first_owed;
    return rule.rate(z, states[feature]);
  }
};

/// How far the present step has come.
struct Progress {
  int taken;
  int rows;
};

template <class Features>
struct FrontEnd {
  Features features;
  Coder coder;
  double rows_per_step;
  int held_steps;  ///< The length of a sample of one row.
  float* latest;   ///< The features of the last step.
  Progress* progress;

  /// Returns whether the row completes step `step`, whose input it has then written.
  [[nodiscard]] bool push(const float* row, Index step, const Row<float>& input) const {
    if (progress->taken == 0)
      progress->rows = static_cast<int>(front_end::rows_of_step(step, rows_per_step));
    features.add(row, latest);
    if (++progress->taken < progress->rows) return false;
    progress->taken = 0;
    features.end_step(progress->rows, latest);
    coder.write(latest, step, input);
    return true;
  }
};

}  // namespace snn::embedded
