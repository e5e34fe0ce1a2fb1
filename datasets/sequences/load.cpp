// Finding and reading the files of a data set of sounds or series.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/files/text_lines.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/front_end/front_end.hpp"
#include "datasets/labelled.hpp"
#include "datasets/listing/classes.hpp"
#include "datasets/parallel.hpp"
#include "datasets/pipeline/account.hpp"
#include "datasets/sequences/sequence.hpp"
#include "datasets/sequences/sequence_set.hpp"
#include "datasets/signals/signal_arrays.hpp"
#include "snn/error.hpp"
#include "snn/model.hpp"

namespace snn {
namespace {

constexpr std::array<std::string_view, 10> signal_suffixes{
    ".wav", ".flac", ".csv", ".tsv", ".txt", ".npy", ".npz", ".mat", ".h5", ".hdf5"};

/// For each split, the file that is its source, if that holds signals and is no list.
using SignalFiles = std::array<fs::path, 3>;

SignalFiles take_signal_files(Explorer::Splits& found, Explorer& explorer) {
  SignalFiles files;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (found.sources[i].empty()) continue;
    const fs::path source = explorer.open(found.sources[i], Explorer::above_classes);
    if (!is_file(source) ||
        (is_text_file(source) && is_sample_list(source, found.folder, explorer.kind())))
      continue;
    files[i] = source;
    found.sources[i].clear();
  }
  return files;
}

bool has_answer(const Entry& entry) {
  return entry.label >= 0 || !entry.class_name.empty() || !entry.values.empty();
}

/// If all the training files lie in one folder, such as "recordings", its name is not their class.
void drop_only_folder(Listing& listing) {
  std::vector<Entry>& entries = listing.splits[0];
  const auto is_in_first = [&](const Entry& entry) {
    return entry.named_by_folder && entry.class_name == entries[0].class_name;
  };
  if (!std::ranges::all_of(entries, is_in_first)) return;
  for (Entry& entry : entries) entry.class_name.clear();
}

/// A folder of one file stands for that file, which may hold many samples, and other splits.
void complete_files(const DataSpec& data, Listing& listing, SignalFiles& files) {
  for (std::size_t split = 0; split < files.size(); ++split) {
    std::vector<Entry>& entries = listing.splits[split];
    if (entries.size() == 1 && files[split].empty() && data.pattern.empty() &&
        !has_answer(entries[0]))
      files[split] = std::exchange(entries, {})[0].input;
  }
  if (!data.pattern.empty() && !files[0].empty()) {
    throw InputError(
        fmt::format("data.pattern is for a folder or a list of files, but the data is the one file "
                    "{}\n  Remove it.",
                    files[0].string()));
  }
  if (is_given(data.train) || !is_array_file(files[0]) || (!files[1].empty() && !files[2].empty()))
    return;
  const ArrayFile file{InputFile(files[0])};
  for (const std::size_t split : {1, 2}) {
    if (!files[split].empty() || !listing.splits[split].empty() || !file.has_split(split)) continue;
    if ((split == 1 ? data.validation_fraction : data.test_fraction) > 0)
      refuse_fraction(split, files[0]);
    files[split] = files[0];
  }
}

class SignalFile {
 public:
  SignalFile(const fs::path& path, std::size_t split, const DataSpec& data, const InputSpec& input)
      : path_(path) {
    if (is_array_file(path))
      arrays_.emplace(InputFile(path), input, SignalArrays::Holds::one_or_many, split, data.slice);
  }

  [[nodiscard]] std::size_t samples() const { return arrays_ ? arrays_->samples() : 1; }
  [[nodiscard]] SignalReader open(std::size_t index, const InputSpec& input) const {
    return arrays_ ? SignalReader(arrays_->table(index), input)
                   : SignalReader(InputFile(path_), input);
  }
  [[nodiscard]] Sample read(std::size_t index, const InputSpec& input) const {
    Sample sample = read_sequence(open(index, input), input);
    if (!arrays_) return sample;
    SampleTruth truth = arrays_->truth(index);
    sample.label = truth.label;
    sample.group = std::move(truth.group);
    if (!input.signal.forecast) sample.values = std::move(truth.values);
    return sample;
  }

