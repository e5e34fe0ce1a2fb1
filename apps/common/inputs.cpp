#include "apps/common/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string_view>
#include <utility>

#include "apps/common/classes.hpp"
#include "apps/common/inputs_set.hpp"
#include "apps/common/program.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/images/images.hpp"
#include "datasets/labelled.hpp"
#include "datasets/parallel.hpp"
#include "io/exchange/exchange.hpp"
#include "snn/checkpoint.hpp"
#include "snn/error.hpp"

namespace snn::app {
namespace {

struct Split {
  std::string_view name;
  std::vector<Sample> Dataset::* samples;
};
/// In the order in which they are fit to judge a model.
constexpr std::array<Split, 3> splits{
    {{"test", &Dataset::test}, {"validation", &Dataset::validation}, {"train", &Dataset::train}}};

bool is_present(const std::filesystem::path& name) {
  std::error_code ignored;
  return std::filesystem::exists(name, ignored);
}

/// The N of "test:N".
std::size_t index_in(const std::string& name, const Split& split, std::size_t size) {
  std::size_t index = 0;
  const char* last = name.data() + name.size();
  const auto [end, error] = std::from_chars(name.data() + split.name.size() + 1, last, index);
  if (error == std::errc{} && end == last && index < size) return index;
  throw InputError(
      fmt::format("{0}: no such sample\n  Give {1}:0 to {1}:{2}.", name, split.name, size - 1));
}

bool may_be_image(const std::string& name) {
  return suffix_of(name) == ".png" || suffix_of(name) == ".npy";
}

}  // namespace

namespace {

/// A flag that changes nothing must not look as if it had.
void refuse_idle_flags(const PlayOptions& options, const InputSpec& input) {
  const ImportOptions& given = options.import;
  const exchange::Format format = exchange::format_of(options.model);
  const auto require = [&](bool applies, std::string_view flag, std::string_view reason) {
    if (!applies)
      throw InputError(fmt::format("{} does not apply to {}: {}.\n  Leave it out.", flag,
                                   options.model.string(), reason));
  };
  require(given.dt_ms.value_or(input.dt_ms) == input.dt_ms, "--dt-ms", "it names its own step");
  require(given.input_shape.value_or(input.shape) == input.shape, "--input-shape",
          "it names its own input");
  require(!given.aligned || format == exchange::Format::net, "--aligned", "it is not a .net file");
  require(!given.unit || format == exchange::Format::nir, "--nir-unit", "it is not a NIR graph");
}

}  // namespace

Model open_model(const PlayOptions& options) {
  auto [model, notes] = import_model(options.model, options.import);
  refuse_idle_flags(options, model.network.input);
  for (const std::string& note : notes) print_note(note);
  model.network.input = options.input_flags.applied_to(model.network.input);
  return model;
}

bool is_pipe(const std::string& name) {
  std::error_code ignored;
  return name == "-" || std::filesystem::is_fifo(name, ignored);
}

Piece Input::take(int count) const {
  return frames ? Piece(frames->take(count)) : Piece(feed->take(count));
}

Piece Input::whole(double dt_ms) const {
  if (static_cast<double>(steps) * dt_ms * 1e3 > std::numeric_limits<std::uint32_t>::max()) {
    throw InputError(
        fmt::format("{}: only 71 minutes can be held at once\n  Pass a lower --steps.", name));
  }
  return take(static_cast<int>(steps));
}

int Input::longest_chunk() const {
  return feed ? feed->longest_chunk() : std::numeric_limits<int>::max();
}

void advance(Simulator& simulator, std::span<const Input> inputs, int steps) {
  std::vector<Sample> samples;
  std::vector<Array> frames;
  for (const Input& input : inputs) {
    if (input.frames) frames.push_back(input.frames->take(steps));
    if (input.feed) samples.push_back(input.feed->take(steps));
  }
  if (frames.empty()) {
    simulator.advance(samples, steps);
  } else {
    simulator.advance_frames(frames);
  }
}

InputReader::InputReader(PlayOptions options, const Model& model, bool whole)
    : options_(std::move(options)),
      network_(model.network),
      output_(summarize(network_).back().shape),
      to_the_end_(whole || (model.open_ended && !options_.steps)),
      classes_(model.classes) {
  for (const std::string& argument : options_.inputs) add(argument);
}

void InputReader::add(const std::string& argument) {
  if (is_pipe(argument)) {
    add_input(argument, nullptr);
    return;
  }
  if (!options_.frames) {
    if (add_from_own_data(argument)) return;
    const bool may_be_images = may_be_image(argument) || suffix_of(argument) == ".npz";
    const bool is_set = is_config(argument) || is_labelled_set(argument, options_.data);
    if ((is_set || may_be_images) && own_spec()) images_ = own_spec()->images;
    if (is_set || (images_ && suffix_of(argument) == ".npz")) {
      add_set(argument);
      return;
    }
  }
  add_input(argument, nullptr);
  if (!is_present(ItemPath(argument).file)) static_cast<void>(open_one(names_.size() - 1));
}

bool InputReader::add_from_own_data(const std::string& argument) {
  const auto* split =
      std::ranges::find(splits, argument.substr(0, argument.find(':')), &Split::name);
  if (split == splits.end() || is_file(argument)) return false;
  // A folder called "train" or "test" is common, and need not be data.
  if (is_folder(argument) && (!has_own_data() || (own_data(argument).*split->samples).empty())) {
    return false;
  }
  const std::vector<Sample>& samples = own_data(argument).*split->samples;
  if (samples.empty()) {
    throw InputError(fmt::format("{}: the model's data has no {} samples", argument, split->name));
  }
  if (argument != split->name) {
    add_input(argument, &samples[index_in(argument, *split, samples.size())]);
    return true;
  }
  if (is_folder(argument)) {
    print_note(fmt::format("{0}: playing the model's own data; ./{0} is the folder.", argument));
  }
  has_set_ = true;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    add_input(fmt::format("{}:{}", argument, i), &samples[i]);
  }
  return true;
}

