// Configs, samples and data sets.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cstring>

#include "binding.hpp"
#include "snn/config.hpp"
#include "snn/dataset.hpp"
#include "snn/event_file.hpp"
#include "snn/simulator.hpp"

namespace snn::python {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Bytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

auto as_tuple(const Shape& shape) { return std::tuple(shape.channels, shape.height, shape.width); }

auto list_layers(const NetworkSpec& spec) {
  std::vector<std::tuple<std::string, std::string, std::string, std::tuple<int, int, int>,
                         std::int64_t, int>>
      layers;
  for (const LayerSummary& layer : summarize(spec)) {
    layers.emplace_back(layer.name, to_string(layer.type), layer.neuron, as_tuple(layer.shape),
                        layer.parameters, layer.time_factor);
  }
  return layers;
}

/// The network that behaves in training as this one does outside it.
NetworkSpec steady(NetworkSpec spec) {
  for (LayerSpec& layer : spec.layers) {
    layer.probability = 0;
    if (layer.norm == Norm::mean) layer.norm = Norm::fixed_mean;
    if (layer.norm == Norm::batch || layer.norm == Norm::tdbn) layer.norm = Norm::fixed_batch;
  }
  return spec;
}

std::span<const Event> events_of(const Bytes& bytes) {
  static_assert(sizeof(Event) == 16, "the package's dtype mirrors it");
  return {reinterpret_cast<const Event*>(bytes.data()), bytes.size() / sizeof(Event)};
}

template <class List>
nb::bytearray bytes_of(const List& list) {
  return nb::bytearray(list.data(), list.size() * sizeof(*list.data()));
}

template <class T>
std::vector<T> list_of(const nb::bytearray& bytes) {
  const auto* first = static_cast<const T*>(bytes.data());
  const std::size_t count = bytes.size() / sizeof(T);
  return {first, first + count};
}

/// The layout, and then the bytes. Both are empty for a sample of events.
using PickledNumbers = std::tuple<nb::bytearray, nb::bytearray>;

PickledNumbers pickle_numbers(const Numbers& numbers) {
  return {bytes_of(std::span(&numbers.layout(), numbers.empty() ? 0 : 1)),
          bytes_of(numbers.bytes())};
}

Numbers unpickle_numbers(const PickledNumbers& state) {
  const std::vector layout = list_of<Numbers::Layout>(std::get<0>(state));
  const auto bytes =
      std::make_shared<std::vector<std::byte>>(list_of<std::byte>(std::get<1>(state)));
  return layout.empty() ? Numbers() : Numbers(layout[0], *bytes, bytes);
}

/// The input that made it is a config in YAML, or empty.
using PickledSequence =
    std::tuple<bool, std::string, double, Words, Words, std::vector<int>, bool, Words>;

PickledSequence pickle_sequence(const Sequence& s) {
  const std::string input =
      s.input ? to_yaml({{*s.input, {}, {{.type = LayerType::dense, .size = 1}}}, {}, {}}) : "";
  return {s.unscaled, input,          s.rate_hz,        s.columns,
          s.classes,  s.step_classes, s.values_by_step, s.units};
}

Sequence unpickle_sequence(const PickledSequence& state) {
  const auto& [unscaled, input, rate_hz, columns, classes, step_classes, values_by_step, units] =
      state;
  return {
      unscaled,
      input.empty() ? nullptr : std::make_shared<const InputSpec>(from_yaml(input).network.input),
      rate_hz,
      columns,
      classes,
      step_classes,
      values_by_step,
      units};
}

using Pickled = std::tuple<std::string, nb::bytearray, int, bool, nb::bytearray, nb::bytearray,
                           std::int64_t, std::vector<float>, int, std::int64_t, std::uint64_t,
                           std::int64_t, std::int64_t, std::string, std::int64_t, Words, bool,
                           PickledNumbers, std::vector<int>, PickledSequence>;

Pickled pickle(const Sample& s) {
  return {s.name,
          bytes_of(s.input),
          s.label,
          s.has_target,
          bytes_of(s.target),
          bytes_of(s.counts),
          s.outside,
          s.values,
          s.slice,
          s.start_us,
          s.segment.recording,
          s.segment.from_us,
          s.segment.to_us,
          s.group,
          s.filtered,
          s.warnings,
          s.unit_assumed,
          pickle_numbers(s.numbers),
          s.step_labels,
          pickle_sequence(s.sequence)};
}

void unpickle(Sample& self, const Pickled& state) {
  const auto& [name, input, label, has_target, target, counts, outside, values, slice, start,
               recording, from_us, to_us, group, filtered, warnings, unit_assumed, numbers,
               step_labels, sequence] = state;
  new (&self) Sample{name,
                     list_of<Spike>(input),
                     label,
                     has_target,
                     list_of<Spike>(target),
                     list_of<CountTarget>(counts),
                     outside,
                     values,
                     slice,
                     start,
                     {recording, from_us, to_us},
                     group,
                     filtered,
                     warnings,
                     unit_assumed,
                     unpickle_numbers(numbers),
                     step_labels,
                     unpickle_sequence(sequence)};
}

std::vector<Sample>& split_of(Dataset& data, int split) { return *data.splits().at(split); }

Shape output_of(const Config& config) { return summarize(config.network).back().shape; }

Dataset read_dataset(const Config& config, const Model* model, bool new_classes) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point next;
  // Taking the GIL can mean waiting for another thread's turn to end.
  const auto poll = [&] {
    if (Clock::now() < next) return;
    check_signals();
    next = Clock::now() + std::chrono::milliseconds(50);
  };
  return load_dataset(config.data, config.network.input, output_of(config),
                      {model, new_classes, poll});
}

