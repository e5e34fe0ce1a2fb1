// Networks for loops of one's own, and the trainer.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"
#include "snn/network.hpp"
#include "snn/review.hpp"
#include "snn/run.hpp"
#include "snn/start.hpp"

namespace snn::python {
namespace {

namespace fs = std::filesystem;

nb::dict by_layer(const std::vector<LayerValue>& values) {
  nb::dict result;
  for (const LayerValue& value : values) result[value.layer.c_str()] = value.value;
  return result;
}

/// In the order of the package's Epoch.
nb::tuple as_tuple(const EpochResult& r) {
  return nb::make_tuple(r.epoch, r.train.loss, r.train.accuracy, r.validation.loss,
                        r.validation.accuracy, r.test.loss, r.test.accuracy, r.learning_rate,
                        r.seconds, by_layer(r.firing_rates), by_layer(r.gradient_norms));
}

nb::list list_parameters(const Network& network) {
  nb::list result;
  for (const ParameterInfo& p : network.parameter_info())
    result.append(nb::make_tuple(p.name, p.shape, static_cast<int>(p.kind), p.lowest, p.highest));
  return result;
}

/// A method whose last argument is an array. Its view is taken with the GIL, and used without.
template <class... Leading, class Method>
auto with_view(Method method) {
  return [method](Network& network, const Leading&... leading, const AnyArray& array) {
    const ArrayView view = view_of(array);
    unlocked([&] { (network.*method)(leading..., view); });
  };
}

using NamedArrays = std::map<std::string, AnyArray>;

NamedViews views_of(const NamedArrays& arrays) {
  NamedViews views;
  for (const auto& [name, array] : arrays) views.emplace(name, view_of(array));
  return views;
}

/// The same for a method of arrays by name.
template <class Method>
auto with_views(Method method) {
  return [method](Network& network, const NamedArrays& arrays) {
    const NamedViews views = views_of(arrays);
    unlocked([&] { (network.*method)(views); });
  };
}

std::optional<ArrayView> view_if(const std::optional<AnyArray>& array) {
  return array ? std::optional(view_of(*array)) : std::nullopt;
}

template <class Input>
void forward(Network& network, const Input& input, ForwardOptions options,
             const std::optional<AnyArray>& state) {
  options.state = view_if(state);
  unlocked([&] { network.forward(input, options); });
}

void backward(Network& network, const AnyArray& d_output, const NamedArrays& d_hidden,
              const std::optional<AnyArray>& d_state) {
  const ArrayView view = view_of(d_output);
  const BackwardOptions options{.d_hidden = views_of(d_hidden), .d_state = view_if(d_state)};
  unlocked([&] { network.backward(view, options); });
}

/// The events of each sample as a dense signal: the output of a network that changes nothing.
Array bin(const NetworkSpec& spec, const std::vector<Sample>& samples) {
  Network identity({spec.input, {}, {{.type = LayerType::dropout}}}, Device("cpu"));
  identity.forward(samples, {.training = false});
  return identity.output();
}

void bind_start(nb::module_& m) {
  m.def("import_for", [](const fs::path& path, const NetworkSpec& spec) {
    ImportedModel imported = import_for(path, spec.input);
    return std::tuple(std::move(imported.model), std::move(imported.notes));
  });
  m.def(
      "config_for",
      [](const fs::path& path, const std::string& text, const std::vector<std::string>& set,
         const fs::path& data, const Model* model, const fs::path& model_path) {
        const ConfigOverrides overrides{set, data, [&](const InputSpec& input) {
                                          return model != nullptr
                                                     ? starting_network(*model)
                                                     : starting_network(model_path, input);
                                        }};
        Config config = text.empty() ? load_config(path, overrides) : from_yaml(text, overrides);
        keep_preprocessing(
            config, model != nullptr ? *model : import_for(model_path, config.network.input).model);
        return config;
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

/// The folder is locked only during calls, because a notebook keeps its old trainers alive.
void open_run(Run* self, const Config& config, const Device& device,
              std::function<void(const std::string&)> on_warning, const fs::path& out, bool resume,
              bool overwrite, double save_every_s, const Model* start_model,
              const fs::path& start_name) {
  const auto raise_signals = [] {
    check_signals();
    return false;
  };
  new (self) Run(config, device,
                 {.out = out,
                  .resume = resume,
                  .overwrite = overwrite,
                  .save_every_s = save_every_s,
                  .start_from = start_name,
                  .start_model = start_model,
                  .should_stop = raise_signals,
                  .on_warning = std::move(on_warning)});
  self->unlock();
}

}  // namespace

void bind_network(nb::module_& m) {
  using Write = void (Network::*)(const ArrayView&) const;
  using Read = void (Network::*)(const NamedViews&) const;
  using Set = void (Network::*)(const NamedViews&);
  using WriteNamed = void (Network::*)(const std::string&, const ArrayView&) const;
  nb::class_<ForwardOptions>(m, "ForwardOptions")
      .def(nb::init<bool, std::optional<bool>, bool, std::vector<std::string>, bool>(), nb::arg(),
           nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
  nb::class_<Network>(m, "Network")
      .def(
          "__init__",
          [](Network* self, const NetworkSpec& spec, const Device& device, const Config& config,
             std::uint64_t seed, int precision, std::int64_t total_passes, bool steady) {
            const TrainingSpec& training = config.training;
            new (self) Network(
                spec, device,
                {seed, static_cast<Precision>(precision), training.gradient_kernel, total_passes,
                 training.recompute_steps, steady ? RatePenaltySpec{} : training.rate_penalty,
                 steady ? AugmentSpec{} : training.augment});
          },
          Unlocked())
      .def("forward_samples", forward<std::vector<Sample>>, nb::arg(), nb::arg(), nb::arg().none())
      .def(
          "forward",
          [](Network& n, const AnyArray& input, const ForwardOptions& options,
             const std::optional<AnyArray>& state) { forward(n, view_of(input), options, state); },
          nb::arg(), nb::arg(), nb::arg().none())
      .def("output_shape", &Network::output_shape)
      .def("output", with_view(static_cast<Write>(&Network::output)))
      .def("hidden_shape", &Network::hidden_shape)
      .def("hidden", with_view<std::string>(static_cast<WriteNamed>(&Network::hidden)))
      .def("state_shape", &Network::state_shape)
      .def("state", with_view(static_cast<Write>(&Network::state)))
      .def("backward", backward, nb::arg(), nb::arg(), nb::arg().none())
      .def("state_gradient_shape", &Network::state_gradient_shape)
      .def("state_gradient", with_view(static_cast<Write>(&Network::state_gradient)))
      .def("input_gradient", with_view(static_cast<Write>(&Network::input_gradient)))
      .def("copy_parameters_to", with_views(static_cast<Read>(&Network::parameters)))
      .def("copy_parameters_from", with_views(static_cast<Set>(&Network::set_parameters)))
      .def("copy_gradients_to", with_views(static_cast<Read>(&Network::gradients)))
      .def("parameter_info", list_parameters)
      .def("parameters",
           [](const Network& n) { return to_dict(unlocked([&] { return n.parameters(); })); })
      .def("gradients",
           [](const Network& n) { return to_dict(unlocked([&] { return n.gradients(); })); })
      .def("firing_rates",
           [](const Network& n) { return by_layer(unlocked([&] { return n.firing_rates(); })); })
      .def_prop_rw("passes", &Network::passes, &Network::set_passes)
      .def("calibrate", &Network::calibrate, Unlocked())
      .def(
          "model",
          [](const Network& n, const Config& config) { return model_of(config, n.parameters()); },
          Unlocked());
  nb::class_<Optimizer>(m, "Optimizer")
      .def(
          "__init__",
          [](Optimizer* self, Network& network, const Config& config) {
            new (self) Optimizer(network, config.training.optimizer);
          },
          Unlocked())
      .def("step", &Optimizer::step, Unlocked())
      .def("set_learning_rate", &Optimizer::set_learning_rate);
  m.def("bin", [](const NetworkSpec& spec, const std::vector<Sample>& samples) {
    return to_numpy(unlocked([&] { return bin(spec, samples); }));
  });
}

void bind_trainer(nb::module_& m) {
  bind_start(m);
  m.def("config_warnings", [](const Config& config) { return config.warnings; });
  m.def("review_config", [](const Config& config) { return review_config(config); });
  nb::class_<Run>(m, "Run")
      .def("__init__", open_run, nb::arg("config"), nb::arg("device"), nb::arg("on_warning"),
           nb::arg("out") = "", nb::arg("resume") = false, nb::arg("overwrite") = false,
           nb::arg("save_every_s") = 0.0, nb::arg("start_model") = nb::none(),
           nb::arg("start_name") = "", Unlocked())
      .def(
          "start",
          [](Run& run, std::shared_ptr<const Dataset> data) { run.start(std::move(data)); },
          Unlocked())
      .def("fit",
           [](Run& run, const Trainer::Progress& on_progress, const nb::callable& on_epoch) {
             const auto go_on = [&](const EpochResult& result) {
               const nb::gil_scoped_acquire acquire;
               return nb::cast<bool>(on_epoch(as_tuple(result)));
             };
             unlocked([&] { run.fit({on_progress, go_on}); });
           })
      .def("run_epoch",
           [](Run& run, const Trainer::Progress& on_progress) {
             const auto progress = [&](std::size_t done, std::size_t total) {
               check_signals();
               on_progress(done, total);
             };
             return as_tuple(unlocked([&] { return run.start().run_epoch(progress); }));
           })
      .def_prop_ro("warnings", [](Run& run) { return run.start().warnings(); })
      .def("history",
           [](const Run& run) {
             nb::list epochs;
             for (const EpochResult& result : run.history()) epochs.append(as_tuple(result));
             return epochs;
           })
      .def_prop_ro("resumed", &Run::resumed)
      .def_prop_ro("finished", &Run::finished)
      .def_prop_ro("best_epoch", &Run::best_epoch)
      .def_prop_ro("start_report", &Run::start_report)
      .def(
          "model", [](Run& run) { return run.start().model(); }, Unlocked())
      .def(
          "save",
          [](Run& run, const fs::path& path) { save_checkpoint(path, run.start().checkpoint()); },
          Unlocked())
      .def(
          "restore",
          [](Run& run, const fs::path& path) { run.start().restore(load_checkpoint(path)); },
          Unlocked());
}

}  // namespace snn::python
