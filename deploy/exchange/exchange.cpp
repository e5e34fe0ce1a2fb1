// Chooses the format, in both directions.
#include "snn/exchange.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <system_error>
#include <utility>

#include "core/exchange_names.hpp"
#include "core/spec.hpp"
#include "core/text.hpp"
#include "deploy/exchange/export_plan.hpp"
#include "deploy/exchange/leaky.hpp"
#include "deploy/exchange/metadata.hpp"
#include "deploy/net/net.hpp"
#include "deploy/nir/nir.hpp"
#include "deploy/speck/speck.hpp"
#include "deploy/xylo/xylo.hpp"
#include "io/hdf5/checkpoint.hpp"
#include "layers/registry.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

namespace fs = std::filesystem;
using exchange::Document;
using exchange::Findings;

bool is_graph(Target target) { return target == Target::nir || target == Target::speck; }

bool is_for_sinabs(const Model& model, Target target) {
  return target == Target::speck ||
         (target == Target::nir && speck::has_own_neurons(model.network));
}

Document compose(const Model& model, Target target, const ExportOptions& options,
                 Findings& findings) {
  if (target == Target::c) {
    c::check(model, findings);
    return {};
  }
  if (target == Target::xylo) return xylo::write(model, findings);
  if (is_for_sinabs(model, target)) return speck::write(model, target, findings);
  return target == Target::nir ? nir::write(model, options, findings)
                               : net::write(model, target, findings);
}

void check_step(const std::optional<double>& dt) {
  if (!exchange::is_possible_step(dt))
    throw InputError(fmt::format("a step of {} is not possible.", dt.value_or(0)));
}

bool suits(Target target, const std::string& suffix) {
  if (suffix == ".nir") return is_graph(target);
  return suffix != ".net" || (!is_graph(target) && target != Target::xylo && target != Target::c);
}

/// `path` is empty if no file is named.
Target choose_target(const Model& model, const fs::path& path, const ExportOptions& options) {
  const std::string suffix = lower_case(path.extension().string());
  if (!options.target) {
    if (model.target && suits(*model.target, suffix)) return *model.target;
    return suffix == ".nir" ? Target::nir : net_target(model.network);
  }
  if (options.target == Target::c && (suffix == ".net" || suffix == ".nir")) {
    throw InputError(fmt::format("{}: the target c writes a folder\n  Give a name without {}.",
                                 path.string(), suffix));
  }
  if (!suits(*options.target, suffix)) {
    throw InputError(fmt::format(
        "{}: its suffix is not that of the target\n  Only nir and speck are written to .nir, and "
        "xylo is written to .h5.",
        path.string()));
  }
  return *options.target;
}

ImportedModel quantized_for(Target target, const Model& model) {
  if (target == Target::xylo) {
    throw InputError(
        "no network is converted to Xylo's integers\n  Leave out --quantize, and train with "
        "\"neuron: {model: xylo}\".");
  }
  return target == Target::speck ? quantize_for_speck(model) : quantize_for_loihi(model);
}

exchange::ExportPlan plan(const Model& model, const fs::path& path, const ExportOptions& options) {
  check_step(options.nir_dt);
  require_dt(model);
  ImportedModel written = options.quantize
                              ? quantized_for(choose_target(model, path, options), model)
                              : ImportedModel{model};
  const Target target = choose_target(written.model, path, options);
  if ((target != Target::nir || is_for_sinabs(model, target)) &&
      (options.integration || options.subtracting_reset || options.nir_dt)) {
    if (is_graph(target) || target == Target::xylo)
      throw InputError(
          "a chip's neurons have no integrator, reset or reader's step to choose\n  Leave that "
          "out.");
    throw InputError(std::string(target == Target::c ? "C source" : "a .net file") +
                     " has no integrator, reset or reader's step to choose\n  Leave that out, or "
                     "write a .nir file.");
  }
  Findings findings;
  for (const std::string& note : written.notes) findings.note(note);
  Document document = compose(written.model, target, options, findings);
  findings.refuse(exchange::cannot_hold(target));
  c::Folder source = target == Target::c ? c::write(written.model) : c::Folder{};
  return {std::move(written.model), target, std::move(document), findings.notes(),
          std::move(source)};
}

bool is_written_by_us(const fs::path& path, Target target) {
  try {
    const hdf5::File file = hdf5::File::open(path);
    if (target == Target::xylo) return xylo::is_export(file);
    return file.has(
        fmt::format("{}version", is_graph(target) ? nir::metadata_prefix : net::metadata_prefix));
  } catch (const InputError&) {  // It is not an HDF5 file.
    return false;
  }
}

/// Throws InputError if the folder is missing, or `path` holds what `overwrite` does not allow the
/// target's file to replace.
void check_destination(const fs::path& path, Target target, Overwrite overwrite) {
  const std::string name = path.string();
  std::error_code ignored;
  if (!fs::is_directory(fs::absolute(path, ignored).parent_path(), ignored))
    throw InputError(fmt::format("{}: its folder does not exist", name));
  if (!fs::exists(path, ignored)) return;
  if (!fs::is_regular_file(path, ignored))
    throw InputError(fmt::format("{}: it exists, and is not a file\n  Choose another name.", name));
  if (overwrite == Overwrite::any) return;
  if (overwrite == Overwrite::none)
    throw InputError(
        fmt::format("{}: it exists already\n  Choose another name, or pass --overwrite.", name));
  if (fs::is_empty(path, ignored) || is_written_by_us(path, target)) return;
  throw InputError(fmt::format(
      "{}: it exists already, and is not {} that Ranvier wrote\n  Choose another name, or set "
      "overwrite to replace it.",
      name,
      is_graph(target)         ? "a NIR graph"
      : target == Target::xylo ? "a file for Xylo"
                               : "a .net file"));
}

