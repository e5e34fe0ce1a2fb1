// Clocks that wrap or restart, types too narrow for their times, and copies of a camera's clock.
#include <functional>

#include "datasets/formats/formats.hpp"
#include "snn/event_file.hpp"
#include "tests/datasets/event_bytes.hpp"
#include "tests/datasets/event_file.hpp"

namespace snn::test::clocks_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr std::int64_t second = 1'000'000;
constexpr std::int64_t wrap = std::int64_t{1} << 32U;

struct Format {
  const char* file;
  std::function<std::string(const Events&)> write;
  std::int64_t period_us;
};

const std::vector<Format> cameras{{"a.aedat", aedat1_dvs128, wrap},
                                  {"a.aedat", aedat2_dvs128, wrap},
                                  {"a.dat", dat2, wrap},
                                  {"a.raw", raw_evt2, 4 * wrap},
                                  {"a.raw", raw_evt3, 1 << 24}};

class Clocks : public EventFile {
 protected:
  std::vector<std::string> warnings(const char* name) {
    return describe_events(dir.path() / name).warnings;
  }
};

TEST_F(Clocks, EventsLeftOverFromBeforeARestartAreSkipped) {
  const Events real = sweep(3000, 475, 100);
  for (const Format& format : cameras) {
    // The last of these is so near the top that it might pass for a wrap.
    for (const std::int64_t stale_us :
         {format.period_us / 8, format.period_us / 12 * 7, format.period_us - second / 2}) {
      for (const int stale : {1, 5, 500}) {
        SCOPED_TRACE(testing::Message() << format.period_us << " " << stale_us << " " << stale);
        EXPECT_TRUE(read(format.file, format.write(sweep(stale, stale_us, 1) + real)) == real);
        EXPECT_THAT(warnings(format.file), ElementsAre(HasSubstr("clock was restarted")));
      }
    }
  }
  EXPECT_TRUE(read("a.aedat", aedat3("3.1", sweep(5, 90 * second, 1) + real)) == real);
}

