// Which places of a batch one rank works on, and when.
#pragma once

#include <cstddef>
#include <vector>

#include "core/portable.hpp"
#include "snn/training_spec.hpp"

namespace snn {

/// A batch is cut into parts, which are worked in turn, and each part among the ranks. A sample
/// keeps its place in the whole batch, so nothing random depends on the cuts.
class Share {
 public:
  Share(const TrainingSpec& training, int rank, int ranks)
      : batch_(training.batch),
        part_(ceil_div(batch_, most(training.micro_batches, 1))),
        places_(ceil_div(part_, ranks)),
        first_(static_cast<int>(Index{part_} * rank / ranks)),
        last_(static_cast<int>(Index{part_} * (rank + 1) / ranks)),
        ranks_(ranks) {}

  [[nodiscard]] int parts() const { return ceil_div(batch_, part_); }
  /// Places in a part, over all ranks.
  [[nodiscard]] int part() const { return part_; }
  /// Places that a device has. They are as many on every rank.
  [[nodiscard]] int places() const { return places_; }
  /// Where those of this rank start in each part.
  [[nodiscard]] int first() const { return first_; }
  /// Whether a full batch leaves some places of some rank empty.
  [[nodiscard]] bool padded() const { return Index{places_} * ranks_ * parts() != batch_; }

  /// For each place of this rank in turn, its position in a run of whole batches; -1 for none.
  [[nodiscard]] std::vector<int> positions(std::size_t length) const {
    std::vector<int> own;
    for (std::size_t start = 0; start < length; start += batch_) {
      for (int part = 0; part < batch_; part += part_) {
        for (int place = first_; place < first_ + places_; ++place) {
          const bool used = place < last_ && part + place < batch_;
          own.push_back(used ? static_cast<int>(start) + part + place : -1);
        }
      }
    }
    return own;
  }

 private:
  int batch_, part_, places_, first_, last_, ranks_;
};

}  // namespace snn
