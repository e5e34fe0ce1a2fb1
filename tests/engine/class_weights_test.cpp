// Class weights through the trainer, on a network whose loss is known in closed form.
#include <gmock/gmock.h>

#include <cmath>

#include "snn/trainer.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/files.hpp"

namespace snn::test::class_weights_test {
namespace {

using testing::HasSubstr;

/// Six cats and two dogs without events, so that the biases alone are the logits.
class ClassWeighting : public OnEachDevice {
 protected:
  static Trainer trainer(const ClassWeights& weights, int micro_batches = 1) {
    Dataset data{.classes = {"cat", "dog"}};
    for (int i = 0; i < 8; ++i) data.train.push_back({.label = i < 6 ? 0 : 1});
    const Config config{{{.shape = {2}, .steps = 1}, {"none", {}}, {{.size = 2, .bias = 0}}},
                        {},
                        {.batch = 8,
                         .precision = Precision::fp32,
                         .loss = {.type = LossType::cross_entropy, .class_weights = weights},
                         .optimizer = {.type = OptimizerType::sgd, .learning_rate = 1},
                         .micro_batches = micro_batches}};
    return {config, data, Device(GetParam())};
  }

  /// The softmax is 1/2, so one step moves this bias by half the dogs' weight less half the cats'.
  static float dog_bias(Trainer run) {
    EXPECT_NEAR(run.run_epoch().train.loss.value(), std::log(2.0), 1e-6);
    return run.model().parameters.at("dense1/current_bias").values.at(1);
  }
};

TEST_P(ClassWeighting, HasAMeanOfOneOverTheTrainingSamples) {
  EXPECT_NEAR(dog_bias(trainer({})), -2, 1e-5);
  EXPECT_NEAR(dog_bias(trainer({.balanced = true})), 0, 1e-5);
  // 1 and 9 are scaled to 1/3 and 3.
  EXPECT_NEAR(dog_bias(trainer({{1, 9}})), 2, 1e-5);
  EXPECT_NEAR(dog_bias(trainer({{9}, {"dog"}}, 4)), 2, 1e-5);
}

TEST_P(ClassWeighting, MustSuitTheClasses) {
  const auto error = [](const ClassWeights& weights) {
    return input_error([&] { trainer(weights); });
  };
  EXPECT_THAT(error({{1, 2, 3}}), HasSubstr("is a list of 3, and the network has 2 outputs"));
  EXPECT_THAT(error({{2}, {"cow"}}),
              HasSubstr("\"cow\", which the data lacks.\n  It has cat, dog"));
  EXPECT_THAT(error({{0, 0}}), HasSubstr("the weight 0"));
  EXPECT_THAT(error({{1, -1}}), HasSubstr("0 or more"));
  EXPECT_THAT(error({{1, 2}, {}, true}), HasSubstr("has weights too"));
}

SNN_ON_EACH_DEVICE(ClassWeighting);

}  // namespace
}  // namespace snn::test::class_weights_test
