// Events in text, NumPy and HDF5, and the writers.
#include <array>

#include "core/random.hpp"
#include "datasets/formats/writers.hpp"
#include "tests/datasets/event_file.hpp"

namespace snn::test::tables_test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using Table = EventFile;

const Events three{{5, 1, 2, 1}, {780, 3, 0, 0}, {2500, 2, 1, 1}};

TEST_F(Table, TextReadsTheSameHoweverItWasSaved) {
  for (
      const std::string& text : {
          "t,x,y,p\n5,1,2,1\n780,3,0,0\n2500,2,1,1\n"s,
          "\xef\xbb\xbfT;X;Y;P\r\n5;1;2;1\r\n;;;\r\n\r\n780;3;0;-1\r\n2500;2;1;+1"s,
          "Run 3, 2024, 12\n\nPolarity;Time (ms);Y;X\n1;0,005;2;1\n0;0,78;0;3\n1;2,5;1;2\n"s,
          "Aufnahme f\xfcr heute\rx\ty\tpol\tt [\xb5s]\r1\t2\tTrue\t5\r3\t0\tFALSE\t780\r2\t1\tON\t2500\r"s,
          ",timestamp_s,x,y,p,note\n0,5e-06,1,2,1,\"a, b\"\n1,0.00078,3,0,0,\n2,0.0025,2.0,1,1,c\n"s,
          "sep=,\n\"t_ns\",\"x\",\"y\",\"p\"\n\"5000\",1,2,1\n780000, 3, 0, 0\n2500000,2,1,1,\n"s,
          "# t [us] x y p\n5 1 2 1\n# pause\n  780   3 0 0\n2500 2 1 1\n"s,
          "t,x,y,p\n5,1,2,1\nt,x,y,p\n780,3,0,0\n2500,2,1,1\n\x1a"s,
          "4 3\n0.000005 1 2 1\n0.000779999 3 0 0\n0.0025 2 1 1\n"s,
          "0,000005 1 2 1\n0,00078 3 0 0\n0,0025 2 1 1\n"s,
          "My events\n1,2,1,5\n3,0,0,780\n2,1,1,2500\n"s,
          "\"t,x,y,p\";\n\"5,1,2,1\";\n\"780,3,0,0\";\n\"2500,2,1,1\";\n"s,
          utf16(u"\ufefft\tx\ty\tp\r\n5\t1\t2\t1\r\n780\t3\t0\t\u22121\r\n2500\t2\t1\t1\r\n",
                false),
          gzip("t,x,y,p\n5,1,2,1\n") + gzip("780,3,0,0\n2500,2,1,1\n"),
      }) {
    Events events;
    EXPECT_EQ(input_error([&] { events = read("a.csv", text); }), "(no InputError was thrown)")
        << text;
    EXPECT_EQ(events, three) << text;
  }
}

TEST_F(Table, WhatIsAmbiguousNamesTheOption) {
  for (const char* times :
       {"t,x\n0.5,1\n1.25,2\n", "t;x\n1.234;1\n", "t,x\n1.2345678,1\n99.7654321,2\n"}) {
    EXPECT_THAT(refusal("a.csv", times), AllOf(HasSubstr("a.csv:2"), HasSubstr("input.time_unit"),
                                               HasSubstr("--time-unit")));
  }
  EXPECT_EQ(read("a.csv", "t,x\n0.5,1\n", {.time_unit = TimeUnit::ms}), (Events{{500, 1, 0, 0}}));
  EXPECT_EQ(read("a.csv", "t_us,x\n7,1\n", {.time_unit = TimeUnit::ms}), (Events{{7, 1, 0, 0}}));
  EXPECT_THAT(refusal("a.txt", "1 2 3 1\n4 5 6 0\n"),
              AllOf(HasSubstr("txyp or xytp"), HasSubstr("--columns")));
  EXPECT_THAT(refusal("a.csv", "t,x,line,s\n1,2,3,1\n"), HasSubstr("--columns"));
  EXPECT_THAT(refusal("a.csv", "t (min),x,y,p\n1,2,3,1\n"), HasSubstr("--columns"));
  EXPECT_THAT(refusal("a.csv", "1000,10,20,+\n2000,3,4,-\n"), HasSubstr("--columns"));
  EXPECT_THAT(refusal("a.csv", "t_us;x\n999;1\n1.200;1\n"),
              AllOf(HasSubstr("a.csv:3"), HasSubstr("thousands")));
  EXPECT_EQ(read("a.txt", "9 1 2 3\n", {.columns = "_yxt"}), (Events{{3, 2, 1, 0}}));
}

