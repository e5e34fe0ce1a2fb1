// Seeded random networks: back ends, precisions and chunk sizes must agree.
#include <gmock/gmock.h>

#include <numeric>

#include "core/environment.hpp"
#include "layers/lower.hpp"
#include "snn/simulator.hpp"
#include "tests/engine/trial.hpp"
#include "tests/support/files.hpp"

namespace snn::test::agreement_test {
namespace {

using enum LayerType;

using RandomNetworks = OnEachBackend;

TEST_P(RandomNetworks, AgreeWithThePlainestCpuCode) {
  int active = 0;
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const bool integer = seed % 2 == 0;
    const Trial trial(seed, integer);
    const Outcome expected = train_once(trial, open_backend("baseline"), false, 0.001);
    active += std::accumulate(expected.output.begin(), expected.output.end(), 0.0) > 0 ? 1 : 0;
    for (const double density : {0.001, 1.0}) {
      expect_same(train_once(trial, backend, false, density), expected, 1e-4);
      if (integer && backend->has_mixed_precision()) {
        expect_same(train_once(trial, backend, true, density), expected, 0.04);
      }
    }
  }
  EXPECT_GT(active, 25);
}

TEST_P(RandomNetworks, TakeCountsAsTheyTakeSpikes) {
  for (int seed = 300; seed < 316; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial(seed, true);
    const Outcome from_spikes = train_once(trial, backend, false, 1);
    trial.spec.input.sum_events = true;
    expect_same(train_once(trial, backend, false, 1), from_spikes, 1e-4);
    for (Sample& sample : trial.samples) {
      SpikeList repeated;
      for (const Spike& spike : sample.input) {
        for (unsigned i = 0; i <= spike.index % 3; ++i) repeated.push_back(spike);
      }
      sample.input = repeated;
    }
    const Outcome expected = train_once(trial, open_backend("baseline"), false, 1);
    const bool mixed = backend->has_mixed_precision();
    expect_same(train_once(trial, backend, mixed, 1), expected, mixed ? 0.04 : 1e-4);
  }
}

TEST_P(RandomNetworks, HaveTheSameGradientsWithRecomputation) {
  for (int seed = 200; seed < 216; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial(seed, seed % 2 == 0);
    if (seed % 4 == 1) trial.spec.layers.insert(trial.spec.layers.end() - 1, {.type = psp});
    const bool mixed = seed % 4 == 0 && backend->has_mixed_precision();
    const Outcome expected = train_once(trial, backend, mixed, 1);
    for (const int chunk : {5, 36}) {
      expect_same(train_once(trial, backend, mixed, 1, chunk), expected, mixed ? 0.04 : 1e-4);
    }
  }
}

TEST_P(RandomNetworks, GraphsAgreeWithThePlainestCpuCode) {
  int active = 0;
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const bool integer = seed % 2 == 0;
    const Trial trial = Trial::graph(seed, integer);
    const Outcome expected = train_once(trial, open_backend("baseline"), false, 0.001);
    active += std::accumulate(expected.output.begin(), expected.output.end(), 0.0) != 0 ? 1 : 0;
    const double rounding = integer ? 0 : 1e-5;
    expect_same(train_once(trial, backend, false, seed % 4 < 2 ? 0.001 : 1), expected, 1e-3,
                rounding);
    expect_same(train_once(trial, backend, false, 1, seed % 4 < 2 ? 10 : 36), expected, 1e-3,
                rounding);
    if (integer && backend->has_mixed_precision()) {
      expect_same(train_once(trial, backend, true, seed % 4 < 2 ? 0.001 : 1), expected, 0.06);
      expect_same(train_once(trial, backend, true, 1, seed % 4 < 2 ? 10 : 36), expected, 0.06);
    }
  }
  EXPECT_GT(active, 50);
}

