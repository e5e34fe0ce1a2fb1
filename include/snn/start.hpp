// Training a model further. Trainer::start_from() takes its parameters; these calls come before.
#pragma once

#include <filesystem>

#include "snn/config.hpp"
#include "snn/exchange.hpp"

namespace snn {

/// Imports a model for a network with this input, which supplies the step and the shape if the file
/// has none. The model may have another input shape, and then lends only its later layers.
ImportedModel import_for(const std::filesystem::path& path, const InputSpec& input,
                         const ImportOptions& options = {});

/// The model's network, for ConfigOverrides::network.
NetworkSpec starting_network(const Model& model);
/// The same from a file, whose network must suit this input.
NetworkSpec starting_network(const std::filesystem::path& path, const InputSpec& input,
                             const ImportOptions& options = {});

/// Gives the config the model's way of reading, preprocessing and binning events, except for keys
/// that are in Config::input_keys or differ from their defaults. A default loss follows the
/// new input and, for sequences, the model's task. Call it before loading the data.
void keep_preprocessing(Config& config, const Model& model);

/// Throws InputError unless samples that were read with `used` are preprocessed as `wanted` says.
void require_preprocessing(const InputSpec& used, const InputSpec& wanted);

}  // namespace snn