TEST_F(Table, MistakesNameTheLineAndWhatWasFound) {
  const std::vector<std::array<std::string, 2>> cases{{"1,2,three,1", "y in column 3 is \"three\""},
                                                      {"1,2,3", "missing"},
                                                      {"1,-2,3,1", "-2"},
                                                      {"1,2.5,3,1", "2.5"},
                                                      {"1,70000,3,1", "65535"},
                                                      {"0,5,2,3,1", "5 cells"},
                                                      {"#N/A,2,3,1", "#N/A"},
                                                      {"1.60554E+15,2,3,1", "spreadsheet"},
                                                      {"1e300,2,3,1", "unit"}};
  for (const auto& [row, what] : cases) {
    EXPECT_THAT(refusal("a.csv", "t,x,y,p\n\n" + row + "\n5,1,1,1\n"),
                AllOf(HasSubstr("a.csv:3"), HasSubstr(what)))
        << row;
  }
}

TEST_F(Table, ArraysOfEveryLayoutAgree) {
  for (const char* name :
       {"tonic.npy", "big_endian.npy", "plain.npy", "fortran.npy", "columns.npz", "named.npz",
        "compound.h5", "dsec.h5", "units.h5", "stereo.h5:left/events"}) {
    EXPECT_EQ(read_events(fixture("events/"s + name)), three) << name;
  }
  const std::vector<std::array<std::string, 2>> cases{
      {"events/stereo.h5", "left/events, right/events"},
      {"unsound/pickled.npy", "pickled"},
      {"unsound/unnamed.npz", "\"q\""},
      {"unsound/virtual.h5", "another file"},
      {"unsound/frames.npy", "(2, 2, 3, 3)"},
      {"sets/shd/shd_test.h5", "shd_test.h5:0"},
      {"sets/shd/shd_test.h5:1", "none called \"1\""}};
  for (const std::array<std::string, 2>& one : cases) {
    EXPECT_THAT(input_error([&] { read_events(fixture(one[0])); }), HasSubstr(one[1]));
  }
  const std::string bytes = read_file(fixture("events/plain.npy"));
  EXPECT_THAT(refusal("cut.npy", bytes.substr(0, bytes.size() - 1)),
              HasSubstr("declares the shape (3, 4)"));
}

TEST_F(Table, HalfFloatsAreWidenedBeforeTheyAreScaled) {
  EXPECT_EQ(read_events(fixture("sets/shd/shd_test.h5:0")),
            (Events{{500000, 3, 0, 0}, {700195, 4, 0, 0}}));
}

class Writers : public EventFile {
 protected:
  Events round_trip(const std::string& name, const Events& events) {
    const auto writer = create_events(dir.path() / name);
    writer->write(std::span(events).first(events.size() / 2));
    writer->write(std::span(events).subspan(events.size() / 2));
    writer->commit();
    return read_events(dir.path() / name);
  }
};

TEST_F(Writers, WhatIsWrittenReadsBack) {
  const std::vector<std::pair<std::string, Event>> largest{
      {"a.bs1", {0x7fffff, 65535, 0, 1}},
      {"a.bs2", {0x7fffff, 255, 255, 1}},
      {"a.bin", {0x7fffff, 255, 239, 1}},
      {"a.bs3", {0xffffff, 4095, 4095, 255}},
      {"a.csv", {1605537493718345, 65535, 65535, 65535}},
      {"a.npy", {1605537493718345, 65535, 65535, 65535}},
      {"a.h5", {1605537493718345, 65535, 65535, 65535}}};
  for (const auto& [name, top] : largest) {
    Events events{{0, 0, 0, 0}, top};
    const Random random(1, Purpose::generate);
    for (std::uint64_t i = 0; i < 140'000; ++i) {
      const auto part = static_cast<double>(random.uniform(i));
      events.push_back({static_cast<std::int64_t>(part * static_cast<double>(top.t_us)),
                        static_cast<std::uint16_t>(part * top.x),
                        static_cast<std::uint16_t>(i % (top.y + 1U)),
                        static_cast<std::uint16_t>(i % 2)});
    }
    EXPECT_TRUE(round_trip(name, events) == events) << name;
    EXPECT_EQ(round_trip(name, {}), Events{}) << name;
  }
}

TEST_F(Writers, RefuseWhatAFormatCannotHoldAndLeaveNoFile) {
  const std::vector<std::tuple<std::string, Event, std::string>> cases{
      {"a.bs1", {0, 0, 1, 0}, "y = 1"},
      {"a.bs2", {0, 256, 0, 0}, "0 to 255"},
      {"a.bs2", {0x800000, 0, 0, 0}, "8388607"},
      {"a.bs2", {0, 0, 240, 0}, "overflow"},
      {"a.bin", {0, 0, 0, 2}, "p = 2"},
      {"a.bs3", {-1, 0, 0, 0}, "t = -1"},
      {"a.bs2", {0x080000, 0x1f, 0x8b, 0}, "gzip"},
      {"a.raw", {}, ".csv"}};
  for (const auto& one : cases) {
    EXPECT_THAT(input_error([&] { round_trip(std::get<0>(one), {std::get<1>(one)}); }),
                HasSubstr(std::get<2>(one)));
  }
  EXPECT_TRUE(std::filesystem::is_empty(dir.path()));
}

}  // namespace
}  // namespace snn::test::tables_test
