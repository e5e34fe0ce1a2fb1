#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/count_text.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/listing/listing.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

/// The loss and the evaluation check the number of rows, since they know the steps of the output.
void check_values(const Entry& entry, const Shape& output) {
  const std::int64_t count = std::ssize(entry.values);
  if (count % output.size() != 0) {
    throw InputError(
        fmt::format("{}: sample {} has {}, but the network has {}\n"
                    "  Give one value for each output, or such a row for each step.",
                    entry.origin, fs::path(entry.input).filename().string(),
                    count_of(count, "value"), count_of(output.size(), "output")));
  }
  for (const double value : entry.values) {
    if (std::abs(value) <= std::numeric_limits<float>::max()) continue;
    throw InputError(
        fmt::format("{}: the value {} is not finite in 32 bits\n  Keep values within 3.4e38 of 0.",
                    entry.origin, value));
  }
}

void check_entry(const Entry& entry, const Shape& output) {
  check_values(entry, output);
  for (const fs::path& file : {fs::path(entry.input), entry.target}) {
    if (file.empty() || is_file(ItemPath(file).file)) continue;
    throw InputError(
        fmt::format("{}: there is no file {}\n"
                    "  Correct the name, or pass --data with the folder that holds it.",
                    entry.origin, file.string()));
  }
}

}  // namespace

void check_listing(const Listing& listing, const Shape& output) {
  for (const std::vector<Entry>& entries : listing.splits) {
    for (const Entry& entry : entries) check_entry(entry, output);
  }
}

}  // namespace snn
