// From a graph of primitives to the statements of a Program, node by node.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "deploy/c/program.hpp"
#include "graph/context.hpp"

namespace snn {
class Product;
}

namespace snn::c {

/// Finds the signal of each value. See Clock in runtime/signals.hpp for stages and time factors.
class Wiring {
 public:
  /// `context` has the model's parameters, in the CPU's memory.
  Wiring(const Graph& of, Context& context, Program& into)
      : graph(of), ctx(context), program(into) {}

  /// The coming statements run in the latest stage of the node's inputs, or `later` stages after.
  void enter(const std::vector<ValueId>& inputs, int later = 0);
  /// They run at each step of this value.
  void at_steps_of(ValueId id);

  /// A value for the coming statement, which looks up to `look_back` steps into its past.
  std::string read(ValueId id, int look_back = 0) { return read_late(id, 0, look_back); }
  /// The same as it was `steps` ago. With -1, it is read before it is written in this step.
  std::string read_late(ValueId id, int steps, int look_back);
  /// All steps of a value of an earlier stage.
  std::string read_whole(ValueId id);
  std::string write(ValueId id) { return program.touch(signal_of(id)); }
  /// Numbers of a value's size, which last from step to step. They belong to `owner`.
  std::string held(const Node& owner, ValueId like);
  SignalId signal_of(ValueId id);

  /// Adds `function(arguments)`, from a header of the runtime. `code` is about its size, for each
  /// `variant` of its template arguments.
  struct Kernel {
    std::string_view header;
    std::string_view function;
    int code;
    std::string variant{};
  };
  void call(const Kernel& kernel, const std::vector<std::string>& arguments);
  /// Adds SNN_TRACE for a value, as row `row` of the replay.
  void trace(std::size_t row, ValueId id);

  [[nodiscard]] bool is_binary(ValueId id) const { return graph[id].type == DType::bits; }
  /// The types of a node's inputs and output, as a Kernel::variant.
  [[nodiscard]] std::string types_of(const Node& node) const;
  [[nodiscard]] int stages() const { return stages_; }

  const Graph& graph;
  Context& ctx;
  Program& program;
  bool rounds = false;  ///< See Folder.
  /// For each product or pool: the call that makes its currents, without the two signals.
  struct Linear {
    Kernel kernel;
    std::vector<std::string> constants;
    ValueId source;
    int taps = 0;  ///< Of synaptic delays.
  };
  std::map<ValueId, Linear> linear;
  /// Adds that call, on its source as it was `steps` ago.
  void apply(const Linear& map, int steps, const std::string& output);

 private:
  struct Place {
    SignalId signal;
    int stage;
  };

  std::map<ValueId, Place> places_;  ///< By Value::base.
  std::map<const Node*, SignalId> held_;
  int stage_ = 0;
  int stages_ = 1;
};

/// Empty if wire() knows the node. Otherwise why it cannot be exported.
std::string obstacle_of(const Node& node);
void wire(Wiring& wiring, const Node& node);

// The parts of wire() that have files of their own.
bool is_built_in(const Neurons& neurons);
void wire_neurons(Wiring& wiring, const Neurons& neurons);
/// Defines the weights and the descriptor of a product.
Wiring::Linear linear_of(Wiring& wiring, const Product& product);
std::string define_window(Program& program, const ConvDescriptor& window);

}  // namespace snn::c
