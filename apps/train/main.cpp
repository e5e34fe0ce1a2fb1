// snn-train: see docs/commands.md and docs/long-runs.md.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/options.hpp"
#include "common/program.hpp"
#include "snn/review.hpp"
#include "train/run.hpp"
#include "train/series.hpp"

namespace snn::app {
namespace {

/// The tasks of one job may each be given a run of their own. Those with one name share a run.
std::string name_of_run(const TrainOptions& o) {
  const std::filesystem::path here = std::filesystem::current_path();
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}", (here / o.config).string(), (here / o.out).string(),
                     o.seed ? std::to_string(*o.seed) : "", o.seeds,
                     fmt::join(o.overrides.set, "\n"), fmt::join(o.grid, "\n"));
}

void run(const TrainOptions& options) {
  const Ranks ranks(name_of_run(options));
  speak_as(ranks);
  if (!ranks.fallback_reason().empty()) {
    print_note(fmt::format("Warning: each task of this job trains on its own: {}",
                           ranks.fallback_reason()));
  }
  if (!options.seeds.empty() || !options.grid.empty()) {
    run_series(options, ranks);
    return;
  }
  const Config config = read_config(options);
  for (const std::string& warning : review_config(config)) print_note("Warning: " + warning);
  if (options.dry_run) {
    dry_run(options, config, ranks);
  } else if (options.benchmark) {
    benchmark(options, config, ranks);
  } else {
    train(options, config, ranks);
  }
}

}  // namespace
}  // namespace snn::app

int main(int argc, char** argv) {
  return snn::app::run_program("snn-train", [&] {
    if (const auto options = snn::app::parse_train_options(argc, argv)) snn::app::run(*options);
  });
}
