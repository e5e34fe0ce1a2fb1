#include <cstdlib>
#include <numeric>
#include <sstream>
#include <tuple>

#include "core/hdf5/file.hpp"
#include "snn/checkpoint.hpp"
#include "snn/device.hpp"
#include "tests/apps/process.hpp"

namespace snn::test::sim_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Sim : public ProgramTest {
 protected:
  void SetUp() override {
    ASSERT_THAT(train({"--out", ".", "--epochs", "1"}), exits(0));
    // Records of .bs2: x, y, then polarity and time in microseconds. One x lies outside.
    scratch.write("a.bs2", std::string("\1\2\x80\x04\x10\x63\1\0\x08\x10", 10));
  }
  [[nodiscard]] Outcome play(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"--device", "cpu", "last.h5"});
    return run("snn-sim", arguments);
  }
};

TEST_F(Sim, PrintsEachInputInOrder) {
  const Outcome outcome = play({"test:4", "a.bs2", "train:0", "--json"});
  ASSERT_THAT(outcome, exits(0, "a.bs2: dropped 1 event outside"));
  const std::vector<Json> lines = outcome.json();
  ASSERT_EQ(lines.size(), 3);
  EXPECT_EQ(lines[0]["input"], "test:4");
  EXPECT_TRUE(lines[0]["label"].is_number_integer());
  EXPECT_TRUE(lines[0]["prediction"].is_number_integer());
  EXPECT_EQ(lines[0]["counts"].size(), 3);
  EXPECT_TRUE(lines[0]["counts"][0].is_number_integer());
  EXPECT_EQ(lines[1]["input"], "a.bs2");
  EXPECT_FALSE(lines[1].contains("label"));
  EXPECT_THAT(play({"test:4"}).out, AllOf(HasSubstr("test:4: prediction"), HasSubstr("|##")));
}

TEST_F(Sim, BatchAndChunkDoNotChangeTheResult) {
  const Outcome whole = play({"test:0", "test:1", "test:2", "--json"});
  ASSERT_THAT(whole, exits(0));
  EXPECT_EQ(play({"test:0", "test:1", "test:2", "--json", "--batch=2", "--chunk=7"}).out,
            whole.out);
  EXPECT_NE(play({"test:0", "test:1", "test:2", "--json", "--steps=5"}).out, whole.out);
}

TEST_F(Sim, RecordsWhatItCounts) {
  const Outcome outcome = play({"test:0", "test:1", "test:2", "--batch=2", "--chunk=7",
                                "--steps=45", "--record", "out.h5", "--json"});
  ASSERT_THAT(outcome, exits(0));
  const auto file = hdf5::File::open(at("out.h5"));
  EXPECT_THAT(file.read_texts("layer_names"), ElementsAre("hidden", "output"));
  EXPECT_THAT(file.shape("inputs/2/hidden/voltages"), ElementsAre(45, 12, 1, 1));
  std::vector<int> counts(3);
  const std::vector<float> spikes = file.read<float>("inputs/2/output/spikes");
  for (std::size_t i = 0; i < spikes.size(); ++i) counts[i % 3] += static_cast<int>(spikes[i]);
  EXPECT_EQ(outcome.json().at(2)["counts"], Json(counts));
  EXPECT_GT(std::accumulate(counts.begin(), counts.end(), 0), 0);
}

TEST_F(Sim, GivesTheValuesOfARegressionAndTheStepsOfEachLayer) {
  scratch.write("fit.yaml", R"(
input: {shape: [2, 4, 5], steps: 8}
layers:
  - {type: decimate, factor: 2}
  - {type: dense, size: 1, neuron: {model: readout}}
data: {train: [{input: a.bs2, values: [0.25]}]}
training: {epochs: 200, loss: {type: mse, start_ms: 4}, optimizer: {learning_rate: 0.02}}
)");
  ASSERT_THAT(run("snn-train", {"fit.yaml", "--device=cpu", "--out=.", "--overwrite"}), exits(0));
  const Json answer = play({"a.bs2", "--json", "--chunk=2", "--record=out.h5"}).json().at(0);
  EXPECT_TRUE(answer["prediction"].is_null());
  EXPECT_NEAR(answer["values"].at(0).get<double>(), 0.25, 0.002);
  EXPECT_THAT(hdf5::File::open(at("out.h5")).read<double>("layer_dt_ms"), ElementsAre(2));
}

