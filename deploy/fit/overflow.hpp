// Finds the states of integer neurons that outgrow Loihi's 24 bits. Ranvier holds them in 32.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "snn/fit.hpp"

namespace snn {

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

  /// Of each layer with Dynamics::chip_states, in the network's order.
  [[nodiscard]] std::vector<StateRange> ranges() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace snn
