// Sequences: padding counts nowhere, labels at each step, and the weights of recurrent layers.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "snn/simulator.hpp"
#include "snn/trainer.hpp"
#include "tests/engine/rig.hpp"
#include "tests/support/files.hpp"

namespace snn::test::sequence_test {
namespace {

using enum LayerType;
using testing::HasSubstr;

constexpr int channels = 4;
constexpr int classes = 3;
constexpr int longest = 24;

/// Its label, or that of a step, is the channel that is raised.
Sample sequence(int index, int steps, Decoding decoding, Dice& dice) {
  Sample sample{.name = std::to_string(index), .label = index % classes};
  std::vector<float> numbers;
  for (int t = 0; t < steps; ++t) {
    const int label = decoding == Decoding::each_step ? (index + t / 6) % classes : sample.label;
    for (int c = 0; c < channels; ++c) numbers.push_back(dice.real(-1, 1) + (c == label ? 2 : 0));
    if (decoding == Decoding::each_step) sample.step_labels.push_back(t % 5 == 4 ? -1 : label);
    if (decoding == Decoding::values)
      sample.values.insert(sample.values.end(), numbers.end() - classes, numbers.end());
  }
  sample.numbers = {{{channels}, steps}, numbers};
  return sample;
}

Dataset sequences(Decoding decoding) {
  Dice dice(1);
  Dataset data;
  for (int i = 0; i < 22; ++i) {
    const int steps = i == 0 ? longest : dice.between(9, longest);
    (i < 14 ? data.train : data.test).push_back(sequence(i, steps, decoding, dice));
  }
  return data;
}

Config config_for(const LossSpec& loss, int steps, std::vector<LayerSpec> layers) {
  layers.push_back(
      {.size = classes, .neuron = NeuronSpec{"readout", {{"tau_voltage_ms", 2}}}, .bias = 0.1});
  return {.network = {{.shape = {channels}, .steps = steps, .kind = InputKind::series},
                      {"lif", {{"threshold", 0.5}, {"tau_voltage_ms", 4}}},
                      layers},
          .data = {},
          .training = {.epochs = 2,
                       .batch = 4,
                       .precision = Precision::fp32,
                       .loss = loss,
                       .optimizer = {.type = OptimizerType::sgd, .learning_rate = 0.002},
                       .initial_rate = 0.2}};
}

LossSpec entropy(Statistic over_time) {
  return {.type = LossType::cross_entropy, .start_ms = 2, .over_time = over_time};
}

using Sequences = OnEachDevice;

// Neurons with a bias or a norm go on firing in the padding, so more of it would show.
void expect_no_trace_of_padding(const LossSpec& loss, const std::vector<LayerSpec>& layers,
                                const Device& device, int recompute_steps = 0) {
  const Dataset data = sequences(decoding_of(loss));
  Config longer = config_for(loss, 2 * longest, layers);
  longer.training.recompute_steps = recompute_steps;
  Trainer tight(config_for(loss, longest, layers), data, device);
  Trainer padded(longer, data, device);
  for (int epoch = 0; epoch < 2; ++epoch) {
    const EpochResult expected = tight.run_epoch();
    const EpochResult actual = padded.run_epoch();
    EXPECT_NEAR(actual.test.loss.value_or(0), expected.test.loss.value_or(1),
                1e-4 * expected.test.loss.value_or(0));
    EXPECT_EQ(actual.train.accuracy, expected.train.accuracy);
    EXPECT_GT(expected.firing_rates.at(0).value, 0.02);
    EXPECT_NEAR(actual.firing_rates.at(0).value, expected.firing_rates.at(0).value, 1e-6);
  }
  const Parameters actual = padded.model().parameters;
  for (const auto& [name, array] : tight.model().parameters)
    EXPECT_TRUE(close(actual.at(name).values, array.values, 1e-4)) << name;
}

TEST_P(Sequences, PaddingCountsInNoLoss) {
  for (const LossSpec& loss :
       {entropy(Statistic::mean), entropy(Statistic::maximum), entropy(Statistic::softmax_sum),
        entropy(Statistic::each_step), LossSpec{.type = LossType::tet},
        LossSpec{.type = LossType::spike_rate, .moving_window_ms = 3, .reduction = Reduction::mean},
        LossSpec{.type = LossType::mse, .reduction = Reduction::mean}}) {
    SCOPED_TRACE(testing::Message()
                 << static_cast<int>(loss.type) << static_cast<int>(loss.over_time));
    expect_no_trace_of_padding(loss, {{.type = recurrent, .size = 9, .bias = 0.15}},
                               Device(GetParam()));
  }
}

TEST_P(Sequences, PaddingCountsInNoNorm) {
  const LossSpec loss = entropy(Statistic::mean);
  const Device device(GetParam());
  for (const Norm norm : {Norm::batch, Norm::mean}) {
    expect_no_trace_of_padding(loss, {{.size = 8, .bias = 0.3}, {.size = 8, .norm = norm}}, device);
    expect_no_trace_of_padding(
        loss, {{.size = 8, .bias = 0.3}, {.type = decimate, .size = 2}, {.size = 8, .norm = norm}},
        device);
  }
  expect_no_trace_of_padding(loss, {{.size = 8, .bias = 0.3}}, device, 8);
}

TEST_P(Sequences, PlaybackScoresAsTrainingDoes) {
  for (const Statistic over_time : {Statistic::mean, Statistic::maximum, Statistic::softmax_sum}) {
    const Dataset data = sequences(Decoding::sum);
    Trainer trainer(config_for(entropy(over_time), 40, {{.size = 9, .bias = 0.15}}), data,
                    Device(GetParam()));
    const EpochResult result = trainer.run_epoch();
    Simulator together(trainer.model(), Device(GetParam()),
                       {.batch = 8, .chunk = 10, .count_spikes = true});
    for (int chunk = 0; chunk < 4; ++chunk) together.advance(data.test, 10);
    double right = 0;
    std::vector<std::int64_t> unexplained = together.spike_counts("dense1");
    for (int i = 0; i < 8; ++i) {
      Simulator alone(trainer.model(), Device(GetParam()), {.count_spikes = true});
      alone.advance({&data.test[i], 1}, data.test[i].numbers.layout().steps);
      EXPECT_THAT(together.counts(i),
                  testing::Pointwise(testing::DoubleNear(1e-4), alone.counts(0)));
      right += together.prediction(i) == data.test[i].label ? 1 : 0;
      std::ranges::transform(unexplained, alone.spike_counts("dense1"), unexplained.begin(),
                             std::minus());
    }
    EXPECT_THAT(unexplained, testing::Each(0));
    EXPECT_EQ(result.test.accuracy, right / 8);
  }
}

TEST_P(Sequences, LearnALabelAtEachStep) {
  const Dataset data = sequences(Decoding::each_step);
  Config config = config_for(entropy(Statistic::each_step), 30, {{.size = 24}});
  config.training.epochs = 25;
  config.training.optimizer = {.learning_rate = 0.02};
  Trainer trainer(config, data, Device(GetParam()));
  trainer.fit({});
  double right = 0;
  double labelled = 0;
  for (const Sample& sample : data.test) {
    Simulator simulator(trainer.model(), Device(GetParam()));
    simulator.advance({&sample, 1}, 30);
    const std::vector<int> predictions = predicted_classes(simulator.output(0));
    for (std::size_t t = 2; t < sample.step_labels.size(); ++t) {
      labelled += sample.step_labels[t] >= 0 ? 1 : 0;
      right += sample.step_labels[t] >= 0 && sample.step_labels[t] == predictions[t] ? 1 : 0;
    }
  }
  EXPECT_EQ(trainer.history().back().test.accuracy, right / labelled);
  EXPECT_GT(right / labelled, 0.8);
}

TEST(SequenceSettings, ThatWouldCountPaddingAreRefused) {
  const auto refusal = [](Decoding decoding, const auto& change) {
    Config config = config_for(entropy(Statistic::mean), longest, {{.size = 4}});
    change(config.training);
    Dataset data = sequences(decoding);
    if (decoding == Decoding::each_step) data.train[0].label = -1;
    return input_error([&] { Trainer(config, data, Device("cpu")); });
  };
  EXPECT_THAT(refusal(Decoding::sum, [](TrainingSpec& t) { t.loss = {}; }),
              HasSubstr("num_spikes loss would count its padding"));
  EXPECT_THAT(refusal(Decoding::sum, [](TrainingSpec& t) { t.rate_penalty.weight = 1; }),
              HasSubstr("rate_penalty"));
  EXPECT_THAT(refusal(Decoding::sum, [](TrainingSpec& t) { t.loss.start_ms = 20; }),
              HasSubstr("ends before"));
  EXPECT_THAT(refusal(Decoding::sum, [](TrainingSpec& t) { t.augment.mixup = 1; }),
              HasSubstr("mixup"));
  EXPECT_THAT(refusal(Decoding::each_step, [](TrainingSpec&) {}),
              HasSubstr("over_time: each_step"));
}

using RecurrentWeights = OnEachDevice;

TEST_P(RecurrentWeights, StartOrthogonalWithTheAdaptiveModels) {
  constexpr int size = 11;
  Config config =
      config_for(entropy(Statistic::mean), longest, {{.type = recurrent, .size = size}});
  config.network.neuron = {"se_adlif"};
  const std::vector<float> v = Trainer(config, sequences(Decoding::sum), Device(GetParam()))
                                   .model()
                                   .parameters.at("recurrent1/recurrent_weight")
                                   .values;
  for (int i = 0; i < size * size; ++i) {
    double product = 0;
    for (int k = 0; k < size; ++k) product += v[i / size * size + k] * v[i % size * size + k];
    EXPECT_NEAR(product, i / size == i % size ? 1 : 0, 1e-6);
  }
}

TEST_P(RecurrentWeights, KeepTheirZeroDiagonalAndNeuronsTheirRanges) {
  constexpr int size = 11;
  Config config =
      config_for(entropy(Statistic::mean), longest,
                 {{.type = recurrent, .name = "r", .size = size, .zero_diagonal = true}});
  config.network.neuron = {"se_adlif", {{"tau_u", 2}, {"b", 0.5}}, {}, {{"tau_u", 4}}};
  config.training.optimizer = {.learning_rate = 0.3};
  config.training.precision = Precision::automatic;
  Trainer trainer(config, sequences(Decoding::sum), Device(GetParam()));
  const Parameters before = trainer.model().parameters;
  trainer.fit({});
  const Parameters after = trainer.model().parameters;
  const std::vector<float>& v = after.at("r/recurrent_weight").values;
  EXPECT_NE(v, before.at("r/recurrent_weight").values);
  for (int i = 0; i < size * size; ++i) EXPECT_EQ(v[i] == 0, i / size == i % size);
  EXPECT_THAT(after.at("r/tau_u").values,
              testing::Each(testing::AllOf(testing::Ge(2), testing::Le(4))));
  EXPECT_THAT(after.at("r/tau_w").values, testing::Contains(testing::AnyOf(60, 300)));
  EXPECT_FALSE(after.contains("r/b"));
}

SNN_ON_EACH_DEVICE(Sequences);
SNN_ON_EACH_DEVICE(RecurrentWeights);

}  // namespace
}  // namespace snn::test::sequence_test
