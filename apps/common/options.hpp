// The command lines of the programs. One file parses them all, because CLI11 is slow to compile.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "snn/config.hpp"
#include "snn/exchange.hpp"

namespace snn::app {

struct TrainOptions {
  std::filesystem::path config;
  ConfigOverrides overrides;
  std::filesystem::path out;
  std::filesystem::path start_from;
  ImportOptions import;
  std::string device = "auto";
  std::optional<int> epochs;
  std::optional<std::uint64_t> seed;
  std::string seeds;
  std::vector<std::string> grid;
  std::string leave_one_out;
  std::optional<double> save_every_s;
  bool resume = false;
  bool overwrite = false;
  bool dry_run = false;
  bool benchmark = false;
  bool json = false;
};

/// Changes that flags make to how events are read and preprocessed.
struct InputFlags {
  std::optional<TimeUnit> time_unit;
  std::optional<std::string> columns;
  std::optional<Sensor> sensor;
  std::optional<Start> start;
  std::optional<double> hot_pixel_hz;
  std::optional<double> refractory_ms;
  std::optional<Region> crop;
  std::optional<int> downsample;
  std::optional<bool> sum_events;
  bool swap_xy = false;  ///< A swap or a flip undoes that of the model.
  bool flip_x = false;
  bool flip_y = false;
  bool flip_polarity = false;
  bool merge_polarity = false;

  [[nodiscard]] InputSpec applied_to(InputSpec input) const;
};

/// A model, and what is played through it.
struct PlayOptions {
  std::filesystem::path model;
  ImportOptions import;
  std::vector<std::string> inputs;
  std::filesystem::path data;
  bool frames = false;
  std::string device = "auto";
  InputFlags input_flags;
  std::optional<int> steps;
  bool json = false;
};

struct SimOptions : PlayOptions {
  bool whole = false;
  std::optional<int> chunk;
  std::optional<int> batch;
  std::filesystem::path record;
  std::vector<std::string> layers;
  bool benchmark = false;

  std::filesystem::path html;
  std::filesystem::path gif;
  std::vector<std::string> traces;
  bool no_raster = false;

  std::optional<double> window_ms;
  std::string format;
  bool realtime = false;

  bool evaluate = false;
  std::optional<double> synapse_pj;
  std::optional<double> update_pj;
  std::optional<double> spike_pj;
};

struct ModelOptions : PlayOptions {
  std::string command;
  std::filesystem::path out;
  ExportOptions written;               ///< `quantize` is also that of fit.
  std::optional<Reset> written_reset;  ///< The word of --reset.
  std::vector<std::filesystem::path> weights;
  std::vector<std::string> set;
  std::string chip;  ///< Empty: that of the model's target, or else loihi1.
  bool overwrite = false;
};

struct DataOptions {
  std::string command;
  std::vector<std::string> files;  ///< Of info.
  std::filesystem::path in;
  std::filesystem::path out;  ///< A file, or the folder of a download.
  ConfigOverrides overrides;
  InputFlags input_flags;
  std::optional<double> from_ms;
  std::optional<double> to_ms;
  std::optional<double> frame_ms;
  std::string name;
  std::string mirror;
  std::string md5;
  bool overwrite = false;
  bool benchmark = false;
  bool json = false;
};

/// Empty if --help or --version has been answered. Bad usage throws InputError.
std::optional<TrainOptions> parse_train_options(int argc, const char* const* argv);
std::optional<SimOptions> parse_sim_options(int argc, const char* const* argv);
std::optional<ModelOptions> parse_model_options(int argc, const char* const* argv);
std::optional<DataOptions> parse_data_options(int argc, const char* const* argv);

}  // namespace snn::app
