#include "train/epoch.hpp"

#include <algorithm>
#include <numeric>

#include "core/spec.hpp"
#include "layers/lower.hpp"
#include "snn/classifier.hpp"
#include "snn/error.hpp"
#include "train/sequences.hpp"

namespace snn {

std::vector<const Sample*> all_samples(const Dataset& data) {
  std::vector<const Sample*> samples;
  for (const auto* split : {&data.train, &data.validation, &data.test}) {
    for (const Sample& sample : *split) samples.push_back(&sample);
  }
  return samples;
}

EpochPlan::EpochPlan(const Config& config, const Dataset& data)
    : batch_(config.training.batch),
      seed_(config.training.seed),
      shuffle_(config.training.shuffle) {
  if (data.train.empty()) throw InputError("there are no training samples.");
  const LossSpec& loss = config.training.loss;
  const Decoding decoding = decoding_of(loss);
  const std::optional<Graph> by_step =
      decoding == Decoding::each_step ? std::optional(lower(config.network)) : std::nullopt;
  for (int split = 0; const auto* samples : {&data.train, &data.validation, &data.test}) {
    samples_[split] = std::ssize(*samples);
    for (const Sample& sample : *samples) {
      // A regression predicts no class, so its labels give no accuracy.
      labels_.push_back(decoding == Decoding::values || by_step ? -1 : sample.label);
      labelled_[split] += labels_.back() >= 0 ? 1 : 0;
      if (!by_step) continue;
      labelled_[split] += std::ranges::count_if(scored_labels(sample, loss, *by_step),
                                                [](int label) { return label >= 0; });
    }
    ++split;
  }
}

std::vector<int> EpochPlan::shuffled(std::int64_t round) const {
  return permutation(training_samples(), Random(seed_, Purpose::shuffle).stream(round));
}

std::vector<int> EpochPlan::order(int epoch, std::int64_t first_batch) const {
  std::vector<int> order;
  int next = 0;
  for (int split = 0; split < 3; ++split) {
    const std::size_t first = order.size();
    order.resize(first + batches_of(split) * batch_, -1);
    std::iota(order.data() + first, order.data() + first + samples_[split], next);
    next += static_cast<int>(samples_[split]);
  }
  if (shuffle_) std::ranges::copy(shuffled(epoch), order.begin());
  order.erase(order.begin(), order.begin() + first_batch * batch_);
  return order;
}

void EpochPlan::add(PartialEpoch& sums, std::span<const int> order,
                    std::span<const ops::Outcome> outcomes) const {
  for (std::size_t i = 0; i < order.size(); ++i) {
    const int sample = order[i];
    if (sample < 0) continue;
    const int split =
        (sample >= samples_[0] ? 1 : 0) + (sample >= samples_[0] + samples_[1] ? 1 : 0);
    sums.loss_sums[split] += outcomes[i].loss;
    sums.right[split] += labels_[sample] >= 0 && labels_[sample] == outcomes[i].prediction ? 1 : 0;
    sums.right[split] += outcomes[i].right_steps;
  }
  sums.batches += std::ssize(order) / batch_;
}

std::array<Score, 3> EpochPlan::scores(const PartialEpoch& sums) const {
  std::array<Score, 3> scores;
  for (int split = 0; split < 3; ++split) {
    if (samples_[split] > 0)
      scores[split].loss = sums.loss_sums[split] / static_cast<double>(samples_[split]);
    if (labelled_[split] > 0) {
      scores[split].accuracy =
          static_cast<double>(sums.right[split]) / static_cast<double>(labelled_[split]);
    }
  }
  return scores;
}

}  // namespace snn
