#include "train/engine.hpp"

#include <utility>

#include "train/footprint.hpp"

namespace snn {
namespace {

DeviceGraph allocated(DeviceGraph network) {
  network.allocate();
  return network;
}

}  // namespace

Engine::Engine(const Config& config, const std::vector<const Sample*>& samples,
               int training_samples, const std::shared_ptr<Backend>& backend, const Ranks& ranks)
    : network_(allocated(plan_training(config, backend, ranks.size()))),
      link_(ranks, *backend),
      share_(config.training, ranks.rank(), ranks.size()),
      events_(*backend, config.network.input),
      sweep_(network_, events_),
      loss_(config.training.loss, network_, samples),
      gradient_sum_(network_, share_.parts(), link_.collective()),
      optimizer_(config.training.optimizer, network_),
      batch_(config.training.batch),
      last_step_(std::int64_t{config.training.epochs} * ceil_div(training_samples, batch_)) {
  network_.share(link_.collective());
  store_events(config, samples, training_samples);
}

void Engine::store_events(const Config& config, const std::vector<const Sample*>& samples,
                          int training_samples) {
  const InputSpec& input = config.network.input;
  const Ranks& ranks = link_.ranks();
  std::vector<std::span<const Spike>> inputs;
  const AugmentSpec& augment = config.training.augment;
  const bool moves_in_time = augment.crop || augment.stretch > 0 || augment.jitter_ms > 0;
  std::size_t events = 0;
  double binned = 0;
  for (const Sample* sample : samples) {
    if (std::ssize(inputs) % ranks.size() == ranks.rank()) EventStore::check_order(*sample);
    const std::span<const Spike> within = events_.between(*sample, 0, input.steps);
    inputs.push_back(moves_in_time && std::ssize(inputs) < training_samples ? sample->input
                                                                            : within);
    binned += static_cast<double>(within.size());
    events += inputs.back().size();
  }
  input_density_ = binned / static_cast<double>(samples.size()) / input.steps / input.shape.size();

  const Backend& backend = network_.backend();
  const bool on_gpu = !backend.identity().empty();
  const std::size_t free_bytes = backend.free_bytes() / ranks_on_device(ranks, backend);
  const auto fits = [&](std::size_t count) {
    constexpr std::size_t reserve = 1 << 30;  // For the driver's graphs and libraries.
    return !config.training.stream_data &&
           (!on_gpu || count * sizeof(Spike) + reserve < free_bytes);
  };
  if (ranks.size() == 1) {
    events_.assign(inputs, input.shape.size(), fits(events) ? Place::device : Place::host,
                   share_.places());
  } else {
    // Each shuffle deals the shards anew. A GPU with room keeps what it has had, to copy it once.
    const std::size_t shard = events / batch_ * share_.places() * share_.parts();
    events_.offer(std::move(inputs), input.shape.size(),
                  fits(shard + shard / 4) ? Place::device : Place::host, share_.places(),
                  on_gpu && fits(events) ? events : 0);
  }
  events_.augment(augment, config.training.seed, training_samples);
}

ops::Batch Engine::batch(int ahead) {
  return {order_.data() + Index{ahead} * share_.places(), network_.clock().data()};
}

void Engine::begin(const std::vector<int>& order, std::int64_t step, double learning_rate) {
  length_ = order.size();
  positions_ = share_.positions(length_);
  std::vector<int> own(positions_.size() + share_.places(), -1);  // The last step looks ahead.
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    if (positions_[i] >= 0) own[i] = order[positions_[i]];
  }
  network_.backend().synchronize();
  if (link_.ranks().size() > 1 && events_.hold(own)) forget_steps();
  if (own.size() > order_.size()) {
    forget_steps();
    order_ = {network_.backend(), own.size()};
    outcomes_ = {network_.backend(), own.size()};
    network_.follow(order_.data());
  }
  order_.upload(own);
  start_ = {.step = step,
            .learning_rate = static_cast<float>(learning_rate),
            .last_step = last_step_,
            .first_place = share_.first()};
  network_.clock().upload({start_});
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
  programs_ = {};
}

void Engine::step(bool training) {
  for (int part = 1; part < share_.parts(); ++part) run(training ? gathering : scoring);
  run(training ? updating : scoring);
}

