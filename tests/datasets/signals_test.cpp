// Sounds and series, from their files to a data set. All data is generated, but for the last tests.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "datasets/listing/pattern.hpp"
#include "datasets/sequences/fitting.hpp"
#include "datasets/sequences/sequence.hpp"
#include "datasets/signals/signal_reader.hpp"
#include "datasets/signals/units.hpp"
#include "snn/dataset.hpp"
#include "snn/model.hpp"
#include "tests/support/files.hpp"

namespace snn::test::signals_test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using Floats = std::vector<float>;

/// A tenth of a second of a sine of amplitude 0.5, in the first of some channels.
std::string tone_wav(double hz, std::uint32_t rate, std::uint16_t channels = 1) {
  std::string bytes;
  const auto add = [&](auto... values) {
    (bytes.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
  };
  const auto frame = static_cast<std::uint16_t>(2 * channels);
  const std::uint32_t size = rate / 10 * frame;
  bytes += "RIFF";
  add(size + 36);
  bytes += "WAVEfmt ";
  add(16, std::uint16_t{1}, channels, rate, rate * frame, frame, std::uint16_t{16});
  bytes += "data";
  add(size);
  for (std::uint32_t i = 0; i < rate / 10; ++i) {
    add(static_cast<std::int16_t>(
        std::lround(16384 * std::sin(2 * std::numbers::pi * hz * i / rate))));
    bytes.append(frame - 2, '\0');
  }
  return bytes;
}

Floats all_rows(SignalReader reader) {
  Floats rows;
  for (SignalBlock block; reader.read(block);)
    rows.insert(rows.end(), block.rows.begin(), block.rows.end());
  return rows;
}

/// A pipe that gives seven bytes at a time, and counts them.
ByteStream pipe_of(const std::string& bytes, std::size_t& given) {
  return ByteStream::live("pipe", [&](std::span<char> buffer) {
    const std::size_t count =
        bytes.copy(buffer.data(), std::min<std::size_t>(buffer.size(), 7), given);
    given += count;
    return count;
  });
}

class Signals : public testing::Test {
 protected:
  [[nodiscard]] Floats rows(const std::string& bytes) const {
    return all_rows({InputFile("a.csv", bytes), input});
  }
  [[nodiscard]] std::string read_error(const std::string& bytes) const {
    return input_error([&] { static_cast<void>(rows(bytes)); });
  }
  [[nodiscard]] Dataset load(const LoadOptions& options = {}) const {
    return load_dataset(data, input, {outputs}, options);
  }
  [[nodiscard]] std::string load_error() const {
    return input_error([&] { static_cast<void>(load()); });
  }
  /// Row i has a = i + offset, b = 7 and one of two labels.
  void write_ramp(const std::string& name, int count, int offset = 0) {
    std::string text = "time_ms,a,b,label\n";
    for (int i = 0; i < count; ++i)
      text += fmt::format("{},{},7,{}\n", 20 * i, i + offset, i % 10 < 3 ? "up" : "down");
    dir.write(name, text);
  }
  void use_sound() { input = {.shape = {8}, .dt_ms = 10, .steps = 12, .kind = InputKind::sound}; }

  ScratchDir dir;
  DataSpec data{.path = dir.path()};
  InputSpec input{.shape = {2}, .steps = 10, .kind = InputKind::series};
  int outputs = 2;
};

TEST_F(Signals, SoundIsMixedDownAndResampled) {
  use_sound();
  input.front_end.rate_hz = 8000;
  const Floats got = rows(tone_wav(440, 44100, 2));
  ASSERT_EQ(got.size(), 800);
  for (int i = 200; i < 600; ++i)
    ASSERT_NEAR(got[i], 0.25 * std::sin(2 * std::numbers::pi * 440 * i / 8000), 1e-3);
  EXPECT_THAT(read_error(tone_wav(440, 8000).substr(0, 30)), HasSubstr("cannot be read as sound"));
}

TEST_F(Signals, FloatsFarBeyondFullScaleAreRefused) {
  use_sound();
  input.front_end.rate_hz = 8000;
  std::string wav = tone_wav(440, 8000, 2);
  wav.replace(20, 4, std::string{3, 0, 1, 0});  // One channel of floats,
  wav[34] = 32;                                 // of as many bytes as the two had.
  const float loud = 16384;
  wav.replace(44, sizeof(loud), reinterpret_cast<const char*>(&loud), sizeof(loud));
  EXPECT_THAT(read_error(wav), HasSubstr("has the sample 16384, but full scale is 1"));
}

TEST_F(Signals, APipeGivesWhatItsFileDoesWithoutReadingAhead) {
  use_sound();
  input.front_end.rate_hz = 8000;
  const std::string wav = tone_wav(440, 8000);
  std::size_t given = 0;
  SignalBlock block;
  SignalReader(pipe_of(wav, given), input).read(block);
  EXPECT_LT(given, 200);
  EXPECT_EQ(all_rows({pipe_of(wav, given = 0), input}), rows(wav));
  const std::string bare = wav.substr(44);
  EXPECT_EQ(all_rows({pipe_of(bare, given = 0), input, "s16"}), rows(wav));
}

TEST_F(Signals, TablesAsPeopleSaveThemReadAlike) {
  for (const char* text : {
           "time_s,a,b\n0,0.5,-1\n0.02,1.25,2\n0.04,3,4\n",
           "Run 7, 1 March 2024\n\nTime;a;b\ns;g;m/s^2\n0;0,5;-1\n0,02;1,25;2\n;;\n0,04;3;4\n",
           "\xef\xbb\xbf\"t (ms)\"\t\"a\"\t\"b\"\r\n0\t0.5\t-1\r\n20\t1.25\t2\r\n40\t3\t4",
           "Date|a|b\n29.02.2024 23:59:59,98|0,5|-1\n01.03.2024 00:00|1,25|2\n1.3.2024 "
           "00:00:00,02|3|4\n",
           "# logger\n# time [s] a b\n0 0,5 -1\n0,02 1,25 2\n0,04 3 4\n",
           ",datetime,a,b\n0,2024-03-01 23:59:59.98,0.5,-1\n1,2024-03-02 "
           "00:00:00,1.25,2\n2,2024-03-02T01:00:00.02+01:00,3,4\n",
       }) {
    SignalReader reader(InputFile("a.csv", text), input);
    EXPECT_EQ(reader.rate_hz(), 50) << text;
    EXPECT_THAT(reader.columns(), ElementsAre("a", "b")) << text;
    EXPECT_THAT(all_rows(std::move(reader)), ElementsAre(0.5, -1, 1.25, 2, 3, 4)) << text;
  }
  input.signal.columns = {"a", "b"};
  EXPECT_THAT(rows("B (g),c,A\n1,2,3\n"), ElementsAre(3, 1));
  EXPECT_THAT(rows("1,2\n3,4\n"), ElementsAre(1, 2, 3, 4));
  input = {.shape = {1}, .steps = 10, .kind = InputKind::series};
  EXPECT_THAT(rows("load\n0,5\n2\n1,25\n"), ElementsAre(0.5, 2, 1.25));
}

TEST_F(Signals, FaultsInATableAreNamedOrHeld) {
  const std::string gap = "t_ms,a,b\n0,1,1\n10,2,2\n20,3,3\n50,4,4\n";
  const std::string nan = "a,b\n,1\n2,2\nNaN,3\n";
  EXPECT_THAT(read_error(gap), HasSubstr("a.csv:5: there is a gap in time from 20 to 50"));
  EXPECT_THAT(read_error(nan), HasSubstr("a.csv:2: the value of column \"a\" is missing"));
  EXPECT_THAT(read_error("t,a,b\n0,1,1\n1,2,2\n1,3,3\n"),
              HasSubstr("a.csv:4: the time goes from 1 to 1"));
  EXPECT_THAT(read_error("a,b\n1,2\n3,4g\n"), HasSubstr("a.csv:3: column \"b\" has \"4g\""));
  EXPECT_THAT(read_error("a;b\n998;1\n1,002;2\n"), HasSubstr("may separate thousands"));
  EXPECT_THAT(read_error("a,b,c\n1,2,3\n"), HasSubstr("has 3 channels (a, b, c)"));
  input.signal.missing = Missing::hold;
  EXPECT_THAT(rows(gap), ElementsAre(1, 1, 2, 2, 3, 3, 3, 3, 3, 3, 4, 4));
  EXPECT_THAT(rows(nan), ElementsAre(2, 2, 2, 3));
  input.front_end.rate_hz = 50;
  EXPECT_THAT(read_error(gap), HasSubstr("its sample rate is 100 Hz, but that of the input is 50"));
}

TEST_F(Signals, AFaultyFirstRowIsNotTakenForTheHeadings) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"0,ERR,ERR", "a.csv:2: column \"a\" has \"ERR\""},
      {"0,1g,2g\n0.5,1g,2g", "a.csv:2: column \"a\" has \"1g\""},
      {"s,g,g\nERR,ERR,ERR", "a.csv:3: column \"a\" has \"ERR\""},
      {"starting", "a.csv:2: column \"time\" has \"starting\""},
      {"0,1,2,3", "a.csv:2: has 4 cells, but the table has 3 columns"}};
  for (const auto& [first, message] : cases)
    EXPECT_THAT(read_error("time,a,b\n" + first + "\n1,2,3\n2,4,5\n"), HasSubstr(message));
  EXPECT_THAT(rows("Run 7,\nx,x\n1,2\n"), ElementsAre(1, 2));
}

