// Graphs, synaptic delays, few-bit weights and competition, by hand and by finite differences.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <set>

#include "layers/lower.hpp"
#include "snn/simulator.hpp"
#include "tests/engine/rig.hpp"
#include "tests/support/files.hpp"

namespace snn::test::block_test {
namespace {

using enum LayerType;
using testing::ElementsAre;
using testing::HasSubstr;

double dot(const Array& a, const Array& b) {
  return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0);
}

using Blocks = OnEachBackend;

TEST_P(Blocks, SumAndConcatJoinChannelByChannel) {
  Rig rig({{.shape = {2, 1, 2}, .steps = 1},
           {"none"},
           {{.type = conv, .name = "c", .size = 1},
            {.type = sum, .name = "s", .from = {"input", "input", "input"}},
            {.type = concat, .from = {"c", "s", "input"}}}},
          {}, backend);
  rig.load({{"c/weight", {{}, {10, 100}}}});
  EXPECT_THAT(rig.forward({{1, 4, 1}, {1, 2, 3, 4}}).values,
              ElementsAre(310, 420, 3, 6, 9, 12, 1, 2, 3, 4));
}

// Without spikes, so that the network is smooth.
TEST_P(Blocks, GradientsOfAGraphEqualFiniteDifferences) {
  const NetworkSpec spec{
      {.shape = {3}, .dt_ms = 0.5, .steps = 23},
      {"readout", {{"tau_voltage_ms", 1}}, {{"learn_decays", "true"}}},
      {{.type = input, .name = "a", .weight = 0.8, .bias = 0.1},
       {.name = "b", .size = 3, .synaptic_delay = SynapticDelaySpec{.max_ms = 4}},
       {.type = sum, .name = "s", .from = {"a", "b"}},
       {.type = neurons, .name = "n", .from = {"a"}, .norm = Norm::mean},
       {.type = concat, .from = {"s", "n", "input"}},
       {.type = decimate, .size = 3},
       {.size = 2}}};
  Dice dice(4);
  Rig rig(spec, {.batch = 2}, backend);
  rig.network().clock().upload({{.step = 3, .last_step = 10}});
  Parameters arrays = rig.parameters();
  for (float& ms : arrays.at("b/synaptic_delay").values) ms = dice.real(0.5, 3.5);
  rig.load(arrays);
  arrays["input"] = random_array(dice, {2, 3, 23}, -1, 1);
  const Array d_output = random_array(dice, {2, 2, 8}, -1, 1);
  rig.forward(arrays.at("input"));
  const Array d_input = rig.backward(d_output);
  Parameters gradients = rig.gradients();
  gradients["input"] = d_input;
  gradients.erase("n/mean");

  for (const auto& entry : gradients) {
    const Array& gradient = entry.second;
    const auto length = static_cast<float>(std::sqrt(dot(gradient, gradient)));
    const auto loss_at = [&](float distance) {
      Parameters moved = arrays;
      std::vector<float>& values = moved.at(entry.first).values;
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] += distance * gradient.values[i] / length;
      const Array given = moved.extract("input").mapped();
      rig.load(moved);
      return dot(rig.forward(given), d_output);
    };
    EXPECT_NEAR((loss_at(0.01) - loss_at(-0.01)) / 0.02, length, 0.01 * length) << entry.first;
  }
}

TEST_P(Blocks, ASynapticDelayNarrowsToOneStep) {
  Rig rig({{.shape = {1}, .steps = 12},
           {"none"},
           {{.name = "d", .size = 1, .synaptic_delay = SynapticDelaySpec{.max_ms = 9}}}},
          {}, backend);
  rig.load({{"d/weight", {{}, {2}}}, {"d/synaptic_delay", {{}, {4.3}}}});
  Array impulse{{1, 1, 12}, std::vector<float>(12)};
  impulse.values[1] = 1;
  const auto response = [&](int step, Mode mode) {
    rig.network().clock().upload({{.step = step, .last_step = 100}});
    return rig.forward(impulse, mode).values;
  };
  float peak = 0;
  for (const int step : {0, 40, 79}) {
    const std::vector<float> spread = response(step, Mode::training);
    EXPECT_NEAR(std::accumulate(spread.begin(), spread.end(), 0.0), 2, 1e-5);
    EXPECT_GT(spread[5], peak);
    EXPECT_GT(spread[6], spread[4]);
    peak = spread[5];
  }
  EXPECT_THAT(response(80, Mode::training), ElementsAre(0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0));
  EXPECT_EQ(response(0, Mode::inference), response(80, Mode::training));
}