// The copies stand in for the sums over ranks, which go on the same side stream of a captured step.
TEST_P(RandomNetworks, SayThatAGradientIsCompleteOnlyOnceItIs) {
  int early = 0;
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const Trial trial =
        seed % 3 == 0 ? Trial(seed, seed % 2 == 0) : Trial::graph(seed, seed % 2 == 0);
    Bench bench(trial.spec, {.mixed = backend->has_mixed_precision()}, trial.loss, trial.samples,
                backend);
    Executor& network = bench.network();
    network.clock().upload({{.step = 1, .last_step = 2}});
    const Buffer<float> copies(*backend, network.gradients().size());
    Index left = network.graph().parameter_floats();
    const auto step = backend->capture([&] {
      bench.enqueue(true, [&](Index first) {
        if (first >= left) return;
        backend->after_all_streams([&] {
          backend->copy(copies.data() + first, network.gradients().data() + first,
                        (left - first) * sizeof(float));
        });
        early += first > 0 ? 1 : 0;
        left = first;
      });
    });
    step->launch();
    EXPECT_TRUE(copies.download() == network.gradients().download());
  }
  EXPECT_GT(early, 60);
}

TEST_P(RandomNetworks, AgreeInChunksOfAnyLength) {
  const int count = number_from_environment("SNN_RANDOM_NETWORKS", GetParam() == "cuda" ? 500 : 16);
  for (int seed = 1000; seed < 1000 + count; ++seed) {
    SCOPED_TRACE(seed);
    const bool integer = seed % 2 == 0;
    const bool graph = seed % 4 >= 2;
    const Trial trial = graph ? Trial::graph(seed, integer) : Trial(seed, integer);
    Dice dice(seed + 5000);
    const int chunk = dice.chance(0.3) ? 0 : 2 * dice.between(1, 19);
    const double density = dice.chance(0.5) ? 0.001 : 1;
    const Outcome expected = train_once(trial, open_backend("baseline"), false, 0.001);
    expect_same(train_once(trial, backend, false, density, chunk), expected, 1e-3,
                graph && !integer ? 1e-5 : 0);
    if (integer && backend->has_mixed_precision()) {
      const Outcome mixed = train_once(trial, backend, true, density, chunk);
      EXPECT_TRUE(close(mixed.output, expected.output, 0));
    }
  }
}

TEST_P(RandomNetworks, FreezingALayerChangesNoOtherGradient) {
  for (int seed = 300; seed < 312; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial(seed, seed % 2 == 0);
    if (seed % 4 == 1) trial.spec.layers.insert(trial.spec.layers.end() - 1, {.type = psp});
    const bool mixed = seed % 4 == 0 && backend->has_mixed_precision();
    const Outcome free = train_once(trial, backend, mixed, 1);
    for (std::size_t i = 0; i + 1 < trial.spec.layers.size(); ++i) {
      Trial part = trial;
      part.spec.layers[i].frozen = true;
      Outcome expected = free;
      for (auto& [name, array] : expected.gradients) {
        if (name.starts_with(layer_name(trial.spec, i) + "/"))
          array.values.assign(array.values.size(), 0);
      }
      expect_same(train_once(part, backend, mixed, 1), expected, mixed ? 0.04 : 1e-4);
    }
  }
}

// Large enough for cuBLASLt in the layer of 1,103, in several blocks, and for many tiles in each
// block of a convolution.
TEST(MixedPrecision, LargeLayersAgreeWithFp32) {
  SNN_OPEN_BACKEND(gpu, "cuda");
  if (!gpu->has_mixed_precision()) GTEST_SKIP() << "this GPU runs everything in fp32";
  Trial trial(1, true);
  trial.spec.input = {.shape = {3, 9, 11}, .steps = 200};
  trial.spec.layers = {
      {.type = conv, .size = 16, .kernel = {3, 3}, .padding = {1, 1}, .weight_scale = 40},
      {.type = conv, .size = 19, .kernel = {3, 3}, .padding = {1, 1}, .weight_scale = 40},
      {.size = 101},
      {.size = 1003},
      {.size = 1103},
      {.size = 5}};
  Dice dice(2);
  trial.samples.resize(40);
  for (Sample& sample : trial.samples)
    sample = {.input = dice.spikes(trial.spec.input, 297, 0.1), .label = 1};
  const Outcome expected = train_once(trial, gpu, false, 0.001);
  EXPECT_GT(std::accumulate(expected.output.begin(), expected.output.end(), 0.0), 0);
  for (const double density : {0.001, 1.0})
    expect_same(train_once(trial, gpu, true, density), expected, 0.04);
}

