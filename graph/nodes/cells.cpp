#include "graph/nodes/cells.hpp"

#include <cmath>

#include "neurons/cell.hpp"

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

Cells::Cells(Plan& plan, ValueId real, std::optional<ValueId> imag, const Design& design)
    : Neurons(plan, plan[real], design),
      real_(real),
      imag_(imag),
      snapshots_(plan.add_slot(Slot::Kind::scratch)),
      d_features_(plan.add_slot(Slot::Kind::scratch)) {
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
  const Shape shape = plan[real].shape;
  for (int k = 0; k < std::ssize(lower); ++k) {
    const NeuronParameterSpec& neuron_parameter = dynamics().neuron_parameters[k];
    const bool varied = lower[k].value != upper[k].value;
    if (!varied && !neuron_parameter.learned) continue;
    int count = varied || chosen(per_channel) ? shape.channels : 1;
    if (chosen(per_neuron)) count = shape.size();
    const bool learned = neuron_parameter.learned && !design.frozen;
    const ParameterId id = plan.add_parameter({.layer = design.layer,
                                               .role = std::string(neuron_parameter.role),
                                               .shape = {count},
                                               .learned = learned,
                                               .lowest = neuron_parameter.lowest,
                                               .highest = neuron_parameter.highest,
                                               .learning_rate = whole.values.at("learning_rate"),
                                               .decays = false});
    if (count > shape.channels)
      plan[id].stored = [shape](Index i) { return stored_index(shape, static_cast<int>(i)); };
    stored_.push_back({k, id, count, learned});
    if (learned && d_neuron_parameters_ == SlotId::none)
      d_neuron_parameters_ = plan.add_slot(Slot::Kind::scratch);
  }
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
        parameters.at(design().layer + "/" + std::string(neuron_parameter.role)).values[c] =
            static_cast<float>(neuron_parameter.value);
    }
  }
}

ops::Cells Cells::cells(Pass& pass, int first, int count) const {
  ops::Cells result{kernel(),
                    {},
                    pass.value(real_).window(first, count),
                    imag_ ? pass.value(*imag_).window(first, count) : Tensor{},
                    nullptr};
  for (std::size_t k = 0; k < dynamics().neuron_parameters.size(); ++k) {
    result.neuron_parameters[k].fixed = static_cast<float>(dynamics().neuron_parameters[k].value);
  }
  for (const Stored& own : stored_)
    result.neuron_parameters[own.neuron_parameter] = {pass.parameter(own.id), own.count};
  if (!pass.backward_follows() || !pass.requires_gradient(spikes())) return result;
  const int words = dynamics().state_words;
  const int taken = first + ceil_div(count, +ops::Cells::snapshot_steps);
  const Tensor snapshots = pass.like(real_, snapshots_, DType::f32, taken * words);
  result.snapshots = static_cast<float*>(snapshots.window(first * words, 0).data);
  return result;
}

ops::CellForward Cells::forward_op(Pass& pass, int first, int count) const {
  return {cells(pass, first, count),
          pass.value(spikes()).window(first, count),
          sent() != spikes() ? pass.value(sent()).window(first, count) : Tensor{},
          voltage(pass).window(first, count),
          state(pass).data,
          dynamics().fires() ? pass.spike_count(spikes()) : nullptr};
}

ops::CellBackward Cells::backward_op(Pass& pass, const Incoming& incoming, int first,
                                     int count) const {
  return {cells(pass, first, count),
          pass.gradient(real_).window(first, count),
          imag_ ? pass.gradient(*imag_).window(first, count) : Tensor{},
          d_neuron_parameters(pass),
          incoming.latency,
          incoming.fused_backward,
          incoming.d_output,
          adjoint(pass).data,
          d_rate(pass)};
}

void Cells::forward_steps(Pass& pass, int first, int count) const {
  pass.run(forward_op(pass, first, count));
}

void Cells::backward_steps(Pass& pass, const Incoming& incoming, int first, int count) const {
  pass.run(backward_op(pass, incoming, first, count));
}

Index Cells::neuron_parameter_floats(const Pass& pass) const {
  return Index{pass.options().batch} * pass.about(real_).shape.size();
}

float* Cells::d_neuron_parameters(Pass& pass) const {
  return pass.memory<float>(d_neuron_parameters_, std::ssize(dynamics().neuron_parameters) *
                                                      neuron_parameter_floats(pass));
}

void Cells::begin_backward(Pass& pass) const {
  if (d_neuron_parameters_ == SlotId::none) return;
  pass.zero(d_neuron_parameters(pass),
            dynamics().neuron_parameters.size() * neuron_parameter_floats(pass) * sizeof(float));
}

void Cells::end_backward(Pass& pass) const {
  if (d_neuron_parameters_ == SlotId::none) return;
  pass.on_side_stream(0, [&] {
    const int features = pass.about(real_).shape.size();
    const float* parts = d_neuron_parameters(pass);
    auto* d_features = pass.memory<float>(d_features_, features);
    for (const Stored& own : stored_) {
      if (!own.learned) continue;
      float* gradient = pass.gradient(own.id);  // The trace must see this too.
      if (parts == nullptr) continue;
      pass.run(ops::SumRows{parts + own.neuron_parameter * neuron_parameter_floats(pass),
                            pass.options().batch, features, d_features});
      pass.run(ops::SumRows{d_features, features / own.count, own.count, gradient});
    }
  });
}

}  // namespace snn
