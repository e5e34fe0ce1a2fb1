// Checks to make before a run starts or goes on.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "snn/config.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// Config::warnings, and a sentence for each setting that does not do what it seems to. Throws
/// InputError for a setting that is out of range or has no effect, as a Trainer does, and if
/// training can lead to a network that Config::target cannot hold.
std::vector<std::string> review_config(const Config& config);

/// For samples from make_sample(): the warnings about lost events that load_dataset() gives for
/// files. Throws InputError if no event reaches the network.
std::vector<std::string> review_samples(const Dataset& dataset, const InputSpec& input);

/// Throws InputError unless the data gives each label the name that `checkpoint` has stored.
void require_same_classes(const std::filesystem::path& checkpoint,
                          const std::vector<std::string>& stored,
                          const std::vector<std::string>& found);

}  // namespace snn
