// The layers that SLAYER's reference cases do not cover, by hand and by finite differences.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "snn/simulator.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/files.hpp"

namespace snn::test::layer_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum LayerType;

constexpr LossSpec spike_time{.type = LossType::spike_time};

NetworkSpec network_of(Shape input, int steps, std::vector<LayerSpec> layers) {
  return {{.shape = input, .steps = steps}, {}, std::move(layers)};
}

std::vector<Sample> random_samples(const NetworkSpec& spec, int count, double density = 0.2) {
  Dice dice(7);
  std::vector<Sample> samples(count);
  for (Sample& sample : samples) {
    sample = {.input = dice.spikes(spec.input, spec.input.shape.size(), density),
              .label = 0,
              .has_target = true,
              .target = dice.spikes(spec.input, summarize(spec).back().shape.size(), 0.05)};
  }
  return samples;
}

Spike at(const Shape& shape, int step, int channel, int y, int x) {
  return {static_cast<std::uint32_t>(1000 * step),
          static_cast<std::uint32_t>((y * shape.width + x) * shape.channels + channel)};
}

TEST(LayerShapes, FollowTheDocumentedRules) {
  const auto shape_of = [](Shape in, const LayerSpec& layer) {
    return summarize(network_of(in, 10, {layer})).back().shape;
  };
  EXPECT_EQ(shape_of({4, 16, 16}, {.type = pool, .kernel = {3, 3}, .stride = Extent{2, 2}}),
            (Shape{4, 8, 8}));
  EXPECT_EQ(shape_of({8, 6, 7}, {.type = pool, .kernel = {2, 2}}), (Shape{8, 3, 4}));
  EXPECT_EQ(shape_of({1, 1, 7}, {.type = pool, .kernel = {4, 4}}), (Shape{1, 1, 2}));
  EXPECT_EQ(shape_of({3, 2, 5}, {.type = unpool, .kernel = {2, 3}}), (Shape{3, 4, 15}));
  EXPECT_EQ(
      shape_of({2, 1, 64}, {.type = conv, .size = 5, .kernel = {1, 5}, .stride = Extent{1, 2}}),
      (Shape{5, 1, 30}));
  EXPECT_EQ(shape_of({2, 3, 4}, {.type = flatten}), (Shape{24, 1, 1}));
  EXPECT_EQ(shape_of({2, 3, 4}, {.type = filter_bank, .size = 3, .length_ms = 4}),
            (Shape{6, 3, 4}));
}

TEST(LayerShapes, ErrorsNameTheLayerAndItsLine) {
  const auto error = [](const LayerSpec& layer) {
    return input_error([&] { summarize(network_of({3, 4, 4}, 10, {layer})); });
  };
  EXPECT_THAT(error({.type = conv, .size = 4, .kernel = {5, 5}, .origin = "net.yaml:7"}),
              HasSubstr("net.yaml:7: layer \"conv1\": a kernel of 5"));
  EXPECT_THAT(error({.type = conv, .size = 4, .groups = 2}), HasSubstr("3 input channels"));
  EXPECT_THAT(error({.type = pool, .neuron = NeuronSpec{"loihi", {{"weight_exponent", 7}}}}),
              HasSubstr("weight is 0"));
  EXPECT_THAT(input_error([] {
                summarize(network_of({200, 1, 1}, 10, {{.type = pool, .kernel = {1, 2}}}));
              }),
              HasSubstr("[1, 200]"));
  EXPECT_THAT(error({.type = average, .size = 5}), HasSubstr("48 inputs"));
  EXPECT_THAT(error({.type = delay, .delay = DelaySpec{.initial_ms = {1, 2}}}),
              HasSubstr("2 initial delays for 3"));
}

using Layers = OnEachBackend;

TEST_P(Layers, PoolKeepsTheLastColumnInItsChannel) {
  const Shape in{8, 6, 7};
  const NetworkSpec spec =
      network_of(in, 30, {{.type = pool, .kernel = {2, 2}, .delay = DelaySpec{}}});
  Bench bench(spec, {}, {}, {{.input = {at(in, 0, 5, 5, 6)}, .label = 0}}, backend);
  bench.run();
  EXPECT_EQ(bench.outcomes()[0].prediction, (5 * 3 + 2) * 4 + 3);
  const std::vector<float> output = bench.output();
  for (std::size_t i = 0; i < output.size(); ++i) ASSERT_TRUE(output[i] == 0 || i % 96 == 71) << i;
}

