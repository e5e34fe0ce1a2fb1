// What the programs need of exchange beyond snn/exchange.hpp.
#pragma once

#include <cstdint>
#include <string>

#include "io/exchange/findings.hpp"
#include "snn/exchange.hpp"

namespace snn::exchange {

enum class Format : std::uint8_t { checkpoint, net, nir };
/// Whatever is neither of the others counts as a checkpoint.
Format format_of(const std::filesystem::path& path);

/// For looking at layers: as import_model(), but a NIR graph needs no step.
ImportedModel import_structure(const std::filesystem::path& path, const ImportOptions& options);

/// Whether a model can be exported.
struct Prospect {
  Findings findings;   ///< What the target cannot hold, even with the flag.
  std::string flag{};  ///< What snn-model export needs for it, if anything.
};
Prospect prospect(const Model& model, Target target);

/// Throws InputError if training can lead to a network that the config's target cannot hold.
/// Returns the Prospect::flag.
std::string check_target(const Config& config);

/// The kind of `.net` file that suits the network's neurons.
Target net_target(const NetworkSpec& network);

}  // namespace snn::exchange
