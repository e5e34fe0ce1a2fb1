// A cycle through several layers. Its two ends share a signal that is held for one step, so a
// network that has them takes one step in each pass.
#pragma once

#include "graph/layer.hpp"

namespace snn {

/// Sends what its FeedbackTap took in the pass before.
class Feedback final : public Layer {
 public:
  Feedback(Plan& plan, const Shape& shape);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;

  [[nodiscard]] Tensor held(Pass& pass) const;
  [[nodiscard]] Tensor d_held(Pass& pass) const;

 private:
  SlotId held_;
  SlotId d_held_;
};

class FeedbackTap final : public Layer {
 public:
  /// Throws InputError if the input does not have the shape of the `feedback`.
  FeedbackTap(Plan& plan, ValueId input, const Feedback& feedback);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;

 private:
  const Feedback& feedback_;
};

}  // namespace snn
