#pragma once

#include <optional>
#include <vector>

#include "graph/event_store.hpp"
#include "snn/config.hpp"

namespace snn {

/// What a loss compares the output with, for a whole data set, on the device. Each pointer is null
/// unless the loss uses it.
class Targets {
 public:
  /// `output` has the shape and the steps of the network's output. Throws InputError if a sample
  /// lacks what the loss needs.
  Targets(const LossSpec& spec, const InputSpec& output, int batch, Backend& backend,
          const std::vector<const Sample*>& samples);

  [[nodiscard]] const int* labels() const { return labels_.data(); }
  [[nodiscard]] const ops::CountGoal* counts() const { return counts_.data(); }
  /// [sample, outputs], or [sample, steps, outputs] if values_by_step().
  [[nodiscard]] const float* values() const { return values_.data(); }
  [[nodiscard]] bool values_by_step() const { return values_by_step_; }
  /// Enqueues the binning of a batch's target spike trains.
  Tensor spikes(const ops::Batch& batch);

 private:
  void load_counts(Backend& backend, const std::vector<const Sample*>& samples);
  void load_values(Backend& backend, const std::vector<const Sample*>& samples);

  InputSpec output_;
  Tensor layout_;
  Buffer<int> labels_;
  Buffer<ops::CountGoal> counts_;
  Buffer<float> values_;
  bool values_by_step_ = false;
  std::optional<EventStore> trains_;
  Buffer<Word> spikes_;
};

/// Within the sample, its end included.
int nearest_step(double ms, const InputSpec& timing);

}  // namespace snn
