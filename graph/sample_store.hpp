#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "core/ops/batch.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// The inputs of some samples, from which a device makes its batches. They are in its own memory,
/// or in the host's and streamed. This class moves their bytes; EventStore and NumberStore know
/// what those mean.
class SampleStore {
 public:
  /// What is kept of one sample: a multiple of 8 bytes.
  using Bytes = std::span<const std::byte>;

  struct Selection {
    std::vector<Bytes> samples{};
    double density = 1;  ///< The share of the input's values that are expected not to be 0.
  };

  SampleStore(const SampleStore&) = delete;
  SampleStore& operator=(const SampleStore&) = delete;
  virtual ~SampleStore() = default;

  /// From now on, fill() changes the first `samples` at random, by the step on the batch's clock.
  /// A batch without a clock stays as it is.
  virtual void augment(const AugmentSpec& spec, std::uint64_t seed, int samples) = 0;
  /// What fill() needs of each sample, for assign() or offer(). Call it after augment().
  virtual Selection select(std::span<const Sample* const> samples) = 0;

  /// Replaces the contents. Samples on the host need a stage() for each batch, of at most
  /// `batch_slots` samples.
  void assign(std::vector<Bytes> samples, Place place = Place::device, int batch_slots = 0);
  /// The same, but copies nothing until hold() asks for it, so the samples must stay valid. It
  /// takes `room` bytes at first.
  void offer(std::vector<Bytes> samples, Place place, int batch_slots, std::size_t room);
  /// Copies those of these samples that are missing, -1 aside, and drops the others if it must.
  /// Returns whether the samples have moved, which puts recorded work out of date.
  bool hold(std::span<const int> samples);

  [[nodiscard]] bool streamed() const { return capacity_ > 0; }
  /// Enqueues the copy to the device of the batch that starts `ahead` batch slots after this one,
  /// if the samples are streamed.
  virtual void stage(const ops::Batch& batch, int ahead) const { stage_as(0, batch, ahead); }
  /// Enqueues the writing of a batch to `input`, whose step 0 is the samples' `first_step`.
  virtual void fill(const ops::Batch& batch, const Tensor& input, Index first_step) const = 0;

 protected:
  explicit SampleStore(Backend& backend) : backend_(backend) {}

  /// Is shown each sample before it is copied, and may throw InputError.
  virtual void check(Bytes /*sample*/) const {}
  /// How many batches are staged side by side.
  [[nodiscard]] virtual int staged_batches() const { return 1; }
  void stage_as(int staged_batch, ops::Batch batch, int ahead) const;

  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] const std::uint64_t* words() const {
    return (streamed() ? staged_ : words_).data();
  }
  [[nodiscard]] const ops::SampleRange* ranges() const { return ranges_.data(); }
  /// The words of each staged batch slot; 0 if nothing is streamed.
  [[nodiscard]] Index capacity() const { return capacity_; }
  [[nodiscard]] std::size_t mean_words() const { return mean_words_; }

 private:
  /// Appends these samples.
  void send(std::span<const int> samples);

  Backend& backend_;
  std::vector<Bytes> samples_;
  Place place_ = Place::device;
  Buffer<std::uint64_t> words_;
  std::size_t used_ = 0;
  std::vector<ops::SampleRange> held_;  ///< By sample; empty for those that are not there.
  Buffer<ops::SampleRange> ranges_;     ///< The device's copy.
  std::size_t mean_words_ = 0;
  Buffer<std::uint64_t> staged_;
  int batch_slots_ = 0;
  Index capacity_ = 0;
};

}  // namespace snn
