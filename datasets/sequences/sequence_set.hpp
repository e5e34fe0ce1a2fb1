// The stages that a data set of sounds or series has besides those of any other.
#pragma once

#include "datasets/cache/cache.hpp"
#include "datasets/listing/listing.hpp"
#include "snn/dataset.hpp"

namespace snn {

SampleKind sequences_kind(const InputSpec& input);

/// Reads each recording or clip whole and unscaled, and numbers the classes.
Dataset load_sequences(const DataSpec& data, const InputSpec& input, const Shape& output,
                       Cache& cache, const LoadOptions& options, Wanted wanted = Wanted::all);

/// Moves the warnings of the samples to the data set, with one sentence for those that are alike.
void gather_warnings(Dataset& dataset);

/// Appends to each split's entries one for each class that its steps have, for number_classes().
void add_step_classes(const Dataset& dataset, Listing& listing);
/// Afterwards: sets Sample::step_labels.
void copy_step_labels(const Listing& listing, Dataset& dataset);

/// Throws InputError if a sample's labels or values do not suit its steps or the output, or if its
/// rate, its columns or their units are not those of the others.
void check_sequences(Dataset& dataset, const InputSpec& input, const Shape& output);

/// If the training data is one series, the fractions are taken from its end: the test part last.
void split_in_time(Dataset& dataset, const DataSpec& data, const InputSpec& input);

/// Once the splits are settled: fits the front end to the training samples, cuts all samples into
/// windows or to the input's length, and finishes them. See LoadOptions::keep_steps.
void finish_sequences(Dataset& dataset, const DataSpec& data, const InputSpec& input,
                      int keep_steps);

}  // namespace snn
