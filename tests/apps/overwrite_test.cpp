// A file that Ranvier did not write is never replaced or removed.
#include "tests/apps/process.hpp"

namespace snn::test::overwrite_test {
namespace {

namespace fs = std::filesystem;

using UsersFiles = ProgramTest;

TEST_F(UsersFiles, SurviveASeries) {
  for (const std::string name : {"runs.csv", "summary.csv", "seed-1/metrics.csv"}) {
    for (const char* flag : {"--json", "--resume", "--overwrite"}) {
      fs::remove_all(at("out"));
      scratch.write("out/" + name, "runs,mine\n");
      EXPECT_THAT(train({"--seeds=2", "--out=out", flag}), exits(2)) << name << flag;
      EXPECT_EQ(read_file(at("out/" + name)), "runs,mine\n") << name << flag;
    }
    EXPECT_FALSE(fs::exists(at("out/seed-0"))) << "the refusal comes before any training";
  }
  ASSERT_THAT(train({"--seeds=2"}), exits(0));
  EXPECT_THAT(train({"--seeds=2", "--overwrite"}), exits(0));
}

TEST_F(UsersFiles, SurviveARun) {
  for (const std::string name : {"config.yaml", "metrics.csv", "best.h5", "last.h5"}) {
    fs::remove_all(at("out"));
    const std::string mine =
        name.ends_with(".h5") ? read_file(fixture("sets/shd/shd_test.h5")) : "out: .\n";
    scratch.write("out/" + name, mine);
    for (const char* flag : {"--json", "--overwrite"})
      EXPECT_THAT(train({"--out=out", flag}), exits(2, name + ": exists and ")) << flag;
    EXPECT_THAT(train({"--out=out", "--resume"}), exits(2));
    EXPECT_TRUE(read_file(at("out/" + name)) == mine) << name;
  }
}

TEST_F(UsersFiles, AreNotTakenForARunToResume) {
  const std::string config = read_file(at("tiny.yaml"));
  scratch.write("out/config.yaml", config);
  ASSERT_THAT(train({"--out=out", "--resume"}), exits(0, "so the run starts"));
  EXPECT_EQ(read_file(at("out/config.yaml")), config);
}

TEST_F(UsersFiles, SurviveAResumedRun) {
  ASSERT_THAT(train({"--out=out"}), exits(0));
  const std::string config = read_file(at("tiny.yaml"));
  scratch.write("out/config.yaml", config);
  ASSERT_THAT(train({"--out=out", "--resume", "--epochs=4"}), exits(0));
  EXPECT_EQ(read_file(at("out/config.yaml")), config);
  scratch.write("out/metrics.csv", "mine");
  EXPECT_THAT(train({"--out=out", "--resume", "--epochs=5"}), exits(2, "metrics.csv: exists"));
  EXPECT_EQ(read_file(at("out/metrics.csv")), "mine");
}

TEST_F(UsersFiles, AreNotTakenForTemporaryOnes) {
  const Arguments names{".lock", "last.h5.partial", "config.yaml.partial", "metrics.csv.partial",
                        "report.html"};
  for (const std::string& name : names) scratch.write("out/" + name, "mine");
  const fs::path of_a_killed_run = scratch.write("out/last.h5.0123abcd.partial", "half");
  ASSERT_THAT(train({"--out=out"}), exits(0));
  for (const std::string& name : names) EXPECT_EQ(read_file(at("out/" + name)), "mine") << name;
  EXPECT_FALSE(fs::exists(of_a_killed_run));
}

TEST_F(UsersFiles, DoNotIncludeADamagedCheckpoint) {
  ASSERT_THAT(train({"--out=out"}), exits(0));
  fs::resize_file(at("out/last.h5"), 1000);
  EXPECT_THAT(train({"--out=out", "--overwrite"}), exits(0));
}

TEST_F(UsersFiles, SurviveAGif) {
  ASSERT_THAT(train({"--out=out"}), exits(0));
  const Arguments play{"out/last.h5", "test:0", "--device=cpu", "--gif=a.gif"};
  for (int i = 0; i < 2; ++i) ASSERT_THAT(run("snn-sim", play), exits(0));
  scratch.write("a.gif", "GIF89a of a cat");
  EXPECT_THAT(run("snn-sim", play), exits(2, "is not a GIF made by Ranvier"));
  EXPECT_EQ(read_file(at("a.gif")), "GIF89a of a cat");
}

}  // namespace
}  // namespace snn::test::overwrite_test
