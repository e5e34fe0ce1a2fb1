// Between the samples of a data set and what a model remembers of them.
#pragma once

#include <cstddef>
#include <optional>

#include "snn/dataset.hpp"
#include "snn/provenance.hpp"

namespace snn {

Provenance provenance_of(const Dataset& dataset);

/// The first of training (0), validation (1) and test (2) that has any part of the recording.
std::optional<std::size_t> split_of(const Provenance& provenance, std::uint64_t recording);

}  // namespace snn
