// snn-model: see docs/commands.md.
#include "common/inputs.hpp"
#include "common/program.hpp"
#include "model/commands.hpp"
#include "model/fit.hpp"

namespace snn::app {
namespace {

/// The model in Loihi's integers. Prints what that changed.
Model quantized(const Model& model) {
  const ImportedModel result = quantize_for_loihi(model);
  for (const std::string& note : result.notes) print_note(note);
  return result.model;
}

void run(const ModelOptions& options) {
  switch (options.command) {
    case ModelOptions::Command::info:
      run_info(options);
      break;
    case ModelOptions::Command::export_model:
      run_export(options);
      break;
    case ModelOptions::Command::fit: {
      const Model model = open_model(options);
      run_fit(options, options.written.quantize ? quantized(model) : model);
      break;
    }
  }
}

}  // namespace
}  // namespace snn::app

int main(int argc, char** argv) {
  return snn::app::run_program("snn-model", [&] {
    if (const auto options = snn::app::parse_model_options(argc, argv)) snn::app::run(*options);
  });
}
