#include "graph/nodes/learned_weights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "snn/error.hpp"

namespace snn {
namespace {

/// Describes the weights as users see them, and their place in [tap, in channel, out channel].
Parameter describe_weights(const WeightDesign& design, const Shape& in,
                           const ops::WeightLayout& layout) {
  const ConvDescriptor& w = design.descriptor;
  Parameter p{.role = design.prefix + "weight", .shape = {}};
  const Index outputs = layout.outputs;
  const Index inputs = layout.group_inputs;
  const Index taps = layout.taps;
  if (design.dense) {
    p.shape = {outputs, inputs};
    p.stored = [=](Index i) {
      return stored_index(in, static_cast<int>(i % inputs)) * outputs + i / inputs;
    };
  } else if (!w.y.transposed) {
    p.shape = {outputs, inputs, w.y.kernel, w.x.kernel};
    p.stored = [=](Index i) {
      return (i % taps * inputs + i / taps % inputs) * outputs + i / taps / inputs;
    };
  } else {
    const Index group_outputs = outputs / design.groups;
    p.shape = {w.in_channels, group_outputs, w.y.kernel, w.x.kernel};
    p.stored = [=](Index i) {
      const Index channel = i / taps / group_outputs;
      const Index output = channel / inputs * group_outputs + i / taps % group_outputs;
      return (i % taps * inputs + channel % inputs) * outputs + output;
    };
  }
  return p;
}

/// A random orthogonal matrix times `gain`: Gram-Schmidt on rows of normal numbers.
void fill_orthogonal(Array& matrix, const Random& random, double gain) {
  const Index size = matrix.shape[0];
  std::vector<double> rows(matrix.values.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] = std::sqrt(-2 * std::log(1.0 - random.uniform(2 * i))) *
              std::cos(2 * std::numbers::pi * random.uniform(2 * i + 1));
  }
  for (auto row = rows.begin(); row != rows.end(); row += size) {
    for (auto earlier = rows.begin(); earlier != row; earlier += size) {
      const double along = std::transform_reduce(row, row + size, earlier, 0.0);
      for (Index i = 0; i < size; ++i) row[i] -= along * earlier[i];
    }
    const double length = std::sqrt(std::transform_reduce(row, row + size, row, 0.0));
    for (Index i = 0; i < size; ++i) row[i] /= length;
  }
  std::ranges::transform(rows, matrix.values.begin(),
                         [&](double x) { return static_cast<float>(gain * x); });
}

}  // namespace

LearnedWeights::LearnedWeights(Graph& graph, const Shape& in, const WeightDesign& design,
                               const Dynamics& dynamics)
    : orthogonal_(design.orthogonal),
      zero_diagonal_(design.zero_diagonal),
      bits_(design.bits),
      chip_(dynamics.quantizer),
      masked_(dynamics.quantized() && !dynamics.truncates && bits_ == 0) {
  if (bits_ < 0 || bits_ > 8) {
    throw InputError(fmt::format("its weight_bits is {}; give 1 to 8, or 0 for no limit.", bits_));
  }
  quantizer_ = bits_ > 0 ? Quantizer::of_bits(bits_) : chip_;
  const ConvDescriptor& w = design.descriptor;
  const std::string& prefix = design.prefix;
  groups_ = design.groups;
  layout_ = {w.taps(), w.in_channels / groups_, w.out_channels, groups_ / w.groups};
  if (design.norm) {
    gain_ = graph.add_parameter({.role = prefix + "gain", .shape = {layout_.outputs}});
    gain_name_ = graph[gain_].name();
    norms_ = graph.add_slot(Slot::Kind::permanent);
  }

  about_ = describe_weights(design, in, layout_);
  if (dynamics.truncates && !design.norm) {
    about_.lowest = chip_.step * chip_.lowest;
    about_.highest = chip_.step * chip_.highest;
  }
  weight_ = graph.add_parameter(about_);
  about_ = graph[weight_];
  if (bits_ > 0) {
    step_ = graph.add_parameter(
        {.role = prefix + "weight_step", .shape = {1}, .learned = false, .statistic = true});
    squares_ = graph.add_slot(Slot::Kind::permanent);
  }

  const Index fan_in = about_.count() / about_.shape[0];
  initial_range_ = static_cast<float>(design.scale / std::sqrt(static_cast<double>(fan_in)));
}

