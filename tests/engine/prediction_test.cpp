// A network whose outputs all tie has predicted nothing, in training and in playback.
#include <gmock/gmock.h>

#include "snn/simulator.hpp"
#include "snn/trainer.hpp"
#include "tests/engine/harness.hpp"

namespace snn::test::prediction_test {
namespace {

using testing::ElementsAreArray;

/// Its outputs are its inputs.
NetworkSpec relay(int outputs) {
  return {{.shape = {outputs}, .steps = 8},
          {},
          {{.type = LayerType::delay, .delay = DelaySpec{.initial_ms = {0}}}}};
}

/// Silent; all alike; 1 and 2 tied; and 0 alone.
std::vector<Sample> four_samples() {
  return {{.input = {}, .label = 0},
          {.input = {{2000, 0}, {2000, 1}, {2000, 2}}, .label = 0},
          {.input = {{2000, 1}, {2000, 2}}, .label = 0},
          {.input = {{7000, 0}}, .label = 0}};
}
const std::vector<int> four_predictions{-1, -1, 1, 0};

using Predictions = OnEachBackend;

TEST_P(Predictions, OfEachLossNeedOutputsThatDiffer) {
  for (const LossType type :
       {LossType::num_spikes, LossType::prob_spikes, LossType::spike_rate, LossType::spike_max,
        LossType::cross_entropy, LossType::first_spike}) {
    Bench bench(relay(3), {}, {.type = type}, four_samples(), backend);
    bench.run();
    std::vector<int> predictions;
    for (const ops::Outcome& outcome : bench.outcomes()) predictions.push_back(outcome.prediction);
    EXPECT_THAT(predictions, ElementsAreArray(four_predictions)) << static_cast<int>(type);
  }
}

TEST_P(Predictions, OfALoneOutputNeedItToFire) {
  for (const LossType type : {LossType::spike_rate, LossType::first_spike}) {
    Bench bench(relay(1), {}, {.type = type}, {{.label = 0}, {.input = {{7000, 0}}, .label = 0}},
                backend);
    bench.run();
    EXPECT_EQ(bench.outcomes()[0].prediction, -1);
    EXPECT_EQ(bench.outcomes()[1].prediction, 0);
  }
}

SNN_ON_EACH_BACKEND(Predictions);

TEST(Prediction, FollowsTheSameRuleInPlayback) {
  Model model{{{.shape = {3}, .steps = 8}, {"if"}, {{.name = "out", .size = 3}}},
              {{"out/weight", {{3, 3}, {1.5, 0, 0, 0, 1.5, 0, 0, 0, 1.5}}}}};
  for (const Decoding decoding :
       {Decoding::sum, Decoding::maximum, Decoding::first_spike, Decoding::values}) {
    model.decoding = decoding;
    Simulator simulator(model, Device("cpu"), {.batch = 4});
    EXPECT_EQ(simulator.prediction(0), no_prediction);
    simulator.advance(four_samples(), 8);
    for (int i = 0; i < 4; ++i) {
      EXPECT_EQ(simulator.prediction(i), decoding == Decoding::values ? -1 : four_predictions[i]);
    }
  }
}

Config silent_config(LossType loss) {
  Config config{{{.shape = {3}, .steps = 8}, {"if"}, {{.size = 2}}}, {}, {}};
  config.training.loss.type = loss;
  config.training.initial_rate = 0;
  return config;
}

TEST(Accuracy, OfASilentNetworkIsZero) {
  // The sample without a label has no prediction either, and is not thereby right.
  const Dataset data{
      .train = {{.label = 0}, {.label = 0}, {.label = 1}, {.counts = {{0, 0, 8000, 1}}}}};
  Trainer trainer(silent_config(LossType::num_spikes), data, Device("cpu"));
  EXPECT_EQ(trainer.run_epoch().train.accuracy, 0);
}

TEST(Accuracy, IsNotGivenForARegression) {
  const Dataset data{.train = {{.label = 0, .values = {1, 2}}, {.label = 1, .values = {3, 4}}}};
  Trainer trainer(silent_config(LossType::mse), data, Device("cpu"));
  EXPECT_EQ(trainer.run_epoch().train.accuracy, std::nullopt);
}

}  // namespace
}  // namespace snn::test::prediction_test
