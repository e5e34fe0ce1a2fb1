#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/buffer.hpp"
#include "graph/context.hpp"
#include "snn/checkpoint.hpp"

namespace snn {

/// Runs a graph on one device, for Trainer, Network and Simulator alike. Its passes only enqueue
/// work, so they can be captured. Wherever `steps` is 0, it stands for GraphOptions::steps.
class Executor {
 public:
  /// The share of set bits that is expected until it has been measured.
  static constexpr float usual_density = 1.0F / 64;

  /// Compiles the graph, but takes no memory.
  Executor(Graph graph, std::shared_ptr<Backend> backend, std::uint64_t seed = 0);

  [[nodiscard]] std::size_t bytes() const;
  /// Takes bytes() of device memory. Everything below that touches the device needs it.
  void allocate();
  /// Compiles and allocates the same network with other options. Parameters, gradients and counts
  /// stay, but need a refresh(). After a DeviceError it must be called again.
  void replan(Graph graph);

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const MemoryPlan& plan() const { return plan_; }

  [[nodiscard]] Parameters initial_parameters() const { return graph_.initial_parameters(seed_); }
  void load(const Parameters& parameters);
  [[nodiscard]] Parameters unload() const;
  /// Recomputes what the nodes derive from the parameters, after these have changed. Ends joined.
  void refresh(Stale stale);

  /// Sets the samples of the coming batches; see ops::Batch.
  void set_order(const std::vector<int>& order);
  /// Sets the length of each sample, if any is shorter than a pass. The list may be empty.
  void set_lengths(const std::vector<int>& lengths);
  /// The present batch.
  [[nodiscard]] ops::Batch batch() const;
  /// Says whether the coming batches may have empty slots, whose spikes must not be counted. Such
  /// batches have captures of their own.
  void set_padded(bool padded) { padded_ = padded; }
  /// Gives the graph's loss its data. Captured work keeps the targets that it was captured with.
  void set_targets(const ops::Targets& targets) { targets_ = targets; }
  /// Lets the nodes that need the whole batch reach the ranks that hold the rest of it.
  void connect(Collective* ranks) { ranks_ = ranks; }

  /// For finding the tensors of the chunk that starts at `first_step`.
  [[nodiscard]] Context context(Mode mode, int steps = 0, int first_step = 0);
  [[nodiscard]] Tensor input(int steps = 0) {
    return context(Mode::inference, steps).value(graph_.input);
  }

  /// Enqueues the work of the next forward pass that needs nothing but input(), for all its steps.
  /// It must be called again after expect(). See GraphOptions::prepared_input.
  void prepare_input();

  /// Writes the input of the chunk that starts at a step. It is called a chunk early, on a side
  /// stream, and is only for a graph that trains and has no GraphOptions::whole_input.
  using Feed = std::function<void(const Tensor& input, int first_step)>;
  /// Reads input(), and writes the output and any loss. A graph that recomputes starts from rest,
  /// and keeps only the output and the state at the start of each chunk. It calls `feed`, if one is
  /// given, for each chunk but the first.
  void forward(Mode mode, int steps = 0, const Feed& feed = {});
  /// From the gradient of the output to those of the parameters. A graph that recomputes runs each
  /// chunk but the last forward again, in the stages that learn. It calls `feed` if the first stage
  /// is among them. Ends joined.
  void backward(int steps = 0, const Feed& feed = {}, const Context::GradientsDone& done = {});
  /// Whether the first node's backward pass needs neither the input nor the clock.
  [[nodiscard]] bool frees_input_early();
  /// backward(), if frees_input_early(). What `next` enqueues runs beside the first node's backward
  /// pass, and is not joined.
  void backward_beside(const std::function<void()>& next);

  /// Runs `enqueue`, which must end joined. The second time in a row that a job comes with the same
  /// `variant`, such as its steps, it is captured. From then on the capture is launched.
  void launch(std::string_view job, int variant, const std::function<void()>& enqueue);
  /// Drops the captures, once what they were made from has changed.
  void forget_captures();

