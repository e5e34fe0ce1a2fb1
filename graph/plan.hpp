// What the layers of a network declare before anything runs: signals, memory and parameters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/ops/weights.hpp"
#include "core/tensor.hpp"
#include "snn/spec.hpp"

namespace snn {

struct PlanOptions {
  int steps = 1;  ///< The most in one pass.
  int batch = 1;
  bool training = false;              ///< Whether there will be backward passes.
  bool carry_state = false;           ///< Whether a pass continues where the last one ended.
  bool mixed = false;                 ///< 16-bit storage and products.
  bool exact_gradient = false;        ///< See GradientKernel.
  std::vector<std::string> record{};  ///< Layers whose spikes and voltages stay readable.
  double rate_weight = 0;             ///< See RatePenaltySpec.
  double rate_target = 0;
  bool real_input = false;  ///< Whether the input is numbers.
  bool input_gradient = false;
  bool rounded_input = false;  ///< Whether numbers that only a convolution reads may be 16-bit.
  bool keep_spikes = false;    ///< Whether every layer's spikes stay readable.
  bool padded = false;         ///< Whether even full batches leave batch slots empty.

  /// Whether backward passes go through a sample chunk by chunk, from its end.
  [[nodiscard]] bool recomputing() const { return training && carry_state; }
};

enum class SlotId : std::int32_t { none = -1 };
enum class ValueId : std::int32_t {};
enum class ParameterId : std::int32_t { none = -1 };

/// A piece of device memory. Its size and lifetime are found by a trace of the passes.
struct Slot {
  enum class Kind : std::uint8_t {
    scratch,    ///< Shares memory with slots that are in use at other times.
    permanent,  ///< Starts as `contents`, or zero.
    state,      ///< Permanent, and zero again when the network is put at rest.
    adjoint,    ///< The same for what backward passes hand to the chunk before.
  };

  Kind kind = Kind::scratch;
  std::vector<std::byte> contents{};
  std::size_t bytes = 0;
  std::size_t carried = 0;  ///< Of a state: how many of its first bytes matter to the next pass.
  int first_use = std::numeric_limits<int>::max();
  int last_use = -1;
  std::size_t offset = 0;
};

/// What a signal inherits from the one it was made from.
struct ValueInfo {
  bool requires_gradient = false;  ///< Whether anything before it learns.
  bool filtered = false;           ///< Whether it passed a learnable filter since the last neurons.
  int activity = 0;     ///< Whose spikes it carries: 0 for the input's, then each layer's.
  int time_factor = 1;  ///< Steps of the input for each of its own.
};

/// An ops::FusedBackward, by slots: the gradient of some spikes is read through that of `currents`.
struct FusedBackward {
  ValueId currents;
  SlotId runs = SlotId::none;
  float weight = 1;
  SlotId dense = SlotId::none;
};

/// A signal between layers.
struct Value {
  Shape shape;
  DType type = DType::bits;
  ValueInfo info;
  float gain = 1;  ///< Of its bits, in training.
  ValueId base{};  ///< The value that owns the memory: itself, unless it is a view.
  int lag = 0;     ///< Steps by which it trails `base`.
  int history = 0;
  SlotId data = SlotId::none;
  SlotId gradient = SlotId::none;

  /// Of currents: what they are made from, step by step.
  std::optional<ValueId> source{};
  /// Whether the history is made again from the source's in each pass, instead of being carried.
  bool rebuilt = false;
  /// Steps of the next chunk's gradient that are needed, and where they wait.
  int future = 0;
  SlotId ahead = SlotId::none;
  /// Whether the layer that makes this value can fuse its backward pass with its reader's.
  bool can_fuse_backward = false;
  std::optional<FusedBackward> fused_backward{};
};

/// An array in the flat buffer of parameters.
struct Parameter {
  std::string layer;
  std::string role;
  std::vector<std::int64_t> shape;  ///< As users see it (snn/model.hpp).
  /// Where each of the users' elements is stored. Empty: in the same place.
  std::function<Index(Index)> stored{};
  bool learned = true;
  float lowest = std::numeric_limits<float>::lowest();  ///< Clamped to these after each update.
  float highest = std::numeric_limits<float>::max();
  /// Optional: a copy in the same order, which the optimizer keeps up to date.
  SlotId weight_copy = SlotId::none;
  ops::LowPrecisionCopy weight_copy_layout{};
  double learning_rate = 0;  ///< If not 0, it replaces the optimizer's first.
  bool decays = true;        ///< Whether weight decay applies.
  bool statistic = false;    ///< Whether the layer itself updates it.
  Index offset = 0;
  int last_use = -1;  ///< Of its gradient, as for a Slot.

  [[nodiscard]] std::string name() const { return layer + "/" + role; }
  [[nodiscard]] Index count() const;
};

class Plan {
 public:
  Plan(PlanOptions options, InputSpec input);

  [[nodiscard]] const PlanOptions& options() const { return options_; }
  [[nodiscard]] const InputSpec& input() const { return input_; }
  /// The length and the number of a value's steps in a sample.
  [[nodiscard]] InputSpec timing(ValueId id) const;
  /// The type of gradients and slopes, and of the weights that synapses read.
  [[nodiscard]] DType arithmetic() const { return options_.mixed ? DType::bf16 : DType::f32; }

  /// Throws InputError if the signal is too large to be indexed.
  ValueId add_value(const Shape& shape, DType type, const ValueInfo& info);
  /// The same signal with a gradient of its own.
  ValueId add_view(ValueId base);
  /// A view of `base` that trails it by some steps, at no cost.
  ValueId add_delayed_view(ValueId base, int steps);
  /// Declares that a layer reads a value up to `steps` before the start of a pass.
  void look_back(ValueId id, int steps);
  /// Declares that a layer reads the gradient of a value up to `steps` after the end of a pass.
  void look_ahead(ValueId id, int steps);
  /// Keeps a value readable after the pass.
  void keep(ValueId id);

  SlotId add_slot(Slot::Kind kind);
  template <class T>
  SlotId add_constant(const std::vector<T>& values) {
    const SlotId id = add_slot(Slot::Kind::permanent);
    (*this)[id].bytes = values.size() * sizeof(T);
    const auto* first = reinterpret_cast<const std::byte*>(values.data());
    (*this)[id].contents.assign(first, first + (*this)[id].bytes);
    return id;
  }

  ParameterId add_parameter(Parameter parameter);
  /// A new source of spikes, for ValueInfo::activity.
  int add_activity() { return activities_++; }

  Value& operator[](ValueId id) { return values_[static_cast<int>(id)]; }
  const Value& operator[](ValueId id) const { return values_[static_cast<int>(id)]; }
  Slot& operator[](SlotId id) { return slots_[static_cast<int>(id)]; }
  Parameter& operator[](ParameterId id) { return parameters_[static_cast<int>(id)]; }
  const Parameter& operator[](ParameterId id) const { return parameters_[static_cast<int>(id)]; }

  [[nodiscard]] const std::vector<Value>& values() const { return values_; }
  [[nodiscard]] std::vector<Slot>& slots() { return slots_; }
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }
  /// The length of the flat buffer, with the padding that aligns each parameter.
  [[nodiscard]] Index parameter_floats() const { return parameter_floats_; }
  [[nodiscard]] int activities() const { return activities_; }

 private:
  void extend_history(ValueId id, int steps);

  PlanOptions options_;
  InputSpec input_;
  std::vector<Value> values_;
  std::vector<Slot> slots_;
  std::vector<Parameter> parameters_;
  Index parameter_floats_ = 0;
  int activities_ = 1;
};

}  // namespace snn
