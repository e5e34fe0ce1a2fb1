// What several programs print alike, for people and as JSON: events, layers and sizes.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "common/program.hpp"
#include "snn/dataset.hpp"
#include "snn/format.hpp"
#include "snn/simulator.hpp"

namespace snn::app {

using Json = nlohmann::ordered_json;

/// The value if it applies, and otherwise null.
inline Json null_unless(bool applies, const Json& value) { return applies ? value : Json(); }

/// One line of JSON Lines. Bytes that are not UTF-8 become U+FFFD; NaN and infinity become null.
inline void print_json(const Json& object) {
  print_result(object.dump(-1, ' ', false, Json::error_handler_t::replace));
}

/// Such as "9 events read: 5 binned, 1 merged, 3 dropped (2 cropped, 1 late)". `kept` is the word
/// for those that are counted as binned.
std::string describe(const EventCounts& counts, std::string_view kept = "binned");
/// "10 training, 0 validation and 5 test samples".
std::string describe_splits(const Dataset& data);
/// The lengths and the rate of a data set's sounds or series, and what was fitted to them.
std::string describe_sequences(const Dataset& data, const InputSpec& input);
Json sequences_json(const Dataset& data, const InputSpec& input);
Json to_json(const EventCounts& counts);

Json axes(const Shape& shape);
Json to_json(const std::vector<LayerSummary>& layers);
void print_layer_table(const Shape& input, const std::vector<LayerSummary>& layers);
std::int64_t count_parameters(const std::vector<LayerSummary>& layers);

/// "512 B" or "1.5 MiB".
std::string format_bytes(std::size_t bytes);

}  // namespace snn::app
