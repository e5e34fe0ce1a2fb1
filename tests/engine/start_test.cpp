// How a run starts, from drawn weights or from a model, and what it says of its health.
#include "snn/start.hpp"

#include <gmock/gmock.h>

#include "layers/lower.hpp"
#include "snn/trainer.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/files.hpp"
#include "train/probe.hpp"

namespace snn::test::start_test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using Start = OnEachDevice;

/// Twelve inputs, of which each class favours its own. It does not learn unless given a rate.
struct Task {
  Config config;
  Dataset data;

  explicit Task(std::vector<LayerSpec> layers, std::vector<std::string> classes = {},
                const std::string& neuron = "lif") {
    config.network = {{.shape = {12, 1, 1}, .steps = 40}, {neuron}, std::move(layers)};
    config.training = {.epochs = 1,
                       .batch = 8,
                       .precision = Precision::fp32,
                       .loss = {.true_count = 10, .false_count = 2},
                       .optimizer = {.learning_rate = 0},
                       .initial_rate = 0.05};
    data.classes = std::move(classes);
    Dice dice(5);
    for (int i = 0; i < 8; ++i) {
      Sample sample{.label = i % 2};
      for (const Spike& spike : dice.spikes(config.network.input, 12, 0.4)) {
        if (static_cast<int>(spike.index) / 6 == sample.label || dice.chance(0.4))
          sample.input.push_back(spike);
      }
      data.train.push_back(sample);
    }
  }

  [[nodiscard]] Trainer trainer(const std::string& device) const {
    return {config, data, Device(device)};
  }
};

/// Row `row` of an array that has `rows`.
std::vector<float> row_of(const Array& array, int row, int rows) {
  const Index width = std::ssize(array.values) / rows;
  return {array.values.begin() + row * width, array.values.begin() + (row + 1) * width};
}

TEST_P(Start, FittedRatesAreThoseOfAWholePass) {
  using enum LayerType;
  Task task({{.name = "a", .size = 40, .delay = DelaySpec{false, 3, {3}}, .frozen = true},
             {.type = recurrent, .size = 40},
             {.name = "b", .size = 40, .neuron = NeuronSpec{"srm"}, .frozen = true},
             {.type = sum, .from = {"a", "b"}},
             {.size = 40, .neuron = NeuronSpec{"loihi"}}});
  const Parameters whole = task.trainer(GetParam()).model().parameters;
  for (const auto& [micro_batches, recompute_steps] : {std::pair{1, 0}, {3, 0}, {2, 7}}) {
    task.config.training.micro_batches = micro_batches;
    task.config.training.recompute_steps = recompute_steps;
    Trainer trainer = task.trainer(GetParam());
    EXPECT_TRUE(trainer.model().parameters == whole) << micro_batches;
    for (const auto& [layer, rate] : trainer.run_epoch().firing_rates)
      EXPECT_NEAR(std::log(rate / 0.05), 0, 0.1) << layer;
  }
}

using Probing = OnEachBackend;

TEST_P(Probing, ReadsTheInputForTheFirstStageAlone) {
  const NetworkSpec spec{
      {.shape = {4, 1, 1}, .steps = 5}, {"lif"}, std::vector(9, LayerSpec{.size = 4})};
  Executor network(lower(spec, {.steps = 5, .training = true}), backend);
  network.allocate();
  network.load(network.initial_parameters());
  int loads = 0;
  Probe probe(network, {5, 1, 1, [](int) {}, [&](int, const Tensor&) { ++loads; }});
  for (const Layer& stage : network.graph().layers) probe.firing_rate(stage);
  EXPECT_EQ(loads, 2) << "once to measure it, and once to keep its output";
}

SNN_ON_EACH_BACKEND(Probing);

