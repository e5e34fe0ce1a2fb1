#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "losses/signals.hpp"
#include "snn/checkpoint.hpp"
#include "snn/dataset.hpp"

namespace snn {

using detail::PartialEpoch;

/// The samples of an epoch in turn, and the sums that score it. Samples are numbered through the
/// training, validation and test splits, and each split is filled up to whole batches.
class EpochPlan {
 public:
  /// Throws InputError if there are no training samples.
  EpochPlan(const Config& config, const Dataset& data);

  [[nodiscard]] int training_samples() const { return static_cast<int>(samples_[0]); }
  [[nodiscard]] std::int64_t training_batches() const { return batches_of(0); }
  [[nodiscard]] std::int64_t batches() const {
    return batches_of(0) + batches_of(1) + batches_of(2);
  }

  /// The training samples, in another order for each round.
  [[nodiscard]] std::vector<int> shuffled(std::int64_t round) const;
  /// From one of its batches on, with -1 for an empty batch slot.
  [[nodiscard]] std::vector<int> order(int epoch, std::int64_t first_batch) const;

  [[nodiscard]] PartialEpoch start() const { return {.samples = samples_}; }
  /// Adds the next batches, given their samples and outcomes.
  void add(PartialEpoch& sums, std::span<const int> order,
           std::span<const ops::Outcome> outcomes) const;
  /// Of a whole epoch, by split.
  [[nodiscard]] std::array<Score, 3> scores(const PartialEpoch& sums) const;

 private:
  [[nodiscard]] std::int64_t batches_of(int split) const {
    return ceil_div<std::int64_t>(samples_.at(split), batch_);
  }

  int batch_;
  std::uint64_t seed_;
  bool shuffle_;
  std::array<std::int64_t, 3> samples_{};
  std::array<std::int64_t, 3> labelled_{};  ///< Samples or, with a label at each step, steps.
  std::vector<int> labels_;
};

/// As EpochPlan numbers them.
std::vector<const Sample*> all_samples(const Dataset& data);

}  // namespace snn