  /// Makes the steps that have just run the past of the next forward pass, in one stage or all.
  void carry(int steps, std::optional<int> stage = {});
  /// Puts everything that is carried, forward and backward, at rest.
  void reset();
  /// The size of what forward passes carry, and copies of it anywhere.
  [[nodiscard]] std::size_t state_bytes() const;
  void save_state(std::byte* to);
  void restore_state(const std::byte* from);
  /// The same as tensors: where a pass starts from, or what one of `played` steps has just left.
  [[nodiscard]] std::vector<Tensor> state(int played = 0);
  /// What a backward pass takes from the steps after its own, and leaves for those before.
  [[nodiscard]] std::vector<Tensor> adjoint() const { return registers(Slot::Kind::adjoint); }

  /// Of each layer that fires, in the training passes since spike_counts() was cleared.
  [[nodiscard]] std::vector<LayerValue> spikes() const;
  /// Spikes for each neuron and step, from such counts over this many samples. A sample with
  /// padding is a fraction of one.
  [[nodiscard]] std::vector<LayerValue> firing_rates(std::vector<LayerValue> spikes, double samples,
                                                     int steps = 0) const;
  /// Lets the coming passes choose their kernels for these rates. The list may be empty.
  void expect(double input_density, const std::vector<LayerValue>& firing_rates);

  [[nodiscard]] Buffer<float>& parameters() { return parameters_; }
  [[nodiscard]] Buffer<float>& gradients() { return gradients_; }
  /// By Signal::activity.
  [[nodiscard]] Buffer<std::uint64_t>& spike_counts() { return spike_counts_; }
  [[nodiscard]] Buffer<ops::Clock>& clock() { return clock_; }

 private:
  struct Capture {
    int variant = -1;
    std::unique_ptr<CapturedGraph> graph;
  };

  [[nodiscard]] bool recomputes() const { return graph_[graph_.output].whole_sample; }
  [[nodiscard]] Storage storage() const;
  [[nodiscard]] Context context(const Stage& stage, const Storage& on, Mode mode, int steps,
                                int first_step);
  /// The last chunk is not computed again, so its state is not kept.
  [[nodiscard]] std::size_t chunk_states_bytes() const;
  [[nodiscard]] std::size_t next_input_bytes() const;
  /// The work that writes the input of a coming chunk to `next_input_`. Empty without a feed.
  [[nodiscard]] std::function<void()> feeding(const Feed& feed, int steps, int first_step);
  /// Takes that input, if the chunk was `fed`. Keeps the state before a preview, and returns to it
  /// before the chunk is computed again.
  void begin_chunk(Context& ctx, bool fed);
  /// One stage's part of backward(), for the chunk that starts at `first_step`.
  void backward_chunk(const Stage& stage, int steps, int first_step, const Feed& feed);
  /// Adds a stage's part of `chunk_gradients_` to `gradients_`.
  void add_chunk_gradients(const Stage& stage);
  /// Makes the main stream wait for all the work of the other stages.
  void join_stages();
  void allocate_slots();
  /// The tensors in the slots of a kind, but for the histories of values.
  [[nodiscard]] std::vector<Tensor> registers(Slot::Kind kind) const;
  using Visit = std::function<void(std::byte*, const MemoryPlan::Use&)>;
  /// Visits each slot of a kind that carries something, with its address.
  void each_carried(Slot::Kind kind, const Visit& visit);

  std::shared_ptr<Backend> backend_;
  Graph graph_;
  MemoryPlan plan_;
  std::uint64_t seed_;
  std::vector<float> densities_;
  Buffer<std::byte> slots_;
  Buffer<std::byte> chunk_states_;
  Buffer<std::byte> next_input_;
  Buffer<float> parameters_;
  Buffer<float> gradients_;
  Buffer<float> chunk_gradients_;  ///< Those of one chunk, until they are added.
  Buffer<std::uint64_t> spike_counts_;
  Buffer<ops::Clock> clock_;
  Buffer<int> order_;
  Buffer<int> lengths_;
  ops::Targets targets_;
  Collective* ranks_ = nullptr;
  bool padded_ = false;
  std::map<std::pair<std::string_view, bool>, Capture> captures_;  ///< By job and padding.
};

}  // namespace snn
