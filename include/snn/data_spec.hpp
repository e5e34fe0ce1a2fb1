// Where the samples of a run come from, as plain data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace snn {

/// One recording, with a label, a target file or both. Paths are relative to DataSpec::path.
struct SampleSpec {
  std::filesystem::path input;
  int label = -1;
  std::filesystem::path target{};  ///< A spike train, or spike counts (`.bsn`).
};

/// The training, validation or test samples. Both members empty: there are none.
struct SplitSpec {
  /// A sample list, or a folder with a folder for each class; absolute, or in DataSpec::path.
  std::filesystem::path source{};
  std::vector<SampleSpec> samples{};
};

enum class Generator : std::uint8_t {
  moving_digits,  ///< Ten digits moving before a simulated event camera.
  random,         ///< Independent spikes with random labels, for benchmarks.
};

struct GeneratorSpec {
  Generator type = Generator::moving_digits;
  int train_samples = 1000;
  int test_samples = 200;
  double density = 0.04;  ///< Of `random`: spikes per input and step.
  std::uint64_t seed = 0;
};

struct DataSpec {
  std::filesystem::path path{};  ///< The data folder.
  SplitSpec train{};
  SplitSpec validation{};
  SplitSpec test{};
  double validation_fraction = 0.0;  ///< Share of the training samples held out.
  std::optional<GeneratorSpec> generate{};
};

}  // namespace snn