 private:
  fs::path path_;
  std::optional<SignalArrays> arrays_;
};

/// The rate is the median of some of the training files, and the columns are those of the first.
InputSpec as_in_training(InputSpec input, const std::optional<SignalFile>& file,
                         const std::vector<Entry>& entries) {
  const std::size_t probes =
      file ? 1 : std::min<std::size_t>(entries.size(), input.front_end.rate_hz > 0 ? 1 : 51);
  std::vector<double> rates;
  std::vector<std::string> columns;
  for (std::size_t i = 0; i < probes; ++i) {
    const SignalReader reader =
        file ? file->open(0, input)
             : SignalReader(InputFile(entries[i * entries.size() / probes].input), input);
    if (reader.rate_hz() > 0) rates.push_back(reader.rate_hz());
    if (columns.empty()) columns = reader.columns();
  }
  std::ranges::sort(rates);
  if (!rates.empty()) input.front_end.rate_hz = rates[rates.size() / 2];
  if (input.signal.columns.empty()) input.signal.columns = columns;
  return input;
}

Sample clip_of(const Sample& whole, const Entry& entry, const InputSpec& input) {
  const double length = whole.numbers.layout().steps;
  const double each_us = step_us(whole, input);
  const double first = std::round(static_cast<double>(entry.clip->start_us) / each_us);
  const double end =
      std::min(std::round(static_cast<double>(entry.clip->stop_us) / each_us), length);
  if (first < 0 || first >= end) {
    throw InputError(
        fmt::format("{}: the clip holds no step of {}, which lasts {:g} ms\n  Count its times from "
                    "the start of the file.",
                    entry.origin, entry.input, length * each_us / 1000));
  }
  Sample clip = part_of(whole, input, static_cast<int>(first), static_cast<int>(end - first));
  clip.warnings = whole.warnings;
  return clip;
}

/// Each file is read once for all its clips.
void read_entries(const std::vector<Entry>& entries, std::span<Sample> samples,
                  const InputSpec& input, const Cache::Keep& keep) {
  std::map<std::string_view, std::size_t> positions;
  std::vector<std::vector<std::size_t>> by_file;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!entries[i].target.empty())
      throw InputError(fmt::format("{}: a signal takes a label or values, not a target file",
                                   entries[i].origin));
    const auto [found, is_new] = positions.try_emplace(entries[i].input, by_file.size());
    (is_new ? by_file.emplace_back() : by_file[found->second]).push_back(i);
  }
  for_each_in_parallel(by_file.size(), [&](std::size_t file) {
    const Sample whole = read_sequence({InputFile(entries[by_file[file][0]].input), input}, input);
    for (const std::size_t i : by_file[file]) {
      const Entry& entry = entries[i];
      Sample& sample = samples[i] = entry.clip ? clip_of(whole, entry, input) : whole;
      sample.group = entry.group;
      if (!input.signal.forecast) sample.values.assign(entry.values.begin(), entry.values.end());
      keep(sample);
    }
  });
}

Dataset read_signals(const SignalFiles& files, const Listing& listing, const DataSpec& data,
                     InputSpec input, const Cache::Keep& keep) {
  Dataset dataset;
  for (std::size_t split = 0; split < files.size(); ++split) {
    std::optional<SignalFile> file;
    if (!files[split].empty()) file.emplace(files[split], split, data, input);
    if (split == 0) input = as_in_training(input, file, listing.splits[0]);
    const std::size_t count = file ? file->samples() : 0;
    std::vector<Sample>& samples = *dataset.splits()[split];
    samples.resize(count + listing.splits[split].size());
    for_each_in_parallel(count, [&](std::size_t i) { keep(samples[i] = file->read(i, input)); });
    read_entries(listing.splits[split], std::span(samples).subspan(count), input, keep);
  }
  gather_warnings(dataset);
  return dataset;
}

void require_named_labels(const Sample& sample, const InputSpec& input) {
  const std::string& name = input.signal.labels;
  if (name.empty() || name == "none" || input.signal.forecast ||
      !sample.sequence.step_classes.empty())
    return;
  throw InputError(
      fmt::format("{}: has no column or array \"{}\" with a label for each instant\n  Correct "
                  "input.signal.labels.",
                  sample.name, name));
}

