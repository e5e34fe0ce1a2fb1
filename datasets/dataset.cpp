#include "snn/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <set>
#include <utility>

#include "core/numbers.hpp"
#include "core/slices.hpp"
#include "datasets/listing/classes.hpp"
#include "datasets/listing/pattern.hpp"
#include "datasets/numbers/framing.hpp"
#include "datasets/parallel.hpp"
#include "datasets/public_sets.hpp"
#include "datasets/sequences/fitting.hpp"
#include "datasets/sequences/sequence_set.hpp"
#include "datasets/sources.hpp"
#include "datasets/splits/fingerprint.hpp"
#include "datasets/splits/groups.hpp"
#include "datasets/splits/leaks.hpp"
#include "snn/error.hpp"
#include "snn/review.hpp"

namespace snn {
namespace {

void check_slicing(const DataSpec& data, const InputSpec& input) {
  if (data.slice && input.takes_numbers() && !input.takes_sequences())
    throw InputError("data.slice is for events, and the input takes numbers\n  Remove it.");
}

void check(const DataSpec& data) {
  if (data.generate && (is_given(data.train) || is_given(data.validation) || is_given(data.test))) {
    throw InputError(
        "data.generate is set together with data.train, data.validation or data.test\n"
        "  Keep either the generator or the files.");
  }
  if (data.generate && data.images) {
    throw InputError("data.generate and data.images are both set; keep one");
  }
  const auto check_share = [](std::string_view split, double share, const SplitSpec& own) {
    if (!(share >= 0.0 && share < 1.0)) {
      throw InputError(
          fmt::format("data.{}_fraction is {}; it must be from 0 to below 1", split, share));
    }
    if (share > 0.0 && is_given(own)) {
      throw InputError(fmt::format("data.{0} and data.{0}_fraction are both set; keep one", split));
    }
  };
  check_share("validation", data.validation_fraction, data.validation);
  check_share("test", data.test_fraction, data.test);
  check_pattern(data);
  if (!data.name.empty()) public_set(data.name);
}

/// Generated samples have no files, so they are recognized by their spikes, before any framing.
void finish_generated(Dataset& dataset, const InputSpec& input) {
  for (std::vector<Sample>* samples : dataset.splits()) {
    for_each_in_parallel(samples->size(), [&](std::size_t i) {
      Fingerprint fingerprint;
      for (const Spike& spike : (*samples)[i].input) fingerprint.add(spike.t_us, spike.index);
      (*samples)[i].segment = {fingerprint.value((*samples)[i].name + std::to_string(i))};
      make_frames((*samples)[i], input);
    });
  }
}

void warn_of_untrained_classes(Dataset& dataset) {
  std::set<int> untrained;
  for (const std::vector<Sample>* held : {&dataset.validation, &dataset.test}) {
    for (const Sample& sample : *held) {
      untrained.insert(sample.label);
      untrained.insert(sample.step_labels.begin(), sample.step_labels.end());
    }
  }
  untrained.erase(-1);
  for (const Sample& sample : dataset.train) {
    untrained.erase(sample.label);
    for (const int label : sample.step_labels) untrained.erase(label);
  }
  for (const int label : untrained) {
    dataset.warnings.push_back(fmt::format(
        "class \"{}\" has no training samples",
        label < std::ssize(dataset.classes) ? dataset.classes[label] : std::to_string(label)));
  }
}

std::vector<Entry> entries_of(const LabelledSamples& split) {
  const auto& [samples, names] = split;
  if (!names.empty() && names.size() != samples.size()) {
    throw InputError(fmt::format("there are {} class names for {} samples; give one for each.",
                                 names.size(), samples.size()));
  }
  std::vector<Entry> entries;
  entries.reserve(samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    entries.push_back({.input = {},
                       .label = samples[i].label,
                       .origin = samples[i].name,
                       .class_name = names.empty() ? "" : names[i],
                       .named_by_folder = true});
  }
  return entries;
}

/// The sorted names of the training samples, unless some sample has a number.
std::vector<std::string> training_classes(const std::vector<Entry>& entries) {
  std::set<std::string> names;
  for (const Entry& entry : entries) {
    if (entry.label >= 0) return {};
    if (!entry.class_name.empty()) names.insert(entry.class_name);
  }
  return {names.begin(), names.end()};
}

void cut_into_slices(std::vector<Sample>& samples, const InputSpec& input, const Shape& output,
                     double stride_ms) {
  for (Sample& sample : std::exchange(samples, {})) {
    if (sample.has_target || !sample.counts.empty() || std::ssize(sample.values) > output.size()) {
      throw InputError(
          fmt::format("{}: the sample has a target over time, which data.slice cannot cut\n"
                      "  Give each slice as a sample with its own target.",
                      sample.name));
    }
    std::ranges::move(slices_of(std::move(sample), input, stride_ms), std::back_inserter(samples));
  }
}

DataSpec as_for_model(DataSpec data, const LoadOptions& options) {
  return keeps_classes(options) ? sliced_as(std::move(data), *options.model) : data;
}

/// A model's samples are standardized as in its training, whatever data there is now.
InputSpec as_for_model(const InputSpec& input, const LoadOptions& options) {
  if (options.model == nullptr ||
      (options.new_classes && name_other_columns(input, options.model->network.input))) {
    return input;
  }
  InputSpec own = with_fit_of(input, options.model->network.input);
  if (keeps_classes(options)) require_fitted(own);
  return own;
}

Dataset load_files(const DataSpec& data, const InputSpec& input, const Shape& output,
                   const LoadOptions& options) {
  Cache cache(data.cache);
  if (input.takes_sequences()) return load_sequences(data, input, output, cache, options);
  return is_dense(data, input) ? load_dense(data, input, output, cache, options)
                               : load_recordings(data, input, output, cache, options);
}

Dataset with_splits_settled(Dataset dataset, const DataSpec& data, const InputSpec& input,
                            const LoadOptions& options) {
  dataset.input = input;
  if (!data.leave_out.empty()) leave_group_out(dataset, data.leave_out);
  if (input.takes_sequences() && !data.generate) split_in_time(dataset, data, input);
  hold_out(dataset, data, options);
  if (data.generate) return dataset;
  require_disjoint_splits(dataset);
  if (options.model != nullptr) {
    for (const std::size_t split : {1, 2}) {
      require_held_out(options.model->provenance, *dataset.splits()[split], split);
    }
  }
  if (!keeps_classes(options)) warn_of_untrained_classes(dataset);
  if (input.takes_sequences()) finish_sequences(dataset, data, input, options.keep_steps);
  return dataset;
}

}  // namespace

Dataset load_dataset(const DataSpec& data, const InputSpec& input, const Shape& output,
                     const LoadOptions& options) {
  struct Polling {
    const std::function<void()>* before;
    ~Polling() { between_items = before; }
  } const polling{std::exchange(between_items, options.poll ? &options.poll : nullptr)};
  check(data);
  check_slicing(data, input);
  Dataset dataset;
  if (data.generate) {
    dataset = generate_dataset(*data.generate, before_framing(input), output);
    finish_generated(dataset, input);
    dataset = with_splits_settled(std::move(dataset), data, input, options);
  } else {
    const DataSpec own =
        input.takes_numbers() && !input.takes_sequences() ? data : as_for_model(data, options);
    const InputSpec reading = as_for_model(input, options);
    dataset = with_splits_settled(load_files(own, reading, output, options), own, reading, options);
  }
  dataset.from_config = true;
  return dataset;
}

Dataset load_dataset(const DataSpec& data, const InputSpec& input, const Shape& output,
                     const std::function<void()>& poll) {
  return load_dataset(data, input, output, LoadOptions{.poll = poll});
}

std::vector<std::string> list_groups(DataSpec data, const InputSpec& input, const Shape& output) {
  if (data.generate) throw InputError("generated data has no groups to leave out.");
  check(data);
  data.leave_out = "any";  // A group may then be in several splits.
  return groups_of(load_files(data, input, output, {}));
}

Dataset make_dataset(std::array<LabelledSamples, 3> splits, const std::vector<std::string>& classes,
                     const DataSpec& data, const InputSpec& input, const Shape& output,
                     const LoadOptions& options) {
  DataSpec own = data;  // The samples take the place of its files, or its generator.
  check_slicing(data, input);
  own.generate.reset();
  own.images.reset();
  own = as_for_model(std::move(own), options);

  Dataset dataset;
  Listing listing;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    listing.splits[i] = entries_of(splits[i]);
    *dataset.splits()[i] = std::move(splits[i].samples);
  }
  add_step_classes(dataset, listing);
  listing.classes = classes.empty() ? training_classes(listing.splits[0]) : classes;
  number_classes(listing, output.size(), options);
  copy_labels(listing, dataset);
  copy_step_labels(listing, dataset);
  if (input.takes_sequences()) {
    bool any_unscaled = false;
    for (const std::vector<Sample>* samples : dataset.splits()) {
      for (const Sample& sample : *samples) {
        any_unscaled = any_unscaled || sample.sequence.unscaled;
        if (!sample.sequence.unscaled) check_kind(sample, input);
      }
    }
    check_sequences(dataset, input, output);
    gather_warnings(dataset);
    return with_splits_settled(with_listing(std::move(dataset), listing), own,
                               any_unscaled ? as_for_model(input, options) : input, options);
  }
  if (const std::optional<double> stride_ms = slice_stride_ms(own, input)) {
    for (std::vector<Sample>* samples : dataset.splits())
      cut_into_slices(*samples, input, output, *stride_ms);
  }
  dataset.warnings = review_samples(dataset, input);
  return with_splits_settled(with_listing(std::move(dataset), listing), own, input, options);
}

}  // namespace snn
