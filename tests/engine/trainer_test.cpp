// Losses by hand, and whole runs on a generated task.
#include "snn/trainer.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "snn/simulator.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/files.hpp"

namespace snn::test::trainer_test {
namespace {

using testing::HasSubstr;

/// Passes its input on unchanged, through a filter whose one tap can be varied.
NetworkSpec wire(int neurons, int steps) {
  return {{.shape = {neurons, 1, 1}, .steps = steps},
          {},
          {{.type = LayerType::filter_bank, .name = "f", .size = 1, .length_ms = 1}}};
}

Parameters tap(float value) { return {{"f/kernel", {{1, 1}, {value}}}}; }

using Losses = OnEachBackend;

TEST_P(Losses, ProbSpikesIsTheCrossEntropyOfWindowedCounts) {
  const Sample sample{.input = {{0, 0}, {1000, 0}, {1000, 1}}, .label = 0};
  Bench bench(wire(2, 4), {}, {.type = LossType::prob_spikes, .start_ms = 1, .window_ms = 2},
              {sample}, backend);
  const auto loss_at = [&](float value) {
    bench.network().load(tap(value));
    return bench.run();
  };
  // The windows that end at steps 1, 2 and 3 hold (2, 1), (1, 1) and (0, 0) spikes.
  EXPECT_NEAR(loss_at(1), -(std::log(2.5 / 4) + std::log(1.5 / 3) + std::log(0.5)) / 3, 1e-6);
  const float gradient = bench.gradients().at("f/kernel").values[0];
  EXPECT_NEAR(gradient, (loss_at(1.05) - loss_at(0.95)) / 0.1, 1e-4);
}

TEST_P(Losses, NumSpikesTakesCountsOfEachOutputFromTheSample) {
  const Sample sample{.input = {{0, 0}, {2000, 0}, {5000, 1}},
                      .counts = {{0, 0, 10000, 6}, {1, 5000, 10000, 2}}};
  Bench bench(wire(2, 10), {}, {}, {sample}, backend);
  bench.network().load(tap(1));
  EXPECT_NEAR(bench.run(), (4.0 * 4 / 10 + 1.0 / 5) / 2, 1e-6);
}

TEST_P(Losses, PredictTheFirstOutputWithTheMostSpikes) {
  const Sample sample{.input = {{0, 0}, {0, 70}, {0, 40}, {1000, 40}, {2000, 70}}, .label = 0};
  Bench bench(wire(100, 3), {}, {}, {sample}, backend);
  bench.network().load(tap(1));
  bench.run();
  EXPECT_EQ(bench.outcomes()[0].prediction, 40);
}

SNN_ON_EACH_BACKEND(Losses);

/// Three classes, each firing in its own third of the inputs more than in the rest.
struct Task {
  Config config;
  Dataset data;

