#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "snn/simulator.hpp"

namespace snn::viz {

/// Copies of up to 256 samples, spread evenly. A large network gets fewer, since the host counts
/// its spikes.
std::vector<Sample> dead_neuron_samples(const NetworkSpec& network, std::span<const Sample> all);

/// Of each layer that fires: the neurons that do so in none of the samples.
std::map<std::string, std::int64_t> dead_neurons_of(const Model& model,
                                                    std::span<const Sample> samples,
                                                    const Device& device);

}  // namespace snn::viz
