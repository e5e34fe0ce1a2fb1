#include "train/engine.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "graph/event_store.hpp"
#include "layers/pruning.hpp"
#include "snn/error.hpp"
#include "train/footprint.hpp"
#include "train/sequences.hpp"

namespace snn {
namespace {

Executor allocated(Executor network) {
  network.allocate();
  return network;
}

std::unique_ptr<SampleStore> store_for(const InputSpec& input, Backend& backend) {
  if (input.takes_numbers()) return std::make_unique<NumberStore>(backend, input);
  return std::make_unique<EventStore>(backend, input);
}

/// Refuses the changes to a sample that its targets or its length would not follow.
void check_augmentation(const AugmentSpec& augment, const ops::Targets& targets, bool padding) {
  const bool by_step = targets.step_labels != nullptr;
  if (augment.mixup > 0 && (padding || by_step)) {
    throw InputError(
        "training.augment.mixup blends samples of one length, with one label each.\n  Remove it.");
  }
  if (augment.crop && (by_step || targets.values_by_step)) {
    throw InputError(
        "training.augment.crop moves a sample in time, and its targets at each step "
        "would stay.\n  Remove it. To use all of a long recording, set data.slice.");
  }
}

}  // namespace

Engine::Engine(const Config& config, const std::vector<const Sample*>& samples,
               int training_samples, const std::shared_ptr<Backend>& backend, const Ranks& ranks)
    : network_(allocated(plan_training(config, backend, ranks.size()))),
      link_(ranks, *backend),
      shard_(config.training, ranks.rank(), ranks.size()),
      store_(store_for(config.network.input, *backend)),
      targets_(network_.graph(), *backend, samples),
      lengths_(lengths_for(network_.graph(), samples)),
      gradient_sum_(network_, shard_.parts(), link_.collective()),
      optimizer_(config.training.optimizer, network_, rate_curve(config.training),
                 prunes(config.training.pruning)),
      batch_(config.training.batch),
      last_step_(std::int64_t{config.training.epochs} * ceil_div(training_samples, batch_)) {
  network_.connect(link_.collective());
  network_.set_lengths(lengths_);
  if (config.network.input.takes_numbers())
    check_augmentation(config.training.augment, targets_.view(nullptr), !lengths_.empty());
  store_samples(config, samples, training_samples);
}

void Engine::store_samples(const Config& config, const std::vector<const Sample*>& samples,
                           int training_samples) {
  const Ranks& ranks = link_.ranks();
  for (std::size_t i = ranks.rank(); i < samples.size(); i += ranks.size())
    EventStore::check_order(*samples[i]);
  store_->augment(config.training.augment, config.training.seed, training_samples);
  if (config.training.augment.mixup > 0)
    mixup_.emplace(config.training, std::span(samples).first(training_samples));
  auto [inputs, density] = store_->select(samples);
  input_density_ = density;
  std::size_t bytes = 0;
  for (const SampleStore::Bytes& input : inputs) bytes += input.size();

  const Backend& backend = network_.backend();
  const bool on_gpu = !backend.identity().empty();
  const std::size_t free_bytes = backend.free_bytes() / ranks_on_device(ranks, backend);
  const auto fits = [&](std::size_t needed) {
    constexpr std::size_t reserve = 1 << 30;  // For the driver's graphs and libraries.
    return !config.training.stream_data && (!on_gpu || needed + reserve < free_bytes);
  };
  if (ranks.size() == 1) {
    store_->assign(std::move(inputs), fits(bytes) ? Place::device : Place::host,
                   shard_.batch_slots());
  } else {
    // Each shuffle deals the shards anew. A GPU with room keeps what it has had, to copy it once.
    const std::size_t shard_bytes =
        bytes / batch_ * shard_.batch_slots() * shard_.parts() * (mixup_ ? 2 : 1);
    store_->offer(std::move(inputs),
                  fits(shard_bytes + shard_bytes / 4) ? Place::device : Place::host,
                  shard_.batch_slots(), on_gpu && fits(bytes) ? bytes : 0);
  }
}

const ops::MixedLabel* Engine::draw_partners(std::vector<int>& needed, std::int64_t step) {
  std::vector<int> partners(needed.size(), -1);
  std::vector<ops::MixedLabel> mixes(needed.size());
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    const Mixup::Draw draw = mixup_->draw(step + positions_[i] / batch_, needed[i]);
    partners[i] = draw.partner;
    mixes[i] = draw.label;
  }
  needed.insert(needed.end(), partners.begin(), partners.end());
  return dynamic_cast<NumberStore&>(*store_).mix(partners, mixes, shard_.batch_slots());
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
  std::vector<int> needed = own;
  const ops::MixedLabel* mixed = mixup_ ? draw_partners(needed, step) : nullptr;
  if (link_.ranks().size() > 1) {
    // NCCL needs all ranks to capture alike.
    double moved = store_->hold(needed) ? 1 : 0;
    link_.sum({&moved, 1});
    if (moved > 0) network_.forget_captures();
  }
  network_.set_padded(shard_.padded());
  network_.set_order(own);  // A longer order also drops the captures.
  if (own.size() > outcomes_.size()) outcomes_ = {network_.backend(), own.size()};
  ops::Targets targets = targets_.view(outcomes_.data());
  targets.mixed = mixed;
  network_.set_targets(targets);
  start_ = {.step = step,
            .learning_rate = static_cast<float>(learning_rate),
            .last_step = last_step_,
            .first_batch_slot = shard_.first()};
  network_.clock().upload({start_});
  network_.spike_counts().clear();
  store_->stage(network_.batch(), 0);
  fill(network_.input(), 0);
  network_.prepare_input();
}

