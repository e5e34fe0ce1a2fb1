// A training run as plain data, and its YAML form.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "snn/data_spec.hpp"
#include "snn/spec.hpp"

namespace snn {

enum class LossType : std::uint8_t { spike_time, num_spikes, prob_spikes };

struct LossSpec {
  LossType type = LossType::num_spikes;
  double start_ms = 0.0;            ///< The region of num_spikes and prob_spikes.
  std::optional<double> stop_ms{};  ///< Default, and at most: the end of the sample.
  double true_count = 60.0;
  double false_count = 10.0;
  double window_ms = 20.0;  ///< Of prob_spikes.
};

enum class OptimizerType : std::uint8_t { sgd, adam, adamw, nadam };

struct OptimizerSpec {
  OptimizerType type = OptimizerType::adam;
  double learning_rate = 0.01;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double momentum = 0.0;  ///< Of sgd.
  double weight_decay = 0.0;
  bool amsgrad = false;
  double clip_norm = 0.0;  ///< Largest norm of the whole gradient; 0 for no limit.
};

enum class ScheduleType : std::uint8_t { constant, step, cosine };

struct ScheduleSpec {
  ScheduleType type = ScheduleType::constant;
  int every_epochs = 10;  ///< step: the rate is multiplied by `factor` this often.
  double factor = 0.1;
  double final_learning_rate = 0.0;  ///< cosine: the rate approached in the last epoch.
};

/// `automatic` is `mixed` on a GPU with bf16 tensor cores; elsewhere everything runs as `fp32`.
enum class Precision : std::uint8_t { automatic, fp32, mixed };

/// The PSP kernel of the backward pass: a two-pole recursion, or SLAYER's list of taps.
enum class GradientKernel : std::uint8_t { recursive, exact };

struct TrainingSpec {
  int epochs = 100;
  int batch = 8;
  std::uint64_t seed = 0;
  bool shuffle = true;
  Precision precision = Precision::automatic;
  GradientKernel gradient_kernel = GradientKernel::recursive;
  LossSpec loss{};
  OptimizerSpec optimizer{};
  ScheduleSpec schedule{};
  /// If not 0, activity is kept for this many steps at a time and the rest is computed again.
  int recompute_steps = 0;
  /// Keep the events on the host even if the device has room for them.
  bool stream_data = false;
  /// If not 0, snn-train stops when Trainer::best_epoch() is this many epochs old.
  int patience = 0;
};

struct Config {
  NetworkSpec network;
  DataSpec data;
  TrainingSpec training;
  std::filesystem::path out{};  ///< The folder for results; may be empty.
};

/// Changes made to a config file as it is read.
struct ConfigOverrides {
  std::vector<std::string> set{};  ///< Each "key.path=value", in the file's own dialect.
  std::filesystem::path data{};    ///< Replaces the data folder.
};

/// Reads a YAML file in Ranvier's dialect or SLAYER's. Paths in the result are absolute, or
/// relative to the data folder.
Config load_config(const std::filesystem::path& path, const ConfigOverrides& overrides = {});

/// The config in Ranvier's dialect, with defaults written out. It reads back as the same run.
std::string to_yaml(const Config& config);

}  // namespace snn
