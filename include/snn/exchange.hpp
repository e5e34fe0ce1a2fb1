// Networks from and to other tools: `.net` files and NIR graphs. See docs/exchange.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "snn/config.hpp"
#include "snn/model.hpp"

namespace snn {

/// The unit of a NIR graph's times.
enum class NirUnit : std::uint8_t { s, ms, step };

/// How a NIR time constant becomes the share that is lost in a step.
enum class Integration : std::uint8_t {
  euler,        ///< dt / tau.
  exponential,  ///< 1 - exp(-dt / tau).
};

/// What a spike does to the voltage of a NIR neuron.
enum class Reset : std::uint8_t {
  value,     ///< Sets it to the node's v_reset.
  subtract,  ///< Takes the threshold from it.
  snntorch,  ///< The same in snnTorch's order.
};

/// What the files do not say. One that Ranvier wrote has all of it in its metadata.
struct ImportOptions {
  std::optional<double> dt_ms{};  ///< NIR needs it. For a `.net` file of Lava's the default is 1.
  std::optional<Shape> input_shape{};
  std::optional<NirUnit> unit{};             ///< Default: seconds.
  std::optional<Integration> integration{};  ///< Default: Euler.
  std::optional<Reset> reset{};              ///< Default: value.
  bool aligned = false;                      ///< Take the latencies out of a `.net` file of Lava's.
};

struct ImportedModel {
  Model model;
  std::vector<std::string> notes{};  ///< For the user: what was assumed, or mended.
};

/// Reads a checkpoint, a `.net` file or a NIR graph. Throws one InputError that lists all that
/// cannot be represented.
ImportedModel import_model(const std::filesystem::path& path, const ImportOptions& options = {});

struct ExportOptions {
  Target target = Target::lava_dl;
  /// Of NIR. Default: exponential for models whose keys are time constants, which are then kept.
  std::optional<Integration> integration{};
  /// Of NIR, which cannot say that a reset subtracts: whether to leave that to the metadata.
  bool subtracting_reset = false;
};

/// Writes the file whole or not at all, and returns what its reader must know. Throws one
/// InputError that lists, by layer, all that the target cannot hold. It replays nothing.
std::vector<std::string> export_model(const Model& model, const std::filesystem::path& path,
                                      const ExportOptions& options);

/// The nearest network of Loihi's integer neurons to one of floating-point LIF and CUBA neurons.
ImportedModel quantize_for_loihi(const Model& model);

}  // namespace snn
