// What a node sees while it enqueues its work.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "core/backend.hpp"
#include "core/ops/moves.hpp"
#include "graph/graph.hpp"
#include "graph/memory_plan.hpp"
#include "losses/signals.hpp"

namespace snn {

/// What a graph runs on.
struct Storage {
  std::byte* slots = nullptr;  ///< Null in a trace.
  float* parameters = nullptr;
  float* gradients = nullptr;
  std::uint64_t* spike_counts = nullptr;  ///< By Signal::activity.
  const float* densities = nullptr;       ///< The same on the host: the expected share of set bits.
  ops::Batch batch{};
  ops::Targets targets{};
  Collective* ranks = nullptr;  ///< Null unless other processes hold parts of the batch.
  std::uint64_t seed = 0;
  bool padded = false;  ///< Whether the batch may have empty slots or padding.
};

enum class Mode : std::uint8_t {
  inference,
  measure,  ///< As in training, for the spike counts alone.
  preview,  ///< As in training, but no backward pass follows.
  training,
  again,  ///< Training, on steps that have had their preview.
};

/// One chunk of a forward or backward pass, through one stage.
///
/// Before memory exists, the passes are traced: nothing runs, and each request for a slot notes its
/// size and its time in the MemoryPlan. Nodes therefore never declare sizes or lifetimes.
class Context {
 public:
  /// The chunk starts at `first_step` of a sample of `sample_steps`.
  Context(const Graph& graph, const Stage& stage, MemoryPlan& plan, Backend& backend,
          const Storage& storage, Mode mode, int sample_steps, int first_step)
      : graph_(graph),
        stage_(stage),
        plan_(plan),
        backend_(backend),
        storage_(storage),
        mode_(mode),
        sample_steps_(sample_steps),
        first_step_(first_step),
        steps_(min(graph.options.chunk, sample_steps - first_step)) {}

  /// Told, after each node, that all work on the gradients from this offset on has been enqueued.
  using GradientsDone = std::function<void(Index first)>;
  /// Each enqueues the stage's nodes. Work on side streams may still be under way afterwards.
  /// `beside_last_layer` enqueues other work, on side stream 0, for when there is room for it.
  void run_forward(const std::function<void()>& beside_last_layer = {});
  void run_backward(const GradientsDone& done = {},
                    const std::function<void()>& before_first_node = {});

  [[nodiscard]] bool training() const { return mode_ != Mode::inference; }
  [[nodiscard]] bool backward_follows() const { return mode_ >= Mode::training; }
  [[nodiscard]] const Stage& stage() const { return stage_; }
  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] bool tracing() const { return storage_.slots == nullptr; }
  [[nodiscard]] bool last_chunk() const { return first_step_ + steps_ == sample_steps_; }
  [[nodiscard]] const GraphOptions& options() const { return graph_.options; }
  [[nodiscard]] Backend& backend() const { return backend_; }
  /// For this chunk of a value.
  [[nodiscard]] ops::Batch batch(ValueId id) const {
    ops::Batch own = storage_.batch;
    own.time_factor = about(id).time_factor;
    own.first_step = about(id).whole_sample ? 0 : first_step(id);
    return own;
  }
  [[nodiscard]] bool padded() const { return storage_.padded; }
  [[nodiscard]] const ops::Clock* clock() const { return storage_.batch.clock; }
  [[nodiscard]] const ops::Targets& targets() const { return storage_.targets; }
  [[nodiscard]] std::uint64_t seed() const { return storage_.seed; }

  template <class Op>
  void run(const Op& op) {
    if (!tracing()) backend_.run(op);
  }
  /// On a back end's Recurrence or FusedScans.
  template <class Kernels, class Op>
  void run(Kernels& kernels, const Op& op) {
    if (!tracing()) kernels.run(op);
  }
  void zero(void* data, std::size_t bytes) {
    if (!tracing()) backend_.zero(data, bytes);
  }
  void move(const ops::Move& what);
  void copy(const Tensor& from, const Tensor& to) {
    move(ops::Move::of(from.data, to.data, from.bytes()));
  }
  [[nodiscard]] bool has_ranks() const { return storage_.ranks != nullptr; }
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
  /// See Backend::on_side_stream. In the backward pass, the main stream first waits for the side
  /// stream's previous job of that pass, so that the memory of that job can be used again.
  void on_side_stream(int side_stream, const std::function<void()>& enqueue);

  /// `count` matters in the trace alone, and is not needed for constants.
  template <class T>
  T* memory(SlotId id, Index count = 0) {
    return reinterpret_cast<T*>(address(id, count * sizeof(T)));
  }
  Tensor value(ValueId id);
  Tensor gradient(ValueId id);
  /// The same with the steps that Graph::look_ahead asked for. Call it once in a chunk.
  Tensor gradient_ahead(ValueId id);
  /// The input and the output of the node that makes some currents, over the steps it must make.
  std::pair<Tensor, Tensor> source_and_currents(ValueId currents);
  /// A tensor in a slot of its own, with the shape of a value.
  Tensor like(ValueId id, SlotId slot, DType type);
  /// The same with any number of steps.
  Tensor like(ValueId id, SlotId slot, DType type, int steps);

  [[nodiscard]] const Value& about(ValueId id) const { return graph_[id]; }
  [[nodiscard]] int steps(ValueId id) const {
    return about(id).whole_sample ? sample_steps(id) : ceil_div(steps_, about(id).time_factor);
  }
  [[nodiscard]] int sample_steps(ValueId id) const {
    return ceil_div(sample_steps_, about(id).time_factor);
  }
  /// Where this chunk of a value starts in the sample.
  [[nodiscard]] int first_step(ValueId id) const { return first_step_ / about(id).time_factor; }
  [[nodiscard]] bool requires_gradient(ValueId id) const { return about(id).requires_gradient; }
  [[nodiscard]] float density(ValueId id) const {
    return tracing() ? 0 : storage_.densities[about(id).activity];
  }
  /// Null unless this pass counts spikes.
  [[nodiscard]] std::uint64_t* spike_count(ValueId id) const {
    const bool counts = training() && mode() != Mode::again;
    return tracing() || !counts ? nullptr : storage_.spike_counts + about(id).activity;
  }

  /// Null for ParameterId::none.
  [[nodiscard]] float* parameter(ParameterId id) const { return within(storage_.parameters, id); }
  /// The trace learns from these calls when a gradient is complete.
  float* gradient(ParameterId id);

 private:
  [[nodiscard]] float* within(float* flat, ParameterId id) const {
    return tracing() || id == ParameterId::none ? nullptr : flat + graph_[id].offset;
  }
  std::byte* address(SlotId id, std::size_t bytes);
  Tensor tensor(ValueId id, DType type, SlotId slot, int history, int future);
  /// This chunk's part of the spikes between two stages.
  Tensor kept(const Stage::Link& link);

  struct SideStream {
    bool in_use = false;        ///< By the backward pass.
    std::vector<SlotId> slots;  ///< In the trace: those of the jobs that nobody has waited for.
  };

  const Graph& graph_;
  Stage stage_;
  MemoryPlan& plan_;
  Backend& backend_;
  Storage storage_;
  Mode mode_;
  int sample_steps_, first_step_, steps_;
  int time_ = 0;
  bool backward_ = false;
  std::array<SideStream, Backend::side_streams> side_streams_;
  SideStream* traced_stream_ = nullptr;
};

}  // namespace snn
