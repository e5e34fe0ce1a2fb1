// Playing generated sounds and series from a checkpoint alone: files, folders, pipes and exports.
#include <cmath>
#include <numbers>

#include "snn/exchange.hpp"
#include "tests/apps/echo.hpp"

namespace snn::test::front_end_test {
namespace {

using namespace nlohmann::literals;
using testing::HasSubstr;
using testing::Not;

/// 16-bit samples at 8 kHz of a tone at the peak of one of three mel bands.
std::string tone(int band, int ms) {
  const double hz = 700 * std::pow(4700.0 / 700, (band + 1) / 4.0) - 700;
  std::vector<std::int16_t> samples(8 * ms);
  for (int n = 0; n < std::ssize(samples); ++n)
    samples[n] = static_cast<std::int16_t>(16384 * std::sin(2 * std::numbers::pi * hz * n / 8000));
  return {reinterpret_cast<const char*>(samples.data()), 2 * samples.size()};
}

/// A recorder that writes to a pipe does not know the size, and claims the largest.
std::string wav_header(std::uint32_t bytes = 0x7fff0000) {
  const auto words = [](const std::vector<std::uint32_t>& all) {
    return std::string(reinterpret_cast<const char*>(all.data()), 4 * all.size());
  };
  return "RIFF" + words({bytes + 36}) + "WAVEfmt " + words({16, 0x10001, 8000, 16000, 0x100002}) +
         "data" + words({bytes});
}

std::string wav(const std::string& samples) { return wav_header(samples.size()) + samples; }

/// Each output fires while its band has a tone.
class Sound : public EchoTest {
 protected:
  Sound() {
    echo.config.network.input = {
        .shape = {3},
        .dt_ms = 10,
        .steps = 20,
        .kind = InputKind::sound,
        .mean = {-3.5},
        .deviation = {0.01},
        .front_end = {.rate_hz = 8000, .coding = Coding::rate, .window_ms = 10}};
    save();
  }
};

TEST_F(Sound, EachFileIsPlayedForItsOwnLength) {
  scratch.write("short.wav", wav(tone(1, 70)));
  scratch.write("long.wav", wav(tone(0, 150) + tone(2, 5000)));
  const Outcome cut = play({"long.wav", "short.wav", "--json"});
  ASSERT_THAT(cut, exits(0, "long.wav: has more steps than the 20 played"));
  EXPECT_EQ(column(cut, "counts"), "[[15,0,5], [0,7,0]]"_json);
  const Outcome whole = play({"long.wav", "short.wav", "--json", "--whole", "--chunk=33"});
  EXPECT_EQ(column(whole, "counts"), "[[15,0,500], [0,7,0]]"_json);
  EXPECT_EQ(whole.err, "");
}

TEST_F(Sound, FoldersAreLabelledByClassOrByTheNamesOfTheTrainingData) {
  echo.config.data.pattern = "{label}_{take}";
  save();
  scratch.write("named/1_0.wav", wav(tone(1, 70)));
  scratch.write("named/2_0.wav", wav(tone(0, 150) + tone(2, 300)));
  scratch.write("sorted/1/a.wav", wav(tone(1, 70)));
  scratch.write("sorted/2/b.wav", wav(tone(0, 150) + tone(2, 300)));
  for (const char* folder : {"named", "sorted"}) {
    EXPECT_THAT(play({folder}).out, HasSubstr("Accuracy: 50.00%"));
    EXPECT_THAT(play({folder, "--whole"}).out, HasSubstr("Accuracy: 100.00%"));
  }
}

TEST_F(Sound, APipeIsAnsweredAsItGoesAndAsAFileIs) {
  Process process("snn-sim", with_model({"-"}), scratch.path());
  process.write(wav_header() + tone(2, 200));
  EXPECT_TRUE(process.wait_for("- [0, 200) ms: prediction 2, 20 of 20 spikes\n"));
  process.write(tone(0, 50));
  const Outcome outcome = process.finish();
  EXPECT_THAT(outcome, exits(0, "standard input: 25 steps played."));
  EXPECT_THAT(outcome.out, HasSubstr("- [200, 250) ms: prediction 0, 5 of 5 spikes\n"));

  const std::string samples = tone(1, 130) + tone(0, 300);
  scratch.write("a.wav", wav(samples));
  const Json counts = "[[7,13,0], [20,0,0], [3,0,0]]"_json;
  EXPECT_EQ(column(play({"a.wav", "--window-ms=200", "--json"}), "counts"), counts);
  EXPECT_EQ(column(play({"-", "--format=s16", "--json"}, samples), "counts"), counts);
  EXPECT_THAT(play({"-", "--format=bs2"}, samples), exits(2, "not a format of signals"));
  EXPECT_THAT(play({"-"}), exits(2, "ended before its first byte"));
}

TEST_F(Sound, TheSummedSoftmaxIsShownAsConfidences) {
  echo.config.training.loss = {.type = LossType::cross_entropy,
                               .over_time = Statistic::softmax_sum};
  save();
  const Outcome outcome = play({"-", "--format=s16", "--json"}, tone(1, 100));
  const double e = std::numbers::e;
  EXPECT_NEAR(column(outcome, "confidences")[0][1].get<double>(), e / (e + 2), 1e-6);
  EXPECT_THAT(play({"-", "--format=s16"}, tone(1, 100)).out, HasSubstr("1, confidence 0.58"));
}

TEST_F(Sound, AnExportKeepsTheFrontEnd) {
  scratch.write("a.wav", wav(tone(1, 70)));
  const Outcome exported = run("snn-model", {"export", "echo.h5", "echo.nir", "a.wav"});
  ASSERT_THAT(exported, exits(0, "The front end is only in the metadata"));
  EXPECT_EQ(load_model(at("echo.nir")).network.input, echo.config.network.input);
  EXPECT_EQ(column(run("snn-sim", {"echo.nir", "a.wav", "--json"}), "counts"), "[[0,7,0]]"_json);
  EXPECT_THAT(run("snn-model", {"export", "echo.h5", "echo.net", "--quantize"}), exits(0));
  EXPECT_EQ(load_model(at("echo.net")).network.input, echo.config.network.input);
}

/// Each output repeats its column.
class SeriesFiles : public EchoTest {
 protected:
  SeriesFiles() {
    echo.config.network.input = {
        .shape = {3}, .steps = 10, .kind = InputKind::series, .front_end = {.standardize = false}};
  }
};

TEST_F(SeriesFiles, EachStepHasItsClassBesideItsLabel) {
  echo.config.training.loss = {.type = LossType::cross_entropy, .over_time = Statistic::each_step};
  echo.classes = {"sit", "walk", "run"};
  save();
  const std::string rows = "a,b,c,label\n0,0,1,run\n0,1,0,walk\n1,0,0,walk\n0,0,0,\n1,0,0,sit\n";
  scratch.write("a.csv", rows);
  const Outcome outcome = play({"a.csv", "--json", "--gif=a.gif"});
  ASSERT_THAT(outcome, exits(0, "Wrote a.gif"));
  EXPECT_EQ(column(outcome, "step_predictions"), "[[2,1,0,null,0]]"_json);
  EXPECT_EQ(column(outcome, "step_labels"), "[[2,1,1,null,0]]"_json);
  EXPECT_THAT(play({"a.csv"}).out, HasSubstr("0 (sit) at the last of 5 steps; 75.00% of 4 steps"));
  EXPECT_THAT(play({"a.csv", "--evaluate"}).out, HasSubstr("Accuracy: 75.00% (3 of 4 steps)"));
  EXPECT_EQ(column(play({"a.csv", "--window-ms=3", "--json"}), "step_labels"),
            "[[2,1,1], [null,0]]"_json);
  EXPECT_EQ(column(play({"-", "--window-ms=3", "--json"}, rows), "step_predictions"),
            "[[2,1,0], [null,0]]"_json);
  scratch.write("b.csv", rows + "0,0,1,swim\n");
  EXPECT_THAT(play({"b.csv"}), exits(2, "b.csv: has the label \"swim\""));
}

TEST_F(SeriesFiles, AForecastIsInTheUnitsOfItsSeriesAndGoesBeyondItsEnd) {
  echo.config.training.loss = {.type = LossType::mse};
  echo.config.network.input.signal.forecast = {.horizon = 1, .mean = {1}, .deviation = {2}};
  save();
  scratch.write("a.csv", "a,b,c\n1,0,0\n0,1,0\n0,0,1\n");
  const Outcome outcome = play({"a.csv", "--json", "--gif=a.gif"});
  ASSERT_THAT(outcome, exits(0, "Wrote a.gif"));
  EXPECT_EQ(column(outcome, "step_values"), "[[[3,1,1], [1,3,1], [1,1,3]]]"_json);
  EXPECT_EQ(column(outcome, "step_targets"), "[[[0,1,0], [0,0,1], [null,null,null]]]"_json);
  // The squared errors are 9, 0, 1 and 1, 9, 0.
  EXPECT_THAT(play({"a.csv"}).out,
              HasSubstr("values 1 1 3; RMS error 1.826 over 2 steps, in the data's units"));
  EXPECT_THAT(play({"a.csv", "--evaluate"}).out, HasSubstr("in units of the forecast's deviation"));
  EXPECT_THAT(play({"-"}, "a,b,c\n0,1,0\n").out, Not(HasSubstr("RMS")));
}

TEST_F(SeriesFiles, OneRowKeepsItsLatenciesHoweverLongItIsPlayed) {
  echo.config.network.input.front_end.coding = Coding::latency;
  echo.config.training.loss = {.type = LossType::first_spike};
  save();
  scratch.write("set/1/a.csv", "x,y,z\n0.9,0.2,0.6\n");
  scratch.write("set/2/a.csv", "x,y,z\n0.9,0.7,0.1\n");
  EXPECT_EQ(column(play({"set/1/a.csv", "--json"}), "prediction"), "[1]"_json);
  EXPECT_EQ(column(play({"set", "--whole", "--json"}), "prediction"), "[1, 2]"_json);
}

}  // namespace
}  // namespace snn::test::front_end_test
