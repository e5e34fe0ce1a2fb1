#pragma once

#include <optional>
#include <vector>

#include "apps/common/inputs.hpp"
#include "apps/common/picture_file.hpp"
#include "viz/playback.hpp"

namespace snn::app {

/// The page of --html, the animation of --gif and the raster in the terminal. They are made after
/// the results, by playing the inputs again. What the constructor is given must outlive this.
class Pictures {
 public:
  /// Throws InputError for whatever would stop a picture from being written.
  Pictures(const SimOptions& options, const Model& model, const InputReader& reader);

  void make(const Device& device) const;

 private:
  void write_page(viz::Replay& replay, const std::vector<viz::Stimulus>& stimuli) const;
  void write_gif(viz::Replay& replay, const std::vector<viz::Stimulus>& stimuli) const;

  const SimOptions& options_;
  const Model& model_;
  const InputReader& reader_;
  std::optional<PictureFile> page_;
  std::optional<PictureFile> gif_;
  std::vector<viz::NeuronId> traces_;
};

}  // namespace snn::app
