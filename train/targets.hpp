#pragma once

#include <optional>
#include <vector>

#include "graph/event_store.hpp"
#include "graph/graph.hpp"
#include "losses/loss.hpp"

namespace snn {

/// The labels and targets of a data set, on the device.
class Targets {
 public:
  /// For the loss of a compiled graph. Throws InputError if a sample lacks what the loss needs. Any
  /// class weights are those of with_class_weights().
  Targets(const Graph& graph, Backend& backend, const std::vector<const Sample*>& samples);

  /// For Executor::set_targets.
  [[nodiscard]] ops::Targets view(ops::Outcome* outcomes) const {
    return {labels_.data(), counts_.data(),        values_.data(), values_by_step_,    layout_,
            outcomes,       class_weights_.data(), nullptr,        step_labels_.data()};
  }
  /// Enqueues the binning of a batch's target spike trains, if there are any.
  void bin(const ops::Batch& batch) const {
    if (trains_) trains_->bin(batch, layout_);
  }

 private:
  void load_class_weights(Backend& backend, const std::vector<double>& by_label);
  void load_counts(Backend& backend, const std::vector<const Sample*>& samples);
  void load_values(const Graph& graph, Backend& backend, const std::vector<const Sample*>& samples);
  void load_step_labels(const Graph& graph, const LossSpec& spec, Backend& backend,
                        const std::vector<const Sample*>& samples);

  InputSpec output_;
  Tensor layout_;
  Buffer<int> labels_;
  Buffer<int> step_labels_;
  Buffer<float> class_weights_;
  Buffer<ops::CountGoal> counts_;
  Buffer<float> values_;
  bool values_by_step_ = false;
  std::optional<EventStore> trains_;
  Buffer<Word> spikes_;
};

}  // namespace snn
