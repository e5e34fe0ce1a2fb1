#include "model/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/format.hpp"
#include "common/json.hpp"
#include "snn/names.hpp"

namespace snn::app {
namespace {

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
  print_result(fmt::format(
      "Wrote {} for {}, read it back, and played {} through {}:", options.out.string(), target,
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
  print_result(fmt::format("Predictions: {} of {} are the same.",
                           format_count(same_predictions(*report.before, *report.after)),
                           format_count(std::ssize(report.before->predictions))));
  if (const auto before = report.before->accuracy, after = report.after->accuracy;
      before && after) {
    print_result(fmt::format(
        "Accuracy: {:.2f}% for the model and {:.2f}% for the file, a change of {:+.2f} points.",
        100 * *before, 100 * *after, 100 * (*after - *before)));
  }
}

}  // namespace

void print_verdict(const ExportReport& report, const ModelOptions& options) {
  const std::string_view name = value_names<Target>()[static_cast<std::size_t>(report.target)];
  if (!options.json) {
    print_readable(report, name, options);
    return;
  }
  Json rows = Json::array();
  for (const Agreement& row : report.layers) {
    rows.push_back({{"layer", row.layer.empty() ? Json(nullptr) : Json(row.layer)},
                    {"spikes", row.spikes},
                    {"same", row.same},
                    {"agreement", row.share()},
                    {"steps_later", row.lag}});
  }
  Json line{{"file", options.out.string()},
            {"target", name},
            {"inputs", report.inputs},
            {"generated", report.generated},
            {"exact", has_output(report) || !report.exact ? Json(report.exact) : Json(nullptr)},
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

}  // namespace snn::app
