// The page that sums up a training run.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "snn/checkpoint.hpp"

namespace snn::viz {

inline constexpr std::string_view report_kind = "report";

struct Confusion {
  std::string split;
  std::size_t split_size = 0;  ///< Its labelled samples, of which only some may have been played.
  std::map<std::pair<int, int>, int> counts{};  ///< By label and prediction.
};

struct TrainingRun {
  std::string name;
  std::string device;  ///< May be empty.
  int planned_epochs = 0;
  std::span<const EpochResult> history{};
  int best_epoch = 0;
  std::optional<Confusion> confusion{};
};

/// `best` is the model of the best epoch.
std::string render_report(const TrainingRun& run, const Model& best);

}  // namespace snn::viz
