// snn-train under mpirun. On a machine with one GPU, one rank uses NCCL and more share the card.
#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>

#include "snn/checkpoint.hpp"
#include "snn/device.hpp"
#include "tests/apps/process.hpp"
#include "tests/apps/runs.hpp"
#include "train/distributed/ranks.hpp"

namespace snn::test::ranks_test {
namespace {

namespace fs = std::filesystem;

/// Without learning, the momentum is a sum of every step's gradient. The last batch has two
/// samples.
constexpr const char* mixed_network = R"(
input: {shape: [2, 6, 6], steps: 30}
neuron: {model: lif, learn_decays: true}
layers:
  - {type: conv, channels: 4, kernel: 3, bias: 0.11}
  - {type: dropout, probability: 0.2}
  - {type: dense, size: 200}
  - {type: dense, size: 90, bias: 0.11}
  - {type: recurrent, size: 9, delay: true}
  - {type: dense, size: 3, neuron: {model: readout}}
data:
  generate: {type: random, train_samples: 23, test_samples: 5, density: 0.2}
training:
  epochs: 2
  batch: 7
  precision: fp32
  augment: {shift: 1, drop: 0.1}
  loss: {type: cross_entropy}
  optimizer: {type: sgd, learning_rate: 0, momentum: 0.9}
)";

/// Of the largest difference, as a share of the largest magnitude in its array.
double distance(const Parameters& actual, const Parameters& expected) {
  double worst = 0;
  for (const auto& [name, array] : expected) {
    double largest = 1e-30;
    double difference = 0;
    for (std::size_t i = 0; i < array.values.size(); ++i) {
      largest = std::max<double>(largest, std::abs(array.values[i]));
      const double own = std::abs(actual.at(name).values.at(i) - array.values[i]);
      difference = std::isnan(own) ? INFINITY : std::max(difference, own);
    }
    worst = std::max(worst, difference / largest);
  }
  return worst;
}

class Job : public ProgramTest {
 protected:
  void SetUp() override {
    if (!fs::exists(programs_dir() / "../lib/libsnn_mpi.so") ||
        run("/usr/bin/env", {"mpirun", "--version"}).status != 0) {
      ASSERT_EQ(std::getenv("SNN_REQUIRE_GPU"), nullptr) << "the GPU's tests need Open MPI";
      GTEST_SKIP() << "this build or this machine has no Open MPI";
    }
    scratch.write("mixed.yaml", mixed_network);
  }

  [[nodiscard]] Process start(int ranks, const Arguments& more,
                              const std::string& setting = "RANVIER_MPI=1") const {
    Arguments arguments{setting,
                        "mpirun",
                        "--allow-run-as-root",
                        "--oversubscribe",
                        "-n",
                        std::to_string(ranks),
                        programs_dir() / "snn-train"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return {"/usr/bin/env", arguments, scratch.path()};
  }

  [[nodiscard]] Checkpoint last(const std::string& folder) const {
    return load_checkpoint(at(folder + "/last.h5"));
  }
};

class JobOn : public Job, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Job::SetUp();
    if (GetParam() == "cpu" || Device().is_gpu()) return;
    ASSERT_EQ(std::getenv("SNN_REQUIRE_GPU"), nullptr);
    GTEST_SKIP() << Device().fallback_reason();
  }

  /// On no ranks, it runs without mpirun.
  [[nodiscard]] Outcome train_on(int ranks, const std::string& out, Arguments arguments) const {
    arguments.insert(arguments.end(), {"--device", GetParam(), "--out", out, "--json"});
    return ranks == 0 ? run("snn-train", arguments) : start(ranks, arguments).finish();
  }
};

TEST_P(JobOn, AnyRanksHaveTheGradientsOfOneProcess) {
  ASSERT_THAT(train_on(0, "alone", {"mixed.yaml"}), exits(0));
  const Checkpoint alone = last("alone");
  for (const LayerValue& norm : alone.history[0].gradient_norms) ASSERT_GT(norm.value, 0);
  for (const auto& [ranks, key] : {std::pair{1, "micro_batches=1"},
                                   {1, "micro_batches=2"},
                                   {2, "stream_data=true"},
                                   {3, "micro_batches=1"},
                                   {3, "micro_batches=4"},
                                   {2, "recompute_steps=8"}}) {
    const std::string out = fmt::format("{}-{}", ranks, key);
    const Outcome outcome =
        train_on(ranks, out, {"mixed.yaml", fmt::format("--set=training.{}", key)});
    const bool nccl = ranks == 1 && GetParam() == "cuda";
    ASSERT_THAT(outcome, exits(0));
    EXPECT_THAT(outcome, exits(0, nccl ? "go through NCCL" : "gradients go through"));
    EXPECT_EQ(outcome.json().size(), 2) << "only rank 0 prints";
    const Checkpoint shared = last(out);
    EXPECT_TRUE(shared.parameters == alone.parameters) << out;
    EXPECT_TRUE(shared.history[1].train == alone.history[1].train) << out;
    EXPECT_TRUE(shared.history[1].test == alone.history[1].test) << out;
    const double error = distance(shared.optimizer.at("first"), alone.optimizer.at("first"));
    EXPECT_LT(error, 1e-5) << out;
    RecordProperty(out, fmt::format("{:.1e}", error));
  }
}