/// Takes the samples out of `given`.
Dataset gather_dataset(Dataset& given, const std::vector<Words>& names, const Config& config,
                       const Model* model, bool new_classes) {
  std::array<LabelledSamples, 3> splits;
  for (int i = 0; i < 3; ++i) splits[i] = {std::move(split_of(given, i)), names.at(i)};
  return make_dataset(std::move(splits), given.classes, config.data, config.network.input,
                      output_of(config), {model, new_classes});
}

}  // namespace

void bind_specs(nb::module_& m) {
  nb::class_<NetworkSpec>(m, "Spec")
      .def_prop_ro("shape", [](const NetworkSpec& s) { return as_tuple(s.input.shape); })
      .def_prop_ro("steps", [](const NetworkSpec& s) { return s.input.steps; })
      .def_prop_ro("dt_ms", [](const NetworkSpec& s) { return s.input.dt_ms; })
      .def_prop_ro("takes_arrays",
                   [](const NetworkSpec& s) { return s.input.kind != InputKind::events; })
      .def_prop_ro("takes_sequences",
                   [](const NetworkSpec& s) { return s.input.takes_sequences(); })
      .def("layers", list_layers)
      .def("steady", steady)
      .def("__getstate__", [](const NetworkSpec& s) { return to_yaml({s, {}, {}}); })
      .def("__setstate__", [](NetworkSpec& s, const std::string& text) {
        new (&s) NetworkSpec(from_yaml(text).network);
      });
  m.attr("DEFAULT_INITIAL_RATE") = TrainingSpec{}.initial_rate;
  nb::class_<Config>(m, "Config")
      .def_ro("spec", &Config::network)
      .def_prop_ro("epochs", [](const Config& c) { return c.training.epochs; })
      .def_prop_ro("batch", [](const Config& c) { return c.training.batch; })
      .def_prop_ro("seed", [](const Config& c) { return c.training.seed; })
      .def_prop_ro("initial_rate", [](const Config& c) { return c.training.initial_rate; })
      .def_prop_ro("augments", [](const Config& c) { return c.training.augment != AugmentSpec{}; })
      .def_prop_ro("precision",
                   [](const Config& c) { return static_cast<int>(c.training.precision); })
      .def("to_yaml", [](const Config& c) { return to_yaml(c); });
  m.def("load_config", [](const fs::path& path, const Words& set, const fs::path& data) {
    return load_config(path, {set, data});
  });
  m.def("from_yaml", [](const std::string& text, const Words& set, const fs::path& data) {
    return from_yaml(text, {set, data});
  });
}

void bind_data(nb::module_& m) {
  nb::class_<Sample>(m, "Sample")
      .def(nb::init<const Sample&>())
      .def_rw("name", &Sample::name)
      .def_rw("label", &Sample::label)
      .def_rw("values", &Sample::values)
      .def_rw("group", &Sample::group)
      .def_ro("step_labels", &Sample::step_labels)
      .def("label_steps",
           [](Sample& s, Words classes, std::vector<int> indexes) {
             s.label = -1;
             s.sequence.classes = std::move(classes);
             s.sequence.step_classes = std::move(indexes);
           })
      .def("trained_by", [](const Sample& s,
                            const Model& model) { return model.provenance.trained_on(s.segment); })
      .def("__len__", [](const Sample& s) { return s.input.size(); })
      .def_prop_ro("numbers", [](const Sample& s) { return s.numbers.layout().size(); })
      .def("__getstate__", pickle)
      .def("__setstate__", unpickle);
  m.def("read_events",
        [](const fs::path& path) { return bytes_of(unlocked([&] { return read_events(path); })); });
  m.def("decode_events", [](const Bytes& file, const std::string& name) {
    const std::string_view bytes(reinterpret_cast<const char*>(file.data()), file.size());
    return bytes_of(unlocked([&] { return decode_events(bytes, name, {TimeUnit::us}); }));
  });
  m.def(
      "load_sample",
      [](const fs::path& path, const NetworkSpec& spec) { return load_sample(path, spec.input); },
      Unlocked());
  m.def("unstandardized", [](NetworkSpec spec) {
    spec.input.mean.clear();
    spec.input.front_end.standardize.reset();
    return spec;
  });
  m.def("make_sample", [](const Bytes& events, const NetworkSpec& spec, const std::string& name) {
    return unlocked([&] { return make_sample(events_of(events), spec.input, name); });
  });
  m.def("sample_from_array",
        [](const AnyArray& array, const NetworkSpec& spec, const std::string& name) {
          const ArrayView view = view_of(array);
          return unlocked([&] { return sample_from_array(view, spec.input, name); });
        });

  nb::class_<Dataset>(m, "Dataset")
      .def(nb::init<>())
      .def_rw("classes", &Dataset::classes)
      .def_ro("warnings", &Dataset::warnings)
      .def_rw("by_position", &Dataset::by_position)
      .def_rw("from_config", &Dataset::from_config)
      .def("fitted",
           [](const Dataset& d, Config config) {
             config.network.input = fitted_input(config.network.input, d);
             return config;
           })
      .def("size", [](Dataset& d, int split) { return split_of(d, split).size(); })
      .def("segments",
           [](Dataset& d, int split) {
             std::vector<Segment> segments;
             for (const Sample& sample : split_of(d, split)) segments.push_back(sample.segment);
             return bytes_of(segments);
           })
      .def("get",
           [](Dataset& d, int split, std::size_t i) { return Sample(split_of(d, split).at(i)); })
      .def("add", [](Dataset& d, int split, const Sample& s) { split_of(d, split).push_back(s); });
  m.def("load_dataset", read_dataset, nb::arg(), nb::arg().none(), nb::arg(), Unlocked());
  m.def("make_dataset", gather_dataset, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
        nb::arg(), Unlocked());
}

}  // namespace snn::python