TEST_F(Sim, PlaysAnyFormatToItsEnd) {
  scratch.write("a.csv", "t_ms;x;y;p\n7000;2;4;1\n7001,04;2;4;1\n7001,5;3;5;1\n7100;0;0;0\n");
  EXPECT_THAT(play({"a.csv", "--downsample=2"}), exits(2, "--start first_event"));
  const Outcome outcome = play(
      {"a.csv", "--downsample=2", "--start=first_event", "--whole", "--json", "--record=out.h5"});
  ASSERT_THAT(outcome, exits(0));
  EXPECT_EQ(outcome.json().at(0)["events"]["binned"], 3);
  EXPECT_EQ(outcome.json().at(0)["events"]["merged"], 1);
  EXPECT_EQ(hdf5::File::open(at("out.h5")).shape("inputs/0/output/spikes")[0], 101);
}

TEST_F(Sim, EncodesAnImageAsTrainingDid) {
  const std::string pictures = fixture("images/pictures");
  ASSERT_THAT(train({"--out=.", "--overwrite",
                     "--set=data={path: '" + pictures + "', images: {encoding: latency}}"}),
              exits(0));
  const std::vector<Json> lines = play({pictures + "/a/deep.png", "train:0", "--json"}).json();
  EXPECT_EQ(lines.at(0)["events"]["binned"], 3);
  EXPECT_EQ(lines.at(0)["counts"], lines.at(1)["counts"]);
}

TEST_F(Sim, RecordsChosenLayers) {
  ASSERT_THAT(play({"--layer", "dropout2", "test:0", "--record", "out.h5"}), exits(0));
  EXPECT_THAT(hdf5::File::open(at("out.h5")).datasets("inputs"), ElementsAre("0/dropout2/spikes"));
}

TEST_F(Sim, RecordReplacesOnlyARecording) {
  for (const char* name : {"last.h5", "best.h5", "a.bs2"}) {
    const std::string before = read_file(at(name));
    EXPECT_THAT(play({"a.bs2", "--record", name}), exits(2, "not a Ranvier recording"));
    EXPECT_EQ(read_file(at(name)), before) << name;
  }
  ASSERT_THAT(play({"a.bs2", "--record=out.h5"}), exits(0));
  EXPECT_THAT(play({"test:0", "--record=out.h5"}), exits(0));
}

TEST_F(Sim, FindsMovedData) {
  ASSERT_THAT(train({write_class_folders("data"), "--out=.", "--overwrite"}), exits(0));
  const Outcome before = play({"train:1"});
  std::filesystem::rename(at("data"), at("moved"));
  EXPECT_THAT(play({"train:1"}), exits(2, "Pass --data"));
  const Outcome after = play({"train:1", "--data=moved"});
  EXPECT_THAT(after, exits(0));
  EXPECT_EQ(after.out, before.out);
  std::filesystem::rename(at("moved/all/wave"), at("moved/all/bow"));
  EXPECT_THAT(play({"train:1", "--data=moved"}), exits(2, "which the model does not know"));
}

TEST_F(Sim, FindsAMovedListByItsName) {
  write_class_folders("data");
  const std::string list = scratch.write("data/list.txt", "all/wave/a.bs2 2\nall/clap/a.bs2 0\n");
  ASSERT_THAT(train({"--set=data={path: data, train: '" + list + "'}", "--out=.", "--overwrite"}),
              exits(0));
  std::filesystem::rename(at("data"), at("moved"));
  EXPECT_THAT(play({"train:0", "--data=moved"}).out, HasSubstr("label 2"));
}

TEST_F(Sim, SummarisesDoubtfulInputs) {
  scratch.write("empty.bs2", "");
  scratch.write("long.bs2", "\1\2\x80\x04\x10\1\2\x81\x04\x10");  // At 1 ms and at 67 ms.
  Arguments inputs(100, "empty.bs2");
  inputs.insert(inputs.begin(), {"--json", "test:0"});
  const Outcome outcome = play(inputs);
  EXPECT_EQ(outcome.err,
            "Warning: empty.bs2 and 99 more: no events to play.\n"
            "Warning: empty.bs2 and 99 more: no prediction, because no output fired or all "
            "outputs tie.\n");
  EXPECT_EQ(outcome.json().size(), 101);
  EXPECT_THAT(play({"long.bs2"}), exits(0, "long.bs2: 1 of 2 events came after the 40 ms"));
  EXPECT_THAT(play({"long.bs2", "--steps=70"}).err, testing::Not(HasSubstr("came after")));
}

TEST_F(Sim, ReportsTheFirstBadFileOfABatch) {
  scratch.write("first.bs2", "\1\2\3");
  scratch.write("second.bs2", "\1\2");
  EXPECT_THAT(play({"a.bs2", "first.bs2", "second.bs2", "second.bs2", "--batch=4"}),
              exits(2, "first.bs2"));
}