// Enough rows for the kernel that caches weights, with a burst that overflows its lists.
TEST(MixedPrecision, ManySparseRowsAgreeWithFp32) {
  SNN_OPEN_BACKEND(gpu, "cuda");
  if (!gpu->has_mixed_precision()) GTEST_SKIP() << "this GPU runs everything in fp32";
  Trial trial(1, true);
  trial.spec.input = {.shape = {333, 1, 1}, .steps = 290};
  trial.spec.layers = {{.size = 139, .weight_scale = 300}, {.size = 21}};
  Dice dice(3);
  trial.samples.resize(120);
  for (Sample& sample : trial.samples)
    sample = {.input = dice.spikes(trial.spec.input, 333, 0.02), .label = 1};
  trial.samples[7].input = dice.spikes(trial.spec.input, 333, 0.4);
  expect_same(train_once(trial, gpu, true, 0.008), train_once(trial, gpu, false, 0.008), 0.04);
}

// The first sample's lists are longer than what a warp fetches at once.
TEST(MixedPrecision, ManyLongSparseRowsAgreeWithFp32) {
  SNN_OPEN_BACKEND(gpu, "cuda");
  if (!gpu->has_mixed_precision()) GTEST_SKIP() << "this GPU runs everything in fp32";
  Trial trial(1, true);
  trial.spec.input = {.shape = {8300, 1, 1}, .steps = 101};
  trial.spec.layers = {{.size = 520, .weight_scale = 600}, {.size = 21}};
  Dice dice(3);
  trial.samples.resize(83);
  for (Sample& sample : trial.samples)
    sample = {.input = dice.spikes(trial.spec.input, 8300, 0.004), .label = 1};
  trial.samples[0].input = dice.spikes(trial.spec.input, 8300, 0.03);
  const Outcome expected = train_once(trial, gpu, false, 0.004);
  EXPECT_GT(std::accumulate(expected.output.begin(), expected.output.end(), 0.0), 0);
  expect_same(train_once(trial, gpu, true, 0.004), expected, 0.04);
}

// With so few inputs, the currents have 16 bits.
TEST(MixedPrecision, ManyIntegerNeuronsAgreeWithFp32) {
  SNN_OPEN_BACKEND(gpu, "cuda");
  if (!gpu->has_mixed_precision()) GTEST_SKIP() << "this GPU runs everything in fp32";
  Trial trial(1, true);
  trial.spec = {{.shape = {40}, .steps = 109}, {"loihi"}, {{.size = 1000}, {.size = 21}}};
  Dice dice(3);
  trial.samples.resize(40);
  for (Sample& sample : trial.samples)
    sample = {.input = dice.spikes(trial.spec.input, 40, 0.2), .label = 1};
  const Outcome expected = train_once(trial, gpu, false, 0.2);
  EXPECT_GT(std::accumulate(expected.output.begin(), expected.output.end(), 0.0), 0);
  for (const int chunk : {0, 43})
    expect_same(train_once(trial, gpu, true, 0.2, chunk), expected, 0.04);
}

// Sixteen bits move some spikes of a float model, so only the direction is the same.
TEST(MixedPrecision, KeepsTheDirectionOfSrmGradients) {
  SNN_OPEN_BACKEND(gpu, "cuda");
  if (!gpu->has_mixed_precision()) GTEST_SKIP() << "this GPU runs everything in fp32";
  for (int seed = 1; seed < 40; seed += 3) {
    const Trial trial(seed, false);
    const Outcome expected = train_once(trial, gpu, false, 0.001);
    const Outcome actual = train_once(trial, gpu, true, seed % 2 == 0 ? 0.001 : 1.0);
    for (const auto& [name, gradient] : expected.gradients) {
      if (!name.ends_with("/weight") ||
          close(gradient.values, std::vector<float>(gradient.values.size()), 0))
        continue;
      EXPECT_GT(cosine(actual.gradients.at(name).values, gradient.values), 0.97)
          << seed << " " << name;
    }
  }
}

