#include "graph/nodes/decimation.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

namespace snn {

Decimation::Decimation(Plan& plan, ValueId input, int factor) : input_(input), factor_(factor) {
  if (factor < 1 || factor > plan.timing(input).steps) {
    throw InputError(fmt::format("its factor is {}; give 1 to {}, the steps of a sample.", factor,
                                 plan.timing(input).steps));
  }
  const Value in = plan[input];
  ValueInfo info = in.info;
  info.time_factor *= factor;
  set_output(plan.add_value(in.shape, DType::f32, info));
}

void Decimation::forward(Pass& pass) const {
  pass.run(ops::Decimate{factor_, pass.value(input_), pass.value(output())});
}

void Decimation::backward(Pass& pass) const {
  pass.run(ops::Repeat{factor_, pass.gradient(output()), pass.gradient(input_)});
}

}  // namespace snn
