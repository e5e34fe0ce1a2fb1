// Worked by hand. n synapses of b bits on one axon take ceil((n b + 10) / 64) words, in blocks of
// up to 64 synapses, and a core of Loihi has 16,384 words.
#include <gmock/gmock.h>

#include "deploy/fit/fit.hpp"
#include "tests/support/files.hpp"

namespace snn::test::cores_test {
namespace {

LayerSpec dense(int size) { return {.size = size}; }

CoreEstimate estimate(Shape input, std::vector<LayerSpec> layers, const char* chip = "loihi1",
                      Kernels kernels = Kernels::unrolled) {
  const NetworkSpec network{{.shape = input, .steps = 4}, {"cuba"}, std::move(layers)};
  return estimate_cores(resolve_layers({network, initial_parameters(network)}), chip_named(chip),
                        kernels);
}

TEST(Cores, MemoryBindsADenseLayerWithManyInputs) {
  // 2,312 axons may have 7 words each, which hold 54 synapses. 512 neurons make 10 cores of 52.
  const CoreEstimate fit = estimate({2, 34, 34}, {dense(512), dense(10)});
  EXPECT_EQ(fit.layers[0].cores, 10);
  EXPECT_EQ(fit.layers[0].binding, Resource::synapse_bits);
  EXPECT_EQ(fit.layers[0].synapses, 2312 * 512);
  EXPECT_EQ(fit.layers[0].fullest, (Resources{52, 2312L * 7 * 64, 2312, 52}));
  EXPECT_EQ(fit.layers[1].fullest, (Resources{10, 512L * 2 * 64, 512, 0}));
  EXPECT_EQ(fit.layers[1].binding, Resource::input_axons);
  EXPECT_EQ(fit.cores, 11);
  EXPECT_EQ(fit.chips, 1);
  EXPECT_TRUE(fit.fits);
}

TEST(Cores, NeuronsBindAWideLayerAndFillChips) {
  const CoreEstimate first = estimate({1}, {dense(128 * 1024 + 1)});
  EXPECT_EQ(first.layers[0].binding, Resource::neurons);
  EXPECT_EQ(first.cores, 129);
  EXPECT_EQ(first.chips, 2);
  EXPECT_EQ(estimate({1}, {dense(128 * 1024)}).chips, 1);
  EXPECT_EQ(estimate({1}, {dense(128 * 1024 + 1)}, "loihi2").cores, 17);
}

TEST(Cores, OutputAxonsFollowFromTheNextLayersCores) {
  // 16 words hold 64 + 54 synapses, so the second layer has 9 cores, and 4,096 / 9 is 455.
  const CoreEstimate fit = estimate({1}, {dense(1000), {.type = LayerType::dropout}, dense(1000)});
  ASSERT_EQ(fit.layers.size(), 2);
  EXPECT_EQ(fit.layers[1].cores, 9);
  EXPECT_EQ(fit.layers[0].cores, 3);
  EXPECT_EQ(fit.layers[0].binding, Resource::output_axons);
  EXPECT_EQ(fit.layers[0].fullest[3], 334 * 9);
}

TEST(Cores, ARecurrentLayerSendsToItself) {
  // 601 axons may have 27 words each, or 192 synapses. 150 synapses take 9 + 9 + 3 words.
  const LayerFit fit = estimate({1}, {{.type = LayerType::recurrent, .size = 600}}).layers[0];
  EXPECT_EQ(fit.cores, 4);
  EXPECT_EQ(fit.fullest, (Resources{150, 601L * 21 * 64, 601, 150L * 4}));
}

TEST(Cores, FeedbackCountsAsAReader) {
  const CoreEstimate fit =
      estimate({1}, {{.type = LayerType::feedback, .name = "back", .from = {"b"}, .shape = {1000}},
                     {.type = LayerType::concat, .from = {"input", "back"}},
                     dense(1000),
                     {.name = "b", .size = 1000}});
  EXPECT_EQ(fit.layers[1].cores, 9);
  EXPECT_EQ(fit.layers[1].fullest[3], 112 * 9);
}

TEST(Cores, InputAxonsBindPooling) {
  const LayerFit fit =
      estimate({2, 128, 128}, {{.type = LayerType::pool, .kernel = {4, 4}}}).layers[0];
  EXPECT_EQ(fit.cores, 2 * 128 * 128 / 4096);
  EXPECT_EQ(fit.binding, Resource::input_axons);
  EXPECT_EQ(fit.synapses, 2 * 128 * 128);
}

TEST(Cores, AConvolutionLosesSynapsesAtItsEdges) {
  // On each axis 6 inputs feed 3 outputs and 2 feed 2. With an index of 7 bits, 18 synapses take 5
  // words, and 12 or 8 take 3.
  const LayerSpec conv{.type = LayerType::conv, .size = 2, .kernel = {3, 3}, .padding = {1, 1}};
  const LayerFit fit = estimate({1, 8, 8}, {conv}).layers[0];
  EXPECT_EQ(fit.synapses, 2 * 22 * 22);
  EXPECT_EQ(fit.fullest, (Resources{128, (36L * 5 + 28L * 3) * 64, 64, 0}));
  EXPECT_EQ(estimate({1, 8, 8}, {conv}, "loihi1", Kernels::shared).layers[0].fullest[1], 5 * 64);
}

TEST(Cores, GroupsHearOnlyTheirOwnChannels) {
  const LayerSpec conv{.type = LayerType::conv, .size = 4, .kernel = {2, 1}, .groups = 2};
  EXPECT_EQ(estimate({6, 3, 5}, {conv}).layers[0].synapses, 4 * 2 * 5 * (3 * 2));
}

TEST(Cores, TooManyInputsForOneNeuronDoNotFit) {
  const CoreEstimate fit = estimate({4097}, {dense(10)});
  EXPECT_FALSE(fit.fits);
  EXPECT_EQ(fit.layers[0].binding, Resource::input_axons);
  EXPECT_TRUE(estimate({4096}, {dense(10)}).fits);
  EXPECT_TRUE(estimate({4097}, {dense(10)}, "loihi2").fits);
}

TEST(Cores, DelaysFewerBitsAndResonatorsChangeTheMemory) {
  const auto words = [](const LayerSpec& first, const LayerSpec& second) {
    return estimate({1}, {first, second}).layers[1].fullest[1] / 64;
  };
  EXPECT_EQ(words(dense(1), dense(60)), 8);
  EXPECT_EQ(words({.size = 1, .delay = DelaySpec{.initial_ms = {3}}}, dense(60)), 14);
  EXPECT_EQ(words(dense(1), {.size = 60, .neuron = NeuronSpec{"lif"}, .weight_bits = 4}), 4);
  EXPECT_EQ(words(dense(1), {.size = 60, .neuron = NeuronSpec{"rf"}}), 16);
}

TEST(Cores, WeightsWithoutNeuronsLieOnTheCoresThatTheyFeed) {
  const NeuronSpec none{"none"};
  const CoreEstimate fit =
      estimate({20}, {{.name = "a", .size = 5, .neuron = none},
                      {.name = "b", .size = 5, .neuron = none, .from = {"input"}},
                      {.type = LayerType::sum, .from = {"a", "b"}},
                      {.type = LayerType::neurons, .name = "cells"}});
  ASSERT_EQ(fit.layers.size(), 1);
  EXPECT_EQ(fit.layers[0].name, "cells");
  EXPECT_EQ(fit.layers[0].synapses, 2 * 20 * 5);
}

TEST(Cores, AnUnknownChipIsRefused) {
  EXPECT_THAT(input_error([] { chip_named("truenorth"); }),
              testing::HasSubstr("loihi1, loihi2, xylo"));
}

}  // namespace
}  // namespace snn::test::cores_test
