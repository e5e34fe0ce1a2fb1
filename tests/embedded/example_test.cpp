// The program `example` against snn-sim, from the same file to the same JSON.
#include <cmath>

#include "tests/embedded/support.hpp"

namespace snn::test::example_test {
namespace {

void expect_close(const Json& ours, const Json& theirs, const std::string& key) {
  if (ours.is_number() && theirs.is_number()) {
    const auto wanted = theirs.get<double>();
    EXPECT_NEAR(ours.get<double>(), wanted, 1e-4 * (1 + std::abs(wanted))) << key;
  } else if (theirs.is_array() && ours.size() == theirs.size()) {
    for (std::size_t i = 0; i < theirs.size(); ++i) expect_close(ours[i], theirs[i], key);
  } else {
    EXPECT_EQ(ours, theirs) << key;
  }
}

std::string little_endian(std::uint32_t x, int bytes) {
  return {reinterpret_cast<const char*>(&x), static_cast<std::size_t>(bytes)};
}

/// A chirp in noise, different on each channel.
std::string wav(int rate, int channels, int rows) {
  std::string samples;
  for (int i = 0; i < rows * channels; ++i) {
    const double x = 0.3 * std::sin(1e-4 * i * i * (1 + i % channels)) +
                     0.02 * Random(0, Purpose::generate).uniform(i);
    samples += little_endian(static_cast<std::uint32_t>(std::lround(32767 * x)), 2);
  }
  return "RIFF" + little_endian(36 + samples.size(), 4) + "WAVEfmt " + little_endian(16, 4) +
         little_endian(1, 2) + little_endian(channels, 2) + little_endian(rate, 4) +
         little_endian(2 * rate * channels, 4) + little_endian(2 * channels, 2) +
         little_endian(16, 2) + "data" + little_endian(samples.size(), 4) + samples;
}

std::string table(int rows, int columns) {
  std::string text;
  for (int i = 0; i < rows * columns; ++i) {
    text += fmt::format("{:.3f}{}", Random(1, Purpose::generate).uniform(i),
                        (i + 1) % columns == 0 ? '\n' : ',');
  }
  return text;
}

class Example : public ExportTest {
 protected:
  /// `file` goes to snn-sim, and `text` to the example if it takes another form.
  void expect_same_answer(const std::string& file, const std::string& text = "") const {
    const Outcome simulated = run("snn-sim", {"model.h5", file, "--json", "--device=cpu"});
    const Outcome played = example(text.empty() ? file : text);
    ASSERT_THAT(simulated, exits(0));
    ASSERT_THAT(played, exits(0));
    const Json ours = played.json().at(0);
    const Json theirs = simulated.json().at(0);
    EXPECT_NE(theirs["counts"], Json(std::vector<int>(theirs["counts"].size())));
    for (const auto& [key, value] : theirs.items()) {
      if (key != "input" && key != "step_targets")
        expect_close(ours.value(key, Json("absent")), value, key);
    }
  }

