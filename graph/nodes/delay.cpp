#include "graph/nodes/delay.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/spec.hpp"
#include "snn/error.hpp"

namespace snn {

Delay::Delay(Plan& plan, ValueId input, const std::string& layer, DelaySpec spec, bool frozen)
    : input_(input),
      spec_(std::move(spec)),
      learned_(spec_.learn && !frozen),
      parts_(plan.add_slot(Slot::Kind::scratch)) {
  const Value in = plan[input];
  const int channels = in.shape.channels;
  const auto given = static_cast<int>(spec_.initial_ms.size());
  if (given > 1 && given != channels) {
    throw InputError(fmt::format(
        "it has {} initial delays for {} channels.\n  Give one for all, or one for each.", given,
        channels));
  }
  double longest_ms = spec_.learn || given == 0 ? spec_.max_ms : 0;
  for (const double ms : spec_.initial_ms) {
    if (ms < 0 || (spec_.learn && ms > spec_.max_ms)) {
      throw InputError(fmt::format("an initial delay is {} ms; it must be from 0 to max_ms, {}.",
                                   ms, spec_.max_ms));
    }
    longest_ms = max(longest_ms, ms);
  }
  // A delay of exactly n steps must not be floored to n - 1 because of its rounding to a float.
  const double dt_ms = plan.timing(input).dt_ms;
  delays_ = {nullptr, channels, static_cast<float>((1 + 3e-7) / dt_ms),
             whole_steps(longest_ms, dt_ms)};
  ms_ = plan.add_parameter({.layer = layer,
                            .role = "delay",
                            .shape = {channels},
                            .learned = learned_,
                            .lowest = 0,
                            .highest = static_cast<float>(spec_.max_ms)});
  name_ = plan[ms_].name();

  ValueInfo info = in.info;
  info.requires_gradient = info.requires_gradient || learned_;
  set_output(plan.add_value(in.shape, in.type, info));
  plan[output()].gain = in.gain;
  plan.look_back(input, delays_.longest);
  plan.look_ahead(output(), delays_.longest);
  if (plan.options().training && learned_) plan.look_back(output(), 1);
}

void Delay::initialize(Parameters& parameters, const Random& random) const {
  Array& ms = parameters.at(name_);
  const std::vector<double>& given = spec_.initial_ms;
  fill_uniform(ms, random, 0, static_cast<float>(min(spec_.max_ms, 1.0)));
  for (std::size_t i = 0; i < ms.values.size() && !given.empty(); ++i) {
    ms.values[i] = static_cast<float>(given[i % given.size()]);
  }
}

ops::Delays Delay::delays(const Pass& pass) const {
  ops::Delays result = delays_;
  result.ms = pass.parameter(ms_);
  return result;
}

void Delay::resolve(Pass& pass, Parameters& parameters) const {
  std::vector<float>& steps = parameters.at(name_).values;
  for (int c = 0; c < delays_.channels; ++c) steps[c] = static_cast<float>(delays(pass).steps(c));
}

void Delay::forward(Pass& pass) const {
  pass.run(ops::Shift{delays(pass), -1, pass.value(input_), pass.value(output())});
}

void Delay::backward(Pass& pass) const {
  const Tensor d_output = pass.gradient(output());
  if (pass.requires_gradient(input_)) {
    pass.run(ops::Shift{delays(pass), 1, pass.gradient_ahead(output()), pass.gradient(input_)});
  }
  if (!learned_) return;
  const int rows = d_output.batch * (d_output.features / delays_.channels);
  auto* parts = pass.memory<float>(parts_, Index{rows} * delays_.channels);
  pass.run(ops::DelayGradient{pass.value(output()), d_output, parts});
  pass.run(ops::SumRows{parts, rows, delays_.channels, pass.gradient(ms_)});
}

}  // namespace snn
