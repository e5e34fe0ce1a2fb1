#include "layers/plan.hpp"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "snn/error.hpp"

namespace snn {

Index Parameter::count() const {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies<>());
}

Plan::Plan(PlanOptions options, InputSpec input)
    : options_(std::move(options)), input_(std::move(input)) {}

ValueId Plan::add_value(const Shape& shape, DType type, const Lineage& lineage) {
  const double pixels = static_cast<double>(shape.height) * shape.width;
  const double rows = static_cast<double>(options_.steps) * options_.batch;
  if (pixels > 0x1p22 || pixels * shape.channels > 0x1p26) {
    throw InputError(
        fmt::format("{}x{}x{} neurons are too many; the limits are 2^26 neurons and "
                    "2^22 pixels.",
                    shape.channels, shape.height, shape.width));
  }
  if (rows * pixels > 0x1p30 || rows * shape.size() > 0x1p32) {
    throw InputError(fmt::format(
        "{} steps of {} samples of {} neurons are too many for one pass; the limits are 2^32 "
        "values and 2^30 pixels.\n  Use a smaller batch or fewer steps.",
        options_.steps, options_.batch, shape.size()));
  }
  const auto id = static_cast<ValueId>(values_.size());
  values_.push_back({.shape = shape,
                     .type = type,
                     .lineage = lineage,
                     .base = id,
                     .data = add_slot(Slot::Kind::scratch),
                     .gradient = add_slot(Slot::Kind::scratch)});
  return id;
}

InputSpec Plan::timing(ValueId id) const {
  const int factor = (*this)[id].lineage.time_factor;
  return {(*this)[id].shape, input_.dt_ms * factor, ceil_div(input_.steps, factor), input_.binning};
}

ValueId Plan::add_view(ValueId base) {
  const Value& of = (*this)[base];
  const Value view{.shape = of.shape,
                   .type = of.type,
                   .lineage = of.lineage,
                   .gain = of.gain,
                   .base = of.base,
                   .lag = of.lag,
                   .data = of.data,
                   .gradient = add_slot(Slot::Kind::scratch)};
  values_.push_back(view);
  return static_cast<ValueId>(values_.size() - 1);
}

ValueId Plan::add_delayed_view(ValueId base, int steps) {
  if (steps == 0) return base;
  const ValueId id = add_view(base);
  (*this)[id].lag += steps;
  extend_history(id, 0);
  return id;
}

void Plan::look_back(ValueId id, int steps) {
  if (!options_.carry_state || steps == 0) return;
  Value& value = (*this)[id];
  if (!options_.recomputing() || !value.source) {
    extend_history(id, steps);
    return;
  }
  // Every chunk's state is kept until the backward pass, and spikes are far smaller than currents.
  value.rebuilt = true;
  value.history = steps;
  extend_history(*value.source, steps);
}

void Plan::look_ahead(ValueId id, int steps) {
  if (!options_.recomputing() || steps == 0) return;
  (*this)[id].future = steps;
  (*this)[id].ahead = add_slot(Slot::Kind::adjoint);
}

void Plan::extend_history(ValueId id, int steps) {
  Value& base = (*this)[(*this)[id].base];
  base.history = most(base.history, (*this)[id].lag + steps);
  (*this)[base.data].kind = Slot::Kind::state;
}

void Plan::keep(ValueId id) {
  Slot& slot = (*this)[(*this)[id].data];
  if (slot.kind == Slot::Kind::scratch) slot.kind = Slot::Kind::permanent;
}

SlotId Plan::add_slot(Slot::Kind kind) {
  slots_.push_back({.kind = kind});
  return static_cast<SlotId>(slots_.size() - 1);
}

ParameterId Plan::add_parameter(Parameter parameter) {
  constexpr Index alignment = 64;
  parameter.offset = parameter_floats_;
  parameter_floats_ += ceil_div(parameter.count(), alignment) * alignment;
  parameters_.push_back(std::move(parameter));
  return static_cast<ParameterId>(parameters_.size() - 1);
}

}  // namespace snn
