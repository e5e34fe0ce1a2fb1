#include "graph/nodes/cells.hpp"

#include <cmath>

#include "neurons/cell.hpp"

#include "core/ops/reduce.hpp"

namespace snn {
namespace {

/// The spec of one channel, for which choose(field) is the position in each range, from 0 to 1.
template <class Choose>
NeuronSpec within_ranges(const NeuronSpec& whole, const Choose& choose) {
  NeuronSpec own = whole;
  own.upper_values.clear();
  for (const NeuronField& field : neuron_model(whole.model).fields) {
    const auto upper = whole.upper_values.find(std::string(field.key));
    if (upper == whole.upper_values.end()) continue;
    double& value = own.values.at(upper->first);
    const double position = choose(field);
    const double chosen = field.spread == Spread::logarithmic
                              ? value * std::pow(upper->second / value, position)
                              : std::lerp(value, upper->second, position);
    value = clamped(chosen, value, upper->second);
  }
  return own;
}

}  // namespace

Cells::Cells(Graph& graph, const std::vector<ValueId>& currents, const Design& design)
    : Neurons(graph, currents, design),
      snapshots_(graph.add_slot(Slot::Kind::scratch)),
      d_features_(graph.add_slot(Slot::Kind::scratch)) {
  const NeuronSpec whole = complete(design.spec);
  const auto neuron_parameters_at = [&](double position) {
    return derive_dynamics(within_ranges(whole, [&](const NeuronField&) { return position; }),
                           design.context)
        .neuron_parameters;
  };
  const std::vector<NeuronParameterSpec> lower = neuron_parameters_at(0);
  const std::vector<NeuronParameterSpec> upper = neuron_parameters_at(1);
  const auto chosen = [&](const NeuronOption& option) {
    return whole.options.contains(std::string(option.key)) && option.of(whole) != 0;
  };
  const Shape shape = graph[input()].shape;
  for (int k = 0; k < std::ssize(lower); ++k) {
    NeuronParameterSpec neuron_parameter = dynamics().neuron_parameters[k];
    const Bounds bounds = neuron_parameter.bounds;
    const bool varied = lower[k].value != upper[k].value || bounds == Bounds::each;
    if (varied && (bounds == Bounds::range || bounds == Bounds::unit_range)) {
      neuron_parameter.learned = true;
      neuron_parameter.lowest = static_cast<float>(lower[k].value);
      neuron_parameter.highest = static_cast<float>(upper[k].value);
    }
    const float range = neuron_parameter.highest - neuron_parameter.lowest;
    if (!varied && !neuron_parameter.learned) continue;
    int count = varied || chosen(per_channel) ? shape.channels : 1;
    if (chosen(per_neuron)) count = shape.size();
    const ParameterId id = graph.add_parameter(
        {.role = std::string(neuron_parameter.role),
         .shape = {count},
         .learned = neuron_parameter.learned,
         .lowest = neuron_parameter.lowest,
         .highest = neuron_parameter.highest,
         .learning_rate = whole.values.at("learning_rate"),
         .rate_factor = bounds == Bounds::unit_range ? range : neuron_parameter.rate_factor,
         .decays = false});
    if (count > shape.channels)
      graph[id].stored = [shape](Index i) { return stored_index(shape, static_cast<int>(i)); };
    stored_.push_back({k, id, count, graph[id].learned, graph[id].name()});
    learns = learns || graph[id].learned;
  }
  if (learns) d_neuron_parameters_ = graph.add_slot(Slot::Kind::scratch);
}

void Cells::initialize(Parameters& parameters, const Random& random) const {
  const NeuronSpec whole = complete(design().spec);
  int channels = 0;
  for (const Stored& own : stored_) channels = max(channels, own.count);
  for (int c = 0; c < channels; ++c) {
    std::uint64_t draw = 0;
    const NeuronSpec spec = within_ranges(whole, [&](const NeuronField& field) -> double {
      return field.spread == Spread::logarithmic ? 1 - c / max(channels - 1.0, 1.0)
                                                 : random.stream(c).uniform(draw++);
    });
    const std::vector<NeuronParameterSpec> neuron_parameters =
        derive_dynamics(spec, design().context).neuron_parameters;
    for (const Stored& own : stored_) {
      const NeuronParameterSpec& neuron_parameter = neuron_parameters[own.neuron_parameter];
      if (c < own.count)
        parameters.at(own.name).values[c] = static_cast<float>(neuron_parameter.value);
    }
  }
}

ops::Cells Cells::reading(Context& ctx, const Tensor& current) const {
  ops::Cells result{kernel(), {}, current, {}, nullptr};
  for (std::size_t k = 0; k < dynamics().neuron_parameters.size(); ++k) {
    result.neuron_parameters[k].fixed = static_cast<float>(dynamics().neuron_parameters[k].value);
  }
  for (const Stored& own : stored_)
    result.neuron_parameters[own.neuron_parameter] = {ctx.parameter(own.id), own.count};
  return result;
}

ops::Cells Cells::cells(Context& ctx, int first, int count) const {
  ops::Cells result = reading(ctx, ctx.value(input()).window(first, count));
  if (inputs.size() > 1) result.imag = ctx.value(inputs[1]).window(first, count);
  if (!ctx.backward_follows() || !ctx.requires_gradient(spikes())) return result;
  const int words = dynamics().state_words;
  const int taken = first + ceil_div(count, +ops::Cells::snapshot_steps);
  const Tensor snapshots = ctx.like(input(), snapshots_, DType::f32, taken * words);
  result.snapshots = static_cast<float*>(snapshots.window(first * words, 0).data);
  return result;
}

ops::CellForward Cells::forward_op(Context& ctx, int first, int count) const {
  return {cells(ctx, first, count),
          ctx.value(spikes()).window(first, count),
          sent() != spikes() ? ctx.value(sent()).window(first, count) : Tensor{},
          voltage(ctx).window(first, count),
          state(ctx).data,
          dynamics().fires() ? ctx.spike_count(spikes()) : nullptr};
}

ops::CellBackward Cells::backward_op(Context& ctx, const Incoming& incoming, int first,
                                     int count) const {
  return {cells(ctx, first, count),
          ctx.gradient(input()).window(first, count),
          inputs.size() > 1 ? ctx.gradient(inputs[1]).window(first, count) : Tensor{},
          d_neuron_parameters(ctx),
          incoming.latency,
          incoming.fused_backward,
          incoming.d_output,
          adjoint(ctx).data,
          d_rate(ctx),
          sent_voltage() ? ctx.gradient(*sent_voltage()).window(first, count) : Tensor{}};
}

void Cells::forward_steps(Context& ctx, int first, int count) const {
  ctx.run(forward_op(ctx, first, count));
}

void Cells::backward_steps(Context& ctx, const Incoming& incoming, int first, int count) const {
  ctx.run(backward_op(ctx, incoming, first, count));
}

Index Cells::neuron_parameter_floats(const Context& ctx) const {
  return Index{ctx.options().batch} * ctx.about(input()).shape.size();
}

float* Cells::d_neuron_parameters(Context& ctx) const {
  return ctx.memory<float>(d_neuron_parameters_,
                           std::ssize(dynamics().neuron_parameters) * neuron_parameter_floats(ctx));
}

void Cells::begin_backward(Context& ctx) const {
  if (d_neuron_parameters_ == SlotId::none) return;
  ctx.zero(d_neuron_parameters(ctx),
           dynamics().neuron_parameters.size() * neuron_parameter_floats(ctx) * sizeof(float));
}

void Cells::end_backward(Context& ctx) const {
  if (d_neuron_parameters_ == SlotId::none) return;
  ctx.on_side_stream(0, [&] {
    const int features = ctx.about(input()).shape.size();
    const float* parts = d_neuron_parameters(ctx);
    auto* d_features = ctx.memory<float>(d_features_, features);
    for (const Stored& own : stored_) {
      if (!own.learned) continue;
      float* gradient = ctx.gradient(own.id);  // The trace must see this too.
      if (parts == nullptr) continue;
      ctx.run(ops::SumRows{parts + own.neuron_parameter * neuron_parameter_floats(ctx),
                           ctx.options().batch, features, d_features});
      ctx.run(ops::SumRows{d_features, features / own.count, own.count, gradient});
    }
  });
}

}  // namespace snn
