#include "losses/registry.hpp"

#include <array>

#include "losses/types.hpp"
#include "snn/classifier.hpp"

namespace snn {
namespace {

#define SNN_NAME(type) #type,
constexpr std::size_t type_count = std::array{SNN_EACH_TYPE(SNN_NAME)}.size();

struct Registry {
  std::array<std::string_view, type_count> names;
  std::array<LossDefinition, type_count> definitions;

  template <LossType Type>
  constexpr void add(std::string_view name) {
    using Own = Loss<Type>;
    names.at(static_cast<std::size_t>(Type)) = name;
    definitions.at(static_cast<std::size_t>(Type)) = {
        Own::needs_spikes,
        Own::skips_padding,
        Own::fields,
        Own::goal,
        Own::decoding,
        Own::filter,
        [](const LossContext& context) { return Own::op(context).scratch_floats(); },
        [](Backend& backend, const LossContext& context) { backend.run(Own::op(context)); }};
  }
};

constexpr Registry registry = [] {
  Registry all{};
#define SNN_ADD(type) all.add<LossType::type>(#type);
  SNN_EACH_TYPE(SNN_ADD)
  return all;
}();

}  // namespace

const LossDefinition& definition_of(LossType type) {
  return registry.definitions.at(static_cast<std::size_t>(type));
}

std::span<const std::string_view> loss_names() { return registry.names; }

Decoding decoding_of(const LossSpec& loss) { return definition_of(loss.type).decoding(loss); }

}  // namespace snn
