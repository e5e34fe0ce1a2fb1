// The module itself: errors, arrays and devices.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <array>
#include <cstring>
#include <memory>

#include "binding.hpp"
#include "snn/device.hpp"
#include "snn/error.hpp"
#include "snn/version.hpp"

namespace snn::python {
namespace {

Element element_of(nb::dlpack::dtype type) {
  using Code = nb::dlpack::dtype_code;
  struct Known {
    Code code;
    std::uint8_t bits;
    Element element;
  };
  constexpr std::array<Known, 10> known{{{Code::Float, 32, Element::f32},
                                         {Code::Float, 64, Element::f64},
                                         {Code::Float, 16, Element::f16},
                                         {Code::Bfloat, 16, Element::bf16},
                                         {Code::Bool, 8, Element::boolean},
                                         {Code::UInt, 8, Element::u8},
                                         {Code::Int, 8, Element::i8},
                                         {Code::Int, 16, Element::i16},
                                         {Code::Int, 32, Element::i32},
                                         {Code::Int, 64, Element::i64}}};
  for (const Known& k : known) {
    if (static_cast<Code>(type.code) == k.code && type.bits == k.bits && type.lanes == 1)
      return k.element;
  }
  throw InputError(
      "an array has a type that Ranvier cannot read.\n  Give floats, booleans, signed integers or "
      "uint8.");
}

/// A message may quote a file's bytes, which need not be UTF-8.
void raise(const char* type, const Error& error) {
  const auto length = static_cast<Py_ssize_t>(std::strlen(error.what()));
  const nb::object text = nb::steal(PyUnicode_DecodeUTF8(error.what(), length, "replace"));
  PyErr_SetObject(nb::module_::import_("ranvier._errors").attr(type).ptr(), text.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const DeviceError& error) {
    raise("DeviceError", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

void* as_stream(std::uintptr_t handle) {
  return reinterpret_cast<void*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

ArrayView view_of(const AnyArray& array) {
  const int place = array.device_type();
  const bool on_gpu = place == nb::device::cuda::value || place == nb::device::cuda_managed::value;
  if (!on_gpu && place != nb::device::cpu::value && place != nb::device::cuda_host::value)
    throw InputError("an array is neither on the host nor on an NVIDIA GPU.");
  return {const_cast<void*>(array.data()),
          element_of(array.dtype()),
          {array.shape_ptr(), array.shape_ptr() + array.ndim()},
          {array.stride_ptr(), array.stride_ptr() + array.ndim()},
          on_gpu ? array.device_id() : -1};
}

Numpy to_numpy(Array array) {
  const std::vector<std::size_t> shape(array.shape.begin(), array.shape.end());
  auto* values = new std::vector<float>(std::move(array.values));
  const nb::capsule owner(values,
                          [](void* p) noexcept { delete static_cast<decltype(values)>(p); });
  return {values->data(), shape.size(), shape.data(), owner};
}

nb::dict to_dict(Parameters arrays) {
  nb::dict result;
  for (auto& [name, array] : arrays) result[name.c_str()] = to_numpy(std::move(array));
  return result;
}

void check_signals() {
  const nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace snn::python

// NOLINTNEXTLINE(readability-identifier-naming,performance-unnecessary-value-param)
NB_MODULE(_core, m) {
  using namespace snn;
  using namespace snn::python;
  nb::set_leak_warnings(false);  // They blame us for what other libraries keep alive at exit.
  nb::register_exception_translator(translate);
  m.def("version", version);
  m.def("describe_installation", describe_installation, Unlocked());
  nb::class_<Device>(m, "Device")
      .def(nb::init<std::string_view>(), Unlocked())
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("gpu", &Device::gpu)
      .def("wait_for", [](const Device& d, std::uintptr_t s) { d.wait_for(as_stream(s)); })
      .def("hand_to", [](const Device& d, std::uintptr_t s) { d.hand_to(as_stream(s)); });
  bind_specs(m);
  bind_data(m);
  bind_model(m);
  bind_playback(m);
  bind_network(m);
  bind_trainer(m);
}
