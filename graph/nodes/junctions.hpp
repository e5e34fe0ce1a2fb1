// Where the graph branches and joins.
#pragma once

#include <vector>

#include "graph/layer.hpp"

namespace snn {

/// Gives each of a value's readers a view of it, and adds up their gradients.
class Fork final : public Layer {
 public:
  Fork(Plan& plan, ValueId input, int readers);

  [[nodiscard]] const std::vector<ValueId>& views() const { return views_; }
  void forward(Pass& /*pass*/) const override {}
  void backward(Pass& pass) const override;

 private:
  std::vector<ValueId> views_;
};

/// The sum of two signals, as numbers, or the channels of one followed by those of the other.
class Join final : public Layer {
 public:
  /// Throws InputError if they do not fit each other.
  Join(Plan& plan, ValueId first, ValueId second, bool concatenate);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;

 private:
  ValueId first_;
  ValueId second_;
  bool concatenate_;
};

}  // namespace snn
