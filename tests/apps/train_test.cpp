#include <algorithm>
#include <cmath>

#include "snn/checkpoint.hpp"
#include "tests/apps/process.hpp"
#include "tests/apps/runs.hpp"

namespace snn::test::train_test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using testing::UnorderedElementsAre;

std::vector<std::string> keys(const Json& object) {
  std::vector<std::string> names;
  for (const auto& item : object.items()) names.push_back(item.key());
  return names;
}

using Train = ProgramTest;

TEST_F(Train, PrintsEachEpochAsJsonAndWritesFourFiles) {
  const Outcome outcome = train({"--json"});
  ASSERT_THAT(outcome, exits(0));
  const std::vector<Json> lines = outcome.json();
  ASSERT_EQ(lines.size(), 3);
  EXPECT_THAT(
      keys(lines[0]),
      UnorderedElementsAre("epoch", "train_loss", "train_accuracy", "test_loss", "test_accuracy",
                           "seconds", "validation_loss", "validation_accuracy", "learning_rate",
                           "firing_rates", "gradient_norms"));
  EXPECT_EQ(lines[0]["epoch"], 1);
  EXPECT_TRUE(lines[0]["validation_loss"].is_null());
  EXPECT_GT(lines[0]["firing_rates"]["hidden"], 0);
  EXPECT_GT(lines[0]["gradient_norms"]["output"], 0);
  EXPECT_EQ(outcome.err.find('\r'), std::string::npos) << "a bar, but no terminal";

  EXPECT_EQ(std::distance(fs::directory_iterator(at("runs/tiny")), fs::directory_iterator()), 6);
  const Checkpoint last = load_checkpoint(at("runs/tiny/last.h5"));
  EXPECT_EQ(lines[2]["train_loss"], last.history.at(2).train.loss.value());
  Config written = load_config(at("runs/tiny/config.yaml"));
  written.out.clear();
  EXPECT_EQ(to_yaml(written), to_yaml(last.config));
  EXPECT_THAT(read_file(at("runs/tiny/metrics.csv")),
              AllOf(StartsWith("epoch,train_loss,train_accuracy,test_loss,test_accuracy,seconds,"),
                    HasSubstr(",firing_rate/hidden,"), HasSubstr("\n3,")));
}

TEST_F(Train, ManyShortEpochsPrintLittleAndKeepTheBest) {
  const Outcome outcome = train({"--epochs", "300", "--set", "data.generate.train_samples=2",
                                 "--set", "data.generate.test_samples=0"});
  ASSERT_THAT(outcome, exits(0));
  EXPECT_LT(std::ranges::count(outcome.out, '\n'), 100);
  EXPECT_THAT(outcome.out, HasSubstr("epoch 300/300"));
  const std::vector<EpochResult> history = load_checkpoint(at("runs/tiny/last.h5")).history;
  const auto best = std::ranges::min(history, {}, [](const auto& e) { return e.train.loss; });
  EXPECT_EQ(load_checkpoint(at("runs/tiny/best.h5")).history.back(), best);
}

TEST_F(Train, ResumedRunEqualsAnUninterruptedOne) {
  const std::string held_out = "--set=data.validation_fraction=0.25";
  ASSERT_THAT(train({held_out, "--out", "whole", "--epochs", "6"}), exits(0));
  ASSERT_THAT(train({held_out, "--out", "start", "--epochs", "2"}), exits(0));
  fs::rename(at("start"), at("moved"));
  const Outcome rest = train({held_out, "--out", "moved", "--epochs", "6", "--resume", "--json"});
  ASSERT_THAT(rest, exits(0));
  EXPECT_EQ(rest.json().at(0)["epoch"], 3);
  expect_same_run(at("whole"), at("moved"));
}

TEST_F(Train, ResumesFromItsResolvedConfig) {
  ASSERT_THAT(train({"--seed", "7", "--out", "here"}), exits(0));
  EXPECT_THAT(run("snn-train", {"here/config.yaml", "--resume", "--epochs=4", "--device=cpu"}),
              exits(0, "Resuming after epoch 3"));
}

TEST_F(Train, ACopiedRunLeavesTheOriginalAlone) {
  ASSERT_THAT(train({"--out", "original"}), exits(0));
  fs::copy(at("original"), at("copy"));
  ASSERT_THAT(run("snn-train", {"copy/config.yaml", "--resume", "--epochs=4", "--device=cpu"}),
              exits(0));
  EXPECT_EQ(load_checkpoint(at("original/last.h5")).history.size(), 3);
  EXPECT_EQ(load_checkpoint(at("copy/last.h5")).history.size(), 4);
}

TEST_F(Train, ResumeRefusesOtherClasses) {
  const std::string data = write_class_folders("data");
  ASSERT_THAT(train({data}), exits(0));
  ASSERT_THAT(train({data, "--resume", "--epochs=4"}), exits(0));
  fs::rename(at("data/all/wave"), at("data/all/roll"));
  EXPECT_THAT(train({data, "--resume", "--epochs=5"}),
              exits(2, R"(has the class "roll", which the model does not know)"));
  EXPECT_EQ(load_checkpoint(at("runs/tiny/last.h5")).history.size(), 4);
}

