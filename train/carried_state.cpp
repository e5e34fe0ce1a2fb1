#include "train/carried_state.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "snn/error.hpp"

namespace snn {
namespace {

/// The same numbers as a signal of one step.
ArrayView as_one_step(ArrayView rows, const CarriedState& state, std::string_view what) {
  if (rows.shape != state.shape() || rows.element != Element::f32) {
    throw InputError(fmt::format(
        "{} has shape [{}]; give float32 of shape [{}].\n  It must come from the same network, "
        "with as many samples.",
        what, fmt::join(rows.shape, ", "), fmt::join(state.shape(), ", ")));
  }
  rows.shape.insert(rows.shape.begin(), 1);
  if (!rows.strides.empty()) rows.strides.insert(rows.strides.begin(), 0);
  return rows;
}

/// Calls copy(a tensor, its columns of `rows` as a signal).
template <class Copy>
void for_each_tensor(const CarriedState& state, ops::Strided rows, const Copy& copy) {
  for (const Tensor& tensor : state.tensors) {
    rows.step_stride = tensor.features * rows.axes.strides[0];
    copy(tensor, rows);
    rows.data = static_cast<float*>(rows.data) + tensor.steps * rows.step_stride;
  }
}

}  // namespace

std::vector<std::int64_t> CarriedState::shape() const {
  Index columns = 0;
  for (const Tensor& tensor : tensors) columns += Index{tensor.steps} * tensor.features;
  return {batch, columns};
}

void CarriedState::read(const ArrayView& from, std::string_view what, ViewPort& port,
                        Backend& backend) const {
  const ArrayView signal = as_one_step(from, *this, what);
  if (tensors.empty()) return;
  port.read(signal, ViewPort::Kind::signal, [&](const ops::Strided& rows) {
    for_each_tensor(*this, rows, [&](const Tensor& tensor, const ops::Strided& own) {
      backend.run(ops::Import{own, Shape{tensor.features}, tensor});
    });
  });
}

void CarriedState::write(const ArrayView& to, std::string_view what, ViewPort& port,
                         Backend& backend) const {
  const ArrayView signal = as_one_step(to, *this, what);
  if (tensors.empty()) return;
  port.write(signal, ViewPort::Kind::signal, [&](const ops::Strided& rows) {
    for_each_tensor(*this, rows, [&](const Tensor& tensor, const ops::Strided& own) {
      backend.run(ops::Export{tensor, Shape{tensor.features}, own});
    });
  });
}

}  // namespace snn
