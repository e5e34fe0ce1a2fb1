// The public data sets that Ranvier knows by name, and where they come from.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "snn/data_spec.hpp"

namespace snn {

struct RemoteFile {
  std::string name;
  std::string url;  ///< Empty if it can only be fetched by hand.
  std::string md5;  ///< Empty if none is published.
};

struct PublicSet {
  std::string_view name;
  std::string_view title;
  std::vector<RemoteFile> files;
  std::string_view by_hand{};  ///< Completes "To get TITLE, ", if there are no addresses.
};

std::span<const PublicSet> public_sets();
/// In any letter case, with or without dashes. Throws InputError, listing the names, if there is
/// none.
const PublicSet& public_set(std::string_view name);

/// Lines to add to a message about missing data; none if the set is not known by name or paths.
std::string how_to_get(const DataSpec& data);

}  // namespace snn