ParameterId LearnedWeights::direct() const {
  return layout_.groups == 1 && gain_ == ParameterId::none ? weight_ : ParameterId::none;
}

void LearnedWeights::initialize(Parameters& parameters, const Random& random) const {
  Array& weights = parameters.at(about_.name());
  if (orthogonal_) {
    fill_orthogonal(weights, random, initial_range_ * std::sqrt(layout_.outputs));
  } else {
    fill_uniform(weights, random, -initial_range_, initial_range_);
  }
  for (Index n = 0; zero_diagonal_ && n < layout_.outputs; ++n)
    weights.values[n * layout_.outputs + n] = 0;
  if (gain_ == ParameterId::none) return;
  std::vector<float>& gains = parameters.at(gain_name_).values;
  for (Index i = 0; i < about_.count(); ++i) {
    gains[about_.stored(i) % layout_.outputs] += weights.values[i] * weights.values[i];
  }
  for (float& gain : gains) gain = std::sqrt(gain);
}

Quantizer LearnedWeights::quantizer(const Context& ctx) const {
  Quantizer result = quantizer_;
  result.fitted = ctx.parameter(step_);
  return result;
}

void LearnedWeights::prepare(Context& ctx) const {
  const bool normed = gain_ != ParameterId::none;
  if (normed)
    ctx.run(ops::WeightNorms{layout_, ctx.parameter(weight_),
                             ctx.memory<float>(norms_, layout_.outputs)});
  if (bits_ == 0) return;
  ops::SumSquares squares{ctx.parameter(normed ? gain_ : weight_),
                          normed ? layout_.outputs : about_.count(), nullptr};
  squares.parts = ctx.memory<float>(squares_, squares.tasks());
  ctx.run(squares);
  ctx.run(ops::FitStep{squares.parts, static_cast<int>(squares.tasks()),
                       static_cast<float>(about_.count()), bits_, chip_, !ctx.options().training,
                       ctx.parameter(step_)});
}

ops::CopyWeights LearnedWeights::copy_op(Context& ctx, ops::LowPrecisionCopy weight_copy) const {
  weight_copy.quantizer = quantizer(ctx);
  return {layout_,     ctx.parameter(weight_), ctx.parameter(gain_), ctx.memory<float>(norms_),
          weight_copy, zero_diagonal_};
}

void LearnedWeights::write(Context& ctx, ops::LowPrecisionCopy weight_copy) const {
  ctx.run(copy_op(ctx, weight_copy));
}

void LearnedWeights::resolve(Context& ctx, Parameters& parameters) const {
  const ops::CopyWeights op = copy_op(ctx, {});
  std::vector<float>& weights = parameters.at(about_.name()).values;
  for (Index i = 0; i < std::ssize(weights); ++i) {
    const Index stored = about_.stored(i);
    weights[i] = op.weight_copy.quantizer(
        op.weight(stored / layout_.outputs, static_cast<int>(stored % layout_.outputs)));
  }
  parameters.erase(gain_name_);
}

void LearnedWeights::mask(Context& ctx, float* d_weights) const {
  if (masked_ || zero_diagonal_) ctx.run(ops::MaskGradient{copy_op(ctx, {}), masked_, d_weights});
}

void LearnedWeights::learn(Context& ctx, float* d_weight_copy) const {
  mask(ctx, d_weight_copy);
  if (direct() != ParameterId::none) return;
  ctx.run(ops::CopyGradient{layout_, ctx.parameter(weight_), ctx.parameter(gain_),
                            ctx.memory<float>(norms_), d_weight_copy, ctx.gradient(weight_),
                            ctx.gradient(gain_)});
}

}  // namespace snn
