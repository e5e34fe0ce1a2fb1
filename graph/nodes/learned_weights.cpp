#include "graph/nodes/learned_weights.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/spec.hpp"
#include "graph/geometry.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// Describes the weights as users see them, and their place in [tap, in channel, out channel].
Parameter describe_weights(const LayerSpec& spec, const Shape& in, const ConvDescriptor& w,
                           const ops::WeightLayout& layout) {
  Parameter p{.layer = spec.name, .role = "weight", .shape = {}, .learned = !spec.frozen};
  const Index outputs = layout.outputs;
  const Index inputs = layout.group_inputs;
  const Index taps = layout.taps;
  if (is_dense(spec.type)) {
    p.shape = {outputs, inputs};
    p.stored = [=](Index i) {
      return stored_index(in, static_cast<int>(i % inputs)) * outputs + i / inputs;
    };
  } else if (spec.type == LayerType::conv) {
    p.shape = {outputs, inputs, w.y.kernel, w.x.kernel};
    p.stored = [=](Index i) {
      return (i % taps * inputs + i / taps % inputs) * outputs + i / taps / inputs;
    };
  } else {
    const Index group_outputs = outputs / layout.groups;
    p.shape = {w.in_channels, group_outputs, w.y.kernel, w.x.kernel};
    p.stored = [=](Index i) {
      const Index channel = i / taps / group_outputs;
      const Index output = channel / inputs * group_outputs + i / taps % group_outputs;
      return (i % taps * inputs + channel % inputs) * outputs + output;
    };
  }
  return p;
}

}  // namespace

LearnedWeights::LearnedWeights(Plan& plan, const Shape& in, const LayerSpec& spec,
                               const Dynamics& dynamics, const std::string& prefix)
    : bits_(spec.weight_bits.value_or(0)),
      chip_(dynamics.quantizer),
      masked_(dynamics.quantized() && !dynamics.truncates && bits_ == 0) {
  if (bits_ < 0 || bits_ > 8) {
    throw InputError(fmt::format("its weight_bits is {}; give 1 to 8, or 0 for no limit.", bits_));
  }
  quantizer_ = bits_ > 0 ? Quantizer::of_bits(bits_) : chip_;
  const ConvDescriptor descriptor = descriptor_of(spec, in);
  const int groups = is_dense(spec.type) ? 1 : spec.groups;
  layout_ = {descriptor.taps(), descriptor.in_channels / groups, descriptor.out_channels, groups};
  if (spec.weight_norm) {
    gain_ = plan.add_parameter({.layer = spec.name,
                                .role = prefix + "gain",
                                .shape = {layout_.outputs},
                                .learned = !spec.frozen});
    gain_name_ = plan[gain_].name();
    norms_ = plan.add_slot(Slot::Kind::permanent);
  }

  about_ = describe_weights(spec, in, descriptor, layout_);
  about_.role = prefix + about_.role;
  if (dynamics.truncates && !spec.weight_norm) {
    about_.lowest = chip_.step * chip_.lowest;
    about_.highest = chip_.step * chip_.highest;
  }
  weight_ = plan.add_parameter(about_);
  if (bits_ > 0) {
    step_ = plan.add_parameter({.layer = spec.name,
                                .role = prefix + "weight_step",
                                .shape = {1},
                                .learned = false,
                                .statistic = true});
    squares_ = plan.add_slot(Slot::Kind::permanent);
  }

  const Index fan_in = about_.count() / about_.shape[0];
  const double scale = spec.weight_scale.value_or(is_dense(spec.type) ? dynamics.dense_weight_scale
                                                                      : dynamics.conv_weight_scale);
  initial_range_ = static_cast<float>(scale / std::sqrt(static_cast<double>(fan_in)));
}

ParameterId LearnedWeights::direct() const {
  return layout_.groups == 1 && gain_ == ParameterId::none ? weight_ : ParameterId::none;
}

void LearnedWeights::initialize(Parameters& parameters, const Random& random) const {
  Array& weights = parameters.at(about_.name());
  fill_uniform(weights, random, -initial_range_, initial_range_);
  if (gain_ == ParameterId::none) return;
  std::vector<float>& gains = parameters.at(gain_name_).values;
  for (Index i = 0; i < about_.count(); ++i) {
    gains[about_.stored(i) % layout_.outputs] += weights.values[i] * weights.values[i];
  }
  for (float& gain : gains) gain = std::sqrt(gain);
}

Quantizer LearnedWeights::quantizer(const Pass& pass) const {
  Quantizer result = quantizer_;
  result.fitted = pass.parameter(step_);
  return result;
}

void LearnedWeights::prepare(Pass& pass) const {
  const bool normed = gain_ != ParameterId::none;
  if (normed)
    pass.run(ops::WeightNorms{layout_, pass.parameter(weight_),
                              pass.memory<float>(norms_, layout_.outputs)});
  if (bits_ == 0) return;
  ops::SumSquares squares{pass.parameter(normed ? gain_ : weight_),
                          normed ? layout_.outputs : about_.count(), nullptr};
  squares.parts = pass.memory<float>(squares_, squares.tasks());
  pass.run(squares);
  pass.run(ops::FitStep{squares.parts, static_cast<int>(squares.tasks()),
                        static_cast<float>(about_.count()), bits_, chip_, !pass.options().training,
                        pass.parameter(step_)});
}

ops::CopyWeights LearnedWeights::copy_op(Pass& pass, ops::LowPrecisionCopy weight_copy) const {
  weight_copy.quantizer = quantizer(pass);
  return {layout_, pass.parameter(weight_), pass.parameter(gain_), pass.memory<float>(norms_),
          weight_copy};
}

void LearnedWeights::write(Pass& pass, ops::LowPrecisionCopy weight_copy) const {
  pass.run(copy_op(pass, weight_copy));
}

void LearnedWeights::resolve(Pass& pass, Parameters& parameters) const {
  const ops::CopyWeights op = copy_op(pass, {});
  std::vector<float>& weights = parameters.at(about_.name()).values;
  for (Index i = 0; i < std::ssize(weights); ++i) {
    const Index stored = about_.stored(i);
    weights[i] = op.weight_copy.quantizer(
        op.weight(stored / layout_.outputs, static_cast<int>(stored % layout_.outputs)));
  }
  parameters.erase(gain_name_);
}

void LearnedWeights::mask(Pass& pass, float* d_weights) const {
  if (masked_) pass.run(ops::MaskClamped{copy_op(pass, {}), d_weights});
}

void LearnedWeights::learn(Pass& pass, float* d_weight_copy) const {
  mask(pass, d_weight_copy);
  if (direct() != ParameterId::none) return;
  pass.run(ops::CopyGradient{layout_, pass.parameter(weight_), pass.parameter(gain_),
                             pass.memory<float>(norms_), d_weight_copy, pass.gradient(weight_),
                             pass.gradient(gain_)});
}

}  // namespace snn
