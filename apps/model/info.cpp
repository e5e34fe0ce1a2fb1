#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>

#include "apps/common/format.hpp"
#include "apps/common/inputs.hpp"
#include "apps/common/layer_table.hpp"
#include "apps/model/commands.hpp"
#include "core/exchange_names.hpp"
#include "io/exchange/exchange.hpp"
#include "io/exchange/leaky.hpp"

namespace snn::app {
namespace {

void print_targets(const Json& targets) {
  constexpr std::size_t most_lines = 4;
  for (const auto& [name, obstacles] : targets.items()) {
    print_result(
        fmt::format("Export for {}: {}", name, obstacles.empty() ? "possible" : "not as it is"));
    for (std::size_t i = 0; i < std::min(obstacles.size(), most_lines); ++i)
      print_result("  " + obstacles[i].get<std::string>());
    if (obstacles.size() > most_lines)
      print_result(fmt::format("  and {} more", obstacles.size() - most_lines));
  }
}

}  // namespace

void run_info(const ModelOptions& options) {
  PlayOptions lenient = options;
  lenient.import.any_step = true;
  const Model model = open_model(lenient);
  const InputSpec& input = model.network.input;
  const std::vector<LayerSummary> layers = summarize(model.network);
  const bool integer = exchange::is_integer(dissect(model));
  Json targets = Json::object();
  for (std::size_t i = 0; i < target_names.size(); ++i)
    targets[std::string(target_names[i])] = exchange::obstacles(model, static_cast<Target>(i));

  if (options.json) {
    print_json({{"input", axes(input.shape)},
                {"steps", model.open_ended ? Json(nullptr) : Json(input.steps)},
                {"dt_ms", input.dt_ms},
                {"layers", to_json(layers)},
                {"parameters", count_parameters(layers)},
                {"integer", integer},
                {"classes", model.classes},
                {"obstacles", targets}});
    return;
  }
  print_layer_table(input.shape, layers);
  print_result(fmt::format(
      "\n{}; {} of {} ms; {} arithmetic", format_count(count_parameters(layers), "parameter"),
      model.open_ended ? "any number of steps" : format_count(input.steps, "step"), input.dt_ms,
      integer ? "integer" : "floating-point"));
  if (!model.classes.empty())
    print_result(fmt::format("Classes: {}", fmt::join(model.classes, ", ")));
  print_targets(targets);
}

}  // namespace snn::app
