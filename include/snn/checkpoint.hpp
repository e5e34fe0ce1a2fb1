#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "snn/config.hpp"
#include "snn/model.hpp"

namespace snn {

/// The result on one split: absent where there are no samples, or no labels.
struct Score {
  std::optional<double> loss{};  ///< Per sample.
  std::optional<double> accuracy{};

  bool operator==(const Score&) const = default;
};

struct LayerValue {
  std::string layer;
  double value = 0.0;

  bool operator==(const LayerValue&) const = default;
};

struct EpochResult {
  int epoch = 0;  ///< From 1.
  Score train{};
  Score validation{};
  Score test{};
  double learning_rate = 0.0;
  double seconds = 0.0;  ///< Training, validation and test together.
  /// Spikes per neuron and step in training, for each layer of neurons, in the network's order.
  std::vector<LayerValue> firing_rates{};
  /// Of each layer that learns, in the epoch's last step, before clipping.
  std::vector<LayerValue> gradient_norms{};

  bool operator==(const EpochResult&) const = default;
};

namespace detail {

/// What an epoch that was paused has done so far.
struct PartialEpoch {
  std::int64_t batches = 0;               ///< Of training, validation and test in turn.
  std::array<std::int64_t, 3> samples{};  ///< In the whole of each of these splits.
  std::array<double, 3> loss_sums{};
  std::array<std::int64_t, 3> right{};
  std::vector<LayerValue> spikes{};
  std::vector<LayerValue> gradient_norms{};
  double seconds = 0.0;

  bool operator==(const PartialEpoch&) const = default;
};

}  // namespace detail

/// A run between two steps. Random numbers are a function of the config's seed, the epoch and
/// `step`, so these are the whole random state.
struct Checkpoint {
  Config config;
  Parameters parameters;
  std::vector<std::string> classes{};
  std::int64_t step = 0;                          ///< Updates made so far.
  std::map<std::string, Parameters> optimizer{};  ///< By moment, shaped like the parameters.
  std::vector<EpochResult> history{};             ///< Every whole epoch so far.
  std::optional<detail::PartialEpoch> partial{};  ///< Set if it is from within an epoch.
  Provenance provenance{};

  /// See Trainer::best_epoch().
  [[nodiscard]] int best_epoch() const;
  [[nodiscard]] Model model() const;
};

/// Writes a temporary file and renames it, so `path` always holds a whole checkpoint. It
/// stores no absolute path: see docs/files.md.
void save_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint);
Checkpoint load_checkpoint(const std::filesystem::path& path);

}  // namespace snn
