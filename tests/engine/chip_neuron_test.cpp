// The neurons of Xylo and Speck against their equations in 64-bit integers, up to saturation.
#include <algorithm>
#include <cmath>

#include "tests/engine/rig.hpp"

namespace snn::test::chip_neuron_test {
namespace {

using Whole = std::int64_t;

constexpr int neurons = 37;
constexpr int steps = 300;

class ChipNeurons : public OnEachBackend {
 protected:
  /// Neuron n gets whole numbers of up to about 2^(n / 2), most of them of one sign.
  void play(const NeuronSpec& neuron) {
    Rig rig(
        {{.shape = {neurons}, .steps = steps}, neuron, {{.type = LayerType::neurons, .name = "x"}}},
        {.record = {"x"}}, backend);
    Dice dice(1);
    input = {{1, neurons, steps}, {}};
    for (int i = 0; i < neurons * steps; ++i) {
      const int n = i / steps;
      const float size = std::exp2(static_cast<float>(n) / 2) * (i % 100 < 70 ? 1.0F : -1.0F);
      input.values.push_back(dice.chance(0.6) ? std::round(size * dice.real(-0.3, 1)) : 0);
    }
    parameters = rig.parameters();
    sent = rig.forward(input).values;
    voltages = rig.voltages().values;
  }

  [[nodiscard]] float parameter(const std::string& role, int n) const {
    return parameters.at("x/" + role).values[n];
  }

  Array input;
  Parameters parameters;
  std::vector<float> sent, voltages;
};

Whole saturate(Whole y) { return std::clamp<Whole>(y, -32768, 32767); }

Whole leak(Whole y, Whole dash) {
  const Whole lost = y >> dash;
  return lost == 0 && y > 0 ? 1 : lost;
}

TEST_P(ChipNeurons, XyloHasTheChipsBits) {
  for (const bool output : {false, true}) {
    play({"xylo",
          {{"dash_syn", 1},
           {"dash_mem", 1},
           {"threshold", 1},
           {"voltage_bias", -40},
           {"weight_shift", 3}},
          {{"output", output ? "true" : "false"}},
          {{"dash_syn", 6}, {"dash_mem", 15}, {"threshold", 1500}, {"voltage_bias", 40}}});
    const int latency = output ? 0 : 1;
    std::vector<float> spikes(sent.size());
    std::vector<float> reached;
    for (int n = 0; n < neurons; ++n) {
      const auto threshold = static_cast<Whole>(parameter("threshold", n));
      Whole i = 0;
      Whole v = 0;
      for (int t = 0; t < steps; ++t) {
        i = saturate(i + 8 * std::llround(input.values[n * steps + t]));
        i -= leak(i, std::llrint(parameter("dash_syn", n)));
        const Whole change = saturate(i - leak(v, std::llrint(parameter("dash_mem", n))));
        v = saturate(v + saturate(change + std::llrint(parameter("voltage_bias", n))));
        reached.push_back(static_cast<float>(v));
        const Whole count = std::clamp<Whole>(v / threshold, 0, output ? 1 : 31);
        v -= count * threshold;
        if (t + latency < steps) spikes[n * steps + t + latency] = static_cast<float>(count);
      }
    }
    EXPECT_EQ(std::ranges::min(reached), -32768);
    EXPECT_EQ(std::ranges::max(reached), 32767);
    EXPECT_EQ(std::ranges::max(spikes), output ? 1 : 31);
    EXPECT_TRUE(close(voltages, reached, 0));
    EXPECT_TRUE(close(sent, spikes, 0));
  }
}

TEST_P(ChipNeurons, SpeckDividesExactlyAndHasAFloor) {
  for (const int threshold : {1, 3, 41, 255, 32767}) {
    play({"speck", {{"threshold", threshold}}});
    std::vector<float> spikes;
    Whole v = 0;
    for (std::size_t i = 0; i < input.values.size(); ++i) {
      v = (i % steps == 0 ? 0 : v) + std::llround(input.values[i]);
      const Whole count = std::max<Whole>(v, 0) / threshold;
      v = std::max<Whole>(v - count * threshold, -threshold);
      spikes.push_back(static_cast<float>(count));
    }
    EXPECT_GT(std::ranges::max(spikes), 1);
    EXPECT_TRUE(close(sent, spikes, 0)) << threshold;
  }
}

SNN_ON_EACH_BACKEND(ChipNeurons);

}  // namespace
}  // namespace snn::test::chip_neuron_test
