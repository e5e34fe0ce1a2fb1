#include "graph/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/backend.hpp"
#include "snn/error.hpp"

namespace snn {

Index Parameter::count() const {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies<>());
}

std::string Layer::about(const std::string& problem) const {
  return fmt::format("{}{}layer \"{}\": {}", origin, origin.empty() ? "" : ": ", summary.name,
                     problem);
}

Graph::Graph(InputSpec spec, GraphOptions chosen)
    : input_spec(std::move(spec)), options(std::move(chosen)) {
  const bool numbers = options.real_input || input_spec.sum_events || input_spec.takes_numbers();
  input = output = add_value({input_spec.shape, numbers ? DType::f32 : DType::bits});
}

ValueId Graph::add_value(Signal signal) {
  const Shape& shape = signal.shape;
  const double pixels = static_cast<double>(shape.height) * shape.width;
  if (pixels > 0x1p22 || pixels * shape.channels > 0x1p26) {
    throw InputError(
        fmt::format("{}x{}x{} neurons are too many; the limits are 2^26 neurons and "
                    "2^22 pixels.",
                    shape.channels, shape.height, shape.width));
  }
  const auto id = static_cast<ValueId>(values_.size());
  values_.push_back({signal, id, 0, add_slot(Slot::Kind::scratch), add_slot(Slot::Kind::scratch)});
  return id;
}

InputSpec Graph::timing(ValueId id) const {
  const int factor = (*this)[id].time_factor;
  return {(*this)[id].shape, input_spec.dt_ms * factor, ceil_div(input_spec.steps, factor),
          input_spec.binning};
}

ValueId Graph::add_view(ValueId base) {
  const Value& of = (*this)[base];
  const Value view{static_cast<const Signal&>(of), of.base, of.lag, of.data,
                   add_slot(Slot::Kind::scratch)};
  values_.push_back(view);
  return static_cast<ValueId>(values_.size() - 1);
}

ValueId Graph::add_delayed_view(ValueId base, int steps) {
  if (steps == 0) return base;
  const ValueId id = add_view(base);
  (*this)[id].lag += steps;
  extend_history(id, 0);
  return id;
}

void Graph::look_back(ValueId id, int steps) {
  if (!options.carry_state || steps == 0) return;
  Value& value = (*this)[id];
  if (!options.recomputing() || !value.source || !options.optimize) {
    extend_history(id, steps);
    return;
  }
  // Every chunk's state is kept until the backward pass, and spikes are far smaller than currents.
  value.rebuilt = true;
  value.history = steps;
  extend_history(*value.source, steps);
}

void Graph::look_ahead(ValueId id, int steps) {
  if (!options.recomputing() || steps == 0) return;
  (*this)[id].future = steps;
  (*this)[id].ahead = add_slot(Slot::Kind::adjoint);
}

void Graph::extend_history(ValueId id, int steps) {
  Value& base = (*this)[(*this)[id].base];
  base.history = max(base.history, (*this)[id].lag + steps);
  (*this)[base.data].kind = Slot::Kind::state;
}

void Graph::keep(ValueId id) {
  Slot& slot = (*this)[(*this)[id].data];
  if (slot.kind == Slot::Kind::scratch) slot.kind = Slot::Kind::permanent;
}

void Graph::set_type(ValueId id, DType type) {
  for (Value& value : values_) {
    if (value.base == id) value.type = type;
  }
}

SlotId Graph::add_slot(Slot::Kind kind) {
  slots_.push_back({.kind = kind});
  return static_cast<SlotId>(slots_.size() - 1);
}

ParameterId Graph::add_parameter(Parameter parameter) {
  constexpr Index alignment = 64;
  parameter.layer = layers.back().summary.name;
  parameter.learned = parameter.learned && !layers.back().frozen;
  parameter.offset = parameter_floats_;
  parameter_floats_ += ceil_div(parameter.count(), alignment) * alignment;
  parameters_.push_back(std::move(parameter));
  return static_cast<ParameterId>(parameters_.size() - 1);
}

int Graph::next_side_stream() { return side_streams_++ % (Backend::side_streams - 1) + 1; }

int Graph::time_factor() const {
  int factor = 1;
  for (const Value& value : values_) factor = std::lcm(factor, value.time_factor);
  return factor;
}

Tensor Graph::planned(ValueId id) const {
  const Value& value = (*this)[id];
  return {nullptr, value.type, ceil_div(options.chunk, value.time_factor), options.batch,
          value.shape.size()};
}

const Node* Graph::reader(ValueId id) const {
  for (const auto& node : nodes) {
    if (std::ranges::find(node->inputs, id) != node->inputs.end()) return node.get();
  }
  return nullptr;
}

const Node* Graph::writer(ValueId id) const {
  for (const auto& node : nodes) {
    if (std::ranges::find(node->outputs, id) != node->outputs.end()) return node.get();
  }
  return nullptr;
}

std::pair<std::size_t, std::size_t> Graph::nodes_of(const Layer& layer) const {
  const auto own = [&](const auto& node) { return node->layer == &layer - layers.data(); };
  const auto first = std::ranges::find_if(nodes, own);
  return {first - nodes.begin(), std::find_if_not(first, nodes.end(), own) - nodes.begin()};
}

Parameters Graph::initial_parameters(std::uint64_t seed) const {
  Parameters arrays;
  for (const Parameter& p : parameters_)
    arrays[p.name()] = {p.shape, std::vector<float>(p.count(), p.initial)};
  const Random random(seed, Purpose::parameters);
  for (const auto& node : nodes) node->initialize(arrays, random.stream(node->random_stream));
  return arrays;
}

}  // namespace snn
