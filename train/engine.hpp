#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "graph/executor.hpp"
#include "graph/number_store.hpp"
#include "snn/checkpoint.hpp"
#include "train/distributed/gradient_sum.hpp"
#include "train/distributed/link.hpp"
#include "train/distributed/shard.hpp"
#include "train/mixup.hpp"
#include "train/probe.hpp"
#include "train/targets.hpp"
#include "train/updater.hpp"

namespace snn {

/// The data, optimizer and steps of a Trainer, on the device. It takes and gives whole
/// batches, of which it works on its Shard; in a job, every rank makes the same calls.
class Engine {
 public:
  /// The first of the samples are those for training. With several ranks, the samples must outlive
  /// it. The parameters are yet to be loaded.
  Engine(const Config& config, const std::vector<const Sample*>& samples, int training_samples,
         const std::shared_ptr<Backend>& backend, const Ranks& ranks);

  /// Sets the samples of the coming steps, in whole batches with -1 for an empty batch slot, and
  /// clears the spike counts. `step` is the number of updates so far.
  void begin(const std::vector<int>& order, std::int64_t step, double learning_rate);
  /// Enqueues a step on the next batch.
  void step(bool training);

  /// By position in the order. Only those of the steps since begin() are valid.
  [[nodiscard]] std::vector<ops::Outcome> outcomes() const;
  /// Of each layer that fires, in the training steps since begin().
  [[nodiscard]] std::vector<LayerValue> spikes();
  /// How many samples without padding have as many steps as these.
  [[nodiscard]] double full_samples(std::span<const int> samples) const;
  /// Begins with one full batch of `samples`, from position `first` on and wrapping around, and
  /// returns a probe of that batch. The probe is valid until the next begin().
  [[nodiscard]] Probe probe(const std::vector<int>& samples, int first = 0, std::int64_t step = 0);
  /// Lets the next steps choose their kernels for these rates; empty if they are not yet known.
  void expect(const std::vector<LayerValue>& firing_rates);

  [[nodiscard]] Executor& network() { return network_; }
  [[nodiscard]] Updater& optimizer() { return optimizer_; }
  [[nodiscard]] const Link& link() const { return link_; }

 private:
  /// What is done with one part of a batch.
  enum Job : std::uint8_t { scoring, gathering, updating };

  void store_samples(const Config& config, const std::vector<const Sample*>& samples,
                     int training_samples);
  /// Draws the partners of this rank's samples, appends them to `needed`, and returns where the
  /// loss finds their labels.
  const ops::MixedLabel* draw_partners(std::vector<int>& needed, std::int64_t step);
  /// Enqueues the writing of the present batch, from one of its steps on.
  void fill(const Tensor& input, int first_step) const {
    store_->fill(network_.batch(), input, first_step);
  }
  void run(Job job);
  void enqueue(Job job);

  Executor network_;
  Link link_;
  Shard shard_;
  std::unique_ptr<SampleStore> store_;
  std::optional<Mixup> mixup_;  ///< With it, the store is a NumberStore.
  Targets targets_;
  std::vector<int> lengths_;  ///< Empty if no sample has padding.
  GradientSum gradient_sum_;
  Updater optimizer_;
  int batch_;
  std::int64_t last_step_;
  double input_density_ = 0;
  ops::Clock start_;  ///< As begin() set it.
  std::vector<int> order_;
  std::size_t next_ = 0;        ///< In the order, where the next batch starts.
  std::vector<int> positions_;  ///< In the order, of each of this rank's batch slots.
  Buffer<ops::Outcome> outcomes_;
};

}  // namespace snn
