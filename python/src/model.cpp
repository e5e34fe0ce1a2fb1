// Models and their playback.
#include "snn/model.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "binding.hpp"
#include "snn/error.hpp"
#include "snn/exchange.hpp"
#include "snn/names.hpp"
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

using Word = std::optional<std::string>;

template <class Enum>
std::optional<Enum> chosen(const std::string& what, const Word& word) {
  if (!word) return {};
  const std::span names = value_names<Enum>();
  if (const auto found = std::ranges::find(names, *word); found != names.end())
    return static_cast<Enum>(found - names.begin());
  std::string list;
  for (const std::string_view name : names) list.append(list.empty() ? "" : ", ").append(name);
  throw InputError(what + " is '" + *word + "'; give one of " + list + ".");
}

std::tuple<Model, std::vector<std::string>> read_model(
    const fs::path& path, std::optional<double> dt_ms, std::optional<std::array<int, 3>> shape,
    const Word& unit, std::optional<double> nir_dt, const Word& integrator, const Word& reset,
    bool aligned, std::optional<bool> sum_events) {
  ImportOptions options{.dt_ms = dt_ms,
                        .unit = chosen<NirUnit>("nir_unit", unit),
                        .integration = chosen<Integration>("integrator", integrator),
                        .reset = chosen<Reset>("reset", reset),
                        .aligned = aligned,
                        .nir_dt = nir_dt};
  if (shape) options.input_shape = Shape{(*shape)[0], (*shape)[1], (*shape)[2]};
  auto [model, notes] = import_model(path, options);
  check_import_options(path, options, model);
  if (sum_events) model.network.input.sum_events = *sum_events;
  return {std::move(model), std::move(notes)};
}

std::tuple<double, std::vector<std::string>> write_model(
    const Model& model, const fs::path& path, const Word& target, const Word& integrator,
    const Word& reset, std::optional<double> nir_dt, bool quantize, bool inexact, bool overwrite,
    const Device& device, const std::vector<Sample>& samples) {
  const ExportOptions options{
      .target = chosen<Target>("target", target),
      .integration = chosen<Integration>("integrator", integrator),
      .subtracting_reset = chosen<Reset>("reset", reset).value_or(Reset::value) != Reset::value,
      .inexact = inexact,
      .nir_dt = nir_dt,
      .quantize = quantize,
      .overwrite = overwrite ? Overwrite::any : Overwrite::same_kind};
  const ExportReport report = export_verified(model, path, options, device, samples);
  return {report.agreement, report.notes};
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

/// What a model knows that its config does not hold, in a form that can be pickled.
using Segments = std::vector<std::tuple<std::uint64_t, std::int64_t, std::int64_t>>;
using Memory = std::tuple<bool, bool, std::vector<Segments>>;

Memory memory_of(const Model& model) {
  std::vector<Segments> splits;
  for (const std::vector<Segment>& split : model.provenance.splits) {
    Segments& own = splits.emplace_back();
    for (const Segment& s : split) own.emplace_back(s.recording, s.from_us, s.to_us);
  }
  return {model.open_ended, model.provenance.by_position, splits};
}

void set_memory(Model& model, const Memory& memory) {
  const auto& [open_ended, by_position, splits] = memory;
  model.open_ended = open_ended;
  model.provenance = {.by_position = by_position};
  for (std::size_t i = 0; i < splits.size(); ++i) {
    for (const auto& [recording, from_us, to_us] : splits[i])
      model.provenance.splits.at(i).push_back({recording, from_us, to_us});
  }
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
      .def_prop_rw("memory", memory_of, set_memory)
      .def_rw("dt_unknown", &Model::dt_unknown)
      .def("copy", [](const Model& model) { return model; })
      .def("parameters", views_of)
      .def("to_yaml", [](const Model& model) { return to_yaml(config_of(model)); })
      .def(
          "save",
          [](const Model& model, const fs::path& path, bool overwrite) {
            save_model(path, model, overwrite);
          },
          Unlocked())
      .def("export", write_model, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
           nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), Unlocked())
      .def(
          "playback",
          [](const Model& model, const Sample& sample, const Device& device, int steps) {
            return playback_html(model, sample, device, {.steps = steps});
          },
          Unlocked());
  m.def("import_model", read_model, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
        nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg().none(),
        Unlocked());
  m.def(
      "save_playback",
      [](const fs::path& path, const std::string& page) {
        save_picture(path, PictureKind::playback, page);
      },
      Unlocked());
  m.def("require_dt",
        [](bool unknown) { require_dt({.network = {}, .parameters = {}, .dt_unknown = unknown}); });
  bind_simulator(m);
}

}  // namespace snn::python
