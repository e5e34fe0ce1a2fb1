// Whether a network fits Loihi's cores and integers. docs/fit.md has the sources and assumptions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snn/inputs.hpp"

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

struct ChipFit {
  Chip chip;
  CoreEstimate estimate;  ///< With the weights of convolutions and pooling stored for each synapse.
  CoreEstimate shared;    ///< With those stored once in each core.
  bool has_states = false;  ///< Whether state_ranges() has any to check.
  std::vector<std::string> notes{};
};

/// `chip` is "loihi1" or "loihi2".
ChipFit fit_to_chip(const Model& model, std::string_view chip = "loihi1");

/// The largest magnitude that the chip holds.
inline constexpr std::int64_t state_limit = (1 << 23) - 1;

/// How far one state of a layer's neurons has gone, in the chip's integers.
struct StateRange {
  struct Place {
    std::string input;
    std::int64_t step;
    int neuron;  ///< In channel, row, column order.
  };

  std::string layer;
  std::string_view state;  ///< current, voltage, real, imaginary or sum.
  std::int64_t largest = 0;
  std::optional<Place> first_overflow{};
};

/// Plays the inputs, or at most `limit` from all over them, and watches each integer state.
std::vector<StateRange> state_ranges(const Model& model, const Inputs& inputs, const Device& device,
                                     std::size_t limit = SIZE_MAX);

/// The memory that a part of a C export takes.
struct PartMemory {
  std::string name;  ///< A layer, "(input)", "(output)" or "(shared)".
  std::int64_t constant_bytes = 0;
  std::int64_t ram_bytes = 0;
  std::string weights{};  ///< How they are stored, such as "int8" or "sparse float".
};

/// The memory of a C export on a 32-bit processor. docs/deploy.md says what is counted.
struct SourceMemory {
  std::vector<PartMemory> parts;
  std::int64_t constant_bytes = 0;
  std::int64_t code_bytes = 0;  ///< An estimate, for a Cortex-M4.
  std::int64_t static_bytes = 0;
  std::int64_t stack_bytes = 0;  ///< An allowance.

  [[nodiscard]] std::int64_t flash_bytes() const { return constant_bytes + code_bytes; }
  [[nodiscard]] std::int64_t ram_bytes() const { return static_bytes + stack_bytes; }
};

/// Throws InputError if Target::c cannot hold the model.
SourceMemory source_memory(const Model& model);

}  // namespace snn