TEST_P(JobOn, MixupFindsPartnersBeyondTheRanksShard) {
  const Arguments blended{"mixed.yaml", "--set=input.kind=arrays",
                          "--set=training.augment={cutout: 2, mixup: 1}"};
  ASSERT_THAT(train_on(0, "alone", blended), exits(0));
  ASSERT_THAT(train_on(2, "shared", blended), exits(0));
  EXPECT_NEAR(*last("shared").history[1].train.loss, *last("alone").history[1].train.loss, 1e-5);
  EXPECT_LT(distance(last("shared").optimizer.at("first"), last("alone").optimizer.at("first")),
            1e-5);
}

TEST_P(JobOn, ANormTakesItsStatisticsOverAllRanks) {
  for (const std::string norm : {"mean", "batch"}) {
    const Arguments normed{
        "mixed.yaml", "--epochs=1",
        fmt::format("--set=layers[0]={{type: conv, channels: 4, kernel: 3, norm: {}}}", norm)};
    ASSERT_THAT(train_on(0, norm, normed), exits(0));
    for (const int ranks : {1, 3}) {
      const std::string out = norm + std::to_string(ranks);
      ASSERT_THAT(train_on(ranks, out, normed), exits(0));
      EXPECT_LT(distance(last(out).parameters, last(norm).parameters), 1e-5);
      EXPECT_LT(distance(last(out).optimizer.at("first"), last(norm).optimizer.at("first")), 1e-5);
    }
  }
}

TEST_P(JobOn, ARunResumesOnOtherRanksAndAnotherDevice) {
  const std::string sgd = "--set=training.optimizer.learning_rate=1e-6";
  ASSERT_THAT(train_on(0, "alone", {"mixed.yaml", sgd, "--epochs=3"}), exits(0));
  ASSERT_THAT(train_on(2, "moved", {"mixed.yaml", sgd, "--epochs=1"}), exits(0));
  ASSERT_THAT(train_on(3, "moved", {"mixed.yaml", sgd, "--epochs=2", "--resume"}), exits(0));
  ASSERT_THAT(run("snn-train", {"moved/config.yaml", "--device=cpu", "--epochs=3", "--resume"}),
              exits(0, "Resuming after epoch 2"));
  EXPECT_EQ(last("moved").step, last("alone").step);
  EXPECT_LT(distance(last("moved").parameters, last("alone").parameters), 1e-4);
}

TEST_P(JobOn, ASignalToOneRankSavesTheRunOfAll) {
  Process job = start(2, {"tiny.yaml", long_epochs, "--device", GetParam(), "--epochs=99999",
                          "--out=cut", "--json"});
  ASSERT_TRUE(job.wait_for("\"epoch\":1,"));
  kill(std::ranges::max(job.children()), SIGTERM);
  ASSERT_THAT(job.finish(), exits(1, "interrupted; saved after"));
  const std::string epochs = fmt::format("--epochs={}", last("cut").history.size() + 1);
  ASSERT_THAT(train_on(2, "cut", {"tiny.yaml", long_epochs, epochs, "--resume"}), exits(0));
  ASSERT_THAT(train_on(2, "whole", {"tiny.yaml", long_epochs, epochs}), exits(0));
  expect_same_run(at("whole"), at("cut"));
}

INSTANTIATE_TEST_SUITE_P(, JobOn, testing::Values("cpu", "cuda"),
                         [](const auto& named) { return named.param; });

