#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/random.hpp"
#include "graph/value.hpp"
#include "snn/model.hpp"

namespace snn {

class Context;
class Graph;

/// Which copies of the parameters are out of date.
enum class Stale : std::uint8_t {
  all,
  derived,  ///< The optimizer has already written each Parameter::weight_copy.
};

/// One use of a primitive. The constructor checks the inputs, and adds the outputs and parameters
/// to the graph; it knows neither the device nor the sizes of a batch. A node only enqueues work,
/// and never asks which device it is on.
class Node {
 public:
  static constexpr int no_layer = -1;

  Node(std::string_view name, std::vector<ValueId> reads)
      : primitive(name), inputs(std::move(reads)) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node() = default;

  [[nodiscard]] ValueId input() const { return inputs.front(); }
  [[nodiscard]] ValueId output() const { return outputs.front(); }
  /// Null if it is another primitive.
  template <class Primitive>
  [[nodiscard]] const Primitive* as() const {
    return dynamic_cast<const Primitive*>(this);
  }

  template <class... Primitives>
  [[nodiscard]] bool is() const {
    return ((as<Primitives>() != nullptr) || ...);
  }

  /// Asks for the state, history and constants that it needs under the graph's options. Throws
  /// InputError if it cannot run under them.
  virtual void declare(Graph& /*graph*/) {}

  /// The work of forward() that needs the graph's input alone; see GraphOptions::prepared_input.
  virtual void prepare_forward(Context& /*ctx*/) const {}
  virtual void forward(Context& ctx) const = 0;
  /// The work of backward() that needs the input alone. It is called once that is known.
  virtual void prepare_backward(Context& /*ctx*/) const {}
  /// Overwrites the gradients of its parameters, and of each input that requires one. It is called
  /// only if there is such a gradient.
  virtual void backward(Context& ctx) const = 0;
  /// Whether backward() is sure to read neither the node's input nor the clock.
  [[nodiscard]] virtual bool frees_input_early(Context& /*ctx*/) const { return false; }

  /// Draws the values of its parameters, which are already there with their shapes.
  virtual void initialize(Parameters& /*parameters*/, const Random& /*random*/) const {}
  /// Recomputes what it derives from its parameters.
  virtual void refresh(Context& /*ctx*/, Stale /*stale*/) const {}
  /// Replaces its parameters with what the forward pass makes of them. Needs the CPU's memory.
  virtual void resolve(Context& /*ctx*/, Parameters& /*parameters*/) const {}

  std::string_view primitive;  ///< Its name in messages.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  bool learns = false;             ///< Whether it needs a backward pass for its own sake.
  bool requires_gradient = false;  ///< Whether it or anything before it learns.
  /// Set if training needs all steps and samples of a batch at once: the norm to use otherwise.
  const char* whole_batch = nullptr;
  int layer = no_layer;   ///< Its position in Graph::layers.
  int random_stream = 0;  ///< Of initialize(). Passes leave it as it is.
};

/// Fills an array uniformly from [low, high).
inline void fill_uniform(Array& array, const Random& random, float low, float high) {
  for (std::size_t i = 0; i < array.values.size(); ++i) {
    array.values[i] = low + (high - low) * random.uniform(i);
  }
}

}  // namespace snn
