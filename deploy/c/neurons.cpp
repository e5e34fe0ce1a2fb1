// The statements for neurons. They go by the lists of models, and know none by name.
#include <cxxabi.h>
#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <typeinfo>
#include <utility>

#include "deploy/c/headers.hpp"
#include "deploy/c/wiring.hpp"
#include "graph/nodes/cells.hpp"
#include "neurons/models.hpp"

namespace snn::c {
namespace {

constexpr int neuron_code = 900;

/// Such as "snn::lava::Cuba".
std::string source_name(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return name.get();
}

/// Empty for a model that is in neither list.
std::string model_header(const Dynamics& dynamics) {
  std::string name;
  const auto find = [&]<class Model>(Model, int position) {
    if (position == dynamics.model) name = source_name(typeid(Model));
  };
  dynamics.cell ? CellModels::for_each(find) : ResponseModels::for_each(find);
  name = name.substr(0, name.find('<'));
  return name.empty() ? "" : header_of(name.substr(name.rfind(':') + 1));
}

template <class T>
void append_words(const T& value, std::vector<std::uint32_t>& words) {
  const std::size_t first = words.size();
  words.resize(first + ceil_div(sizeof(T), sizeof(std::uint32_t)));
  std::memcpy(&words[first], &value, sizeof(T));
}

/// A model in the form in which it is compiled, with its numbers.
struct Compiled {
  std::string type;
  std::size_t constants_size = 0;
  std::vector<std::uint32_t> constants{};
  std::vector<std::uint32_t> params{};

  template <class Form>
  static Compiled of(const typename Form::Constants& constants) {
    Compiled result{source_name(typeid(Form)), sizeof(constants)};
    append_words(constants, result.constants);
    return result;
  }
};

/// Defines the runtime's struct for a layer. `members` stand between its constants and its states.
std::string define_layer(Wiring& w, const Neurons& neurons, std::string_view kind,
                         const Compiled& model, const std::string& members) {
  Program& program = w.program;
  const std::string state = model.type + "::State<Scalar>";
  const std::size_t state_size = sizeof(std::uint32_t) * neurons.dynamics().state_words;
  program.use(model_header(neurons.dynamics()));
  program.assert_size(model.type + "::Constants", model.constants_size);
  program.assert_size(state, state_size);
  const std::string constants = program.numbers("constants", model.constants, Unsigned(UINT32_MAX));
  const std::string states = program.state("states", state, w.graph[neurons.input()].shape.size(),
                                           static_cast<Index>(state_size));
  return program.define(fmt::format("{}<{}>", kind, model.type), program.name("neurons"),
                        fmt::format("{}, {}, {}", constants, members, states), 16);
}

void wire_cells(Wiring& w, const Cells& cells) {
  const ops::Cells op = cells.reading(w.ctx, {});
  int kinds = 1;
  for (const Cells::Stored& stored : cells.stored()) kinds = max(kinds, stored.count);
  Compiled model;
  CellModels::dispatch(op.kernel.model, &op.kernel.constants, [&]<class Form>(Form, const auto& c) {
    model = Compiled::of<Form>(c);
    for (int kind = 0; kind < kinds; ++kind)
      append_words(params_of<Form>(op, c, kind), model.params);
  });
  w.program.assert_size(model.type + "::Params<Scalar>",
                        sizeof(std::uint32_t) * model.params.size() / kinds);
  const std::string params = w.program.numbers("params", model.params, Unsigned(UINT32_MAX));
  w.call(
      {"neurons", "step_cells", neuron_code, model.type + (w.is_binary(cells.sent()) ? "b" : "f")},
      {define_layer(w, cells, "CellLayer", model, fmt::format("{}, {}", params, kinds)),
       w.read(cells.input()), w.read(cells.inputs.back()), w.write(cells.sent())});
}

/// The current of `lag` steps ago. Where the spikes that made it take less memory than it does,
/// those are kept, and it is computed again.
std::string lagged_current(Wiring& w, ValueId current, int lag) {
  const int size = w.graph[current].shape.size();
  const auto made = w.linear.find(current);
  if (lag == 0 || made == w.linear.end() || !w.is_binary(made->second.source) ||
      w.graph[made->second.source].shape.size() >= word_bits * Index{size}) {
    return w.read_late(current, lag, 0);
  }
  const SignalId again = w.program.add_signal(false, size);
  w.apply(made->second, lag, w.program.touch(again));
  return w.program.touch(again);
}

void wire_responses(Wiring& w, const Neurons& neurons) {
  const Dynamics& dynamics = neurons.dynamics();
  Compiled model;
  ResponseModels::dispatch(dynamics.model, &dynamics.constants,
                           [&]<class Form>(Form, const auto& c) { model = Compiled::of<Form>(c); });
  const std::string lagged = lagged_current(w, neurons.input(), dynamics.current_lag);
  w.call({"neurons", "step_responses", neuron_code, model.type},
         {define_layer(w, neurons, "ResponseLayer", model, fmt::to_string(dynamics.spike_lag)),
          w.read(neurons.input()), lagged, w.read(neurons.sent(), dynamics.spike_lag)});
}

}  // namespace

bool is_built_in(const Neurons& neurons) { return !model_header(neurons.dynamics()).empty(); }

void wire_neurons(Wiring& wiring, const Neurons& neurons) {
  if (const auto* cells = neurons.as<Cells>()) {
    wire_cells(wiring, *cells);
  } else {
    wire_responses(wiring, neurons);
  }
}

}  // namespace snn::c
