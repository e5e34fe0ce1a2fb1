// The two ends of an exported network. They define the names that folder/interface.hpp uses.
#pragma once

#include <string>

#include "deploy/c/wiring.hpp"

namespace snn::c {

/// The signal `input`, and the preprocessing, the front end or the standardization before it.
void wire_input(Wiring& wiring);
/// Whether snn_push_frame() has a mean and a deviation to apply.
bool standardizes_frames(const InputSpec& input);
/// The `decoder` behind the output, and the names of the classes.
void wire_output(Wiring& wiring, const Model& model);
/// model.h.
std::string model_header_text(const Model& model, int outputs);

/// The first line of model.h, by which an earlier export is known.
inline constexpr std::string_view export_mark = "/* A network exported by Ranvier.";

}  // namespace snn::c