TEST_F(Job, ADeadOrFrozenRankEndsIt) {
  for (const int signal : {SIGKILL, SIGSTOP}) {
    Process job =
        start(3, {"tiny.yaml", "--device=cpu", "--epochs=9999999", "--overwrite", "--json"},
              "RANVIER_RANK_TIMEOUT=2");
    ASSERT_TRUE(job.wait_for("\"epoch\":2,"));
    kill(std::ranges::max(job.children()), signal);
    const Outcome outcome = job.finish();
    EXPECT_NE(outcome.status, 0);
    if (signal == SIGSTOP) {
      EXPECT_THAT(outcome.err, testing::HasSubstr("has not answered for 2 s"));
    }
    EXPECT_FALSE(last("runs/tiny").history.empty());
  }
}

TEST_F(Job, AnErrorKeepsItsStatus) {
  ASSERT_THAT(train({}), exits(0));
  EXPECT_THAT(start(2, {"tiny.yaml", "--device=cpu"}).finish(), exits(2, "already holds a run"));
}

TEST_F(Job, RanksThatStartFromOtherWeightsAreRefused) {
  ASSERT_THAT(train({"--out=a"}), exits(0));
  ASSERT_THAT(train({"--out=b", "--seed=1"}), exits(0));
  const Arguments both{"tiny.yaml",
                       "--device=cpu",
                       "--start-from=a/last.h5",
                       ":",
                       "-n",
                       "1",
                       programs_dir() / "snn-train",
                       "tiny.yaml",
                       "--device=cpu",
                       "--start-from=b/last.h5"};
  EXPECT_THAT(start(1, both).finish(), exits(2, "rank 1 has other starting weights"));
}

TEST_F(Job, TasksWithRunsOfTheirOwnStayApart) {
  const Arguments both{
      "tiny.yaml", "--device=cpu", "--out=a", ":", "-n", "1", programs_dir() / "snn-train",
      "tiny.yaml", "--device=cpu", "--out=b"};
  ASSERT_THAT(start(1, both).finish(), exits(0));
  ASSERT_THAT(train({"--out=alone"}), exits(0));
  expect_same_run(at("a"), at("alone"));
  expect_same_run(at("b"), at("alone"));
}

TEST_F(Job, SeparateRunsDivideTheCores) {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof(cores), &cores);
  const std::string program = programs_dir() / "snn-train";
  const Outcome outcome = run("/usr/bin/env", {"-u",
                                               "OMP_NUM_THREADS",
                                               "mpirun",
                                               "--allow-run-as-root",
                                               "--oversubscribe",
                                               "--bind-to",
                                               "none",
                                               "-n",
                                               "1",
                                               program,
                                               "tiny.yaml",
                                               "--device=cpu",
                                               "--out=a",
                                               ":",
                                               "-n",
                                               "1",
                                               program,
                                               "tiny.yaml",
                                               "--device=cpu",
                                               "--out=b"});
  EXPECT_THAT(outcome, exits(0, fmt::format(", {} thread", std::max(CPU_COUNT(&cores) / 2, 1))));
}

TEST_F(Job, ALauncherOfAnotherMpiIsNamed) {
  const std::string program = programs_dir() / "snn-train";
  EXPECT_THAT(
      run("/usr/bin/env", {"PMI_SIZE=4", "PMI_RANK=0", program, "tiny.yaml", "--device=cpu"}),
      exits(0, "on its own: the launcher started 4 tasks (PMI_SIZE), but Open MPI"));
  EXPECT_THAT(
      run("/usr/bin/env", {"mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", "env",
                           "OMPI_COMM_WORLD_SIZE=3", program, "tiny.yaml", "--device=cpu"}),
      exits(1, "the launcher started 3 tasks"));
}

TEST(LocalPlace, CountsEveryProcessOnTheMachine) {
  const std::vector<std::string> places{"node1\nA", "node10\nA", "node1\nB", "node1\nA"};
  std::vector<std::pair<int, int>> found;
  for (int rank = 0; rank < 4; ++rank) {
    const LocalPlace place = local_place(places, rank);
    found.emplace_back(place.rank, place.core_sharers);
  }
  EXPECT_EQ(found, (std::vector<std::pair<int, int>>{{0, 2}, {0, 1}, {1, 1}, {2, 2}}));
}

using NoJob = ProgramTest;

TEST_F(NoJob, ATaskOfSrunWithoutMpiSaysSo) {
  EXPECT_THAT(run("/usr/bin/env", {"SLURM_STEP_NUM_TASKS=4", programs_dir() / "snn-train",
                                   "tiny.yaml", "--device=cpu"}),
              exits(0, "trains on its own: srun has not set MPI up"));
}

}  // namespace
}  // namespace snn::test::ranks_test
