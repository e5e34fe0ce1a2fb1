#pragma once

#include <string>

#include "core/ops/time_mixing.hpp"
#include "graph/context.hpp"

namespace snn {

/// The linear part of `psn` and `sliding_psn`: a product over time, and a bias.
class TimeMixing final : public Node {
 public:
  TimeMixing(Graph& graph, ValueId input, const MixingForm& form);

  /// Whether no step depends on a later one, and a sample can have any length.
  [[nodiscard]] bool causal() const { return mixing_.sliding; }

  void declare(Graph& graph) override;

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;
  void initialize(Parameters& parameters, const Random& random) const override;

  [[nodiscard]] ops::TimeWeights mixing(const Context& ctx) const;

 private:
  ops::TimeWeights mixing_;
  ParameterId weights_ = ParameterId::none;
  ParameterId biases_ = ParameterId::none;
  std::string name_;
  SlotId d_weights_, d_biases_;
};

/// What the steps of a chunk are rounded up to, where the caller is free to choose it:
/// Graph::time_factor(), or a whole sample if the network has `psn` neurons.
int chunk_unit(const Graph& graph);

/// Throws InputError, naming the layer, if the network has `psn` neurons. `conflict` says what cuts
/// a sample or changes its length, and `remedy` how to avoid that.
void require_causal(const Graph& graph, const std::string& conflict, const std::string& remedy);
/// The same unless a pass of `steps` steps from step `first` is a whole sample.
void require_causal_or_whole(const Graph& graph, Index first, Index steps);

}  // namespace snn
