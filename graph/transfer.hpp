// Between the device's layouts and the arrays that users see.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "core/backend.hpp"
#include "graph/graph.hpp"
#include "snn/model.hpp"

namespace snn {

struct InputCounts;

/// The flat buffer for these arrays. Throws InputError if one is missing, unknown or misshapen.
std::vector<float> pack_parameters(const Graph& graph, const Parameters& arrays);
Parameters unpack_parameters(const Graph& graph, const std::vector<float>& flat);

/// Writes steps of each sample's [steps, channels, height, width], from `first`, to a tensor of
/// f32.
void upload_frames(Backend& backend, std::span<const Array> frames, Index first, const Shape& shape,
                   const Tensor& tensor);

/// What an output has done so far.
struct OutputTally {
  double sum = 0;
  double region_sum = 0;
  Index region_steps = 0;
  double maximum = std::numeric_limits<double>::lowest();
  Index silent_steps = 0;  ///< Before its first spike.
  double softmax_sum = 0;  ///< Over the region, if that is asked for.
  double latest = 0;
};

/// A copy on the host of a tensor of bits or f32.
class HostTensor {
 public:
  HostTensor(Backend& backend, const Tensor& tensor, const Shape& shape);

  /// Adds the steps of another.
  void append(const HostTensor& later);

  /// As [steps, channels, height, width].
  [[nodiscard]] Array sample(int index) const;
  /// In steps of this tensor: the region is [first, last), and padding starts at `end`.
  struct Span {
    Index first, last, end;
  };
  /// Adds each neuron's steps to `totals`, in channel, row, column order.
  void add_up(int index, const Span& span, std::vector<OutputTally>& totals) const;
  void add_softmax(int index, const Span& span, std::vector<OutputTally>& totals) const;
  /// Adds the steps in which each neuron is not 0, in the device's order. `lengths` has the steps
  /// that count, for each of the first samples.
  void count_active(std::span<const int> lengths, std::vector<std::int64_t>& totals) const;
  /// The same, apart by whether all of a sample's values in the step are -1, 0 or 1.
  void count_inputs(std::span<const int> lengths, InputCounts& totals) const;

 private:
  [[nodiscard]] Tensor view() const;

  std::vector<Word> words_;
  Tensor layout_;
  Shape shape_;
};

}  // namespace snn
