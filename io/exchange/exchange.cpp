// Chooses the format, in both directions.
#include "snn/exchange.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/exchange_names.hpp"
#include "core/spec.hpp"
#include "io/exchange/leaky.hpp"
#include "io/exchange/prospect.hpp"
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
  findings.refuse(exchange::cannot_hold(options.target));
  document.save(path);
  return findings.notes();
}

void check_export(const Model& model, const ExportOptions& options) {
  Findings findings;
  compose(model, options, findings);
  findings.refuse(exchange::cannot_hold(options.target));
}

ModelFormat model_format(const std::filesystem::path& path) {
  const hdf5::File file = hdf5::File::open(path);
  if (net::is_net(file)) return ModelFormat::net;
  return nir::is_nir(file) ? ModelFormat::nir : ModelFormat::checkpoint;
}

ImportedModel import_structure(const std::filesystem::path& path, const ImportOptions& options) {
  return model_format(path) == ModelFormat::nir ? nir::read(hdf5::File::open(path), options, true)
                                                : import_model(path, options);
}

bool is_integer(const Model& model) { return exchange::is_integer(dissect(model)); }

std::string exchange::cannot_hold(Target target) {
  return fmt::format("the target {} cannot hold this network",
                     target_names.at(static_cast<std::size_t>(target)));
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

ExportProspect export_prospect(const Model& model, Target target) {
  const exchange::Prospect found = exchange::prospect(model, target);
  return {found.findings.problems(), found.flag};
}

Target net_target(const NetworkSpec& network) {
  const bool slayers = std::ranges::all_of(network.layers, [&](const LayerSpec& layer) {
    return !has_neurons(layer.type) ||
           (layer.neuron.value_or(network.neuron).model == "loihi" && !is_recurrent(layer.type));
  });
  return slayers ? Target::slayer : Target::lava_dl;
}

}  // namespace snn