TEST_P(Blocks, WeightsOfFewBitsTakeThatManyValues) {
  const Array one{{1, 1, 1}, {1}};
  for (int bits = 1; bits <= 8; ++bits) {
    for (const NeuronSpec& neuron :
         {NeuronSpec{"none"}, NeuronSpec{"affine", {}, {{"dynamics", "false"}}}}) {
      const InputSpec single{.shape = {1}, .steps = 1};
      Rig rig({single, neuron, {{.name = "d", .size = 4000, .weight_scale = 3}}, bits}, {},
              backend);
      const std::vector<float> used = rig.forward(one).values;
      const std::set<float> levels(used.begin(), used.end());
      const float step = rig.parameters().at("d/weight_step").values[0];
      EXPECT_LE(levels.size(), 1U << bits);
      EXPECT_GT(levels.size(), (1U << bits) / 6 + 1);
      for (const float level : levels) {
        EXPECT_NEAR(level / step, std::round(level / step), 1e-4);
        EXPECT_TRUE(neuron.model == "none" ||
                    (32 * level == std::round(32 * level) && level >= -4 && level < 4));
      }
      EXPECT_GT(cosine(used, rig.parameters().at("d/weight").values), bits < 3 ? 0.85 : 0.97);
      rig.backward({{1, 4000, 1}, std::vector<float>(4000, 0.5)});
      EXPECT_THAT(rig.gradients().at("d/weight").values, testing::Each(0.5));
    }
  }
}

TEST_P(Blocks, MoreWinnersLetMoreOfTheStrongestFire) {
  std::vector<int> active;
  for (const int winners : {1, 4, 8}) {
    Rig rig({{.shape = {1}, .steps = 60},
             {"lif", {{"tau_voltage_ms", 2}}},
             {{.type = kwta, .name = "k", .size = 8, .weight = 0.25, .winners = winners}}},
            {}, backend);
    rig.load({{"k/weight", {{}, {1.4, 1.2, 1, 0.8, 0.6, 0.4, 0.2, 0}}}});
    const std::vector<float> spikes = rig.forward({{1, 1, 60}, std::vector<float>(60, 1)}).values;
    std::vector<float> counts(8);
    for (std::size_t i = 0; i < spikes.size(); ++i) counts[i / 60] += spikes[i];
    EXPECT_TRUE(std::ranges::is_sorted(counts, std::greater{}));
    active.push_back(
        static_cast<int>(std::ranges::count_if(counts, [](float count) { return count > 5; })));
  }
  EXPECT_GT(active[0], 0);
  EXPECT_LT(active[0], active[1]);
  EXPECT_LT(active[1], active[2]);
}

// A layer that shares its input reads a view of it, and a delayed one starts before its memory
// does.
TEST_P(Blocks, TransposedLayersReadAViewAsTheyReadACopy) {
  Dice dice(6);
  const Array given = random_array(dice, {2, 45, 9}, 0, 2);
  for (const LayerType type : {unpool, conv_transpose}) {
    const LayerSpec spikes{.type = neurons, .name = "a", .neuron = NeuronSpec{"cuba"}};
    const LayerSpec layer{.type = type, .name = "x", .size = 2, .kernel = {2, 3}};
    const InputSpec in{.shape = {3, 3, 5}, .steps = 9};
    Rig copied({in, {"none"}, {spikes, {.type = delay, .delay = DelaySpec{false, 0, {0}}}, layer}},
               {.batch = 2}, backend);
    Rig viewed({in, {"none"}, {spikes, layer}}, {.batch = 2}, backend);
    copied.load(viewed.parameters());
    const Array output = viewed.forward(given);
    EXPECT_GT(dot(output, output), 0);
    EXPECT_EQ(output, copied.forward(given));
    EXPECT_EQ(viewed.backward(output), copied.backward(output));
  }
}

