// Whether a network fits SynSense's Xylo and Speck. docs/chips.md has the limits and their sources.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snn/exchange.hpp"

namespace snn {

/// Something that a chip has a limited amount of.
struct ChipUsage {
  std::string_view resource;  ///< Such as "hidden neurons".
  std::int64_t used = 0;
  std::int64_t limit = 0;
};

struct XyloFit {
  std::string_view title;  ///< Of the chip.
  std::vector<ChipUsage> usage;
  std::vector<std::string>
      obstacles;  ///< All that the chip cannot hold; empty if the network fits.
};

/// `chip` is "xylo", which is Xylo Audio 3, or "xylo-audio2" or "xylo-imu".
XyloFit fit_to_xylo(const Model& model, std::string_view chip = "xylo");

/// A convolution or a dense layer, with its neurons and any pooling behind them.
struct SpeckLayer {
  std::string name;
  std::int64_t kernel_entries = 0;
  std::int64_t neuron_entries = 0;
  std::optional<int> core{};  ///< From 0 to 8; empty if no core is left that holds it.
};

struct SpeckFit {
  std::vector<SpeckLayer> layers;
  ExportProspect prospect;  ///< The network fits if this has no obstacles.
};

SpeckFit fit_to_speck(const Model& model);

/// The nearest network of `speck` neurons to a chain of integrate-and-fire neurons. Throws one
/// InputError that lists all that cannot be converted.
ImportedModel quantize_for_speck(const Model& model);

}  // namespace snn
