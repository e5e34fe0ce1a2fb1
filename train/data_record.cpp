#include "train/data_record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "datasets/splits/leaks.hpp"
#include "datasets/splits/provenance.hpp"
#include "snn/error.hpp"
#include "snn/review.hpp"

namespace snn {
namespace {

/// With one class every answer is right, and the accuracy says nothing.
void require_two_classes(const Dataset& data) {
  const int label = data.train.empty() ? -1 : data.train[0].label;
  const auto has_only_that_label = [&](const Sample& sample) {
    return sample.label == label && !sample.has_target && sample.counts.empty() &&
           sample.values.empty() && std::ranges::all_of(sample.step_labels, [&](int own) {
             return own < 0 || own == label;
           });
  };
  if (label < 0 || !std::ranges::all_of(data.train, has_only_that_label)) return;
  throw InputError(fmt::format(
      "every training sample is of the class \"{}\", so there is nothing to tell apart\n"
      "  Add samples of another class. With class folders, name the folder that holds them all.",
      label < std::ssize(data.classes) ? data.classes[label] : std::to_string(label)));
}

}  // namespace

DataRecord::DataRecord(const Config& config, const Dataset& data)
    : classes_(data.classes),
      provenance_(provenance_of(data)),
      training_samples_(data.train.size()),
      held_out_by_content_(!data.by_position &&
                           config.data.validation_fraction + config.data.test_fraction > 0) {
  if (config.training.patience > 0 && data.validation.empty()) {
    throw InputError(
        "training.patience needs validation samples.\n  Give some, or set a validation_fraction.");
  }
  if (config.data.generate && data.by_position) return;
  for (const std::size_t split : {1, 2}) {
    for (const Sample& sample : *data.splits()[split])
      held_out_[split].push_back(
          {.name = sample.name, .segment = sample.segment, .group = sample.group});
  }
  require_disjoint_splits(data);
  require_two_classes(data);
}

void DataRecord::inherit(const Provenance& earlier) {
  if (is_unrecorded(earlier) && held_out_by_content_) {
    throw InputError(
        "the model is from release 0.1, which held out other samples than this data set does\n"
        "  Load the data for the model: Dataset(config, model=...) or, for a new run, "
        "start_from=... in Python; "
        "LoadOptions in C++.");
  }
  for (const std::size_t split : {1, 2}) require_held_out(earlier, held_out_[split], split);
  provenance_.merge(earlier);
}

void DataRecord::resume(const Checkpoint& checkpoint) {
  if (!checkpoint.classes.empty() && !classes_.empty())
    require_same_classes("the checkpoint", checkpoint.classes, classes_);
  require_unchanged_size(checkpoint, training_samples_);
  inherit(checkpoint.provenance);
  const DataSpec& data = checkpoint.config.data;
  provenance_.by_position =
      checkpoint.provenance.by_position && data.validation_fraction + data.test_fraction > 0;
}

Config without_data_source(Config config) {
  config = with_defaults(std::move(config));  // The kind of its input may come from its data.
  const DataSpec& data = config.data;
  config.data = {.validation_fraction = data.validation_fraction,
                 .test_fraction = data.test_fraction,
                 .slice = data.slice,
                 .slice_stride_ms = data.slice_stride_ms,
                 .leave_out = data.leave_out};
  return config;
}

bool has_data_source(const DataSpec& data) {
  return data.generate || !data.path.empty() || !data.train.source.empty() ||
         !data.train.samples.empty();
}

}  // namespace snn