void InputReader::add_set(const std::string& path) {
  has_set_ = true;
  sets_.push_back(read_set(path, {options_, network_, output_, images_, to_the_end_}, classes_));
  for (const Sample& sample : sets_.back()) add_input(sample.name, &sample);
}

void InputReader::add_input(std::string name, const Sample* sample) {
  names_.push_back(std::move(name));
  samples_.push_back(sample);
}

bool InputReader::has_own_data() {
  if (options_.frames || !own_spec()) return false;
  DataSpec data = *own_spec();
  if (data.generate) return true;
  if (!options_.data.empty()) move_data(data, options_.data);
  return is_still_there(data);
}

void InputReader::add_own_data() {
  const Dataset& data = own_data(options_.model);
  for (const Split& split : splits) {
    const std::vector<Sample>& samples = data.*split.samples;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      add_input(fmt::format("{}:{}", split.name, i), &samples[i]);
    }
    if (!samples.empty()) break;
  }
  has_set_ = true;
}

std::vector<Input> InputReader::open(std::size_t first, std::size_t count) const {
  std::vector<Input> inputs(std::min(count, names_.size() - std::min(first, names_.size())));
  for_each_in_parallel(inputs.size(), [&](std::size_t i) { inputs[i] = open_one(first + i); });
  return inputs;
}

Input InputReader::open_one(std::size_t index) const {
  const InputSpec& spec = network_.input;
  Input input{.name = names_[index]};
  if (const Sample* sample = samples_[index]) {
    input.label = sample->label;
    input.feed = std::make_unique<SpikeFeed>(*sample, spec);
  } else if (is_pipe(input.name)) {
    throw InputError(
        fmt::format("{}: only snn-sim plays a pipe\n  Save the events to a file.", input.name));
  } else if (options_.frames) {
    input.frames = std::make_unique<FrameFeed>(input.name, spec.shape);
  } else if (images_ && may_be_image(input.name)) {
    input.feed = std::make_unique<SpikeFeed>(load_image(input.name, *images_, spec), spec);
  } else {
    input.feed = std::make_unique<SpikeFeed>(input.name, spec);
  }
  input.steps = steps_of(input);
  return input;
}

std::int64_t InputReader::steps_of(const Input& input) const {
  const int usual = options_.steps.value_or(network_.input.steps);
  if (!to_the_end_) return usual;
  const std::int64_t steps =
      input.feed ? input.feed->steps() : input.frames->steps().value_or(usual);
  if (steps <= std::numeric_limits<int>::max()) return steps;
  // A clock that starts late would have years of silence played.
  throw InputError(
      fmt::format("{}: its last event is in step {}\n"
                  "  Pass --start first_event, or the right --time-unit.",
                  input.name, steps));
}

const std::optional<DataSpec>& InputReader::own_spec() {
  if (own_spec_) return *own_spec_;
  try {
    return own_spec_.emplace(load_checkpoint(options_.model).config.data);
  } catch (const InputError&) {  // It is a file of another tool.
    return own_spec_.emplace();
  }
}

const Dataset& InputReader::own_data(const std::string& argument) {
  if (own_data_) return *own_data_;
  if (!own_spec()) {
    throw InputError(
        fmt::format("{}: {} is not a checkpoint, so it names no data\n"
                    "  Give a data folder, a sample list or a config.",
                    argument, options_.model.string()));
  }
  try {
    Checkpoint checkpoint = load_checkpoint(options_.model);
    if (!options_.data.empty()) move_data(checkpoint.config.data, options_.data);
    Dataset data = load_dataset(checkpoint.config.data, network_.input, output_);
    require_same_classes(options_.model, checkpoint.classes, data.classes);
    return own_data_.emplace(std::move(data));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: cannot load the data that the model was trained on\n  {}",
                                 argument, error.what()));
  }
}

}  // namespace snn::app
