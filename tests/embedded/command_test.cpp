// snn-model export --target c and snn-model fit, as a user runs them.
#include "tests/embedded/support.hpp"

namespace snn::test::command_test {
namespace {

using testing::HasSubstr;

class Command : public ExportTest {
 protected:
  void SetUp() override {
    ASSERT_THAT(train({"--epochs=1", "--set=neuron={model: cuba}", "--set=target=c"}), exits(0));
  }

  /// `environment` and `flags` are words of the shell.
  [[nodiscard]] Outcome export_with(const std::string& environment,
                                    const std::string& flags) const {
    return shell(fmt::format("{} '{}' export runs/tiny/best.h5 --device=cpu {}", environment,
                             (programs_dir() / "snn-model").string(), flags));
  }
};

TEST_F(Command, ReplaysItsOwnDataAndKeepsOtherFiles) {
  const Json report = export_with("", "net/ --json").json().at(0);
  EXPECT_EQ(report["target"], "c");
  EXPECT_EQ(report["replayed"], true);
  EXPECT_EQ(report["exact"], true);
  EXPECT_EQ(report["same_predictions"], 5);

  const std::string written = read_file(at("net/model.cpp"));
  scratch.write("net/main.c", "mine");
  scratch.write("net/model.cpp", "edited");
  EXPECT_THAT(export_with("", "net"), exits(2, "--overwrite"));
  EXPECT_THAT(export_with("CXX=false", "net --overwrite"), exits(1, "the compiler failed"));
  EXPECT_EQ(read_file(at("net/model.cpp")), "edited");
  EXPECT_THAT(export_with("CXX=/absent", "net --overwrite"), exits(0));
  EXPECT_EQ(read_file(at("net/model.cpp")), written);
  EXPECT_EQ(read_file(at("net/main.c")), "mine");
}

TEST_F(Command, SaysThatNothingWasReplayedWithoutACompiler) {
  const Outcome outcome = export_with("PATH=/absent CXX=", "net");
  EXPECT_THAT(outcome, exits(0, "no C++ compiler was found"));
  EXPECT_THAT(outcome.out, HasSubstr("It was not compiled and not replayed."));
  const Json report = export_with("PATH=/absent CXX=", "other --json").json().at(0);
  EXPECT_EQ(report["replayed"], false);
  EXPECT_TRUE(report["exact"].is_null());
}

TEST_F(Command, RefusesWhatDoesNotSuitAFolder) {
  EXPECT_THAT(export_with("", "x.net --target c"), exits(2, "writes a folder"));
  EXPECT_THAT(export_with("", "tiny.yaml --overwrite"), exits(2, "is not a folder"));
  EXPECT_THAT(export_with("", "absent/net"), exits(2, "does not exist"));
  EXPECT_THAT(export_with("", "net --write-dt 0.1"), exits(2, "C source has no"));
  EXPECT_THAT(export_with("", "net --target nir"), exits(2, "pass --target c"));
  EXPECT_EQ(export_with("", "x.net --json").json().at(0)["target"], "lava-dl");

  scratch.write("mine/CMakeLists.txt", "mine");
  const Model model = load_model(at("runs/tiny/best.h5"));
  EXPECT_THAT(input_error([&] { export_model(model, at("mine")); }), HasSubstr("not an export"));
}

TEST_F(Command, FitGivesFlashAndRam) {
  const Json memory = run("snn-model", {"fit", "runs/tiny/best.h5", "--json"}).json().at(0);
  EXPECT_EQ(memory["chip"], "c");
  EXPECT_EQ(memory["layers"][1]["weights"], "int8");
  const Json loihi =
      run("snn-model", {"fit", "runs/tiny/best.h5", "--chip=loihi1", "--json"}).json().at(0);
  EXPECT_EQ(loihi["flash_bytes"], memory["flash_bytes"]);
  EXPECT_THAT(run("snn-model", {"fit", "runs/tiny/best.h5", "--target=c"}).out,
              HasSubstr("KB of flash"));
}

}  // namespace
}  // namespace snn::test::command_test
