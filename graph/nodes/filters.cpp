#include "graph/nodes/filters.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "snn/error.hpp"

namespace snn {

Filters::Filters(Plan& plan, ValueId input, const std::string& layer, Design design, bool frozen)
    : input_(input),
      design_(std::move(design)),
      learned_(!frozen),
      parts_(plan.add_slot(Slot::Kind::scratch)) {
  const Value in = plan[input];
  if (design_.filters < 1 || design_.length < 1 || design_.length > plan.timing(input).steps ||
      Index{design_.filters} * max(in.shape.size(), design_.length) > (1 << 26)) {
    throw InputError(
        fmt::format("it has {} filters of {} steps.\n  Give at least one filter, from one step to "
                    "a sample's {} "
                    "steps long, and at most 2^26 outputs.",
                    design_.filters, design_.length, plan.timing(input).steps));
  }
  kernel_ = plan.add_parameter({.layer = layer,
                                .role = "kernel",
                                .shape = {design_.filters, design_.length},
                                .learned = learned_});
  name_ = plan[kernel_].name();
  Shape shape = in.shape;
  shape.channels *= design_.filters;
  set_output(plan.add_value(shape, DType::f32,
                            {.requires_gradient = in.info.requires_gradient || learned_,
                             .filtered = true,
                             .time_factor = in.info.time_factor}));
  plan.look_back(input, design_.length - 1);
  plan.look_ahead(output(), design_.length - 1);
}

void Filters::initialize(Parameters& parameters, const Random& random) const {
  Array& kernel = parameters.at(name_);
  const auto range = static_cast<float>(design_.scale / std::sqrt(design_.length));
  fill_uniform(kernel, random, -range, range);
  if (!design_.initial.empty()) kernel.values = design_.initial;
}

void Filters::forward(Pass& pass) const {
  pass.run(ops::FilterForward{bank(pass), pass.value(input_), pass.value(output())});
}

void Filters::backward(Pass& pass) const {
  const Tensor d_output = pass.gradient(output());
  if (pass.requires_gradient(input_)) {
    pass.run(ops::FilterBackward{bank(pass), pass.gradient_ahead(output()), pass.gradient(input_)});
  }
  if (!learned_) return;
  const Index taps = Index{design_.filters} * design_.length;
  auto* parts = pass.memory<float>(parts_, d_output.steps * taps);
  pass.run(ops::FilterGradient{bank(pass), pass.value(input_), d_output, parts});
  pass.run(ops::SumRows{parts, d_output.steps, taps, pass.gradient(kernel_)});
}

}  // namespace snn
