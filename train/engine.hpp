#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "sim/device_graph.hpp"
#include "sim/event_store.hpp"
#include "snn/checkpoint.hpp"
#include "train/loss.hpp"
#include "train/sweep.hpp"
#include "train/updater.hpp"

namespace snn {

/// Everything of a run that is on the device, and its two recorded steps: training and scoring.
class Engine {
 public:
  /// The first of the samples are those for training. The parameters are yet to be loaded.
  Engine(const Config& config, const std::vector<const Sample*>& samples, int training_samples,
         const std::shared_ptr<Backend>& backend);

  /// The device memory of an engine, the samples aside.
  static std::size_t bytes(const Config& config, const std::shared_ptr<Backend>& backend);

  /// Sets the samples of the coming steps, in whole batches with -1 for an empty place, and clears
  /// the spike counts. `step` is the number of updates so far.
  void begin(std::vector<int> order, std::int64_t step, double learning_rate);
  /// Enqueues a step on the next batch.
  void step(bool training);

  /// By position in the order.
  [[nodiscard]] std::vector<ops::Outcome> outcomes() const { return outcomes_.download(); }
  /// In the training steps since begin(), which saw this many samples.
  [[nodiscard]] std::vector<LayerValue> firing_rates(std::size_t samples);
  /// A stage's firing rate on the first batch since begin(), which has this many samples.
  double measure(const Stage& stage, std::size_t samples);
  /// Lets the next steps choose their kernels for these rates; empty if they are not yet known.
  void expect(const std::vector<LayerValue>& firing_rates);

  [[nodiscard]] DeviceGraph& network() { return network_; }
  [[nodiscard]] Updater& optimizer() { return optimizer_; }

 private:
  [[nodiscard]] ops::Batch batch(int ahead = 0);
  [[nodiscard]] double firing_rate(const Stage& stage, std::size_t samples);
  void enqueue(bool training);
  void forget_steps();

  DeviceGraph network_;
  EventStore events_;
  Sweep sweep_;
  Loss loss_;
  Updater optimizer_;
  std::int64_t last_step_;
  double input_density_ = 0;
  Buffer<int> order_;
  Buffer<ops::Outcome> outcomes_;
  std::unique_ptr<Program> training_step_;
  std::unique_ptr<Program> scoring_step_;
};

}  // namespace snn
