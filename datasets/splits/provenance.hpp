// Between the samples of a data set and what a model remembers of them.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "snn/dataset.hpp"
#include "snn/provenance.hpp"

namespace snn {

Provenance provenance_of(const Dataset& dataset);

/// The first of training (0), validation (1) and test (2) that has any part of the segment.
std::optional<std::size_t> split_of(const Provenance& provenance, const Segment& segment);

/// Starts the group of a sample from a published set of speech. Such sets number their speakers
/// alike, and may have one in two splits, so a model does not remember these groups.
constexpr std::string_view published_speaker = "Speaker ";

/// The segment that stands for the sample's group in a Provenance, if a model remembers it.
std::optional<Segment> group_segment(const Sample& sample);

/// Whether the model was trained on the sample's group, and did not have it in `split` even then.
bool trained_on_group(const Provenance& provenance, const Sample& sample, std::size_t split);

/// Whether the model is from release 0.1, and has not been trained since.
inline bool is_unrecorded(const Provenance& provenance) {
  return provenance.by_position && provenance.splits[0].empty();
}

}  // namespace snn
