#include "snn/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>
#include <utility>

#include "datasets/files/paths.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/labelled.hpp"
#include "datasets/numbers/samples.hpp"
#include "datasets/parallel.hpp"
#include "datasets/sources.hpp"
#include "datasets/splits/leaks.hpp"
#include "sim/inputs/length.hpp"
#include "sim/inputs/sets.hpp"
#include "snn/checkpoint.hpp"
#include "snn/error.hpp"

namespace snn {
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

bool may_be_image(const std::string& name) { return pictures_kind().matches(name); }

}  // namespace

bool is_pipe(const std::string& name) {
  std::error_code ignored;
  return name == "-" || std::filesystem::is_fifo(name, ignored);
}

struct Inputs::Impl {
  Impl(Model played, InputOptions given);

  void add(const std::string& argument);
  bool add_from_own_data(const std::string& argument);
  void add_set(const std::string& path);
  void add_input(std::string name, const Sample* sample);
  [[nodiscard]] Input open(std::size_t index) const;
  [[nodiscard]] Input open_file(const std::string& name) const;
  [[nodiscard]] std::int64_t steps_of(const Input& input) const;
  /// Whether the model names its data and that is still there. Reads no sample.
  bool has_own_data();
  /// Empty unless the model is a checkpoint.
  const std::optional<DataSpec>& own_spec();
  const Dataset& own_data(const std::string& argument);

  InputOptions options;
  Model model;  ///< Without parameters.
  Shape output;
  std::optional<std::optional<DataSpec>> known_spec;
  std::optional<ImageSpec> images;
  std::optional<Dataset> loaded_data;
  std::vector<std::vector<Sample>> sets;
  std::vector<std::string> names;
  std::vector<const Sample*> sample_of;  ///< For each name; null for a file.
  bool has_set = false;
  bool has_list = false;  ///< Whether a set is a sample list or a config.
};

Inputs::Impl::Impl(Model played, InputOptions given)
    : options(std::move(given)),
      model(std::move(played)),
      output(summarize(model.network).back().shape) {
  model.parameters.clear();
  if (options.steps && *options.steps < 1) {
    throw InputError(fmt::format("cannot play {} steps; give 1 or more.", *options.steps));
  }
  options.whole = options.whole || (model.open_ended && !options.steps);
  if (options.whole) model.slice_stride_ms = 0;
  if (!options.adjust) options.adjust = [](InputSpec input) { return input; };
  if (!options.note) options.note = [](const std::string&) {};
}

void Inputs::Impl::add(const std::string& argument) {
  if (is_pipe(argument)) {
    add_input(argument, nullptr);
    return;
  }
  if (!options.frames) {
    if (add_from_own_data(argument)) return;
    const bool may_be_images = may_be_image(argument) || suffix_of(argument) == ".npz";
    const InputSpec& input = model.network.input;
    const bool is_set = is_config(argument) || is_labelled_set(argument, options.data) ||
                        (input.kind != InputKind::events && is_labelled_array(argument));
    if ((is_set || may_be_images) && own_spec()) images = own_spec()->images;
    images = image_coding(images, input);
    if (is_set || (images && suffix_of(argument) == ".npz")) {
      add_set(argument);
      return;
    }
  }
  add_input(argument, nullptr);
  if (!is_present(ItemPath(argument).file)) static_cast<void>(open(names.size() - 1));
}

bool Inputs::Impl::add_from_own_data(const std::string& argument) {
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
    options.note(fmt::format("{0}: playing the model's own data; ./{0} is the folder.", argument));
  }
  has_set = true;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    add_input(fmt::format("{}:{}", argument, i), &samples[i]);
  }
  return true;
}

void Inputs::Impl::add_set(const std::string& path) {
  has_set = true;
  has_list = has_list || is_config(path) || is_text_file(path);
  Dataset set =
      read_set(path, {options, model, output, images, own_spec() ? own_spec()->pattern : ""});
  model.classes = std::move(set.classes);
  sets.push_back(std::move(set.test));
  for (const Sample& sample : sets.back()) add_input(sample.name, &sample);
}

void Inputs::Impl::add_input(std::string name, const Sample* sample) {
  names.push_back(std::move(name));
  sample_of.push_back(sample);
}

bool Inputs::Impl::has_own_data() {
  if (options.frames || !own_spec()) return false;
  const InputSpec& input = model.network.input;
  return own_spec()->generate ||
         is_still_there(find_own_data(options.model_file, *own_spec(), input, options.data), input);
}

Input Inputs::Impl::open(std::size_t index) const {
  const Sample* sample = sample_of.at(index);
  Input input = sample != nullptr ? Input(*sample, model.network.input) : open_file(names[index]);
  input.name = names[index];
  input.steps = steps_of(input);
  if (sample == nullptr && plays_signals_whole(model) && !options.steps)
    input.steps = input.length().value_or(input.steps);
  input.check_playable();
  if (model.decoding == Decoding::each_step) input.label_steps(model.classes, output.size());
  return input;
}

