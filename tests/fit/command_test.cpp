// snn-model fit, as a user runs it. The other files here check its numbers.
#include "tests/apps/process.hpp"

namespace snn::test::command_test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Fit : public ProgramTest {
 protected:
  void train_with(const std::string& neuron) const {
    ASSERT_THAT(train({"--epochs=1", "--set=neuron=" + neuron}), exits(0));
  }

  [[nodiscard]] Outcome fit(Arguments more) const {
    more.insert(more.begin(), {"fit", "runs/tiny/best.h5", "--device=cpu"});
    return run("snn-model", more);
  }
};

TEST_F(Fit, CountsCoresAndProbesTheModelsOwnData) {
  train_with("{model: cuba}");
  const std::vector<Json> lines = fit({"--json"}).json();
  ASSERT_EQ(lines.size(), 1);
  const Json& result = lines[0];
  EXPECT_EQ(result["cores"], 2);
  EXPECT_EQ(result["chips"], 1);
  EXPECT_EQ(result["layers"][0]["synapses"], 40 * 12);
  EXPECT_EQ(result["inputs"], 5);
  ASSERT_EQ(result["states"].size(), 4);
  EXPECT_GT(result["states"][1]["largest"], 0);
  EXPECT_TRUE(result["states"][1]["overflow"].is_null());
  EXPECT_THAT(fit({"--chip=loihi2"}).out, HasSubstr("Estimate for Loihi 2: 2 cores, on 1 chip"));
}

TEST_F(Fit, SaysWhereAStateOverflows) {
  // Without leaks, one event drives a neuron with a negative weight ever further down.
  train_with("{model: cuba, current_decay: 0, voltage_decay: 0}");
  scratch.write("one.csv", "t,x,y,p\n0,0,0,0\n");
  // No weight adds more than 16,384 in a step, so it takes at least 512 of them.
  EXPECT_THAT(fit({"one.csv", "--steps=500"}).out, ContainsRegex("hidden +voltage[ 0-9,%]+no\n"));
  EXPECT_THAT(fit({"one.csv", "--steps=5000"}).out,
              ContainsRegex("hidden +voltage[ 0-9,%]+first in one.csv, step [0-9]{3,4}, neuron"));
}

TEST_F(Fit, FloatingPointNeuronsNeedQuantizing) {
  train_with("{model: lif}");
  const Json plain = fit({"--json"}).json().at(0);
  EXPECT_EQ(plain["cores"], 2);
  EXPECT_TRUE(plain["states"].empty());
  EXPECT_THAT(plain["notes"][0].get<std::string>(), HasSubstr("--quantize"));
  EXPECT_EQ(fit({"--json", "--quantize"}).json().at(0)["states"].size(), 4);
}

TEST_F(Fit, RefusesWhatNamesNothing) {
  train_with("{model: cuba}");
  EXPECT_THAT(fit({"--chip=loihi3"}), exits(2, "Give loihi1, loihi2, xylo"));
  EXPECT_THAT(fit({"absent.csv"}), exits(2, "absent.csv"));
}

}  // namespace
}  // namespace snn::test::command_test