// Several groups of blocks, a last one that is not full, and weights beyond those in registers.
// Then layers that fit in one block.
TEST(MixedPrecision, RecurrentLayersOfAnySizeAgreeWithFp32) {
  SNN_OPEN_BACKEND(gpu, "cuda");
  if (!gpu->has_mixed_precision()) GTEST_SKIP() << "this GPU runs everything in fp32";
  for (const auto& [size, batch] : {std::pair{512, 150},
                                    {299, 9},
                                    {1030, 11},
                                    {2100, 3},
                                    {36, 5},
                                    {97, 300},
                                    {128, 9},
                                    {129, 9}}) {
    SCOPED_TRACE(size);
    Trial trial(1, true);
    trial.spec = {
        {.shape = {40}, .steps = 45},
        {"cuba", {{"tau_grad", 0.03}, {"scale_grad", 3}}},
        {{.type = recurrent, .size = size, .weight_scale = 0.5, .recurrent_weight_scale = 1},
         {.size = 5}}};
    Dice dice(2);
    trial.samples.resize(batch);
    for (Sample& sample : trial.samples)
      sample = {.input = dice.spikes(trial.spec.input, 40, 0.1), .label = 1};
    trial.optimize = false;  // It then goes step by step.
    const Outcome expected = train_once(trial, gpu, false, 0.03);
    trial.optimize = true;
    EXPECT_GT(std::accumulate(expected.output.begin(), expected.output.end(), 0.0), 0);
    for (const int chunk : {0, 20})
      expect_same(train_once(trial, gpu, false, 0.03, chunk), expected, 1e-4);
    for (const double density : {0.001, 1.0}) {
      expect_same(train_once(trial, gpu, true, density), expected, 0.04);
      expect_same(train_once(trial, gpu, true, density, 20), expected, 0.04);
    }
  }
}

TEST(MixedPrecision, AdaptiveRecurrentLayersKeepTheirGradients) {
  SNN_OPEN_BACKEND(gpu, "cuda");
  if (!gpu->has_mixed_precision()) GTEST_SKIP() << "this GPU runs everything in fp32";
  for (const auto& [model, scale] : {std::pair{"se_adlif", 30}, {"radlif", 30}, {"brf", 400}}) {
    for (const int size : {36, 200}) {
      Trial trial(1, true);
      trial.spec = {{.shape = {40}, .steps = 45},
                    {model},
                    {{.type = recurrent, .size = size, .weight_scale = scale},
                     {.size = 5, .neuron = NeuronSpec{"readout"}}}};
      Dice dice(2);
      trial.samples.resize(40);
      for (Sample& sample : trial.samples)
        sample = {.input = dice.spikes(trial.spec.input, 40, 0.1), .label = 1};
      const Outcome actual = train_once(trial, gpu, true, 0.03);
      for (const auto& [name, gradient] : train_once(trial, gpu, false, 0.03).gradients) {
        if (!name.starts_with("recurrent")) continue;
        EXPECT_GT(cosine(actual.gradients.at(name).values, gradient.values), 0.9)
            << model << " " << size << " " << name;
      }
    }
  }
}

TEST(MixedPrecision, KeepsTheDirectionOfFloatCellGradients) {
  SNN_OPEN_BACKEND(gpu, "cuda");
  if (!gpu->has_mixed_precision()) GTEST_SKIP() << "this GPU runs everything in fp32";
  for (int seed = 1; seed < 40; seed += 2) {
    const Trial trial = Trial::graph(seed, false);
    const Outcome actual = train_once(trial, gpu, true, 0.03);
    for (const auto& [name, gradient] : train_once(trial, gpu, false, 0.03).gradients) {
      if (!name.ends_with("weight") ||
          close(gradient.values, std::vector<float>(gradient.values.size()), 0))
        continue;
      EXPECT_GT(cosine(actual.gradients.at(name).values, gradient.values), 0.9)
          << seed << " " << name;
    }
  }
}

SNN_ON_EACH_BACKEND(RandomNetworks);

using Playback = OnEachDevice;

TEST_P(Playback, DoesNotDependOnTheChunk) {
  const Device device(GetParam());
  for (int seed = 100; seed < 116; ++seed) {
    Trial trial(seed, seed % 2 == 0);
    if (seed % 4 == 1) trial.spec.layers.insert(trial.spec.layers.end() - 1, {.type = psp});
    const Model model{trial.spec, lower(trial.spec).initial_parameters(0)};
    const std::vector<float> whole = play(model, trial.samples, device, trial.spec.input.steps);
    for (const int chunk : {1, 7, 33}) {
      EXPECT_TRUE(close(play(model, trial.samples, device, chunk), whole, 0))
          << seed << " " << chunk;
    }
  }
}

