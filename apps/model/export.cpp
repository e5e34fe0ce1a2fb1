#include <fmt/format.h>

#include <system_error>
#include <utility>

#include "common/inputs.hpp"
#include "common/program.hpp"
#include "common/text.hpp"
#include "model/commands.hpp"
#include "model/verdict.hpp"
#include "snn/checkpoint.hpp"
#include "snn/error.hpp"

namespace snn::app {
namespace {

namespace fs = std::filesystem;

void check_place(const ModelOptions& options) {
  const std::string out = options.out.string();
  const std::string suffix = suffix_of(options.out);
  std::error_code ignored;
  if (suffix != ".net" && suffix != ".nir")
    throw InputError(
        fmt::format("{}: the format is not known\n  End the name in .net or .nir.", out));
  if (options.target && (options.target == Target::nir) != (suffix == ".nir"))
    throw InputError(
        fmt::format("{}: its suffix is not that of --target\n  Only nir is written to .nir.", out));
  if (!fs::is_directory(fs::absolute(options.out).parent_path(), ignored))
    throw InputError(fmt::format("{}: its folder does not exist", out));
  if (fs::equivalent(options.out, options.model, ignored))
    throw InputError(fmt::format("{}: this is the model itself\n  Choose another name.", out));
  if (fs::exists(options.out, ignored) &&
      (!options.overwrite || !fs::is_regular_file(options.out, ignored)))
    throw InputError(
        fmt::format("{}: it exists already\n  Choose another name, or pass --overwrite.", out));
}

Target choose_target(const ModelOptions& options, const Model& model) {
  if (suffix_of(options.out) == ".nir") return Target::nir;
  if (options.target) return *options.target;
  try {
    const std::optional<Target> named = load_checkpoint(options.model).config.target;
    if (named && named != Target::nir) return *named;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): only a checkpoint has a config.
  }
  return net_target(model.network);
}

/// The network of the config MODEL, with SLAYER's text files as its weights.
Model read_text_weights(const ModelOptions& options) {
  const Config config = load_config(options.model, {.set = options.set, .data = options.data});
  Model model = import_text_weights(config, options.weights, options.model);
  model.network.input = options.input_flags.applied_to(model.network.input);
  return model;
}

}  // namespace

Model quantized(const Model& model) {
  ImportedModel result = quantize_for_loihi(model);
  for (const std::string& note : result.notes) print_note(note);
  return std::move(result.model);
}

void run_export(const ModelOptions& options) {
  check_place(options);
  const Model given = options.weights.empty() ? open_model(options) : read_text_weights(options);
  const Model model = options.quantize ? quantized(given) : given;
  const ExportOptions how{choose_target(options, model), options.import.integration,
                          options.import.reset.value_or(Reset::value) != Reset::value,
                          options.inexact};
  check_export(model, how);  // Before the data is loaded, which can take long.

  Inputs inputs = open_inputs(options, given);
  if (options.inputs.empty()) inputs.add_own_data();
  const ExportReport report =
      export_verified(model, options.out, how, open_device(options.device), inputs, &given);
  for (const std::string& note : report.notes) print_note(note);
  if (options.quantize && !(report.before && report.before->accuracy))
    print_note(
        "Warning: the change in accuracy was not measured.\n  Name a labelled set behind the "
        "output file.");
  print_verdict(report, how.target, options);
}

}  // namespace snn::app
