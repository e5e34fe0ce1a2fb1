#include "datasets/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "core/slices.hpp"
#include "datasets/listing/classes.hpp"
#include "datasets/pipeline/cut.hpp"
#include "snn/error.hpp"
#include "snn/review.hpp"

namespace snn {
namespace {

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

}  // namespace

Dataset gather_samples(std::array<LabelledSamples, 3> splits,
                       const std::vector<std::string>& classes, const DataSpec& data,
                       const InputSpec& input, const Shape& output, const LoadOptions& options) {
  Dataset dataset;
  Listing listing;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    listing.splits[i] = entries_of(splits[i]);
    *dataset.splits()[i] = std::move(splits[i].samples);
  }
  listing.classes = classes.empty() ? training_classes(listing.splits[0]) : classes;
  number_classes(listing, output.size(), options);
  copy_labels(listing, dataset);
  if (const std::optional<double> stride_ms = slice_stride_ms(data, input)) {
    for (std::vector<Sample>* samples : dataset.splits())
      cut_into_slices(*samples, input, output, *stride_ms);
  }
  dataset.warnings = review_samples(dataset, input);
  return with_listing(std::move(dataset), listing);
}

}  // namespace snn
