#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "snn/inputs.hpp"
#include "tests/apps/echo.hpp"

namespace snn::test::evaluation_test {
namespace {

using namespace nlohmann::literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Evaluate : public EchoTest {
 protected:
  /// Class 0 is right at once, class 1 from 6 ms on, and class 2 is taken for class 1.
  void write_set(const std::string& folder, const Arguments& classes = {"0", "1", "2"}) {
    scratch.write(folder + "/" + classes[0] + "/a.csv", "t,x\n0,0\n");
    scratch.write(folder + "/" + classes[1] + "/a.csv", "t,x\n0,0\n2000,1\n5000,1\n");
    scratch.write(folder + "/" + classes[2] + "/a.csv", "t,x\n0,1\n");
  }
  [[nodiscard]] Json summary(Arguments arguments) const {
    arguments.emplace_back("--json");
    const Outcome outcome = play(arguments);
    EXPECT_THAT(outcome, exits(0));
    return outcome.out.empty() ? Json() : outcome.json().back();
  }
};

TEST_F(Evaluate, ScoresAndCountsASet) {
  write_set("set");
  const Json all = summary({"set", "--batch=2", "--chunk=3"});
  EXPECT_EQ(all["samples"], 3);
  EXPECT_EQ(all["correct"], 2);
  EXPECT_EQ(all["confusion"], "[[1,0,0], [0,1,0], [0,1,0]]"_json);
  EXPECT_EQ(all["accuracy_over_time"][4], Json({{"ms", 5}, {"accuracy", 1.0 / 3}}));
  EXPECT_EQ(all["accuracy_over_time"][5], Json({{"ms", 6}, {"accuracy", 2.0 / 3}}));
  const Json& layer = all["layers"][0];
  EXPECT_EQ(layer["spikes"], 5);
  EXPECT_EQ(layer["dead"], 1);
  EXPECT_EQ(layer["synaptic_operations"], 15);
  EXPECT_NEAR(layer["rate_hz"].get<double>(), 5 / (3 * 0.030), 1e-9);
  EXPECT_NEAR(all["energy"]["joules_per_sample"].get<double>() * 3e12,
              15 * 23.6 + 90 * 81 + 5 * 1.7, 1e-6);
  EXPECT_THAT(all["energy"]["source"].get<std::string>(), HasSubstr("Davies"));
  EXPECT_EQ(summary({"set"}), all);

  const Json own = summary({"set", "--synapse-pj=2", "--update-pj=0", "--spike-pj=6"})["energy"];
  EXPECT_NEAR(own["joules_per_sample"].get<double>(), 20e-12, 1e-20);
  EXPECT_EQ(own["source"], "the flags given");
  EXPECT_EQ(column(play({"set", "--json"}), "prediction"), "[0, 1, 1]"_json);
  EXPECT_THAT(play({"set"}).out,
              AllOf(HasSubstr("Accuracy: 66.67% (2 of 3)"), HasSubstr("x 23.6 pJ"),
                    Not(HasSubstr("a.csv: prediction"))));
}

TEST_F(Evaluate, PlaysSamplesOfDifferentLengthsToTheirEnds) {
  write_set("set");
  scratch.write("set/2/a.csv", "t,x\n0,1\n12000,2\n13000,2\n");
  const Json all = summary({"set", "--whole"});
  EXPECT_EQ(all["accuracy"], 1);
  EXPECT_EQ(all["sample_ms"], (1 + 6 + 14) / 3);
  EXPECT_EQ(all["accuracy_over_time"][12]["accuracy"], 2.0 / 3);
}

TEST_F(Evaluate, GivesTheActivityOfFilesWithoutLabels) {
  scratch.write("a.csv", "t,x\n0,0\n2000,1\n");
  const Json all = summary({"a.csv", "a.csv", "--evaluate"});
  EXPECT_TRUE(all["accuracy"].is_null());
  EXPECT_EQ(all["input_spikes"], 4);
  EXPECT_THAT(play({"a.csv", "--evaluate"}).out,
              AllOf(HasSubstr("Energy"), Not(HasSubstr("Accuracy"))));
}

TEST_F(Evaluate, TakesTheTestSplitOfAnyLayout) {
  write_set("both/test");
  scratch.write("both/train/0/a.csv", "not read");
  EXPECT_THAT(play({"both"}), exits(0, "both: playing its test split, 3 samples"));
  write_set("alone/Test");
  EXPECT_EQ(summary({"alone"})["correct"], 2);

  scratch.write("lists/7.csv", "t,x\n0,2\n");
  scratch.write("lists/test2.txt", "7 2\n7 1\n");
  scratch.write("lists/train9.txt", "7 0\n");
  EXPECT_THAT(play({"lists"}), exits(0, "playing test2.txt, 2 samples"));
  EXPECT_EQ(column(play({"lists/test2.txt", "--json"}), "label"), "[2, 1]"_json);
  // A folder that only wraps the data, as archives have, is not a class.
  std::filesystem::create_directory(at("wrapped"));
  std::filesystem::copy(at("lists"), at("wrapped/lists"));
  EXPECT_THAT(play({"wrapped"}), exits(0, "playing lists/test2.txt, 2 samples"));
  scratch.write("sheet/clips/a.csv", "t,x\n0,2\n");
  scratch.write("sheet/labels.csv", "file,label\nclips/a.csv,2\n");
  EXPECT_EQ(summary({"sheet"})["accuracy"], 1);
  scratch.write("elsewhere.csv", "label;file\n2;7.csv\n");
  EXPECT_EQ(summary({"elsewhere.csv", "--data=lists"})["accuracy"], 1);

  scratch.write("flipped.yaml", R"(
input: {shape: [1, 1, 3], steps: 99, flip_x: true}
data: {path: lists, train: train9.txt}
)");
  EXPECT_THAT(play({"flipped.yaml"}), exits(0, "playing all of it, 1 sample"));
  EXPECT_EQ(summary({"flipped.yaml"})["accuracy"], 1);
}

TEST_F(Evaluate, DoesNotTakeEventsForAList) {
  scratch.write("1.csv", "1,0,0,1\n2,1,0,1\n");
  scratch.write("2.csv", "t,x\n1,0\n2,1\n");
  EXPECT_EQ(column(play({"1.csv", "2.csv", "--columns=txyp", "--json"}), "input"),
            R"(["1.csv", "2.csv"])"_json);
}

TEST_F(Evaluate, MatchesClassesByName) {
  write_set("two", {"clap", "clap", "wave"});
  EXPECT_THAT(play({"two"}), exits(2, "does not name its 3 outputs"));
  echo.classes = {"zig", "clap", "wave"};
  save();
  write_set("set", {"zig", "Clap", "wave"});
  EXPECT_EQ(summary({"set"})["confusion"], "[[1,0,0], [0,1,0], [0,1,0]]"_json);
  std::filesystem::rename(at("set/wave"), at("set/bow"));
  EXPECT_THAT(play({"set"}), exits(2, "the class \"bow\""));
}

TEST_F(Evaluate, AgreesWithTrainingOnTheModelsOwnData) {
  const Outcome trained = train({"--out=.", "--json"});
  std::filesystem::rename(at("last.h5"), at("echo.h5"));
  scratch.write("test/notes.md", "A folder of this name does not hide the split.");
  EXPECT_EQ(summary({"test"})["accuracy"], trained.json().back()["test_accuracy"]);
  EXPECT_EQ(summary({"train"})["samples"], 14);
  EXPECT_EQ(summary({"tiny.yaml"}), summary({"test"}));
  EXPECT_THAT(play({"validation"}), exits(2, "no validation samples"));
  EXPECT_THAT(play({"./test"}), exits(2, "found no splits"));
}

TEST_F(Evaluate, KnowsWhetherTheModelsDataIsStillThere) {
  ASSERT_THAT(train({write_class_folders("data"), "--out=."}), exits(0));
  const auto is_there = [&](const std::string& folder) {
    InputOptions options{.model_file = at("last.h5")};
    if (!folder.empty()) options.data = at(folder);
    return Inputs(load_model(options.model_file), std::vector<std::string>{}, options)
        .add_own_data();
  };
  EXPECT_TRUE(is_there(""));
  std::filesystem::rename(at("data"), at("moved"));
  EXPECT_FALSE(is_there(""));
  EXPECT_TRUE(is_there("moved"));
  std::filesystem::remove_all(at("moved/all"));
  EXPECT_FALSE(is_there("moved"));
}

TEST_F(Evaluate, ScoresSlayersNetworkAsSlayerDoes) {
  SNN_REQUIRE_DATA("slayer/trained");
  SNN_REQUIRE_DATA("nmnist-small");
  const std::string net = data_dir() / "slayer/trained/nmnist_loihi.net";
  EXPECT_THAT(run("snn-sim", {net, data_dir() / "nmnist-small", "--device=cpu"}).out,
              HasSubstr("Accuracy: 100.00% (100 of 100)"));
  const Outcome by_config = run("snn-sim", {net, data_dir() / "slayer/configs/nmnist_loihi.yaml",
                                            "--data", data_dir() / "nmnist-small", "--device=cpu"});
  EXPECT_THAT(by_config.out, HasSubstr("(100 of 100)")) << by_config;
  EXPECT_THAT(run("snn-sim", {net, "test"}), exits(2, "names no data"));
}

class Frames : public EchoTest {
 protected:
  static std::string npy(const std::string& shape, const std::vector<float>& values,
                         const std::string& fortran = "False") {
    const std::string header = fmt::format(
        "{:117}\n",
        fmt::format("{{'descr': '<f4', 'fortran_order': {}, 'shape': {}, }}", fortran, shape));
    std::string data(values.size() * sizeof(float), '\0');
    std::memcpy(data.data(), values.data(), data.size());
    return std::string("\x93NUMPY\1\0\x76\0", 10) + header + data;
  }
  Json counts(const std::string& array, Arguments more = {}) {
    scratch.write("a.npy", array);
    more.insert(more.end(), {"a.npy", "--frames", "--json"});
    return column(play(more), "counts");
  }
};

TEST_F(Frames, ArePlayedInOrderOrHeld) {
  // A neuron fires once its inputs add up to 0.9.
  const std::vector<float> two_steps{1, 0.5, 0.25, 1, 0.5, 0.25};
  EXPECT_EQ(counts(npy("(2, 3)", two_steps)), "[[2,1,0]]"_json);
  EXPECT_EQ(counts(npy("(2, 1, 1, 3)", two_steps), {"--chunk=1"}), "[[2,1,0]]"_json);
  EXPECT_EQ(counts(npy("(2, 3)", {1, 1, 0.5, 0.5, 0.25, 0.25}, "True")), "[[2,1,0]]"_json);
  EXPECT_EQ(counts(npy("(3,)", {1, 0.5, 0.25}), {"--chunk=3"}), "[[10,5,2]]"_json);
  EXPECT_EQ(counts(npy("(1, 1, 3)", {1, 0.5, 0.25}), {"--steps=4"}), "[[4,2,1]]"_json);
  EXPECT_EQ(column(play({"-", "--frames", "--window-ms=1", "--json"}, npy("(2, 3)", two_steps)),
                   "counts"),
            "[[1,0,0], [1,1,0]]"_json);
}

TEST_F(Frames, AreCutOnlyWithAWarning) {
  EXPECT_EQ(counts(npy("(12, 3)", std::vector<float>(36, 1)), {"--whole"}), "[[12,12,12]]"_json);
  EXPECT_THAT(play({"a.npy", "--frames"}), exits(0, "more frames than the 10 played"));
}

TEST_F(Frames, MustFitTheInput) {
  const auto refused = [&](const std::string& content) {
    scratch.write("a.npy", content);
    return play({"a.npy", "--frames"});
  };
  EXPECT_THAT(refused(npy("(3, 2)", std::vector<float>(6))), exits(2, "has the shape (3, 2)"));
  EXPECT_THAT(refused(npy("(2, 3)", {0, 0, 0, 0, NAN, 0})), exits(2, "item 4 is nan"));
  EXPECT_THAT(refused(npy("(2, 3)", {0, 0})), exits(2, "but has only 136 bytes"));
  EXPECT_THAT(refused("t,x\n0,0\n"), exits(2, "not a NumPy array"));
}

}  // namespace
}  // namespace snn::test::evaluation_test
