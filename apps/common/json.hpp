#pragma once

#include <nlohmann/json.hpp>

#include "common/program.hpp"

namespace snn::app {

using Json = nlohmann::ordered_json;

/// The value if it applies, and otherwise null.
inline Json null_unless(bool applies, const Json& value) { return applies ? value : Json(); }

/// One line of JSON Lines. Bytes that are not UTF-8 become U+FFFD; NaN and infinity become null.
inline void print_json(const Json& object) {
  print_result(object.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace snn::app