TEST_P(Start, ANormOfTheBatchRefusesMicroBatches) {
  Task task({{.size = 8, .norm = Norm::mean}, {.size = 2}});
  task.config.training.micro_batches = 2;
  EXPECT_THAT(input_error([&] { static_cast<void>(task.trainer(GetParam())); }),
              HasSubstr("needs the mean of a whole batch"));
  task.config.network.layers[0].norm = Norm::fixed_mean;
  task.trainer(GetParam()).run_epoch();

  task.config.training = {.batch = 1 << 20};
  task.config.network.input.steps = 4000;
  const auto advice = [&] {
    return input_error([&] { check_memory(task.config, Device(GetParam())); });
  };
  EXPECT_THAT(advice(), HasSubstr("micro_batches"));
  task.config.network.layers[0].norm = Norm::mean;
  EXPECT_THAT(advice(), testing::Not(HasSubstr("micro_batches")));
}

TEST_P(Start, OutputsFollowTheirClassNames) {
  const NeuronSpec varied{"lif", {{"threshold", 0.8}}, {}, {{"threshold", 1.2}}};
  const auto layers = [&](int classes) {
    return std::vector<LayerSpec>{{.size = 16},
                                  {.name = "out",
                                   .size = 2 * classes,
                                   .weight_norm = true,
                                   .neuron = varied,
                                   .delay = DelaySpec{},
                                   .bias = 0},
                                  {.type = LayerType::average, .size = classes}};
  };
  Task old(layers(3), {"clap", "wave", "zoom"});
  old.config.training.seed = 1;
  old.config.training.optimizer.learning_rate = 0.001;
  Trainer first = old.trainer(GetParam());
  first.run_epoch();
  const Model source = first.model();

  Trainer tuned = Task(layers(4), {"bow", "clap", "kick", "wave"}).trainer(GetParam());
  EXPECT_THAT(
      tuned.start_from(source),
      HasSubstr(
          "Kept: clap, wave. Starting afresh: bow, kick. The new model will not know: zoom."));
  const Parameters now = tuned.model().parameters;
  for (const char* name :
       {"out/weight", "out/gain", "out/current_bias", "out/threshold", "out/delay"}) {
    const Array& before = source.parameters.at(name);
    EXPECT_EQ(row_of(now.at(name), 1, 4), row_of(before, 0, 3)) << name;
    EXPECT_EQ(row_of(now.at(name), 3, 4), row_of(before, 1, 3)) << name;
    EXPECT_NE(row_of(now.at(name), 2, 4), row_of(before, 2, 3)) << name;
  }
}

TEST_P(Start, OutputsWithoutNamesGoByNumber) {
  const auto task = [](std::vector<std::string> classes) {
    return Task({LayerSpec{.type = LayerType::recurrent, .name = "r", .size = 2}},
                std::move(classes));
  };
  const Model source = task({}).trainer(GetParam()).model();
  Trainer tuned = task({"1", "0"}).trainer(GetParam());
  tuned.start_from(source);
  std::vector<float> swapped = source.parameters.at("r/recurrent_weight").values;
  std::ranges::reverse(swapped);
  EXPECT_EQ(tuned.model().parameters.at("r/recurrent_weight").values, swapped);
}

TEST_P(Start, OutputsThatCannotBeReorderedAreRefused) {
  const std::vector<LayerSpec> layers{{.name = "a", .size = 2},
                                      {.name = "b", .size = 2},
                                      {.type = LayerType::sum, .from = {"a", "b"}}};
  const Model source = Task(layers, {"x", "y"}).trainer(GetParam()).model();
  Task(layers, {"x", "y"}).trainer(GetParam()).start_from(source);
  EXPECT_THAT(input_error([&] { Task(layers, {"y", "x"}).trainer(GetParam()).start_from(source); }),
              HasSubstr("cannot be reordered"));
}

