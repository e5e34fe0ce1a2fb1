// What snn-train says about settings that do not do what they seem to.
#include "tests/apps/process.hpp"

namespace snn::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Advice = ProgramTest;

TEST_F(Advice, NamesSettingsWithoutEffect) {
  EXPECT_THAT(train({"--dry-run"}).err, Not(HasSubstr("Warning")));
  EXPECT_THAT(train({"--dry-run", "--set=training.loss.logit_scale=10"}),
              exits(0, "num_spikes does not use logit_scale"));
  EXPECT_THAT(train({"--dry-run", "--set=training.loss={type: spike_rate, true_rate: 50}"}),
              exits(0, "true_rate of 50 is out of reach"));
  EXPECT_THAT(train({"--dry-run", "--set=neuron={model: lif, per_channel: true}"}),
              exits(0, "per_channel of the lif neurons has no effect"));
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
}  // namespace snn::test
