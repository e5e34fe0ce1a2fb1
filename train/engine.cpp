#include "train/engine.hpp"

#include <utility>

#include <algorithm>
#include <array>

#include "train/footprint.hpp"

namespace snn {
namespace {

Executor allocated(Executor network) {
  network.allocate();
  return network;
}

}  // namespace

Engine::Engine(const Config& config, const std::vector<const Sample*>& samples,
               int training_samples, const std::shared_ptr<Backend>& backend, const Ranks& ranks)
    : network_(allocated(plan_training(config, backend, ranks.size()))),
      link_(ranks, *backend),
      shard_(config.training, ranks.rank(), ranks.size()),
      events_(*backend, config.network.input),
      targets_(config.training.loss, network_.graph().timing(network_.graph().output),
               shard_.batch_slots(), *backend, samples),
      gradient_sum_(network_, shard_.parts(), link_.collective()),
      optimizer_(config.training.optimizer, network_, rate_curve(config.training)),
      batch_(config.training.batch),
      last_step_(std::int64_t{config.training.epochs} * ceil_div(training_samples, batch_)) {
  network_.connect(link_.collective());
  store_events(config, samples, training_samples);
}

void Engine::store_events(const Config& config, const std::vector<const Sample*>& samples,
                          int training_samples) {
  const InputSpec& input = config.network.input;
  const Ranks& ranks = link_.ranks();
  std::vector<std::span<const Spike>> inputs;
  events_.augment(config.training.augment, config.training.seed, training_samples);
  std::size_t events = 0;
  double binned = 0;
  for (const Sample* sample : samples) {
    if (std::ssize(inputs) % ranks.size() == ranks.rank()) EventStore::check_order(*sample);
    const std::span<const Spike> within = events_.between(*sample, 0, input.steps);
    inputs.push_back(std::ssize(inputs) < training_samples ? events_.for_training(*sample)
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
                   shard_.batch_slots());
  } else {
    // Each shuffle deals the shards anew. A GPU with room keeps what it has had, to copy it once.
    const std::size_t shard_events = events / batch_ * shard_.batch_slots() * shard_.parts();
    events_.offer(std::move(inputs), input.shape.size(),
                  fits(shard_events + shard_events / 4) ? Place::device : Place::host,
                  shard_.batch_slots(), on_gpu && fits(events) ? events : 0);
  }
}

void Engine::begin(const std::vector<int>& order, std::int64_t step, double learning_rate) {
  order_ = order;
  next_ = 0;
  positions_ = shard_.positions(order.size());
  std::vector<int> own(positions_.size() + shard_.batch_slots(), -1);  // The last step looks ahead.
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    if (positions_[i] >= 0) own[i] = order[positions_[i]];
  }
  network_.backend().synchronize();
  if (link_.ranks().size() > 1) {
    // NCCL needs all ranks to capture alike.
    double moved = events_.hold(own) ? 1 : 0;
    link_.sum({&moved, 1});
    if (moved > 0) network_.forget_captures();
  }
  network_.set_padded(shard_.padded());
  network_.set_order(own);  // A longer order also drops the captures.
  if (own.size() > outcomes_.size()) outcomes_ = {network_.backend(), own.size()};
  network_.set_targets(targets_.view(outcomes_.data()));
  start_ = {.step = step,
            .learning_rate = static_cast<float>(learning_rate),
            .last_step = last_step_,
            .first_batch_slot = shard_.first()};
  network_.clock().upload({start_});
  network_.spike_counts().clear();
  events_.stage(network_.batch());
  bin(network_.input(), 0);
}

void Engine::step(bool training) {
  next_ += batch_;
  network_.set_padded(training && (shard_.padded() || order_.at(next_ - 1) < 0));
  for (int part = 1; part < shard_.parts(); ++part) run(training ? gathering : scoring);
  run(training ? updating : scoring);
}

void Engine::run(Job job) {
  const Collective* ranks = link_.collective();
  if (job != scoring && ranks != nullptr && !ranks->enqueues()) {
    enqueue(job);
    return;
  }
  constexpr std::array<std::string_view, 3> names{"score", "gather", "update"};
  network_.launch(names.at(job), 0, [this, job] { enqueue(job); });
}

// A step finds its batch already binned, and bins the next one beside its update.
void Engine::enqueue(Job job) {
  Backend& backend = network_.backend();
  const bool training = job != scoring;
  const bool early_stage = events_.streamed() && !network_.graph().options.recomputing();
  if (job == updating) backend.on_side_stream(0, [&] { optimizer_.compute_bias_correction(); });
  if (early_stage) backend.on_side_stream(0, [&] { events_.stage(network_.batch(1)); });
  const Executor::Feed feed = [this](const Tensor& input, int first) { bin(input, first); };
  targets_.bin(network_.batch());
  network_.forward(training ? Mode::training : Mode::inference, 0, feed);
  if (training) network_.backward(0, feed, job == updating ? gradient_sum_.finisher() : nullptr);
  backend.join();
  backend.on_side_stream(0, [&] {
    const int parts = job == updating ? 1 - shard_.parts() : static_cast<int>(training);
    backend.run(ops::Advance{network_.clock().data(), shard_.batch_slots(), job == updating ? 1 : 0,
                             parts * shard_.part()});
    if (!early_stage) events_.stage(network_.batch());
    bin(network_.input(), 0);
  });
  if (job == gathering) gradient_sum_.keep();
  if (job == updating) optimizer_.update();
  backend.join();
}

std::vector<ops::Outcome> Engine::outcomes() const {
  const std::vector<ops::Outcome> own = outcomes_.download();
  const std::size_t length = order_.size();
  std::vector<double> numbers(2 * length);
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    if (positions_[i] < 0) continue;
    numbers[positions_[i]] = own[i].loss;
    numbers[length + positions_[i]] = own[i].prediction;
  }
  link_.sum(numbers);
  std::vector<ops::Outcome> all(length);
  for (std::size_t i = 0; i < length; ++i)
    all[i] = {static_cast<float>(numbers[i]), static_cast<int>(numbers[length + i])};
  return all;
}

std::vector<LayerValue> Engine::spikes() {
  std::vector<LayerValue> spikes = network_.spikes();
  std::vector<double> counts(spikes.size());
  std::ranges::transform(spikes, counts.begin(), &LayerValue::value);
  if (!counts.empty()) link_.sum(counts);
  for (std::size_t i = 0; i < counts.size(); ++i) spikes[i].value = counts[i];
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
      network_.backend().run(ops::Advance{clock, shard_.batch_slots(), 0, shard_.part()});
    }
  };
  const auto load = [this](int first_step, const Tensor& input) {
    if (first_step == 0) events_.stage(network_.batch());
    bin(input, first_step);
  };
  return {network_,
          {network_.graph().input_spec.steps, batch_, shard_.parts(), select, load,
           [this](std::span<double> numbers) { link_.sum(numbers); }}};
}

}  // namespace snn
