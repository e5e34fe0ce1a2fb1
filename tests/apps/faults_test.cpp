// Signals, kills, full disks and their like. bench/faults.py does the same at length.
#include <fmt/format.h>

#include <chrono>
#include <csignal>
#include <regex>
#include <thread>

#include "snn/checkpoint.hpp"
#include "tests/apps/process.hpp"
#include "tests/apps/runs.hpp"

namespace snn::test::faults_test {
namespace {

namespace fs = std::filesystem;

class Faults : public ProgramTest {
 protected:
  /// Epochs in such number that the run ends only by a signal.
  [[nodiscard]] Process start_endless(const Arguments& more) const {
    Arguments arguments{"tiny.yaml", "--device=cpu", "--epochs=9999999", "--out=cut", "--json"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return {"snn-train", arguments, scratch.path()};
  }

  /// `limit` is for the shell's ulimit.
  [[nodiscard]] Outcome train_within(const std::string& limit, const Arguments& more) const {
    Arguments arguments{"-c", "ulimit " + limit + R"( && OMP_NUM_THREADS=1 exec "$0" "$@")",
                        programs_dir() / "snn-train", "tiny.yaml", "--device=cpu"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return run("/bin/sh", arguments);
  }

  void expect_resumes_as_unbroken(Arguments arguments) const {
    const std::size_t saved = load_checkpoint(at("cut/last.h5")).history.size();
    arguments.push_back(fmt::format("--epochs={}", saved + 2));
    Arguments resuming = arguments;
    resuming.insert(resuming.end(), {"--out=cut", "--resume"});
    arguments.insert(arguments.end(), {"--out=whole", "--overwrite"});
    ASSERT_THAT(train(resuming), exits(0, "Resuming after"));
    ASSERT_THAT(train(arguments), exits(0));
    expect_same_run(at("whole"), at("cut"));
    fs::remove_all(at("cut"));
  }
};

TEST_F(Faults, ASignalSavesWithinTheEpoch) {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGHUP}) {
    Process process = start_endless({long_epochs});
    ASSERT_TRUE(process.wait_for("\"epoch\":1,"));
    process.send(signal);
    const Outcome outcome = process.finish();
    const Checkpoint last = load_checkpoint(at("cut/last.h5"));
    EXPECT_THAT(outcome, exits(1, "Continue with --resume"));
    EXPECT_THAT(outcome, exits(1, last.partial ? "saved after step" : "saved after epoch"));
    EXPECT_EQ(last.history.size(), outcome.json().size());
    expect_resumes_as_unbroken({long_epochs});
  }
}

TEST_F(Faults, ASignalInTheFirstEpochKeepsTheRunThatWasToBeReplaced) {
  ASSERT_THAT(train({"--out=cut"}), exits(0));
  fs::copy(at("cut"), at("before"));
  Process process = start_endless({"--overwrite", "--save-every=0", "--set=input.steps=600",
                                   "--set=layers[0].size=2000", long_epochs});
  ASSERT_TRUE(process.wait_until_it_handles(SIGTERM));
  process.send(SIGTERM);
  EXPECT_THAT(process.finish(), exits(1, "the earlier run in cut is kept"));
  for (const fs::directory_entry& file : fs::directory_iterator(at("before")))
    EXPECT_TRUE(read_file(file) == read_file(at("cut") / file.path().filename())) << file;
}

TEST_F(Faults, ARefusedResumeLeavesAnEditedConfigAlone) {
  ASSERT_THAT(train({"--out=cut"}), exits(0));
  const std::string edited = read_file(at("cut/config.yaml")) + "# A note of my own.\n";
  scratch.write("cut/config.yaml", edited);
  EXPECT_THAT(run("snn-train", {"cut/config.yaml", "--resume", "--epochs=9", "--device=cuda:99"}),
              exits(1));
  EXPECT_EQ(read_file(at("cut/config.yaml")), edited);
}

TEST_F(Faults, KillsLoseNothingThatResumeCannotRedo) {
  fs::create_directory(at("cut"));
  for (int kills = 0; kills < 8 || !fs::exists(at("cut/last.h5")); ++kills) {
    Process process = start_endless({long_epochs, "--resume", "--save-every=0"});
    ASSERT_TRUE(process.wait_for(" on cpu"));
    std::this_thread::sleep_for(std::chrono::milliseconds(kills * kills * 3));
    process.send(SIGKILL);
    ASSERT_EQ(process.finish().status, -SIGKILL);
  }
  expect_resumes_as_unbroken({long_epochs});
}

TEST_F(Faults, ResumeMendsAFolderThatHasOnlyItsFirstCheckpoint) {
  ASSERT_THAT(train({"--out=whole", "--epochs=1"}), exits(0));
  fs::create_directory(at("cut"));
  fs::copy(at("whole/last.h5"), at("cut"));
  ASSERT_THAT(train({"--out=cut", "--epochs=1", "--resume"}), exits(0, "Nothing to resume"));
  expect_same_run(at("whole"), at("cut"));
  EXPECT_EQ(read_file(at("cut/config.yaml")), read_file(at("whole/config.yaml")));

  fs::remove(at("cut/last.h5"));
  EXPECT_THAT(train({"--out=cut", "--resume"}), exits(2, "cut/last.h5 does not exist"));
}

TEST_F(Faults, AFullDiskLeavesTheLastCheckpoint) {
  ASSERT_THAT(train({"--out=cut"}), exits(0));
  const std::string before = read_file(at("cut/last.h5"));
  for (const char* flag : {"--resume", "--overwrite"}) {
    for (const char* limit : {"-f 1", "-f 12"}) {
      EXPECT_THAT(train_within(limit, {"--out=cut", "--epochs=9", flag}), exits(1, "cannot write"));
      EXPECT_TRUE(read_file(at("cut/last.h5")) == before);
      EXPECT_NO_THROW(load_config(at("cut/config.yaml")));
    }
  }
  expect_resumes_as_unbroken({});
}

TEST_F(Faults, ADamagedCheckpointIsRefusedByName) {
  ASSERT_THAT(train({"--out=cut"}), exits(0));
  const std::string best = read_file(at("cut/best.h5"));
  fs::resize_file(at("cut/last.h5"), fs::file_size(at("cut/last.h5")) / 2);
  EXPECT_THAT(train({"--out=cut", "--resume", "--epochs=9"}), exits(2, "cut/last.h5: "));
  EXPECT_THAT(train({"--out=cut", "--resume"}), exits(2, "copy best.h5 over last.h5"));
  EXPECT_TRUE(read_file(at("cut/best.h5")) == best);
}

TEST_F(Faults, ResumeTellsOfALostBestEpochAndOfOtherData) {
  const std::string still = "--set=training.optimizer.learning_rate=0";
  write_class_folders("set");
  const Arguments run{"--out=cut", still, "--set=data={path: set, train: all}",
                      "--set=training.batch=1", "--set=training.shuffle=false"};
  ASSERT_THAT(train(run), exits(0, "Best epoch 1"));
  fs::remove(at("cut/best.h5"));
  const fs::path sample = *fs::directory_iterator(*fs::directory_iterator(at("set/all")));
  fs::copy(sample, sample.parent_path() / ("more" + sample.extension().string()));
  Arguments resuming = run;
  resuming.insert(resuming.end(), {"--resume", "--epochs=4"});
  const Outcome outcome = train(resuming);
  EXPECT_THAT(outcome, exits(0, "the weights of epoch 1, the best so far, are lost"));
  EXPECT_THAT(outcome, exits(0, "the training set has changed"));
}

TEST_F(Faults, AClosedPipeSavesTheRun) {
  Process process("snn-train", {"tiny.yaml", "--device=cpu", "--out=cut"}, scratch.path(),
                  Output::closed_pipe);
  EXPECT_THAT(process.finish(), exits(1, "last.h5 holds epoch 1"));
}

TEST_F(Faults, TwoRunsCannotShareAFolder) {
  Process first = start_endless({});
  ASSERT_TRUE(first.wait_for("\"epoch\":1,"));
  for (const char* flag : {"--resume", "--overwrite", "--seeds=2"})
    EXPECT_THAT(train({"--out=./cut/", flag}), exits(2, "is in use by another run (process "));
  first.send(SIGKILL);
  first.finish();
  EXPECT_THAT(train({"--out=cut", "--overwrite"}), exits(0));
  EXPECT_FALSE(fs::exists(at("cut/.lock")));
}

TEST_F(Faults, ANetworkThatIsTooLargeIsToldWhatFits) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer cannot run under a limit on memory";
#endif
  const std::string limit = "-v 600000";
  const Arguments large{"--set=input.steps=4000", "--set=layers[0].size=512",
                        "--set=training.batch=64", "--set=data={train: absent.txt}"};
  const Outcome refusal = train_within(limit, large);
  ASSERT_THAT(refusal, exits(1, "It fits with any one of"));
  EXPECT_FALSE(fs::exists(at("runs")));
  int settings = 0;
  const std::regex setting(R"(training\.\w+=\d+)");
  for (std::sregex_iterator it(refusal.err.begin(), refusal.err.end(), setting), end; it != end;
       ++it, ++settings) {
    Arguments mended = large;
    mended.back() = "--set=" + it->str();
    mended.insert(mended.end(),
                  {"--epochs=1", "--overwrite", "--set=data.generate.test_samples=0"});
    EXPECT_THAT(train_within(limit, mended), exits(0)) << it->str();
  }
  EXPECT_EQ(settings, 3);
}

}  // namespace
}  // namespace snn::test::faults_test
