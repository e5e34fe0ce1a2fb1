#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/ops/augment.hpp"
#include "graph/sample_store.hpp"

namespace snn {

/// The events of some samples, ready to be binned on a device.
class EventStore final : public SampleStore {
 public:
  EventStore(Backend& backend, const InputSpec& input);

  void augment(const AugmentSpec& spec, std::uint64_t seed, int samples) override;
  Selection select(std::span<const Sample* const> samples) override;
  void fill(const ops::Batch& batch, const Tensor& input, Index first_step) const override {
    bin(batch, input, first_step);
  }

  /// Replaces the contents. Throws InputError if an event's index is not under `neurons`.
  void assign(const std::vector<std::span<const Spike>>& samples, int neurons,
              Place place = Place::device, int batch_slots = 0);

  /// Enqueues the binning of a batch into `spikes`, whose step 0 is the samples' `first_step`.
  void bin(const ops::Batch& batch, const Tensor& spikes, Index first_step = 0) const;

  /// Replaces the contents by what the samples have in the steps of `spikes`, and bins that.
  void bin_samples(std::span<const Sample> samples, const Tensor& spikes, Index first_step);

  /// The events of a sample in the steps [first, last).
  [[nodiscard]] std::span<const Spike> between(const Sample& sample, Index first, Index last) const;
  /// between() relies on this. Throws InputError if the events are not in order of time.
  static void check_order(const Sample& sample);

 private:
  void check(Bytes sample) const override;

  InputSpec input_;
  ops::Bins bins_;
  std::optional<ops::BinAugmented> augmented_;
  int neurons_;
};

}  // namespace snn
