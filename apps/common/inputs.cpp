#include "common/inputs.hpp"

#include <fmt/format.h>

#include <string_view>

#include "common/program.hpp"
#include "snn/error.hpp"

namespace snn::app {
namespace {

/// A flag that changes nothing must not look as if it had.
void refuse_idle_flags(const PlayOptions& options, const InputSpec& input) {
  const ImportOptions& given = options.import;
  const ModelFormat format = model_format(options.model);
  const auto require = [&](bool applies, std::string_view flag, std::string_view reason) {
    if (!applies)
      throw InputError(fmt::format("{} does not apply to {}: {}.\n  Leave it out.", flag,
                                   options.model.string(), reason));
  };
  require(given.dt_ms.value_or(input.dt_ms) == input.dt_ms, "--dt-ms", "it names its own step");
  require(given.input_shape.value_or(input.shape) == input.shape, "--input-shape",
          "it names its own input");
  require(!given.aligned || format == ModelFormat::net, "--aligned", "it is not a .net file");
  require(!given.unit || format == ModelFormat::nir, "--nir-unit", "it is not a NIR graph");
}

}  // namespace

Model open_model(const PlayOptions& options) {
  auto [model, notes] = import_model(options.model, options.import);
  refuse_idle_flags(options, model.network.input);
  for (const std::string& note : notes) print_note(note);
  model.network.input = options.input_flags.applied_to(model.network.input);
  return model;
}

Inputs open_inputs(const PlayOptions& options, const Model& model, bool whole) {
  return {model,
          options.inputs,
          {.steps = options.steps,
           .whole = whole,
           .frames = options.frames,
           .model_file = options.model,
           .data = options.data,
           .adjust = [flags = options.input_flags](
                         const InputSpec& input) { return flags.applied_to(input); },
           .note = print_note}};
}

}  // namespace snn::app
