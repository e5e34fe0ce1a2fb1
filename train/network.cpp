#include "snn/network.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "graph/event_store.hpp"
#include "graph/number_store.hpp"
#include "graph/transfer.hpp"
#include "graph/views.hpp"
#include "io/settings/checks.hpp"
#include "snn/error.hpp"
#include "train/calibration.hpp"
#include "train/custom_loop.hpp"
#include "train/sequences.hpp"
#include "train/updater.hpp"

namespace snn {
namespace {

Array empty_array(const std::vector<std::int64_t>& shape) {
  return {shape, std::vector<float>(
                     std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies<>()))};
}

std::vector<std::int64_t> signal_shape(int steps, int batch, const Shape& shape) {
  if (shape.channels == shape.size()) return {steps, batch, shape.channels};
  return {steps, batch, shape.channels, shape.height, shape.width};
}

NetworkSpec checked(NetworkSpec spec, const NetworkOptions& options) {
  Config config{spec, {}, {}};
  config.training.recompute_steps = options.recompute_steps;
  config.training.rate_penalty = options.rate_penalty;
  config.training.augment = options.augment;
  if (options.augment.mixup > 0) {
    throw InputError(
        "augment.mixup blends labels too, and a Network has none.\n  Use a Trainer, or blend the "
        "arrays and the losses in your own loop.");
  }
  check_settings(config);
  return spec;
}

OptimizerSpec checked(const OptimizerSpec& spec, const NetworkSpec& network) {
  // The network's other settings were checked when it was made.
  const Config config =
      with_defaults({{network.input, {network.neuron.model}, {}}, {}, {.optimizer = spec}});
  check_settings(config);
  return config.training.optimizer;
}

ParameterInfo describe(const Parameter& p) {
  using enum ParameterInfo::Kind;
  return {p.name(), p.shape,
          p.learned     ? learned
          : p.statistic ? statistic
                        : fixed,
          p.lowest, p.highest};
}

}  // namespace

struct Network::Impl {
  CustomLoop loop;
  Executor& executor = loop.executor();
  EventStore events{executor.backend(), loop.spec().input};
  NumberStore numbers{executor.backend(), loop.spec().input};
  SampleStore& store =
      loop.spec().input.takes_numbers() ? static_cast<SampleStore&>(numbers) : events;
  ViewPort port;
  bool augments;
  Buffer<Word> graded{executor.backend(), 1};  ///< See ops::Import.
  bool has_had_numbers = false;
  Model origin{loop.spec(), {}};  ///< Without its parameters.
  std::vector<ParameterInfo> info;
  std::map<std::string, Buffer<int>> places;  ///< See ops::Reorder; made on first use.

  Impl(const NetworkSpec& spec, const Device& device, const NetworkOptions& options)
      : loop(spec, device, options), port(device), augments(options.augment != AugmentSpec{}) {
    store.augment(options.augment, options.seed, std::numeric_limits<int>::max());
    for (const Parameter& parameter : executor.graph().parameters())
      info.push_back(describe(parameter));
  }

  [[nodiscard]] Shape output_shape() const {
    return executor.graph()[executor.graph().output].shape;
  }

  void fill(std::span<const Sample> samples, const Tensor& input, bool training) {
    const bool changes = training && augments;
    if (!changes && &store == &events) {
      events.bin_samples(samples, input, 0);
      return;
    }
    std::vector<const Sample*> chosen;
    for (const Sample& sample : samples) chosen.push_back(&sample);
    store.assign(store.select(chosen).samples);
    store.fill(changes ? executor.batch() : ops::Batch{}, input, 0);
  }

  void write_signal(const Tensor& from, const Shape& shape, const char* what, const ArrayView& to) {
    check_signal(to, what, shape, from.steps, loop.last().batch);
    port.write(to, ViewPort::Kind::signal, [&](const ops::Strided& own) {
      executor.backend().run(ops::Export{from, shape, own});
    });
  }

  void read_signal(const ArrayView& from, const Shape& shape, const Tensor& to,
                   Word* check = nullptr) {
    port.read(from, ViewPort::Kind::signal, [&](const ops::Strided& own) {
      executor.backend().run(ops::Import{own, shape, to, check});
    });
  }

