#include "graph/nodes/junctions.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

namespace snn {

Fork::Fork(Plan& plan, ValueId input, int readers) {
  set_output(input);
  for (int i = 0; i < readers; ++i) views_.push_back(plan.add_view(input));
}

void Fork::backward(Pass& pass) const {
  const Tensor total = pass.gradient(output());
  for (std::size_t i = 1; i < views_.size(); ++i) {
    pass.run(ops::Sum{i == 1 ? pass.gradient(views_[0]) : total, pass.gradient(views_[i]), total});
  }
}

Join::Join(Plan& plan, ValueId first, ValueId second, bool concatenate)
    : first_(first), second_(second), concatenate_(concatenate) {
  const Value a = plan[first];
  const Value b = plan[second];
  Shape shape = b.shape;
  if (concatenate) shape.channels = a.shape.channels;
  if (shape != a.shape) {
    throw InputError(fmt::format(
        "its inputs have the shapes {} and {}.\n  {}", to_string(a.shape), to_string(b.shape),
        concatenate ? "They must have the same height and width; flatten them otherwise."
                    : "They must be the same."));
  }
  if (a.info.time_factor != b.info.time_factor) {
    throw InputError(
        fmt::format("the steps of its inputs are {} and {} ms long.\n  Decimate both alike.",
                    plan.timing(first).dt_ms, plan.timing(second).dt_ms));
  }
  if (concatenate) shape.channels += b.shape.channels;
  ValueInfo info = a.info;
  info.requires_gradient = a.info.requires_gradient || b.info.requires_gradient;
  info.filtered = a.info.filtered && b.info.filtered;
  const bool bits =
      concatenate && a.type == DType::bits && b.type == DType::bits && a.gain == b.gain;
  set_output(plan.add_value(shape, bits ? DType::bits : DType::f32, info));
  if (bits) plan[output()].gain = a.gain;
}

void Join::forward(Pass& pass) const {
  if (concatenate_) {
    pass.run(ops::Concat{pass.value(first_), pass.value(second_), pass.about(first_).shape.channels,
                         pass.about(second_).shape.channels, pass.value(output())});
  } else {
    pass.run(ops::Sum{pass.value(first_), pass.value(second_), pass.value(output())});
  }
}

void Join::backward(Pass& pass) const {
  int offset = 0;
  for (const ValueId input : {first_, second_}) {
    const int channels = pass.about(input).shape.channels;
    if (pass.requires_gradient(input)) {
      pass.run(ops::Slice{pass.gradient(output()), pass.about(output()).shape.channels, offset,
                          channels, pass.gradient(input)});
    }
    if (concatenate_) offset += channels;
  }
}

}  // namespace snn
