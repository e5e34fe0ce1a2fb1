#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "core/ops/augment.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// The events of some samples, ready to be binned on a device.
class EventStore {
 public:
  EventStore(Backend& backend, const InputSpec& input);

  /// Replaces the contents. Throws InputError if an event's index is not under `neurons`. Events
  /// on the host need a stage() for each batch, of at most `batch_slots` samples.
  void assign(const std::vector<std::span<const Spike>>& samples, int neurons,
              Place place = Place::device, int batch_slots = 0);

  /// The same, but copies nothing until hold() asks for it, so the samples must stay valid. It
  /// takes room for `room` events at first.
  void offer(std::vector<std::span<const Spike>> samples, int neurons, Place place, int batch_slots,
             std::size_t room);
  /// Copies those of these samples that are missing, -1 aside, and drops the others if it must.
  /// Returns whether the events have moved, which puts recorded work out of date.
  bool hold(std::span<const int> samples);

  [[nodiscard]] bool streamed() const { return capacity_ > 0; }
  /// Enqueues the copy of a batch's events to the device, if they are streamed.
  void stage(const ops::Batch& batch) const;

  /// From now on, bin() changes the first `samples` at random, by the step on the batch's clock.
  /// A batch without a clock stays as it is.
  void augment(const AugmentSpec& spec, std::uint64_t seed, int samples);

  /// The events that bin() may need of a sample that it changes: all, if they can move in time.
  [[nodiscard]] std::span<const Spike> for_training(const Sample& sample) const;

  /// Enqueues the binning of a batch into `spikes`, whose step 0 is the samples' `first_step`.
  void bin(const ops::Batch& batch, const Tensor& spikes, Index first_step = 0) const;

  /// Replaces the contents by what the samples have in the steps of `spikes`, and bins that.
  void bin_samples(std::span<const Sample> samples, const Tensor& spikes, Index first_step);

  /// The events of a sample in the steps [first, last).
  [[nodiscard]] std::span<const Spike> between(const Sample& sample, Index first, Index last) const;
  /// between() relies on this. Throws InputError if the events are not in order of time.
  static void check_order(const Sample& sample);

 private:
  /// Appends these samples.
  void send(std::span<const int> samples);

  Backend& backend_;
  InputSpec input_;
  ops::Bins bins_;
  std::optional<ops::BinAugmented> augmented_;
  std::vector<std::span<const Spike>> samples_;
  int neurons_ = 0;
  Place place_ = Place::device;
  Buffer<Spike> events_;
  std::size_t used_ = 0;
  std::vector<ops::EventRange> held_;  ///< By sample; empty for those that are not there.
  Buffer<ops::EventRange> ranges_;     ///< The device's copy.
  int slices_ = 1;
  Buffer<Spike> staged_;
  Index capacity_ = 0;  ///< Of each batch slot in `staged_`.
};

}  // namespace snn
