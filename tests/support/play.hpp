// Playing numbers through a model, all at once.
#pragma once

#include <vector>

#include "snn/simulator.hpp"

namespace snn::test {

/// Every layer is recorded. `frames` is [steps, ...].
inline Simulator play(const Model& model, const std::vector<float>& frames,
                      const std::string& device = "cpu") {
  SimulatorOptions options{
      .chunk = static_cast<int>(frames.size()) / model.network.input.shape.size(), .frames = true};
  for (const LayerSummary& layer : summarize(model.network)) options.record.push_back(layer.name);
  Simulator simulator(model, Device(device), options);
  const Array array{{}, frames};
  simulator.advance_frames({&array, 1});
  return simulator;
}

/// The places of the values that are not 0.
inline std::vector<int> nonzero(const Array& array) {
  std::vector<int> places;
  for (int i = 0; i < std::ssize(array.values); ++i) {
    if (array.values[i] != 0) places.push_back(i);
  }
  return places;
}

}  // namespace snn::test
