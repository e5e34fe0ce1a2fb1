// Networks from and to other tools: `.net` files, NIR graphs and C source. See docs/exchange.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "snn/config.hpp"
#include "snn/dataset.hpp"
#include "snn/device.hpp"
#include "snn/model.hpp"

namespace snn {

class Inputs;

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
  snntorch,  ///< The same in snnTorch's order, with `reset_delay=False`.
  delayed,   ///< Takes the threshold from it in the next step, after the leak: snnTorch's default.
};

/// What the files do not say. One that Ranvier wrote has all of it in its metadata.
struct ImportOptions {
  /// The step in which events are binned. For a `.net` file of Lava's the default is 1.
  std::optional<double> dt_ms{};
  std::optional<Shape> input_shape{};
  std::optional<NirUnit> unit{};             ///< Default: seconds.
  std::optional<Integration> integration{};  ///< Default: Euler.
  std::optional<Reset> reset{};  ///< Default: `delayed` if snnTorch wrote it, else `value`.
  bool aligned = false;          ///< Take the latencies out of a `.net` file of Lava's.
  /// The time of a NIR graph, in its own unit, that passes in one step. Default: 0.0001 for a graph
  /// of snnTorch's, else `dt_ms` in that unit.
  std::optional<double> nir_dt{};
};

struct ImportedModel {
  Model model;
  std::vector<std::string> notes{};  ///< For the user: what was assumed, or mended.
};

/// Reads a checkpoint, a `.net` file or a NIR graph. Throws one InputError that lists all that
/// cannot be represented.
ImportedModel import_model(const std::filesystem::path& path, const ImportOptions& options = {});
/// Throws InputError if an option had no effect on the model that import_model() read from `path`.
void check_import_options(const std::filesystem::path& path, const ImportOptions& options,
                          const Model& model);
/// import_model() for looking at layers: a NIR graph needs no step.
ImportedModel import_structure(const std::filesystem::path& path,
                               const ImportOptions& options = {});
/// The network of a config, with SLAYER's text files as its weights: one for each layer, in order.
/// `name` stands for the config in messages.
Model import_text_weights(const Config& config, std::span<const std::filesystem::path> files,
                          const std::string& name = "config");

enum class ModelFormat : std::uint8_t { checkpoint, net, nir };
/// Any HDF5 file that is neither of the others counts as a checkpoint.
ModelFormat model_format(const std::filesystem::path& path);

/// Which existing files may be replaced.
enum class Overwrite : std::uint8_t {
  none,
  same_kind,  ///< An empty file, or one that Ranvier wrote in the same format.
  any,
};

struct ExportOptions {
  /// Default: `nir` for a path that ends in `.nir`; else Model::target, or else net_target().
  std::optional<Target> target{};
  /// Of NIR: how the reader is to step. Default: Euler, as Norse and snnTorch do.
  std::optional<Integration> integration{};
  /// Of NIR, which cannot say that a reset subtracts: whether to leave that to the metadata.
  bool subtracting_reset = false;
  /// Of export_verified(): whether to keep a NIR file of an integer model whose spikes differ.
  bool inexact = false;
  /// Of NIR: the reader's step in seconds, which is 0.0001 in snnTorch. Default: the model's step.
  std::optional<double> nir_dt{};
  bool quantize =
      false;  ///< Whether to export the result of quantize_for_loihi(), or _for_speck().
  Overwrite overwrite = Overwrite::same_kind;
};

/// Writes the file whole or not at all, and returns what its reader must know. Throws one
/// InputError that lists, by layer, all that the target cannot hold. It replays nothing.
std::vector<std::string> export_model(const Model& model, const std::filesystem::path& path,
                                      const ExportOptions& options = {});
/// Throws what export_model() would throw about the network, and writes nothing.
void check_export(const Model& model, const ExportOptions& options);
/// The same, and what it would throw about `path`.
void check_export(const Model& model, const std::filesystem::path& path,
                  const ExportOptions& options);

struct ExportProspect {
  std::vector<std::string> obstacles;  ///< What the target cannot hold, even with `needs`.
  std::string needs{};                 ///< The flag of snn-model export that it takes, if any.
};
ExportProspect export_prospect(const Model& model, Target target);
/// The kind of `.net` file that suits the network's neurons.
Target net_target(const NetworkSpec& network);

/// How far a file repeats what a layer of the model sends.
struct Agreement {
  std::string layer{};      ///< Empty for the network's output.
  std::int64_t spikes = 0;  ///< Of the model; without binary spikes, its values other than 0.
  std::int64_t same = 0;
  std::int64_t either = 0;  ///< Those of the model or of the file.
  int lag = 0;              ///< Steps by which the file is later.

  [[nodiscard]] double share() const {
    return either == 0 ? 1 : static_cast<double>(same) / static_cast<double>(either);
  }
};
/// The share as a percentage, never rounded up to 100.
std::string to_string(const Agreement& agreement);

struct Answers {
  std::vector<int> predictions;
  std::optional<double> accuracy;  ///< Of the inputs that have labels.
};

struct ExportReport {
  std::vector<std::string> notes{};  ///< What the file's reader must know, and warnings.
  double agreement = 0;              ///< total.share().
  bool exact = false;                ///< Whether no spike differed.
  std::vector<Agreement> layers{};   ///< Each layer of neurons, and last the output.
  Agreement total{};
  /// For a NIR reader that steps by forward Euler and resets to 0, if that makes a difference.
  std::optional<Agreement> euler{};
  std::size_t inputs = 0;  ///< Whose spikes were compared.
  bool generated = false;
  std::optional<Answers> before{};  ///< Of a classifier and of its file, on all inputs given.
  std::optional<Answers> after{};
  Target target = Target::lava_dl;  ///< The one that was chosen.
  /// False for C source on a machine without a compiler. Nothing has then been compared.
  bool replayed = true;
};

/// Exports, reads the file back, and plays the samples through both; without any, generated events.
/// If an integer model's spikes differ, it throws InputError and leaves `path` as it was.
ExportReport export_verified(const Model& model, const std::filesystem::path& path,
                             const ExportOptions& options, const Device& device,
                             std::span<const Sample> samples = {});
/// The same, comparing the spikes of 16 inputs of a set. ExportReport::before is of `original`, if
/// the model was converted from one.
ExportReport export_verified(const Model& model, const std::filesystem::path& path,
                             const ExportOptions& options, const Device& device,
                             const Inputs& inputs, const Model* original = nullptr);

/// Whether all its neurons are integer ones.
bool is_integer(const Model& model);
/// The nearest network of Loihi's integer neurons to one of floating-point LIF and CUBA neurons.
ImportedModel quantize_for_loihi(const Model& model);

}  // namespace snn