TEST_F(Sim, BenchmarkPrintsOneObject) {
  const Outcome outcome = play({"test:0", "test:1", "test:2", "--batch=2", "--benchmark"});
  ASSERT_THAT(outcome, exits(0));
  ASSERT_EQ(outcome.json().size(), 1);
  const Json result = outcome.json()[0];
  EXPECT_EQ(result.size(), 6);
  EXPECT_EQ(result["batch"], 2);
  EXPECT_EQ(result["chunk"], 40);
  EXPECT_THAT(result["device"].get<std::string>(), HasSubstr("cpu"));
  // Three samples of 40 ms take two batches of 40 steps.
  const double rate = result["samples_per_second"];
  EXPECT_NEAR(result["times_real_time"].get<double>() / rate, 0.04, 1e-9);
  EXPECT_NEAR(result["step_us"].get<double>() * 2 * 40 * rate, 3e6, 1);
}

TEST_F(Sim, BadUsageOrInputHasStatusTwo) {
  EXPECT_THAT(play({}), exits(2, "INPUT is required"));
  EXPECT_THAT(play({"a.bs2", "absent.bs2"}), exits(2, "absent.bs2"));
  EXPECT_THAT(play({"test:5"}), exits(2, "test:0 to test:4"));
  EXPECT_THAT(play({"validation:0"}), exits(2, "no validation samples"));
  EXPECT_THAT(play({"a.bs2", "--chunk", "0"}), exits(2, "--chunk"));
  EXPECT_THAT(play({"a.bs2", "--layer", "hidden"}), exits(2, "--record"));
  EXPECT_THAT(play({"a.bs2", "--record=o.h5", "--layer=x"}), exits(2, "hidden, dropout2, output"));
  EXPECT_THAT(play({"a.bs2", "--record=o.h5", "--benchmark"}), exits(2, "excludes"));
  EXPECT_THAT(play({"test:0", "--data", "."}), exits(2, "--data does not apply"));
  EXPECT_THAT(play({"a.bs2", "--data", "."}), exits(2, "no INPUT is a sample list"));
  EXPECT_THAT(run("snn-sim", {"tiny.yaml", "a.bs2"}), exits(2, "tiny.yaml: not an HDF5 file"));
}

/// The parameter is the device.
class PublishedCounts : public ProgramTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    SNN_REQUIRE_DATA("slayer/trained");
    try {
      std::ignore = Device(GetParam());
    } catch (const DeviceError& error) {
      if (std::getenv("SNN_REQUIRE_GPU") != nullptr) FAIL() << error.what();
      GTEST_SKIP() << "no GPU: " << error.what();
    }
  }

  /// Plays the first `most` samples of NETWORK_counts.csv, whose rows end with the counts.
  void expect_counts(const std::string& network, const std::string& folder, int outputs,
                     Arguments arguments, std::size_t most = 100) const {
    const std::string stem = data_dir() / "slayer/trained" / network;
    arguments.insert(arguments.end(), {stem + ".net", "--json", "--device", GetParam()});
    std::vector<Json> expected;
    std::istringstream rows(read_file(stem + "_counts.csv"));
    std::string row;
    std::getline(rows, row);
    while (expected.size() < most && std::getline(rows, row)) {
      const auto cells = Json::parse("[" + row + "]").get<std::vector<int>>();
      arguments.push_back(data_dir() / folder / (std::to_string(cells[0]) + ".bs2"));
      expected.emplace_back(std::vector<int>(cells.end() - outputs, cells.end()));
    }
    const Outcome outcome = run("snn-sim", arguments);
    ASSERT_THAT(outcome, exits(0));
    const std::vector<Json> lines = outcome.json();
    ASSERT_EQ(lines.size(), expected.size());
    for (std::size_t i = 0; i < lines.size(); ++i) {
      EXPECT_EQ(lines[i]["counts"], expected[i]) << arguments[0] << " " << lines[i]["input"];
    }
  }
};

TEST_P(PublishedCounts, NmnistAtAnyChunk) {
  SNN_REQUIRE_DATA("nmnist-small");
  expect_counts("nmnist_loihi", "nmnist-small", 10, {});
  for (const char* chunk : {"--chunk=1", "--chunk=37", "--chunk=300"}) {
    expect_counts("nmnist_loihi", "nmnist-small", 10, {chunk});
  }
}

TEST_P(PublishedCounts, GestureAtAnyChunk) {
  SNN_REQUIRE_DATA("gesture-clips");
  expect_counts("gesture_loihi", "gesture-clips", 11, {});
  for (const char* chunk : {"--chunk=1", "--chunk=1450"}) {
    expect_counts("gesture_loihi", "gesture-clips", 11, {chunk}, 2);
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, PublishedCounts, testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param; });

}  // namespace
}  // namespace snn::test::sim_test
