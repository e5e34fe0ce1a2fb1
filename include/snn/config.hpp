// A training run as plain data, and its YAML form.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "snn/classifier.hpp"
#include "snn/data_spec.hpp"
#include "snn/spec.hpp"
#include "snn/training_spec.hpp"

namespace snn {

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
