#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "layers/resolved_layers.hpp"
#include "viz/replay.hpp"

namespace snn::viz {

/// The voltages of one layer, rounded to multiples of a quantum and stored as their changes from
/// step to step.
class Tape {
 public:
  enum class Detail : std::uint8_t {
    fine,    ///< Exact for integer models, and in 2048ths of the threshold for others.
    coarse,  ///< In 100ths of the threshold.
  };

  /// `run` must outlive this.
  Tape(const ResolvedLayer& layer, const Run& run, std::size_t track, Detail detail);

  /// Keeps a neuron's voltages as they are, whatever else is dropped.
  void trace(int neuron) { traces_[neuron]; }
  /// Adds what the simulator has just recorded.
  void append(const Simulator& simulator);

  /// Of the changes, before compression.
  [[nodiscard]] std::size_t bytes() const;
  /// Drops neurons until the rest fit, starting with those that have the fewest spikes per byte.
  void shed(std::size_t most_bytes);

  [[nodiscard]] std::size_t track() const { return track_; }
  /// How many neurons have their voltages here.
  [[nodiscard]] std::int64_t kept() const;
  /// What viz/playback/voltage.js reads.
  [[nodiscard]] nlohmann::json describe() const;

 private:
  struct Neuron {
    int index = 0;
    std::int64_t level = 0;      ///< The last voltage, in quanta.
    std::int64_t unwritten = 0;  ///< Steps since the last change or spike.
    /// Varints. A step is twice the zigzag of its change, plus 1 if it fires. Steps for which that
    /// is 0 are written together, as 0 and their number, and not at all at the end.
    std::string changes{};
  };

  void encode(Neuron& neuron, float voltage, bool fired);

  const Run& run_;
  std::size_t track_;
  std::vector<float> thresholds_;
  bool adaptive_;
  bool marks_spikes_;
  double quantum_;
  double worst_error_ = 0;
  std::vector<Neuron> neurons_;               ///< Those that are kept, in order.
  std::map<int, std::vector<float>> traces_;  ///< The voltage and the spike of each step.
};

}  // namespace snn::viz
