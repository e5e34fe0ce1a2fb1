// snn-model: see docs/commands.md.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/summaries.hpp"
#include "model/commands.hpp"
#include "snn/names.hpp"

namespace snn::app {
namespace {

void print_prospect(std::string_view target, const ExportProspect& prospect) {
  constexpr std::size_t max_lines = 4;
  const std::vector<std::string>& obstacles = prospect.obstacles;
  const std::string possible =
      prospect.needs.empty() ? "possible" : "possible with " + prospect.needs;
  print_result(
      fmt::format("Export for {}: {}", target, obstacles.empty() ? possible : "not as it is"));
  for (std::size_t i = 0; i < std::min(obstacles.size(), max_lines); ++i)
    print_result("  " + obstacles[i]);
  if (obstacles.size() > max_lines)
    print_result(fmt::format("  and {} more", obstacles.size() - max_lines));
}

void run_info(const ModelOptions& options) {
  const auto [model, notes] = import_structure(options.model, options.import);
  check_import_options(options.model, options.import, model);
  print_notes(notes);
  const InputSpec& input = model.network.input;
  const std::vector<LayerSummary> layers = summarize(model.network);
  const bool integer = is_integer(model);
  const std::span target_names = value_names<Target>();
  std::vector<ExportProspect> prospects;
  Json targets = Json::object();
  for (std::size_t i = 0; i < target_names.size(); ++i) {
    const auto& [obstacles, flag] =
        prospects.emplace_back(export_prospect(model, static_cast<Target>(i)));
    targets[std::string(target_names[i])] = {{"obstacles", obstacles},
                                             {"needs", null_unless(!flag.empty(), flag)}};
  }

  if (options.json) {
    print_json({{"input", axes(input.shape)},
                {"steps", null_unless(!model.open_ended, input.steps)},
                {"dt_ms", null_unless(!model.dt_unknown, input.dt_ms)},
                {"recorded_step_ms", null_unless(!model.dt_unknown, recorded_step_ms(input))},
                {"layers", to_json(layers)},
                {"parameters", count_parameters(layers)},
                {"integer", integer},
                {"classes", model.classes},
                {"columns", input.signal.columns},
                {"units", input.signal.units},
                {"targets", targets}});
    return;
  }
  print_layer_table(input.shape, layers);
  print_result(fmt::format(
      "\n{}; {} of {}; {} arithmetic", format_count(count_parameters(layers), "parameter"),
      model.open_ended ? "any number of steps" : format_count(input.steps, "step"),
      model.dt_unknown ? "unknown length" : fmt::format("{:g} ms", recorded_step_ms(input)),
      integer ? "integer" : "floating-point"));
  for (const auto& [title, names] : {std::pair{"Columns", &input.signal.columns},
                                     {"Units", &input.signal.units},
                                     {"Classes", &model.classes}}) {
    if (!names->empty()) print_result(fmt::format("{}: {}", title, fmt::join(*names, ", ")));
  }
  for (std::size_t i = 0; i < target_names.size(); ++i)
    print_prospect(target_names[i], prospects[i]);
}

void run(const ModelOptions& options) {
  if (options.command == "info") run_info(options);
  if (options.command == "export") run_export(options);
  if (options.command == "fit") run_fit(options);
}

}  // namespace
}  // namespace snn::app

int main(int argc, char** argv) {
  return snn::app::run_program("snn-model", [&] {
    if (const auto options = snn::app::parse_model_options(argc, argv)) snn::app::run(*options);
  });
}
