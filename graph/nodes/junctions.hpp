// Where the graph branches and joins.
#pragma once

#include <vector>

#include "graph/context.hpp"

namespace snn {

/// Gives each of a value's readers a view of it, and adds up their gradients.
class Fork final : public Node {
 public:
  Fork(Graph& graph, ValueId input, int readers);

  void forward(Context& /*ctx*/) const override {}
  void backward(Context& ctx) const override;
};

/// The sum of two signals, as numbers, or the channels of one followed by those of the other.
class Join final : public Node {
 public:
  /// Throws InputError if they do not fit each other.
  Join(Graph& graph, ValueId first, ValueId second, bool concatenate);

  [[nodiscard]] bool concatenates() const { return concatenate_; }

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

 private:
  bool concatenate_;
};

/// signal * gate or, if `inverted`, signal * (1 - gate). Spikes stay spikes.
class Gate final : public Node {
 public:
  /// Throws InputError if they do not fit each other.
  Gate(Graph& graph, ValueId gate, ValueId signal, bool inverted);

  [[nodiscard]] bool inverted() const { return sign_ < 0; }

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

 private:
  float offset_, sign_;
};

}  // namespace snn
