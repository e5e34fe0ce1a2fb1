// The stages of a graph that recomputes: where they are cut, and that they change no result.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "graph/passes.hpp"
#include "layers/lower.hpp"
#include "snn/network.hpp"
#include "tests/engine/rig.hpp"
#include "tests/engine/trial.hpp"

namespace snn::test::stages_test {
namespace {

using enum LayerType;
using testing::ElementsAre;
using testing::IsEmpty;

using Stages = OnEachBackend;

const LayerSpec pooling{.type = pool, .kernel = {2, 2}};

LayerSpec convolution(int channels) {
  return {.type = conv, .size = channels, .kernel = {3, 3}, .padding = {1, 1}, .weight_scale = 80};
}

NetworkSpec network(std::vector<LayerSpec> layers, int steps = 120) {
  return {{.shape = {2, 30, 34}, .steps = steps}, {"loihi"}, std::move(layers)};
}

const std::vector<LayerSpec> chain{pooling, convolution(16), pooling,     convolution(24),
                                   pooling, {.size = 70},    {.size = 40}};

/// The layers at which the stages after the first begin.
std::vector<int> cuts(const Graph& graph) {
  std::vector<int> layers;
  for (const Stage& stage : graph.stages) {
    if (stage.in) layers.push_back(graph.nodes[stage.first_node]->layer);
  }
  return layers;
}

std::vector<int> cuts(const NetworkSpec& spec, Backend& backend, GraphOptions options = {}) {
  options.steps = spec.input.steps;
  options.chunk = 40;
  options.batch = 8;
  options.training = true;
  Graph graph = lower(spec, options);
  compile(graph, backend);
  return cuts(graph);
}

TEST_P(Stages, BeginAfterTheLayersThatDoNotLearnAndOnAGpuAtEachStoredGradient) {
  const std::vector<int> expected =
      backend->has_queues() ? std::vector{1, 3, 5, 6} : std::vector{1};
  EXPECT_EQ(cuts(network(chain), *backend), expected);
}

TEST_P(Stages, AreNotMadeIfTheCallerCarriesTheState) {
  EXPECT_THAT(cuts(network(chain), *backend, {.carry_state = true, .callers_state = true}),
              IsEmpty());
}

TEST_P(Stages, AreNotMadeIfTheKeptSpikesWouldOutweighAChunk) {
  EXPECT_THAT(cuts(network({{.size = 2000, .frozen = true}, {.size = 40}}, 400), *backend),
              ElementsAre(1));
  EXPECT_THAT(cuts(network({{.size = 2000, .frozen = true}, {.size = 40}}, 400'000), *backend),
              IsEmpty());
}

TEST_P(Stages, DoNotPartAShortcutOrTwoRecurrentLayers) {
  NetworkSpec spec = network({pooling,
                              {.name = "a", .size = 64},
                              {.name = "b", .size = 64},
                              {.type = concat, .from = {"a", "b"}}});
  EXPECT_THAT(cuts(spec, *backend), ElementsAre(1));
  if (!backend->has_queues()) return;
  spec.layers = {pooling, {.type = recurrent, .size = 64}, {.type = recurrent, .size = 64}};
  EXPECT_THAT(cuts(spec, *backend), ElementsAre(1));
}

TEST_P(Stages, DoNotReadTheInputAgainForLayersThatDoNotLearn) {
  const NetworkSpec spec = network(chain);
  Executor executor(lower(spec, {.steps = 120, .chunk = 40, .training = true}), backend);
  executor.allocate();
  executor.load(executor.initial_parameters());
  std::vector<int> fed;
  const Executor::Feed feed = [&](const Tensor&, int first_step) { fed.push_back(first_step); };
  executor.forward(Mode::training, 0, feed);
  executor.backward(0, feed);
  backend->synchronize();
  EXPECT_THAT(fed, ElementsAre(40, 80));
}

Trial long_trial(int samples) {
  Trial trial(1, true);
  trial.spec = network(chain, 150);
  trial.spec.layers[3].delay = DelaySpec{.max_ms = 25, .initial_ms = {20}};
  for (LayerSpec& layer : trial.spec.layers) layer.weight_scale = 80;
  Dice dice(1);
  trial.samples.assign(samples, {.label = 1});
  for (Sample& sample : trial.samples)
    sample.input = dice.spikes(trial.spec.input, trial.spec.input.shape.size(), 0.1);
  return trial;
}

/// One pass over the samples from `first` on, in a circle. The third and later ones are captured.
Outcome pass(Bench& bench, int first) {
  Executor& network = bench.network();
  std::vector<int> order(network.graph().options.batch);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::rotate(order, order.begin() + first);
  network.set_order(order);
  network.launch("pass", 0, [&] { bench.enqueue(true); });
  return {bench.outcomes().front().loss, bench.output(), bench.gradients()};
}

// Each pass has other spikes than the last, so a stage that does not wait reads wrong ones.
TEST_P(Stages, ChangeNoBitOfAResult) {
  const bool gpu = backend->has_queues();
  const Trial trial = long_trial(gpu ? 24 : 2);
  for (const int chunk : {40, 64}) {
    GraphOptions options{.chunk = chunk, .mixed = backend->has_mixed_precision()};
    Bench staged(trial.spec, options, trial.loss, trial.samples, backend);
    options.stages = false;
    Bench whole(trial.spec, options, trial.loss, trial.samples, backend);
    ASSERT_THAT(cuts(staged.network().graph()), testing::SizeIs(testing::Ge(gpu ? 3 : 1)));
    ASSERT_THAT(cuts(whole.network().graph()), IsEmpty());
    for (int i = 0; i < (gpu ? 6 : 2); ++i) {
      SCOPED_TRACE(testing::Message() << "chunks of " << chunk << ", pass " << i);
      const Outcome expected = pass(whole, i);
      ASSERT_GT(std::ranges::max(expected.output), 0);
      expect_same(pass(staged, i), expected, 0);
    }
  }
}

TEST_P(Stages, ChangeNoResultOfARandomNetworkWithAFrozenStart) {
  int staged = 0;
  for (int seed = 700; seed < 730; ++seed) {
    SCOPED_TRACE(seed);
    const bool integer = seed % 2 == 0;
    Trial trial = seed % 3 == 0 ? Trial::graph(seed, integer) : Trial(seed, integer);
    trial.spec.layers.front().frozen = true;
    const int chunk = 2 * Dice(seed).between(2, 19);
    Bench bench(trial.spec, {.chunk = chunk}, trial.loss, trial.samples, backend);
    staged += cuts(bench.network().graph()).empty() ? 0 : 1;
    expect_same(train_once(trial, backend, false, 1, chunk), train_once(trial, backend, false, 1),
                1e-3, integer ? 0 : 1e-5);
  }
  EXPECT_GT(staged, 15);
}

SNN_ON_EACH_BACKEND(Stages);

TEST(StagesOfAnOwnLoop, TakePassesOfAnyLengthBackToTheInput) {
  SNN_OPEN_BACKEND(gpu, "cuda");
  const NetworkSpec spec = network({convolution(8), pooling, {.size = 70}, {.size = 40}});
  ASSERT_THAT(cuts(spec, *gpu, {.real_input = true, .input_gradient = true, .whole_input = true}),
              ElementsAre(2, 3));
  Network whole(spec, Device("cuda"), {.precision = Precision::fp32});
  Network staged(spec, Device("cuda"), {.precision = Precision::fp32, .recompute_steps = 40});
  Dice dice(3);
  for (const int length : {120, 50, 30, 120, 120, 120}) {
    SCOPED_TRACE(length);
    const Array input = random_array(dice, {length, 8, spec.input.shape.size()}, 0, 1);
    const Array d_output = random_array(dice, {length, 8, 40}, -1, 1);
    for (Network* own : {&whole, &staged}) {
      own->forward(view(input), {.input_gradient = true});
      own->backward(view(d_output));
    }
    EXPECT_EQ(staged.output(), whole.output());
    ASSERT_GT(std::ranges::max(whole.input_gradient().values), 0);
    EXPECT_TRUE(close(staged.input_gradient().values, whole.input_gradient().values, 1e-4));
    for (const auto& [name, gradient] : whole.gradients())
      EXPECT_TRUE(close(staged.gradients().at(name).values, gradient.values, 1e-4)) << name;
  }
}

}  // namespace
}  // namespace snn::test::stages_test
