#pragma once

#include <cstdint>

#include "core/random.hpp"
#include "graph/pass.hpp"
#include "graph/plan.hpp"
#include "snn/model.hpp"

namespace snn {

/// Which copies of the parameters are out of date.
enum class Stale : std::uint8_t {
  all,
  derived,  ///< The optimizer has already written each Parameter::weight_copy.
};

/// A node of the network's graph. Its constructor checks shapes and declares its needs in the Plan;
/// after that it only enqueues work, and never asks which device it is on.
class Layer {
 public:
  Layer() = default;
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer() = default;

  [[nodiscard]] ValueId output() const { return output_; }

  virtual void forward(Pass& pass) const = 0;
  /// The work of backward() that needs the input alone. It is called once that is known.
  virtual void prepare_backward(Pass& /*pass*/) const {}
  /// Overwrites the gradients of its parameters and, if that needs one, of its input. Called only
  /// if the output needs a gradient.
  virtual void backward(Pass& pass) const = 0;

  /// Fills in the values of its parameters, which are already there with their shapes.
  virtual void initialize(Parameters& /*parameters*/, const Random& /*random*/) const {}
  /// Recomputes what it derives from its parameters.
  virtual void refresh(Pass& /*pass*/, Stale /*stale*/) const {}
  /// Replaces its parameters with what the forward pass makes of them. Needs the CPU's memory.
  virtual void resolve(Pass& /*pass*/, Parameters& /*parameters*/) const {}

 protected:
  void set_output(ValueId output) { output_ = output; }

 private:
  ValueId output_{};
};

/// Fills an array uniformly from [low, high).
inline void fill_uniform(Array& array, const Random& random, float low, float high) {
  for (std::size_t i = 0; i < array.values.size(); ++i) {
    array.values[i] = low + (high - low) * random.uniform(i);
  }
}

}  // namespace snn