TEST_P(Start, WeightsForOtherNeuronsAreScaledUntilEachLayerFires) {
  const std::vector<LayerSpec> layers{{.size = 30}, {.size = 20}};
  for (const auto& [from, to] : {std::pair{"lif", "loihi"}, {"loihi", "lif"}}) {
    const Model source = Task(layers, {}, from).trainer(GetParam()).model();
    Trainer same = Task(layers, {}, from).trainer(GetParam());
    same.start_from(source);
    EXPECT_TRUE(same.model().parameters == source.parameters);

    Trainer other = Task(layers, {}, to).trainer(GetParam());
    EXPECT_THAT(other.start_from(source), HasSubstr("The weights of dense1 are scaled"));
    for (const auto& [layer, rate] : other.run_epoch().firing_rates)
      EXPECT_TRUE(rate > 0.01 && rate < 0.5) << from << " to " << to << ": " << layer << rate;
  }
  Model mute = Task(layers).trainer(GetParam()).model();
  std::ranges::fill(mute.parameters.at("dense2/weight").values, -1.0F);
  EXPECT_THAT(input_error([&] { Task(layers).trainer(GetParam()).start_from(mute); }),
              HasSubstr("\"dense2\" fires no spikes"));
}

TEST_P(Start, KeepsThePreprocessingThatTheConfigDoesNotSet) {
  Task task(std::vector{LayerSpec{.size = 2}});
  Model source = task.trainer(GetParam()).model();
  source.network.input.sum_events = true;
  source.network.input.preprocess = {.refractory_ms = 2, .downsample = {1, 4}, .flip_x = true};
  EXPECT_THAT(input_error([&] { task.trainer(GetParam()).start_from(source); }),
              HasSubstr("refractory_ms, downsample, flip_x"));

  task.config.input_keys = {"flip_x"};
  task.config.network.input.preprocess.refractory_ms = 5;
  keep_preprocessing(task.config, source);
  EXPECT_TRUE(task.config.network.input.sum_events);
  EXPECT_TRUE(task.config.network.input.preprocess ==
              (Preprocessing{.refractory_ms = 5, .downsample = {1, 4}}));
  task.trainer(GetParam()).start_from(source);
}

TEST_P(Start, DoesNotSilentlyChangeTheStep) {
  Task task(std::vector{LayerSpec{.size = 2}});
  Model source = task.trainer(GetParam()).model();
  source.network.input.dt_ms = 2;
  EXPECT_THAT(input_error([&] { task.trainer(GetParam()).start_from(source); }),
              HasSubstr("has steps of 2 ms"));
  keep_preprocessing(task.config, source);
  EXPECT_EQ(task.config.network.input.dt_ms, 2);
}

TEST_P(Start, AMostlyDeadLayerIsNamedOnce) {
  Trainer trainer = Task({LayerSpec{.size = 20}, LayerSpec{.size = 2}}).trainer(GetParam());
  Array weights{{20, 12}, std::vector<float>(240, 0.05F)};
  trainer.initialize({{"dense1/weight", weights}});
  trainer.run_epoch();
  EXPECT_THAT(trainer.warnings(), testing::Not(Contains(HasSubstr("dead"))));
  std::fill(weights.values.begin() + 24, weights.values.end(), -0.05F);
  trainer.initialize({{"dense1/weight", weights}});
  trainer.run_epoch();
  EXPECT_THAT(
      trainer.warnings(),
      Contains(HasSubstr("\"dense1\" is mostly dead: after epoch 2, 18 of its 20 neurons")));
  for (int epoch = 0; epoch < 2; ++epoch) trainer.run_epoch();
  EXPECT_THAT(trainer.warnings(), IsEmpty());
}

TEST_P(Start, ExplodingGradientsAreNamed) {
  Task task({{.type = LayerType::recurrent, .size = 30}, {.size = 2}});
  Trainer sound = task.trainer(GetParam());
  sound.run_epoch();
  EXPECT_THAT(sound.warnings(), testing::Not(Contains(HasSubstr("exploding"))));
  task.config.network.layers[0].recurrent_weight_scale = 1;
  task.config.network.neuron.values["surrogate_scale"] = 6;
  Trainer wild = task.trainer(GetParam());
  ASSERT_GT(wild.run_epoch().gradient_norms[0].value,
            1e5 * sound.history()[0].gradient_norms[0].value);
  EXPECT_THAT(wild.warnings(), Contains(HasSubstr("layer \"recurrent1\" is exploding")));
}

SNN_ON_EACH_DEVICE(Start);

}  // namespace
}  // namespace snn::test::start_test
