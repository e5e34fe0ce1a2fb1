// Reading back a config that is stored as text, as in a checkpoint.
#pragma once

#include <string>

#include "snn/config.hpp"

namespace snn::yaml {

/// Raised only when a key changes its meaning; new keys need no new version. In version 1 a key
/// without effect is ignored, and from version 2 on it is refused.
inline constexpr int dialect_version = 2;

}  // namespace snn::yaml

namespace snn {

/// Parses what to_yaml() wrote. It touches no file and keeps paths as they are written.
/// `source_name` stands for the file in messages and in LayerSpec::origin.
Config parse_config(const std::string& text, const std::string& source_name);

/// The same, in both directions, for the keys of `input` alone.
InputSpec parse_input(const std::string& text, const std::string& source_name);
std::string to_yaml(const InputSpec& input);

}  // namespace snn
