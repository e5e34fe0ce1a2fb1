// The classes of steps.
#include <fmt/format.h>

#include <map>
#include <utility>

#include "datasets/files/text_lines.hpp"
#include "datasets/sequences/sequence_set.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// Each name in the split, in sorted order, with the first sample that has it.
std::map<std::string, const Sample*> step_class_names(const std::vector<Sample>& samples) {
  std::map<std::string, const Sample*> names;
  for (const Sample& sample : samples) {
    for (const std::string& name : sample.sequence.classes) names.try_emplace(name, &sample);
  }
  return names;
}

}  // namespace

void add_step_classes(const Dataset& dataset, Listing& listing) {
  bool numbers = true;
  for (const std::vector<Sample>* samples : dataset.splits()) {
    for (const auto& [name, sample] : step_class_names(*samples))
      numbers = numbers && parse_whole_number(name) >= 0;
  }
  for (std::size_t split = 0; split < listing.splits.size(); ++split) {
    for (const auto& [name, sample] : step_class_names(*dataset.splits()[split])) {
      listing.splits[split].push_back({.input = {},
                                       .label = numbers ? *parse_whole_number(name) : -1,
                                       .origin = sample->name,
                                       .class_name = numbers ? "" : name});
    }
  }
}

void copy_step_labels(const Listing& listing, Dataset& dataset) {
  for (std::size_t split = 0; split < listing.splits.size(); ++split) {
    std::vector<Sample>& samples = *dataset.splits()[split];
    std::map<std::string, int> labels;
    for (std::size_t i = samples.size(); const auto& [name, sample] : step_class_names(samples))
      labels[name] = listing.splits[split][i++].label;
    for (Sample& sample : samples) {
      if (sample.sequence.step_classes.empty()) continue;
      std::vector<int> own;
      for (const std::string& name : std::exchange(sample.sequence.classes, {}))
        own.push_back(labels.at(name));
      sample.step_labels = std::exchange(sample.sequence.step_classes, {});
      for (int& label : sample.step_labels) {
        if (label >= std::ssize(own))
          throw InputError(
              fmt::format("{}: the class {} of a step has no name.", sample.name, label));
        label = label < 0 ? -1 : own[label];
      }
    }
  }
}

}  // namespace snn
