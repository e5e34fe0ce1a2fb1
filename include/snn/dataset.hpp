// Event files, and samples laid out for a network's input.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "snn/config.hpp"
#include "snn/spec.hpp"

namespace snn {

/// How often an output (counted in channel, row, column order) should fire in [start, stop).
struct CountTarget {
  int neuron = 0;
  std::int64_t start_us = 0;
  std::int64_t stop_us = 0;
  int count = 0;

  bool operator==(const CountTarget&) const = default;
};

struct Sample {
  std::string name{};
  std::vector<Spike> input{};  ///< In order of time; not yet binned or cut to length.
  int label = -1;              ///< -1 for none.
  bool has_target = false;     ///< Whether `target`, which may be empty, was given.
  std::vector<Spike> target{};
  std::vector<CountTarget> counts{};
  std::int64_t outside = 0;  ///< Events dropped because they lie outside the input's shape.
  /// For regression: a number for each output, in channel, row, column order, or such a row for
  /// each step.
  std::vector<float> values{};
};

struct Dataset {
  std::vector<Sample> train{};
  std::vector<Sample> validation{};
  std::vector<Sample> test{};
  std::vector<std::string> classes{};   ///< Names by label; may be empty.
  std::vector<std::string> warnings{};  ///< For the user, such as events that were dropped.
};

std::vector<Event> read_events(const std::filesystem::path& path);

/// Reads one recording for a network with this input.
Sample load_sample(const std::filesystem::path& path, const InputSpec& input);

/// Reads or generates every sample. Labels and targets are checked against `output`.
Dataset load_dataset(const DataSpec& data, const InputSpec& input, const Shape& output);

}  // namespace snn
