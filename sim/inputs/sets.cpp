#include "sim/inputs/sets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>

#include "core/slices.hpp"
#include "core/text.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/labelled.hpp"
#include "datasets/listing/layout.hpp"
#include "datasets/listing/pattern.hpp"
#include "datasets/splits/leaks.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"
#include "snn/start.hpp"

namespace snn {
namespace {

/// Only its data is wanted, so a config need not have layers.
Config read_config(const std::string& path, const SetReading& reading) {
  ConfigOverrides overrides{.data = reading.options.data,
                            .network = [&](const InputSpec&) { return reading.model.network; }};
  try {
    return load_config(path, overrides);
  } catch (const InputError& error) {
    // SLAYER's dialect takes no `network`, and its examples keep their layers in Python.
    if (std::string_view(error.what()).find("layer: missing") == std::string_view::npos) throw;
  }
  overrides.set = {fmt::format("layer=[{{dim: {}}}, {{dim: {}}}]",
                               reading.model.network.input.shape.size(), reading.output.size())};
  return load_config(path, overrides);
}

/// Whether a file in the folder has a name that a pattern with a label can read.
bool is_named_by(const std::string& pattern, const std::filesystem::path& folder) {
  if (pattern.empty() || !is_folder(folder)) return false;
  const NamePattern names(pattern);
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator file(folder, error);
       names.has("label") && !error && file != end(file); file.increment(error)) {
    if (is_file(file->path()) && names.match(file->path())) return true;
  }
  return false;
}

/// `part` becomes the name of what was chosen in a folder that has no usual splits.
Dataset load(const std::string& path, const SetReading& reading, std::string& part) {
  const InputOptions& options = reading.options;
  InputSpec input = reading.model.network.input;
  DataSpec data;
  if (is_config(path)) {
    Config config = read_config(path, reading);
    data = config.data;
    InputSpec& own = config.network.input;
    own.shape = input.shape;
    config.input_keys.emplace_back("dt_ms");  // Only the model's step and length are used.
    keep_preprocessing(config, reading.model);
    input.read = own.read;
    input.preprocess = own.preprocess;
    input.merge_polarity = own.merge_polarity;
    if (own.kind == input.kind && own.takes_numbers()) {
      input.resize_from = own.resize_from;
      input.fit = own.fit;
      input.axes = own.axes;
    }
    if (own.kind == input.kind && own.signal != SignalSpec{}) {
      // Where the signal is in the files may differ. What the outputs mean may not.
      own.signal.forecast = input.signal.forecast;
      input.signal = own.signal;
    }
    input = options.adjust(input);
  } else if (is_named_by(reading.pattern, path)) {
    data = {.path = std::filesystem::absolute(path), .pattern = reading.pattern};
  } else {
    data = describe_set(path, options.data, reading.images, input);
    if (!data.train.source.empty() && data.train.source.is_relative()) part = data.train.source;
  }
  note_slices(path, data, options);
  data = sliced_as(std::move(data), reading.model);
  return load_for_scoring(data, input_for_playing(input, data, options), reading.output,
                          reading.model, steps_to_keep(options));
}

/// Such as "test100.txt" or "day2/validation".
bool is_called_held_out(const std::filesystem::path& path) {
  const std::string name = (path.has_filename() ? path : path.parent_path()).filename();
  return split_named(name).value_or(0) != 0 || lower_case(name).starts_with("test");
}

/// Clips and slices of one recording become NAME#0, NAME#1 and so on.
void number_repeats(std::vector<Sample>& samples) {
  std::map<std::string, int> uses;
  std::map<std::string, int> seen;
  for (const Sample& sample : samples) ++uses[sample.name];
  for (Sample& sample : samples) {
    if (uses[sample.name] > 1) sample.name += fmt::format("#{}", seen[sample.name]++);
  }
}

/// A SLAYER config keeps its lists outside the data's folder. They are looked up by file name.
void move_data(DataSpec& data, const std::filesystem::path& folder) {
  if (data.generate) {
    throw InputError("--data does not apply: this model's data is generated. Leave it out.");
  }
  const std::filesystem::path before = std::exchange(data.path, std::filesystem::absolute(folder));
  const auto is_there = [](const std::filesystem::path& path) {
    return is_file(path) || is_folder(path);
  };
  for (SplitSpec* split : {&data.train, &data.validation, &data.test}) {
    std::filesystem::path& source = split->source;
    if (source.empty() ||
        (source.is_relative() && (*source.begin() != ".." || is_there(data.path / source))))
      continue;
    source = is_there(data.path / source.filename()) ? source.filename() : before / source;
  }
}

}  // namespace

int steps_to_keep(const InputOptions& options) {
  return options.whole ? std::numeric_limits<int>::max() : options.steps.value_or(0);
}

void note_slices(const std::string& name, const DataSpec& data, const InputOptions& options) {
  if (!options.whole || !data.slice) return;
  options.note(fmt::format(
      "Warning: {}: its samples are slices, and stay so with --whole. To play whole recordings, "
      "give their files or their folder.",
      name));
}

InputSpec input_for_playing(InputSpec input, const DataSpec& data, const InputOptions& options) {
  if (data.generate || data.images || data.slice || input.frames != Framing::none) return input;
  if (input.takes_sequences()) return input;  // A coding may depend on the steps of a sample.
  input.steps = std::max(input.steps, steps_to_keep(options));
  return input;
}

bool is_config(const std::string& path) {
  return suffix_of(path) == ".yaml" || suffix_of(path) == ".yml";
}

Dataset read_set(const std::string& path, const SetReading& reading) {
  std::string part = "all of it";
  Dataset data = load(path, reading, part);
  const bool held_out = !data.test.empty() || is_called_held_out(path) || is_called_held_out(part);
  if (data.test.empty()) {
    data.test = std::exchange(data.train, {});
    std::ranges::move(data.validation, std::back_inserter(data.test));
  } else {
    part = "its test split";
  }
  if (held_out) require_held_out(reading.model.provenance, data.test, 2);
  reading.options.note(fmt::format("{}: playing {}, {}.", path, part,
                                   format_count(std::ssize(data.test), "sample")));
  for (const std::string& warning : data.warnings) reading.options.note("Warning: " + warning);
  number_repeats(data.test);
  return {.test = std::move(data.test), .classes = std::move(data.classes)};
}

DataSpec find_own_data(const std::filesystem::path& checkpoint, DataSpec stored,
                       const InputSpec& input, const std::filesystem::path& moved_to) {
  if (!moved_to.empty()) {
    move_data(stored, moved_to);
    return stored;
  }
  const std::filesystem::path beside = checkpoint.parent_path() / "config.yaml";
  if (stored.generate || stored.path.empty() || !is_file(beside) || is_still_there(stored, input))
    return stored;
  const DataSpec run = load_config(beside).data;
  if (run.path.filename() == stored.path.filename()) {
    stored.path = run.path;
    stored.train = run.train;
    stored.validation = run.validation;
    stored.test = run.test;
  }
  return stored;
}

}  // namespace snn
