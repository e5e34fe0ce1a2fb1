// Pictures of networks, runs and recordings: HTML pages, GIFs, and text for a terminal.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "snn/checkpoint.hpp"
#include "snn/inputs.hpp"

namespace snn {

struct NeuronId {
  std::string layer;
  int index = 0;  ///< In channel, row, column order.
};

struct PlaybackOptions {
  int steps = 0;  ///< 0: the model's sample length or, with Inputs, theirs.
  std::string title{};
  std::vector<NeuronId> traces{};  ///< Their voltages are kept unrounded, on top of `bytes`.
  std::size_t bytes = 9'500'000;   ///< The size that the page stays within.
};

struct PlaybackPage {
  std::string html;
  std::int64_t neurons = 0;   ///< Over all inputs.
  std::int64_t voltages = 0;  ///< How many of those have theirs in the page.
};

/// A page that plays the sample back and needs no other file. See docs/playback.md.
std::string playback_html(const Model& model, const Sample& sample, const Device& device,
                          const PlaybackOptions& options = {});
PlaybackPage playback_page(const Model& model, const Inputs& inputs, const Device& device,
                           const PlaybackOptions& options = {});
/// Throws InputError, as those two do, unless the neuron has a voltage.
void check_trace(const std::vector<LayerSummary>& layers, const NeuronId& neuron);

/// The bytes of an animation of the inputs, one after the other.
std::string playback_gif(const Model& model, const Inputs& inputs, const Device& device);
/// A raster of the first steps of each input, in the characters that the locale has.
std::string playback_text(const Model& model, const Inputs& inputs, const Device& device);

struct TrainingRun {
  std::string name;
  int planned_epochs = 0;
  std::span<const EpochResult> history{};
  int best_epoch = 1;
  std::span<const Sample> samples{};  ///< With labels, for the confusion matrix; may be empty.
  std::string split = "test";         ///< Where they are from.
  std::size_t split_size = 0;         ///< Its labelled samples, if they are more than these.
  std::string settings{};             ///< The config as YAML; may be empty.
  std::span<const Sample> training_samples{};  ///< On which dead neurons are found; may be empty.
};

/// A page of curves, weights and the confusion matrix. `best` is the model of the best epoch.
std::string training_report_html(const TrainingRun& run, const Model& best, const Device& device);

enum class PictureKind : std::uint8_t { playback, report, gif };

/// Writes the file whole or not at all, and replaces only an empty one or one of the same kind.
void save_picture(const std::filesystem::path& path, PictureKind kind, std::string_view bytes);
/// Throws the InputError that save_picture() would, before the work is done.
void check_picture_path(const std::filesystem::path& path, PictureKind kind);

}  // namespace snn
