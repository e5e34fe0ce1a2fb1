#include <fmt/format.h>

#include <string_view>
#include <system_error>

#include "common/inputs.hpp"
#include "common/program.hpp"
#include "common/text.hpp"
#include "model/commands.hpp"
#include "model/verdict.hpp"
#include "snn/error.hpp"
#include "snn/names.hpp"

namespace snn::app {
namespace {

namespace fs = std::filesystem;

void check_name(const ModelOptions& options) {
  const std::string out = options.out.string();
  const std::string suffix = suffix_of(options.out);
  std::error_code ignored;
  if (suffix != ".net" && suffix != ".nir")
    throw InputError(
        fmt::format("{}: the format is not known\n  End the name in .net or .nir.", out));
  if (fs::equivalent(options.out, options.model, ignored))
    throw InputError(fmt::format("{}: this is the model itself\n  Choose another name.", out));
}

/// Between two graphs, --reset is easily taken for --read-reset.
void check_reset(const ModelOptions& options, const Model& model) {
  if (!options.written_reset || !options.weights.empty() ||
      model_format(options.model) != ModelFormat::nir)
    return;
  const std::string_view named =
      value_names<Reset>()[static_cast<std::size_t>(*options.written_reset)];
  for (const LayerSpec& layer : model.network.layers) {
    if (!layer.neuron || !layer.neuron->options.contains("reset")) continue;
    const std::string& read = layer.neuron->options.at("reset");
    if (read == named || (named == "subtract" && read != "value")) continue;
    throw InputError(fmt::format(
        "--reset {0} describes {1}, but {2} is read with the reset \"{3}\"\n  To read it "
        "otherwise, add --read-reset {0}.",
        named, options.out.string(), options.model.string(), read));
  }
}

/// The network of the config MODEL, with SLAYER's text files as its weights.
Model read_text_weights(const ModelOptions& options) {
  const ImportOptions& given = options.import;
  if (given.dt_ms || given.input_shape || given.unit || given.nir_dt || given.integration ||
      given.reset || given.aligned) {
    throw InputError(
        "with --weights the config describes the network\n  Leave out the flags for .net and NIR "
        "files, and change the config with --set.");
  }
  const Config config = load_config(options.model, {.set = options.set, .data = options.data});
  for (const std::string& warning : config.warnings) print_note("Warning: " + warning);
  Model model = import_text_weights(config, options.weights, options.model);
  model.network.input = options.input_flags.applied_to(model.network.input);
  return model;
}

}  // namespace

void run_export(const ModelOptions& options) {
  check_name(options);
  const Model model = options.weights.empty() ? open_model(options) : read_text_weights(options);
  check_reset(options, model);
  // Before the data is loaded, which can take long.
  check_export(model, options.out, options.written);

  Inputs inputs = open_inputs(options, model);
  if (options.inputs.empty()) inputs.add_own_data();
  const ExportReport report =
      export_verified(model, options.out, options.written, open_device(options.device), inputs);
  for (const std::string& note : report.notes) print_note(note);
  print_verdict(report, options);
}

}  // namespace snn::app
