// An estimate of the Loihi cores that a network needs. docs/fit.md has the sources and assumptions.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "layers/resolved_layers.hpp"
#include "snn/fit.hpp"

namespace snn {

/// Throws InputError if there is no such chip.
const Chip& chip_named(std::string_view name);

/// How the weights of convolutions and pooling are stored.
enum class Kernels : std::uint8_t {
  unrolled,  ///< Once for each synapse.
  shared,    ///< Once in each core.
};

CoreEstimate estimate_cores(const std::vector<ResolvedLayer>& layers, const Chip& chip,
                            Kernels kernels = Kernels::unrolled);

/// Notes what keeps states from being checked for overflow, and returns whether any can be.
bool can_probe(const std::vector<ResolvedLayer>& layers, std::vector<std::string>& notes);

}  // namespace snn
