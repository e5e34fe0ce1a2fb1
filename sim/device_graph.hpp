#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "core/buffer.hpp"
#include "sim/graph.hpp"

namespace snn {

/// A graph with its memory on one device. Passes only enqueue work, so they can be recorded.
class DeviceGraph {
 public:
  /// The share of set bits that is expected until it has been measured.
  static constexpr float usual_density = 1.0F / 64;

  /// Plans the memory but takes none.
  DeviceGraph(const NetworkSpec& spec, const PlanOptions& options, std::shared_ptr<Backend> backend,
              std::uint64_t seed = 0);

  [[nodiscard]] std::size_t bytes() const;
  /// Takes bytes() of device memory. Everything below that touches the device needs it.
  void allocate();

  /// Plans and allocates the same network anew. Parameters, gradients and counts stay, but need a
  /// refresh(). After a DeviceError it must be called again.
  void replan(const NetworkSpec& spec, const PlanOptions& options);

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Plan& plan() const { return graph_.plan; }

  [[nodiscard]] Parameters initial_parameters() const;
  void load(const Parameters& parameters);
  /// Recomputes what the layers derive from the parameters, after these have changed.
  void refresh(Stale stale);

  /// Tells the layers which places of a batch are empty; see ops::Batch.
  void follow(const int* order) { order_ = order; }
  /// Lets the layers that need the whole batch reach the ranks that hold the rest of it.
  void share(Collective* ranks) { ranks_ = ranks; }

  /// For finding tensors. `steps` is 0 for the planned number.
  [[nodiscard]] Pass pass(Mode mode, int steps = 0);
  /// Reads the graph's input value and writes its output.
  void forward(Mode mode, int steps = 0);
  /// Told, after each layer, that all work on the gradients from this offset on has been enqueued.
  using GradientsDone = std::function<void(Index first)>;
  /// Reads the gradient of the output and writes those of the parameters. Ends joined.
  void backward(int steps = 0, const GradientsDone& done = {});
  /// Makes the steps just played the past of the next pass.
  void carry(int steps);
  /// Puts everything that is carried, forward and backward, at rest.
  void reset();

  /// The size of what forward passes carry, and copies of it elsewhere on the device.
  [[nodiscard]] std::size_t state_bytes() const;
  void save_state(std::byte* to);
  void restore_state(const std::byte* from);

  /// Sets the expected share of set bits, by Lineage::activity. It steers the choice of kernels.
  /// Returns whether that changed enough for recorded passes to be out of date.
  bool expect_densities(const std::vector<double>& densities);

  [[nodiscard]] Buffer<float>& parameters() { return parameters_; }
  [[nodiscard]] Buffer<float>& gradients() { return gradients_; }
  /// Spikes in training passes, by Lineage::activity.
  [[nodiscard]] Buffer<std::uint64_t>& spike_counts() { return spike_counts_; }
  [[nodiscard]] Buffer<ops::Clock>& clock() { return clock_; }

 private:
  void rehearse();
  void allocate_slots();
  void forward(Pass& pass) const;
  void backward(Pass& pass, const GradientsDone& done) const;

  std::shared_ptr<Backend> backend_;
  Graph graph_;
  std::uint64_t seed_;
  std::vector<float> densities_;
  std::size_t slot_bytes_ = 0;
  Buffer<std::byte> slots_;
  Buffer<float> parameters_;
  Buffer<float> gradients_;
  Buffer<std::uint64_t> spike_counts_;
  Buffer<ops::Clock> clock_;
  const int* order_ = nullptr;
  Collective* ranks_ = nullptr;
  int backward_time_ = 0;  ///< The rehearsal's Pass::time() before the backward pass.
};

}  // namespace snn
