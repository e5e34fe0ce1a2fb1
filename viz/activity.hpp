// What a layer or an input sent over time, in bounded memory.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "snn/model.hpp"

namespace snn::viz {

enum class Signal : std::uint8_t {
  spikes,
  graded,  ///< Spikes that carry a number.
  analog,  ///< A number at every step.
};

/// Sparse frames, each the sum of stride() steps. The stride is 1 until there are too many frames
/// or entries, and then doubles as often as it must.
class Activity {
 public:
  struct Entry {
    std::uint32_t neuron;  ///< In channel, row, column order.
    float value;
  };

  Activity(const Shape& shape, Signal signal);

  /// Adds to the current step.
  void add(std::uint32_t neuron, float value);
  void end_step();
  /// Whole steps, from an array of [steps, channels, height, width].
  void add_steps(const Array& array);
  /// Call once, after the last step.
  void finish();
  /// Doubles the stride.
  void coarsen();

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Signal signal() const { return signal_; }
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  [[nodiscard]] std::int64_t stride() const { return stride_; }
  [[nodiscard]] std::int64_t frames() const { return std::ssize(starts_) - 1; }
  /// In order of neuron.
  [[nodiscard]] std::span<const Entry> frame(std::int64_t index) const {
    return std::span(entries_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }
  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }
  /// How often each neuron sent something, and all of them together.
  [[nodiscard]] const std::vector<std::int64_t>& counts() const { return counts_; }
  [[nodiscard]] std::int64_t total() const;
  /// The largest magnitude that was added.
  [[nodiscard]] float peak() const { return peak_; }

 private:
  void close_frame();

  Shape shape_;
  Signal signal_;
  std::int64_t steps_ = 0;
  std::int64_t stride_ = 1;
  std::vector<std::size_t> starts_{0};
  std::vector<Entry> entries_;
  std::vector<std::int64_t> counts_;
  float peak_ = 0;

  std::vector<float> sums_;  ///< Of the frame that is not closed yet.
  std::vector<bool> listed_;
  std::vector<std::uint32_t> touched_;
};

}  // namespace snn::viz