TEST_F(Signals, OneSeriesIsSplitInTimeAndStandardizedByItsTrainingPart) {
  write_ramp("a.csv", 200);
  data.slice = true;
  data.slice_stride_ms = 100;  // Five rows at 50 Hz, whatever dt_ms is.
  data.test_fraction = 0.25;
  data.validation_fraction = 1.0 / 3;
  static_cast<void>(load());
  const Dataset set = load();
  EXPECT_TRUE(set.from_cache);
  const InputSpec fitted = fitted_input(input, set);
  const double deviation = std::sqrt((100 * 100 - 1) / 12.0);
  EXPECT_THAT(fitted.mean, ElementsAre(49.5, 7));
  EXPECT_THAT(fitted.deviation, ElementsAre(testing::DoubleNear(deviation, 1e-5), 1));
  EXPECT_EQ(fitted.front_end.rate_hz, 50);
  EXPECT_THAT(set.classes, ElementsAre("down", "up"));
  ASSERT_THAT((std::array{set.train.size(), set.validation.size(), set.test.size()}),
              ElementsAre(19, 9, 9));
  const auto row = [&](const Sample& sample, int step) {
    return std::lround(sample.numbers[2 * step] * deviation + 49.5);
  };
  EXPECT_THAT((std::array{row(set.train.back(), 9), row(set.validation[0], 0),
                          row(set.validation.back(), 9), row(set.test[0], 0)}),
              ElementsAre(99, 100, 149, 150));
  EXPECT_THAT(set.test[1].step_labels, ElementsAre(0, 0, 0, 0, 0, 1, 1, 1, 0, 0));
  EXPECT_EQ(set.test[1].label, 0);
}

