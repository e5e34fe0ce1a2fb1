// What is played through a model: recordings of any length, sets of them, and live streams.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "snn/simulator.hpp"

namespace snn {

/// Bytes that may still be on their way, as from a pipe or a camera.
struct ByteSource {
  std::string name;
  /// Waits for some, and returns how many it put in the buffer: 0 only at the end.
  std::function<std::size_t(std::span<char>)> read;
};

/// One input, handed over chunk by chunk in bounded memory.
class Input {
 public:
  Input(const Sample& sample, const InputSpec& spec);
  /// A file of what `spec` takes or, with `frames`, a `.npy` array that is played as it is.
  Input(const std::filesystem::path& file, const InputSpec& spec, bool frames = false);
  Input(const ByteSource& frames, const InputSpec& spec);
  Input(Input&& other) noexcept;
  Input& operator=(Input&& other) noexcept;
  ~Input();

  /// The next `count` steps, for Simulator::advance() or advance_frames(). Each comes once.
  std::variant<Sample, Array> take(int count);
  /// The most steps to take at a time, if memory is to stay bounded.
  [[nodiscard]] int longest_chunk() const;
  /// The steps up to its last event or frame. Empty for one frame that is held.
  [[nodiscard]] std::optional<std::int64_t> length() const;
  [[nodiscard]] bool is_frames() const;
  /// The name of its file or sample, whatever `name` has become.
  [[nodiscard]] const std::string& source() const;
  /// Events that have not been taken count as late.
  [[nodiscard]] EventCounts counts() const;
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// Throws InputError if `steps` is over max_played_steps, or if it has events and all of them
  /// miss both those steps and a sample of the usual length. Inputs::open() has called this.
  void check_playable() const;
  /// Makes `step_labels` of the labels that a series has in its file, by a model's names for its
  /// outputs. Throws InputError for one that is no output's. Inputs::open() has called this.
  void label_steps(const std::vector<std::string>& classes, int outputs);

  std::string name;
  int label = -1;
  std::vector<float> values;  ///< The targets of a regression, as in Sample::values.
  std::vector<int> step_labels;
  /// How many are to be played: at first InputSpec::steps, or fewer of a short sequence.
  std::int64_t steps = 0;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Plays the next `steps` steps of the inputs, side by side.
void advance(Simulator& simulator, std::span<Input> inputs, int steps);

struct InputOptions {
  /// Default: the model's sample length or, without one, `whole`. A sequence may end sooner.
  std::optional<int> steps{};
  bool whole = false;                  ///< Play each input to its end.
  bool frames = false;                 ///< Files are arrays that reach the first layer as they are.
  std::filesystem::path model_file{};  ///< If it is a checkpoint, it names the model's own data.
  std::filesystem::path data{};        ///< Where the data is now, if it has moved.
  std::function<InputSpec(InputSpec)> adjust{};    ///< Changes how a config's files are read.
  std::function<void(const std::string&)> note{};  ///< Is told what was chosen, and warnings.
};

/// A list of inputs, each of which can be opened any number of times.
class Inputs {
 public:
  /// A name is a file; a labelled set (a folder, an archive, a list or a config); or "train",
  /// "validation", "test" or "test:N" of the model's own data. Sets are loaded at once.
  Inputs(const Model& model, const std::vector<std::string>& names, InputOptions options = {});
  /// The samples must outlive this.
  Inputs(const Model& model, std::span<const Sample> samples, InputOptions options = {});
  Inputs(Inputs&& other) noexcept;
  Inputs& operator=(Inputs&& other) noexcept;
  ~Inputs();

  /// Adds the test samples of the model's own data or, without any, its validation or training
  /// samples. False if it names no data, or that is gone.
  bool add_own_data();

  [[nodiscard]] const std::vector<std::string>& names() const;
  [[nodiscard]] int label(std::size_t index) const;
  /// The model's names for the labels or, if it has none, those of the set. May be empty.
  [[nodiscard]] const std::vector<std::string>& classes() const;
  /// How many of the samples of its sets the model is known to have been trained on.
  [[nodiscard]] std::int64_t trained_on() const;
  /// Whether a name stood for a whole split or set.
  [[nodiscard]] bool has_set() const;
  /// Whether any input was looked for in InputOptions::data.
  [[nodiscard]] bool uses_data_folder() const;
  /// As given, but `whole` is also set if nothing names a length.
  [[nodiscard]] const InputOptions& options() const;

  [[nodiscard]] Input open(std::size_t index) const;
  /// Up to `count` from `first` on, read in parallel.
  [[nodiscard]] std::vector<Input> open(std::size_t first, std::size_t count) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Whether it is "-", for standard input, or a named pipe. Inputs lists those, and only
/// play_windows() opens them.
bool is_pipe(const std::string& name);

/// Events that arrive as they happen. Steps are complete once an event beyond them has arrived.
class LiveInput {
 public:
  /// `format` is a suffix, such as "bs2". Without one, the source's name or its content decides.
  LiveInput(const ByteSource& source, const InputSpec& spec, const std::string& format = {});
  LiveInput(LiveInput&& other) noexcept;
  LiveInput& operator=(LiveInput&& other) noexcept;
  ~LiveInput();

  /// Waits for the next `steps` steps, and returns how many there are: fewer at the end. Those
  /// gathered before must have been taken.
  int gather(int steps);
  Sample take(int steps);

  /// Here the late events are those that arrived after their step had been gathered.
  [[nodiscard]] const EventCounts& counts() const;
  /// Events that came after a later one, but in time to be played.
  [[nodiscard]] std::int64_t reordered() const;
  /// How long after time 0 the first event is, once one has arrived.
  [[nodiscard]] std::optional<std::int64_t> first_us() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// A sound or a series that arrives as it happens, through the front end of a model.
class LiveSignal {
 public:
  /// The bytes are WAV, FLAC or lines of text or, with the `format` "s16" or "f32", bare
  /// little-endian samples at the model's rate.
  LiveSignal(const ByteSource& source, const InputSpec& spec, const std::string& format = {});
  LiveSignal(LiveSignal&& other) noexcept;
  LiveSignal& operator=(LiveSignal&& other) noexcept;
  ~LiveSignal();

  /// Waits for the next `steps` steps, and returns how many there are: fewer at the end.
  int gather(int steps);
  /// For Simulator::advance_frames().
  Array take(int steps);
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace snn
