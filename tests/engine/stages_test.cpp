// The stages of a graph that recomputes: where they are cut, and that they change no result.
#include <gmock/gmock.h>

#include <algorithm>

#include "graph/passes.hpp"
#include "layers/lower.hpp"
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
  const std::vector<int> expected = backend->has_lanes() ? std::vector{1, 3, 5, 6} : std::vector{1};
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
  EXPECT_THAT(cuts(spec, *backend), testing::Not(testing::Contains(3)));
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

// The later passes are captured, and a stage that failed to wait would not fail alike each time.
TEST_P(Stages, GiveTheGradientsOfWholeSamplesInEveryPass) {
  const bool mixed = backend->has_mixed_precision();
  for (const int chunk : {17, 64}) {
    SCOPED_TRACE(chunk);
    Trial trial(1, true);
    trial.spec = network(chain, 150);
    trial.spec.layers[3].delay = DelaySpec{.max_ms = 25, .initial_ms = {20}};
    for (LayerSpec& layer : trial.spec.layers) layer.weight_scale = 80;
    Dice dice(chunk);
    trial.samples.assign(backend->has_lanes() ? 24 : 2, {.label = 1});
    for (Sample& sample : trial.samples)
      sample.input = dice.spikes(trial.spec.input, trial.spec.input.shape.size(), 0.1);
    const Outcome expected = train_once(trial, backend, mixed, 1);
    ASSERT_GT(std::ranges::max(expected.output), 0);

    Bench bench(trial.spec, {.chunk = chunk, .mixed = mixed}, trial.loss, trial.samples, backend);
    ASSERT_THAT(cuts(bench.network().graph()), testing::Not(IsEmpty()));
    const Outcome first{bench.run(), bench.output(), bench.gradients()};
    expect_same(first, expected, mixed ? 0.04 : 1e-4);
    for (int pass = 0; pass < 4; ++pass) {
      bench.network().launch("pass", 0, [&] { bench.enqueue(true); });
      expect_same({first.loss, bench.output(), bench.gradients()}, first, 0);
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

}  // namespace
}  // namespace snn::test::stages_test
