#include "graph/event_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/bins.hpp"
#include "core/numbers.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

void check_part(const Sample& sample, std::span<const Spike> part) {
  const auto earlier = [](const Spike& a, const Spike& b) { return a.t_us < b.t_us; };
  if (std::is_sorted(part.begin(), part.end(), earlier)) return;
  throw InputError(
      fmt::format("the events of sample \"{}\" are not in order of time; sort them.", sample.name));
}

}  // namespace

EventStore::EventStore(Backend& backend, const InputSpec& input)
    : SampleStore(backend), input_(input), bins_(bins_of(input)), neurons_(input.shape.size()) {}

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
    check_kind(samples[i], input_);
    due[i] = between(samples[i], first_step, first_step + spikes.steps);
    // Whole recordings are checked before step 0, but later calls may bring new packets.
    if (first_step > 0) check_part(samples[i], due[i]);
    const std::int64_t shift_us = samples[i].start_us - origin_us;
    if (shift_us == 0) continue;
    moved[i].assign(due[i].begin(), due[i].end());
    for (Spike& spike : moved[i]) spike.t_us = static_cast<std::uint32_t>(spike.t_us + shift_us);
    due[i] = moved[i];
  }
  assign(due, spikes.features);
  bin({}, spikes, first_step - origin);
}

void EventStore::check_order(const Sample& sample) { check_part(sample, sample.input); }

void EventStore::assign(const std::vector<std::span<const Spike>>& samples, int neurons,
                        Place place, int batch_slots) {
  static_assert(sizeof(Spike) == sizeof(std::uint64_t));
  neurons_ = neurons;
  std::vector<Bytes> bytes(samples.size());
  std::ranges::transform(samples, bytes.begin(), [](auto events) { return std::as_bytes(events); });
  SampleStore::assign(std::move(bytes), place, batch_slots);
}

void EventStore::check(Bytes sample) const {
  const std::span events(reinterpret_cast<const Spike*>(sample.data()),
                         sample.size() / sizeof(Spike));
  std::uint32_t highest = 0;
  for (const Spike& spike : events) highest = max(highest, spike.index);
  if (std::cmp_less(highest, neurons_)) return;
  throw InputError(
      fmt::format("a sample has a spike of neuron {}, but there are only {}.", highest, neurons_));
}

void EventStore::augment(const AugmentSpec& spec, std::uint64_t seed, int samples) {
  if (spec == AugmentSpec{}) return;
  augmented_ = {{},      spec,         Random(seed, Purpose::augment),
                samples, input_.shape, input_.steps * bins_.dt_us};
}

SampleStore::Selection EventStore::select(std::span<const Sample* const> samples) {
  const AugmentSpec spec = augmented_ ? augmented_->spec : AugmentSpec{};
  const bool moves_in_time = spec.crop || spec.stretch > 0 || spec.jitter_ms > 0;
  Selection selection;
  double binned = 0;
  for (const Sample* sample : samples) {
    check_kind(*sample, input_);
    const std::span<const Spike> within = between(*sample, 0, input_.steps);
    const bool whole = moves_in_time && std::ssize(selection.samples) < augmented_->samples;
    selection.samples.push_back(
        std::as_bytes(whole ? std::span<const Spike>(sample->input) : within));
    binned += static_cast<double>(within.size());
  }
  selection.density =
      binned / static_cast<double>(samples.size()) / input_.steps / input_.shape.size();
  return selection;
}

void EventStore::bin(const ops::Batch& batch, const Tensor& spikes, Index first_step) const {
  constexpr std::size_t slice_events = 512;
  constexpr std::size_t slice_bytes = 16384;
  ops::BinEvents plain{reinterpret_cast<const Spike*>(words()),
                       ranges(),
                       capacity(),
                       batch,
                       bins_,
                       first_step,
                       static_cast<int>(mean_words() / slice_events + 1),
                       spikes};
  if (std::optional<ops::BinAugmented> changed = augmented_; changed && batch.clock != nullptr) {
    changed->plain = plain;
    backend().zero(spikes.data, spikes.bytes());
    backend().run(*changed);
  } else {
    const auto by_bytes = static_cast<int>(spikes.bytes() / spikes.batch / slice_bytes);
    plain.slices = min(max(plain.slices, by_bytes), spikes.steps);
    backend().run(plain);
  }
}

}  // namespace snn
