// The readers of the two dialects, and the sections that they share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/settings/tables.hpp"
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

/// Replaces `layers` by the plain layers that its blocks, repeats and parameters stand for, each
/// with its full name. Returns warnings.
std::vector<std::string> expand_blocks(Node& tree);

/// Refuses a newer version, and unknown keys.
void check_root(const Value& root);
/// Refuses anything but a list that is not empty.
void require_layers(const Value& layers);
/// Returns the name of a layer or a block, unless it could not be part of an HDF5 path or a CSV
/// header.
const std::string& check_name(const Value& name);

/// Rules between the keys of a file in Ranvier's dialect. A stored config is spared them: one that
/// was built in code and has run must always read back.
void check_ranvier(const Value& root, const Config& config, const Folders& folders);

/// Refuses sizes beyond the limits, and keys that would have no effect. Where the dialect or its
/// version allows such keys, they are reset and noted.
void check_settings(const Value& root, Dialect dialect, Config& config);

/// Removes the keys under `training` that a SLAYER project uses in a way of its own although
/// Ranvier gives them a meaning, as in `optimizer: ADAM`. Notes each in `ignored`.
void remove_foreign_keys(Node& root, std::vector<std::string>& ignored);

// Reading by a field table. `network` gives the input's shape, and the neuron that a layer
// inherits.

Keys keys_of(const Fields& table);
/// Refuses the keys that the table lacks, as Value::allow() does.
void allow_fields(const Value& map, const Fields& table, const Value* selector = nullptr);
/// An absent value leaves the member as it is, unless the field is required.
void read_field(const Value& value, const ConfigField& field, const NetworkSpec& network = {});
void read_fields(const Value& map, const Fields& table, const NetworkSpec& network = {});
/// Leaves a key to the caller: read_fields() then accepts the key, and does not read it.
ConfigField take_field(Fields& table, std::string_view key);

// Shared by both dialects.

/// The neuron with every value filled in, from `inherited` if that is of the same model.
NeuronSpec read_neuron(const Value& map, const NeuronSpec& inherited, Dialect dialect);

/// The whole steps in `duration`.
int read_steps(const Value& duration, const Value& dt, double dt_ms);

/// Refuses a shape whose size is too large for an int.
Shape checked_shape(const Value& written, const Shape& shape);

/// `size` along both axes, or along the width alone if the input has height 1.
Extent spread(int size, int neutral, const Shape& input);

/// Refuses validation samples together with a share of the training samples held out.
void check_validation(const Value& split, const Value& fraction, const DataSpec& data);

/// Reads `training:`. `table` is that of `training`, with the dialect's changes.
void read_training(const Value& map, Fields table, TrainingSpec& training);

}  // namespace snn::yaml