  explicit Task(const std::string& neuron, LossType loss = LossType::num_spikes) {
    config.network = {
        {.shape = {2, 3, 5}, .steps = 50},
        {neuron, {}},
        {{.type = LayerType::dropout, .probability = 0.1},
         {.size = 33, .weight_norm = neuron == "srm", .delay = DelaySpec{.max_ms = 5}},
         {.size = 3}}};
    config.training = {.epochs = 12,
                       .batch = 7,
                       .loss = loss == LossType::num_spikes
                                   ? LossSpec{.true_count = 10, .false_count = 3}
                                   : LossSpec{loss},
                       .optimizer = {.learning_rate = neuron == "srm" ? 0.02 : 0.5,
                                     .amsgrad = true,
                                     .clip_norm = 1e9},
                       .schedule = {.type = ScheduleType::cosine},
                       .initial_rate = 0};
    if (neuron == "loihi")
      config.network.neuron.values = {{"voltage_decay", 512}, {"surrogate_width", 4}};
    Dice dice(11);
    for (int i = 0; i < 110; ++i) {
      Sample sample{.label = i % 3};
      for (const Spike& spike : dice.spikes(config.network.input, 30, 0.25)) {
        if (static_cast<int>(spike.index) / 10 == sample.label || dice.chance(0.3))
          sample.input.push_back(spike);
      }
      auto& held_out = i < 80 ? data.validation : data.test;
      (i < 60 ? data.train : held_out).push_back(sample);
    }
  }
};

using Training = OnEachDevice;

TEST_P(Training, LearnsWithEachNeuronAndLoss) {
  for (const Task& task : {Task("srm"), Task("loihi"), Task("srm", LossType::prob_spikes)}) {
    Trainer trainer(task.config, task.data, Device(GetParam()));
    for (int epoch = 0; epoch < 12; ++epoch) trainer.run_epoch();
    const EpochResult& last = trainer.history().back();
    EXPECT_GT(last.test.accuracy, 0.85) << task.config.network.neuron.model;
    EXPECT_LT(last.train.loss, trainer.history().front().train.loss);
    ASSERT_EQ(last.firing_rates.size(), 2U);
    ASSERT_EQ(last.gradient_norms.size(), 2U);
    EXPECT_EQ(last.firing_rates[1].layer, "dense3");
    EXPECT_GT(last.gradient_norms[0].value, 0);
  }
}

// A GPU writes and lists each batch of this size beside the gradient of the one before. The updates
// are too small to change an integer weight, so every device must fire alike.
TEST_P(Training, GivesEachLargeSparseBatchItsOwnSpikes) {
  if (GetParam() == "cpu") GTEST_SKIP() << "the CPU is the reference";
  Task task("loihi");
  task.config.network.input = {.shape = {300, 1, 1}, .steps = 130};
  task.config.network.layers = {{.size = 520}, {.size = 3}};
  task.config.training = {.batch = 64,
                          .loss = task.config.training.loss,
                          .optimizer = {.type = OptimizerType::sgd, .learning_rate = 1e-20},
                          .initial_rate = 0.05};
  Dice dice(0);
  task.data = {};
  for (int i = 0; i < 400; ++i) {
    (i < 280 ? task.data.train : task.data.test)
        .push_back({.input = dice.spikes(task.config.network.input, 300, 0.01), .label = i % 3});
  }
  Trainer reference(task.config, task.data, Device("cpu"));
  const EpochResult expected = reference.run_epoch();
  ASSERT_GT(expected.firing_rates.at(1).value, 0.01);
  for (const bool streamed : {false, true}) {
    task.config.training.stream_data = streamed;
    const EpochResult result = Trainer(task.config, task.data, Device(GetParam())).run_epoch();
    for (std::size_t i = 0; i < expected.firing_rates.size(); ++i) {
      EXPECT_EQ(result.firing_rates.at(i).value, expected.firing_rates[i].value);
      EXPECT_NEAR(result.gradient_norms.at(i).value / expected.gradient_norms[i].value, 1, 0.02);
    }
    EXPECT_NEAR(result.train.loss.value_or(0) / expected.train.loss.value_or(0), 1, 1e-5);
    EXPECT_NEAR(result.test.loss.value_or(0) / expected.test.loss.value_or(0), 1, 1e-5);
  }
}

TEST_P(Training, ResumesBitForBit) {
  // On a GPU its blocks exchange numbers, through a buffer that is kept from step to step.
  Task wide("cuba_lif");
  wide.config.network.layers = {{.type = LayerType::recurrent, .size = 200}, {.size = 3}};
  wide.config.training.batch = 20;
  for (const Task& task : {Task("srm"), Task("loihi"), wide}) {
    const Device device(GetParam());
    Trainer whole(task.config, task.data, device);
    for (int epoch = 0; epoch < 3; ++epoch) whole.run_epoch();
    Trainer resumed(task.config, task.data, device);
    resumed.restore(whole.checkpoint());
    for (int epoch = 0; epoch < 3; ++epoch) {
      EpochResult a = whole.run_epoch();
      const EpochResult b = resumed.run_epoch([](std::size_t, std::size_t) {});
      a.seconds = b.seconds;
      EXPECT_TRUE(a == b);
    }
    EXPECT_TRUE(whole.checkpoint().parameters == resumed.checkpoint().parameters);
    EXPECT_TRUE(whole.checkpoint().optimizer == resumed.checkpoint().optimizer);
    EXPECT_EQ(whole.best_epoch(), resumed.best_epoch());
  }
}

TEST_P(Training, PausesAnywhereInAnEpochAndGoesOnBitForBit) {
  Task task("srm");
  task.config.training.augment = {.shift = 1, .drop = 0.1};
  task.config.training.schedule.warmup_epochs = 0.5;
  task.config.training.micro_batches = 2;
  const Device device(GetParam());
  Trainer whole(task.config, task.data, device);
  Checkpoint stored = whole.checkpoint();
  whole.run_epoch();
  EpochResult expected = whole.run_epoch();
  int pauses = 0;
  while (stored.history.size() < 2) {
    Trainer part(task.config, task.data, device);
    part.restore(stored);
    pauses += part.run_until([](std::size_t, std::size_t) { return true; }) ? 0 : 1;
    stored = part.checkpoint();
  }
  EXPECT_EQ(pauses, 2 * (9 + 3 + 5 - 1)) << "before every batch of every split";
  expected.seconds = stored.history[1].seconds;
  EXPECT_TRUE(stored.history[1] == expected);
  EXPECT_TRUE(stored.parameters == whole.checkpoint().parameters);
  EXPECT_TRUE(stored.optimizer == whole.checkpoint().optimizer);

  whole.run_until([](std::size_t, std::size_t) { return true; });
  task.data.train.pop_back();
  EXPECT_THAT(
      input_error([&] { Trainer(task.config, task.data, device).restore(whole.checkpoint()); }),
      HasSubstr("60, 20, 30 training, validation and test samples, but the data has 59"));
}

TEST_P(Training, MicroBatchesAddUpToTheWholeBatch) {
  Task task("srm");
  // Without learning, the momentum is a sum of every step's gradient.
  task.config.training.optimizer = {
      .type = OptimizerType::sgd, .learning_rate = 0, .momentum = 0.9};
  task.config.training.precision = Precision::fp32;
  task.config.training.augment = {.shift = 1, .drop = 0.1};
  task.config.training.initial_rate = 0.05;
  const auto run = [&](int micro_batches, int recompute_steps) {
    task.config.training.micro_batches = micro_batches;
    task.config.training.recompute_steps = recompute_steps;
    task.config.training.stream_data = micro_batches == 2;
    Trainer trainer(task.config, task.data, Device(GetParam()));
    trainer.run_epoch();
    return trainer.checkpoint();
  };
  const Checkpoint whole = run(1, 0);
  for (const auto& [parts, chunk] : {std::pair{2, 0}, {3, 16}, {5, 0}, {99, 0}}) {
    const Checkpoint split = run(parts, chunk);
    EXPECT_EQ(split.step, whole.step);
    EXPECT_TRUE(split.parameters == whole.parameters) << parts;
    EXPECT_TRUE(split.history[0].train == whole.history[0].train) << parts;
    EXPECT_TRUE(split.history[0].test == whole.history[0].test) << parts;
    for (const auto& [name, sum] : whole.optimizer.at("first"))
      EXPECT_TRUE(close(split.optimizer.at("first").at(name).values, sum.values, 1e-5)) << name;
  }
}

TEST_P(Training, NamesTheLayerWhereNumbersFirstAreNotFinite) {
  const auto error_of = [&](const std::string& model, const std::string& layer) -> std::string {
    Task task("srm");
    task.config.network = {
        task.config.network.input, {model}, {{.size = 9}, {.size = 9}, {.size = 3}}};
    task.config.training.initial_rate = 0.1;
    task.config.training.optimizer = {};
    Trainer trainer(task.config, task.data, Device(GetParam()));
    trainer.run_epoch();
    Checkpoint spoilt = trainer.checkpoint();
    // The root of these makes the weights NaN in step 10.
    std::ranges::fill(spoilt.optimizer.at("second").at(layer + "/weight").values, -1e30F);
    trainer.restore(spoilt);
    try {
      trainer.run_epoch();
      static_cast<void>(trainer.checkpoint());
    } catch (const DivergenceError& error) {
      return error.what();
    }
    return "no error";
  };
  for (const std::string model : {"srm", "lif"}) {
    // No gradient passes through the first layer's weights.
    EXPECT_THAT(error_of(model, "dense1"), HasSubstr("of layer \"dense1\" is not finite"));
    EXPECT_THAT(error_of(model, "dense2"), HasSubstr("epoch 2, step 11: the gradient of layer"));
  }
}

TEST_P(Training, StreamingAndRecomputationChangeNothing) {
  Task task("loihi");
  task.config.training.precision = Precision::fp32;
  const auto run = [&](bool stream, int recompute_steps) {
    task.config.training.stream_data = stream;
    task.config.training.recompute_steps = recompute_steps;
    Trainer trainer(task.config, task.data, Device(GetParam()));
    trainer.run_epoch();
    EpochResult result = trainer.run_epoch();
    result.seconds = 0;
    return result;
  };
  EXPECT_TRUE(run(true, 0) == run(false, 0));
  EXPECT_TRUE(run(true, 16) == run(false, 16));
  task.config.training.optimizer.learning_rate =
      0;  // Chunks round the sums of gradients differently.
  const EpochResult whole = run(false, 0);
  const EpochResult chunked = run(false, 16);
  EXPECT_TRUE(chunked.train == whole.train && chunked.test == whole.test);
  EXPECT_TRUE(chunked.firing_rates == whole.firing_rates);
}

TEST_P(Training, ScoresAndRatesEqualThoseOfPlayback) {
  Task task("loihi");
  task.config.network.layers.erase(task.config.network.layers.begin());
  task.config.training.optimizer.learning_rate = 0;
  const Device device(GetParam());
  Trainer trainer(task.config, task.data, device);
  const EpochResult result = trainer.run_epoch();

  Simulator simulator({task.config.network, trainer.checkpoint().parameters}, device,
                      {.batch = 60, .record = {"dense1"}});
  simulator.advance(task.data.train, 50);
  double right = 0;
  double spikes = 0;
  for (int i = 0; i < 60; ++i) {
    right += simulator.prediction(i) == task.data.train[i].label ? 1 : 0;
    for (const float x : simulator.spikes("dense1", i).values) spikes += x;
  }
  EXPECT_EQ(result.train.accuracy, right / 60);
  EXPECT_DOUBLE_EQ(result.firing_rates[0].value, spikes / (60 * 50 * 33));
}

TEST_P(Training, LeavesAFrozenLayerAsItIs) {
  for (const int frozen : {1, 2}) {
    Task task("srm");
    task.config.network.layers[frozen].frozen = true;
    task.config.training.optimizer.weight_decay = 0.1;
    task.config.training.recompute_steps = 20 * (frozen - 1);
    Trainer trainer(task.config, task.data, Device(GetParam()));
    const Parameters before = trainer.checkpoint().parameters;
    EXPECT_EQ(trainer.run_epoch().gradient_norms.size(), 1U);
    const Parameters after = trainer.checkpoint().parameters;
    for (const auto& [name, array] : before) {
      EXPECT_EQ(array == after.at(name), name.starts_with(layer_name(task.config.network, frozen)))
          << name;
    }
  }
}

TEST_P(Training, EmptyBatchSlotsOfTheLastBatchChangeNothing) {
  Task task("srm");
  task.data.train.resize(3);
  task.config.training.optimizer = {.type = OptimizerType::sgd, .learning_rate = 0.001};
  const auto weights_with = [&](int batch) {
    task.config.training.batch = batch;
    Trainer trainer(task.config, task.data, Device(GetParam()));
    trainer.run_epoch();
    return trainer.checkpoint().parameters.at("dense2/weight").values;
  };
  EXPECT_TRUE(close(weights_with(8), weights_with(3), 1e-5));
}

/// Cells of every kind that keeps something of its own, behind augmentation.
Task cell_task() {
  Task task("lif", LossType::cross_entropy);
  task.config.network.neuron = {
      "cuba_lif", {{"tau_voltage_ms", 3}}, {{"learn_decays", "true"}}, {{"tau_voltage_ms", 9}}};
  task.config.network.layers = {
      {.size = 20, .weight_bits = 3, .synaptic_delay = SynapticDelaySpec{.max_ms = 4}},
      {.type = LayerType::recurrent, .size = 20, .norm = Norm::mean},
      {.size = 3, .neuron = NeuronSpec{"readout"}}};
  TrainingSpec& training = task.config.training;

  training.optimizer.learning_rate = 0.003;
  training.loss.logit_scale = 3;
  training.initial_rate = 0.05;
  training.augment = {.jitter_ms = 1, .drop = 0.1};
  return task;
}

/// On a GPU it takes the fused scans and cuDNN.
Task deep_task() {
  using enum LayerType;
  Task task("plif", LossType::cross_entropy);
  NetworkSpec& network = task.config.network;
  network.input.steps = 12;
  const LayerSpec wide{
      .type = conv, .size = 64, .kernel = {3, 3}, .padding = {1, 1}, .norm = Norm::batch};
  network.layers = {wide,
                    wide,
                    {.type = sew, .from = {"conv2", "conv1"}},
                    {.type = dropout, .probability = 0.1, .each_step = true},
                    {.size = 3, .neuron = NeuronSpec{"none"}}};
  task.config.training.optimizer.learning_rate = 0.005;
  return task;
}

void expect_to_learn_resume_and_play_back(const Task& task, const Device& device) {
  Trainer trainer(task.config, task.data, device);
  for (int epoch = 0; epoch < 6; ++epoch) trainer.run_epoch();
  Trainer resumed(task.config, task.data, device);
  resumed.restore(trainer.checkpoint());
  for (int epoch = 6; epoch < 12; ++epoch)
    EXPECT_EQ(trainer.run_epoch().train, resumed.run_epoch().train);
  EXPECT_EQ(trainer.checkpoint().parameters, resumed.checkpoint().parameters);
  EXPECT_GT(trainer.history().back().test.accuracy, 0.85);

  Simulator simulator({task.config.network, trainer.checkpoint().parameters}, device,
                      {.batch = 30});
  simulator.advance(task.data.test, task.config.network.input.steps);
  int right = 0;
  for (int i = 0; i < 30; ++i) right += simulator.prediction(i) == task.data.test[i].label ? 1 : 0;
  EXPECT_NEAR(right, 30 * *trainer.history().back().test.accuracy, 1.01);
}

TEST_P(Training, CellsLearnResumeAndPlayBackAsTheyWereScored) {
  expect_to_learn_resume_and_play_back(cell_task(), Device(GetParam()));
}

TEST_P(Training, ADeepNetworkLearnsResumesAndPlaysBackAsItWasScored) {
  expect_to_learn_resume_and_play_back(deep_task(), Device(GetParam()));
}

TEST_P(Training, StartsEachLayerNearTheInitialRate) {
  for (const char* model : {"srm", "loihi", "lif", "cuba", "rf_iz"}) {
    Task task(model);
    task.config.network.layers = {{.type = LayerType::conv, .size = 8, .kernel = {2, 2}},
                                  {.size = 50, .weight_norm = true},
                                  {.size = 9, .weight_scale = 0}};
    task.config.training.batch = 60;
    task.config.training.initial_rate = 0.03;
    task.config.training.recompute_steps = 20;
    const std::vector<LayerValue> rates =
        Trainer(task.config, task.data, Device(GetParam())).run_epoch().firing_rates;
    EXPECT_NEAR(rates[0].value, 0.03, 0.006) << model;
    EXPECT_NEAR(rates[1].value, 0.03, 0.006) << model;
    EXPECT_EQ(rates[2].value, 0) << model;
  }
}

TEST_P(Training, ThePenaltyPullsAHiddenRateToItsTarget) {
  for (const char* model : {"srm", "lif"}) {
    for (const double target : {0.01, 0.15}) {
      Task task(model);
      task.config.training.initial_rate = 0.05;
      task.config.training.rate_penalty = {1e5, target};
      task.config.training.optimizer.learning_rate =
          task.config.network.neuron.model == "srm" ? 0.1 : 0.005;
      Trainer trainer(task.config, task.data, Device(GetParam()));
      for (int epoch = 0; epoch < 12; ++epoch) trainer.run_epoch();
      EXPECT_NEAR(trainer.history().back().firing_rates[0].value, target, 0.3 * target) << model;
    }
  }
}

TEST_P(Training, TheNormIgnoresEmptyBatchSlots) {
  Task task = cell_task();
  task.config.training.initial_rate = 0;
  task.config.training.precision = Precision::fp32;
  const auto mean_after_a_step = [&](int batch) {
    task.config.training.batch = batch;
    Trainer trainer(task.config, task.data, Device(GetParam()));
    trainer.run_epoch();
    return trainer.checkpoint().parameters.at("recurrent2/mean").values;
  };
  EXPECT_TRUE(close(mean_after_a_step(90), mean_after_a_step(60), 1e-5));
  EXPECT_NE(mean_after_a_step(60)[0], 0);
}

TEST_P(Training, RefusesWhatCannotBeLearned) {
  const auto error = [&](const auto& change) {
    Task task("srm");
    change(task);
    return input_error([&] { Trainer(task.config, task.data, Device(GetParam())); });
  };
  EXPECT_THAT(error([](Task& t) { t.data.test[0].label = 3; }), HasSubstr("from 0 to 2"));
  EXPECT_THAT(error([](Task& t) { t.config.training.loss = {LossType::spike_time}; }),
              HasSubstr("no target"));
  EXPECT_THAT(
      error([](Task& t) { t.data.train[0].counts = {{1, 0, 9000, 2}, {1, 9000, 20000, 0}}; }),
      HasSubstr("one count"));
  EXPECT_THAT(error([](Task& t) { t.config.training.loss.start_ms = 50; }), HasSubstr("no time"));
  EXPECT_THAT(error([](Task& t) { t.config.network.layers.resize(1); }),
              HasSubstr("nothing to learn"));
}

SNN_ON_EACH_DEVICE(Training);

TEST(BestEpoch, IgnoresTheTestSet) {
  const Task task("srm");
  Trainer trainer(task.config, task.data, Device("cpu"));
  Checkpoint checkpoint = trainer.checkpoint();
  checkpoint.history = {{.epoch = 1, .train = {3, 0.5}, .validation = {2, 0.8}, .test = {1, 1}},
                        {.epoch = 2, .train = {2, 0.5}, .validation = {3, 0.9}, .test = {9, 0}},
                        {.epoch = 3, .train = {1, 0.5}, .validation = {4, 0.9}, .test = {9, 0}}};
  trainer.restore(checkpoint);
  EXPECT_EQ(trainer.best_epoch(), 2);
  for (EpochResult& result : checkpoint.history) result.validation = {};
  trainer.restore(checkpoint);
  EXPECT_EQ(trainer.best_epoch(), 3);
}

TEST(Devices, BadRequestsAreRefused) {
  for (const char* request : {"gpu", "cuda:", "cuda:-1", "cuda:1x"}) {
    EXPECT_THAT(input_error([&] { Device{request}; }), HasSubstr("auto, cpu, cuda or cuda:N"));
  }
  EXPECT_THROW(Device("cuda:999"), DeviceError);
}

}  // namespace
}  // namespace snn::test::trainer_test