void Engine::run(Job job) {
  const Collective* ranks = link_.collective();
  if (job != scoring && ranks != nullptr && !ranks->enqueues()) {
    enqueue(job);
    return;
  }
  if (!programs_[job]) programs_[job] = network_.backend().record([this, job] { enqueue(job); });
  programs_[job]->launch();
}

// A step finds its batch already binned, and bins the next one beside its update.
void Engine::enqueue(Job job) {
  Backend& backend = network_.backend();
  const bool training = job != scoring;
  const bool early_stage = events_.streamed() && !network_.plan().options().recomputing();
  if (job == updating) backend.aside(0, [&] { optimizer_.correct(); });
  if (early_stage) backend.aside(0, [&] { events_.stage(batch(1)); });
  sweep_.forward(batch(), training);
  loss_.evaluate(batch(), sweep_.output(training), training ? sweep_.d_output() : Tensor{},
                 outcomes_.data());
  if (training) sweep_.backward(batch(), job == updating ? gradient_sum_.finisher() : nullptr);
  backend.join();
  backend.aside(0, [&] {
    const int parts = job == updating ? 1 - share_.parts() : static_cast<int>(training);
    backend.run(ops::Advance{network_.clock().data(), share_.places(), job == updating ? 1 : 0,
                             parts * share_.part()});
    if (!early_stage) events_.stage(batch());
    sweep_.load(batch());
  });
  if (job == gathering) gradient_sum_.keep();
  if (job == updating) optimizer_.update();
  backend.join();
}

std::vector<ops::Outcome> Engine::outcomes() const {
  const std::vector<ops::Outcome> own = outcomes_.download();
  std::vector<double> numbers(2 * length_);
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    if (positions_[i] < 0) continue;
    numbers[positions_[i]] = own[i].loss;
    numbers[length_ + positions_[i]] = own[i].prediction;
  }
  link_.sum(numbers);
  std::vector<ops::Outcome> all(length_);
  for (std::size_t i = 0; i < length_; ++i)
    all[i] = {static_cast<float>(numbers[i]), static_cast<int>(numbers[length_ + i])};
  return all;
}

std::vector<double> Engine::spike_counts() {
  const std::vector<std::uint64_t> own = network_.spike_counts().download();
  std::vector<double> counts(own.begin(), own.end());
  link_.sum(counts);
  return counts;
}

std::vector<LayerValue> Engine::spikes() {
  const std::vector<double> counts = spike_counts();
  std::vector<LayerValue> spikes;
  for (const Stage& stage : network_.graph().stages) {
    if (!stage.fires()) continue;
    spikes.push_back(
        {stage.summary.name, counts[network_.plan()[stage.counted()].lineage.activity]});
  }
  return spikes;
}

double Engine::firing_rate(const Stage& stage, double spikes, std::size_t samples) const {
  const InputSpec timing = network_.plan().timing(stage.neurons->spikes());
  return spikes / (static_cast<double>(samples) * timing.steps) / timing.shape.size();
}

std::vector<LayerValue> Engine::firing_rates(std::vector<LayerValue> spikes,
                                             std::size_t samples) const {
  auto next = spikes.begin();
  for (const Stage& stage : network_.graph().stages) {
    if (!stage.fires()) continue;
    next->value = firing_rate(stage, next->value, samples);
    ++next;
  }
  return spikes;
}

Probe Engine::probe(const std::vector<int>& samples, int first, std::int64_t step) {
  std::vector<int> order(batch_);
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = samples[(first + i) % samples.size()];
  begin(order, step, 0);
  const auto select = [this](int part) {
    ops::Clock* clock = network_.clock().data();
    if (part == 0) {
      network_.backend().run(ops::SetClock{clock, start_});
    } else {
      network_.backend().run(ops::Advance{clock, share_.places(), 0, share_.part()});
    }
  };
  const auto load = [this](int first_step, const Tensor& input) {
    if (first_step == 0) events_.stage(batch());
    events_.bin(batch(), input, first_step);
  };
  return {network_,
          {network_.plan().input().steps, batch_, share_.parts(), select, load,
           [this](std::span<double> numbers) { link_.sum(numbers); }}};
}

}  // namespace snn
