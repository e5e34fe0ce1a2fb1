#pragma once

#include <vector>

#include "core/ops/fill_numbers.hpp"
#include "graph/sample_store.hpp"

namespace snn {

/// The numbers of some samples, each in its own type, ready to be made into batches on a device.
class NumberStore final : public SampleStore {
 public:
  NumberStore(Backend& backend, const InputSpec& input);

  void augment(const AugmentSpec& spec, std::uint64_t seed, int samples) override;
  /// Throws InputError for a sample that does not suit the input.
  Selection select(std::span<const Sample* const> samples) override;
  void stage(const ops::Batch& batch, int ahead) const override;
  void fill(const ops::Batch& batch, const Tensor& input, Index first_step) const override;

  /// For mixup: gives each position of Batch::order a partner, or -1, and that one's label and
  /// share. Longer lists than before put recorded work out of date. Returns where fill() leaves the
  /// labels and shares of its batch, of `batch_slots` samples.
  const ops::MixedLabel* mix(const std::vector<int>& partners,
                             const std::vector<ops::MixedLabel>& mixes, int batch_slots);

 private:
  [[nodiscard]] int staged_batches() const override { return spec_.mixup > 0 ? 2 : 1; }

  InputSpec input_;
  Buffer<ops::ChannelScale> scales_;
  Buffer<Numbers::Layout> layouts_;
  int samples_ = 0;
  AugmentSpec spec_;
  std::uint64_t seed_ = 0;
  int augmented_ = 0;
  Buffer<int> partners_;
  Buffer<ops::MixedLabel> mixes_;
  Buffer<ops::MixedLabel> batch_mixes_;
};

}  // namespace snn
