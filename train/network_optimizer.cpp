// The Optimizer of snn/network.hpp.
#include <cmath>
#include <utility>

#include "io/settings/checks.hpp"
#include "train/divergence.hpp"
#include "train/network_impl.hpp"
#include "train/updater.hpp"

namespace snn {
namespace {

OptimizerSpec checked(const OptimizerSpec& spec, const NetworkSpec& network) {
  // The network's other settings were checked when it was made.
  const Config config =
      with_defaults({{network.input, {network.neuron.model}, {}}, {}, {.optimizer = spec}});
  check_settings(config);
  return config.training.optimizer;
}

}  // namespace

struct Optimizer::Impl {
  std::shared_ptr<Network::Impl> network;
  Updater updater;
  ops::Clock clock;
  int number;
  bool clips;

  Impl(std::shared_ptr<Network::Impl> of, const OptimizerSpec& spec)
      : network(std::move(of)),
        updater(spec, network->executor),
        number(network->loop.optimizers++),
        clips(spec.clip_norm > 0) {}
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
  // Without clipping, the weights show such a fault. Looking waits for the device, so it is rare.
  constexpr int steps_between_checks = 64;
  if (!impl_->clips || impl_->clock.step % steps_between_checks != 0) return;
  if (const std::optional<Updater::Fault> fault = impl_->updater.take_fault()) {
    throw DivergenceError(fmt::format(
        "step {}: {} is not finite, so clipping skips every update.\n  Lower the learning rate.{}",
        fault->update, gradient_of(fault->layer), feedback_advice(impl_->network->loop.spec())));
  }
}

void Optimizer::set_learning_rate(double rate) {
  if (!std::isfinite(rate) || rate < 0)
    throw InputError(fmt::format("the learning rate is {}; give 0 or more.", rate));
  impl_->clock.learning_rate = static_cast<float>(rate);
}

}  // namespace snn
