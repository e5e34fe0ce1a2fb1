// Finds the states of integer neurons that outgrow Loihi's 24 bits. Ranvier holds them in 32.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snn/dataset.hpp"
#include "snn/device.hpp"
#include "snn/model.hpp"

namespace snn {

/// The largest magnitude that the chip holds.
inline constexpr std::int64_t state_limit = (1 << 23) - 1;

/// How far one state of a layer's neurons has gone, in the chip's integers.
struct StateRange {
  struct Place {
    std::string input;
    std::int64_t step;
    int neuron;  ///< In channel, row, column order.
  };

  std::string layer;
  std::string_view state;  ///< current, voltage, real, imaginary or sum.
  std::int64_t largest = 0;
  std::optional<Place> first_overflow{};
};

/// Whether the model's states are the chip's integers.
bool has_chip_states(const NeuronSpec& neuron);

/// Plays inputs one step at a time, and reads the neurons' registers after each.
class OverflowProbe {
 public:
  /// The network must not decimate time.
  OverflowProbe(const Model& model, const Device& device, bool frames = false);
  OverflowProbe(const OverflowProbe&) = delete;
  OverflowProbe& operator=(const OverflowProbe&) = delete;
  ~OverflowProbe();

  /// Starts an input, from rest.
  void begin(std::string name);
  /// Play its next steps, as Simulator::advance and Simulator::advance_frames do.
  void advance(const Sample& sample, int steps);
  void advance(const Array& frames, int steps);

  /// Of each layer with has_chip_states(), in the network's order.
  [[nodiscard]] std::vector<StateRange> ranges() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace snn
