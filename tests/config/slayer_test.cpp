// SLAYER's dialect.
#include "tests/config/support.hpp"

namespace snn::test::slayer_test {
namespace {

namespace fs = std::filesystem;
using SlayerDialect = ConfigTest;

TEST_F(SlayerDialect, MeansWhatItsTranslationMeans) {
  const Config slayer = load(R"(
simulation: {Ts: 0.1, tSample: 50, nSample: 12}
neuron: {type: LOIHI, vThMant: 60, vDecay: 256}
layer:
  - {dim: 34x30x2}
  - {dim: 4a}
  - {dim: 16c5z, wScale: 10, delay: true, maxDelay: 30}
  - {dim: 8c3, stride: 2, padding: 0, dilation: 2, groups: 4, neuron: {type: SRMALPHA, theta: 3}}
  - {dim: 100, delay: True, neuron: {iDecay: 512}}
  - {dim: 10avg}
training:
  error:
    type: ProbSpikes
    probSlidingWin: 5
    tgtSpikeRegion: {start: 10, stop: 40}
    tgtSpikeCount: {True: 30, false: 3}
  path: {in: events/, train: /lists/a.txt, test: /lists/b.txt, out: runs/}
)");
  expect_same(slayer, load(R"(
input: {shape: [2, 30, 34], dt_ms: 0.1, steps: 500, binning: round}
neuron: {model: loihi, threshold: 60, voltage_decay: 256}
layers:
  - {type: pool, kernel: 4}
  - {type: conv, channels: 16, kernel: 5, padding: 2, weight_scale: 10, delay: {max_ms: 30}}
  - {type: conv, channels: 8, kernel: 3, stride: 2, dilation: 2, groups: 4,
     neuron: {model: srm, threshold: 3}}
  - {type: dense, size: 100, delay: true, neuron: {current_decay: 512}}
  - {type: average, size: 10}
data: {path: events, train: /lists/a.txt, test: /lists/b.txt}
training:
  batch: 12
  initial_rate: 0
  gradient_kernel: exact
  loss: {type: prob_spikes, window_ms: 5, start_ms: 10, stop_ms: 40}
  optimizer: {type: nadam, learning_rate: 0.01, amsgrad: true}
out: runs
)"));
  expect_round_trip(slayer);
  const LossSpec counts =
      load(smallest_slayer, {"training.error.tgtSpikeCount={True: 30, false: 3}"}).training.loss;
  EXPECT_EQ(std::pair(counts.true_count, counts.false_count), std::pair(30.0, 3.0));
}

TEST_F(SlayerDialect, SrmTrainsWithAdamAndAmsgrad) {
  const TrainingSpec training = load(smallest_slayer).training;
  EXPECT_EQ(training.optimizer.type, OptimizerType::adam);
  EXPECT_TRUE(training.optimizer.amsgrad);
  EXPECT_EQ(training.batch, 8);
}

TEST_F(SlayerDialect, TheNextLayerDecidesWhatAPlainInputSizeMeans) {
  const auto network = [&](const char* layers) { return load(smallest_slayer, {layers}).network; };
  EXPECT_TRUE(network("layer=[{dim: 64}, {dim: 5}]").input.shape == (Shape{64, 1, 1}));
  EXPECT_TRUE(network("layer=[{dim: 64x3}, {dim: 5}]").input.shape == (Shape{1, 3, 64}));
  EXPECT_TRUE(network("layer=[{dim: 64}, {dim: 2a}]").input.shape == (Shape{1, 1, 64}));
  const NetworkSpec conv = network("layer=[{dim: 64}, {dim: 4c5}]");
  EXPECT_TRUE(conv.input.shape == (Shape{1, 1, 64}));
  EXPECT_TRUE(conv.layers.at(0).kernel == (Extent{1, 5}));
  EXPECT_TRUE(conv.layers.at(0).padding == (Extent{0, 2}));
}

TEST_F(SlayerDialect, ListsFollowTheDataFolderByFileName) {
  const char* const paths = "training.path={in: small/, train: lists/a.txt}";
  EXPECT_EQ(load(smallest_slayer, {paths}).data.train.source, folder() / "lists/a.txt");
  const DataSpec moved = load(smallest_slayer, {paths}, folder() / "other").data;
  EXPECT_EQ(moved.path, folder() / "other");
  EXPECT_EQ(moved.train.source, folder() / "other/a.txt");
  EXPECT_TRUE(moved.test.source.empty());
}

TEST_F(SlayerDialect, SpikeTimeWithoutListsUsesOnePairOfFiles) {
  const DataSpec data = load(smallest_slayer, {"training.error.type=SpikeTime"}).data;
  EXPECT_EQ(data.path, folder());
  ASSERT_EQ(data.train.samples.size(), 1U);
  EXPECT_EQ(data.train.samples[0].input, "input.bs1");
  EXPECT_EQ(data.train.samples[0].target, "output.bs1");
}

TEST_F(SlayerDialect, TakesRanviersTrainingKeys) {
  const Config config =
      load(smallest_slayer, {"simulation.nSample=4", "training.batch=32", "training.epochs=2",
                             "training.optimizer.learning_rate=0.5", "training.schedule.type=step",
                             "training.validation_fraction=0.1"});
  EXPECT_EQ(config.training.batch, 32);
  EXPECT_EQ(config.training.epochs, 2);
  EXPECT_EQ(config.training.optimizer.learning_rate, 0.5);
  EXPECT_TRUE(config.training.optimizer.amsgrad);
  EXPECT_EQ(config.training.schedule.type, ScheduleType::step);
  EXPECT_EQ(config.data.validation_fraction, 0.1);
}

fs::path shipped(const char* name) { return source_dir() / "configs" / name; }
fs::path original(const char* name) { return data_dir() / "slayer/configs" / name; }

TEST(SlayerFiles, NmnistIsTheShippedRecipe) {
  SNN_REQUIRE_DATA("slayer/configs");
  const fs::path data = data_dir() / "nmnist-small";
  for (const char* name : {"nmnist_srm.yaml", "nmnist_loihi.yaml"}) {
    const Config slayer = load_config(
        original(name), {.set = {"layer=[{dim: 34x34x2}, {dim: 512}, {dim: 10}]"}, .data = data});
    Config ours = load_config(shipped(name), {.set = {"training.loss.stop_ms=300"}, .data = data});
    ours.data.train.source = ours.data.path / ours.data.train.source;
    ours.data.test.source = ours.data.path / ours.data.test.source;
    expect_same(slayer, ours);
    expect_round_trip(slayer);
  }
}

TEST(SlayerFiles, OxfordIsTheShippedRecipe) {
  SNN_REQUIRE_DATA("slayer/configs");
  const ConfigOverrides overrides{.set = {"training.epochs=10000", "training.batch=1"},
                                  .data = data_dir() / "oxford"};
  for (const char* name : {"oxford_srm.yaml", "oxford_loihi.yaml"}) {
    expect_same(load_config(original(name), overrides),
                load_config(shipped(name), {.data = overrides.data}));
  }
}

TEST(SlayerFiles, ChipTestHasTenthsOfAMillisecond) {
  SNN_REQUIRE_DATA("slayer/configs");
  const Config config = load_config(original("chip_test.yaml"));
  EXPECT_TRUE(config.network.input == (InputSpec{{250, 1, 1}, 0.1, 500, Binning::round}));
  EXPECT_EQ(config.network.layers.size(), 2U);
  expect_round_trip(config);
}

}  // namespace
}  // namespace snn::test::slayer_test