TEST_P(Blocks, TwoCallsWithCarriedStateHaveTheGradientsOfOne) {
  const NetworkSpec spec{
      {.shape = {6}, .steps = 20},
      {"cuba", {}, {{"learn_decays", "true"}}},
      {{.type = recurrent, .size = 7, .weight_scale = 3}, {.size = 2, .weight_scale = 3}}};
  const std::vector<Sample> samples{{.input = Dice(1).spikes(spec.input, 6, 0.4), .label = 1}};
  Bench whole(spec, {}, {.type = LossType::spike_rate}, samples, backend);
  Bench halves(spec, {.chunk = 10}, {.type = LossType::spike_rate}, samples, backend);
  EXPECT_EQ(whole.run(), halves.run());
  for (const auto& [name, gradient] : whole.gradients()) {
    EXPECT_GT(dot(gradient, gradient), 0) << name;
    EXPECT_TRUE(close(halves.gradients().at(name).values, gradient.values, 1e-5)) << name;
  }
}

SNN_ON_EACH_BACKEND(Blocks);

TEST(GraphErrors, SayWhatToChange) {
  const auto error = [](const std::vector<LayerSpec>& layers) {
    return input_error([&] { summarize({{.shape = {4}, .steps = 10}, {"lif"}, layers}); });
  };
  EXPECT_THAT(error({{.size = 2}, {.size = 2, .from = {"dense3"}}, {.size = 2}}),
              HasSubstr("Choose from input, dense1."));
  EXPECT_THAT(error({{.size = 2}, {.size = 2, .from = {"input"}}}),
              HasSubstr("\"dense1\": no layer reads it"));
  EXPECT_THAT(error({{.size = 2}, {.type = sum}}), HasSubstr("two or more inputs"));
  EXPECT_THAT(error({{.size = 2}, {.size = 2, .from = {"input", "dense1"}}}),
              HasSubstr("sum or concat"));
  EXPECT_THAT(error({{.size = 2}, {.type = sum, .from = {"input", "dense1"}}}),
              HasSubstr("shapes 4 and 2"));
  EXPECT_THAT(error({{.type = decimate, .size = 2}, {.type = sum, .from = {"input", "decimate1"}}}),
              HasSubstr("1 and 2 ms"));
  EXPECT_THAT(error({{.type = recurrent, .size = 2, .neuron = NeuronSpec{"readout"}}}),
              HasSubstr("must fire"));
  EXPECT_THAT(error({{.size = 2, .synaptic_delay = SynapticDelaySpec{}}}),
              HasSubstr("less than a sample's 10"));
}

TEST(NeuronParameters, ARangeGivesEachChannelItsOwn) {
  const NetworkSpec spec{
      {.shape = {1}, .steps = 5},
      {"rf", {{"period", 5}, {"decay", 0.1}}, {}, {{"period", 20}, {"decay", 0.3}}},
      {{.name = "d", .size = 3}}};
  const Parameters parameters = lower(spec).initial_parameters(0);
  std::set<float> decays;
  for (int c = 0; c < 3; ++c) {
    const float a = parameters.at("d/cos_decay").values[c];
    const float b = parameters.at("d/sin_decay").values[c];
    EXPECT_NEAR(2 * std::numbers::pi / std::atan2(b, a), 20 >> c, 1e-4);
    EXPECT_NEAR(1 - std::hypot(a, b), 0.2, 0.1);
    decays.insert(std::round(1e4F * std::hypot(a, b)));
  }
  EXPECT_EQ(decays.size(), 3U);
  EXPECT_FALSE(parameters.contains("d/threshold"));
}

}  // namespace
}  // namespace snn::test::block_test
