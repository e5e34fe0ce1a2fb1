#pragma once

#include "core/ops/max_pool.hpp"
#include "graph/context.hpp"

namespace snn {

/// The largest value in each window of each channel. Spikes stay spikes.
class MaxPool final : public Node {
 public:
  MaxPool(Graph& graph, ValueId input, const ConvDescriptor& window)
      : Node("max_pool", {input}), window_(window) {
    outputs = {graph.add_value(graph[input].reshaped(output_shape(window)))};
  }

  [[nodiscard]] const ConvDescriptor& window() const { return window_; }
  /// Empty unless fused cells can read the gradient of their spikes through these windows.
  [[nodiscard]] std::optional<FusedBackward> as_fused_backward(Graph& graph) const;

  void forward(Context& ctx) const override {
    ctx.run(ops::MaxPool{window_, ctx.value(input()), ctx.value(output())});
  }
  void backward(Context& ctx) const override;

 private:
  ConvDescriptor window_;
};

}  // namespace snn
