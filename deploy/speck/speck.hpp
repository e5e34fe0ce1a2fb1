// The export for SynSense's Speck, which is a NIR graph for Sinabs; see docs/chips.md.
#pragma once

#include <vector>

#include "core/hdf5/file.hpp"
#include "deploy/exchange/document.hpp"
#include "deploy/exchange/findings.hpp"
#include "snn/chips.hpp"

namespace snn::speck {

/// Whether any layer has `speck` neurons.
bool has_own_neurons(const NetworkSpec& network);

/// Gives each layer with weights a core, and notes each size and shape that the chip cannot hold.
std::vector<SpeckLayer> place(const Shape& input, const std::vector<ResolvedLayer>& layers,
                              exchange::Findings& findings);

/// Notes the same, and an input that is not spikes.
void check_fit(const Model& model, exchange::Findings& findings);

/// As quantize_for_speck(). Either result is of use only if the findings are clean.
Model quantize(const Model& model, exchange::Findings& findings);
/// A graph of IF nodes. With Target::speck, it must also fit the chip.
exchange::Document write(const Model& model, Target target, exchange::Findings& findings);

/// Gives a graph that write() has made its `speck` neurons back. Any other stays as it is.
ImportedModel restore(const hdf5::File& file, ImportedModel graph);

}  // namespace snn::speck