  [[nodiscard]] const Parameter& find(const std::string& name, const ArrayView& like) const {
    const auto found = std::ranges::find(info, name, &ParameterInfo::name);
    if (found == info.end()) {
      std::vector<std::string> names;
      names.reserve(info.size());
      for (const ParameterInfo& p : info) names.push_back(p.name);
      throw InputError(fmt::format("the network has no parameter \"{}\".\n  It has {}.", name,
                                   fmt::join(names, ", ")));
    }
    if (like.shape != found->shape) {
      throw InputError(fmt::format("the parameter \"{}\" has shape [{}], and the array [{}].", name,
                                   fmt::join(found->shape, ", "), fmt::join(like.shape, ", ")));
    }
    return executor.graph().parameters()[found - info.begin()];
  }

  const int* places_of(const Parameter& parameter) {
    if (!parameter.stored) return nullptr;
    Buffer<int>& own = places[parameter.name()];
    if (own.size() == 0) {
      std::vector<int> list(parameter.count());
      for (Index i = 0; i < parameter.count(); ++i) list[i] = static_cast<int>(parameter.stored(i));
      own = {executor.backend(), list};
    }
    return own.data();
  }

  void copy(const Parameter& parameter, Buffer<float>& flat, const ArrayView& array, bool inward) {
    const auto reorder = [&](const ops::Strided& own) {
      executor.backend().run(ops::Reorder{own, places_of(parameter), flat.data() + parameter.offset,
                                          parameter.count(), inward});
    };
    inward ? port.read(array, ViewPort::Kind::parameter, reorder)
           : port.write(array, ViewPort::Kind::parameter, reorder);
  }

  void require_gradients() const {
    if (!loop.has_gradients()) throw InputError("there are no gradients before backward().");
  }
};

Network::Network(const NetworkSpec& spec, const Device& device, const NetworkOptions& options)
    : impl_(std::make_shared<Impl>(checked(spec, options), device, options)) {}
Network::Network(Network&& other) noexcept = default;
Network& Network::operator=(Network&& other) noexcept = default;
Network::~Network() = default;

Network Network::from_model(const Model& model, const Device& device,
                            const NetworkOptions& options) {
  Config config = config_of(model);
  clear_idle_settings(config);
  Network network(config.network, device, options);
  network.set_parameters(model.parameters);
  network.impl_->origin = model;
  network.impl_->origin.parameters.clear();
  return network;
}

void Network::forward(std::span<const Sample> samples, const ForwardOptions& options) {
  if (samples.empty()) throw InputError("forward() needs at least one sample.");
  require_dt(impl_->origin);
  std::ranges::for_each(samples, EventStore::check_order);
  std::vector<const Sample*> chosen;
  for (const Sample& sample : samples) chosen.push_back(&sample);
  impl_->loop.forward({impl_->loop.spec().input.steps, static_cast<int>(samples.size()),
                       impl_->loop.spec().input.takes_numbers(), options.input_gradient,
                       options.training, lengths_for(impl_->executor.graph(), chosen)},
                      [&](const Tensor& input) {
                        impl_->fill(samples, input, options.training);
                        return true;
                      });
}

void Network::forward(const ArrayView& input, const ForwardOptions& options) {
  const Shape shape = impl_->loop.spec().input.shape;
  check_signal(input, "the input", shape);
  const bool known = options.spikes.has_value() || input.element == Element::boolean;
  const auto run_forward = [&](bool spikes, bool check) {
    return impl_->loop.forward({static_cast<int>(input.shape[0]), static_cast<int>(input.shape[1]),
                                !spikes, options.input_gradient, options.training},
                               [&](const Tensor& to) {
                                 if (check) impl_->graded.clear();
                                 impl_->read_signal(input, shape, to,
                                                    check ? impl_->graded.data() : nullptr);
                                 return !check || impl_->graded.download()[0] == 0;
                               });
  };
  if (known) {
    run_forward(options.spikes.value_or(true), false);
  } else if (impl_->has_had_numbers || !run_forward(true, true)) {
    impl_->has_had_numbers = true;
    run_forward(false, false);
  }
}

std::vector<std::int64_t> Network::output_shape() const {
  return signal_shape(impl_->loop.output().steps, impl_->loop.last().batch,
                      impl_->executor.graph().layers.back().summary.shape);
}

Array Network::output() const {
  Array array = empty_array(output_shape());
  output(view(array));
  return array;
}

void Network::output(const ArrayView& to) const {
  impl_->write_signal(impl_->loop.output(), impl_->output_shape(), "the array for the output", to);
}