TEST_F(Signals, AForecastsTargetsLieAheadWithinTheirOwnSplit) {
  write_ramp("a.csv", 46);
  data.slice = true;
  data.test_fraction = 0.5;
  input.signal = {.forecast = Forecast{.horizon = 3, .columns = {"a"}}};
  outputs = 1;
  const Dataset set = load();
  const Forecast forecast = *fitted_input(input, set).signal.forecast;
  EXPECT_THAT(forecast.mean, ElementsAre(11));
  const auto row = [&](float target) { return std::lround(target * forecast.deviation[0] + 11); };
  ASSERT_EQ(set.train.size(), 2);
  EXPECT_THAT((std::array{row(set.train[0].values[0]), row(set.train[1].values.back()),
                          row(set.test[0].values[0])}),
              ElementsAre(3, 22, 26));
  input.signal.columns = {"a", "b"};
  input.signal.forecast->horizon = 0;
  EXPECT_THAT(load_error(), HasSubstr("is also the answer for the same step"));
}

TEST_F(Signals, AModelsStandardizationIsUsedWhateverTheDataIsNow) {
  write_ramp("a.csv", 30);
  write_ramp("b.csv", 6, 100);
  const Dataset first = load();
  EXPECT_THAT(first.warnings, Contains(HasSubstr("which is 20 of all 36 steps")));
  EXPECT_EQ(sample_length(first.train[1], input), 6);
  Model model;
  model.network.input = fitted_input(input, first);
  model.classes = first.classes;
  EXPECT_EQ(model.network.input.mean[0], (45 + 615) / 16.0);
  write_ramp("c.csv", 10, 1000);
  EXPECT_EQ(fitted_input(input, load({.model = &model})), model.network.input);
  EXPECT_THAT(input_error([&] { fitted_input(model.network.input, load()); }),
              HasSubstr("another standardization"));
  model.network.input = input;
  EXPECT_THAT(input_error([&] { static_cast<void>(load({.model = &model})); }),
              HasSubstr("does not have the mean"));
}

