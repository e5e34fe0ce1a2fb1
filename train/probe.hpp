#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "sim/device_graph.hpp"

namespace snn {

/// Runs the forward pass on one batch, to see how the stages fire.
///
/// Stages are measured from first to last. The signals that reach a stage are kept on the host, so
/// measuring it again after its weights have changed does not run the stages before it.
class Probe {
 public:
  struct Batch {
    int steps = 0;    ///< Of a sample. More than the network was planned for are run in chunks.
    int samples = 0;  ///< In all micro-batches, on all ranks.
    int micro_batches = 1;
    /// Sets the clock for a micro-batch. They are selected in order, from 0.
    std::function<void(int micro_batch)> select;
    /// Writes the network's input, from a step of the selected micro-batch on.
    std::function<void(int first_step, const Tensor& input)> load = [](int, const Tensor&) {};
    std::function<void(std::span<double>)> sum_over_ranks = [](std::span<double>) {};
  };

  Probe(DeviceGraph& network, Batch batch);

  [[nodiscard]] const Graph& graph() const { return network_.graph(); }

  /// Multiplies some of the parameters of a stage.
  void scale(const Stage& stage, std::span<const ParameterId> parameters, float factor);
  /// Spikes per neuron and step. After this call, the stages before `stage` must not change.
  double firing_rate(const Stage& stage);
  /// Whether the stage is known to get only zeros. The stages before it must not change either.
  bool gets_no_input(const Stage& stage);
  /// Sets fired[stage][channel] to 1 for each channel that fires, in the stages whose list is not
  /// empty. It must come before any firing_rate().
  void mark_firing(std::vector<std::vector<double>>& fired);

 private:
  /// The first and last time at which the forward pass uses a slot. The input is written at time 0,
  /// and the graph's layer i runs at time i + 1.
  struct Lifetime {
    SlotId slot;
    int first;
    int last;
  };
  /// What some layers carry from one chunk to the next.
  struct Carried {
    std::vector<SlotId> states;
    std::vector<ValueId> with_history;
  };
  using Snapshot = std::vector<std::byte>;
  using Observer = std::function<void(std::size_t layer, Pass& pass)>;

  [[nodiscard]] std::size_t first_layer(const Stage& stage) const;
  /// The slots that carry something from the layers before `layer` to the others.
  [[nodiscard]] std::vector<SlotId> crossing(std::size_t layer) const;
  /// Of the layers from start_ up to `end`.
  [[nodiscard]] Carried carried(std::size_t end) const;
  void restore(Pass& pass, const Snapshot& snapshot);
  /// Runs the layers from start_ up to `end` on every chunk, and calls `observe` after each.
  void run(std::size_t end, const Observer& observe);
  /// Makes later runs start at this layer.
  void advance(std::size_t layer);

  DeviceGraph& network_;
  Batch batch_;
  std::vector<Lifetime> lifetimes_;
  std::size_t start_ = 0;
  std::vector<SlotId> incoming_;     ///< crossing(start_).
  std::vector<Snapshot> snapshots_;  ///< Of those slots, for each micro-batch and chunk.
};

}  // namespace snn
