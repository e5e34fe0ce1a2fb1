// The readers of the two dialects, and the sections that they share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "core/config_limits.hpp"
#include "io/yaml/value.hpp"
#include "snn/config.hpp"

namespace snn::yaml {

enum class Dialect : std::uint8_t { ranvier, slayer };

/// Absolute folders that paths depend on. Both empty: paths stay as written.
struct Folders {
  std::filesystem::path config{};  ///< Holds the config file.
  std::filesystem::path data{};    ///< Replaces the config's data folder, if not empty.

  /// A path written in the config; empty if absent.
  [[nodiscard]] std::filesystem::path resolve(const Value& path) const;
  /// The replacement, else the path written in the config, else the config's own folder.
  [[nodiscard]] std::filesystem::path data_folder(const Value& path) const;
};

Config read_ranvier(const Value& root, const Folders& folders);
Config read_slayer(const Value& root, const Folders& folders);
InputSpec read_input(const Value& map);

/// Rules between the keys of a file in Ranvier's dialect. A stored config is spared them: one that
/// was built in code and has run must always read back.
void check_ranvier(const Value& root, const Config& config, const Folders& folders);

/// Refuses sizes beyond the limits, and keys that would have no effect. Where the dialect or its
/// version allows such keys, they are reset and noted.
void check_settings(const Value& root, Dialect dialect, Config& config);

/// Removes the keys under `training` that a SLAYER project uses in a way of its own although
/// Ranvier gives them a meaning, as in `optimizer: ADAM`. Notes each in `ignored`.
void remove_foreign_keys(Node& root, std::vector<std::string>& ignored);

/// `layers:` of Ranvier's dialect, for a network whose input and neuron are known.
std::vector<LayerSpec> read_layers(const Value& list, const NetworkSpec& network);

/// `data:` of Ranvier's dialect, and the rules between its keys.
DataSpec read_data(const Value& map, const Folders& folders);
void check_data(const Value& map, const DataSpec& data, const Folders& folders);

// Shared by both dialects.

inline constexpr Range step_length{1e-6, 1e9, "a time in ms from 1e-6 to 1e9"};
inline constexpr int max_extent = 1 << 15;

/// The neuron with every value filled in, from `inherited` if that is of the same model.
NeuronSpec read_neuron(const Value& map, const NeuronSpec& inherited, Dialect dialect);

/// The whole steps in `duration`.
int read_steps(const Value& duration, const Value& dt, double dt_ms);

/// Refuses a shape whose size is too large for an int.
Shape checked_shape(const Value& written, const Shape& shape);
Shape read_shape(const Value& value);

/// `size` along both axes, or along the width alone if the input has height 1.
Extent spread(int size, int neutral, const Shape& input);

/// A number or [height, width]. `neutral`, which has no effect, is also the lowest allowed.
Extent read_extent(const Value& value, int neutral, const Shape& input);

/// Those of stride, padding, dilation and groups that `map` has.
void read_window(const Value& map, const Shape& input, LayerSpec& layer);

/// The start and end of the part of a sample that a loss counts in.
void read_region(const Value& start, const Value& stop, LossSpec& loss);

/// Refuses validation samples together with a share of the training samples held out.
void check_validation(const Value& split, const Value& fraction, const DataSpec& data);

/// The keys under `training:` that both dialects have. `other_keys` are left to the caller.
void read_training(const Value& map, Keys other_keys, TrainingSpec& training);

}  // namespace snn::yaml