TEST_P(Playback, OfGraphsDoesNotDependOnTheChunk) {
  const Device device(GetParam());
  for (int seed = 100; seed < 124; ++seed) {
    const Trial trial = Trial::graph(seed, seed % 2 == 0);
    const Model model{trial.spec, lower(trial.spec).initial_parameters(0)};
    const std::vector<float> whole =
        play(model, trial.samples, device, trial.spec.input.steps / 2 * 2 + 2);
    for (const int chunk : {lower(trial.spec).time_factor(), 34}) {
      EXPECT_TRUE(close(play(model, trial.samples, device, chunk), whole, 0))
          << seed << " " << chunk;
    }
  }
}

TEST_P(Playback, ADelayedEventArrivesOnTimeInAnyChunk) {
  const Model model{{{.shape = {1, 1, 1}, .steps = 10}, {}, {{.type = delay}}},
                    {{"delay1/delay", {{1}, {3}}}}};
  const Sample sample{.input = {{2000, 0}}};
  for (const int chunk : {1, 4, 10}) {
    Simulator simulator(model, Device(GetParam()), {.chunk = chunk, .record = {"delay1"}});
    std::vector<float> seen;
    while (seen.size() < 10) {
      simulator.advance({&sample, 1}, chunk);
      for (const float x : simulator.spikes("delay1", 0).values) seen.push_back(x);
    }
    seen.resize(10);
    EXPECT_THAT(seen, testing::ElementsAre(0, 0, 0, 0, 0, 1, 0, 0, 0, 0));
  }
}

TEST_P(Playback, PredictsAsTheModelDecodes) {
  // Output 0 fires first, output 1 reaches the most, and output 2 has the largest sum.
  Model model{{{.shape = {3}, .steps = 6}, {"none"}, {{.size = 3}}},
              {{"dense1/weight", {{3, 3}, {1, 0, 0, 0, 3, 0, 0, 0, 2}}}}};
  const Sample sample{.input = {{1000, 0}, {2000, 2}, {3000, 1}, {5000, 2}}};
  std::vector<int> predictions;
  for (const Decoding decoding : {Decoding::first_spike, Decoding::maximum, Decoding::sum}) {
    model.decoding = decoding;
    Simulator simulator(model, Device(GetParam()), {.chunk = 2});
    for (int chunk = 0; chunk < 3; ++chunk) simulator.advance({&sample, 1}, 2);
    predictions.push_back(simulator.prediction(0));
  }
  EXPECT_THAT(predictions, testing::ElementsAre(0, 1, 2));
}

TEST_P(Playback, RefusesWhatDoesNotFitTheModel) {
  using testing::HasSubstr;
  const Device device(GetParam());
  Model model{{{.shape = {2, 1, 1}, .steps = 5}, {}, {{.size = 1}}},
              {{"dense1/weight", {{1, 2}, {1, 1}}}}};
  EXPECT_THAT(input_error([&] { Simulator(model, device, {.record = {"out"}}); }),
              HasSubstr("are dense1"));
  Simulator simulator(model, device);
  const Sample stray{.input = {{0, 2}}};
  EXPECT_THAT(input_error([&] { simulator.advance({&stray, 1}, 5); }), HasSubstr("only 2"));
  const Sample unsorted{.input = {{9, 0}, {1, 0}}};
  EXPECT_THAT(input_error([&] { simulator.advance({&unsorted, 1}, 5); }),
              HasSubstr("order of time"));
  EXPECT_THAT(input_error([&] { simulator.advance({}, 6); }), HasSubstr("1 to 5 steps"));
  const Sample first{.input = {{1000, 0}}};
  simulator.advance({&first, 1}, 5);
  const Sample later{.input = {{8000, 0}, {6000, 0}}};
  EXPECT_THAT(input_error([&] { simulator.advance({&later, 1}, 5); }), HasSubstr("order of time"));
  model.parameters.at("dense1/weight").shape = {2, 1};
  EXPECT_THAT(input_error([&] { Simulator(model, device); }), HasSubstr("needs shape [1, 2]"));
}

SNN_ON_EACH_DEVICE(Playback);

}  // namespace
}  // namespace snn::test::agreement_test
