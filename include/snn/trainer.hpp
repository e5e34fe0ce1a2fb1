#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "snn/checkpoint.hpp"
#include "snn/config.hpp"
#include "snn/dataset.hpp"
#include "snn/device.hpp"
#include "snn/ranks.hpp"

namespace snn {

struct BenchmarkResult {
  double step_ms = 0.0;  ///< Binning, forward, loss, backward and update: the median of timed runs.
  double samples_per_second = 0.0;
  std::size_t peak_bytes = 0;  ///< Device memory, the data set aside.
  std::vector<LayerValue> firing_rates{};
};

/// Device memory that training needs on each rank, the data set aside. Allocates none of it.
std::size_t training_bytes(const Config& config, const Device& device, const Ranks& ranks = {});
/// Throws DeviceError, with the settings that would fit, if less than that is free. A Trainer does
/// so too, but this needs no data. Every rank calls it.
void check_memory(const Config& config, const Device& device, const Ranks& ranks = {});

class Trainer {
 public:
  /// Called now and then within an epoch, with the training samples done and their total.
  using Progress = std::function<void(std::size_t done, std::size_t total)>;
  /// The same, also during the scoring. It returns whether to pause.
  using Pause = std::function<bool(std::size_t done, std::size_t total)>;

  /// Each is optional. An exception from any ends fit(); the epoch that it breaks off is not
  /// counted, though its updates so far have been made.
  struct Callbacks {
    Progress on_progress{};
    std::function<bool(const EpochResult&)> on_epoch{};  ///< Returns whether to go on.
    /// Asked about every 0.1 s whether to pause within the epoch, as in run_until().
    std::function<bool()> should_pause{};
    /// Called during such a pause. Returns whether to go on; without it, a pause ends fit().
    std::function<bool()> on_pause{};
  };

  /// Copies the data to the device and draws the initial parameters.
  Trainer(const Config& config, const Dataset& data, const Device& device);
  /// One of some ranks, which all pass the same config and data, and then make the same calls,
  /// those that are const aside. It keeps `data`, and copies its shard of each epoch to the device.
  Trainer(const Config& config, std::shared_ptr<const Dataset> data, const Device& device,
          const Ranks& ranks);
  Trainer(Trainer&& other) noexcept;
  Trainer& operator=(Trainer&& other) noexcept;
  ~Trainer();

  /// What sums the gradients of the ranks, such as "NCCL". Empty outside a job.
  [[nodiscard]] const std::string& transport() const;

  /// Draws the initial parameters again, but for those given. Layers behind given ones are fitted
  /// to TrainingSpec::initial_rate with these in place.
  void initialize(const Parameters& given);
  /// Starts from the parameters of a model that fit the network: outputs are matched by class name,
  /// and weights that leave a layer silent are scaled until it fires. Returns a report for the
  /// user, in which the model is called `name`. See also keep_preprocessing() in snn/start.hpp.
  /// Throws InputError if the model was trained on a validation or test sample.
  std::string start_from(const Model& model, const std::string& name = "the model");

  /// Trains for one epoch, then scores the validation and test samples.
  EpochResult run_epoch(const Progress& progress = {});
  /// The same, but it returns nothing as soon as `pause` says so on any rank. The epoch then goes
  /// on with the next call of either, also after checkpoint() and restore().
  std::optional<EpochResult> run_until(const Pause& pause);
  /// Runs epochs until finished(), or until a callback on any rank says to stop.
  void fit(const Callbacks& callbacks);
  void fit() { fit({}); }
  /// Trains for a while, then times steps on changing, full batches.
  BenchmarkResult benchmark();

  /// What the last epoch or benchmark revealed, with what to try: a layer that is silent, saturated
  /// or mostly dead, or exploding gradients. Each kind of trouble is reported once.
  [[nodiscard]] const std::vector<std::string>& warnings() const;
  [[nodiscard]] const std::vector<EpochResult>& history() const;
  /// The best epoch so far, from 1: by validation accuracy, then validation loss; without
  /// validation data, by training loss. Epochs before the end of pruning count only until it has
  /// ended. 0 before the first epoch.
  [[nodiscard]] int best_epoch() const;
  /// Whether TrainingSpec::patience has run out. It counts from the best epoch or, if that is
  /// later, from when synaptic delays have narrowed.
  [[nodiscard]] bool out_of_patience() const;
  /// Whether TrainingSpec::epochs are done, or patience has run out.
  [[nodiscard]] bool finished() const;

  /// As it is now, which need not be as in the best epoch.
  [[nodiscard]] Model model() const;
  /// Throws DivergenceError if a parameter or a moment is not finite.
  [[nodiscard]] Checkpoint checkpoint() const;
  /// Continues from a checkpoint of the same network, optimizer and classes. Throws InputError if
  /// it was trained on a validation or test sample; LoadOptions::model keeps each in its split.
  void restore(const Checkpoint& checkpoint);
  /// The same, where `best` is the checkpoint of the run's best epoch so far. If validation samples
  /// have been added since then, it scores `best` on the present ones and returns that score, which
  /// later epochs must beat.
  std::optional<Score> restore(const Checkpoint& last, const Checkpoint& best);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace snn
