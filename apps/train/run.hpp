// One run of snn-train, from its config to its folder.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/options.hpp"
#include "snn/trainer.hpp"

namespace snn::app {

struct RunResult {
  std::vector<EpochResult> history;
  int best_epoch = 0;
};

/// With the flags applied.
Config read_config(const TrainOptions& options);
std::filesystem::path results_folder(const TrainOptions& options, const Config& config);

/// `name` marks its lines of JSON as those of one run among several.
RunResult train(const TrainOptions& options, Config config, const Ranks& ranks,
                const std::string& name = "");
void dry_run(const TrainOptions& options, const Config& config, const Ranks& ranks);
void benchmark(const TrainOptions& options, const Config& config, const Ranks& ranks);

}  // namespace snn::app
