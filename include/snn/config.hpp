// A training run as plain data, and its YAML form.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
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
  std::filesystem::path out{};     ///< The folder for results; may be empty.
  std::optional<Target> target{};  ///< Where the trained network is meant to go.
  /// For the user: the keys of the file that were ignored. review_config() includes these.
  std::vector<std::string> warnings{};
  /// The keys that the file sets under `input`. keep_preprocessing() does not change these.
  std::vector<std::string> input_keys{};
  /// Whether the file leaves the type of the loss to its default, which depends on the input.
  /// Clear it if you set the type yourself.
  bool default_loss = false;
};

/// Changes made to a config file as it is read.
struct ConfigOverrides {
  std::vector<std::string> set{};  ///< Each "key.path=value", in the file's own dialect.
  std::filesystem::path data{};    ///< Replaces the data folder.
  /// Optional: gives the network of a config that has no layers, from the input that it names.
  std::function<NetworkSpec(const InputSpec&)> network{};
};

/// Reads a YAML file in Ranvier's dialect or SLAYER's. Paths in the result are absolute, or
/// relative to the data folder. Throws InputError for a setting that would have no effect.
Config load_config(const std::filesystem::path& path, const ConfigOverrides& overrides = {});

/// The same from text. Its relative paths start at the working directory.
Config from_yaml(const std::string& text, const ConfigOverrides& overrides = {});

/// The config in Ranvier's dialect, with defaults written out. It reads back as the same run.
std::string to_yaml(const Config& config);

/// The config with the defaults that depend on its network filled in: the learning rate and the
/// confidence of the loss. Direct coding also sets InputSpec::kind. Loading, saving and training
/// all do this.
Config with_defaults(Config config);

/// A key in which two configs differ.
struct Difference {
  std::string key;    ///< Such as "layers[2].size".
  std::string first;  ///< The value in YAML; empty if that config does not have the key.
  std::string second;

  bool operator==(const Difference&) const = default;
};

/// Compares two configs as the runs that they describe, so settings without effect do not count.
std::vector<Difference> differences(const Config& a, const Config& b);

/// The config's network, with its output read as the config's loss means it.
Model model_of(const Config& config, Parameters parameters, std::vector<std::string> classes = {});
/// A config of the model's network, without data, whose loss reads the output as the model does.
Config config_of(const Model& model);

}  // namespace snn
