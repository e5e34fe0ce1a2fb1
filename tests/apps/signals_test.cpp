// Training on generated series: what is fitted, resuming, and leaving one group out.
#include <fmt/format.h>

#include <cmath>

#include "snn/checkpoint.hpp"
#include "tests/apps/process.hpp"
#include "tests/apps/runs.hpp"

namespace snn::test::signals_test {
namespace {

class SeriesRuns : public ProgramTest {
 protected:
  SeriesRuns() {
    for (int person = 0; person < 3; ++person) write_person(person);
    scratch.write("tiny.yaml", R"(
input: {kind: series, shape: 1, steps: 10}
neuron: {model: lif}
layers: [{type: dense, size: 8}, {type: dense, size: 2, neuron: {model: readout}}]
data: {path: walks, pattern: "{label}_{person}", slice: true}
training: {epochs: 2, batch: 4, loss: {type: cross_entropy}}
)");
  }

  /// The mean of the person's readings is 100 times the number, plus 19.5.
  void write_person(int person) {
    for (const int rising : {0, 1}) {
      std::string text = "time_ms,a\n";
      for (int i = 0; i < 40; ++i)
        text += fmt::format("{},{}\n", 10 * i, 100 * person + (rising == 1 ? i : 39 - i));
      scratch.write(fmt::format("walks/{}_p{}.csv", rising == 1 ? "up" : "down", person), text);
    }
  }
  InputSpec stored_input(const std::string& run) {
    return load_checkpoint(at(run + "/last.h5")).config.network.input;
  }
};

TEST_F(SeriesRuns, KeepTheirStandardizationWhenTheyResumeOrStartOthers) {
  ASSERT_THAT(train({"--out=whole"}), exits(0, "from 100 Hz"));
  EXPECT_EQ(stored_input("whole").mean, std::vector{119.5});
  ASSERT_THAT(train({"--epochs=1"}), exits(0));
  ASSERT_THAT(train({"--resume"}), exits(0));
  expect_same_run(at("whole"), at("runs/tiny"));
  write_person(3);
  ASSERT_THAT(train({"--resume", "--epochs=3"}), exits(0));
  ASSERT_THAT(train({"--start-from=whole/last.h5", "--out=next"}), exits(0));
  EXPECT_EQ(stored_input("runs/tiny"), stored_input("whole"));
  EXPECT_EQ(stored_input("next"), stored_input("whole"));
}

TEST_F(SeriesRuns, PlayAFileToItsEndInItsOwnTimeAndDoubtItsUnits) {
  ASSERT_THAT(train({"--set=training.loss.over_time=each_step"}), exits(0));
  std::string text = "time_ms,a,label\n";
  for (int i = 0; i < 35; ++i) text += fmt::format("{},{},UP\n", 10 * i, 90000 + i);
  scratch.write("other.csv", text);
  const Outcome played = run("snn-sim", {"runs/tiny/last.h5", "other.csv", "--evaluate", "--json"});
  EXPECT_THAT(played, exits(0, "Check its units"));
  EXPECT_THAT(played.out, testing::HasSubstr(R"("sample_ms":350.0,"labelled":35)"));
}

TEST_F(SeriesRuns, LeaveEachGroupOut) {
  const Outcome outcome = train({"--leave-one-out=person", "--json"});
  ASSERT_THAT(outcome, exits(0, "16 training, 0 validation and 8 test samples"));
  EXPECT_EQ(stored_input("runs/tiny/data.leave_out=p0/seed-0").mean, std::vector{169.5});
  const std::vector<Json> lines = outcome.json();
  ASSERT_EQ(lines.size(), 3 * 2 + 3 + 1);
  double sum = 0;
  for (int i = 6; i < 9; ++i) sum += lines[i]["test_loss"]["mean"].get<double>();
  EXPECT_EQ(lines[9]["groups"], 3);
  EXPECT_DOUBLE_EQ(lines[9]["test_loss"]["mean"], sum / 3);
  EXPECT_THAT(read_file(at("runs/tiny/group_summary.csv")), testing::HasSubstr("\n3,"));
  EXPECT_THAT(train({"--leave-one-out=person", "--out=other", "--set=input.mean=0.5"}),
              exits(2, "may have seen them all"));
  EXPECT_THAT(train({"--leave-one-out=place", "--out=other"}), exits(2, "has no field {place}"));
}

}  // namespace
}  // namespace snn::test::signals_test
