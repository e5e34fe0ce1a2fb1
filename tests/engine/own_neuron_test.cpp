// A model from outside the library, against the built-in one with the same equations.
#include <gmock/gmock.h>

#include <atomic>
#include <cmath>

#include "snn/network.hpp"
#include "snn/neuron.hpp"
#include "snn/simulator.hpp"
#include "snn/trainer.hpp"
#include "tests/engine/own_models.hpp"
#include "tests/engine/rig.hpp"
#include "tests/support/files.hpp"

namespace snn::test::own_neuron_test {
namespace {

using testing::HasSubstr;

const NeuronSpec twin{"twin", {}, {{"learn", "true"}, {"per_channel", "true"}}};
const NeuronSpec built_in{
    "cuba_lif",
    {{"tau_current_ms", -1 / std::log(0.5)}, {"tau_voltage_ms", -1 / std::log(0.75)}},
    {{"learn_decays", "true"}, {"per_channel", "true"}}};

NetworkSpec network_of(const NeuronSpec& neuron) {
  register_twin();
  return {{.shape = {2, 6, 7}, .steps = 27},
          neuron,
          {{.type = LayerType::conv, .size = 8, .kernel = {3, 3}, .weight_scale = 3},
           {.type = LayerType::pool, .kernel = {2, 2}},
           {.type = LayerType::recurrent, .size = 37, .weight_scale = 3},
           {.size = 5, .weight_scale = 3}}};
}

std::vector<Sample> samples_for(const InputSpec& input, int count) {
  Dice dice(3);
  std::vector<Sample> samples(count);
  for (Sample& sample : samples)
    sample = {.input = dice.spikes(input, input.shape.size(), 0.2), .label = dice.between(0, 4)};
  return samples;
}

using OwnNeuron = OnEachDevice;

TEST_P(OwnNeuron, HasTheSpikesAndGradientsOfItsBuiltInTwin) {
  const Device device(GetParam());
  Network own(network_of(twin), device, {.precision = Precision::fp32});
  Network known(network_of(built_in), device, {.precision = Precision::fp32});
  Network fast(network_of(twin), device);
  Dice dice(1);
  const Array d_output = random_array(dice, {27, 3, 5}, -1, 1);
  for (Network* network : {&own, &known, &fast}) {
    network->forward(samples_for(network_of(twin).input, 3));
    network->backward(view(d_output));
  }
  EXPECT_EQ(own.output(), known.output());
  EXPECT_EQ(own.firing_rates(), known.firing_rates());
  for (const LayerValue& rate : own.firing_rates()) EXPECT_GT(rate.value, 0.01) << rate.layer;
  const Parameters expected = known.gradients();
  ASSERT_EQ(own.gradients().size(), expected.size());
  for (const auto& [name, gradient] : own.gradients())
    EXPECT_TRUE(close(gradient.values, expected.at(name).values, 1e-4)) << name;
  EXPECT_GT(cosine(fast.gradients().at("conv1/weight").values, expected.at("conv1/weight").values),
            0.8);
}

// On a GPU the currents have 16 bits, and both the pooling and the last layer's backward pass are
// fused into the scans before them. On the CPU only the pooling's is.
TEST_P(OwnNeuron, MatchesItsTwinInMixedPrecisionWithTheFusedBackwardPass) {
  const auto after_a_pass = [&](const NeuronSpec& neuron) {
    NetworkSpec spec = network_of(neuron);
    spec.input.steps = 75;  // Two tiles, a stretch and three steps.
    spec.layers[2].type = LayerType::dense;
    spec.layers[3].size = 11;
    Network network(spec, Device(GetParam()));
    Dice dice(1);
    network.forward(samples_for(spec.input, 3));
    network.backward(view(random_array(dice, {75, 3, 11}, -1, 1)));
    return network;
  };
  register_old_twin();
  const Network known = after_a_pass(built_in);
  for (const LayerValue& rate : known.firing_rates()) EXPECT_GT(rate.value, 0.01) << rate.layer;
  const Parameters expected = known.gradients();
  const double tolerance = GetParam() == "cpu" ? 1e-4 : 5e-3;  // A bf16 may round the other way.
  for (const char* model : {"twin", "old_twin"}) {
    SCOPED_TRACE(model);
    const Network own = after_a_pass({model, twin.values, twin.options});
    EXPECT_EQ(own.output(), known.output());
    EXPECT_EQ(own.firing_rates(), known.firing_rates());
    ASSERT_EQ(own.gradients().size(), expected.size());
    for (const auto& [name, gradient] : own.gradients())
      EXPECT_TRUE(close(gradient.values, expected.at(name).values, tolerance)) << name;
  }
}

TEST_P(OwnNeuron, CarriesItsStateBetweenChunks) {
  Config config{network_of(twin), {}, {.epochs = 1, .batch = 4, .precision = Precision::fp32}};
  config.training.optimizer = {.type = OptimizerType::sgd, .learning_rate = 1e-4};
  config.training.initial_rate = 0;
  config.training.rate_penalty = {.weight = 1};
  const Dataset data{samples_for(config.network.input, 4)};
  const auto trained = [&](int recompute_steps) {
    config.training.recompute_steps = recompute_steps;
    Trainer trainer(config, data, Device(GetParam()));
    trainer.fit();
    return trainer.checkpoint();
  };
  const Checkpoint whole = trained(0);
  const Checkpoint chunked = trained(10);
  for (const auto& [name, moment] : chunked.optimizer.at("first"))
    EXPECT_TRUE(close(moment.values, whole.optimizer.at("first").at(name).values, 1e-4)) << name;

  const Model model = model_of(config, whole.parameters);
  Simulator at_once(model, Device(GetParam()), {.record = {"dense4"}});
  Simulator in_parts(model, Device(GetParam()), {.chunk = 9, .record = {"dense4"}});
  at_once.advance({data.train.data(), 1}, 27);
  for (int part = 0; part < 3; ++part) in_parts.advance({data.train.data(), 1}, 9);
  EXPECT_EQ(in_parts.counts(0), at_once.counts(0));
  EXPECT_EQ(in_parts.voltages("dense4", 0).values.back(),
            at_once.voltages("dense4", 0).values.back());
}

// On a GPU, the recurrent layer recomputes chunks of this length from its spikes.
TEST_P(OwnNeuron, RecomputesLongChunksInTheDefaultPrecision) {
  Config config{network_of(twin), {}, {.epochs = 1, .batch = 4, .initial_rate = 0}};
  config.network.input.steps = 90;
  config.training.optimizer = {.type = OptimizerType::sgd, .learning_rate = 1e-6};
  const Dataset data{samples_for(config.network.input, 4)};
  const auto gradients = [&](int recompute_steps) {
    config.training.recompute_steps = recompute_steps;
    Trainer trainer(config, data, Device(GetParam()));
    trainer.fit();
    return trainer.checkpoint().optimizer.at("first");
  };
  const Parameters whole = gradients(0);
  for (const auto& [name, gradient] : gradients(40))
    EXPECT_TRUE(close(gradient.values, whole.at(name).values, 0.03)) << name;
}

SNN_ON_EACH_DEVICE(OwnNeuron);

struct Plain {
  static constexpr int states = 1;
  template <class R>
  static R step(const R* key, R* /*state*/, R input, float /*dt_ms*/) {
    return spike(input - key[0], 1);
  }
};

TEST(OwnNeurons, RefuseNamesThatAreTaken) {
  static constexpr NeuronKey good[] = {{"level"}};
  static constexpr NeuronKey taken[] = {{"weight"}};
  static constexpr NeuronKey outside[] = {{"level", 2, 0, 1}};
  const auto refusal = [](const char* name, std::span<const NeuronKey> keys) {
    return input_error([&] { detail::add_neuron(name, keys, 1, {}, {}); });
  };
  EXPECT_THAT(refusal("lif", good), HasSubstr("cannot be named \"lif\""));
  EXPECT_THAT(refusal("other", taken), HasSubstr("cannot have a key \"weight\""));
  EXPECT_THAT(refusal("other", outside), HasSubstr("the default of level"));
}

struct HostOnly : Plain {
  static constexpr const char* name = "host_only";
  static constexpr NeuronKey keys[] = {{"level", 0.5}};
};

TEST(Devices, SayThatAnOwnNeuronHasNoGpuCode) {
  if (!open_backend("cuda")) GTEST_SKIP() << gpu_absence();
  register_neuron<HostOnly>();
  Network network({{.shape = {3}, .steps = 2}, {"host_only"}, {{.size = 2}}}, Device("cuda"));
  EXPECT_THAT([&] { network.forward(std::vector<Sample>(1)); },
              testing::ThrowsMessage<DeviceError>(HasSubstr("Register it in a .cu file")));
}

struct Counting {
  static constexpr const char* name = "counting";
  static constexpr NeuronKey keys[] = {{"level", 0.5}};
  static constexpr int states = 1;
  static inline std::atomic<int> steps;

  template <class R>
  static R step(const R* key, R* state, R input, float dt_ms) {
    ++steps;
    return Plain::step(key, state, input, dt_ms);
  }
};

TEST(OwnNeurons, DoNotRunOnThePaddingOfARow) {
  register_neuron<Counting>();
  Network network({{.shape = {3}, .steps = 11}, {"counting"}, {{.size = 37}}}, Device("cpu"));
  Counting::steps = 0;
  network.forward(std::vector<Sample>(2), {.training = false});
  EXPECT_EQ(Counting::steps, 11 * 2 * 37);
}

TEST(Duals, MatchFiniteDifferences) {
  const auto f = [](auto x) { return tanh(exp(-x) / (2 + x * x)) - (x > 0 ? x : -x); };
  for (const float at : {-1.5F, 0.3F, 2.0F}) {
    snn::Dual<1> x(at);
    x.slopes[0] = 1;
    EXPECT_NEAR(f(x).slopes[0], (f(at + 1e-6) - f(at - 1e-6)) / 2e-6, 1e-5);
  }
}

}  // namespace
}  // namespace snn::test::own_neuron_test
