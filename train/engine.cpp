#include "train/engine.hpp"

#include "snn/error.hpp"

namespace snn {
namespace {

DeviceGraph plan_network(const Config& config, const std::shared_ptr<Backend>& backend) {
  const TrainingSpec& training = config.training;
  const int steps = config.network.input.steps;
  const int factor = time_factor(config.network);
  const int wanted = steps_singly(config.network) ? 1 : training.recompute_steps;
  const int chunk = ceil_div(least(wanted, steps), factor) * factor;
  const bool chunked = chunk > 0 && chunk < steps;
  DeviceGraph network(
      config.network,
      {.steps = chunked ? chunk : steps,
       .batch = training.batch,
       .training = true,
       .carry_state = chunked,
       .mixed = training.precision != Precision::fp32 && backend->has_mixed_precision(),
       .exact_gradient = training.gradient_kernel == GradientKernel::exact,
       .rate_weight = training.rate_penalty.weight,
       .rate_target = training.rate_penalty.target},
      backend, training.seed);
  if (!network.plan()[network.graph().output].lineage.needs_gradient) {
    throw InputError(
        "the network has nothing to learn.\n  Add a dense or conv layer that is not frozen.");
  }
  return network;
}

DeviceGraph allocated(DeviceGraph network) {
  network.allocate();
  return network;
}

}  // namespace

Engine::Engine(const Config& config, const std::vector<const Sample*>& samples,
               int training_samples, const std::shared_ptr<Backend>& backend)
    : network_(allocated(plan_network(config, backend))),
      events_(*backend, config.network.input),
      sweep_(network_, events_),
      loss_(config.training.loss, network_, samples),
      optimizer_(config.training.optimizer, network_),
      last_step_(std::int64_t{config.training.epochs} *
                 ceil_div(training_samples, config.training.batch)) {
  const InputSpec& input = config.network.input;
  std::vector<std::span<const Spike>> inputs;
  const AugmentSpec& augment = config.training.augment;
  const bool moves_in_time = augment.crop || augment.stretch > 0 || augment.jitter_ms > 0;
  double events = 0;
  double binned = 0;
  for (const Sample* sample : samples) {
    EventStore::check_order(*sample);
    const std::span<const Spike> within = events_.between(*sample, 0, input.steps);
    inputs.push_back(moves_in_time && std::ssize(inputs) < training_samples ? sample->input
                                                                            : within);
    binned += static_cast<double>(within.size());
    events += static_cast<double>(inputs.back().size());
  }
  constexpr double reserve = 0x1p30;  // For the driver's graphs and libraries.
  const bool fits = events * sizeof(Spike) + reserve < static_cast<double>(backend->free_bytes());
  const Place place = fits && !config.training.stream_data ? Place::device : Place::host;
  events_.assign(inputs, input.shape.size(), place, config.training.batch);
  events_.augment(augment, config.training.seed, training_samples);
  input_density_ = binned / static_cast<double>(samples.size()) / input.steps / input.shape.size();
}

std::size_t Engine::bytes(const Config& config, const std::shared_ptr<Backend>& backend) {
  const DeviceGraph network = plan_network(config, backend);
  return network.bytes() + Sweep::bytes(network) + Loss::bytes(config.training.loss, network) +
         Updater::bytes(config.training.optimizer, network);
}

ops::Batch Engine::batch(int ahead) {
  return {order_.data() + Index{ahead} * network_.plan().options().batch, network_.clock().data()};
}

void Engine::begin(std::vector<int> order, std::int64_t step, double learning_rate) {
  order.resize(order.size() + network_.plan().options().batch, -1);  // The last step looks ahead.
  if (order.size() > order_.size()) {
    forget_steps();
    order_ = {network_.backend(), order.size()};
    outcomes_ = {network_.backend(), order.size()};
    network_.follow(order_.data());
  }
  order_.upload(order);
  network_.clock().upload({{.step = step,
                            .learning_rate = static_cast<float>(learning_rate),
                            .last_step = last_step_}});
  network_.spike_counts().clear();
  events_.stage(batch());
  sweep_.load(batch());
}

void Engine::expect(const std::vector<LayerValue>& firing_rates) {
  std::vector<double> densities{input_density_};
  for (const LayerValue& rate : firing_rates) densities.push_back(rate.value);
  densities.resize(network_.plan().activities(), DeviceGraph::usual_density);
  if (network_.expect_densities(densities)) forget_steps();
}

void Engine::forget_steps() {
  network_.backend().synchronize();
  training_step_.reset();
  scoring_step_.reset();
}

void Engine::step(bool training) {
  std::unique_ptr<Program>& program = training ? training_step_ : scoring_step_;
  if (!program) program = network_.backend().record([this, training] { enqueue(training); });
  program->launch();
}

// A step finds its batch already binned, and bins the next one beside its update.
void Engine::enqueue(bool training) {
  Backend& backend = network_.backend();
  const bool early_stage = events_.streamed() && !network_.plan().options().recomputing();
  if (training) backend.aside(0, [&] { optimizer_.correct(); });
  if (early_stage) backend.aside(0, [&] { events_.stage(batch(1)); });
  sweep_.forward(batch(), training);
  loss_.evaluate(batch(), sweep_.output(training), training ? sweep_.d_output() : Tensor{},
                 outcomes_.data());
  if (training) sweep_.backward(batch());
  backend.join();
  backend.aside(0, [&] {
    backend.run(
        ops::Advance{network_.clock().data(), network_.plan().options().batch, training ? 1 : 0});
    if (!early_stage) events_.stage(batch());
    sweep_.load(batch());
  });
  if (training) optimizer_.update();
  backend.join();
}

double Engine::firing_rate(const Stage& stage, std::size_t samples) {
  const ValueId spikes = stage.neurons->spikes();
  const InputSpec timing = network_.plan().timing(spikes);
  const std::uint64_t count =
      network_.spike_counts().download()[network_.plan()[spikes].lineage.activity];
  return static_cast<double>(count) / (static_cast<double>(samples) * timing.steps) /
         timing.shape.size();
}

std::vector<LayerValue> Engine::firing_rates(std::size_t samples) {
  std::vector<LayerValue> rates;
  for (const Stage& stage : network_.graph().stages) {
    if (stage.fires()) rates.push_back({stage.summary.name, firing_rate(stage, samples)});
  }
  return rates;
}

double Engine::measure(const Stage& stage, std::size_t samples) {
  network_.spike_counts().clear();
  sweep_.measure(batch(), stage);
  return firing_rate(stage, samples);
}

}  // namespace snn
