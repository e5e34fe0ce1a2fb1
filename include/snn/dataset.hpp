// Event files, and samples laid out for a network's input.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "snn/array_view.hpp"
#include "snn/config.hpp"
#include "snn/numbers.hpp"
#include "snn/provenance.hpp"
#include "snn/spec.hpp"
#include "snn/spike_list.hpp"

namespace snn {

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

/// How often an output (counted in channel, row, column order) should fire in [start, stop).
struct CountTarget {
  int neuron = 0;
  std::int64_t start_us = 0;
  std::int64_t stop_us = 0;
  int count = 0;

  bool operator==(const CountTarget&) const = default;
};

/// How far a sound or a series has come through its front end.
struct Sequence {
  /// Whether Sample::numbers are features that wait for their standardization to be fitted.
  /// make_dataset() does so. Nothing else takes such a sample.
  bool unscaled = false;
  /// The input that has made the numbers, with all that was fitted. Null if they were made by hand.
  std::shared_ptr<const InputSpec> input{};
  double rate_hz = 0;                  ///< Of the signal; 0 if it is not known.
  std::vector<std::string> columns{};  ///< The headings of its channels, if they have any.
  /// The labels of its steps as the file has them, until a data set makes Sample::step_labels of
  /// them: the names of the classes, and for each step an index of these or -1.
  std::vector<std::string> classes{};
  std::vector<int> step_classes{};
  bool values_by_step =
      false;  ///< Whether Sample::values has a row for each step. A data set sets it.
  /// Of its channels, and then of Forecast::columns. Each is empty if the file states none.
  std::vector<std::string> units{};
  /// Of a forecast outside a data set: Sample::numbers, and the last steps, which have no target.
  Numbers to_end{};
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
  Segment segment{};    ///< What it was cut from. Samples of one recording are held out together.
  std::string group{};  ///< Such as a person. Samples of one group are held out together too.
  // load_sample() and make_sample() set these three. A data set has its own counts and warnings.
  std::int64_t filtered = 0;            ///< Events dropped by preprocessing.
  std::vector<std::string> warnings{};  ///< Of the file's reader.
  bool unit_assumed = false;            ///< Whether nothing confirms that times are microseconds.
  Numbers numbers{};                    ///< In place of `input`, if InputSpec::takes_numbers().
  /// In place of `label`: a label for each step of the input, or -1 for a step that has none.
  std::vector<int> step_labels{};
  Sequence sequence{};
  EventCounts framed{};  ///< Of the events that InputSpec::frames has counted.
};

/// The steps of a sample that count: InputSpec::steps, or fewer for a short sequence.
int sample_length(const Sample& sample, const InputSpec& input);

struct Dataset {
  std::vector<Sample> train{};
  std::vector<Sample> validation{};
  std::vector<Sample> test{};
  std::vector<std::string> classes{};   ///< Names by label; may be empty.
  std::vector<std::string> warnings{};  ///< For the user, such as events that were dropped.
  EventCounts events{};                 ///< Zero for generated data.
  bool from_cache = false;
  /// Whether hold_out() went by the samples' positions, and not by their segments and groups.
  bool by_position = false;
  /// Whether load_dataset() made it. If not, a checkpoint names no data, whatever its config did.
  bool from_config = false;
  /// What its samples were made for, if known. A Trainer refuses other preprocessing.
  std::optional<InputSpec> input{};

  static constexpr std::array<std::string_view, 3> split_names{"training", "validation", "test"};
  std::array<std::vector<Sample>*, 3> splits() { return {&train, &validation, &test}; }
  [[nodiscard]] std::array<const std::vector<Sample>*, 3> splits() const {
    return {&train, &validation, &test};
  }
};

/// The input with what was fitted to the data's sequences: the standardization, the sample rate and
/// the columns. A Trainer takes these by itself; a loop of your own needs them for its model.
/// Throws InputError if the samples were not all made by one front end, or not by this one.
InputSpec fitted_input(InputSpec input, const Dataset& data);

/// The events of a file in any format, as it stores them. "FILE:ITEM" names one recording of a file
/// that holds several.
std::vector<Event> read_events(const std::filesystem::path& path);
std::vector<Event> read_events(const std::filesystem::path& path, const ReadOptions& options);

/// Reads one recording, image, array or sequence for a network with this input.
Sample load_sample(const std::filesystem::path& path, const InputSpec& input);
/// The same for events in memory, in any order. `name` stands for the file in messages.
Sample make_sample(std::span<const Event> events, const InputSpec& input,
                   const std::string& name = "events");
/// The same for an image, an array or a signal on the host, as InputSpec::kind says. It copies the
/// numbers.
Sample sample_from_array(const ArrayView& array, const InputSpec& input,
                         const std::string& name = "array");

struct LoadOptions {
  /// The model that is to be scored on the data, or trained further. Classes are matched with its
  /// outputs by name, and each recording that it has seen stays in its split.
  const Model* model = nullptr;
  bool new_classes = false;      ///< Number the classes as the data has them, as a new task needs.
  std::function<void()> poll{};  ///< Called now and then on this thread. It may throw.
  int keep_steps = 0;  ///< Sequences are cut after so many steps, if InputSpec::steps are fewer.
};

/// Reads or generates every sample. Labels and targets are checked against `output`.
/// Throws InputError if a recording is in two splits, or if the model was trained on a held-out
/// one.
Dataset load_dataset(const DataSpec& data, const InputSpec& input, const Shape& output,
                     const LoadOptions& options = {});
/// The same, calling `poll` now and then on this thread. An exception from it ends the loading.
Dataset load_dataset(const DataSpec& data, const InputSpec& input, const Shape& output,
                     const std::function<void()>& poll);

/// Samples from memory, as make_dataset() takes them.
struct LabelledSamples {
  std::vector<Sample> samples{};
  /// Empty, or the class of each sample. Where a name is empty, Sample::label is used.
  std::vector<std::string> class_names{};
};

/// Does for the training, validation and test samples what load_dataset() does for files: it
/// numbers the classes, cuts slices, holds samples out and checks the splits. `classes` gives the
/// names by label; other names follow them in sorted order.
Dataset make_dataset(std::array<LabelledSamples, 3> splits, const std::vector<std::string>& classes,
                     const DataSpec& data, const InputSpec& input, const Shape& output,
                     const LoadOptions& options = {});

/// Moves DataSpec::test_fraction and then validation_fraction of the training samples to those
/// splits, unless they have samples. load_dataset() and make_dataset() have done so.
void hold_out(Dataset& dataset, const DataSpec& data);

}  // namespace snn
