#include "datasets/listing/entry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/formats/formats.hpp"

namespace snn {

bool SampleKind::matches(std::string_view name) const {
  // The first test is the usual case, and is quick.
  return std::ranges::any_of(suffixes, [&](auto suffix) { return name.ends_with(suffix); }) ||
         std::ranges::count(suffixes, suffix_of(without_compression_suffix(name))) > 0;
}

std::string SampleKind::suffix_list() const { return fmt::format("{}", fmt::join(suffixes, ", ")); }

SampleKind recordings_kind() { return {"recording", event_suffixes()}; }

}  // namespace snn
