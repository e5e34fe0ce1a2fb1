// Whole runs with pruning, on generated events.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "layers/resolved_layers.hpp"
#include "snn/trainer.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/files.hpp"

namespace snn::test::pruning_test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

std::int64_t zeros(const Array& array) { return std::ranges::count(array.values, 0.0F); }

/// The weights other than 0 in each row of some matrices with the same rows.
std::vector<int> fan_ins(const std::vector<Array>& matrices) {
  std::vector<int> counts(matrices.front().shape.front());
  for (const Array& matrix : matrices) {
    for (std::size_t i = 0; i < matrix.values.size(); ++i)
      counts[i / (matrix.values.size() / counts.size())] += matrix.values[i] != 0 ? 1 : 0;
  }
  return counts;
}

class Pruning : public OnEachDevice {
 protected:
  Pruning() {
    config.network = {
        {.shape = {2, 4, 5}, .steps = 12},
        {"lif"},
        {{.type = LayerType::conv, .name = "c", .size = 5, .kernel = {2, 2}, .weight_norm = true},
         {.type = LayerType::recurrent, .name = "r", .size = 20, .norm = Norm::batch},
         {.name = "d", .size = 3, .neuron = NeuronSpec{"readout"}, .bias = 0.1}}};
    config.training = {
        .epochs = 5,
        .batch = 4,
        .loss = {.type = LossType::cross_entropy},
        .optimizer = {.learning_rate = 0.01, .weight_decay = 0.01, .amsgrad = true, .clip_norm = 1},
        .initial_rate = 0.2};
    Dice dice(2);
    for (int i = 0; i < 18; ++i) {
      (i < 12 ? data.train : data.validation)
          .push_back({.input = dice.spikes(config.network.input, 40, 0.3), .label = i % 3});
    }
  }

  Trainer start(const PruningSpec& pruning) {
    config.training.pruning = pruning;
    return {config, data, Device(GetParam())};
  }

  Config config;
  Dataset data;
};

TEST_P(Pruning, RemovesTheSmallestWeightsOnItsSchedule) {
  Trainer trainer = start({.sparsity = 0.8, .start_epoch = 2, .stop_epoch = 3});
  std::vector<std::int64_t> counts;
  while (!trainer.finished()) {
    const Array before = trainer.model().parameters.at("r/weight");
    trainer.run_epoch();
    const Array after = trainer.model().parameters.at("r/weight");
    counts.push_back(zeros(after));
    float largest_removed = 0;
    float smallest_kept = INFINITY;
    for (std::size_t i = 0; i < after.values.size(); ++i) {
      const float size = std::abs(before.values[i]);
      if (after.values[i] == 0) largest_removed = max(largest_removed, size);
      if (after.values[i] != 0) smallest_kept = min(smallest_kept, size);
    }
    EXPECT_LT(largest_removed, smallest_kept);
    EXPECT_GE(trainer.best_epoch(), min(static_cast<int>(counts.size()), 3));
    EXPECT_EQ(trainer.checkpoint().best_epoch(), trainer.best_epoch());
  }
  // Of 20 x 60 weights; half of the epochs go 7/8 of the way.
  EXPECT_THAT(counts, ElementsAre(0, 840, 960, 960, 960));
  // Exports start from these, which have the norms in them.
  const std::vector<ResolvedLayer> layers = resolve_layers(trainer.model());
  EXPECT_EQ(zeros(layers[0].arrays.at("weight")), 32);
  EXPECT_EQ(zeros(layers[1].arrays.at("weight")), 960);
  EXPECT_EQ(zeros(layers[1].arrays.at("recurrent_weight")), 320);
  EXPECT_EQ(zeros(layers[2].arrays.at("current_bias")), 0);
}

TEST_P(Pruning, LimitsTheFanInOfTheNamedLayers) {
  config.training.optimizer = {.type = OptimizerType::sgd, .learning_rate = 0.01, .momentum = 0.9};
  Trainer trainer = start({.fan_in = 6, .layers = {"c", "r"}});
  trainer.fit();
  const Parameters all = trainer.model().parameters;
  EXPECT_THAT(fan_ins({all.at("c/weight")}), Each(6));
  EXPECT_THAT(fan_ins({all.at("r/weight"), all.at("r/recurrent_weight")}), Each(6));
  EXPECT_EQ(zeros(all.at("d/weight")), 0);
}

TEST_P(Pruning, KeepsARandomMaskOrAGivenOne) {
  const auto mask_of = [](const Trainer& trainer) {
    std::vector<float> mask = trainer.model().parameters.at("r/weight").values;
    for (float& w : mask) w = w != 0 ? 1 : 0;
    return mask;
  };
  Trainer first = start({.type = PruningType::random, .sparsity = 0.5});
  first.run_epoch();
  const std::vector<float> mask = mask_of(first);
  EXPECT_EQ(std::ranges::count(mask, 0.0F), 600);
  first.fit();
  EXPECT_EQ(mask_of(first), mask);

  Trainer second = start({.keep_zeros = true});
  EXPECT_THAT(input_error([&] { second.run_epoch(); }), HasSubstr("none of the initial weights"));
  second.start_from(first.model());
  second.fit();
  EXPECT_EQ(mask_of(second), mask);
  EXPECT_NE(second.model().parameters, first.model().parameters);
}

TEST_P(Pruning, ResumesExactlyFromAnyStep) {
  const PruningSpec spec{.sparsity = 0.7, .fan_in = 15, .start_epoch = 2, .stop_epoch = 4};
  Trainer unbroken = start(spec);
  unbroken.fit();
  const ScratchDir scratch;
  const std::filesystem::path file = scratch.path() / "last.h5";
  Trainer broken = start(spec);
  while (!broken.finished()) {
    broken.run_until([](std::size_t, std::size_t) { return true; });
    save_checkpoint(file, broken.checkpoint());
    broken = start(spec);
    broken.restore(load_checkpoint(file));
  }
  EXPECT_EQ(broken.model().parameters, unbroken.model().parameters);
  EXPECT_EQ(broken.best_epoch(), unbroken.best_epoch());
}

TEST_P(Pruning, KeepsItsEpochsWhenTheRunIsExtended) {
  Trainer first = start({.sparsity = 0.7});
  first.fit();
  config.training.epochs = 20;
  Trainer extended = start({.sparsity = 0.7});
  extended.restore(first.checkpoint());
  extended.fit();
  Trainer unbroken = start({.sparsity = 0.7, .start_epoch = 1, .stop_epoch = 3});
  unbroken.fit();
  EXPECT_EQ(extended.model().parameters, unbroken.model().parameters);
  EXPECT_EQ(extended.best_epoch(), unbroken.best_epoch());
  EXPECT_EQ(extended.checkpoint().config.training.pruning.stop_epoch, 3);
}

SNN_ON_EACH_DEVICE(Pruning);

}  // namespace
}  // namespace snn::test::pruning_test
