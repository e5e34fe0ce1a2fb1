// What became of the events, for people and for scripts.
#pragma once

#include <string>

#include "common/json.hpp"
#include "snn/dataset.hpp"

namespace snn::app {

/// Such as "9 events read: 5 binned, 1 merged, 3 dropped (2 cropped, 1 late)". `kept` is the word
/// for those that are counted as binned.
std::string describe(const EventCounts& counts, std::string_view kept = "binned");
/// "10 training, 0 validation and 5 test samples".
std::string describe_splits(const Dataset& data);
Json to_json(const EventCounts& counts);

}  // namespace snn::app
