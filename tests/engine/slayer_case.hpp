// Reads the forward and backward passes that were made by running SLAYER.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/hdf5/file.hpp"
#include "snn/config.hpp"
#include "snn/dataset.hpp"
#include "snn/model.hpp"

namespace snn::test {

/// From SLAYER's [batch, neurons..., time] to [batch, time, neurons...].
std::vector<float> time_first(const Array& array, int batch);

/// The events of one sample of a [batch, neurons..., time] array of zeros and ones.
std::vector<Spike> spikes_of(const Array& array, int sample, const Shape& shape, double dt_ms);

struct ReferenceCase {
  explicit ReferenceCase(const std::filesystem::path& path);

  /// A signal of the file, as [batch, time, channels, height, width].
  [[nodiscard]] std::vector<float> signal(const std::string& name) const;

  hdf5::File file;
  Model model;
  LossSpec loss;
  std::vector<Sample> samples;
  Parameters gradients;
};

}  // namespace snn::test
