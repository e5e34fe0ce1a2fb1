// A cycle through several layers. Its two ends share a signal that is held for one step, so the
// chunks of a network that has them are one step long.
#pragma once

#include "graph/context.hpp"

namespace snn {

/// Sends what its FeedbackTap took at the step before.
class Feedback final : public Node {
 public:
  Feedback(Graph& graph, const Shape& shape);

  /// The gradient of its output goes on to the step before.
  void declare(Graph& graph) override { learns = graph.options.recomputing(); }
  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

  [[nodiscard]] Tensor held(Context& ctx) const;
  [[nodiscard]] Tensor d_held(Context& ctx) const;

 private:
  SlotId held_;
  SlotId d_held_;
};

class FeedbackTap final : public Node {
 public:
  /// Throws InputError if the input does not have the shape of the `feedback`.
  FeedbackTap(Graph& graph, ValueId input, const Feedback& feedback);

  [[nodiscard]] const Feedback& feedback() const { return feedback_; }

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

 private:
  const Feedback& feedback_;
};

}  // namespace snn
