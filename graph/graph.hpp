// A network as nodes that read and write values. layers/lower.hpp makes one, graph/passes.hpp
// prepares it for a device, and an Executor runs it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graph/node.hpp"
#include "graph/stage.hpp"
#include "neurons/catalog.hpp"
#include "snn/training_spec.hpp"

namespace snn {

class Neurons;

struct GraphOptions {
  int steps = 1;  ///< The most in one forward pass.
  int chunk = 0;  ///< The most that are in memory at once; 0 for all. See split_into_chunks().
  int batch = 1;
  bool training = false;              ///< Whether there will be backward passes.
  bool carry_state = false;           ///< Whether the nodes continue where they last ended.
  bool mixed = false;                 ///< 16-bit storage and products.
  bool exact_gradient = false;        ///< See GradientKernel.
  std::vector<std::string> record{};  ///< Layers whose spikes and voltages stay readable.
  RatePenaltySpec rate_penalty{};
  std::optional<LossSpec> loss{};  ///< Without one, the caller writes the output's gradient.
  bool real_input = false;         ///< Whether the input is numbers.
  bool input_gradient = false;
  bool rounded_input = false;  ///< Whether numbers that only a convolution reads may be 16-bit.
  bool whole_input = false;    ///< Whether the input is written at once, and not chunk by chunk.
  bool keep_spikes = false;    ///< Whether every layer's spikes stay readable.
  int micro_batches = 0;       ///< The parts of a batch; 0 if the caller cannot cut one.
  bool optimize = true;        ///< If not, only the passes that every graph needs are run.
  std::vector<std::string> hidden{};  ///< Further outputs; see ForwardOptions.
  bool callers_state = false;  ///< With carry_state: whether the caller sets it before each pass.
  /// Whether the caller calls Executor::prepare_input() whenever it has written the input.
  bool prepared_input = false;
  bool stages = true;  ///< Whether there is memory to spare for split_into_stages().

  /// Whether backward passes go through a sample chunk by chunk, or pass by pass, from its end.
  [[nodiscard]] bool recomputing() const { return training && carry_state; }
};

/// What one LayerSpec became. Its nodes are those whose Node::layer names it.
struct Layer {
  LayerSummary summary;
  std::string origin{};  ///< See LayerSpec.
  bool frozen = false;
  bool recorded = false;
  ValueId shown{};  ///< What a recording shows; see Simulator::spikes.
  NeuronSpec neuron{"none"};
  NeuronContext context{};
  std::optional<Dynamics> dynamics{};   ///< If its type has neurons, even those of model "none".
  const Neurons* neurons = nullptr;     ///< Optional.
  ValueId spikes{};                     ///< Which of these fired, if fires().
  std::vector<ParameterId> scalable{};  ///< What initialization may scale, to set its firing rate.
  std::optional<double> own_rate{};     ///< That rate, if not TrainingSpec::initial_rate.
  bool sends_voltage = false;           ///< Whether its voltage is one of Graph::hidden.

  [[nodiscard]] bool fires() const { return dynamics && dynamics->fires(); }
  /// What Simulator::spike_counts counts.
  [[nodiscard]] ValueId counted() const { return fires() ? spikes : shown; }
  /// The message of an error in this layer, with its name and where it was written.
  [[nodiscard]] std::string about(const std::string& problem) const;
};

class Graph {
 public:
  /// Starts with the input and no nodes.
  Graph(InputSpec spec, GraphOptions chosen);

  /// Appends a node to the last layer.
  template <class Primitive>
  Primitive& append(std::unique_ptr<Primitive> node) {
    node->layer = static_cast<int>(layers.size()) - 1;
    node->random_stream = static_cast<int>(nodes.size());
    return static_cast<Primitive&>(*nodes.emplace_back(std::move(node)));
  }
  template <class Primitive, class... Arguments>
  Primitive& add(Arguments&&... arguments) {
    return append(std::make_unique<Primitive>(*this, std::forward<Arguments>(arguments)...));
  }
  /// Throws InputError if the signal is too large to be indexed.
  ValueId add_value(Signal signal);
  /// The same signal with a gradient of its own.
  ValueId add_view(ValueId base);
  /// A view of `base` that trails it by some steps, at no cost.
  ValueId add_delayed_view(ValueId base, int steps);
  /// The parameter belongs to the last layer, and is not learned if that layer is frozen.
  ParameterId add_parameter(Parameter parameter);
  /// A new source of spikes, for Signal::activity.
  int add_activity() { return activities_++; }
  SlotId add_slot(Slot::Kind kind);
  template <class T>
  SlotId add_constant(const std::vector<T>& values) {
    const SlotId id = add_slot(Slot::Kind::permanent);
    const auto* first = reinterpret_cast<const std::byte*>(values.data());
    (*this)[id].contents.assign(first, first + values.size() * sizeof(T));
    return id;
  }

