#include "common/inputs.hpp"

#include "common/program.hpp"

namespace snn::app {

Model open_model(const PlayOptions& options) {
  auto [model, notes] = import_model(options.model, options.import);
  check_import_options(options.model, options.import, model);
  print_notes(notes);
  if (!options.frames && !options.inputs.empty()) require_dt(model);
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