exchange::Prospect converted_for_speck(const Model& model) {
  exchange::Prospect helped{{}, "--quantize"};
  const Model converted = speck::quantize(model, helped.findings);
  speck::check_fit(converted, helped.findings);
  return helped;
}

}  // namespace

ImportedModel import_model(const fs::path& path, const ImportOptions& options) {
  check_step(options.dt_ms);
  check_step(options.nir_dt);
  const hdf5::File file = hdf5::File::open(path);
  if (hdf5::is_net(file)) return net::read(file, options);
  if (hdf5::is_nir(file)) return speck::restore(file, nir::read(file, options));
  if (xylo::is_export(file)) {
    throw InputError(fmt::format(
        "{}: this is an export for Xylo's tools\n  Give the checkpoint that it was made from.",
        path.string()));
  }
  return {hdf5::read_checkpoint_model(file)};
}

void check_import_options(const fs::path& path, const ImportOptions& options, const Model& model) {
  const auto require = [&](bool applies, std::string_view flag, std::string_view reason) {
    if (!applies)
      throw InputError(fmt::format("{} does not apply to {}: {}.\n  Leave it out.", flag,
                                   path.string(), reason));
  };
  const InputSpec& input = model.network.input;
  require(options.dt_ms.value_or(input.dt_ms) == input.dt_ms, "--dt-ms", "it names its own step");
  require(options.input_shape.value_or(input.shape) == input.shape, "--input-shape",
          "it names its own input");
  const ModelFormat format = model_format(path);
  require(!options.aligned || format == ModelFormat::net, "--aligned", "it is not a .net file");
  if (format == ModelFormat::nir) return;
  require(!options.unit, "--nir-unit", "it is not a NIR graph");
  require(!options.nir_dt, "--nir-dt", "it is not a NIR graph");
  require(!options.integration, "--integrator", "it is not a NIR graph");
  require(!options.reset, "--reset", "it is not a NIR graph");
}

Model load_model(const fs::path& path) { return import_model(path).model; }

exchange::ExportPlan exchange::plan_export(const Model& model, const fs::path& path,
                                           const ExportOptions& options) {
  const Target target = choose_target(model, path, options);
  if (target == Target::c) {
    c::check_destination(path, options.overwrite);
  } else {
    check_destination(path, target, options.overwrite);
  }
  return plan(model, path, options);
}

std::vector<std::string> export_model(const Model& model, const fs::path& path,
                                      const ExportOptions& options) {
  const exchange::ExportPlan planned = exchange::plan_export(model, path, options);
  planned.target == Target::c ? c::save(planned.source, path) : planned.document.save(path);
  return planned.notes;
}

void check_export(const Model& model, const ExportOptions& options) { plan(model, {}, options); }

void check_export(const Model& model, const fs::path& path, const ExportOptions& options) {
  exchange::plan_export(model, path, options);
}

ModelFormat model_format(const fs::path& path) {
  const hdf5::File file = hdf5::File::open(path);
  if (hdf5::is_net(file)) return ModelFormat::net;
  return hdf5::is_nir(file) ? ModelFormat::nir : ModelFormat::checkpoint;
}

ImportedModel import_structure(const fs::path& path, const ImportOptions& options) {
  if (model_format(path) != ModelFormat::nir) return import_model(path, options);
  const hdf5::File file = hdf5::File::open(path);
  return speck::restore(file, nir::read(file, options, true));
}

bool is_integer(const Model& model) { return exchange::is_integer(resolve_layers(model)); }

std::string exchange::cannot_hold(Target target) {
  return fmt::format("the target {} cannot hold this network",
                     target_names.at(static_cast<std::size_t>(target)));
}

exchange::Prospect exchange::prospect(const Model& model, Target target) {
  const bool integer = is_integer(resolve_layers(model));
  Prospect plain;
  compose(model, target, {}, plain.findings);
  if (target == Target::speck && !plain.findings.clean()) return converted_for_speck(model);
  if (target == Target::c || target == Target::xylo || is_for_sinabs(model, target)) return plain;
  if (target == Target::nir && integer) plain.flag = "--inexact";
  if (plain.findings.clean() || integer || target == Target::slayer) return plain;
  Prospect helped{{}, target == Target::nir ? "--reset subtract" : "--quantize"};
  try {
    compose(target == Target::nir ? model : quantize_for_loihi(model).model, target,
            {.subtracting_reset = true}, helped.findings);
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
           (default_dynamics(layer.neuron.value_or(network.neuron).model).net.slayer &&
            !is_recurrent(layer.type));
  });
  return slayers ? Target::slayer : Target::lava_dl;
}

}  // namespace snn
