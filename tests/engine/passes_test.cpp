// The passes over a graph, against the graph without them.
#include <gmock/gmock.h>

#include <algorithm>

#include "graph/nodes/fused_responses.hpp"
#include "graph/passes.hpp"
#include "layers/lower.hpp"
#include "tests/engine/trial.hpp"

namespace snn::test::passes_test {
namespace {

using Passes = OnEachBackend;

TEST_P(Passes, ChangeNoResultOfARandomNetwork) {
  int active = 0;
  for (int seed = 500; seed < 540; ++seed) {
    SCOPED_TRACE(seed);
    const bool integer = seed % 2 == 0;
    Trial trial = seed % 3 == 0 ? Trial(seed, integer) : Trial::graph(seed, integer);
    const bool mixed = integer && backend->has_mixed_precision();
    const int chunk = seed % 5 == 0 ? 10 : 0;
    const Outcome optimized = train_once(trial, backend, mixed, 1, chunk);
    trial.optimize = false;
    expect_same(optimized, train_once(trial, backend, mixed, 1, chunk), mixed ? 0.06 : 1e-4);
    active += std::ranges::any_of(optimized.output, [](float x) { return x != 0; }) ? 1 : 0;
  }
  EXPECT_GT(active, 25);
}

TEST_P(Passes, FuseOnlyWhenAskedTo) {
  const NetworkSpec spec{{.shape = {2, 8, 8}, .steps = 10},
                         {"lif"},
                         {{.type = LayerType::conv, .size = 8},
                          {.type = LayerType::pool, .kernel = {2, 2}},
                          {.size = 40}}};
  for (const bool optimize : {false, true}) {
    Graph graph = lower(spec, {.steps = 10, .training = true, .optimize = optimize});
    compile(graph, *backend);
    const auto fused = std::ranges::count_if(
        graph.values(), [](const Value& value) { return value.fused_backward.has_value(); });
    EXPECT_EQ(fused, optimize ? 1 : 0);
  }
}

TEST_P(Passes, FuseLateSpikesInChunksUnlessTheCallerCarriesTheState) {
  const NetworkSpec spec{{.shape = {2, 6, 6}, .steps = 10},
                         {"loihi"},
                         {{.type = LayerType::conv, .size = 8, .kernel = {3, 3}},
                          {.type = LayerType::pool, .kernel = {2, 2}}}};
  for (const bool callers_state : {false, true}) {
    Graph graph = lower(spec, {.steps = 10,
                               .chunk = 4,
                               .training = true,
                               .carry_state = true,
                               .callers_state = callers_state});
    compile(graph, *backend);
    const auto fused = std::ranges::count_if(
        graph.values(), [](const Value& value) { return value.fused_backward.has_value(); });
    EXPECT_EQ(fused, callers_state ? 0 : 1);
  }
}

LayerSpec convolution(int channels, int kernel, int stride = 1) {
  return {.type = LayerType::conv,
          .size = channels,
          .kernel = {kernel, kernel},
          .stride = Extent{1, stride},
          .padding = {kernel / 2, kernel / 3}};
}

/// Convolutions with patches of 1 to 9 words, channels that fill no tile, and every kind of reader.
std::vector<std::vector<LayerSpec>> convolutional_networks() {
  const LayerSpec pool{.type = LayerType::pool, .kernel = {2, 2}};
  LayerSpec frozen = convolution(16, 3);
  frozen.frozen = true;
  LayerSpec dilated = convolution(18, 3);
  dilated.dilation = {2, 2};
  LayerSpec transposed = convolution(8, 2, 2);
  transposed.type = LayerType::conv_transpose;
  return {
      {convolution(16, 5), pool, convolution(32, 3), pool, convolution(64, 3)},
      {convolution(12, 3), pool, convolution(40, 3)},
      {convolution(24, 5, 2), convolution(22, 3), {.size = 70}},
      {convolution(8, 1), {.type = LayerType::dropout, .probability = 0.5}, frozen, dilated},
      {transposed, convolution(6, 3), pool},
      // Large pools, whose rows end within a word and whose windows cross the edge.
      {convolution(40, 3), {.type = LayerType::pool, .kernel = {3, 1}}, convolution(56, 1), pool}};
}

/// Each `count` gives another shape, length and batch.
Trial convolutional_trial(const std::vector<LayerSpec>& layers, bool integer, int count) {
  Trial trial(1, integer);
  trial.spec = {{.shape = {2 + count / 2 % 2, 17, 19}, .steps = 91 + 7 * count},
                {integer ? "loihi" : "srm"},
                layers};
  for (LayerSpec& layer : trial.spec.layers) layer.weight_scale = integer ? 80 : 12;
  trial.spec.layers.push_back({.size = 7});
  trial.rate_weight = count % 3 == 0 ? 100 : 0;
  Dice dice(count + 1);
  trial.samples.assign(count == 2 ? 75 : 11, {.label = 1});
  for (Sample& sample : trial.samples)
    sample.input = dice.spikes(trial.spec.input, trial.spec.input.shape.size(), 0.1);
  return trial;
}

void expect_alike(const Outcome& actual, const Outcome& expected) {
  EXPECT_NEAR(actual.loss, expected.loss, 0.02 * expected.loss);
  for (const auto& [name, gradient] : expected.gradients) {
    if (std::ranges::max(gradient.values) == 0) continue;
    EXPECT_GT(cosine(actual.gradients.at(name).values, gradient.values), 0.995) << name;
  }
}

// Integer neurons must fire alike. The sums of srm are taken in another order, which moves a spike
// now and then.
TEST(MixedPrecision, ConvolutionsWithinScansAgreeWithSeparateOnes) {
  SNN_OPEN_BACKEND(gpu, "cuda");
  if (!gpu->has_mixed_precision()) GTEST_SKIP() << "this GPU runs everything in fp32";
  int count = 0;
  int active = 0;
  for (const std::vector<LayerSpec>& layers : convolutional_networks()) {
    for (const bool integer : {true, false}) {
      SCOPED_TRACE(testing::Message() << "network " << count / 2 << ", integer " << integer);
      Trial trial = convolutional_trial(layers, integer, count++);
      Graph graph = lower(trial.spec, {.steps = 91, .batch = 11, .training = true, .mixed = true});
      compile(graph, *gpu);
      EXPECT_NE(graph.find<FusedResponses>(), nullptr);
      const Outcome fused = train_once(trial, gpu, true, 1);
      const Outcome in_chunks = train_once(trial, gpu, true, 1, count % 4 < 2 ? 32 : 37);
      trial.optimize = false;
      const Outcome expected = train_once(trial, gpu, true, 1);
      active += std::ranges::max(expected.output) > 0 ? 1 : 0;
      for (const Outcome& outcome : {fused, in_chunks}) {
        if (integer) expect_same(outcome, expected, 0.03);
        expect_alike(outcome, expected);
      }
    }
  }
  EXPECT_GE(active, 7);
}

TEST(MixedPrecision, ScansWithConvolutionsDoNotTakeTheCallersState) {
  SNN_OPEN_BACKEND(gpu, "cuda");
  if (!gpu->has_mixed_precision()) GTEST_SKIP() << "this GPU runs everything in fp32";
  const Trial trial = convolutional_trial(convolutional_networks().front(), false, 0);
  for (const bool callers : {false, true}) {
    GraphOptions options{.steps = 91, .batch = 11, .training = true, .mixed = true};
    options.chunk = 32;
    options.carry_state = true;
    options.callers_state = callers;
    Graph graph = lower(trial.spec, options);
    compile(graph, *gpu);
    EXPECT_EQ(graph.find<FusedResponses>() == nullptr, callers);
  }
}

TEST(MixedPrecision, SpikesThatAreKeptAsNumbersGiveTheSameGradients) {
  SNN_OPEN_BACKEND(gpu, "cuda");
  if (!gpu->has_mixed_precision()) GTEST_SKIP() << "this GPU runs everything in fp32";
  Trial trial(1, false);
  trial.spec = {{.shape = {2, 32, 34}, .steps = 20},
                {"lif"},
                {convolution(64, 3), convolution(64, 3), {.size = 7}}};
  for (LayerSpec& layer : trial.spec.layers) layer.weight_scale = 3;
  Dice dice(1);
  trial.samples.assign(32, {.label = 1});
  for (Sample& sample : trial.samples)
    sample.input = dice.spikes(trial.spec.input, trial.spec.input.shape.size(), 0.1);
  const Outcome kept = train_once(trial, gpu, true, 1);
  for (const auto& [name, gradient] : train_once(trial, gpu, false, 1).gradients)
    EXPECT_GT(cosine(kept.gradients.at(name).values, gradient.values), 0.99) << name;
}

NetworkSpec deep(int layers) {
  return {{.shape = {64}, .steps = 32},
          {"lif"},
          std::vector(layers, LayerSpec{.size = 64, .weight_scale = 5})};
}

TEST_P(Passes, ShareTheGradientBuffersOfADeepNetwork) {
  const auto gradient_bytes = [&](int layers) {
    Graph graph = lower(deep(layers), {.steps = 32, .batch = 8, .training = true});
    const MemoryPlan plan = compile(graph, *backend);
    // The most that the gradients of the values hold at one time.
    std::size_t peak = 0;
    for (int time = 0; time <= 2 * std::ssize(graph.nodes) + 1; ++time) {
      std::size_t live = 0;
      for (const Value& value : graph.values()) {
        const MemoryPlan::Use& use = plan[value.gradient];
        live += use.first <= time && time <= use.last ? use.bytes : 0;
      }
      peak = max(peak, live);
    }
    return peak;
  };
  EXPECT_GT(gradient_bytes(8), 0U);
  EXPECT_EQ(gradient_bytes(32), gradient_bytes(8));
}

// A buffer that is used again too early would change a weight's gradient on a GPU.
TEST_P(Passes, LeaveTheGradientsOfADeepNetworkAsTheyAre) {
  Trial trial(1, false);
  trial.spec = deep(12);
  trial.loss = {.type = LossType::spike_rate};
  Dice dice(3);
  trial.samples.assign(64, {.label = 1});
  for (Sample& sample : trial.samples) sample.input = dice.spikes(trial.spec.input, 64, 0.3);
  const Outcome shared = train_once(trial, backend, false, 1);
  trial.optimize = false;
  expect_same(shared, train_once(trial, backend, false, 1), 0);
  EXPECT_GT(std::ranges::max(shared.gradients.at("dense1/weight").values), 0);
}

SNN_ON_EACH_BACKEND(Passes);

}  // namespace
}  // namespace snn::test::passes_test
