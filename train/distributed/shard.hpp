// Which slots of a batch one rank works on, and when.
#pragma once

#include <cstddef>
#include <vector>

#include "core/portable.hpp"
#include "snn/training_spec.hpp"

namespace snn {

/// A batch is cut into parts, which are worked in turn, and each part among the ranks. A sample
/// keeps its place in the whole batch, so nothing random depends on the cuts.
class Shard {
 public:
  Shard(const TrainingSpec& training, int rank, int ranks)
      : batch_(training.batch),
        part_(ceil_div(batch_, max(training.micro_batches, 1))),
        batch_slots_(ceil_div(part_, ranks)),
        first_(static_cast<int>(Index{part_} * rank / ranks)),
        last_(static_cast<int>(Index{part_} * (rank + 1) / ranks)),
        ranks_(ranks) {}

  [[nodiscard]] int parts() const { return ceil_div(batch_, part_); }
  /// Batch slots in a part, over all ranks.
  [[nodiscard]] int part() const { return part_; }
  /// Batch slots that a device has. They are as many on every rank.
  [[nodiscard]] int batch_slots() const { return batch_slots_; }
  /// Where those of this rank start in each part.
  [[nodiscard]] int first() const { return first_; }
  /// Whether a full batch leaves some batch slots of some rank empty.
  [[nodiscard]] bool padded() const { return Index{batch_slots_} * ranks_ * parts() != batch_; }

  /// For each batch slot of this rank in turn, its position in a run of whole batches; -1 for none.
  [[nodiscard]] std::vector<int> positions(std::size_t length) const {
    std::vector<int> own;
    for (std::size_t start = 0; start < length; start += batch_) {
      for (int part = 0; part < batch_; part += part_) {
        for (int batch_slot = first_; batch_slot < first_ + batch_slots_; ++batch_slot) {
          const bool used = batch_slot < last_ && part + batch_slot < batch_;
          own.push_back(used ? static_cast<int>(start) + part + batch_slot : -1);
        }
      }
    }
    return own;
  }

 private:
  int batch_, part_, batch_slots_, first_, last_, ranks_;
};

}  // namespace snn