TEST_F(Train, ResumeMayTradeSpeedForMemory) {
  ASSERT_THAT(train({}), exits(0));
  EXPECT_THAT(train({"--resume", "--epochs=4", "--set=training.stream_data=true",
                     "--set=training.recompute_steps=10"}),
              exits(0, "Resuming after epoch 3"));
}

TEST_F(Train, WarnsOnceOfTheFirstSilentLayer) {
  const Outcome outcome =
      train({"--set=layers[0].weight_scale=0.001", "--set=training.optimizer.learning_rate=1e-6"});
  ASSERT_THAT(outcome, exits(0, "layer \"hidden\" fired no spikes in epoch 1"));
  EXPECT_EQ(outcome.err.find("Warning"), outcome.err.rfind("Warning"));
  EXPECT_THAT(train({"--overwrite"}).err, testing::Not(HasSubstr("Warning")));
}

TEST_F(Train, WarnsOfASaturatedLayerInTheFirstEpoch) {
  EXPECT_THAT(
      train({"--set=layers=[{type: pool, kernel: 2, weight: 1000}, {type: dense, size: 3}]"}),
      exits(0, "layer \"pool1\" fired at"));
}

TEST_F(Train, StopsEarlyAndGoesOnWithMorePatience) {
  EXPECT_THAT(train({"--set=training.patience=2"}), exits(2, "needs validation samples"));
  // Without learning, no epoch is better than the first.
  const auto stuck = [&](const std::string& patience, const std::string& flag) {
    return train({"--set=data.validation_fraction=0.3", "--set=training.optimizer.learning_rate=0",
                  "--epochs=20", "--json", "--set=training.patience=" + patience, flag});
  };
  const Outcome first = stuck("2", "--overwrite");
  ASSERT_THAT(first, exits(0, "Stopped early"));
  EXPECT_EQ(first.json().size(), 3);
  EXPECT_EQ(load_checkpoint(at("runs/tiny/last.h5")).history.size(), 3);
  EXPECT_EQ(stuck("2", "--resume").json().size(), 0);
  EXPECT_EQ(stuck("6", "--resume").json().size(), 4);
}

TEST_F(Train, StartsFromTheLayersOfAModelThatFit) {
  ASSERT_THAT(train({"--out=old"}), exits(0));
  ASSERT_THAT(train({"--start-from=old/last.h5", "--seed=5", "--set=layers[0].frozen=true",
                     "--set=layers[2].size=4"}),
              exits(0, "Kept: 0, 1, 2. Starting afresh: 3."));
  const Checkpoint old = load_checkpoint(at("old/last.h5"));
  const Checkpoint tuned = load_checkpoint(at("runs/tiny/last.h5"));
  EXPECT_TRUE(tuned.config.network.layers[0].frozen);
  EXPECT_EQ(tuned.step, old.step) << "its own steps alone";
  for (const char* name : {"hidden/weight", "hidden/delay"}) {
    EXPECT_TRUE(tuned.parameters.at(name) == old.parameters.at(name)) << name;
  }
  EXPECT_THAT(
      train({"--start-from=old/last.h5", "--overwrite", "--set=layers[0].weight_norm=true"}),
      exits(0, "hidden/weight starts afresh: weight_norm differs"));
  EXPECT_THAT(
      train({"--start-from=old/last.h5", "--overwrite", "--set=layers=[{type: dense, size: 3}]"}),
      exits(2, "The model's are hidden, output"));
  EXPECT_THAT(
      train({"--start-from=old/last.h5", "--overwrite",
             "--set=layers=[{type: flatten}, {type: dense, size: 12}, {type: dense, size: 3}]"}),
      exits(0, "dense2/weight, dense3/weight."));
}

TEST_F(Train, ResumeShowsWhatDiffersInTheConfig) {
  ASSERT_THAT(train({}), exits(0));
  const Outcome outcome = train({"--resume", "--seed", "5", "--set", "layers[2].size=4"});
  EXPECT_THAT(outcome, exits(2, "stored: layers[2].size: 3\n  stored: training.seed: 0\n"));
  EXPECT_THAT(outcome, exits(2, "now:    layers[2].size: 4\n  now:    training.seed: 5\n"));
}

TEST_F(Train, SaysWhenThereIsNothingToResume) {
  EXPECT_THAT(train({"--resume"}), exits(2, "nothing to resume: runs/tiny does not exist"));
  ASSERT_THAT(train({}), exits(0));
  EXPECT_THAT(train({"--resume"}), exits(0, "has done 3 epochs"));
}

TEST_F(Train, ReplacesARunOnlyWhenAskedAndAble) {
  ASSERT_THAT(train({}), exits(0));
  const std::string before = read_file(at("runs/tiny/last.h5"));
  EXPECT_THAT(train({}), exits(2, "--overwrite"));
  EXPECT_THAT(train({"--overwrite", "--set", "data={train: absent.txt}"}), exits(2));
  EXPECT_EQ(read_file(at("runs/tiny/last.h5")), before);
  EXPECT_THAT(train({"--overwrite", "--epochs", "1"}), exits(0));
  EXPECT_EQ(load_checkpoint(at("runs/tiny/best.h5")).history.size(), 1);
}

