// What the parts of ranvier._core share. The package's Python classes wrap it, and lock its
// objects.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <utility>

#include "snn/array_view.hpp"

namespace snn::python {

namespace nb = nanobind;

/// Anything with DLPack or the buffer protocol, on any device.
using AnyArray = nb::ndarray<nb::ro>;
using Numpy = nb::ndarray<nb::numpy, float>;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

/// Throws InputError for a type or a device that Ranvier lacks.
ArrayView view_of(const AnyArray& array);
Numpy to_numpy(Array array);
nb::dict to_dict(Parameters arrays);

/// Calls `work` without the GIL.
template <class Work>
auto unlocked(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

/// Runs Python's signal handlers, and throws what they raise. The caller need not hold the GIL.
void check_signals();

void bind_specs(nb::module_& m);
void bind_data(nb::module_& m);
void bind_model(nb::module_& m);
void bind_playback(nb::module_& m);
void bind_network(nb::module_& m);
void bind_trainer(nb::module_& m);

}  // namespace snn::python
