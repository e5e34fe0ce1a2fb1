// What a layer sees while it enqueues its work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "core/backend.hpp"
#include "graph/plan.hpp"

namespace snn {

/// The device memory of a network.
struct Storage {
  std::byte* slots = nullptr;  ///< Null in the trace.
  float* parameters = nullptr;
  float* gradients = nullptr;
  std::uint64_t* spike_counts = nullptr;  ///< By ValueInfo::activity.
  ops::Clock* clock = nullptr;
  const int* order = nullptr;   ///< See ops::Batch.
  Collective* ranks = nullptr;  ///< Null unless other processes hold parts of the batch.
};

enum class Mode : std::uint8_t {
  inference,
  measure,  ///< As in training, for the spike counts alone.
  preview,  ///< As in training, but no backward pass follows.
  training,
  again,  ///< Training, on steps that have had their preview.
};

/// Before memory exists, the passes are traced: nothing runs, and each request for a slot notes
/// its size and when it was made. Layers therefore never declare lifetimes.
class Pass {
 public:
  struct Settings {
    int steps;
    Mode mode;
    std::uint64_t seed;
    const std::vector<float>* densities;  ///< By ValueInfo::activity.
  };

  Pass(Plan& plan, Backend& backend, const Storage& storage, const Settings& settings)
      : plan_(plan), backend_(backend), storage_(storage), settings_(settings) {}

  [[nodiscard]] bool training() const { return settings_.mode != Mode::inference; }
  [[nodiscard]] bool backward_follows() const { return settings_.mode >= Mode::training; }
  [[nodiscard]] Mode mode() const { return settings_.mode; }
  [[nodiscard]] const PlanOptions& options() const { return plan_.options(); }
  [[nodiscard]] ops::Batch batch() const { return {storage_.order, storage_.clock}; }
  [[nodiscard]] Recurrence* recurrence(int neurons) const {
    return backend_.recurrence(neurons, plan_.arithmetic(), options().training);
  }
  [[nodiscard]] std::uint64_t seed() const { return settings_.seed; }
  [[nodiscard]] const ops::Clock* clock() const { return storage_.clock; }

  /// Slots that are used on both sides of this call keep their contents across it.
  void next_layer() { ++time_; }
  [[nodiscard]] int time() const { return time_; }

  template <class Op>
  void run(const Op& op) {
    if (!tracing()) backend_.run(op);
  }

  template <class Op>
  void run(Recurrence& recurrence, const Op& op) {
    if (!tracing()) recurrence.run(op);
  }

  void zero(void* data, std::size_t bytes) {
    if (!tracing()) backend_.zero(data, bytes);
  }

  /// Adds in what the other ranks have at this point of their passes.
  void sum_over_ranks(float* values, Index count) {
    if (storage_.ranks == nullptr) return;
    storage_.ranks->sum(values, count);
    backend_.join();
  }

  /// Gives a synapse operation the workspace that the back end wants for it.
  template <class Op>
  Op with_workspace(Op op, SlotId slot) {
    op.workspace = address(slot, tracing() ? backend_.workspace_bytes(op) : 0);
    return op;
  }

  /// See Backend::on_side_stream. The slots that `enqueue` asks for stay its own until the pass
  /// ends.
  void on_side_stream(int side_stream, const std::function<void()>& enqueue);

  /// `count` matters in the trace alone, and is not needed for constants.
  template <class T>
  T* memory(SlotId id, Index count = 0) {
    return reinterpret_cast<T*>(address(id, count * sizeof(T)));
  }

  Tensor value(ValueId id);
  Tensor gradient(ValueId id);
  /// The same with the steps that Plan::look_ahead asked for. Call it once in a pass.
  Tensor gradient_ahead(ValueId id);
  /// The input and the output of the layer that makes some currents, over the steps it must make.
  std::pair<Tensor, Tensor> source_and_currents(ValueId currents);
  /// A tensor in a slot of its own, with the shape of a value.
  Tensor like(ValueId id, SlotId slot, DType type);
  /// The same with any number of steps.
  Tensor like(ValueId id, SlotId slot, DType type, int steps);
  /// Of a value, in this pass.
  [[nodiscard]] int steps(ValueId id) const {
    return ceil_div(settings_.steps, plan_[id].info.time_factor);
  }

  [[nodiscard]] const Value& about(ValueId id) const { return plan_[id]; }
  [[nodiscard]] bool requires_gradient(ValueId id) const {
    return plan_[id].info.requires_gradient;
  }
  [[nodiscard]] float density(ValueId id) const {
    return (*settings_.densities)[plan_[id].info.activity];
  }
  /// Null unless this pass counts spikes.
  [[nodiscard]] std::uint64_t* spike_count(ValueId id) const {
    const bool counts = backward_follows() || mode() == Mode::measure;
    return tracing() || !counts ? nullptr : storage_.spike_counts + plan_[id].info.activity;
  }

  /// Null for ParameterId::none.
  [[nodiscard]] float* parameter(ParameterId id) const { return within(storage_.parameters, id); }
  /// The trace learns from these calls when a gradient is complete.
  float* gradient(ParameterId id);

 private:
  [[nodiscard]] bool tracing() const { return storage_.slots == nullptr; }
  [[nodiscard]] float* within(float* flat, ParameterId id) const {
    return tracing() || id == ParameterId::none ? nullptr : flat + plan_[id].offset;
  }
  std::byte* address(SlotId id, std::size_t bytes);
  Tensor tensor(ValueId id, DType type, SlotId slot, int history, int future);

  Plan& plan_;
  Backend& backend_;
  Storage storage_;
  Settings settings_;
  int time_ = 0;
  bool on_side_stream_ = false;
};

}  // namespace snn
