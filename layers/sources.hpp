#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "snn/spec.hpp"

namespace snn {

/// For each layer, what it reads: 0 is the network's input, and i + 1 the output of layer i. Throws
/// InputError for an unknown or repeated name, the wrong number of inputs, or a layer nobody reads.
std::vector<std::vector<std::size_t>> find_sources(const NetworkSpec& network);

/// The message of an error in a layer, with its name and where it was written.
std::string about_layer(const NetworkSpec& network, std::size_t index, const std::string& problem);

}  // namespace snn