void Engine::expect(const std::vector<LayerValue>& firing_rates) {
  network_.expect(input_density_, firing_rates);
  network_.prepare_input();  // The first layer may now have another kernel.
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

// A step finds its batch already written, and writes the next one beside its update. That
// starts sooner if the first layer's gradient has no more use for the present one.
void Engine::enqueue(Job job) {
  Backend& backend = network_.backend();
  const bool training = job != scoring;
  const bool early_stage = store_->streamed() && !network_.graph().options.recomputing();
  if (job == updating) backend.on_side_stream(0, [&] { optimizer_.compute_bias_correction(); });
  if (early_stage)
    backend.on_side_stream(0, [&] { store_->stage(network_.batch(), shard_.batch_slots()); });
  const Executor::Feed feed = [this](const Tensor& input, int first) { fill(input, first); };
  const auto next_batch = [&] {
    const int parts = job == updating ? 1 - shard_.parts() : static_cast<int>(training);
    backend.run(ops::Advance{network_.clock().data(), shard_.batch_slots(), job == updating ? 1 : 0,
                             parts * shard_.part()});
    if (!early_stage) store_->stage(network_.batch(), 0);
    fill(network_.input(), 0);
    network_.prepare_input();
  };
  const Context::GradientsDone finish = job == updating ? gradient_sum_.finisher() : nullptr;
  targets_.bin(network_.batch());
  network_.forward(training ? Mode::training : Mode::inference, 0, feed);
  if (job == updating && !finish && network_.frees_input_early()) {
    network_.backward_beside(next_batch);
  } else {
    if (training) network_.backward(0, feed, finish);
    backend.join();
    backend.on_side_stream(0, next_batch);
  }
  if (job == gathering) gradient_sum_.keep();
  if (job == updating) optimizer_.update();
  backend.join();
}

std::vector<ops::Outcome> Engine::outcomes() const {
  const std::vector<ops::Outcome> own = outcomes_.download();
  const std::size_t length = order_.size();
  std::vector<double> numbers(3 * length);
  for (std::size_t i = 0; i < positions_.size(); ++i) {
    if (positions_[i] < 0) continue;
    numbers[positions_[i]] = own[i].loss;
    numbers[length + positions_[i]] = own[i].prediction;
    numbers[2 * length + positions_[i]] = own[i].right_steps;
  }
  link_.sum(numbers);
  std::vector<ops::Outcome> all(length);
  for (std::size_t i = 0; i < length; ++i) {
    all[i] = {static_cast<float>(numbers[i]), static_cast<int>(numbers[length + i]),
              static_cast<int>(numbers[2 * length + i])};
  }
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

double Engine::full_samples(std::span<const int> samples) const {
  if (lengths_.empty()) return static_cast<double>(samples.size());
  double steps = 0;
  for (const int sample : samples) steps += lengths_[sample];
  return steps / network_.graph().input_spec.steps;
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
    if (first_step == 0) store_->stage(network_.batch(), 0);
    fill(input, first_step);
  };
  return {network_,
          {network_.graph().input_spec.steps, full_samples(order), shard_.parts(), select, load,
           [this](std::span<double> numbers) { link_.sum(numbers); }}};
}

}  // namespace snn
