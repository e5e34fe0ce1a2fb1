#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <system_error>

#include "common/program.hpp"
#include "common/summaries.hpp"
#include "model/commands.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"
#include "snn/names.hpp"

namespace snn::app {
namespace {

namespace fs = std::filesystem;

void check_name(const ModelOptions& options, const Model& model) {
  const std::string out = options.out.string();
  std::error_code ignored;
  const std::optional<Target> target =
      options.written.target ? options.written.target : model.target;
  const bool any_name = target == Target::c || target == Target::xylo;
  if (!any_name && !has_suffix(out, ".net") && !has_suffix(out, ".nir")) {
    throw InputError(fmt::format(
        "{}: the format is not known\n  End the name in .net or .nir, or pass --target c or xylo.",
        out));
  }
  if (fs::equivalent(options.out, options.model, ignored))
    throw InputError(fmt::format("{}: this is the model itself\n  Choose another name.", out));
}

/// --integrator and --reset describe OUT if it is a graph, and otherwise can only describe MODEL.
void assign_conventions(ModelOptions& options) {
  if (!has_suffix(options.out, ".nir")) {
    if (!options.import.integration) options.import.integration = options.written.integration;
    if (!options.import.reset) options.import.reset = options.written_reset;
    options.written.integration = std::nullopt;
    options.written_reset = std::nullopt;
  }
  options.written.subtracting_reset = options.written_reset.value_or(Reset::value) != Reset::value;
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
  print_warnings(config.warnings);
  Model model = import_text_weights(config, options.weights, options.model);
  model.network.input = options.input_flags.applied_to(model.network.input);
  return model;
}

std::int64_t same_predictions(const Answers& before, const Answers& after) {
  std::int64_t same = 0;
  for (std::size_t i = 0; i < before.predictions.size(); ++i)
    same += before.predictions[i] == after.predictions[i] ? 1 : 0;
  return same;
}

bool has_output(const ExportReport& report) { return report.layers.back().either > 0; }

void print_rows(const std::vector<Agreement>& rows) {
  std::size_t width = std::string_view("(output)").size();
  for (const Agreement& row : rows) width = std::max(width, row.layer.size());
  print_result(fmt::format("  {:{}}  {:>13}  {:>13}  {:>9}  {:>11}", "layer", width, "spikes",
                           "the same", "agreement", "steps later"));
  for (const Agreement& row : rows) {
    print_result(fmt::format("  {:{}}  {:>13}  {:>13}  {:>9}  {:>11}",
                             row.layer.empty() ? "(output)" : row.layer, width,
                             format_count(row.spikes), format_count(row.same),
                             row.either > 0 ? to_string(row) : "-", row.lag));
  }
}

void print_readable(const ExportReport& report, std::string_view target,
                    const ModelOptions& options) {
  print_result(fmt::format("Wrote {} for {}, {}, and played {} through {}:", options.out.string(),
                           target, report.target == Target::c ? "compiled it" : "read it back",
                           format_count(static_cast<std::int64_t>(report.inputs),
                                        report.generated ? "generated input" : "input"),
                           options.written.quantize ? "it and the converted model" : "both"));
  print_rows(report.layers);
  if (!report.exact) {
    print_result(fmt::format("They agree in {}.", to_string(report.total)));
  } else {
    print_result(has_output(report) ? "They agree exactly."
                                    : "Neither gave any output to compare.");
  }
  if (report.euler) {
    print_result(fmt::format("A reader that steps by forward Euler and resets to 0 agrees in {}.",
                             to_string(*report.euler)));
  }
  if (!report.before || !report.after) return;
  print_result(fmt::format("Predictions, on the whole set: {} of {} are the same.",
                           format_count(same_predictions(*report.before, *report.after)),
                           format_count(std::ssize(report.before->predictions))));
  if (const auto before = report.before->accuracy, after = report.after->accuracy;
      before && after) {
    print_result(fmt::format(
        "Accuracy: {:.2f}% for the model and {:.2f}% for the file, a change of {:+.2f} points.",
        100 * *before, 100 * *after, 100 * (*after - *before)));
  }
}

void print_unreplayed(std::string_view target, const ModelOptions& options) {
  const std::string out = options.out.string();
  if (options.json) {
    print_json({{"file", out},
                {"target", target},
                {"replayed", false},
                {"exact", nullptr},
                {"agreement", nullptr}});
  } else {
    print_result(
        fmt::format("Wrote {} for {}. It was not compiled and not replayed.", out, target));
  }
}

void print_verdict(const ExportReport& report, const ModelOptions& options) {
  const std::string_view name = value_names<Target>()[static_cast<std::size_t>(report.target)];
  if (!report.replayed) {
    print_unreplayed(name, options);
    return;
  }
  if (!options.json) {
    print_readable(report, name, options);
    return;
  }
  Json rows = Json::array();
  for (const Agreement& row : report.layers) {
    rows.push_back({{"layer", null_unless(!row.layer.empty(), row.layer)},
                    {"spikes", row.spikes},
                    {"same", row.same},
                    {"agreement", row.share()},
                    {"steps_later", row.lag}});
  }
  Json line{{"file", options.out.string()},
            {"target", name},
            {"replayed", true},
            {"inputs", report.inputs},
            {"generated", report.generated},
            {"exact", null_unless(has_output(report) || !report.exact, report.exact)},
            {"agreement", report.total.share()},
            {"layers", rows}};
  if (report.euler) line["euler_agreement"] = report.euler->share();
  if (report.before && report.after) {
    line["predictions"] = report.before->predictions.size();
    line["same_predictions"] = same_predictions(*report.before, *report.after);
    if (const auto before = report.before->accuracy, after = report.after->accuracy;
        before && after) {
      line["accuracy_before"] = *before;
      line["accuracy_after"] = *after;
    }
  }
  print_json(line);
}

}  // namespace

void run_export(ModelOptions options) {
  assign_conventions(options);
  options.written.overwrite = options.overwrite ? Overwrite::any : Overwrite::none;
  const Model model = options.weights.empty() ? open_model(options) : read_text_weights(options);
  check_name(options, model);
  check_reset(options, model);
  // Before the data is loaded, which can take long.
  check_export(model, options.out, options.written);

  Inputs inputs = open_inputs(options, model);
  if (options.inputs.empty()) inputs.add_own_data();
  const ExportReport report =
      export_verified(model, options.out, options.written, open_device(options.device), inputs);
  print_notes(report.notes);
  print_verdict(report, options);
}

}  // namespace snn::app
