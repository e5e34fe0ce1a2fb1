// Models and their playback.
#include "snn/model.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"
#include "snn/exchange.hpp"
#include "snn/playback.hpp"
#include "snn/simulator.hpp"

namespace snn::python {
namespace {

namespace fs = std::filesystem;
using Frames = nb::ndarray<const float, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

/// The arrays are the model's own.
nb::dict views_of(nb::pointer_and_handle<Model> model) {
  nb::dict result;
  for (auto& [name, array] : model.p->parameters) {
    const std::vector<std::size_t> shape(array.shape.begin(), array.shape.end());
    result[name.c_str()] = Numpy(array.values.data(), shape.size(), shape.data(), model.h);
  }
  return result;
}

template <class Enum>
std::optional<Enum> chosen(std::optional<int> position) {
  if (!position) return {};
  return static_cast<Enum>(*position);
}

/// `frames` is [batch, steps, features].
void advance_frames(Simulator& simulator, const Frames& frames) {
  std::vector<Array> arrays(frames.shape(0));
  const float* next = frames.data();
  for (Array& array : arrays) {
    array.values.assign(next, next + frames.size() / arrays.size());
    next += array.values.size();
  }
  unlocked([&] { simulator.advance_frames(arrays); });
}

void bind_simulator(nb::module_& m) {
  const nb::class_<Simulator::State> state(m, "State",
                                           "What a Simulator carries from call to call.");
  nb::class_<Simulator>(m, "Simulator")
      .def(
          "__init__",
          [](Simulator* self, const Model& model, const Device& device, int batch, int chunk,
             const std::vector<std::string>& record, bool frames) {
            new (self)
                Simulator(model, device,
                          {.batch = batch, .chunk = chunk, .record = record, .frames = frames});
          },
          Unlocked())
      .def("reset", &Simulator::reset, Unlocked())
      .def("restart_counts", &Simulator::restart_counts)
      .def(
          "advance",
          [](Simulator& s, const std::vector<Sample>& samples, int steps) {
            s.advance(samples, steps);
          },
          Unlocked())
      .def("advance_frames", advance_frames)
      .def("state", &Simulator::state, Unlocked())
      .def("set_state", &Simulator::set_state, Unlocked())
      .def("counts", &Simulator::counts)
      .def("values", &Simulator::values)
      .def("prediction", &Simulator::prediction)
      .def("output", [](const Simulator& s, int i) { return to_numpy(s.output(i)); })
      .def("spikes", [](const Simulator& s, const std::string& layer,
                        int i) { return to_numpy(s.spikes(layer, i)); })
      .def("voltages", [](const Simulator& s, const std::string& layer, int i) {
        return to_numpy(s.voltages(layer, i));
      });
}

}  // namespace

void bind_model(nb::module_& m) {
  nb::class_<Model>(m, "Model")
      .def_ro("spec", &Model::network)
      .def_rw("classes", &Model::classes)
      .def("parameters", views_of)
      .def("to_yaml", [](const Model& model) { return to_yaml(config_of(model)); })
      .def(
          "save", [](const Model& model, const fs::path& path) { save_model(path, model); },
          Unlocked())
      .def(
          "export",
          [](const Model& model, const fs::path& path, int target, const Device& device,
             const std::vector<Sample>& samples) {
            const ExportReport report =
                export_verified(model, path, {static_cast<Target>(target)}, device, samples);
            return std::tuple(report.agreement, report.notes);
          },
          Unlocked())
      .def(
          "playback",
          [](const Model& model, const Sample& sample, const Device& device, int steps) {
            return playback_html(model, sample, device, {.steps = steps});
          },
          Unlocked());
  m.def(
      "import_model",
      [](const fs::path& path, std::optional<double> dt_ms, std::optional<int> integration,
         std::optional<int> reset, bool aligned) {
        ImportedModel imported =
            import_model(path, {.dt_ms = dt_ms,
                                .integration = chosen<Integration>(integration),
                                .reset = chosen<Reset>(reset),
                                .aligned = aligned});
        return std::tuple(std::move(imported.model), std::move(imported.notes));
      },
      nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg(), Unlocked());
  bind_simulator(m);
}

}  // namespace snn::python
