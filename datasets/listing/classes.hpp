// From the names and numbers by which samples give their classes to the outputs of a network.
#pragma once

#include "datasets/listing/listing.hpp"

namespace snn {

/// Sets the label of each entry, and the listing's classes. Classes that the listing already has
/// keep their order. With a model in `options`, the classes are the model's, and are found by name.
/// Throws InputError for a class that has no output.
void number_classes(Listing& listing, int outputs, const LoadOptions& options);

/// Gives each sample the label of the entry in its place.
void copy_labels(const Listing& listing, Dataset& dataset);

/// Whether the classes of the data are those of the model of `options`.
inline bool keeps_classes(const LoadOptions& options) {
  return options.model != nullptr && !options.new_classes;
}

}  // namespace snn
