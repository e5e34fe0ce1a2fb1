#include "sim/event_store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "snn/error.hpp"

namespace snn {

// In whole nanoseconds, so that a step of 0.1 ms is exactly 100 microseconds.
EventStore::EventStore(Backend& backend, const InputSpec& input)
    : backend_(backend),
      input_(input),
      bins_{most(std::round(input.dt_ms * 1e6), 1.0) / 1e3, input.binning} {}

std::span<const Spike> EventStore::between(const Sample& sample, Index first, Index last) const {
  const auto first_from = [&](Index step) {
    return std::partition_point(sample.input.begin(), sample.input.end(),
                                [&](const Spike& spike) { return bins_.step(spike.t_us) < step; });
  };
  return {first_from(first), first_from(last)};
}

void EventStore::check_order(const Sample& sample) {
  const auto earlier = [](const Spike& a, const Spike& b) { return a.t_us < b.t_us; };
  if (std::is_sorted(sample.input.begin(), sample.input.end(), earlier)) return;
  throw InputError(
      fmt::format("the events of sample \"{}\" are not in order of time; sort them.", sample.name));
}

void EventStore::assign(const std::vector<std::span<const Spike>>& samples, int neurons,
                        Place place, int places) {
  std::vector<Index> offsets{0};
  Index longest = 1;
  for (const auto& sample : samples) {
    std::uint32_t highest = 0;
    for (const Spike& spike : sample) highest = most(highest, spike.index);
    if (std::cmp_greater_equal(highest, neurons)) {
      throw InputError(fmt::format("a sample has a spike of neuron {}, but there are only {}.",
                                   highest, neurons));
    }
    offsets.push_back(offsets.back() + std::ssize(sample));
    longest = most<Index>(longest, std::ssize(sample));
  }
  const auto total = static_cast<std::size_t>(offsets.back());
  if (events_.data() == nullptr || events_.size() < total) events_ = {backend_, total, place};
  if (offsets_.size() < offsets.size()) offsets_ = {backend_, offsets.size()};
  offsets_.upload(offsets);
  if (place == Place::host) {
    capacity_ = longest;
    staged_ = {backend_, static_cast<std::size_t>(capacity_ * places)};
  }

  // Short samples travel together.
  constexpr std::size_t parcel_events = 1 << 17;
  std::vector<Spike> parcel;
  std::size_t sent = 0;
  for (const auto& sample : samples) {
    parcel.insert(parcel.end(), sample.begin(), sample.end());
    if (parcel.size() < parcel_events && &sample != &samples.back()) continue;
    events_.upload(parcel, sent);
    sent += parcel.size();
    parcel.clear();
  }
  constexpr std::size_t slice_events = 512;
  slices_ = static_cast<int>(total / most<std::size_t>(samples.size(), 1) / slice_events + 1);
}

void EventStore::stage(const ops::Batch& batch) const {
  if (!streamed()) return;
  static_assert(sizeof(Spike) == sizeof(std::uint64_t));
  backend_.run(ops::StageEvents{reinterpret_cast<const std::uint64_t*>(events_.data()),
                                offsets_.data(), batch,
                                static_cast<int>(staged_.size() / capacity_), capacity_,
                                reinterpret_cast<std::uint64_t*>(staged_.data())});
}

void EventStore::augment(const AugmentSpec& spec, std::uint64_t seed, int samples) {
  if (spec == AugmentSpec{}) return;
  augmented_ = {{},      spec,         Random(seed, Purpose::augment),
                samples, input_.shape, input_.steps * bins_.dt_us};
}

void EventStore::bin(const ops::Batch& batch, const Tensor& spikes, Index first_step) const {
  backend_.zero(spikes.data, spikes.bytes());
  const ops::BinEvents plain{(streamed() ? staged_ : events_).data(),
                             offsets_.data(),
                             capacity_,
                             batch,
                             bins_,
                             first_step,
                             slices_,
                             spikes};
  if (std::optional<ops::BinAugmented> changed = augmented_) {
    changed->plain = plain;
    backend_.run(*changed);
  } else {
    backend_.run(plain);
  }
}

}  // namespace snn
