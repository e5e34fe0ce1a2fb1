// A training run with its results folder, as snn-train makes it. See docs/long-runs.md.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "snn/exchange.hpp"
#include "snn/trainer.hpp"

namespace snn {

/// Messages name these by the flags of snn-train, such as --resume.
struct RunOptions {
  std::filesystem::path out{};  ///< The results folder. Without one, no file is written.
  /// Continue from last.h5. The folder must exist; if it holds no run, training starts.
  bool resume = false;
  /// Replace the run in the folder, once the first epoch has succeeded.
  bool overwrite = false;
  double save_every_s = 60;  ///< The time between checkpoints within an epoch.

  /// A checkpoint, .net file or NIR graph that gives a new run its initial parameters.
  std::filesystem::path start_from{};
  ImportOptions import{};
  /// A model in memory, used in place of that file. It must outlive Run::start().
  const Model* start_model = nullptr;

  /// Every rank of a job makes the same calls. Only rank 0 writes.
  Ranks ranks{};

  /// Asked about every 0.1 s of training. When it returns true on any rank, the run is saved and
  /// Run::fit() throws Error.
  std::function<bool()> should_stop = [] { return false; };
  /// These two are given sentences for the user.
  std::function<void(const std::string&)> on_note = [](const std::string&) {};
  std::function<void(const std::string&)> on_warning = [](const std::string&) {};
  /// Called when the run has loaded the config's data.
  std::function<void(const Dataset&)> on_data = [](const Dataset&) {};
};

/// As load_config(), but RunOptions::start_from gives the preprocessing keys that the file does not
/// set, and the layers if the file has none.
Config load_run_config(const std::filesystem::path& path, ConfigOverrides overrides,
                       const RunOptions& options);

/// A Trainer that keeps last.h5, best.h5, metrics.csv, config.yaml, report.html and an event file
/// for TensorBoard up to date.
class Run {
 public:
  /// As those of a Trainer, and optional. After an exception from either, the run is saved at the
  /// end of the current steps, and fit() then throws that exception.
  struct Callbacks {
    Trainer::Progress on_progress{};
    std::function<bool(const EpochResult&)> on_epoch{};  ///< Returns whether to go on.
  };

  /// Locks the folder, and reads the checkpoint that is to be resumed. Throws InputError if the
  /// folder is in use, or holds files that the options do not allow it to replace.
  Run(Config config, Device device, RunOptions options);
  Run(Run&& other) noexcept;
  Run& operator=(Run&& other) noexcept;
  ~Run();

  /// Makes the trainer, if there is none yet, and returns it. Without `data`, it loads the
  /// config's. Epochs that are run on the trainer itself are not recorded in the folder.
  Trainer& start(std::shared_ptr<const Dataset> data = {});
  /// Trains and saves until finished(), or until on_epoch returns false. Then it writes the report
  /// and unlocks the folder. It calls start() if any epoch is left.
  void fit(const Callbacks& callbacks);
  void fit() { fit({}); }
  /// Lets other runs into the folder. The next fit() locks it again, and throws InputError if one
  /// of them has saved a checkpoint there.
  void unlock();

  [[nodiscard]] const Config& config() const;
  /// Whether the run continues from the folder's last.h5.
  [[nodiscard]] bool resumed() const;
  /// Whether all epochs are done or, after start(), patience has run out.
  [[nodiscard]] bool finished() const;
  [[nodiscard]] const std::vector<EpochResult>& history() const;
  /// The epoch of best.h5, from 1. 0 before the first epoch.
  [[nodiscard]] int best_epoch() const;
  /// What start() took from the starting model. Empty if there is none, or if the run was resumed.
  [[nodiscard]] const std::string& start_report() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

struct Metric {
  std::string_view name;
  std::optional<double> value;
};

/// An epoch's results as metrics.csv names them, without its number and the values by layer.
std::array<Metric, 8> scalar_metrics(const EpochResult& epoch);

}  // namespace snn
