// Between the samples of a data set and what a model remembers of them.
#pragma once

#include <cstddef>
#include <optional>

#include "snn/dataset.hpp"
#include "snn/provenance.hpp"

namespace snn {

Provenance provenance_of(const Dataset& dataset);

/// The first of training (0), validation (1) and test (2) that has any part of the segment.
std::optional<std::size_t> split_of(const Provenance& provenance, const Segment& segment);

/// Whether the model is from release 0.1, and has not been trained since.
inline bool is_unrecorded(const Provenance& provenance) {
  return provenance.by_position && provenance.splits[0].empty();
}

}  // namespace snn
