#include "graph/number_store.hpp"

#include "core/numbers.hpp"

namespace snn {

NumberStore::NumberStore(Backend& backend, const InputSpec& input)
    : SampleStore(backend), input_(input), scales_(backend, channel_scales(input)) {}

void NumberStore::augment(const AugmentSpec& spec, std::uint64_t seed, int samples) {
  spec_ = spec;
  seed_ = seed;
  augmented_ = spec == AugmentSpec{} ? 0 : samples;
}

SampleStore::Selection NumberStore::select(std::span<const Sample* const> samples) {
  Selection selection;
  std::vector<Numbers::Layout> layouts;
  for (const Sample* sample : samples) {
    check_kind(*sample, input_);
    selection.samples.push_back(sample->numbers.bytes());
    layouts.push_back(sample->numbers.layout());
  }
  if (layouts_.size() < layouts.size()) layouts_ = {backend(), layouts.size()};
  layouts_.upload(layouts);
  samples_ = static_cast<int>(layouts.size());
  return selection;
}

const ops::MixedLabel* NumberStore::mix(const std::vector<int>& partners,
                                        const std::vector<ops::MixedLabel>& mixes,
                                        int batch_slots) {
  if (partners_.size() < partners.size()) {
    partners_ = {backend(), partners.size()};
    mixes_ = {backend(), partners.size()};
    batch_mixes_ = {backend(), static_cast<std::size_t>(batch_slots)};
  }
  partners_.upload(partners);
  mixes_.upload(mixes);
  return batch_mixes_.data();
}

void NumberStore::stage(const ops::Batch& batch, int ahead) const {
  stage_as(0, batch, ahead);
  if (partners_.size() > 0) stage_as(1, {partners_.data(), batch.clock}, ahead);
}

void NumberStore::fill(const ops::Batch& batch, const Tensor& input, Index first_step) const {
  backend().run(ops::FillNumbers{.words = words(),
                                 .ranges = ranges(),
                                 .layouts = layouts_.data(),
                                 .samples = samples_,
                                 .capacity = capacity(),
                                 .scales = scales_.data(),
                                 .shape = input_.shape,
                                 .batch = batch,
                                 .spec = spec_,
                                 .random = Random(seed_, Purpose::augment),
                                 .augmented = batch.clock != nullptr ? augmented_ : 0,
                                 .sample_steps = input_.steps,
                                 .partners = partners_.data(),
                                 .mixes = mixes_.data(),
                                 .batch_mixes = batch_mixes_.data(),
                                 .first_step = first_step,
                                 .input = input});
}

}  // namespace snn
