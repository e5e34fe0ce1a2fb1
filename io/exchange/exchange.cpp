// Chooses the format, in both directions.
#include "io/exchange/exchange.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/exchange_names.hpp"
#include "core/spec.hpp"
#include "io/exchange/leaky.hpp"
#include "io/hdf5/checkpoint.hpp"
#include "io/net/net.hpp"
#include "io/nir/nir.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using exchange::Document;
using exchange::Findings;

Document compose(const Model& model, const ExportOptions& options, Findings& findings) {
  return options.target == Target::nir ? nir::write(model, options, findings)
                                       : net::write(model, options.target, findings);
}

std::string cannot_hold(Target target) {
  return fmt::format("the target {} cannot hold this network",
                     target_names.at(static_cast<std::size_t>(target)));
}

/// Moves what is learned to where training may take it: delays to their limit, and biases and
/// per-channel values apart.
void spread_out(const NetworkSpec& network, Parameters& parameters) {
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    const LayerSpec& layer = network.layers[i];
    const std::string prefix = layer_name(network, i) + "/";
    for (auto& [name, array] : parameters) {
      if (layer.frozen || !name.starts_with(prefix)) continue;
      float& first = array.values.front();
      if (name == prefix + "delay" && layer.delay && layer.delay->learn)
        first = static_cast<float>(layer.delay->max_ms);
      if (name.ends_with("bias") || name.ends_with("mean") || name.ends_with("threshold"))
        first += 1;
    }
  }
}

}  // namespace

ImportedModel import_model(const std::filesystem::path& path, const ImportOptions& options) {
  if (options.dt_ms && (!(*options.dt_ms > 0) || !std::isfinite(*options.dt_ms)))
    throw InputError(fmt::format("a step of {} ms is not possible.", *options.dt_ms));
  const hdf5::File file = hdf5::File::open(path);
  if (net::is_net(file)) return net::read(file, options);
  if (nir::is_nir(file)) return nir::read(file, options);
  return {hdf5::read_checkpoint_model(file)};
}

Model load_model(const std::filesystem::path& path) { return import_model(path).model; }

std::vector<std::string> export_model(const Model& model, const std::filesystem::path& path,
                                      const ExportOptions& options) {
  Findings findings;
  const Document document = compose(model, options, findings);
  findings.refuse(cannot_hold(options.target));
  document.save(path);
  return findings.notes();
}

exchange::Format exchange::format_of(const std::filesystem::path& path) {
  const hdf5::File file = hdf5::File::open(path);
  if (net::is_net(file)) return Format::net;
  return nir::is_nir(file) ? Format::nir : Format::checkpoint;
}

ImportedModel exchange::import_structure(const std::filesystem::path& path,
                                         const ImportOptions& options) {
  return format_of(path) == Format::nir ? nir::read(hdf5::File::open(path), options, true)
                                        : import_model(path, options);
}

exchange::Prospect exchange::prospect(const Model& model, Target target) {
  const bool integer = is_integer(dissect(model));
  Prospect plain;
  compose(model, {target}, plain.findings);
  if (target == Target::nir && integer) plain.flag = "--inexact";
  if (plain.findings.clean() || integer || target == Target::slayer) return plain;
  Prospect helped{{}, target == Target::nir ? "--reset subtract" : "--quantize"};
  try {
    compose(target == Target::nir ? model : quantize_for_loihi(model).model, {target, {}, true},
            helped.findings);
  } catch (const InputError&) {  // It cannot be quantized.
    return plain;
  }
  return helped;
}

std::string exchange::check_target(const Config& config) {
  if (!config.target) return {};
  Model model{config.network, initial_parameters(config.network)};
  spread_out(model.network, model.parameters);
  Prospect result = prospect(model, *config.target);
  result.findings.advise("Change these layers, or remove \"target\" from the config.");
  result.findings.refuse(cannot_hold(*config.target));
  return result.flag;
}

Target exchange::net_target(const NetworkSpec& network) {
  const bool slayers = std::ranges::all_of(network.layers, [&](const LayerSpec& layer) {
    return !has_neurons(layer.type) ||
           (layer.neuron.value_or(network.neuron).model == "loihi" && !is_recurrent(layer.type));
  });
  return slayers ? Target::slayer : Target::lava_dl;
}

}  // namespace snn
