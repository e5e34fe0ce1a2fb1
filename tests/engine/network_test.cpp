// Loops of one's own, against the trainer and the simulator.
#include "snn/network.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "snn/simulator.hpp"
#include "snn/trainer.hpp"
#include "tests/engine/rig.hpp"
#include "tests/support/files.hpp"

namespace snn::test::network_test {
namespace {

using testing::HasSubstr;

constexpr int steps = 20;
constexpr int outputs = 4;
constexpr Shape shape{2, 5, 7};
constexpr NetworkOptions exact{.precision = Precision::fp32};

NetworkSpec plain(const std::string& neuron = "lif") {
  return {{.shape = shape, .steps = steps},
          {neuron},
          {{.type = LayerType::conv, .size = 3, .kernel = {3, 3}, .weight_scale = 3},
           {.size = 33, .weight_scale = 3, .delay = DelaySpec{.max_ms = 3}},
           {.size = outputs, .weight_scale = 3, .bias = 0.2}}};
}

NetworkSpec noisy() {
  NetworkSpec spec = plain();
  spec.layers[1].norm = Norm::mean;
  spec.layers[1].weight_norm = true;
  spec.layers.insert(spec.layers.begin() + 1, {.type = LayerType::dropout, .probability = 0.2});
  return spec;
}

std::vector<Sample> some_samples(int count) {
  Dice dice(5);
  std::vector<Sample> samples(count);
  for (Sample& sample : samples)
    sample = {.input = dice.spikes(plain().input, shape.size(), 0.2), .label = dice.between(0, 3)};
  return samples;
}

Array dense(const std::vector<Sample>& samples, int length = steps) {
  const Index batch = std::ssize(samples);
  Array array{{length, batch, shape.channels, shape.height, shape.width}, {}};
  array.values.resize(length * batch * shape.size());
  for (Index b = 0; b < batch; ++b) {
    for (const Spike& spike : samples[b].input) {
      const Index t = spike.t_us / 1000;
      const Index i = spike.index % 2 * shape.height * shape.width + spike.index / 2;
      if (t < length) array.values[(t * batch + b) * shape.size() + i] = 1;
    }
  }
  return array;
}

/// That of spike_rate with its default rates.
Array rate_gradient(Array output, std::span<const Sample> samples) {
  const Index row = std::ssize(samples) * outputs;
  for (Index i = 0; i < row; ++i) {
    float error = i % outputs == samples[i / outputs].label ? -0.2F : -0.03F;
    for (Index t = 0; t < steps; ++t) error += output.values[t * row + i] / steps;
    for (Index t = 0; t < steps; ++t) output.values[t * row + i] = 2 * error / steps;
  }
  return output;
}

void expect_close(const Parameters& actual, const Parameters& expected, double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (const auto& [name, array] : expected)
    EXPECT_TRUE(close(actual.at(name).values, array.values, tolerance)) << name;
}

using OwnLoop = OnEachDevice;

TEST_P(OwnLoop, DoesNotSkipUpdatesForever) {
  Network network(noisy(), Device(GetParam()), exact);
  Optimizer optimizer(network, {.clip_norm = 1});
  const std::vector<Sample> batch = some_samples(2);
  const auto train = [&] {
    for (int step = 0; step < 64; ++step) {
      network.forward(batch);
      Array gradient = rate_gradient(network.output(), batch);
      std::ranges::fill(gradient.values, 1e25F);
      network.backward(view(gradient));
      optimizer.step();
    }
  };
  EXPECT_THROW(train(), DivergenceError);
}

TEST_P(OwnLoop, EndsWhereTheTrainerDoes) {
  Config config{
      noisy(), {}, {.epochs = 2, .batch = 4, .shuffle = false, .precision = Precision::fp32}};
  config.training.initial_rate = 0;
  config.training.loss.type = LossType::spike_rate;
  config.training.optimizer = {.learning_rate = 1e-3, .epsilon = 1e-3, .clip_norm = 1};
  const Dataset data{some_samples(11)};
  Trainer trainer(config, data, Device(GetParam()));
  trainer.fit();

  Network network(config.network, Device(GetParam()), exact);
  const Parameters initial = network.parameters();
  Optimizer optimizer(network, config.training.optimizer);
  for (const std::size_t first : {0, 4, 8, 0, 4, 8}) {
    const auto batch = std::span(data.train).subspan(first, first == 8 ? 3 : 4);
    network.forward(batch);
    network.backward(view(rate_gradient(network.output(), batch)));
    optimizer.step();
  }
  expect_close(network.parameters(), trainer.model().parameters, 1e-4);
  for (const auto& [name, array] : network.parameters()) EXPECT_NE(array, initial.at(name)) << name;
}

/// Trains a config in a loop of one's own, and expects the parameters that a Trainer reaches.
void expect_as_the_trainer(Config config, const std::string& device) {
  TrainingSpec& training = config.training;
  training.epochs = 3;
  training.batch = 4;
  training.shuffle = false;
  training.precision = Precision::fp32;
  training.initial_rate = 0;
  training.loss.type = LossType::spike_rate;
  training.optimizer = {.type = OptimizerType::sgd, .learning_rate = 0.01};
  const Dataset data{some_samples(4)};
  Trainer trainer(config, data, Device(device));
  trainer.fit();

  const auto trained = [&](const NetworkOptions& options) {
    Network network(config.network, Device(device), options);
    Optimizer optimizer(network, training.optimizer);
    for (int epoch = 0; epoch < training.epochs; ++epoch) {
      network.forward(data.train);
      network.backward(view(rate_gradient(network.output(), data.train)));
      optimizer.step();
    }
    return network.parameters();
  };
  const Parameters own = trained({.precision = Precision::fp32,
                                  .recompute_steps = training.recompute_steps,
                                  .rate_penalty = training.rate_penalty,
                                  .augment = training.augment});
  expect_close(own, trainer.model().parameters, 1e-5);
  const bool changed = training.rate_penalty.weight > 0 || training.augment != AugmentSpec{};
  const Parameters other =
      changed ? trained(exact) : Network(config.network, Device(device)).parameters();
  EXPECT_FALSE(close(own.at("conv1/weight").values, other.at("conv1/weight").values, 1e-4));
}

TEST_P(OwnLoop, RecomputesAugmentsAndPenalizesAsTheTrainerDoes) {
  expect_as_the_trainer({plain(), {}, {.recompute_steps = 6}}, GetParam());
  expect_as_the_trainer({plain(), {}, {.rate_penalty = {50, 0.01}}}, GetParam());
  expect_as_the_trainer({plain(), {}, {.recompute_steps = 8, .rate_penalty = {50, 0.01}}},
                        GetParam());
  expect_as_the_trainer({plain(), {}, {.augment = {.shift = 2, .jitter_ms = 1, .drop = 0.2}}},
                        GetParam());
}

TEST_P(OwnLoop, TrainsFeedbackAsTheTrainerDoes) {
  NetworkSpec spec = plain();
  spec.layers.insert(
      spec.layers.begin() + 1,
      {{.type = LayerType::flatten, .name = "flat"},
       {.type = LayerType::feedback, .name = "late", .from = {"out"}, .shape = {outputs}},
       {.type = LayerType::concat, .from = {"flat", "late"}}});
  spec.layers.back().name = "out";
  expect_as_the_trainer({spec, {}, {}}, GetParam());
}

TEST_P(OwnLoop, RecomputesArraysOfAnyLength) {
  Network whole(plain(), Device(GetParam()), exact);
  Network chunked(plain(), Device(GetParam()),
                  {.precision = Precision::fp32, .recompute_steps = 6});
  Dice dice(2);
  for (const int length : {20, 13, 4, 25, 25, 25}) {
    SCOPED_TRACE(length);
    const Array input = random_array(dice, {length, 3, shape.size()}, 0, 1);
    const Array d_output = random_array(dice, {length, 3, outputs}, -1, 1);
    for (Network* network : {&whole, &chunked}) {
      network->forward(view(input), {.input_gradient = true});
    }
    EXPECT_EQ(chunked.firing_rates()[1].value, whole.firing_rates()[1].value);
    for (Network* network : {&whole, &chunked}) network->backward(view(d_output));
    EXPECT_EQ(chunked.output(), whole.output());
    EXPECT_TRUE(close(chunked.input_gradient().values, whole.input_gradient().values, 1e-4));
    expect_close(chunked.gradients(), whole.gradients(), 1e-4);
    EXPECT_EQ(chunked.firing_rates()[1].value, whole.firing_rates()[1].value);
  }
}

TEST_P(OwnLoop, CountsNoSpikesInTheEmptySlotsOfAShortBatch) {
  // These neurons fire at every step, with or without input.
  const NetworkSpec spec{plain().input, {"lif"}, {{.size = outputs, .weight_scale = 0, .bias = 5}}};
  Network network(spec, Device(GetParam()), exact);
  for (const int batch : {4, 4, 4, 1}) {
    network.forward(some_samples(batch));
    EXPECT_EQ(network.firing_rates()[0].value, 1);
  }
  Trainer trainer({spec, {}, {.epochs = 3, .batch = 4}}, {some_samples(5)}, Device(GetParam()));
  trainer.fit();
  for (const EpochResult& epoch : trainer.history()) EXPECT_EQ(epoch.firing_rates[0].value, 1);
}

TEST_P(OwnLoop, PlaysAsTheSimulatorDoes) {
  Network network(noisy(), Device(GetParam()), exact);
  const std::vector<Sample> samples = some_samples(1);
  network.forward(samples);
  network.forward(samples, {.training = false});
  Simulator simulator(network.model(), Device(GetParam()));
  simulator.advance(samples, steps);
  EXPECT_EQ(network.output().values, simulator.output(0).values);
  EXPECT_GT(std::ranges::count(network.output().values, 1), 0);
}

TEST_P(OwnLoop, EventsSpikesAndNumbersGiveOneResult) {
  Network network(plain(), Device(GetParam()), exact);
  const std::vector<Sample> samples = some_samples(3);
  network.forward(samples);
  const Array output = network.output();
  const Array d_output = rate_gradient(output, samples);
  network.backward(view(d_output));
  const Parameters gradients = network.gradients();

  std::vector<Array> d_inputs;
  for (const bool spikes : {true, false}) {
    network.forward(view(dense(samples)), {.spikes = spikes, .input_gradient = true});
    EXPECT_EQ(network.output(), output);
    network.backward(view(d_output));
    expect_close(network.gradients(), gradients, 1e-5);
    d_inputs.push_back(network.input_gradient());
  }
  EXPECT_EQ(d_inputs[0].shape, dense(samples).shape);
  EXPECT_TRUE(close(d_inputs[0].values, d_inputs[1].values, 1e-5));
}

TEST_P(OwnLoop, NumbersAreNotTakenForSpikes) {
  for (const Precision precision : {Precision::fp32, Precision::automatic}) {
    // Half the input through twice the weights is the same, in any precision.
    Network whole(plain(), Device(GetParam()), {.precision = precision});
    Network halved(plain(), Device(GetParam()), {.precision = precision});
    halved.set_parameters({{"conv1/weight", scaled(whole.parameters().at("conv1/weight"), 2)}});
    const std::vector<Sample> samples = some_samples(3);
    halved.forward(view(dense(samples)));
    whole.forward(view(dense(samples)));
    EXPECT_NE(halved.output(), whole.output());
    halved.forward(view(scaled(dense(samples), 0.5)));
    EXPECT_EQ(halved.output(), whole.output());
    for (Network* network : {&whole, &halved})
      network->backward(view(rate_gradient(whole.output(), samples)));
    EXPECT_TRUE(close(scaled(halved.gradients().at("conv1/weight"), 2).values,
                      whole.gradients().at("conv1/weight").values, 1e-3));
  }
}

TEST_P(OwnLoop, DoesNotDependOnTheSizesOfEarlierPasses) {
  for (const Precision precision : {Precision::fp32, Precision::automatic}) {
    Network veteran(noisy(), Device(GetParam()), {.precision = precision});
    Dice dice(9);
    for (int round = 0; round < 14; ++round) {
      const int length = round % 4 < 3 ? 9 + round / 4 : dice.between(1, steps);
      const Array input = dense(some_samples(round % 4 < 3 ? 3 : dice.between(1, 5)), length);
      const Array d_output = random_array(dice, {length, input.shape[1], outputs}, -1, 1);
      Network novice(noisy(), Device(GetParam()), {.precision = precision});
      novice.set_passes(veteran.passes());
      for (Network* network : {&veteran, &novice}) {
        network->forward(view(input), {.spikes = true});
        network->backward(view(d_output));
      }
      ASSERT_EQ(veteran.output(), novice.output()) << round;
      expect_close(veteran.gradients(), novice.gradients(),
                   precision == Precision::fp32 ? 1e-4 : 2e-2);
    }
  }
}

TEST_P(OwnLoop, ReadsAndWritesAnyStrides) {
  // What goes in comes out, so the two views must hold the same numbers.
  Network wire({{.shape = {2, 3, 4}, .steps = 1}, {}, {{.type = LayerType::dropout}}},
               Device(GetParam()), exact);
  std::vector<std::int16_t> from(2000);
  for (std::size_t i = 0; i < from.size(); ++i) from[i] = static_cast<std::int16_t>(i % 11 - 5);
  std::vector<float> to(from.size(), 99);
  const std::vector<std::int64_t> sizes{5, 2, 2, 3, 4};
  wire.forward({&from[1000], Element::i16, sizes, {-150, 0, 1, 16, 2}});
  wire.output({to.data(), Element::f32, sizes, {2, 10, 240, 20, 60}});
  for (int i = 0; i < 240; ++i) {
    const int t = i / 48;
    const int c = i / 12 % 2;
    const int y = i / 4 % 3;
    ASSERT_EQ(to[2 * t + 10 * (i / 24 % 2) + 240 * c + 20 * y + 60 * (i % 4)],
              from[1000 - 150 * t + c + 16 * y + 2 * (i % 4)]);
  }
  EXPECT_EQ(std::ranges::count(to, 99), 2000 - 240);
}

TEST_P(OwnLoop, MovesSingleParametersInTheUsersOrder) {
  Network network(plain(), Device(GetParam()), exact);
  Dice dice(2);
  Parameters wanted;
  for (const ParameterInfo& info : network.parameter_info())
    network.set_parameter(info.name,
                          view(wanted[info.name] = random_array(dice, info.shape, 0, 1)));
  EXPECT_EQ(network.parameters(), wanted);
  network.forward(some_samples(2));
  network.backward(view(random_array(dice, network.output_shape(), -1, 1)));
  for (auto& [name, array] : wanted) network.gradient(name, view(array));
  EXPECT_EQ(network.gradients(), wanted);
}

TEST_P(OwnLoop, MovesManyParametersAtOnce) {
  NetworkSpec spec = plain();
  for (int i = 0; i < 20; ++i) spec.layers.push_back({.size = 30 + i, .bias = 0.1});
  Network network(spec, Device(GetParam()), exact);
  Dice dice(2);
  Parameters wanted;
  NamedViews views;
  for (const ParameterInfo& info : network.parameter_info())
    views[info.name] = view(wanted[info.name] = random_array(dice, info.shape, 0, 1));
  network.set_parameters(views);
  EXPECT_EQ(network.parameters(), wanted);
  network.forward(some_samples(2));
  network.backward(view(random_array(dice, network.output_shape(), -1, 1)));
  network.gradients(views);
  EXPECT_EQ(network.gradients(), wanted);

  const Parameters before = network.parameters();
  views.rbegin()->second.shape.push_back(1);
  EXPECT_THROW(network.set_parameters(views), InputError);
  views.rbegin()->second.shape.pop_back();
  views.rbegin()->second.data = nullptr;
  network.forward(some_samples(2));
  EXPECT_THROW(network.set_parameters(views), InputError);
  network.set_parameters(NamedViews{});
  network.backward(view(random_array(dice, network.output_shape(), -1, 1)));
  EXPECT_EQ(network.parameters(), before);
}

TEST_P(OwnLoop, ScalesWeightsToARate) {
  NetworkSpec spec = plain("srm");
  for (LayerSpec& layer : spec.layers) layer.weight_scale = layer.bias = std::nullopt;
  Network network(spec, Device(GetParam()));
  network.forward(some_samples(8));
  network.calibrate(0.1);
  network.forward(some_samples(8));
  for (const LayerValue& rate : network.firing_rates())
    EXPECT_NEAR(rate.value, 0.1, 0.03) << rate.layer;
}

TEST_P(OwnLoop, SimulatorGoesOnFromAnEarlierState) {
  const Model model = Network(plain(), Device("cpu")).model();
  const std::vector<Sample> samples = some_samples(1);
  Simulator first(model, Device(GetParam()));
  first.advance(samples, 7);
  const Simulator::State state = first.state();
  first.advance(samples, 13);
  Simulator second(model, Device(GetParam()), {.chunk = 13});
  second.set_state(state);
  second.advance(samples, 13);
  EXPECT_EQ(second.output(0), first.output(0));
  EXPECT_EQ(second.counts(0), first.counts(0));
  EXPECT_GT(std::ranges::count(first.output(0).values, 1), 0);
  EXPECT_THAT(
      input_error([&] { Simulator(model, Device(GetParam()), {.batch = 2}).set_state(state); }),
      HasSubstr("another network"));
}

SNN_ON_EACH_DEVICE(OwnLoop);

TEST(OwnLoops, SayWhatIsWrongWithACall) {
  Network network(plain(), Device("cpu"));
  const Array d_output{{steps, 1, outputs}, std::vector<float>(std::size_t{steps} * outputs)};
  const auto backward = [&] { network.backward(view(d_output)); };
  EXPECT_THAT(input_error([&] { static_cast<void>(network.output()); }),
              HasSubstr("no forward pass"));
  EXPECT_THAT(input_error([&] { Optimizer(network).step(); }), HasSubstr("before backward()"));
  Array channels_last = dense(some_samples(1));
  channels_last.shape = {steps, 1, 5, 7, 2};
  EXPECT_THAT(input_error([&] { network.forward(view(channels_last)); }),
              HasSubstr("has shape [20, 1, 5, 7, 2]; give [time, batch, 2, 5, 7]"));
  network.forward(some_samples(1), {.training = false});
  EXPECT_THAT(input_error(backward), HasSubstr("no pass to go back through"));
  EXPECT_THAT(input_error([&] { network.output(view(d_output)); }), HasSubstr("read-only"));
  channels_last.shape = {steps, 5, 7, 2};
  Simulator simulator(network.model(), Device("cpu"), {.frames = true});
  EXPECT_THAT(input_error([&] { simulator.advance_frames({&channels_last, 1}); }),
              HasSubstr("give [20, 2, 5, 7]"));
  network.forward(some_samples(2));
  EXPECT_THAT(input_error(backward), HasSubstr("give [20, 2, 4]"));
  EXPECT_THAT(input_error([&] { network.set_parameters({{"dense9/weight", d_output}}); }),
              HasSubstr("It has conv1/weight"));
}

TEST(OwnLoops, KeepAllThatAModelSays) {
  Model model = Network(plain(), Device("cpu"), {.seed = 5}).model();
  model.classes = {"a", "b", "c", "d"};
  model.decoding = Decoding::first_spike;
  const Model again = Network::from_model(model, Device("cpu")).model();
  EXPECT_EQ(again.parameters.at("conv1/weight").values, model.parameters.at("conv1/weight").values);
  EXPECT_EQ(again.classes, model.classes);
  EXPECT_EQ(again.decoding, model.decoding);
}

TEST(Trainers, FitStopsWhenTheCallbackSaysSo) {
  Trainer trainer({plain(), {}, {.epochs = 5}}, {some_samples(9)}, Device("cpu"));
  std::size_t seen = 0;
  trainer.fit({.on_progress = [&](std::size_t done, std::size_t /*total*/) { seen = done; },
               .on_epoch = [](const EpochResult& result) { return result.epoch < 2; }});
  EXPECT_EQ(trainer.history().size(), 2U);
  EXPECT_EQ(seen, 9U);
  trainer.fit();
  EXPECT_EQ(trainer.history().size(), 5U);
}

}  // namespace
}  // namespace snn::test::network_test
