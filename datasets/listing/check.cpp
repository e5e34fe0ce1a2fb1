#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "datasets/files/paths.hpp"
#include "datasets/listing/listing.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

void check_values(const Entry& entry, const InputSpec& input, const Shape& output) {
  const std::int64_t count = std::ssize(entry.values);
  const std::int64_t for_all_steps = std::int64_t{output.size()} * input.steps;
  if (count != 0 && count != output.size() && count != for_all_steps) {
    throw InputError(fmt::format(
        "{}: sample {} has {} value{}, but the network has {} output{}\n"
        "  Give one value for each output, or such a row for each of the {} steps ({} in all).",
        entry.origin, fs::path(entry.input).filename().string(), count, count == 1 ? "" : "s",
        output.size(), output.size() == 1 ? "" : "s", input.steps, for_all_steps));
  }
  for (const double value : entry.values) {
    if (std::abs(value) <= std::numeric_limits<float>::max()) continue;
    throw InputError(
        fmt::format("{}: the value {} is not finite in 32 bits\n  Keep values within 3.4e38 of 0.",
                    entry.origin, value));
  }
}

void check_entry(const Entry& entry, const InputSpec& input, const Shape& output) {
  check_values(entry, input, output);
  for (const fs::path& file : {fs::path(entry.input), entry.target}) {
    if (file.empty() || is_file(ItemPath(file).file)) continue;
    throw InputError(
        fmt::format("{}: there is no file {}\n"
                    "  Correct the name, or pass --data with the folder that holds it.",
                    entry.origin, file.string()));
  }
}

}  // namespace

void check_listing(const Listing& listing, const InputSpec& input, const Shape& output) {
  for (const std::vector<Entry>& entries : listing.splits) {
    for (const Entry& entry : entries) check_entry(entry, input, output);
  }
}

}  // namespace snn