Input Inputs::Impl::open_file(const std::string& name) const {
  if (is_pipe(name)) {
    throw InputError(
        fmt::format("{}: only snn-sim plays a pipe\n  Save its content to a file.", name));
  }
  if (!images || !may_be_image(name)) return {name, model.network.input, options.frames};
  return {load_image(name, *images, model.network.input), model.network.input};
}

std::int64_t Inputs::Impl::steps_of(const Input& input) const {
  const int usual = options.steps.value_or(model.network.input.steps);
  const std::int64_t length = input.length().value_or(usual);
  if (options.whole) return length;
  return model.network.input.takes_sequences() ? std::min<std::int64_t>(length, usual) : usual;
}

const std::optional<DataSpec>& Inputs::Impl::own_spec() {
  if (known_spec) return *known_spec;
  if (options.model_file.empty()) return known_spec.emplace();
  try {
    return known_spec.emplace(load_checkpoint(options.model_file).config.data);
  } catch (const InputError&) {  // It is a file of another tool.
    return known_spec.emplace();
  }
}

const Dataset& Inputs::Impl::own_data(const std::string& argument) {
  if (loaded_data) return *loaded_data;
  if (!own_spec()) {
    throw InputError(fmt::format(
        "{}: {} is not a checkpoint, so it names no data\n"
        "  Give a data folder, a sample list or a config.",
        argument, options.model_file.empty() ? "the model" : options.model_file.string()));
  }
  try {
    const Checkpoint checkpoint = load_checkpoint(options.model_file);
    const DataSpec spec = find_own_data(options.model_file, checkpoint.config.data,
                                        model.network.input, options.data);
    note_slices(argument, spec, options);
    Dataset data = load_dataset(spec, input_for_playing(model.network.input, spec, options), output,
                                {.model = &model, .keep_steps = steps_to_keep(options)});
    require_unchanged_size(checkpoint, data.train.size());
    return loaded_data.emplace(std::move(data));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: cannot load the data that the model was trained on\n  {}",
                                 argument, error.what()));
  }
}

Inputs::Inputs(const Model& model, const std::vector<std::string>& names, InputOptions options)
    : impl_(std::make_unique<Impl>(model, std::move(options))) {
  for (const std::string& name : names) impl_->add(name);
}

Inputs::Inputs(const Model& model, std::span<const Sample> samples, InputOptions options)
    : impl_(std::make_unique<Impl>(model, std::move(options))) {
  if (impl_->options.frames && !model.network.input.takes_numbers())
    throw InputError("samples hold events, and cannot be played as frames.");
  for (const Sample& sample : samples) impl_->add_input(sample.name, &sample);
}

Inputs::Inputs(Inputs&&) noexcept = default;
Inputs& Inputs::operator=(Inputs&&) noexcept = default;
Inputs::~Inputs() = default;

bool Inputs::add_own_data() {
  if (!impl_->has_own_data()) return false;
  const Dataset& data = impl_->own_data(impl_->options.model_file);
  for (const Split& split : splits) {
    const std::vector<Sample>& samples = data.*split.samples;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      impl_->add_input(fmt::format("{}:{}", split.name, i), &samples[i]);
    }
    if (!samples.empty()) break;
  }
  impl_->has_set = true;
  return true;
}

const std::vector<std::string>& Inputs::names() const { return impl_->names; }
const std::vector<std::string>& Inputs::classes() const { return impl_->model.classes; }
bool Inputs::has_set() const { return impl_->has_set; }
bool Inputs::uses_data_folder() const { return impl_->has_list || impl_->loaded_data; }
const InputOptions& Inputs::options() const { return impl_->options; }

int Inputs::label(std::size_t index) const {
  const Sample* sample = impl_->sample_of.at(index);
  return sample != nullptr ? sample->label : -1;
}

std::int64_t Inputs::trained_on() const {
  return std::ranges::count_if(impl_->sample_of, [&](const Sample* sample) {
    return sample != nullptr && impl_->model.provenance.trained_on(sample->segment);
  });
}

Input Inputs::open(std::size_t index) const { return impl_->open(index); }

std::vector<Input> Inputs::open(std::size_t first, std::size_t count) const {
  const std::size_t all = names().size();
  std::vector<std::optional<Input>> opened(std::min(count, all - std::min(first, all)));
  for_each_in_parallel(opened.size(), [&](std::size_t i) { opened[i] = open(first + i); });
  std::vector<Input> inputs;
  inputs.reserve(opened.size());
  for (std::optional<Input>& input : opened) inputs.push_back(std::move(*input));
  return inputs;
}

}  // namespace snn