TEST_F(Signals, ACopyInAnotherSplitIsRefused) {
  write_ramp("train/a.csv", 30);
  write_ramp("train/b.csv", 30, 1);
  write_ramp("test/c.csv", 30);
  EXPECT_THAT(load_error(), HasSubstr("has the same content as"));
}

TEST_F(Signals, FilesMustAgreeOnTheUnitsThatTheyState) {
  int files = 0;
  const auto write = [&](const std::string& name, const std::string& header) {
    std::string text = header;
    ++files;
    for (int i = 0; i < 10; ++i)
      text += fmt::format("{},{},{},{}\n", 20 * i, i, files, i < 3 ? "up" : "down");
    dir.write(name, text);
  };
  write("a.csv", "time_ms,acc,power,label\n");
  write("b.csv", "time,acc,power,label\nms,m/s^2,[kW],-\n");
  write("c.csv", "time (ms),acc (m/s2),power (kW),label\n");
  write("e.csv", "time,acc,power [KW],label\nms,m/s²,,\n");
  write("f.csv", "time_ms,acc (left),power [0],label\n");
  EXPECT_EQ(load().train.size(), 5);
  for (const char* header :
       {"time,acc,power,label\nms,m/s^2,MW,\n", "time_ms,acc,power [MW],label\n",
        "time,acc,power (MW),label\nms,m/s^2,,\n"}) {
    write("d.csv", header);
    EXPECT_THAT(load_error(), testing::ContainsRegex(
                                  "d.csv: has column power.* in MW, and .*b.csv has it in kW"));
  }
}

TEST_F(Signals, TheFittedInputRefusesOtherUnitsThanThoseOfTraining) {
  write_ramp("a.csv", 10);
  dir.write("b.csv", "time_ms,a,b (KW),label\n0,1,2,up\n20,3,4,down\n");
  input = fitted_input(input, load());
  EXPECT_THAT(input.signal.units, ElementsAre("none", "kW"));
  for (const char* header : {"time_ms,a,b\n", "time_ms,a (V),b [kW]\n"})
    EXPECT_THAT(rows(header + std::string("0,1,2\n20,3,4\n")), ElementsAre(1, 2, 3, 4)) << header;
  for (const char* header : {"time,a,b\nms,V,MW\n", "time_ms,a,b (MW)\n"}) {
    EXPECT_THAT(
        read_error(header + std::string("0,1,2\n20,3,4\n")),
        testing::ContainsRegex("a.csv: has column b.* in MW, but the input takes it in kW"));
  }
  EXPECT_THAT(read_error("time,a,b\ns,degF,watts\n0,1,2\n0.02,3,4\n"), HasSubstr("b in W, but"));

  // However a config names the columns, the units come with the standardization.
  InputSpec named{.shape = {2}, .steps = 10, .kind = InputKind::series};
  for (const std::vector<std::string>& columns : {std::vector<std::string>{"a", "b"}, {"2", "3"}}) {
    named.signal.columns = columns;
    EXPECT_EQ(with_fit_of(named, input).signal.units, input.signal.units);
  }
  named.signal = {.columns = {"A", "b"}, .units = {"V", "kW"}};
  input.signal.columns = {"a", "b (kW)"};
  EXPECT_FALSE(name_other_columns(named, input));
  named.signal.units = {"V", "MW"};
  EXPECT_TRUE(name_other_columns(named, input));
  EXPECT_THAT(input_error([&] { with_fit_of(named, input); }),
              HasSubstr("has column b in MW, but the model takes it in kW"));

  input.signal.units = {"kW"};
  EXPECT_THAT(load_error(), HasSubstr("expected one for each of 2 columns, found 1"));
  input.signal.units = {"none", "kilowatt"};
  EXPECT_THAT(load_error(), HasSubstr("found \"kilowatt\""));
}

