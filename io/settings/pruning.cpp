// The keys of `training.pruning`, and their checks.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/settings/checks.hpp"
#include "io/settings/tables.hpp"
#include "layers/pruning.hpp"

namespace snn {
namespace {

std::optional<Violation> check_pruned_names(const NetworkSpec& network, const PruningSpec& spec) {
  std::vector<std::string> valid;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    if (can_prune(network.layers[i])) valid.push_back(layer_name(network, i));
  }
  if (valid.empty()) return Violation{"training.pruning", "no layer has weights that are learned"};
  for (const std::string& name : spec.layers) {
    if (std::ranges::count(valid, name) > 0) continue;
    return Violation{"training.pruning.layers",
                     fmt::format("expected layers with weights that are learned ({}), found \"{}\"",
                                 fmt::join(valid, ", "), name)};
  }
  return std::nullopt;
}

}  // namespace

Fields fields(PruningSpec& spec) {
  const bool removes_none = spec.sparsity == 0 && spec.fan_in == 0;
  const IdleReason no_amount{"neither sparsity nor fan_in is set",
                             "Remove it, or set one of the two.",
                             {"sparsity", "fan_in"}};
  const auto epoch = [&](std::string_view key, std::optional<int>* member) {
    return ConfigField(key, member, integers(1))
        .only_for({PruningType::magnitude})
        .idle_if(removes_none, no_amount);
  };
  return {ConfigField("type", choice(&spec.type, {"magnitude", "random"}))
              .also({"method"})
              .idle_if(removes_none, no_amount),
          ConfigField("sparsity", &spec.sparsity, below_one).also({"amount", "final_sparsity"}),
          ConfigField("fan_in", &spec.fan_in, integers(0)).also({"max_fan_in"}),
          ConfigField("keep_zeros", &spec.keep_zeros).also({"mask"}),
          epoch("start_epoch", &spec.start_epoch).also({"begin"}),
          epoch("stop_epoch", &spec.stop_epoch).also({"end", "end_epoch"}),
          ConfigField("layers", &spec.layers).idle_if(!prunes(spec), no_amount)};
}

std::optional<Violation> find_pruning_violation(const Config& config) {
  const PruningSpec& spec = config.training.pruning;
  const NetworkSpec& network = config.network;
  if (!prunes(spec)) return std::nullopt;
  if (spec.start_epoch && spec.stop_epoch && *spec.stop_epoch < *spec.start_epoch) {
    return Violation{"training.pruning.stop_epoch",
                     fmt::format("expected start_epoch ({}) or a later one, found {}",
                                 *spec.start_epoch, *spec.stop_epoch)};
  }
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    if (!is_pruned(network, i, spec) ||
        network.layers[i].weight_bits.value_or(network.weight_bits) != 1)
      continue;
    return Violation{"training.pruning",
                     fmt::format("layer \"{}\" has a weight_bits of 1, so none of its weights can "
                                 "be 0; give it 2 or more, or prune other layers only",
                                 layer_name(network, i))};
  }
  return check_pruned_names(network, spec);
}

}  // namespace snn
