#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "layers/resolved_layers.hpp"
#include "viz/replay.hpp"

namespace snn::viz {

/// A lossless or nearly lossless linear predictive coder, in integers. In each step,
///   slope = slope * slope_keep / 4096 + stride * residual
///   level = level * level_keep / 4096 + slope
/// where the divisions round toward zero. The defaults store plain differences.
struct Predictor {
  std::int64_t level_keep = 4096;
  std::int64_t slope_keep = 0;
  std::int64_t stride = 1;  ///< A level is within half of this of the voltage, in quanta.
  std::int64_t unit = 1;    ///< Residuals that are multiples of this have shorter codes.
};

/// The voltages of one layer, stored as the residuals of a predictor that is fitted to them.
class Tape {
 public:
  /// `run` must outlive this. A `fine` tape is exact for integer models, and in 2048ths of the
  /// threshold for others. Any other tape may round to 100ths of the threshold.
  Tape(const ResolvedLayer& layer, const Run& run, std::size_t track, bool fine);

  /// Chooses the predictor from a sample of what has been appended, and then starts afresh. Layers
  /// are often alike, so the predictor of the `other` tape is tried too.
  void fit(const Tape& other);
  /// Keeps a neuron's voltages as they are, whatever else is dropped.
  void trace(int neuron) { traces_[neuron]; }
  /// Adds what the simulator has just recorded.
  void append(const Simulator& simulator);

  /// The size before compression.
  [[nodiscard]] std::size_t bytes() const;
  /// Drops neurons until the rest fit, starting with those that have the fewest spikes per byte.
  void shed(std::size_t max_bytes);

  [[nodiscard]] std::size_t track() const { return track_; }
  /// How many neurons have their voltages here.
  [[nodiscard]] std::int64_t kept() const;
  /// What viz/playback/voltage.js reads.
  [[nodiscard]] nlohmann::json describe() const;

 private:
  struct Neuron {
    int index = 0;
    std::int64_t level = 0, slope = 0;
    std::int64_t entries = 0;  ///< Steps that fire or have a residual. Only these are written.
    std::int64_t gap = 0;      ///< Steps since the last entry.
    std::string gaps{};        ///< A varint for each entry: twice its gap, plus 1 if it fires.
    /// A varint for each entry: twice the zigzag of its residual in units or, if that is not
    /// whole, twice the zigzag of the residual itself, plus 1.
    std::string codes{};

    [[nodiscard]] std::size_t bytes() const { return gaps.size() + codes.size(); }
  };

  [[nodiscard]] double in_quanta(float voltage) const;
  void encode(Neuron& neuron, float voltage, bool fired);

  const Run& run_;
  std::size_t track_;
  std::vector<float> thresholds_;
  bool adaptive_;
  bool marks_spikes_;
  double quantum_;
  Predictor predictor_;
  double worst_error_ = 0;
  std::vector<Neuron> neurons_;               ///< Those that are kept, in order.
  std::map<int, std::vector<float>> traces_;  ///< The voltage and the spike of each step.
};

}  // namespace snn::viz
