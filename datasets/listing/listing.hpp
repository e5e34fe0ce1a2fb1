#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "datasets/listing/layout.hpp"

namespace snn {

/// The files of a data set.
struct Listing {
  std::array<std::vector<Entry>, 3> splits;  ///< Training, validation and test.
  std::vector<std::string> classes;
  std::vector<std::string> warnings;
};

/// With `test`, the other splits are read only if there are no test samples.
enum class Wanted : std::uint8_t { all, test };

/// The samples of `found`, and those that `data` writes out. number_classes() labels them.
Listing list_samples(const DataSpec& data, const Explorer::Splits& found, Explorer& explorer);

/// Finds what it can before any sample is read, while each entry's line is at hand.
void check_listing(const Listing& listing, const Shape& output);

/// Adds all that the samples' content depends on.
void add_to_key(CacheKey& key, const Listing& listing);

/// The warning for a held-out split that names the training samples, and is therefore left out.
std::string about_repeated_training_data(std::size_t split, const std::string& first_file);

/// Adds the listing's classes and warnings, which are not cached.
Dataset with_listing(Dataset dataset, const Listing& listing);

}  // namespace snn