TEST_P(Layers, AverageAndFlattenCountInChannelRowColumnOrder) {
  const Shape in{2, 2, 2};
  const Sample sample{.input = {at(in, 0, 0, 1, 0), at(in, 0, 1, 0, 0), at(in, 0, 1, 0, 1)},
                      .label = 0};
  const auto output_of = [&](const LayerSpec& layer) {
    Bench bench(network_of(in, 1, {layer}), {}, {}, {sample}, backend);
    bench.run(false);
    return bench.output();
  };
  EXPECT_THAT(output_of({.type = flatten}), ElementsAre(0, 0, 1, 0, 1, 1, 0, 0));
  EXPECT_THAT(output_of({.type = average, .size = 4}), ElementsAre(0, 0.5, 1, 0));
}

// Integer neurons truncate their currents, so every device must round such a mean alike.
TEST_P(Layers, RoundAMeanOfSpikesOnce) {
  const int steps = 50;
  for (const auto& [in, layer] : {std::pair{Shape{1, 7, 7}, LayerSpec{.type = average, .size = 1}},
                                  {Shape{8, 7, 7}, {.type = global_pool}},
                                  {Shape{2, 7, 7}, {.type = avg_pool, .kernel = {7, 7}}}}) {
    Sample sample{.label = 0};
    for (int t = 0; t < steps; ++t) {
      for (int pixel = 0; pixel < t; ++pixel)
        sample.input.push_back(at(in, t, 0, pixel / 7, pixel % 7));
    }
    Bench bench(network_of(in, steps, {layer}), {}, {}, {sample}, backend);
    bench.run(false);
    const std::vector<float> means = bench.output();
    for (int t = 0; t < steps; ++t)
      EXPECT_EQ(means.at(Index{t} * in.channels), static_cast<float>(t) * (1.0F / 49)) << t;
  }
}

TEST_P(Layers, FilterBankPutsEachFilterInChannelsOfItsOwn) {
  const Shape in{2, 1, 2};
  const NetworkSpec spec = network_of(in, 2, {{.type = filter_bank, .size = 2, .length_ms = 2}});
  Bench bench(spec, {}, {}, {{.input = {at(in, 0, 1, 0, 0)}, .label = 0}}, backend);
  bench.network().load({{"filter_bank1/kernel", {{2, 2}, {1, 2, 3, 4}}}});
  bench.run();
  EXPECT_THAT(bench.output(), ElementsAre(0, 0, 1, 0, 0, 0, 3, 0, 0, 0, 2, 0, 0, 0, 4, 0));
}

// Without neurons the loss is quadratic in each tap, so central differences are exact.
TEST_P(Layers, FilterGradientsEqualFiniteDifferences) {
  const NetworkSpec spec =
      network_of({2, 2, 3}, 25,
                 {{.type = filter_bank,
                   .size = 2,
                   .length_ms = 4,
                   .delay = DelaySpec{.learn = false, .initial_ms = {0, 1, 2, 3}}},
                  {.type = dropout, .probability = 0.3},
                  {.type = filter_bank, .size = 3, .length_ms = 3},
                  {.type = flatten},
                  {.type = psp},
                  {.type = average, .size = 6}});
  Bench bench(spec, {}, spike_time, random_samples(spec, 2), backend);
  bench.run();
  const Parameters start = bench.network().initial_parameters();
  for (const auto& [name, gradient] : bench.gradients()) {
    if (name.ends_with("/delay")) continue;
    std::vector<float> differences;
    for (std::size_t i = 0; i < gradient.values.size(); ++i) {
      const auto loss_at = [&, key = name](float change) {
        Parameters moved = start;
        moved.at(key).values[i] += change;
        bench.network().load(moved);
        return bench.run();
      };
      differences.push_back(static_cast<float>(loss_at(0.5) - loss_at(-0.5)));
    }
    EXPECT_TRUE(close(gradient.values, differences, 1e-3)) << name;
  }
}