  static constexpr const char* readout = R"(
neuron: {model: lif}
layers:
  - {type: dense, size: 24, weight_scale: 3}
  - {type: dense, size: 3, neuron: {model: readout}}
)";
};

TEST_F(Example, PreprocessesEventsAndKeepsUsersTextAsText) {
  Model model = model_from(R"(
input: {shape: [2, 6, 4], steps: 40, dt_ms: 0.7, binning: round, start: first_event,
        refractory_ms: 0.9, crop: {x: 2, y: 1, width: 12, height: 14}, downsample: [3, 2],
        swap_xy: true, flip_x: true, flip_polarity: true}
neuron: {model: srm}
layers:
  - {type: dense, size: 20, weight_scale: 30}
  - {type: dense, size: 4, weight_scale: 60}
training: {loss: {type: first_spike}}
)");
  model.classes.assign(4, "\"; */ \\ %s ?\?/ \n#error é\\");
  for (int i = 0; i < 4; ++i) model.classes[i] += std::to_string(i);
  build_example(model);
  std::string events = "\xef\xbb\xbft,x,y,p\r\n";
  const Random random(2, Purpose::generate);
  for (int i = 0; i < 780; ++i) {
    // Only the library filters the pixels that never reach the input, so those fire rarely.
    std::uint64_t x = 2 + random.bits(3 * i) % 12;
    std::uint64_t y = 1 + random.bits(3 * i + 1) % 12;
    if (i % 100 == 0) x = 1;
    if (i % 100 == 50) y = 14;
    events += fmt::format("{},{},{},{}\r\n", 5000 + 35 * i, x, y, random.bits(3 * i + 2) % 2);
  }
  scratch.write("events.csv", events + "40000,3,3,1\r\n");
  expect_same_answer("events.csv");

  for (const auto& [text, problem] : std::vector<std::pair<std::string, std::string>>{
           {"x,y,p,t\n1,1,1,1\n", "line 1: expected the columns t,x,y,p"},
           {"0,3,3,1\n5,3,3\n", "line 2: it has too few columns"},
           {"0,3,3,1,7\n", "line 1: it has too many columns"},
           {"0.5,3,3,1\n", "line 1: expected whole numbers"},
           {"0,3,3,1\n5,3,nan,1\n", "line 2: expected a finite number"},
           {"0,3,3,1\n9000,3,3,1\n2000,3,3,1\n", "line 3: this event's step has passed"}}) {
    scratch.write("bad.csv", text);
    EXPECT_THAT(example("bad.csv"), exits(2, problem));
  }
}

TEST_F(Example, ComputesLogMelFeatures) {
  // A step is 110.25 samples.
  build_example(model_from(std::string(readout) + R"(
input: {kind: sound, shape: 24, bands: 12, dt_ms: 10, steps: 30, sample_rate_hz: 11025, mean: -9, deviation: 3}
training: {loss: {type: cross_entropy, over_time: softmax_sum, start_ms: 30}}
)"));
  scratch.write("short.wav", wav(11025, 2, 2000));
  scratch.write("long.wav", wav(11025, 2, 5000));
  scratch.write("other.wav", wav(8000, 2, 2000));
  expect_same_answer("short.wav");
  expect_same_answer("long.wav");
  EXPECT_THAT(example("long.wav"), exits(0, "only the first 30 steps"));
  EXPECT_THAT(example("other.wav"), exits(2, "at 8000 Hz; convert it to 2 x 16 bits at 11025 Hz"));
  EXPECT_THAT(shell("./example short.wav"), exits(2, "< FILE"));
  EXPECT_THAT(example("/dev/null"), exits(2, "no samples"));
}

TEST_F(Example, CodesAFilterBankByRate) {
  build_example(model_from(std::string(readout) + R"(
input: {kind: sound, shape: 8, dt_ms: 5, steps: 80, sample_rate_hz: 8000, features: filter_bank,
        coding: rate, max_spikes: 3, mean: -4, deviation: 1}
training: {loss: {type: cross_entropy, over_time: each_step}}
)"));
  scratch.write("sound.wav", wav(8000, 1, 2010));
  expect_same_answer("sound.wav");
}

TEST_F(Example, ForecastsADeltaCodedSeries) {
  Model model = model_from(std::string(readout) + R"(
input: {kind: series, shape: 6, steps: 50, coding: delta, max_spikes: 2, mean: 0.5, deviation: 0.3}
training: {loss: {type: mse}}
)");
  model.network.input.signal.forecast = Forecast{.mean = {1, 2, 3}, .deviation = {4, 5, 6}};
  model.network.input.signal.columns = {"a", "b (mV)", "c"};
  model.slice_stride_ms = 50;  // So it plays more than its 50 steps.
  build_example(model);
  scratch.write("series.csv", "A,b (mV),c(s)\n" + table(83, 3));
  expect_same_answer("series.csv");
  scratch.write("swapped.csv", "c,b,a\n" + table(33, 3));
  EXPECT_THAT(example("swapped.csv"), exits(2, "column 1 is c, and not a"));
}

TEST_F(Example, HoldsOneRowForLatencyCoding) {
  build_example(model_from(std::string(readout) + R"(
input: {kind: series, shape: 5, steps: 30, coding: latency, reference_spike: true, standardize: false}
training: {loss: {type: mse, start_ms: 5, stop_ms: 25}}
)"));
  scratch.write("row.csv", table(1, 4));
  scratch.write("rows.csv", table(2, 4));
  expect_same_answer("row.csv");
  EXPECT_THAT(example("rows.csv"), exits(2, "one row"));
}

TEST_F(Example, StandardizesAndHoldsAFrame) {
  build_example(model_from(std::string(readout) + R"(
input: {kind: arrays, shape: [2, 2, 3], steps: 8, mean: [0.2, 0.4], deviation: [0.3, 0.5]}
training: {loss: {type: cross_entropy, over_time: maximum}}
)"));
  const std::vector<float> frame{0.5, 0, 1, 0.25, 0.75, 1, 0, 0, 0.5, 1, 0.25, 0.125};
  scratch.write("frame.npy", npy_bytes("(2, 2, 3)", frame));
  scratch.write("frame.txt", fmt::to_string(fmt::join(frame, " ")));
  expect_same_answer("frame.npy", "frame.txt");
}

}  // namespace
}  // namespace snn::test::example_test
