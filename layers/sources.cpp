#include "layers/sources.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "layers/registry.hpp"
#include "snn/error.hpp"

namespace snn {

std::string about_layer(const NetworkSpec& network, std::size_t index, const std::string& problem) {
  const std::string& origin = network.layers[index].origin;
  return fmt::format("{}{}layer \"{}\": {}", origin, origin.empty() ? "" : ": ",
                     layer_name(network, index), problem);
}

namespace {

std::size_t later_source(const NetworkSpec& network, std::size_t index) {
  const std::vector<std::string>& from = network.layers[index].from;
  for (std::size_t i = index + 1; i < network.layers.size() && from.size() == 1; ++i) {
    if (layer_name(network, i) == from.front()) return i + 1;
  }
  throw InputError(about_layer(network, index,
                               "it must read one later layer.\n  Name it, as in from: hidden2."));
}

std::vector<std::size_t> earlier_sources(const NetworkSpec& network, std::size_t index,
                                         const std::vector<std::string>& names) {
  std::vector<std::size_t> own;
  // From the end, so that a layer which is named "input" hides the network's.
  for (const std::string& name : network.layers[index].from) {
    const auto found = std::find(names.rbegin(), names.rend(), name);
    if (found == names.rend()) {
      throw InputError(about_layer(
          network, index,
          fmt::format("it reads from \"{}\", which is not before it.\n  Choose from {}.", name,
                      fmt::join(names, ", "))));
    }
    own.push_back(names.rend() - found - 1);
  }
  if (own.empty()) own.push_back(index);
  return own;
}

}  // namespace

std::vector<std::vector<std::size_t>> find_sources(const NetworkSpec& network) {
  std::vector<std::string> names{"input"};
  std::vector<bool> read(network.layers.size() + 1);
  std::vector<std::vector<std::size_t>> sources;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    const LayerSpec& layer = network.layers[i];
    const auto refuse = [&](const std::string& problem) {
      throw InputError(about_layer(network, i, problem));
    };
    const bool late = definition_of(layer.type).sources == Sources::one_later;
    std::vector<std::size_t> own =
        late ? std::vector{later_source(network, i)} : earlier_sources(network, i, names);

    const bool joins = definition_of(layer.type).sources == Sources::several;
    if (joins && own.size() < 2)
      refuse("it needs two or more inputs.\n  Name them, as in from: [a, b].");
    if (!joins && own.size() > 1)
      refuse("it can read one input.\n  Join them first, in a layer of type sum or concat.");
    for (const std::size_t source : own) read[source] = true;
    sources.push_back(own);
    if (std::find(names.begin() + 1, names.end(), layer_name(network, i)) != names.end())
      refuse("another layer has this name.");
    names.push_back(layer_name(network, i));
  }
  for (std::size_t i = 1; i < network.layers.size(); ++i) {
    if (read[i]) continue;
    throw InputError(
        about_layer(network, i - 1,
                    "no layer reads it.\n  Name it in another layer's \"from\", or remove it."));
  }
  return sources;
}

}  // namespace snn