TEST_P(Layers, LearnablePspStartsAsTheNeuronsOwn) {
  const NetworkSpec plain = network_of({12, 1, 1}, 100, {{.name = "out", .size = 5}});
  NetworkSpec learnable = plain;
  learnable.layers.insert(learnable.layers.begin(), {.type = psp});
  const GraphOptions options{.exact_gradient = true, .record = {"out"}};
  Bench a(plain, options, spike_time, random_samples(plain, 2), backend);
  Bench b(learnable, options, spike_time, random_samples(plain, 2), backend);
  Parameters parameters = b.network().initial_parameters();
  a.network().load({{"out/weight", parameters.at("out/weight")}});
  a.run();
  b.run();
  EXPECT_TRUE(close(b.voltages(1), a.voltages(0), 1e-5));
  EXPECT_TRUE(
      close(b.gradients().at("out/weight").values, a.gradients().at("out/weight").values, 1e-4));
}

TEST_P(Layers, DropoutSilencesWholeSamplesAndScalesTheRest) {
  const NetworkSpec spec = network_of({1000, 1, 1}, 3, {{.type = dropout, .probability = 0.2}});
  Bench bench(spec, {}, {}, random_samples(spec, 2, 1), backend);
  bench.run();
  const std::vector<float> output = bench.output();
  const auto row = [&](std::ptrdiff_t r) {
    return std::vector<float>(output.begin() + 1000 * r, output.begin() + 1000 * (r + 1));
  };
  EXPECT_THAT(output, testing::Each(testing::AnyOf(0.0F, 1.25F)));
  EXPECT_NEAR(std::accumulate(output.begin(), output.end(), 0.0) / 6000, 1, 0.04);
  EXPECT_EQ(row(0), row(2));
  EXPECT_NE(row(0), row(3));
  bench.network().clock().upload({{.step = 1}});
  bench.run();
  EXPECT_NE(bench.output(), output);
  bench.run(false);
  EXPECT_THAT(bench.output(), testing::Each(1.0F));
}

TEST_P(Layers, WeightNormFollowsTheChainRule) {
  const NetworkSpec plain = network_of(
      {4, 5, 5}, 40,
      {{.type = conv, .name = "c", .size = 6, .kernel = {3, 3}, .groups = 2, .weight_scale = 8}});
  NetworkSpec normed = plain;
  normed.layers[0].weight_norm = true;
  Bench a(plain, {}, spike_time, random_samples(plain, 2), backend);
  Bench b(normed, {}, spike_time, random_samples(plain, 2), backend);
  Parameters parameters = b.network().initial_parameters();
  const Array w = parameters.at("c/weight");
  a.network().load({{"c/weight", w}});
  for (float& v : parameters.at("c/weight").values) v *= 4;  // The gains start as w's norms.
  b.network().load(parameters);
  const double loss = a.run();
  EXPECT_NEAR(b.run(), loss, 1e-5 * loss);

  const std::vector<float> d_w = a.gradients().at("c/weight").values;
  const std::vector<float>& gains = parameters.at("c/gain").values;
  std::vector<float> d_gain(6);
  std::vector<float> d_v(d_w.size());
  for (std::size_t i = 0; i < d_w.size(); ++i)
    d_gain[i / 18] += d_w[i] * w.values[i] / gains[i / 18];
  for (std::size_t i = 0; i < d_w.size(); ++i)
    d_v[i] = (d_w[i] - d_gain[i / 18] * w.values[i] / gains[i / 18]) / 4;
  EXPECT_TRUE(close(b.gradients().at("c/gain").values, d_gain, 1e-4));
  EXPECT_TRUE(close(b.gradients().at("c/weight").values, d_v, 1e-4));
}

TEST_P(Layers, GroupedTransposedConvJoinsTheRightChannels) {
  const Shape in{4, 1, 1};
  const NetworkSpec spec = network_of(
      in, 11, {{.type = conv_transpose, .name = "t", .size = 6, .kernel = {1, 2}, .groups = 2}});
  Bench bench(spec, {.record = {"t"}}, {}, {{.input = {at(in, 0, 3, 0, 0)}, .label = 0}}, backend);
  Array weight{{4, 3, 1, 2}, std::vector<float>(24)};
  for (std::size_t i = 0; i < 24; ++i) weight.values[i] = static_cast<float>(i) / 4;
  bench.network().load({{"t/weight", weight}});
  bench.run();
  const std::vector<float> voltages = bench.voltages(0);  // The PSP peaks, at 1, in the last step.
  EXPECT_TRUE(close({voltages.end() - 12, voltages.end()},
                    {0, 0, 0, 0, 0, 0, 4.5, 4.75, 5, 5.25, 5.5, 5.75}, 1e-5));
}

SNN_ON_EACH_BACKEND(Layers);

}  // namespace
}  // namespace snn::test::layer_test
