// Seeded random networks with their samples, and comparisons of what they compute.
#pragma once

#include "snn/device.hpp"
#include "tests/engine/harness.hpp"

namespace snn::test {

struct Trial {
  NetworkSpec spec;
  LossSpec loss;
  std::vector<Sample> samples;
  double rate_weight = 0;
  bool optimize = true;  ///< See GraphOptions.

  /// A chain of SLAYER's layers, of Loihi's neurons or SRM.
  Trial(int seed, bool integer);
  /// A graph of every kind of layer and neuron, of fixed-point models or of floating-point ones.
  static Trial graph(int seed, bool integer);
};

struct Outcome {
  double loss;
  std::vector<float> output;
  Parameters gradients;
};

/// With a `chunk`, by recomputation.
Outcome train_once(const Trial& trial, const std::shared_ptr<Backend>& backend, bool mixed,
                   double density, int chunk = 0);
void expect_same(const Outcome& actual, const Outcome& expected, double tolerance,
                 double output_tolerance = 0);

/// The voltages of the last layer, for the last sample.
std::vector<float> play(const Model& model, const std::vector<Sample>& samples,
                        const Device& device, int chunk);

}  // namespace snn::test
