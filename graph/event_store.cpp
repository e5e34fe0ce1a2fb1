#include "graph/event_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/bins.hpp"
#include "snn/error.hpp"

namespace snn {

EventStore::EventStore(Backend& backend, const InputSpec& input)
    : backend_(backend), input_(input), bins_(bins_of(input)) {}

std::span<const Spike> EventStore::between(const Sample& sample, Index first, Index last) const {
  const auto first_from = [&](Index step) {
    const std::int64_t t_us = start_of_step(bins_, step) - sample.start_us;
    return std::partition_point(sample.input.begin(), sample.input.end(), [&](const Spike& spike) {
      return std::cmp_less(spike.t_us, t_us);
    });
  };
  return {first_from(first), first_from(last)};
}

void EventStore::bin_samples(std::span<const Sample> samples, const Tensor& spikes,
                             Index first_step) {
  // Times must fit 32 bits, so late ones count from a recent step. That is an even one, for the
  // sake of rounding, and starts on a whole microsecond.
  const std::int64_t dt_ns = std::llround(bins_.dt_us * 1e3);
  const Index period = 2000 / std::gcd<std::int64_t>(dt_ns, 1000);
  const bool late = !std::in_range<std::uint32_t>(start_of_step(bins_, first_step + spikes.steps));
  const Index origin = late ? max<Index>(first_step - 1, 0) / period * period : 0;
  const std::int64_t origin_us = origin / period * (period * dt_ns / 1000);

  std::vector<std::span<const Spike>> due(spikes.batch);
  std::vector<std::vector<Spike>> moved(samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    due[i] = between(samples[i], first_step, first_step + spikes.steps);
    const std::int64_t shift_us = samples[i].start_us - origin_us;
    if (shift_us == 0) continue;
    moved[i].assign(due[i].begin(), due[i].end());
    for (Spike& spike : moved[i]) spike.t_us = static_cast<std::uint32_t>(spike.t_us + shift_us);
    due[i] = moved[i];
  }
  assign(due, spikes.features);
  bin({}, spikes, first_step - origin);
}

void EventStore::check_order(const Sample& sample) {
  const auto earlier = [](const Spike& a, const Spike& b) { return a.t_us < b.t_us; };
  if (std::is_sorted(sample.input.begin(), sample.input.end(), earlier)) return;
  throw InputError(
      fmt::format("the events of sample \"{}\" are not in order of time; sort them.", sample.name));
}

void EventStore::assign(const std::vector<std::span<const Spike>>& samples, int neurons,
                        Place place, int batch_slots) {
  std::size_t total = 0;
  for (const auto& sample : samples) total += sample.size();
  offer(samples, neurons, place, batch_slots, total);
  std::vector<int> all(samples.size());
  std::iota(all.begin(), all.end(), 0);
  send(all);
  samples_.clear();
}

void EventStore::offer(std::vector<std::span<const Spike>> samples, int neurons, Place place,
                       int batch_slots, std::size_t room) {
  samples_ = std::move(samples);
  neurons_ = neurons;
  place_ = place;
  used_ = 0;
  held_.assign(samples_.size(), {});
  if (events_.data() == nullptr || events_.size() < room) events_ = {backend_, room, place};
  if (ranges_.size() < held_.size()) ranges_ = {backend_, held_.size()};
  std::size_t total = 0;
  Index longest = 1;
  for (const auto& sample : samples_) {
    total += sample.size();
    longest = max<Index>(longest, std::ssize(sample));
  }
  if (place == Place::host) {
    capacity_ = longest;
    staged_ = {backend_, static_cast<std::size_t>(capacity_ * batch_slots)};
  }
  constexpr std::size_t slice_events = 512;
  slices_ = static_cast<int>(total / max<std::size_t>(samples_.size(), 1) / slice_events + 1);
}

bool EventStore::hold(std::span<const int> samples) {
  std::vector<int> wanted(samples.begin(), samples.end());
  std::erase(wanted, -1);
  std::sort(wanted.begin(), wanted.end());
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  std::size_t needed = 0;
  std::size_t missing = 0;
  for (const int sample : wanted) {
    needed += samples_[sample].size();
    missing += samples_[sample].size() - held_[sample].count;
  }
  if (used_ + missing > events_.size()) {
    used_ = 0;
    held_.assign(held_.size(), {});
  }
  const bool moves = needed > events_.size();
  if (moves) {
    events_ = {};
    events_ = {backend_, needed + needed / 8, place_};  // The next shuffle may need a little more.
  }
  std::erase_if(wanted, [&](int sample) { return held_[sample].count > 0; });
  if (!wanted.empty()) send(wanted);
  return moves;
}

void EventStore::send(std::span<const int> samples) {
  // Short samples travel together.
  constexpr std::size_t parcel_events = 1 << 17;
  std::vector<Spike> parcel;
  for (const int& id : samples) {
    const std::span<const Spike> sample = samples_[id];
    std::uint32_t highest = 0;
    for (const Spike& spike : sample) highest = max(highest, spike.index);
    if (std::cmp_greater_equal(highest, neurons_)) {
      throw InputError(fmt::format("a sample has a spike of neuron {}, but there are only {}.",
                                   highest, neurons_));
    }
    held_[id] = {static_cast<Index>(used_ + parcel.size()), std::ssize(sample)};
    parcel.insert(parcel.end(), sample.begin(), sample.end());
    if (parcel.size() < parcel_events && &id != &samples.back()) continue;
    events_.upload(parcel, used_);
    used_ += parcel.size();
    parcel.clear();
  }
  if (!held_.empty()) ranges_.upload(held_);
}

void EventStore::stage(const ops::Batch& batch) const {
  if (!streamed()) return;
  static_assert(sizeof(Spike) == sizeof(std::uint64_t));
  backend_.run(ops::StageEvents{reinterpret_cast<const std::uint64_t*>(events_.data()),
                                ranges_.data(), batch, static_cast<int>(staged_.size() / capacity_),
                                capacity_, reinterpret_cast<std::uint64_t*>(staged_.data())});
}

void EventStore::augment(const AugmentSpec& spec, std::uint64_t seed, int samples) {
  if (spec == AugmentSpec{}) return;
  augmented_ = {{},      spec,         Random(seed, Purpose::augment),
                samples, input_.shape, input_.steps * bins_.dt_us};
}

std::span<const Spike> EventStore::for_training(const Sample& sample) const {
  const AugmentSpec spec = augmented_ ? augmented_->spec : AugmentSpec{};
  if (spec.crop || spec.stretch > 0 || spec.jitter_ms > 0) return sample.input;
  return between(sample, 0, input_.steps);
}

void EventStore::bin(const ops::Batch& batch, const Tensor& spikes, Index first_step) const {
  backend_.zero(spikes.data, spikes.bytes());
  const ops::BinEvents plain{(streamed() ? staged_ : events_).data(),
                             ranges_.data(),
                             capacity_,
                             batch,
                             bins_,
                             first_step,
                             slices_,
                             spikes};
  if (std::optional<ops::BinAugmented> changed = augmented_; changed && batch.clock != nullptr) {
    changed->plain = plain;
    backend_.run(*changed);
  } else {
    backend_.run(plain);
  }
}

}  // namespace snn
