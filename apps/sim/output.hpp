// What snn-sim prints and draws.
#pragma once

#include "common/options.hpp"
#include "snn/playback.hpp"
#include "snn/streaming.hpp"

namespace snn::app {

/// `classes` are the names by label, and may be empty.
void print_answer(const Answer& answer, const std::vector<std::string>& classes, bool json);
void print_window(const WindowAnswer& window, const std::vector<std::string>& classes, bool json);

/// Throws InputError for whatever would stop a picture from being written. Returns the neurons of
/// --trace.
std::vector<NeuronId> check_pictures(const SimOptions& options, const Model& model,
                                     const Inputs& inputs);
/// Plays the inputs again, for the raster in the terminal, --html and --gif.
void make_pictures(const SimOptions& options, const Model& model, const Inputs& inputs,
                   const Device& device, const std::vector<NeuronId>& traces);

}  // namespace snn::app
