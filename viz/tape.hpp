#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "viz/forecast.hpp"

namespace snn::viz {

/// The voltages of one layer, as corrections to a forecast.
class Tape {
 public:
  enum class Detail : std::uint8_t {
    fine,    ///< Exact for integer models, and in 2048ths of the threshold for others.
    coarse,  ///< In 100ths of the threshold.
  };

  /// `run` must outlive this.
  Tape(const ResolvedLayer& layer, const Run& run, std::size_t track, Detail detail,
       std::optional<Drive> drive);

  /// Keeps a neuron's voltages as they are, whatever else is dropped.
  void trace(int neuron) { traces_[neuron]; }
  /// Adds what the simulator has just recorded.
  void append(const Simulator& simulator);

  /// Of the corrections, before compression.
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
    float current_keep = 0;
    float voltage_keep = 0;
    float gain = 0;
    float bias = 0;
    float threshold = 0;
    double current = 0;
    double voltage = 0;
    double pulse = 0;
    double dip = 0;
    std::int64_t unwritten = 0;  ///< Steps since the last correction.
    std::string corrections{};
  };

  void encode(Neuron& neuron, double input, float recorded, bool fired);

  const Run& run_;
  std::size_t track_;
  Integrator integrator_;
  std::optional<Drive> drive_;
  std::vector<float> thresholds_;
  bool adapts_;
  double quantum_;
  bool corrects_current_;
  double worst_error_ = 0;
  std::int64_t step_ = 0;
  std::vector<Neuron> neurons_;  ///< Those that are kept, in order.
  std::vector<double> inputs_;
  std::map<int, std::vector<float>> traces_;  ///< The voltage and the spike of each step.
};

}  // namespace snn::viz
