#include "apps/sim/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>
#include <utility>

#include "apps/common/classes.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/images/images.hpp"
#include "datasets/parallel.hpp"
#include "snn/checkpoint.hpp"
#include "snn/error.hpp"

namespace snn::app {
namespace {

struct Split {
  std::string_view name;
  std::vector<Sample> Dataset::* samples;
};
constexpr std::array<Split, 3> splits{
    {{"train", &Dataset::train}, {"validation", &Dataset::validation}, {"test", &Dataset::test}}};

bool exists(const std::string& name) {
  std::error_code ignored;
  return std::filesystem::exists(name, ignored);
}

/// The split that `name` starts with, or null.
const Split* split_of(const std::string& name) {
  for (const Split& split : splits) {
    if (name.starts_with(fmt::format("{}:", split.name))) return &split;
  }
  return nullptr;
}

const Sample& pick(const Dataset& data, const Split& split, const std::string& name) {
  const std::vector<Sample>& samples = data.*split.samples;
  if (samples.empty()) {
    throw InputError(fmt::format("{}: the model's data has no {} samples", name, split.name));
  }
  std::size_t index = 0;
  const char* last = name.data() + name.size();
  const auto [end, error] = std::from_chars(name.data() + split.name.size() + 1, last, index);
  if (error != std::errc{} || end != last || index >= samples.size()) {
    throw InputError(fmt::format("{0}: no such sample\n  Give {1}:0 to {1}:{2}.", name, split.name,
                                 samples.size() - 1));
  }
  return samples[index];
}

bool may_be_image(const std::string& name) {
  return suffix_of(name) == ".png" || suffix_of(name) == ".npy";
}

/// How the model's training images were encoded, if it had any.
std::optional<ImageSpec> image_spec(const std::filesystem::path& model) {
  try {
    return load_checkpoint(model).config.data.images;
  } catch (const InputError&) {  // It is a .net file.
    return std::nullopt;
  }
}

/// A SLAYER config leaves its lists with absolute paths; these are looked up by file name.
void move_data(DataSpec& data, const std::filesystem::path& folder) {
  if (data.generate) {
    throw InputError("--data does not apply: this model's data is generated. Leave it out.");
  }
  data.path = std::filesystem::absolute(folder);
  for (SplitSpec* split : {&data.train, &data.validation, &data.test}) {
    const std::filesystem::path name = split->source.filename();
    if (split->source.is_absolute() && !name.empty() && exists((data.path / name).string())) {
      split->source = name;
    }
  }
}

}  // namespace

InputReader::InputReader(const SimOptions& options, InputSpec input, const Shape& output)
    : model_(options.model), data_folder_(options.data), input_(std::move(input)), output_(output) {
  if (std::ranges::any_of(options.inputs, may_be_image)) images_ = image_spec(model_);
  for (const std::string& name : options.inputs) {
    if (!exists(ItemPath(name).file)) open({&name, 1});
  }
}

std::vector<Input> InputReader::open(std::span<const std::string> names) {
  std::vector<const Sample*> found;
  for (const std::string& name : names) found.push_back(find_in_dataset(name));
  std::vector<Input> inputs(names.size());
  for_each_in_parallel(names.size(), [&](std::size_t i) {
    if (images_ && may_be_image(names[i])) {
      inputs[i] = {names[i], -1,
                   std::make_unique<SpikeFeed>(load_image(names[i], *images_, input_), input_)};
      return;
    }
    inputs[i] =
        found[i] != nullptr
            ? Input{names[i], found[i]->label, std::make_unique<SpikeFeed>(*found[i], input_)}
            : Input{names[i], -1, std::make_unique<SpikeFeed>(names[i], input_)};
  });
  return inputs;
}

const Sample* InputReader::find_in_dataset(const std::string& name) {
  const Split* split = split_of(name);
  return split == nullptr || exists(name) ? nullptr : &pick(dataset(name), *split, name);
}

const Dataset& InputReader::dataset(const std::string& name) {
  if (dataset_) return *dataset_;
  try {
    Checkpoint checkpoint = load_checkpoint(model_);
    if (!data_folder_.empty()) move_data(checkpoint.config.data, data_folder_);
    Dataset data = load_dataset(checkpoint.config.data, input_, output_);
    require_same_classes(model_, checkpoint.classes, data.classes);
    return dataset_.emplace(std::move(data));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: cannot load the data that the model was trained on\n  {}",
                                 name, error.what()));
  }
}

}  // namespace snn::app