TEST_F(Signals, AForecastsOwnColumnsKeepTheirUnitsToo) {
  const auto table = [](const std::string& headings, int offset) {
    std::string text = headings + "\n";
    for (int i = 0; i < 12; ++i) text += fmt::format("{},{}\n", i, i + offset);
    return text;
  };
  outputs = 1;
  input.shape = {1};
  input.signal = {.columns = {"a (mV)"}, .forecast = Forecast{.columns = {"b"}}};
  dir.write("a.csv", table("a (mV),b (kW)", 0));
  dir.write("b.csv", table("a[mV],b (MW)", 1));
  EXPECT_THAT(load_error(), HasSubstr("b.csv: has column b in MW, and"));
  dir.write("b.csv", table("a[mV],b", 1));
  input = fitted_input(input, load());
  EXPECT_THAT(input.signal.forecast.value_or(Forecast{}).units, ElementsAre("kW"));
  EXPECT_THAT(read_error(table("a,b (W)", 0)), HasSubstr("has column b in W, but"));
  EXPECT_THAT(rows("a\n1\n2\n"), ElementsAre(1, 2));
}

TEST_F(Signals, SamplesThatAreLoadedOneByOneMustAgreeOnUnits) {
  input.front_end.standardize = false;
  Dataset set;
  for (const char* unit : {"?", "kW", "MW"}) {
    const std::string text = fmt::format("a,b ({})\n1,2\n3,4\n", unit);
    if (set.train.size() == 2) {
      EXPECT_THAT(fitted_input(input, set).signal.units, ElementsAre("none", "kW"));
    }
    set.train.push_back(sequence_sample({InputFile(unit, text), input}, input));
  }
  EXPECT_THAT(input_error([&] { fitted_input(input, set); }), HasSubstr("in MW, and the rest"));
}

TEST(Units, HaveOneSpellingEach) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"(G)", "g"},        {"mg", "mg"},     {"\u00b5V", "uV"}, {"[\u03bcVolt]", "uV"},
      {"M / S^2", "m/s2"}, {"°/s", "deg/s"}, {"°C", "degC"},    {"mW", "mW"},
      {"MW", "MW"},        {"mbar", "hPa"},  {"mm", "mm"},      {"km/h", "km/h"},
      {"(K)", "K"},        {"F", "degF"},    {"ft", "ft"},      {"mL/min", "ml/min"},
      {"kft", ""},         {"left", ""},     {"", ""}};
  for (const auto& [text, unit] : cases) EXPECT_EQ(known_unit(text), unit) << text;
}

