// The primitives that are fixed connections with one weight. Their output is numbers.
#pragma once

#include <optional>
#include <vector>

#include "graph/context.hpp"

namespace snn {

class Gather : public Node {
 public:
  /// Empty unless a scan can read the gradient of the input through these connections.
  [[nodiscard]] std::optional<FusedBackward> as_fused_backward(
      int min_run = ops::FusedBackward::run) const;
  [[nodiscard]] float weight() const { return weight_; }
  [[nodiscard]] int run() const { return run_; }
  [[nodiscard]] ops::Connections targets(Context& ctx) const { return targets_.in(ctx); }
  /// For the neurons that read it, which then run its forward pass with their own.
  void leave_to_neurons() { left_to_neurons_ = true; }
  [[nodiscard]] ops::Gather forward_op(Context& ctx) const;

  void declare(Graph& graph) final;
  void forward(Context& ctx) const final;
  void backward(Context& ctx) const final;

 protected:
  /// Connects run `from` of the input to run `to` of the output.
  struct Link {
    int from, to;
  };

  /// Features move in runs of `run`.
  Gather(Graph& graph, std::string_view name, ValueId input, const Shape& shape, int run = 1,
         float weight = 1);
  [[nodiscard]] virtual std::vector<Link> links(const Shape& in, const Shape& out) const = 0;

 private:
  struct Table {
    SlotId slot = SlotId::none;
    int fan = 0;
    [[nodiscard]] ops::Connections in(Context& ctx) const { return {ctx.memory<int>(slot), fan}; }
  };

  static Table tabulate(Graph& graph, const std::vector<Link>& links, int runs, int Link::* key,
                        int Link::* entry);

  int run_;
  float weight_;
  Table sources_;
  Table targets_;
  bool left_to_neurons_ = false;
};

/// The weighted sum of each window of each channel. With a transposed window, it unpools.
class Pool final : public Gather {
 public:
  Pool(Graph& graph, ValueId input, const ConvDescriptor& window, float weight);

  [[nodiscard]] const ConvDescriptor& window() const { return window_; }
  /// Of the weights' magnitudes, for one output.
  [[nodiscard]] double largest_sum() const { return window_.taps() * std::abs(double{weight()}); }

 protected:
  [[nodiscard]] std::vector<Link> links(const Shape& in, const Shape& out) const override;

 private:
  ConvDescriptor window_;
};

/// The means of `groups` equal parts of the neurons, counted in channel, row, column order.
class GroupMean final : public Gather {
 public:
  GroupMean(Graph& graph, ValueId input, int groups);

 protected:
  [[nodiscard]] std::vector<Link> links(const Shape& in, const Shape& out) const override;
};

/// The same values in channel, row, column order, with another shape.
class Reshape final : public Gather {
 public:
  Reshape(Graph& graph, ValueId input, const Shape& shape);

 protected:
  [[nodiscard]] std::vector<Link> links(const Shape& in, const Shape& out) const override;
};

/// Turns `copies` signals, which lie one after the other, into the channels of one.
class Interleave final : public Gather {
 public:
  Interleave(Graph& graph, ValueId input, int copies);

 protected:
  [[nodiscard]] std::vector<Link> links(const Shape& in, const Shape& out) const override;

 private:
  int copies_;
};

}  // namespace snn
