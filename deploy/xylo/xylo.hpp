// The export for SynSense's Xylo; see docs/chips.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "core/hdf5/file.hpp"
#include "deploy/exchange/document.hpp"
#include "deploy/exchange/findings.hpp"
#include "snn/chips.hpp"
#include "snn/inputs.hpp"

namespace snn::xylo {

inline constexpr int max_input_spikes = 15;

/// The layers that have neurons. The last is the output, and the others are hidden.
using Populations = std::vector<const ResolvedLayer*>;
Populations populations_of(const std::vector<ResolvedLayer>& layers);

/// Notes all that Xylo Audio 3 cannot hold, and which other chips of the family hold the network.
void check(const InputSpec& input, const std::vector<ResolvedLayer>& layers,
           exchange::Findings& findings);

/// The numbers that the chip is configured with.
struct Specification {
  using Integers = std::vector<std::int64_t>;

  struct Synapses {
    std::int64_t sources = 0;
    std::int64_t targets = 0;
    Integers weights{};  ///< [source, target].
    std::int64_t shift = 0;
  };
  struct Neurons {
    Integers dash_syn, dash_mem, threshold, bias;
  };

  Synapses input, recurrent, readout;
  Neurons hidden, output;
};

/// The result is of use only if the findings are clean.
exchange::Document write(const Model& model, exchange::Findings& findings);
/// For a file that write() has made.
Specification read(const hdf5::File& file);
bool is_export(const hdf5::File& file);

/// Plays every input through the model, and through its file with the chip's own order of
/// additions. Returns a row for each layer of neurons, and last for the output. `notes` is told how
/// near the currents came to saturating, and of any input that the chip would take otherwise.
std::vector<Agreement> replay(const Model& model, const std::filesystem::path& file,
                              const Inputs& inputs, const Device& device,
                              std::vector<std::string>& notes);

}  // namespace snn::xylo
