// --seeds and --grid.
#include <cmath>

#include "snn/checkpoint.hpp"
#include "tests/apps/process.hpp"
#include "tests/apps/runs.hpp"

namespace snn::test::series_test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

using Series = ProgramTest;

TEST_F(Series, SumsUpRunsThatEqualSingleOnes) {
  const Outcome outcome = train({"--seeds=2", "--seed=4", "--grid=training.batch=2,4", "--json"});
  ASSERT_THAT(outcome, exits(0));
  const std::vector<Json> lines = outcome.json();
  ASSERT_EQ(lines.size(), 4 * 3 + 2);
  EXPECT_EQ(lines[3]["run"], "training.batch=2/seed-5");

  std::vector<double> losses;
  for (const std::string seed : {"4", "5"}) {
    ASSERT_THAT(train({"--seed", seed, "--set=training.batch=2", "--out", seed}), exits(0));
    expect_same_run(at(seed), at("runs/tiny/training.batch=2/seed-" + seed));
    losses.push_back(load_checkpoint(at(seed + "/best.h5")).history.back().test.loss.value());
  }
  const Json& summary = lines[12];
  EXPECT_EQ(summary["setting"], Json({{"training.batch", "2"}}));
  EXPECT_DOUBLE_EQ(summary["test_loss"]["mean"], (losses[0] + losses[1]) / 2);
  EXPECT_NEAR(summary["test_loss"]["std"], std::abs(losses[0] - losses[1]) / std::sqrt(2), 1e-9);
  EXPECT_TRUE(summary["validation_loss"]["mean"].is_null());
  EXPECT_THAT(
      read_file(at("runs/tiny/summary.csv")),
      AllOf(StartsWith("training.batch,runs,diverged,train_loss_mean,"), HasSubstr("\n4,2,0,")));
  EXPECT_THAT(read_file(at("runs/tiny/runs.csv")), HasSubstr("\n4,5,training.batch=4/seed-5,0,3,"));
}

TEST_F(Series, ResumesWhatIsBegunAndStartsWhatIsNot) {
  ASSERT_THAT(train({"--seeds=1,3", "--epochs=2"}), exits(0));
  EXPECT_THAT(train({"--seeds=0-3"}), exits(2, "seed-1 already holds a run"));
  EXPECT_FALSE(fs::exists(at("runs/tiny/seed-0")));
  const Outcome resumed = train({"--seeds=1-3", "--resume"});
  ASSERT_THAT(resumed, exits(0, "Resuming after epoch 2"));
  EXPECT_THAT(resumed.out, HasSubstr(" +- "));
  ASSERT_THAT(train({"--seeds=1-3", "--out=whole"}), exits(0));
  const std::string expected = read_file(at("whole/summary.csv"));
  EXPECT_EQ(read_file(at("runs/tiny/summary.csv")), expected);
  ASSERT_THAT(train({"--seeds=1-3", "--resume"}), exits(0, "Nothing to resume"));
  EXPECT_EQ(read_file(at("runs/tiny/summary.csv")), expected);
}

TEST_F(Series, SaysWhenASummaryWouldMislead) {
  ASSERT_THAT(train({"--grid=training.batch=2,4"}), exits(0, "there is no validation split"));
  EXPECT_THAT(train({"--grid=training.batch=3"}), exits(2, "already holds a series"));
  EXPECT_THAT(train({"--resume"}), exits(2, "Repeat its --seeds and --grid"));
  EXPECT_THAT(train({"--grid=training.batch=3", "--resume"}),
              exits(0, "leaves out 2 earlier runs"));
  EXPECT_THAT(train({"--grid=training.batch=2,3,4,5", "--resume", "--epochs=2"}),
              exits(0, "training.batch=4/seed-0 has 3 epochs, not 2"));
}

TEST_F(Series, GoesOnAfterARunThatDiverges) {
  const Outcome outcome = train(
      {"--epochs=50", "--json",
       "--grid=training.optimizer={type: sgd, learning_rate: 10, weight_decay: 10},{type: adam}"});
  ASSERT_THAT(outcome, exits(1, "1 run of 2 diverged"));
  EXPECT_EQ(outcome.json().back()["diverged"], 0);
  EXPECT_THAT(read_file(at("runs/tiny/summary.csv")),
              HasSubstr("\n\"{type: sgd, learning_rate: 10, weight_decay: 10}\",1,1,,"));
}

TEST_F(Series, KeepsValuesTextAndInsideItsFolder) {
  write_class_folders("-a");
  write_class_folders("b");
  ASSERT_THAT(train({"--set=data={train: all}", "--grid=data.path=-a,-a/../b"}), exits(0));
  EXPECT_THAT(read_file(at("runs/tiny/summary.csv")), HasSubstr("\n'-a/../b,1,"));
  EXPECT_THAT(read_file(at("runs/tiny/runs.csv")), HasSubstr(",data.path=-a_.._b-"));
}

TEST_F(Series, RefusesMistakesBeforeAnythingTrains) {
  for (const char* seeds : {"", "0", "x", "3-1", "1,1", "-1", "1,", "99999999"})
    EXPECT_THAT(train({"--seeds", seeds}), exits(2, "--seeds is")) << seeds;
  for (const char* grid : {"training.batch", "=1", "training.batch=1,,2"})
    EXPECT_THAT(train({"--grid", grid}), exits(2, "--grid is")) << grid;
  EXPECT_THAT(train({"--grid=training.batch=2,many"}), exits(2, "many"));
  EXPECT_THAT(train({"--grid=training.epochs=1,2", "--epochs=3"}), exits(2, "are the same run"));
  EXPECT_THAT(train({"--grid=lr=1,2"}), exits(2, "--grid lr=1: "));
  EXPECT_THAT(train({"--seeds=1,2", "--seed=5"}), exits(2, "--seed has no effect"));
  EXPECT_THAT(train({"--grid=data={generate: {type: random}},{train: absent.txt}"}),
              exits(2, "absent.txt"));
  EXPECT_FALSE(fs::exists(at("runs")));
}

}  // namespace
}  // namespace snn::test::series_test
