// Holding samples out, and checking that none of them is, or was, trained on.
#pragma once

#include <cstddef>
#include <span>

#include "snn/checkpoint.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// As hold_out(dataset, data), but what the model of `options` has seen stays in its split.
void hold_out(Dataset& dataset, const DataSpec& data, const LoadOptions& options);

/// Throws InputError if a recording, a copy of it or overlapping clips of it are in two splits.
void require_disjoint_splits(const Dataset& dataset);

/// Published sets of images have a few twice. This removes such an image from the earlier split, so
/// that the test set stays whole, and warns. If most of a split is affected it removes nothing.
void drop_copies_of_held_out(Dataset& dataset);

/// Throws InputError if the model was trained on one of the samples, or on its group. They are of
/// the validation (1) or the test (2) split.
void require_held_out(const Provenance& provenance, std::span<const Sample> samples,
                      std::size_t split);

/// For a checkpoint of release 0.1, whose held-out samples are lost if the data
/// changes: throws InputError if its count of steps shows that it has.
void require_unchanged_size(const Checkpoint& checkpoint, std::size_t training_samples);

}  // namespace snn