TEST_F(Clocks, AWrapLosesNoEventHoweverEarlyItComes) {
  for (const Format& format : cameras) {
    for (const int before : {2, 20'000}) {
      const Events events = sweep(before + 300, format.period_us - 100 * before, 100);
      EXPECT_TRUE(read(format.file, format.write(events)) == events) << format.period_us;
      EXPECT_THAT(warnings(format.file), IsEmpty());
    }
  }
  const Events sparse = sweep(20, 0, 600 * second);
  EXPECT_EQ(read("a.aedat", aedat2_dvs128(sparse)), sparse);
}

TEST_F(Clocks, TwoTakesFollowEachOther) {
  const Events take = sweep(1001, 0, 1000);
  for (const Format& format : cameras) {
    EXPECT_TRUE(read(format.file, format.write(take + take)) == take + sweep(1001, second, 1000));
    EXPECT_THAT(warnings(format.file), ElementsAre(HasSubstr("at event 1001")));
  }
}

TEST_F(Clocks, OneWrongTimeMovesNoOtherEvent) {
  for (const std::int64_t wrong_us : {std::int64_t{0}, 3000 * second}) {
    Events events = sweep(100, 50 * second, 1000);
    events[60].t_us = wrong_us;
    Events got = read("a.aedat", aedat2_dvs128(events));
    ASSERT_EQ(got.size(), 100);
    got[60].t_us = wrong_us;
    EXPECT_EQ(got, events);
  }
}

TEST_F(Clocks, TablesAreUnwrapped) {
  const Events events = sweep(90'000, 0, second / 10);
  for (const char* type : {"<u4", "<i4"}) EXPECT_TRUE(read("a.npy", npy(events, type)) == events);
  const Events brief = sweep(3000, 0, 100);
  for (const char* type : {"<u2", "<i2"}) EXPECT_TRUE(read("a.npy", npy(brief, type)) == brief);
  EXPECT_EQ(read("a.csv", "t,x\n4294967290,1\n4,2\n"), (Events{{wrap - 6, 1}, {wrap + 4, 2}}));
  EXPECT_EQ(read("a.csv", "t,x\n2147483640,1\n4,2\n"),
            (Events{{wrap / 2 - 8, 1}, {wrap / 2 + 4, 2}}));
  const Events nanoseconds = read("a.npy", npy(sweep(1000, 0, 10'000'000), "<u4"), {TimeUnit::ns});
  EXPECT_NEAR(nanoseconds.back().t_us, 9'990'000, 1);
}

TEST_F(Clocks, TablesInAnotherOrderStayAsStored) {
  Events by_neuron = sweep(71, 0, 60 * second) + sweep(71, 0, 60 * second);
  for (std::size_t i = 0; i < by_neuron.size(); ++i)
    by_neuron[i] = {by_neuron[i].t_us, static_cast<std::uint16_t>(i / 71)};
  const Events stale_first = sweep(5, wrap - 20 * second, 1) + sweep(100, 0, 100);
  Events shuffled = sweep(1000, 0, 1);
  for (Event& event : shuffled) event.t_us = event.t_us * 2'654'435'761 % wrap;
  for (const Events& events : {by_neuron, stale_first, shuffled})
    EXPECT_TRUE(read("a.npy", npy(events, "<u4")) == events);
  EXPECT_THAT(refusal("a.npy", npy(sweep(20'000, wrap - second, 1000) + sweep(9, 0, 1), "<u4")),
              HasSubstr("64-bit"));
}

TEST_F(Clocks, TimesThatAFloatHasRoundedAreRefused) {
  const Events unix_time = sweep(100, 1'700'000'000'000'000, 1000);
  EXPECT_THAT(refusal("a.npy", npy(unix_time, "<f4")),
              AllOf(HasSubstr("float32"), HasSubstr("int64")));
  EXPECT_EQ(read("a.npy", npy(unix_time, "<f8")), unix_time);
  EXPECT_THAT(refusal("a.npy", npy(sweep(9000, 0, 4 * second), "<f4")), HasSubstr("float32"));
  const Events unix_seconds = sweep(100, 1'700'000'000, 1);
  EXPECT_THAT(refusal("a.npy", npy(unix_seconds, "<f4")), HasSubstr("Unix time"));
  EXPECT_THAT(refusal("a.npy", npy(unix_seconds, "<f4"), {TimeUnit::s}), HasSubstr("128000 ms"));
  Events widened = unix_time;
  for (Event& event : widened)
    event.t_us = static_cast<std::int64_t>(static_cast<float>(event.t_us));
  EXPECT_THAT(refusal("a.npy", npy(widened, "<f8")), HasSubstr("float32"));
  const Events an_hour = sweep(3600, 0, 1 << 20);
  EXPECT_EQ(read("a.npy", npy(an_hour, "<f4")), an_hour);
}

TEST_F(Clocks, ACopyStartsWhereItsOriginalDoes) {
  const InputSpec input{.shape = {2, 128, 128}};
  const Events events = sweep(200, 2500 * second, 100);
  const auto original = dir.write("a.aedat", aedat2_dvs128(events));
  const Sample expected = load_sample(original, input);
  ASSERT_EQ(expected.input.front().t_us, 0);
  for (const std::string suffix : {".h5", ".npy", ".csv", ".bs2", ".bs3", ".bin"}) {
    const auto copy = dir.path() / ("copy" + suffix);
    const auto again = dir.path() / ("again" + suffix + ".h5");
    convert_events(original, copy, {.keep_clock = true});
    convert_events(copy, again, {.keep_clock = true});
    EXPECT_TRUE(load_sample(copy, input).input == expected.input) << suffix;
    EXPECT_TRUE(load_sample(again, input).input == expected.input) << suffix;
    EXPECT_TRUE(read_events(copy) == (suffix[1] == 'b' ? sweep(200, 0, 100) : events)) << suffix;
  }
  convert_events(original, dir.path() / "zero.csv", {{.preprocess = {.start = Start::zero}}});
  EXPECT_THAT(read_file(dir.path() / "zero.csv"), StartsWith("t,x,y,p\n2500000000,"));
  // The silence before the first event of any other file is part of it.
  convert_events(dir.write("b.csv", "t,x\n7000,1\n"), dir.path() / "b.bs2", {.keep_clock = true});
  EXPECT_EQ(read_events(dir.path() / "b.bs2"), (Events{{7000, 1}}));
}

TEST_F(Clocks, EachVersionOfStoredEventsMeansWhatItDid) {
  for (const auto& [name, first_us] : {std::pair{"events-1.h5", 5000}, {"events-2.h5", 0}}) {
    const auto path = fixture("released") / name;
    EXPECT_EQ(read_events(path), (Events{{5000, 1, 2, 1}, {5780, 3, 0, 0}}));
    EXPECT_EQ(load_sample(path, {.shape = {2, 128, 128}}).input.front().t_us, first_us);
  }
}

}  // namespace
}  // namespace snn::test::clocks_test