TEST_F(Signals, ChannelsMayBeNamedByTheirUnits) {
  EXPECT_THAT(rows("# meter, hall, north\ntime_ms,kW,V\n0,1,2\n20,3,4\n"), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(rows("TIMESTAMP,a,b\nTS,kW,V\n0,1,2\n20,3,4\n"), ElementsAre(1, 2, 3, 4));
}

TEST_F(Signals, NamesGiveLabelsSplitsAndGroups) {
  use_sound();
  for (int i = 0; i < 12; ++i) {
    dir.write(fmt::format("all/{}_{}_{}.wav", i % 2 == 0 ? "yes" : "no", i < 6 ? "Anna" : "ben",
                          i / 2 % 3),
              tone_wav(300 + 50 * i, i == 0 ? 16000 : 8000));
  }
  EXPECT_THAT(load_error(), HasSubstr("has no label"));
  data.pattern = "{label}_{speaker}_{take}";
  data.test_where = "take=1-2";
  const Dataset set = load();
  EXPECT_THAT(set.classes, ElementsAre("no", "yes"));
  EXPECT_EQ(set.test.size(), 8);
  EXPECT_THAT(set.warnings,
              ElementsAre(HasSubstr("yes_Anna_0.wav: resampled from 16000 to 8000 Hz")));
  data.group = "speaker";
  EXPECT_THAT(load_error(), HasSubstr("Keep each group in one split"));
  data.test_where = "speaker=anne";
  EXPECT_THAT(load_error(), HasSubstr("no file has the speaker anne"));
  data.test_where.clear();
  data.leave_out = "Anna";
  EXPECT_THAT(load().test, testing::AllOf(testing::SizeIs(6),
                                          testing::Each(testing::Field(&Sample::group, "anna"))));
}

TEST(NamePatterns, FieldsEndAtSeparatorsUnlessTheyAreWide) {
  using Values = NamePattern::Values;
  EXPECT_EQ(NamePattern("{label}_{who}").match("x/turn_left_anna.wav"), std::nullopt);
  EXPECT_EQ(NamePattern("{label*}_{who}").match("x/turn_left_anna.wav"),
            Values({{"label", "turn_left"}, {"who", "anna"}}));
  EXPECT_EQ(NamePattern("{label}/s{who}r{run}.csv").match("/a/up/s12r3.csv"),
            Values({{"label", "up"}, {"who", "12"}, {"run", "3"}}));
  for (const char* text : {"{a", "a}", "{a}{b}", "{a}_{a}", "*_*", "plain"})
    EXPECT_THAT(input_error([&] { const NamePattern pattern(text); }), HasSubstr("data.pattern is"))
        << text;
}

TEST_F(Signals, ArraysHoldManySignalsOfTheirOwnLengths) {
  dir.write("x_train.npy", npy_bytes("(2, 3, 2)", {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, NAN, NAN}));
  dir.write("y_train.npy", npy_bytes("(2, 3, 2)", {1, 0, 0, 0, 0, 1, 0, 1, 0, 1, 0, 0}));
  input.front_end.standardize = false;
  const Dataset set = load();
  ASSERT_EQ(set.train.size(), 2);
  EXPECT_THAT(set.train[0].step_labels, ElementsAre(0, -1, 1));
  EXPECT_EQ(sample_length(set.train[1], input), 2);
  EXPECT_EQ(set.train[1].numbers[3], 10);
  input.signal.unlabelled = "0";
  EXPECT_THAT(load().train[0].step_labels, ElementsAre(0, 0, 1));
}

TEST_F(Signals, AMatrixMustSayWhetherItsRowsAreSamples) {
  dir.write("train_samples.npy", npy_bytes("(3, 2)", {1, 2, 3, 4, 5, 6}));
  dir.write("train_labels.npy", npy_bytes("(3,)", {0, 1, 0}));
  EXPECT_THAT(load_error(), HasSubstr("one long series, or many samples"));
  input.axes = "nc";
  const Dataset set = load();
  ASSERT_EQ(set.train.size(), 3);
  EXPECT_TRUE(set.train[2].numbers.layout().held);
  EXPECT_THAT((Floats{set.train[0].numbers[0], set.train[2].numbers[1]}),
              Pointwise(FloatNear(1e-6), {-std::sqrt(1.5F), std::sqrt(1.5F)}));
}

TEST_F(Signals, TheHeartbeatsOfTheQtDatabaseAreAsPublished) {
  SNN_REQUIRE_DATA("qtdb-ecg");
  data = {.path = data_dir() / "qtdb-ecg", .train = {"QTDB_test.mat"}};
  input = {.shape = {4}, .steps = 1300, .kind = InputKind::series};
  outputs = 6;
  const Dataset set = load();
  ASSERT_EQ(set.train.size(), 141);
  double unlabelled = 0;
  for (const Sample& sample : set.train)
    unlabelled += static_cast<double>(std::ranges::count(sample.step_labels, -1));
  EXPECT_NEAR(unlabelled / 141 / 1300, 0.104, 0.001);
  EXPECT_EQ(fitted_input(input, set).front_end.standardize, false);
}

}  // namespace
}  // namespace snn::test::signals_test
