#include "snn/network.hpp"

#include <algorithm>
#include <numeric>

#include "io/settings/checks.hpp"
#include "train/calibration.hpp"
#include "train/network_impl.hpp"
#include "train/sequences.hpp"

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

CustomLoop::Request request_for(const ForwardOptions& options, Index steps, Index batch) {
  return {.steps = static_cast<int>(steps),
          .batch = static_cast<int>(batch),
          .input_gradient = options.input_gradient,
          .training = options.training,
          .hidden = options.hidden,
          .carry_state = options.carry_state || options.state.has_value()};
}

}  // namespace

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
  impl_->loop.refuse_capture("samples are copied from the host.\n  Give an array on the GPU.");
  const InputSpec& spec = impl_->loop.spec().input;
  CustomLoop::Request request = request_for(options, spec.steps, std::ssize(samples));
  request.real_input = spec.takes_numbers();
  request.lengths = lengths_for(impl_->executor.graph(), chosen);
  impl_->loop.forward(request, [&](const Tensor& input) {
    impl_->start(request, options.state);
    impl_->fill(samples, input, options.training);
    return true;
  });
}

void Network::forward(const ArrayView& input, const ForwardOptions& options) {
  const Shape shape = impl_->loop.spec().input.shape;
  check_signal(input, "the input", shape);
  const bool known = options.spikes.has_value() || input.element == Element::boolean;
  const auto run_forward = [&](bool spikes, bool check) {
    if (check) {
      impl_->loop.refuse_capture(
          "the host cannot look whether the input is all 0 and 1.\n  Say so with the option "
          "\"spikes\", or give booleans.");
    }
    CustomLoop::Request request = request_for(options, input.shape[0], input.shape[1]);
    request.real_input = !spikes;
    return impl_->loop.forward(request, [&](const Tensor& to) {
      impl_->start(request, options.state);
      if (check) impl_->graded.clear();
      impl_->read_signal(input, shape, to, check ? impl_->graded.data() : nullptr);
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
  impl_->write_signal(impl_->loop.output(), impl_->shape_of(impl_->executor.graph().output),
                      "the array for the output", to);
}

std::vector<std::int64_t> Network::hidden_shape(const std::string& name) const {
  const ValueId id = impl_->loop.hidden(name);
  const auto layer =
      std::ranges::find(impl_->executor.graph().layers, name.substr(0, name.find('/')),
                        [](const Layer& own) { return own.summary.name; });
  return signal_shape(impl_->loop.value(id).steps, impl_->loop.last().batch, layer->summary.shape);
}

Array Network::hidden(const std::string& name) const {
  Array array = empty_array(hidden_shape(name));
  hidden(name, view(array));
  return array;
}

void Network::hidden(const std::string& name, const ArrayView& to) const {
  const ValueId id = impl_->loop.hidden(name);
  impl_->write_signal(impl_->loop.value(id), impl_->shape_of(id), "the array for the output", to);
}

std::vector<std::int64_t> Network::state_shape() const { return impl_->state().shape(); }

Array Network::state() const {
  Array array = empty_array(state_shape());
  state(view(array));
  return array;
}

void Network::state(const ArrayView& to) const {
  impl_->state().write(to, "the array for the state", impl_->port, impl_->executor.backend());
}

std::vector<LayerValue> Network::firing_rates() const { return impl_->loop.firing_rates(); }

void Network::backward(const ArrayView& d_output, const BackwardOptions& options) {
  CustomLoop& loop = impl_->loop;
  const Graph& graph = impl_->executor.graph();
  loop.backward([&](Context& ctx) {
    impl_->read_gradient(d_output, "the output", graph.output, ctx);
    for (const std::string& name : loop.last().hidden) {
      const Tensor gradient = ctx.gradient(loop.hidden(name));
      if (!options.d_hidden.contains(name)) ctx.zero(gradient.data, gradient.bytes());
    }
    for (const auto& [name, given] : options.d_hidden)
      impl_->read_gradient(given, name, loop.hidden(name), ctx);
    if (!options.d_state) return;
    if (!loop.last().carry_state)
      throw InputError("the state has a gradient, but forward() did not carry it.");
    CarriedState{impl_->executor.adjoint(), loop.last().batch}.read(
        *options.d_state, "the gradient of the state", impl_->port, ctx.backend());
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

std::vector<std::int64_t> Network::state_gradient_shape() const {
  return CarriedState{impl_->executor.adjoint(), impl_->loop.last().batch}.shape();
}

Array Network::state_gradient() const {
  Array array = empty_array(state_gradient_shape());
  state_gradient(view(array));
  return array;
}

void Network::state_gradient(const ArrayView& to) const {
  CarriedState{impl_->loop.d_state(), impl_->loop.last().batch}.write(
      to, "the array for the state's gradient", impl_->port, impl_->executor.backend());
}

std::int64_t Network::passes() const { return impl_->loop.count; }

void Network::set_passes(std::int64_t count) { impl_->loop.count = count; }

const std::vector<ParameterInfo>& Network::parameter_info() const { return impl_->info; }

Parameters Network::parameters() const {
  impl_->loop.refresh();
  return impl_->executor.unload();
}

void Network::parameter(const std::string& name, const ArrayView& to) const {
  parameters(NamedViews{{name, to}});
}

void Network::parameters(const NamedViews& arrays) const {
  impl_->loop.refresh();
  impl_->copy(arrays, impl_->executor.parameters(), false);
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
  set_parameters(NamedViews{{name, from}});
}

void Network::set_parameters(const NamedViews& arrays) {
  impl_->copy(arrays, impl_->executor.parameters(), true);
  if (!arrays.empty()) impl_->loop.parameters_changed();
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
  gradients(NamedViews{{name, to}});
}

void Network::gradients(const NamedViews& arrays) const {
  impl_->require_gradients();
  for (const auto& [name, array] : arrays) {
    if (impl_->find(name, array).learned) continue;
    throw InputError(
        fmt::format("the parameter \"{}\" is not learned, and has no gradient.", name));
  }
  impl_->copy(arrays, impl_->executor.gradients(), false);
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

}  // namespace snn