  /// Declares that a node reads a value up to `steps` before the start of a chunk.
  void look_back(ValueId id, int steps);
  /// Declares that a node reads the gradient of a value up to `steps` after the end of a chunk.
  void look_ahead(ValueId id, int steps);
  /// Keeps a value readable after the forward pass.
  void keep(ValueId id);
  /// Changes the type of a value and of its views.
  void set_type(ValueId id, DType type);
  /// The side streams from 1 on, in turn.
  int next_side_stream();

  Value& operator[](ValueId id) { return values_[static_cast<int>(id)]; }
  const Value& operator[](ValueId id) const { return values_[static_cast<int>(id)]; }
  Slot& operator[](SlotId id) { return slots_[static_cast<int>(id)]; }
  const Slot& operator[](SlotId id) const { return slots_[static_cast<int>(id)]; }
  Parameter& operator[](ParameterId id) { return parameters_[static_cast<int>(id)]; }
  const Parameter& operator[](ParameterId id) const { return parameters_[static_cast<int>(id)]; }

  [[nodiscard]] const std::vector<Value>& values() const { return values_; }
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }
  /// The length of the flat buffer, with the padding that aligns each parameter.
  [[nodiscard]] Index parameter_floats() const { return parameter_floats_; }
  [[nodiscard]] int activities() const { return activities_; }

  /// The length and the number of a value's steps in a sample.
  [[nodiscard]] InputSpec timing(ValueId id) const;
  /// A whole chunk of a value, without data.
  [[nodiscard]] Tensor planned(ValueId id) const;
  /// What the length of a chunk must be a multiple of.
  [[nodiscard]] int time_factor() const;
  /// The type of gradients and slopes, and of the weights that products read.
  [[nodiscard]] DType arithmetic() const { return options.mixed ? DType::bf16 : DType::f32; }
  /// Null if no node reads the value.
  [[nodiscard]] const Node* reader(ValueId id) const;
  /// Null for the input.
  [[nodiscard]] const Node* writer(ValueId id) const;
  /// One stage with all the nodes.
  [[nodiscard]] Stage whole() const { return {0, 0, nodes.size(), 0, parameter_floats_}; }
  /// The positions [first, last) of a layer's nodes; empty if it has none.
  [[nodiscard]] std::pair<std::size_t, std::size_t> nodes_of(const Layer& layer) const;
  [[nodiscard]] std::span<const std::unique_ptr<Node>> nodes_of(const Stage& stage) const {
    return std::span(nodes).subspan(stage.first_node, stage.end_node - stage.first_node);
  }
  /// The first node of a primitive, in one layer or in any; null if there is none.
  template <class Primitive>
  [[nodiscard]] const Primitive* find(const Layer* layer = nullptr) const {
    for (const auto& node : nodes) {
      if (layer != nullptr && node->layer != layer - layers.data()) continue;
      if (const auto* found = node->as<Primitive>()) return found;
    }
    return nullptr;
  }

  [[nodiscard]] Parameters initial_parameters(std::uint64_t seed) const;

  InputSpec input_spec;
  GraphOptions options;
  std::vector<std::unique_ptr<Node>> nodes;  ///< Each after those whose outputs it reads.
  std::vector<Layer> layers;
  std::vector<Stage> stages;  ///< At least one, once the graph is compiled.
  ValueId input{};
  ValueId output{};
  std::vector<ValueId>
      hidden;  ///< Of GraphOptions::hidden. As with the output, no node reads them.
  std::vector<float> output_psp;  ///< The PSP kernel of the last neurons, for the losses.

 private:
  void extend_history(ValueId id, int steps);

  std::vector<Value> values_;
  std::vector<Slot> slots_;
  std::vector<Parameter> parameters_;
  Index parameter_floats_ = 0;
  int activities_ = 1;
  int side_streams_ = 0;
};

}  // namespace snn
