#include "io/inputs/sets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>

#include "core/count_text.hpp"
#include "core/text.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/labelled.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// Only its data is wanted, so a config need not have layers.
Config read_config(const std::string& path, const SetReading& reading) {
  ConfigOverrides overrides{.data = reading.options.data,
                            .network = [&](const InputSpec&) { return reading.network; }};
  try {
    return load_config(path, overrides);
  } catch (const InputError& error) {
    // SLAYER's dialect takes no `network`, and its examples keep their layers in Python.
    if (std::string_view(error.what()).find("layer: missing") == std::string_view::npos) throw;
  }
  overrides.set = {fmt::format("layer=[{{dim: {}}}, {{dim: {}}}]",
                               reading.network.input.shape.size(), reading.output.size())};
  return load_config(path, overrides);
}

/// `part` becomes the name of what was chosen in a folder that has no usual splits.
Dataset load(const std::string& path, const SetReading& reading, std::string& part) {
  const InputOptions& options = reading.options;
  InputSpec input = reading.network.input;
  DataSpec data;
  if (is_config(path)) {
    const Config config = read_config(path, reading);
    data = config.data;
    // The config says how its files are read; the model, how time is binned.
    input.read = config.network.input.read;
    input.preprocess = config.network.input.preprocess;
    input.merge_polarity = config.network.input.merge_polarity;
    input = options.adjust(input);
  } else {
    data = describe_set(path, options.data, reading.images);
    if (!data.train.source.empty() && data.train.source.is_relative()) part = data.train.source;
  }
  // Recordings are never cut to length, but the checks for late events go by it.
  if (!data.generate && !data.images && !data.slice) {
    input.steps = options.whole ? std::numeric_limits<int>::max()
                                : std::max(input.steps, options.steps.value_or(0));
  }
  return load_for_scoring(data, input, reading.output);
}

/// A set numbers the classes that it has in the order of their names, and may lack some.
void relabel(const std::string& path, std::vector<Sample>& samples,
             const std::vector<std::string>& found, const std::vector<std::string>& known) {
  for (Sample& sample : samples) {
    if (sample.label < 0 || sample.label >= std::ssize(found)) continue;
    const std::string& name = found[sample.label];
    auto same = std::ranges::find(known, name);
    if (same == known.end()) same = std::ranges::find(known, lower_case(name), lower_case);
    if (same == known.end()) {
      throw InputError(
          fmt::format("{}: has the class \"{}\", which the model does not know\n"
                      "  Name each class as one of: {}.",
                      path, name, fmt::join(known, ", ")));
    }
    sample.label = static_cast<int>(same - known.begin());
  }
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

}  // namespace

bool is_config(const std::string& path) {
  return suffix_of(path) == ".yaml" || suffix_of(path) == ".yml";
}

std::vector<Sample> read_set(const std::string& path, const SetReading& reading,
                             std::vector<std::string>& classes) {
  std::string part = "all of it";
  Dataset data = load(path, reading, part);
  std::vector<Sample> samples = std::move(data.test);
  if (samples.empty()) {
    samples = std::move(data.train);
    std::ranges::move(data.validation, std::back_inserter(samples));
  } else {
    part = "its test split";
  }
  reading.options.note(
      fmt::format("{}: playing {}, {}.", path, part, count_of(std::ssize(samples), "sample")));
  for (const std::string& warning : data.warnings) reading.options.note("Warning: " + warning);
  if (classes.empty() && !data.classes.empty() &&
      std::ssize(data.classes) != reading.output.size()) {
    reading.options.note(
        fmt::format("Warning: {}: the model does not name its {} outputs, so the {} classes are "
                    "numbered in the order of their names, which may not be the model's.",
                    path, reading.output.size(), data.classes.size()));
  }
  if (classes.empty()) classes = data.classes;
  relabel(path, samples, data.classes, classes);
  number_repeats(samples);
  return samples;
}

void move_data(DataSpec& data, const std::filesystem::path& folder) {
  if (data.generate) {
    throw InputError("--data does not apply: this model's data is generated. Leave it out.");
  }
  data.path = std::filesystem::absolute(folder);
  for (SplitSpec* split : {&data.train, &data.validation, &data.test}) {
    const std::filesystem::path name = split->source.filename();
    const bool is_there = is_file(data.path / name) || is_folder(data.path / name);
    if (split->source.is_absolute() && !name.empty() && is_there) split->source = name;
  }
}

}  // namespace snn