TEST_F(Train, ARunThatDivergesKeepsAGoodCheckpoint) {
  // Each step multiplies the weights by -99, so they overflow after a few epochs.
  EXPECT_THAT(train({"--epochs", "50", "--set",
                     "training.optimizer={type: sgd, learning_rate: 10, weight_decay: 10}"}),
              exits(1, "is not finite"));
  for (const auto& [name, array] : load_checkpoint(at("runs/tiny/last.h5")).parameters) {
    EXPECT_TRUE(std::ranges::all_of(array.values, [](float x) { return std::isfinite(x); }))
        << name;
  }
}

TEST_F(Train, RecurrenceAndDelaysLearnWhatCountsCannotTell) {
  const auto accuracy = [&](const std::string& name, Arguments arguments) {
    arguments.insert(arguments.end(),
                     {source_dir() / "configs" / name, "--device=cpu", "--json", "--overwrite"});
    return run("snn-train", arguments).json().back()["test_accuracy"].get<double>();
  };
  EXPECT_GT(accuracy("timing_recurrent.yaml", {}), 0.9);
  EXPECT_GT(accuracy("timing_delays.yaml", {"--epochs=3"}), 0.9);
  EXPECT_LT(accuracy("timing_delays.yaml", {"--set=layers=[{type: decimate, factor: 150}, "
                                            "{type: dense, size: 10, neuron: {model: none}}]"}),
            0.2);
}

TEST_F(Train, DryRunReadsNoDataAndWritesNothing) {
  const Outcome outcome = train({"--dry-run", "--json", "--set", "data={train: absent.txt}"});
  ASSERT_THAT(outcome, exits(0));
  ASSERT_EQ(outcome.json().size(), 1);
  const Json plan = outcome.json()[0];
  EXPECT_EQ(plan["parameters"], 40 * 12 + 12 + 12 * 3);
  EXPECT_EQ(plan["layers"][2]["shape"], Json({3, 1, 1}));
  EXPECT_GT(plan["memory_bytes"], 0);
  EXPECT_THAT(train({"--dry-run"}).out, AllOf(HasSubstr("2x4x5"), HasSubstr("528 parameters")));
  EXPECT_FALSE(fs::exists(at("runs")));
}

TEST_F(Train, BenchmarkPrintsOneObjectAndWritesNothing) {
  const Outcome outcome = train({"--benchmark"});
  ASSERT_THAT(outcome, exits(0));
  ASSERT_EQ(outcome.json().size(), 1);
  EXPECT_THAT(keys(outcome.json()[0]),
              UnorderedElementsAre("step_ms", "samples_per_second", "peak_bytes", "firing_rates",
                                   "device"));
  EXPECT_FALSE(fs::exists(at("runs")));
}

TEST_F(Train, BenchmarkWarnsOfASilentLayer) {
  EXPECT_THAT(train({"--benchmark", "--set", "layers.0.weight_scale=1e-5", "--set",
                     "training.optimizer.learning_rate=1e-9"}),
              exits(0, "fired no spikes in the timed steps"));
}

TEST_F(Train, WarnsOfRecomputationThatCostsMemory) {
  EXPECT_THAT(train({"--dry-run", "--set", "training.recompute_steps=1"}),
              exits(0, "needs more memory than none"));
}

TEST_F(Train, BadUsageOrInputHasStatusTwo) {
  EXPECT_THAT(run("snn-train", {}), exits(2, "snn-train: CONFIG is required"));
  EXPECT_THAT(run("snn-train", {"absent.yaml"}), exits(2, "absent.yaml"));
  EXPECT_THAT(run("snn-train", {"tiny.yaml", "--device", "tpu"}), exits(2, "tpu"));
  EXPECT_THAT(train({"--epoch", "3"}), exits(2, "--help"));
  EXPECT_THAT(train({"--epochs", "0"}), exits(2, "--epochs is \"0\""));
  EXPECT_THAT(train({"--seed=-1"}), exits(2, "--seed is \"-1\""));
  EXPECT_THAT(train({"--resume", "--overwrite"}), exits(2, "excludes"));
  EXPECT_THAT(train({"--set", "training.bach=2"}), exits(2, "batch"));
  EXPECT_THAT(train({"--out", "tiny.yaml"}), exits(2, "another --out"));
}

TEST_F(Train, AMissingGpuHasStatusOne) {
  EXPECT_THAT(run("snn-train", {"tiny.yaml", "--device", "cuda:99"}), exits(1, "snn-train: "));
  EXPECT_FALSE(fs::exists(at("runs")));
}

TEST_F(Train, BothProgramsAnswerHelpAndVersion) {
  for (const char* program : {"snn-train", "snn-sim"}) {
    EXPECT_THAT(run(program, {"--help"}).out, HasSubstr("--device"));
    const Outcome outcome = run(program, {"--version"});
    EXPECT_THAT(outcome, exits(0));
    EXPECT_THAT(outcome.out, StartsWith(program));
  }
}

}  // namespace
}  // namespace snn::test::train_test
