#pragma once

#include "graph/context.hpp"

namespace snn {

/// A loss on whole samples of the output. Its forward pass also writes the gradient of its input,
/// and files each sample's outcome on a side stream.
class LossNode final : public Node {
 public:
  /// Throws InputError if the loss does not suit the output.
  LossNode(Graph& graph, ValueId input, const LossSpec& spec);

  void forward(Context& ctx) const override;
  void backward(Context& /*ctx*/) const override {}

 private:
  LossSpec spec_;
  InputSpec timing_;
  int taps_ = 0;
  SlotId filter_ = SlotId::none;
  SlotId losses_, counts_, scratch_;
};

}  // namespace snn