/// The samples of the signal files come first. A column of labels counts for more than a folder.
void label_sequences(Dataset& dataset, Listing& listing, const InputSpec& input, int outputs,
                     const LoadOptions& options) {
  SomeFiles twice;
  for (std::size_t split = 0; split < listing.splits.size(); ++split) {
    const std::vector<Sample>& samples = *dataset.splits()[split];
    std::vector<Entry>& entries = listing.splits[split];
    const std::size_t of_files = samples.size() - entries.size();
    entries.insert(entries.begin(), of_files, Entry{});
    for (std::size_t i = 0; i < samples.size(); ++i) {
      Entry& entry = entries[i];
      if (i < of_files) entry = {.input = {}, .label = samples[i].label, .origin = samples[i].name};
      if (i >= of_files && !keeps_classes(options)) require_named_labels(samples[i], input);
      if (samples[i].sequence.step_classes.empty() && !input.signal.forecast) continue;
      if (has_answer(entry) && input.signal.labels.empty() && !input.signal.forecast)
        twice.add(samples[i].name);
      entry = {.input = {}};
    }
  }
  if (twice.count > 0) {
    listing.warnings.push_back(
        fmt::format("{}: the labels are those of its column, and not of its folder, name or list. "
                    "To choose, set input.signal.labels to the column, or to none.",
                    twice.describe()));
  }
  add_step_classes(dataset, listing);
  number_classes(listing, outputs, options);
  copy_labels(listing, dataset);
  copy_step_labels(listing, dataset);
}

void require_answers(const Dataset& dataset, const InputSpec& input) {
  for (const std::vector<Sample>* samples : dataset.splits()) {
    for (const Sample& sample : *samples) {
      if (sample.label >= 0 || !sample.step_labels.empty() || !sample.values.empty()) continue;
      require_named_labels(sample, input);
      throw InputError(fmt::format(
          "{}: has no label\n  Put the files in class folders, or say what their names mean in "
          "data.pattern, as in \"{{label}}_{{speaker}}\". Or name a column in input.signal.labels, "
          "or set input.signal.forecast.",
          sample.name));
    }
  }
}

}  // namespace

SampleKind sequences_kind(const InputSpec& input) {
  const bool sound = input.kind == InputKind::sound;
  return {sound ? "sound" : "signal",
          std::span(signal_suffixes).first(sound ? 2 : signal_suffixes.size()), true};
}

Dataset load_sequences(const DataSpec& data, const InputSpec& input, const Shape& output,
                       Cache& cache, const LoadOptions& options, Wanted wanted) {
  Explorer explorer(cache, sequences_kind(input));
  Explorer::Splits found = explorer.find(data);
  SignalFiles files = take_signal_files(found, explorer);
  Listing listing = list_samples(data, found, explorer);
  const bool may_be_class =
      keeps_classes(options) && !listing.splits[0].empty() && !input.signal.forecast &&
      (parse_whole_number(listing.splits[0][0].class_name) ||
       std::ranges::count(options.model->classes, listing.splits[0][0].class_name) > 0);
  if (data.pattern.empty() && !may_be_class) drop_only_folder(listing);
  complete_files(data, listing, files);
  const bool has_test = !listing.splits[2].empty() || !files[2].empty();
  // Unless the model names its classes, their order comes from all the splits.
  if (wanted == Wanted::test && has_test && keeps_classes(options) &&
      !options.model->classes.empty()) {
    listing.splits[0] = listing.splits[1] = {};
    files[0] = files[1] = fs::path();
  }

  CacheKey key;
  key.add_settings(data, input, output);
  add_to_key(key, listing);
  for (const fs::path& file : files) {
    key.add_file(file);
    key.add_file(numpy_labels_beside(file));
  }
  for (const std::vector<Entry>& entries : listing.splits) {
    for (const Entry& entry : entries) key.add_file(numpy_labels_beside(entry.input));
  }
  Dataset dataset = cache.get(key, [&](const Cache::Keep& keep) {
    check_listing(listing, output);
    return read_signals(files, listing, data, input, keep);
  });
  label_sequences(dataset, listing, input, output.size(), options);
  if (!input.signal.forecast && !keeps_classes(options)) require_answers(dataset, input);
  check_sequences(dataset, input, output);
  return with_listing(std::move(dataset), listing);
}

}  // namespace snn
