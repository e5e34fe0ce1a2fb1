#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "graph/executor.hpp"

namespace snn {

/// Runs the forward pass on one batch, to see how the layers fire.
///
/// Layers are measured from first to last. The signals that reach a layer are kept on the host, so
/// measuring it again after its weights have changed does not run the layers before it.
class Probe {
 public:
  struct Batch {
    int steps = 0;       ///< Of a sample. More than the network was planned for are run in chunks.
    double samples = 0;  ///< In all micro-batches, on all ranks. One with padding is a fraction.
    int micro_batches = 1;
    /// Sets the clock for a micro-batch. They are selected in order, from 0.
    std::function<void(int micro_batch)> select;
    /// Writes the network's input, from a step of the selected micro-batch on.
    std::function<void(int first_step, const Tensor& input)> load = [](int, const Tensor&) {};
    std::function<void(std::span<double>)> sum_over_ranks = [](std::span<double>) {};
  };

  Probe(Executor& network, Batch batch);

  [[nodiscard]] const Graph& graph() const { return network_.graph(); }

  /// Multiplies some of the parameters of a layer.
  void scale(const Layer& layer, std::span<const ParameterId> parameters, float factor);
  /// Spikes per neuron and step. After this call, the layers before `layer` must not change.
  double firing_rate(const Layer& layer);
  /// Whether the layer is known to get only zeros. The layers before it must not change either.
  bool gets_no_input(const Layer& layer);
  /// Sets fired[layer][channel] to 1 for each channel that fires, in the layers whose list is not
  /// empty. It must come before any firing_rate().
  void mark_firing(std::vector<std::vector<double>>& fired);

 private:
  /// What some nodes carry from one chunk to the next.
  struct Carried {
    std::vector<SlotId> states;
    std::vector<ValueId> with_history;
  };
  using Snapshot = std::vector<std::byte>;
  using Observer = std::function<void(std::size_t node, Context& ctx)>;

  /// The slots that carry something from the nodes before `node` to the others.
  [[nodiscard]] std::vector<SlotId> crossing(std::size_t node) const;
  /// Of the nodes from start_ up to `end`.
  [[nodiscard]] Carried carried(std::size_t end) const;
  void restore(Context& ctx, const Snapshot& snapshot);
  /// Runs the nodes from start_ up to `end` on every chunk, and calls `observe` after each.
  void run(std::size_t end, const Observer& observe);
  /// Makes later runs start at this node.
  void advance(std::size_t node);

  Executor& network_;
  Batch batch_;
  std::vector<MemoryPlan::Use> lifetimes_;  ///< Of the slots, in the forward pass alone.
  std::size_t start_ = 0;
  std::vector<SlotId> incoming_;     ///< crossing(start_).
  std::vector<Snapshot> snapshots_;  ///< Of those slots, for each micro-batch and chunk.
};

}  // namespace snn
