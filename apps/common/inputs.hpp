// The MODEL and INPUT arguments of snn-sim and snn-model.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "apps/common/options.hpp"
#include "datasets/pipeline/feed.hpp"
#include "datasets/pipeline/frames.hpp"
#include "snn/simulator.hpp"

namespace snn::app {

/// The model, with the flags for events applied to its input. Prints what the import assumed.
Model open_model(const PlayOptions& options);

/// Whether it is "-", for standard input, or a named pipe. InputReader lists those, but does not
/// open them.
bool is_pipe(const std::string& name);

/// Some steps of an input: events or, with --frames, numbers.
using Piece = std::variant<Sample, Array>;

struct Input {
  std::string name;
  int label = -1;
  std::unique_ptr<SpikeFeed> feed{};  ///< One of these two is set.
  std::unique_ptr<FrameFeed> frames{};
  std::int64_t steps = 0;  ///< How many are to be played.

  /// The next `count` steps. Each step can be taken once; open the input again for more.
  [[nodiscard]] Piece take(int count) const;
  /// All the steps to be played. Throws InputError if they last over 71 minutes.
  [[nodiscard]] Piece whole(double dt_ms) const;
  /// The most steps to take at a time, if memory is to stay bounded.
  [[nodiscard]] int longest_chunk() const;
};

/// Plays the next `steps` steps of the inputs, side by side.
void advance(Simulator& simulator, std::span<const Input> inputs, int steps);

/// Expands the INPUT arguments into single inputs, and opens those. An argument is
///   - an event file, an image or, with --frames, an array of numbers;
///   - "train", "validation" or "test" of the data that the model was trained on, or "test:N";
///   - a labelled set: a folder, an archive, a list or a config.
class InputReader {
 public:
  /// `model` is from open_model(). With `whole`, or if neither the model nor --steps gives a
  /// length, each input is played to its end. Throws InputError for an argument that names nothing.
  /// Loads the sets, but reads no single file yet.
  InputReader(PlayOptions options, const Model& model, bool whole = false);

  /// Whether the model names its data and that is still there. Reads no sample.
  [[nodiscard]] bool has_own_data();
  /// Adds the test samples of that data or, if it has none, the validation or training samples.
  void add_own_data();

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// -1 for none.
  [[nodiscard]] int label(std::size_t index) const {
    return samples_[index] != nullptr ? samples_[index]->label : -1;
  }
  /// Whether an argument stood for a whole split or set.
  [[nodiscard]] bool has_set() const { return has_set_; }
  /// Whether the inputs differ in length, so that they must be played one by one.
  [[nodiscard]] bool to_the_end() const { return to_the_end_; }
  /// The model's names for the labels or, if it has none, those of the set. May be empty.
  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }

  /// Up to `count` inputs from `first` on. Reads files in parallel; of several errors, the first
  /// input's is thrown.
  [[nodiscard]] std::vector<Input> open(std::size_t first, std::size_t count) const;

 private:
  void add(const std::string& argument);
  bool add_from_own_data(const std::string& argument);
  void add_set(const std::string& path);
  void add_input(std::string name, const Sample* sample);
  [[nodiscard]] Input open_one(std::size_t index) const;
  [[nodiscard]] std::int64_t steps_of(const Input& input) const;
  /// Empty unless the model is a checkpoint.
  const std::optional<DataSpec>& own_spec();
  const Dataset& own_data(const std::string& argument);

  PlayOptions options_;
  NetworkSpec network_;
  Shape output_;
  bool to_the_end_;
  std::vector<std::string> classes_;
  std::optional<std::optional<DataSpec>> own_spec_;
  std::optional<ImageSpec> images_;
  std::optional<Dataset> own_data_;
  std::vector<std::vector<Sample>> sets_;
  std::vector<std::string> names_;
  std::vector<const Sample*> samples_;  ///< For each name; null for a file.
  bool has_set_ = false;
};

}  // namespace snn::app
