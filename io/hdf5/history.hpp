// A run's history as one table in a checkpoint: a row for each epoch.
#pragma once

#include <vector>

#include "core/hdf5/file.hpp"
#include "core/hdf5/writer.hpp"
#include "snn/checkpoint.hpp"

namespace snn::hdf5 {

void write_history(Writer& writer, const std::vector<EpochResult>& history);
std::vector<EpochResult> read_history(const File& file);

void write_partial(Writer& writer, const detail::PartialEpoch& partial);
std::optional<detail::PartialEpoch> read_partial(const File& file);

}  // namespace snn::hdf5
