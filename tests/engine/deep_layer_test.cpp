// The layers of deep networks, by hand and against plain loops.
#include <gmock/gmock.h>

#include <cmath>

#include <algorithm>

#include "snn/simulator.hpp"
#include "tests/engine/rig.hpp"
#include "tests/support/files.hpp"

namespace snn::test::deep_layer_test {
namespace {

using enum LayerType;
using testing::ElementsAre;
using testing::HasSubstr;

using DeepLayers = OnEachBackend;

TEST_P(DeepLayers, AveragePoolingCountsPaddingAndDropsAnOverhang) {
  const LayerSpec layer{.type = avg_pool, .kernel = {1, 2}, .padding = {0, 1}};
  Rig rig({{.shape = {1, 1, 5}, .steps = 1}, {}, {layer}}, {}, backend);
  EXPECT_THAT(rig.forward({{1, 5, 1}, {2, 4, 6, 8, 10}}).values, ElementsAre(1, 5, 9));
  EXPECT_THAT(rig.backward({{1, 3, 1}, {2, 4, 6}}).values, ElementsAre(1, 2, 2, 3, 3));
}

TEST_P(DeepLayers, GlobalPoolingGivesEachChannelsMean) {
  Rig rig({{.shape = {2, 2, 2}, .steps = 1}, {}, {{.type = global_pool}}}, {}, backend);
  EXPECT_THAT(rig.forward({{1, 8, 1}, {1, 2, 3, 6, 0, 0, 0, 4}}).values, ElementsAre(3, 1));
  EXPECT_THAT(rig.backward({{1, 2, 1}, {4, 8}}).values, ElementsAre(1, 1, 1, 1, 2, 2, 2, 2));
}

// Integer neurons truncate their currents, so devices that round them apart would fire apart.
TEST_P(DeepLayers, DenseLayersOnNumbersRoundEachTermOnce) {
  if (GetParam() == "baseline") GTEST_SKIP() << "it may have no fused multiply-add";
  Dice dice(0);
  for (const auto& [inputs, outputs] : {std::pair{2, 23}, {70, 7}, {70, 53}}) {
    Rig rig({{.shape = {inputs}, .steps = 1}, {"none"}, {{.name = "a", .size = outputs}}}, {},
            backend);
    const Array weights = random_array(dice, {outputs, inputs}, -1, 1);
    const Array x = random_array(dice, {1, inputs, 1}, 0, 1);
    rig.load({{"a/weight", weights}});
    std::vector<float> sums(outputs);
    for (int i = 0; i < outputs * inputs; ++i)
      sums[i / inputs] = std::fma(x.values[i % inputs], weights.values[i], sums[i / inputs]);
    EXPECT_EQ(rig.forward(x).values, sums) << inputs << " to " << outputs;
  }
}

// The block's output is the input of the step before, so the four steps hold the whole truth table.
NetworkSpec sew_block(SewFunction function) {
  return {{.shape = {1}, .steps = 4},
          {},
          {{.type = delay, .name = "y", .delay = DelaySpec{.learn = false, .initial_ms = {1}}},
           {.type = sew, .from = {"y", "input"}, .function = function}}};
}

TEST_P(DeepLayers, SewFunctionsHaveTheirTruthTables) {
  struct Case {
    SewFunction function;
    std::vector<float> output, d_input;
  };
  for (const auto& [function, output, d_input] :
       {Case{SewFunction::add, {1, 2, 1, 0}, {3, 6, 12, 8}},
        Case{SewFunction::logical_and, {0, 1, 0, 0}, {2, 2, 4, 0}},
        Case{SewFunction::inverted_and, {1, 0, 0, 0}, {-1, 0, 0, 8}}}) {
    Rig rig(sew_block(function), {}, backend);
    EXPECT_EQ(rig.forward({{1, 1, 4}, {1, 1, 0, 0}}).values, output);
    EXPECT_EQ(rig.backward({{1, 1, 4}, {1, 2, 4, 8}}).values, d_input);

    const Sample spikes{.input = {{0, 0}, {1000, 0}}, .values = {0}};
    Bench bench(sew_block(function), {}, {.type = LossType::mse}, {spikes}, backend);
    bench.run(false);
    EXPECT_EQ(bench.output(), output);
  }
}

TEST_P(DeepLayers, AttentionEqualsTheProductOfItsTokens) {
  constexpr int heads = 2;
  constexpr int size = 3;
  constexpr int tokens = 6;
  constexpr int steps = 2;
  const LayerSpec layer{.type = attention, .heads = heads, .scale = 0.25};
  Rig rig({{.shape = {3 * heads * size, 2, 3}, .steps = steps}, {"none"}, {layer}}, {}, backend);
  Dice dice(1);
  const Array x = random_array(dice, {1, 3 * heads * size * tokens, steps}, -1, 1);
  const Array d = random_array(dice, {1, heads * size * tokens, steps}, -1, 1);
  Array output = scaled(d, 0);
  Array d_input = scaled(x, 0);
  // Each term is q[n, i] * k[m, i] * v[m, j], of output [n, j].
  for (int term = 0; term < steps * heads * size * size * tokens * tokens; ++term) {
    int rest = term;
    const auto next = [&](int count) { return std::exchange(rest, rest / count) % count; };
    const auto [t, h, i, j, n, m] =
        std::array{next(steps), next(heads), next(size), next(size), next(tokens), next(tokens)};
    const auto at = [first = h * size, step = t](int operand, int channel, int token) {
      return ((operand * heads * size + first + channel) * tokens + token) * steps + step;
    };
    const std::array factors{at(0, i, n), at(1, i, m), at(2, j, m)};
    for (int k = 0; k < 3; ++k) {
      const float others =
          0.25F * x.values[factors.at((k + 1) % 3)] * x.values[factors.at((k + 2) % 3)];
      d_input.values[factors.at(k)] += d.values[at(0, j, n)] * others;
      if (k == 0) output.values[at(0, j, n)] += x.values[factors[0]] * others;
    }
  }
  EXPECT_TRUE(close(rig.forward(x).values, output.values, 1e-5));
  EXPECT_TRUE(close(rig.backward(d).values, d_input.values, 1e-5));
}

TEST_P(DeepLayers, DropoutCanDrawAtEachStep) {
  constexpr int steps = 40;
  const NetworkSpec spec{{.shape = {50}, .steps = steps},
                         {},
                         {{.type = dropout, .probability = 0.5, .each_step = true}}};
  const Array ones{{1, 50, steps}, std::vector<float>(std::size_t{50} * steps, 1)};
  Rig rig(spec, {}, backend);
  const std::vector<float> kept = rig.forward(ones).values;
  EXPECT_EQ(rig.backward(ones).values, kept);
  for (auto neuron = kept.begin(); neuron != kept.end(); neuron += steps)
    EXPECT_NEAR(std::count(neuron, neuron + steps, 2.0F), 20, 14);
  EXPECT_EQ(rig.forward(ones, Mode::inference).values, ones.values);

  Rig chunked(spec, {.chunk = 16, .whole_input = true}, backend);
  EXPECT_EQ(chunked.forward(ones).values, kept);
  EXPECT_EQ(chunked.backward(ones).values, kept);
}

// Eight groups have kernels of their own, and a full convolution with zeros is their definition.
TEST_P(DeepLayers, GroupsEqualAFullConvolutionWithZeros) {
  constexpr int groups = 8;
  constexpr int taps = 6;
  for (const auto& [inputs, outputs] : {std::pair{1, 1}, {1, 3}, {3, 2}}) {
    LayerSpec layer{.type = conv,
                    .name = "c",
                    .size = groups * outputs,
                    .kernel = {2, 3},
                    .stride = Extent{1, 2},
                    .padding = {1, 1}};
    const InputSpec input{.shape = {groups * inputs, 4, 5}, .steps = 3};
    Rig full({input, {"none"}, {layer}}, {.batch = 2}, backend);
    layer.groups = groups;
    Rig grouped({input, {"none"}, {layer}}, {.batch = 2}, backend);
    const auto place = [in = inputs, out = outputs](std::size_t i) {
      const std::size_t output = i / taps / in;
      return (output * groups + output / out) * in * taps + i % (std::size_t{taps} * in);
    };
    const std::vector<float> weights = grouped.parameters().at("c/weight").values;
    Array spread = scaled(full.parameters().at("c/weight"), 0);
    for (std::size_t i = 0; i < weights.size(); ++i) spread.values[place(i)] = weights[i];
    full.load({{"c/weight", spread}});

    Dice dice(2);
    const Array x = random_array(dice, {2, input.shape.size(), 3}, -1, 1);
    const Array y = full.forward(x);
    EXPECT_TRUE(close(grouped.forward(x).values, y.values, 1e-5));
    EXPECT_TRUE(close(grouped.backward(y).values, full.backward(y).values, 1e-5));
    const Array d_spread = full.gradients().at("c/weight");
    std::vector<float> d_weights(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i) d_weights[i] = d_spread.values[place(i)];
    EXPECT_TRUE(close(grouped.gradients().at("c/weight").values, d_weights, 1e-5));
  }
}

SNN_ON_EACH_BACKEND(DeepLayers);

TEST(DeepLayerShapes, RefuseHeadsThatDoNotDivideTheChannels) {
  const NetworkSpec spec{
      {.shape = {32, 4, 4}, .steps = 1}, {"lif"}, {{.type = attention, .heads = 4}}};
  EXPECT_THAT(input_error([&] { summarize(spec); }), HasSubstr("three times the width"));
}

}  // namespace
}  // namespace snn::test::deep_layer_test
