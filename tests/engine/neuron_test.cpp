// The neuron models against their definitions.
#include <gmock/gmock.h>

#include <cmath>

#include "neurons/srm.hpp"
#include "snn/simulator.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/files.hpp"

namespace snn::test::neuron_test {
namespace {

using testing::HasSubstr;

TEST(NeuronCatalog, RefusesUnknownNamesAndBadValues) {
  EXPECT_THAT(input_error([] { complete({"hh", {}}); }), HasSubstr("srm, loihi"));
  EXPECT_THAT(input_error([] { complete({"srm", {{"treshold", 1}}}); }), HasSubstr("threshold"));
  EXPECT_THAT(input_error([] { complete({"loihi", {{"voltage_decay", 4097}}}); }),
              HasSubstr("0 to 4096"));
  EXPECT_THAT(input_error([] { complete({"loihi", {{"threshold", 1.5}}}); }), HasSubstr("whole"));
  EXPECT_THAT(input_error([] { complete({"lif", {}, {{"reset", "hard"}}}); }),
              HasSubstr("zero, subtract"));
  EXPECT_THAT(input_error([] { complete({"srm", {}, {}, {{"threshold", 20}}}); }),
              HasSubstr("cannot range"));
  EXPECT_THAT(input_error([] { derive_dynamics({"cuba", {{"scale", 48}}}, {}); }),
              HasSubstr("power of two"));
  EXPECT_THAT(input_error([] { derive_dynamics({"cuba", {{"threshold", 0.01}}}, {}); }),
              HasSubstr("count as 0"));
}

TEST(NeuronCatalog, LoihiKernelEndsWhenADecayIsZero) {
  EXPECT_EQ(derive_dynamics({"loihi", {{"voltage_decay", 0}}}, {1.0, 50}).psp.size(), 50U);
}

using OneNeuron = OnEachDevice;

std::vector<float> voltages_of(const NeuronSpec& neuron, float weight, const Sample& sample,
                               int steps, const std::string& device) {
  const InputSpec input{.shape = {1, 1, 1}, .steps = steps};
  const Model model{{input, neuron, {{.size = 1}}}, {{"dense1/weight", {{1, 1}, {weight}}}}};
  Simulator simulator(model, Device(device), {.record = {"dense1"}});
  simulator.advance({&sample, 1}, steps);
  return simulator.voltages("dense1", 0).values;
}

TEST_P(OneNeuron, SrmEqualsTheConvolutionsOfItsDefinition) {
  constexpr int steps = 400;
  const Sample sample{.input = Dice(3).spikes({.steps = steps}, 1, 0.3)};
  for (const double tau_refractory :
       {1.0, 2.95, 8.0}) {  // Kernels of under, about and over 32 steps.
    const std::vector<float> psp = AlphaKernel::taps(10, 1, {1.0, steps});
    const std::vector<float> refractory = AlphaKernel::taps(tau_refractory, -20, {1.0, steps});
    std::vector<float> expected(steps);
    const auto add = [&](const std::vector<float>& kernel, float factor, std::size_t t) {
      for (std::size_t j = 0; j < kernel.size() && t + j < steps; ++j)
        expected[t + j] += factor * kernel[j];
    };
    for (const Spike& spike : sample.input) add(psp, 2.5, spike.t_us / 1000);
    int fired = 0;
    for (std::size_t t = 0; t < steps; ++t) {
      if (expected[t] < 10) continue;
      add(refractory, 1, t);
      ++fired;
    }
    EXPECT_GT(fired, 5);
    const NeuronSpec neuron{"srm", {{"tau_refractory_ms", tau_refractory}}};
    EXPECT_TRUE(close(voltages_of(neuron, 2.5, sample, steps, GetParam()), expected, 1e-5));
  }
}

// SLAYER's 32-bit product overflows from about 2^19.
TEST_P(OneNeuron, LoihiDecaysLargeStatesExactlyAndClampsItsWeight) {
  constexpr int steps = 200;
  const Sample sample{.input = Dice(0).spikes({.steps = steps}, 1, 1)};
  std::vector<float> expected{0};
  std::int64_t current = 0;
  std::int64_t voltage = 0;
  for (int t = 1; t < steps; ++t) {
    current = current * 3072 / 4096 - std::int64_t{64} * 256;
    voltage = voltage * 4064 / 4096 + current;
    expected.push_back(static_cast<float>(voltage));
  }
  EXPECT_LT(voltage, -(1 << 22));
  EXPECT_TRUE(
      close(voltages_of({"loihi", {{"voltage_decay", 32}}}, -1000, sample, steps, GetParam()),
            expected, 0));
}

TEST_P(OneNeuron, LifResetsBySubtraction) {
  const NeuronSpec neuron{
      "lif", {{"tau_voltage_ms", 1 / std::numbers::ln2}}, {{"reset", "subtract"}}};
  const Sample sample{.input = Dice(0).spikes({.steps = 4}, 1, 1)};
  EXPECT_THAT(voltages_of(neuron, 0.75, sample, 4, GetParam()),
              testing::ElementsAre(0.75, 1.125, 0.8125, 1.15625));
}

TEST_P(OneNeuron, HearsItsOwnSpikeAfterTheReset) {
  const Model model{{{.shape = {1}, .steps = 3},
                     {"lif", {{"tau_voltage_ms", -1 / std::log(0.9)}}},
                     {{.type = LayerType::recurrent, .name = "r", .size = 1}}},
                    {{"r/weight", {{1, 1}, {2}}}, {"r/recurrent_weight", {{1, 1}, {0.5}}}}};
  const Sample sample{.input = {{0, 0}}};
  Simulator simulator(model, Device(GetParam()), {.record = {"r"}});
  simulator.advance({&sample, 1}, 3);
  EXPECT_THAT(simulator.spikes("r", 0).values, testing::ElementsAre(1, 0, 0));
  EXPECT_TRUE(close(simulator.voltages("r", 0).values, {2, 0.5, 0.45}, 1e-6));
}

SNN_ON_EACH_DEVICE(OneNeuron);

}  // namespace
}  // namespace snn::test::neuron_test
