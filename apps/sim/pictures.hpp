#pragma once

#include <vector>

#include "common/inputs.hpp"
#include "snn/playback.hpp"

namespace snn::app {

/// The page of --html, the animation of --gif and the raster in the terminal. They are made after
/// the results, by playing the inputs again. What the constructor is given must outlive this.
class Pictures {
 public:
  /// Throws InputError for whatever would stop a picture from being written.
  Pictures(const SimOptions& options, const Model& model, const Inputs& inputs);

  void make(const Device& device) const;

 private:
  void write_page(const Device& device) const;
  void write_gif(const Device& device) const;

  const SimOptions& options_;
  const Model& model_;
  const Inputs& inputs_;
  std::vector<NeuronId> traces_;
};

}  // namespace snn::app
