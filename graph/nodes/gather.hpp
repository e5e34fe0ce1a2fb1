#pragma once

#include <vector>

#include "graph/layer.hpp"
#include "neurons/catalog.hpp"

namespace snn {

/// Fixed connections with one weight. The output is numbers.
class Gather final : public Layer {
 public:
  /// Connects run `from` of the input to run `to` of the output.
  struct Link {
    int from, to;
  };
  struct Design {
    Shape shape;
    std::vector<Link> links{};
    int run = 1;
    float weight = 1;
    DType type = DType::f32;
  };

  Gather(Plan& plan, ValueId input, const Design& design);

  /// Pool and unpool.
  static Design pooling(const Plan& plan, ValueId input, const LayerSpec& spec,
                        const Dynamics& dynamics);
  /// The means of `groups` equal parts of the neurons, counted in channel, row, column order.
  /// With a group for each neuron, this flattens.
  static Design averaging(const Shape& in, int groups);
  static Design reshaping(const Shape& in, const Shape& out);
  /// Turns `copies` signals of shape `each`, which lie one after the other, into channels of one.
  static Design interleaving(const Shape& each, int copies);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;

 private:
  struct Table {
    SlotId slot = SlotId::none;
    int fan = 0;

    [[nodiscard]] ops::Connections in(Pass& pass) const { return {pass.memory<int>(slot), fan}; }
  };

  static Table tabulate(Plan& plan, const std::vector<Link>& links, int runs, int Link::* key,
                        int Link::* entry);

  ValueId input_;
  int run_;
  float weight_;
  Table sources_;
  Table targets_;
};

}  // namespace snn
