// A network that is fed numbers and given any gradient. Arrays are [batch, features, time].
#pragma once

#include "tests/engine/harness.hpp"

namespace snn::test {

/// Steps [first, first + count) of an array.
Array steps_of(const Array& array, int first, int count);
/// Appends the steps of `later`.
void extend(Array& array, const Array& later);
Array scaled(Array array, float factor);
Array random_array(Dice& dice, std::vector<std::int64_t> shape, float low, float high);

class Rig {
 public:
  /// With `carry_state`, a pass is as long as its input, and continues the last after carry().
  Rig(const NetworkSpec& spec, GraphOptions options, const std::shared_ptr<Backend>& backend);

  [[nodiscard]] Executor& network() { return network_; }
  /// Replaces some of the initial parameters.
  void load(const Parameters& changed);
  [[nodiscard]] Parameters parameters();
  [[nodiscard]] Parameters gradients();

  Array forward(const Array& input, Mode mode = Mode::training);
  /// Returns the gradient of the input.
  Array backward(const Array& d_output);
  /// Keeps the state for the next pass, but no gradient for the one before.
  void carry();

  /// Of the last layer, which must be recorded.
  [[nodiscard]] Array voltages();
  /// A word of its State.
  [[nodiscard]] Array state(int word, bool integer);

  [[nodiscard]] Array read(const Tensor& tensor, ValueId like);

 private:
  void write(const Array& array, const Tensor& tensor, ValueId like);

  Executor network_;
  int steps_ = 0;
};

}  // namespace snn::test
