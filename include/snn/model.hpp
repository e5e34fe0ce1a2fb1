#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "snn/provenance.hpp"
#include "snn/spec.hpp"

namespace snn {

/// A row-major array on the host.
struct Array {
  std::vector<std::int64_t> shape;
  std::vector<float> values;

  bool operator==(const Array&) const = default;
};

/// Arrays by name, with SLAYER's axes:
///   LAYER/weight  dense [out, C * H * W]; conv [out, in / groups, kh, kw];
///                 conv_transpose [in, out / groups, kh, kw]; all before quantization
///   LAYER/gain    [output channels], with weight norm
///   LAYER/delay   [channels], in ms
///   LAYER/kernel  [filters, taps]
/// docs/files.md lists the rest.
using Parameters = std::map<std::string, Array>;

/// Which output names the class, if any does.
enum class Decoding : std::uint8_t {
  sum,          ///< That with the most spikes, or the largest sum over time.
  maximum,      ///< That which reaches the largest value.
  first_spike,  ///< That which fires first.
  values,       ///< None: the answer is the mean of each output, from Model::start_ms to stop_ms.
  softmax_sum,  ///< That with the largest sum of each step's softmax, over the same steps.
  each_step,    ///< Each of those steps has a class of its own: that of its largest output.
};

/// Who is to read an exported network.
enum class Target : std::uint8_t {
  slayer,   ///< A `.net` file as SLAYER writes it.
  lava_dl,  ///< A `.net` file as lava-dl writes it.
  netx,     ///< The same, with only what Lava's netx runs.
  nir,
  c,      ///< A folder of source with a C interface.
  xylo,   ///< The integers that the tools of SynSense's Xylo take, in an HDF5 file.
  speck,  ///< A NIR graph that fits SynSense's Speck, for Sinabs.
};

/// Everything needed to play a network back.
struct Model {
  NetworkSpec network;
  Parameters parameters;
  std::vector<std::string> classes{};  ///< Names by label; may be empty.
  Decoding decoding = Decoding::sum;
  double start_ms = 0.0;
  std::optional<double> stop_ms{};  ///< Default: the end of what is played.
  bool open_ended =
      false;  ///< Whether its file names no sample length, so that `steps` is a guess.
  std::optional<Target> target{};  ///< Config::target: the default for its export.
  /// Whether its file does not say how much time of a recording one step covers, and no
  /// ImportOptions::dt_ms was given. Such a model plays frames, but not events.
  bool dt_unknown = false;
  /// If it was trained on slices of recordings, the distance between their starts; otherwise 0.
  double slice_stride_ms = 0.0;
  Provenance provenance{};  ///< Empty if it is not known what the model was trained on.
};

/// Throws InputError if Model::dt_unknown is set.
void require_dt(const Model& model);

/// Reads a checkpoint, a `.net` file or a NIR graph. snn/exchange.hpp has the same with options.
Model load_model(const std::filesystem::path& path);
/// Writes a checkpoint with no state of training, whole or not at all. Without `overwrite`, it
/// throws InputError if a file that is not a checkpoint is at `path`.
void save_model(const std::filesystem::path& path, const Model& model, bool overwrite = false);

}  // namespace snn
