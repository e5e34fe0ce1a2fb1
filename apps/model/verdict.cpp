#include "apps/model/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "apps/common/format.hpp"
#include "apps/common/json.hpp"
#include "core/exchange_names.hpp"

namespace snn::app {
namespace {

std::int64_t same_predictions(const Answers& before, const Answers& after) {
  std::int64_t same = 0;
  for (std::size_t i = 0; i < before.predictions.size(); ++i)
    same += before.predictions[i] == after.predictions[i] ? 1 : 0;
  return same;
}

bool has_output(const Verdict& verdict) { return verdict.rows.back().either > 0; }

void print_rows(const std::vector<Agreement>& rows) {
  std::size_t width = std::string_view("(output)").size();
  for (const Agreement& row : rows) width = std::max(width, row.layer.size());
  print_result(fmt::format("  {:{}}  {:>13}  {:>13}  {:>9}  {:>11}", "layer", width, "spikes",
                           "the same", "agreement", "steps later"));
  for (const Agreement& row : rows) {
    print_result(fmt::format("  {:{}}  {:>13}  {:>13}  {:>9}  {:>11}",
                             row.layer.empty() ? "(output)" : row.layer, width,
                             format_count(row.spikes), format_count(row.same),
                             row.either > 0 ? format_share(row) : "-", row.lag));
  }
}

void print_readable(const Verdict& verdict, std::string_view target) {
  print_result(fmt::format("Wrote {} for {}, read it back, and played {} through {}:", verdict.file,
                           target,
                           format_count(static_cast<std::int64_t>(verdict.replayed),
                                        verdict.generated ? "generated input" : "input"),
                           verdict.converted ? "it and the converted model" : "both"));
  print_rows(verdict.rows);
  if (!agrees(verdict.rows)) {
    print_result(fmt::format("They agree in {}.", format_share(total(verdict.rows))));
  } else {
    print_result(has_output(verdict) ? "They agree exactly."
                                     : "Neither gave any output to compare.");
  }
  if (verdict.plain) {
    print_result(fmt::format("A reader that steps by forward Euler and resets to 0 agrees in {}.",
                             format_share(total(*verdict.plain))));
  }
  if (!verdict.before || !verdict.after) return;
  print_result(fmt::format("Predictions: {} of {} are the same.",
                           format_count(same_predictions(*verdict.before, *verdict.after)),
                           format_count(std::ssize(verdict.before->predictions))));
  if (const auto before = verdict.before->accuracy, after = verdict.after->accuracy;
      before && after) {
    print_result(fmt::format(
        "Accuracy: {:.2f}% for the model and {:.2f}% for the file, a change of {:+.2f} points.",
        100 * *before, 100 * *after, 100 * (*after - *before)));
  }
}

}  // namespace

Agreement total(const std::vector<Agreement>& rows) {
  Agreement sum;
  for (const Agreement& row : rows) {
    sum.spikes += row.spikes;
    sum.same += row.same;
    sum.either += row.either;
  }
  return sum;
}

bool agrees(const std::vector<Agreement>& rows) { return total(rows).same == total(rows).either; }

std::string format_share(const Agreement& row) {
  return row.same == row.either ? "100%"
                                : fmt::format("{:.2f}%", std::floor(1e4 * row.share()) / 100);
}

void print_verdict(const Verdict& verdict, bool json) {
  const std::string_view target = target_names.at(static_cast<std::size_t>(verdict.target));
  if (!json) {
    print_readable(verdict, target);
    return;
  }
  Json rows = Json::array();
  for (const Agreement& row : verdict.rows) {
    rows.push_back({{"layer", row.layer.empty() ? Json(nullptr) : Json(row.layer)},
                    {"spikes", row.spikes},
                    {"same", row.same},
                    {"agreement", row.share()},
                    {"steps_later", row.lag}});
  }
  Json line{{"file", verdict.file},
            {"target", target},
            {"inputs", verdict.replayed},
            {"generated", verdict.generated},
            {"exact", has_output(verdict) || !agrees(verdict.rows) ? Json(agrees(verdict.rows))
                                                                   : Json(nullptr)},
            {"agreement", total(verdict.rows).share()},
            {"layers", rows}};
  if (verdict.plain) line["euler_agreement"] = total(*verdict.plain).share();
  if (verdict.before && verdict.after) {
    line["predictions"] = verdict.before->predictions.size();
    line["same_predictions"] = same_predictions(*verdict.before, *verdict.after);
    if (const auto before = verdict.before->accuracy, after = verdict.after->accuracy;
        before && after) {
      line["accuracy_before"] = *before;
      line["accuracy_after"] = *after;
    }
  }
  print_json(line);
}

}  // namespace snn::app
