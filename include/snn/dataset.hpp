// Event files, and samples laid out for a network's input.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "snn/config.hpp"
#include "snn/spec.hpp"
#include "snn/spike_list.hpp"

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
  SpikeList input{};        ///< In order of time; not yet binned or cut to length.
  int label = -1;           ///< -1 for none.
  bool has_target = false;  ///< Whether `target`, which may be empty, was given.
  std::vector<Spike> target{};
  std::vector<CountTarget> counts{};
  std::int64_t outside = 0;  ///< Events dropped because they lie outside the input's shape.
  /// For regression: a number for each output, in channel, row, column order, or such a row for
  /// each step.
  std::vector<float> values{};
  int slice = 0;  ///< How many of the samples before it are slices of the same recording.
  /// In playback, the time from which those of `input` count. It lets them pass 71 minutes.
  std::int64_t start_us = 0;
  // load_sample() and make_sample() set these three. A data set has its own counts and warnings.
  std::int64_t filtered = 0;            ///< Events dropped by preprocessing.
  std::vector<std::string> warnings{};  ///< Of the file's reader.
  bool unit_assumed = false;            ///< Whether nothing confirms that times are microseconds.
};

/// What became of the events of input files: read + repeated = binned + merged + dropped().
struct EventCounts {
  std::int64_t read = 0;
  std::int64_t repeated = 0;  ///< Further uses, by clips or slices that overlap.
  std::int64_t binned = 0;
  std::int64_t merged = 0;  ///< Their input already had an event in that step.
  std::int64_t hot = 0;
  std::int64_t refractory = 0;
  std::int64_t cropped = 0;
  std::int64_t outside = 0;  ///< Beyond the input's shape.
  std::int64_t late = 0;     ///< After the last step of their sample.
  std::int64_t unused = 0;   ///< Before time 0, or in no clip or slice.

  [[nodiscard]] std::int64_t dropped() const {
    return hot + refractory + cropped + outside + late + unused;
  }
  bool operator==(const EventCounts&) const = default;
};

struct Dataset {
  std::vector<Sample> train{};
  std::vector<Sample> validation{};
  std::vector<Sample> test{};
  std::vector<std::string> classes{};   ///< Names by label; may be empty.
  std::vector<std::string> warnings{};  ///< For the user, such as events that were dropped.
  EventCounts events{};                 ///< Zero for generated data.
  bool from_cache = false;
};

/// The events of a file in any format, as it stores them. "FILE:ITEM" names one recording of a file
/// that holds several.
std::vector<Event> read_events(const std::filesystem::path& path);
std::vector<Event> read_events(const std::filesystem::path& path, const ReadOptions& options);

/// Reads one recording for a network with this input.
Sample load_sample(const std::filesystem::path& path, const InputSpec& input);
/// The same for events in memory, in any order. `name` stands for the file in messages.
Sample make_sample(std::span<const Event> events, const InputSpec& input,
                   const std::string& name = "events");

/// Reads or generates every sample. Labels and targets are checked against `output`.
Dataset load_dataset(const DataSpec& data, const InputSpec& input, const Shape& output);
/// The same, calling `poll` now and then on this thread. An exception from it ends the loading.
Dataset load_dataset(const DataSpec& data, const InputSpec& input, const Shape& output,
                     const std::function<void()>& poll);

/// Moves DataSpec::test_fraction and then validation_fraction of the training samples to those
/// splits, unless they have samples. load_dataset() has done so.
void hold_out(Dataset& dataset, const DataSpec& data);

}  // namespace snn
