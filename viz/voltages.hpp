#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "viz/tape.hpp"

namespace snn::viz {

/// The voltages of a run's layers, within a number of bytes of its page. Small layers keep every
/// detail; large ones are rounded coarsely; and only then are neurons left out.
class Voltages {
 public:
  /// `layers` are the positions in `network` of the run's tracks after its input.
  Voltages(const std::vector<ResolvedLayer>& network, const std::vector<std::size_t>& layers,
           const Run& run, std::size_t most_bytes);

  void trace(const std::string& layer, int neuron);
  void append(const Simulator& simulator);
  /// Gives a member "voltage" to each of the described tracks that has one.
  void finish(nlohmann::json& tracks);

  [[nodiscard]] std::int64_t neurons() const;
  [[nodiscard]] std::int64_t kept() const;

 private:
  [[nodiscard]] std::size_t raw_bytes() const;
  /// Takes from the largest layers first.
  void shed(std::size_t most_raw_bytes);

  const Run& run_;
  std::size_t most_bytes_;
  std::vector<Tape> tapes_;
};

}  // namespace snn::viz
