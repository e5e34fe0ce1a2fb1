// The data of a graph: signals, parameters and pieces of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/conv_descriptor.hpp"
#include "core/ops/weights.hpp"
#include "core/tensor.hpp"

namespace snn {

enum class SlotId : std::int32_t { none = -1 };
enum class ValueId : std::int32_t {};
enum class ParameterId : std::int32_t { none = -1 };

/// A piece of device memory. The memory plan finds its size and its lifetime.
struct Slot {
  enum class Kind : std::uint8_t {
    scratch,    ///< Shares memory with slots that are in use at other times.
    permanent,  ///< Starts as `contents`, or zero.
    state,      ///< Permanent, and zero again when the network is put at rest.
    adjoint,    ///< The same for what backward passes hand to the chunk before.
  };

  Kind kind = Kind::scratch;
  std::vector<std::byte> contents{};
};

/// What a signal is: [time, batch, channels, height, width] of some type.
struct Signal {
  Shape shape;
  DType type = DType::f32;
  int time_factor = 1;        ///< Steps of the network's input for each of its own.
  bool whole_sample = false;  ///< Whether its time axis spans all chunks, and not one.
  bool flat = false;          ///< Whether users see it as a list, although it is stored by `shape`.
  float gain = 1;             ///< The value of a set bit, in training.
  bool filtered = false;      ///< Whether it has passed a learnable filter since the last neurons.
  int activity = 0;           ///< Whose spikes it carries: 0 for the input's, then each layer's.

  /// Numbers with the same time axis and origin.
  [[nodiscard]] Signal numbers(const Shape& of) const {
    return {of, DType::f32, time_factor, whole_sample, false, 1, filtered, activity};
  }
  [[nodiscard]] Signal numbers() const { return numbers(shape); }
  /// The same type too.
  [[nodiscard]] Signal reshaped(const Shape& to) const {
    return {to, type, time_factor, whole_sample, false, gain, filtered, activity};
  }
};

inline Shape output_shape(const ConvDescriptor& w) { return {w.out_channels, w.y.out, w.x.out}; }

/// An ops::FusedBackward, by slots: the gradient of some spikes is read through that of `currents`.
struct FusedBackward {
  ValueId currents;
  SlotId runs = SlotId::none;
  float weight = 1;
  SlotId dense = SlotId::none;
  SlotId winners = SlotId::none;  ///< See ops::FusedScanBackward.
  int run = 0;                    ///< See ops::FusedSynapseBackward.
};

/// A signal that one node writes and one node reads, with its place in memory.
struct Value : Signal {
  ValueId base{};  ///< The value that owns the memory: itself, unless it is a view.
  int lag = 0;     ///< Steps by which it trails `base`.
  SlotId data = SlotId::none;
  SlotId gradient = SlotId::none;
  std::optional<ValueId> source{};  ///< Of currents: what they are made from, step by step.

  // The passes fill in the rest.
  bool requires_gradient = false;
  int history = 0;  ///< Steps that are stored before step 0.
  /// Whether the history is made again from the source's in each chunk, instead of being carried.
  bool rebuilt = false;
  /// Steps of the next chunk's gradient that are needed, and where they wait.
  int future = 0;
  SlotId ahead = SlotId::none;
  std::optional<FusedBackward> fused_backward{};  ///< If set, its gradient is never stored.
};

/// An array in the flat buffer of parameters.
struct Parameter {
  std::string role;
  std::vector<std::int64_t> shape;  ///< As users see it (snn/model.hpp).
  /// Where each of the users' elements is stored: a term for its first axis plus one for the rest.
  /// Empty: in the same place.
  std::function<Index(Index)> stored{};
  float initial = 0;  ///< Of every element, unless Node::initialize says otherwise.
  bool learned = true;
  float lowest = std::numeric_limits<float>::lowest();  ///< Clamped to these after each update.
  float highest = std::numeric_limits<float>::max();
  double learning_rate = 0;  ///< If not 0, it replaces the optimizer's first.
  float rate_factor = 1;     ///< On either.
  bool decays = true;        ///< Whether weight decay applies.
  bool statistic = false;    ///< Whether the node itself updates it.
  /// Optional: a copy in the same order, which the optimizer keeps up to date.
  SlotId weight_copy = SlotId::none;
  ops::LowPrecisionCopy weight_copy_layout{};
  std::string layer{};
  Index offset = 0;

  [[nodiscard]] std::string name() const { return layer + "/" + role; }
  [[nodiscard]] Index count() const;
};

}  // namespace snn
