// Mixup (Zhang et al., 2018): whom each training sample is blended with, and how much.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/ops/batch.hpp"
#include "core/random.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// A partner is any training sample, and not one of the batch, so that the draws do not depend on
/// how a batch is cut among ranks.
class Mixup {
 public:
  struct Draw {
    int partner = -1;  ///< -1 for a sample that is not blended.
    ops::MixedLabel label{0, 0};
  };

  Mixup(const TrainingSpec& training, std::span<const Sample* const> training_samples);

  /// The partner's share is the smaller of x and 1 - x, for x from Beta(alpha, alpha). So a sample
  /// keeps its own label as the one that the training accuracy goes by.
  [[nodiscard]] Draw draw(std::int64_t step, int sample) const;

 private:
  double alpha_;
  std::int64_t steps_;  ///< In which samples are blended; 0 for all.
  Random random_;
  std::vector<int> labels_;
};

}  // namespace snn