std::vector<LayerValue> Network::firing_rates() const { return impl_->loop.firing_rates(); }

void Network::backward(const ArrayView& d_output) {
  impl_->loop.backward([&](const Tensor& to) {
    check_signal(d_output, "the gradient of the output", impl_->output_shape(), to.steps,
                 impl_->loop.last().batch);
    impl_->read_signal(d_output, impl_->output_shape(), to);
  });
}

Array Network::input_gradient() const {
  const CustomLoop::Request& last = impl_->loop.last();
  Array array = empty_array(signal_shape(last.steps, last.batch, impl_->loop.spec().input.shape));
  input_gradient(view(array));
  return array;
}

void Network::input_gradient(const ArrayView& to) const {
  impl_->write_signal(impl_->loop.d_input(), impl_->loop.spec().input.shape,
                      "the array for the input's gradient", to);
}

std::int64_t Network::passes() const { return impl_->loop.count; }

void Network::set_passes(std::int64_t count) { impl_->loop.count = count; }

const std::vector<ParameterInfo>& Network::parameter_info() const { return impl_->info; }

Parameters Network::parameters() const {
  impl_->loop.refresh();
  return impl_->executor.unload();
}

void Network::parameter(const std::string& name, const ArrayView& to) const {
  impl_->loop.refresh();
  impl_->copy(impl_->find(name, to), impl_->executor.parameters(), to, false);
}

void Network::set_parameters(const Parameters& parameters) {
  Parameters all = this->parameters();
  for (const auto& [name, array] : parameters) {
    static_cast<void>(impl_->find(name, view(array)));
    all[name] = array;
  }
  impl_->executor.parameters().upload(pack_parameters(impl_->executor.graph(), all));
  impl_->loop.parameters_changed();
}

void Network::set_parameter(const std::string& name, const ArrayView& from) {
  impl_->copy(impl_->find(name, from), impl_->executor.parameters(), from, true);
  impl_->loop.parameters_changed();
}

Parameters Network::gradients() const {
  impl_->require_gradients();
  Parameters all =
      unpack_parameters(impl_->executor.graph(), impl_->executor.gradients().download());
  for (const ParameterInfo& parameter : impl_->info) {
    if (parameter.kind != ParameterInfo::Kind::learned) all.erase(parameter.name);
  }
  return all;
}

void Network::gradient(const std::string& name, const ArrayView& to) const {
  impl_->require_gradients();
  const Parameter& parameter = impl_->find(name, to);
  if (!parameter.learned)
    throw InputError(
        fmt::format("the parameter \"{}\" is not learned, and has no gradient.", name));
  impl_->copy(parameter, impl_->executor.gradients(), to, false);
}

void Network::calibrate(double rate) {
  if (!(rate > 0 && rate < 1))
    throw InputError(fmt::format("a firing rate of {} is not between 0 and 1.", rate));
  fit_firing_rates(impl_->loop.probe(), rate);
}

Model Network::model() const {
  Model result = impl_->origin;
  result.parameters = parameters();
  return result;
}

struct Optimizer::Impl {
  std::shared_ptr<Network::Impl> network;
  Updater updater;
  ops::Clock clock;
  int number;

  Impl(std::shared_ptr<Network::Impl> of, const OptimizerSpec& spec)
      : network(std::move(of)),
        updater(spec, network->executor),
        number(network->loop.optimizers++) {}
};

Optimizer::Optimizer(Network& network, const OptimizerSpec& spec) {
  const OptimizerSpec whole = checked(spec, network.impl_->loop.spec());
  impl_ = std::make_unique<Impl>(network.impl_, whole);
  set_learning_rate(whole.learning_rate);
}
Optimizer::Optimizer(Optimizer&& other) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&& other) noexcept = default;
Optimizer::~Optimizer() = default;

void Optimizer::step() {
  impl_->network->require_gradients();
  impl_->network->loop.update(impl_->number, impl_->clock, [own = impl_.get()] {
    own->updater.compute_bias_correction();
    own->updater.update();
  });
  ++impl_->clock.step;
}

void Optimizer::set_learning_rate(double rate) {
  if (!std::isfinite(rate) || rate < 0)
    throw InputError(fmt::format("the learning rate is {}; give 0 or more.", rate));
  impl_->clock.learning_rate = static_cast<float>(rate);
}

}  // namespace snn
