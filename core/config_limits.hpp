// The ranges of a config's numbers, and the sizes beyond which a config is taken for a mistake.
#pragma once

#include <optional>
#include <string>

#include "snn/config.hpp"

namespace snn {

inline constexpr int max_steps = 100'000'000;
inline constexpr int max_layers = 4096;
inline constexpr int max_batch = 1 << 20;
/// Of a delay or a filter.
inline constexpr int max_history_steps = 1 << 20;
inline constexpr int max_generated_samples = 10'000'000;
inline constexpr double max_generated_events = 0x1p32;

struct Violation {
  std::string key;  ///< As in --set.
  std::string problem;
};

/// The first number that is out of range. It takes no time, whatever the sizes.
std::optional<Violation> find_violation(const Config& config);

/// Throws InputError if a number is out of range, or if a setting would have no effect.
void check_settings(const Config& config);

}  // namespace snn
