// What snn-sim says when there is no answer, or no input worth one.
#include <fmt/format.h>

#include "tests/apps/echo.hpp"

namespace snn::test::answers_test {
namespace {

using namespace nlohmann::literals;
using testing::AllOf;
using testing::HasSubstr;

class Answers : public EchoTest {};

const std::string tie = "t,x\n0,0\n0,1\n0,2\n";

TEST_F(Answers, ATieOfAllOutputsIsNoPrediction) {
  echo.classes = {"0", "1", "2"};
  save();
  scratch.write("set/0/silent.csv", "t,x\n");
  scratch.write("set/0/tie.csv", tie);
  scratch.write("set/1/two.csv", "t,x\n3000,1\n3000,2\n");
  const Outcome outcome = play({"set", "--json"});
  ASSERT_THAT(outcome, exits(0, "and 1 more: no prediction"));
  EXPECT_EQ(column(outcome, "prediction"), "[null, null, 1]"_json);
  EXPECT_EQ(column(outcome, "class"), R"([null, null, "1"])"_json);
  const Json all = outcome.json().back();
  EXPECT_EQ(all["correct"], 1);
  EXPECT_EQ(all["unanswered"], 2);
  EXPECT_EQ(all["confusion"], "[[0,0,0], [0,1,0], [0,0,0]]"_json);
  EXPECT_EQ(all["unanswered_by_label"], "[2, 0, 0]"_json);
  EXPECT_EQ(all["accuracy_over_time"][2]["accuracy"], 0);
  EXPECT_THAT(play({"set"}).out,
              AllOf(HasSubstr("(1 of 3); 2 unanswered"), HasSubstr("1  unanswered  correct")));

  EXPECT_THAT(play({"set/0/tie.csv", "--gif=a.gif", "--html=a.html"}).out,
              HasSubstr("tie.csv: no prediction"));
  EXPECT_EQ(column(play({"-", "--json"}, tie), "prediction"), "[null]"_json);
}

TEST_F(Answers, NamesThatAreNotUtf8StayValidJson) {
  echo.classes.assign(3, "caf\xe9");
  save();
  scratch.write("\xff.csv", "t,x\n0,1\n");
  const Outcome outcome = play({"\xff.csv", "--json"});
  ASSERT_THAT(outcome, exits(0));
  EXPECT_EQ(outcome.json().at(0)["class"], "caf\uFFFD");
}

TEST_F(Answers, ARegressionHasItsErrorAndR2) {
  echo.config.training.loss.type = LossType::mse;
  save();
  scratch.write("a.csv", "t,x\n0,0\n");
  scratch.write("b.csv", "t,x\n0,0\n1000,0\n2000,0\n");
  scratch.write("list.csv", "file,value1,value2,value3\na.csv,0,0,0\nb.csv,0.5,0,0\n");
  const Json scores = play({"list.csv", "--json"}).json().back()["regression"];
  EXPECT_NEAR(scores["outputs"][0]["mse"].get<double>(), (0.01 + 0.04) / 2, 1e-12);
  EXPECT_NEAR(scores["r2"].get<double>(), 1 - 0.05 / 0.125, 1e-12);
  EXPECT_TRUE(scores["outputs"][1]["r2"].is_null());
  EXPECT_THAT(play({"list.csv"}).out, AllOf(HasSubstr("R^2"), HasSubstr("0.6000")));
}

TEST_F(Answers, WholeMillisecondsAreRefusedInFilesAndStreams) {
  for (const int length : {20, 30'000}) {
    std::string text = "t,x\n";
    for (int ms = 0; ms < length; ++ms) text += fmt::format("{},1\n", ms);
    scratch.write("a.csv", text);
    EXPECT_THAT(play({"a.csv"}), exits(2, "--time-unit"));
    EXPECT_THAT(play({"a.csv", "--window-ms=5"}), exits(2, "--time-unit"));
    EXPECT_EQ(column(play({"a.csv", "--time-unit=ms", "--json"}), "counts"), "[[0,10,0]]"_json);
    const Outcome piped = play({"-"}, text.substr(0, text.find('\n', 20'000)));
    EXPECT_THAT(piped, exits(2, "--time-unit"));
    EXPECT_EQ(piped.out, "");
  }
}

TEST_F(Answers, ARecordingThatMissesTheNetworkIsRefused) {
  scratch.write("late.csv", "t,x\n5000000,1\n");
  EXPECT_THAT(play({"late.csv"}), exits(2, "no events reach the network from late.csv"));
  EXPECT_THAT(play({"late.csv", "--start=first_event"}), exits(0));
  EXPECT_THAT(play({"late.csv", "--whole"}), exits(0));
  EXPECT_THAT(play({"-"}, "t,x\n-5000,1\n"), exits(2, "no events reach the network"));
  // It is the user's choice to stop before the first event of a sample.
  scratch.write("set/0/a.csv", "t,x\n0,0\n");
  scratch.write("set/1/a.csv", "t,x\n8000,1\n");
  EXPECT_THAT(play({"set", "--steps=5"}), exits(0, "came after the 5 ms played"));
}

TEST_F(Answers, AbsurdLengthsAreRefusedAtAStatedLimit) {
  scratch.write("a.csv", "t,x\n0,0\n2000000000000,1\n");
  for (const Arguments& arguments : {Arguments{"a.csv", "--steps=2000000000"},
                                     {"a.csv", "--whole"},
                                     {"a.csv", "--window-ms=10"},
                                     {"-", "--steps=2000000000"},
                                     {"-"}}) {
    EXPECT_THAT(play(arguments, arguments.size() == 1 ? read_file(at("a.csv")) : ""),
                exits(2, "100,000,000 steps"));
  }
}

}  // namespace
}  // namespace snn::test::answers_test
