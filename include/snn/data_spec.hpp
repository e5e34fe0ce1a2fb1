// Where the samples of a run come from, as plain data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "snn/input_spec.hpp"

namespace snn {

/// One recording, with one or more of a label, a target file and values. Paths are relative to
/// DataSpec::path.
struct SampleSpec {
  std::filesystem::path input;
  int label = -1;
  std::filesystem::path target{};  ///< A spike train, or spike counts (`.bsn`).
  std::vector<double> values{};    ///< For regression: see Sample::values.
};

/// The training, validation or test samples. Both members empty: there are none.
struct SplitSpec {
  /// A sample list, a folder with a folder for each class, a file of many recordings or images, or
  /// an archive of one of these; absolute, or in DataSpec::path.
  std::filesystem::path source{};
  std::vector<SampleSpec> samples{};
};

enum class Generator : std::uint8_t {
  moving_digits,  ///< Ten digits moving before a simulated event camera.
  random,         ///< Independent spikes with random labels, for benchmarks.
  timing,         ///< Classes that differ only in the lags between channels.
};

struct GeneratorSpec {
  Generator type = Generator::moving_digits;
  int train_samples = 1000;
  int test_samples = 200;
  double density = 0.04;  ///< Of `random`: spikes per input and step.
  std::uint64_t seed = 0;
  double span_ms = 30.0;   ///< Of `timing`: the lags of a pattern are from 0 to this.
  int repeats = 3;         ///< Of `timing`: how often a sample shows its pattern.
  double jitter_ms = 1.0;  ///< Of `timing`: the standard deviation of each spike's time.
  int noise_spikes = 2;    ///< Of `timing`: spikes at random times in each channel.

  bool operator==(const GeneratorSpec&) const = default;
};

enum class ImageEncoding : std::uint8_t {
  camera,   ///< Three saccades before a simulated event camera.
  rate,     ///< Random spikes, more for a brighter pixel.
  latency,  ///< One spike, earlier for a brighter pixel.
  direct,   ///< No spikes: the pixels are the input at every step. See InputKind::images.
};

/// How still images become the input.
struct ImageSpec {
  ImageEncoding encoding = ImageEncoding::camera;
  double threshold = 0.16;    ///< Of `camera`: in log intensity, where black to white is 1.
  double amplitude_px = 2.0;  ///< Of `camera`: from the centre to each corner of the triangle.
  double max_rate = 0.2;      ///< Of `rate`: the probability that a white pixel fires in a step.
  std::uint64_t seed = 0;     ///< Of `rate`.
  int limit = 0;              ///< Use only the first so many images of each split; 0 for all.

  bool operator==(const ImageSpec&) const = default;
};

struct DataSpec {
  std::filesystem::path
      path{};  ///< The data folder or archive. Without `train`, splits are found in it.
  SplitSpec train{};
  SplitSpec validation{};
  SplitSpec test{};
  double validation_fraction = 0.0;  ///< Share of the training samples held out.
  std::optional<GeneratorSpec> generate{};
  std::optional<ImageSpec> images{};  ///< If set, the splits name files of images.
  double test_fraction = 0.0;  ///< Share held out for testing, before the validation samples.
  std::string name{};          ///< Of a public data set, so that a message can say how to get it.
  TimeUnit clip_unit = TimeUnit::automatic;  ///< Of a list's start and end, if it names none.
  bool slice = false;            ///< Cut each recording into samples of the input's length.
  double slice_stride_ms = 0.0;  ///< From one slice to the next; 0 for their length.
  bool cache = true;
  /// What the names of the files say, as in "{label}_{speaker}_{take}". See docs/signals.md.
  std::string pattern{};
  /// Each chooses files by a field of the pattern, as in "take=0-4" or "speaker=anna,ben".
  std::string validation_where{};
  std::string test_where{};
  std::string group{};  ///< The field of the pattern that is the group. Default: "group".
  /// The group whose samples are the test split. Other test samples are then for training.
  std::string leave_out{};
};

}  // namespace snn
