// The state of a network, or its gradient, as one array of a caller with a row for each sample.
#pragma once

#include <string_view>
#include <vector>

#include "graph/views.hpp"

namespace snn {

/// A row holds a sample's steps of each tensor in turn, whatever their types and their batch.
struct CarriedState {
  std::vector<Tensor> tensors;
  int batch;

  [[nodiscard]] std::vector<std::int64_t> shape() const;
  /// Each throws InputError, naming `what`, unless the array has that shape and is of f32.
  void read(const ArrayView& from, std::string_view what, ViewPort& port, Backend& backend) const;
  void write(const ArrayView& to, std::string_view what, ViewPort& port, Backend& backend) const;
};

}  // namespace snn
