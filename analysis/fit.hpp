// An estimate of the Loihi cores that a network needs. docs/fit.md has the sources and assumptions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/anatomy.hpp"

namespace snn {

/// What a core has a limited amount of.
enum class Resource : std::uint8_t { neurons, synapse_bits, input_axons, output_axons };
inline constexpr std::array<std::string_view, 4> resource_names{"neurons", "synapse_bits",
                                                                "input_axons", "output_axons"};
/// An amount of each Resource.
using Resources = std::array<std::int64_t, resource_names.size()>;

struct Chip {
  std::string_view name;
  std::string_view title;
  int cores;
  Resources limits;  ///< Of one core; 0 where none is published.
};

/// Throws InputError if there is no such chip.
const Chip& chip_named(std::string_view name);

/// How the weights of convolutions and pooling are stored.
enum class Kernels : std::uint8_t {
  unrolled,  ///< Once for each synapse.
  shared,    ///< Once in each core.
};

struct LayerFit {
  std::string name;
  std::int64_t neurons = 0;
  std::int64_t synapses = 0;
  std::int64_t cores = 0;
  Shape tile{};         ///< The neurons of a full core.
  Resources fullest{};  ///< What the fullest core uses.
  /// The limit that alone would call for the most cores; of several, the most nearly reached.
  Resource binding = Resource::neurons;
  /// False if a single neuron is over the binding limit, which `cores` then leaves aside.
  bool fits = true;
};

struct CoreEstimate {
  std::vector<LayerFit> layers;  ///< Those that take cores.
  std::int64_t cores = 0;
  std::int64_t chips = 0;
  bool fits = true;
};

CoreEstimate estimate_cores(const std::vector<LayerAnatomy>& layers, const Chip& chip,
                            Kernels kernels = Kernels::unrolled);

}  // namespace snn
