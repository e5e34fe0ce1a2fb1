// What snn-train says about settings that do not do what they seem to.
#include "snn/checkpoint.hpp"
#include "tests/apps/process.hpp"

namespace snn::test::advice_test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Advice = ProgramTest;

TEST_F(Advice, RefusesSettingsWithoutEffect) {
  EXPECT_THAT(train({"--dry-run"}).err, Not(HasSubstr("Warning")));
  EXPECT_THAT(train({"--dry-run", "--set=training.loss.logit_scale=10"}),
              exits(2, "logit_scale: this has no effect"));
}

TEST_F(Advice, PointsOutAWarmUpThatOutlastsTheRun) {
  EXPECT_THAT(train({"--dry-run", "--epochs=2", "--set=training.schedule.warmup_epochs=5"}),
              exits(0, "ends within its warm-up"));
}

TEST_F(Advice, AStoredConfigWithAnIdleKeyResumes) {
  ASSERT_THAT(train({"--out=run", "--epochs=1"}), exits(0));
  std::string stored = read_file(at("run/config.yaml"));
  stored.replace(stored.find("version: 2"), 10, "version: 1");
  stored.insert(stored.find("    beta1"), "    momentum: 0.9\n");
  scratch.write("run/config.yaml", stored);
  EXPECT_THAT(run("snn-train", {"run/config.yaml", "--device=cpu", "--resume", "--epochs=2"}),
              exits(0, "training.optimizer.momentum has no effect"));
}

TEST_F(Advice, AStartingModelBringsItsPreprocessing) {
  const std::string data = write_class_folders("d");
  ASSERT_THAT(train({"--out=old", data, "--set=input.flip_polarity=true", "--set=input.bins=sum",
                     "--set=input.refractory_ms=2"}),
              exits(0));
  ASSERT_THAT(train({"--out=new", data, "--start-from=old/last.h5", "--set=input.refractory_ms=0"}),
              exits(0));
  const InputSpec input = load_checkpoint(at("new/last.h5")).config.network.input;
  EXPECT_TRUE(input.sum_events);
  EXPECT_TRUE(input.preprocess == Preprocessing{.flip_polarity = true});
}

TEST_F(Advice, TranslatesTheKeysOfOtherTools) {
  EXPECT_THAT(train({"--set=neuron={model: lif, beta: 0.9}"}), exits(2, "-dt_ms / ln(beta)"));
  EXPECT_THAT(train({"--set=layers.0.maxDelay=9"}), exits(2, "\"delay\""));
}

TEST_F(Advice, SaysHowAStartingModelIsChanged) {
  const std::string delays = "--set=layers.0.synaptic_delay={max_ms: 10}";
  ASSERT_THAT(train({"--out=old", delays}), exits(0));
  const auto restart = [&](const std::string& change) {
    return train({"--start-from=old/last.h5", "--overwrite", change});
  };
  EXPECT_THAT(restart(delays), exits(0, "hidden/synaptic_delay is blurred again"));
  EXPECT_THAT(restart("--epochs=1"), exits(0, "synaptic_delay is not used"));
  const Outcome cut = restart("--set=layers.0.synaptic_delay={max_ms: 4, width_ms: 0}");
  EXPECT_THAT(cut, exits(0, "is cut to its max_ms of 4"));
  EXPECT_THAT(cut.err, Not(HasSubstr("blurred")));
}

TEST_F(Advice, PatienceWaitsForDelaysToNarrow) {
  Arguments stuck{"--json",
                  "--overwrite",
                  "--epochs=20",
                  "--set=training.patience=1",
                  "--set=data.validation_fraction=0.3",
                  "--set=training.optimizer.learning_rate=1e-12"};
  EXPECT_EQ(train(stuck).json().size(), 2);
  stuck.emplace_back("--set=layers.0.synaptic_delay={max_ms: 5, learning_rate: 1e-12}");
  EXPECT_EQ(train(stuck).json().size(), 17);
}

}  // namespace
}  // namespace snn::test::advice_test
