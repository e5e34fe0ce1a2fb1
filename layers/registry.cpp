#include "layers/registry.hpp"

#include <fmt/format.h>

#include <array>

#include "layers/types.hpp"

namespace snn {

#define SNN_DECLARE(type) \
  template <>             \
  LayerDefinition define<LayerType::type>();
SNN_EACH_TYPE(SNN_DECLARE)

namespace {

#define SNN_NAME(type) #type,
constexpr std::size_t type_count = std::array{SNN_EACH_TYPE(SNN_NAME)}.size();

struct Registry {
  std::array<std::string_view, type_count> names;
  std::array<LayerDefinition, type_count> definitions;

  void add(LayerType type, std::string_view name, const LayerDefinition& definition) {
    names.at(static_cast<std::size_t>(type)) = name;
    definitions.at(static_cast<std::size_t>(type)) = definition;
  }
};

const Registry& registry() {
  static const Registry all = [] {
    Registry made{};
#define SNN_ADD(type) made.add(LayerType::type, #type, define<LayerType::type>());
    SNN_EACH_TYPE(SNN_ADD)
    return made;
  }();
  return all;
}

}  // namespace

const LayerDefinition& definition_of(LayerType type) {
  return registry().definitions.at(static_cast<std::size_t>(type));
}

std::span<const std::string_view> layer_type_names() { return registry().names; }

std::string_view to_string(LayerType type) {
  return registry().names.at(static_cast<std::size_t>(type));
}

std::string layer_name(const NetworkSpec& network, std::size_t index) {
  const LayerSpec& layer = network.layers.at(index);
  return layer.name.empty() ? fmt::format("{}{}", to_string(layer.type), index + 1) : layer.name;
}

}  // namespace snn
