// The layer types. The build lists the files of layers/types/.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/field.hpp"
#include "graph/value.hpp"
#include "snn/spec.hpp"

namespace snn {

struct Builder;

/// Which layers a type names in LayerSpec::from.
enum class Sources : std::uint8_t { one, several, one_later };

/// What a type makes of the shape of its input.
enum class ShapeUse : std::uint8_t {
  needed,
  passed_on,  ///< It treats each neuron alike, so its output is stored as its input is.
  flattened,  ///< It reads any shape as a list in channel, row, column order.
};

struct LayerDefinition {
  /// Its keys, without those of all layers: type, name, from, delay and frozen. A type may list one
  /// of those too, to read it differently.
  Fields (*fields)(LayerSpec& spec) = [](LayerSpec&) { return Fields{}; };
  /// Adds the layer's nodes, and returns its output. Throws InputError if its keys do not fit its
  /// input.
  ValueId (*lower)(Builder& layer) = nullptr;
  bool has_neurons = false;
  bool penalized = true;  ///< Whether the penalty on firing rates applies to its hidden neurons.
  Sources sources = Sources::one;
  ShapeUse shape_use = ShapeUse::needed;
};

/// layers/types/NAME.cpp specializes this function.
template <LayerType Type>
LayerDefinition define();

const LayerDefinition& definition_of(LayerType type);
inline Fields layer_fields(LayerSpec& spec) { return definition_of(spec.type).fields(spec); }
inline bool has_neurons(LayerType type) { return definition_of(type).has_neurons; }

/// As configs write them, in the order of LayerType.
std::span<const std::string_view> layer_type_names();

}  // namespace snn
