// Recordings whose events would be lost, or played at the wrong speed.
#include "datasets/pipeline/feed.hpp"
#include "snn/review.hpp"
#include "tests/datasets/data_set.hpp"

namespace snn::test::lost_time_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// An event every `period`, at each of `pixels` pixels in turn.
Events regular(int count, std::int64_t period, int pixels = 16, std::int64_t start = 0) {
  Events events;
  for (int i = 0; i < count; ++i) {
    events.push_back({start + i * period, static_cast<std::uint16_t>(i % pixels % 4),
                      static_cast<std::uint16_t>(i % pixels / 4), 0});
  }
  return events;
}

class LostTime : public DataSet {
 protected:
  void add(const std::string& name, const Events& events) {
    data.train.samples.push_back({dir.write(name, csv(events)), 0});
  }
  std::string refusal_of(const Events& events) {
    return input_error([&] { load(events); });
  }
  void list_clips(const std::string& rows) {
    dir.write("a.csv", csv({{1000, 0, 0, 0}, {45'000, 1, 0, 0}, {61'000, 2, 0, 0}}));
    data.train.source = dir.write("list.csv", "file,label,start_ms,end_ms\n" + rows);
  }
};

TEST_F(LostTime, WholeMillisecondsAreRefusedUntilTheUnitIsGiven) {
  for (const int steps : {50, 300, 3000}) {
    input = {.shape = {2, 4, 4}, .steps = steps};
    const Events events = regular(16, steps / 16);  // No two of them merge.
    EXPECT_THAT(refusal_of(events), AllOf(HasSubstr("a.csv"), HasSubstr("input.time_unit")));
    input.read.time_unit = TimeUnit::ms;
    EXPECT_EQ(load(events).train[0].input.back().t_us, 15 * (steps / 16) * 1000);
    input.read.time_unit = TimeUnit::us;
    EXPECT_EQ(load(events).train[0].input.back().t_us, 15 * (steps / 16));
  }
}

TEST_F(LostTime, MillisecondsAreNoticedInRecordingsLongerThanASample) {
  input.steps = 1000;
  EXPECT_THAT(refusal_of(regular(800, 10)), HasSubstr("it lasts 7.99 ms"));
  data.slice = true;
  input.steps = 10;
  EXPECT_THAT(refusal_of(regular(30'000, 1, 8)), HasSubstr("within 16 us"));
  EXPECT_THAT(refusal_of(regular(30'000, 7, 12)), HasSubstr("within 128 us"));
}

TEST_F(LostTime, WholeNanosecondsAreRefusedUntilTheUnitIsGiven) {
  input.steps = 50;
  const Events events = regular(2000, 25'000);
  EXPECT_THAT(refusal_of(events), HasSubstr("ns if nanoseconds"));
  input.read.time_unit = TimeUnit::ns;
  EXPECT_EQ(load(events).events.late, 0);
}

TEST_F(LostTime, MillisecondsAreNoticedInOneFileOrInManySparseOnes) {
  for (int i = 0; i < 20; ++i) add(fmt::format("{}.csv", i), regular(3, 4, 16, i % 2));
  EXPECT_THAT(refusal(), AllOf(HasSubstr("0.csv and 19 more"), HasSubstr("input.time_unit")));
  add("real.csv", regular(20, 400));
  EXPECT_EQ(load().train.size(), 21);
  add("odd.csv", regular(20, 1));
  EXPECT_THAT(refusal(), HasSubstr("odd.csv: the unit of time is ambiguous"));
}

TEST_F(LostTime, RealMicrosecondsAreNotRefused) {
  input.steps = 3000;
  EXPECT_EQ(load(regular(100, 200)).events.binned, 100);  // 20 ms of a long sample.
  input.steps = 100;
  EXPECT_EQ(load(regular(20'000, 5)).events.binned, 1600);  // Most of them merge.
  EXPECT_EQ(load(regular(500, 0)).events.binned, 16);       // All at once.
  input.dt_ms = 0.01;
  EXPECT_EQ(load(regular(500, 2, 1)).events.binned, 100);  // Fast events for short steps.
  input.dt_ms = 1;
  std::string named = csv(regular(50, 1));
  data.train.samples = {{dir.write("named.csv", named.insert(1, "_us")), 0}};
  EXPECT_EQ(load().events.read, 50);
}

TEST_F(LostTime, EventsInMemoryAreJudgedAsARecordingAndNotAsAPacket) {
  const Dataset set{.train = {make_sample(regular(50, 1), input)}};
  EXPECT_THAT(input_error([&] { review_samples(set, input); }), HasSubstr("input.time_unit"));
  EXPECT_THAT(input_error([&] { SpikeFeed(set.train[0], input).check("a", 10); }),
              HasSubstr("multiply milliseconds"));
  input.read.time_unit = TimeUnit::us;
  EXPECT_THAT(review_samples({.train = {make_sample(regular(50, 1), input)}}, input),
              ElementsAre());
}

TEST_F(LostTime, OneRecordingThatMissesTheNetworkIsRefused) {
  const Events good = regular(4, 1000);
  input.preprocess.crop = Region{0, 0, 4, 2};
  for (const auto& [events, cause] :
       {std::pair(regular(4, 1000, 16, 5'000'000), "from 5000000 to 5003000 us"),
        std::pair(regular(4, 1000, 16, -9000), "from -9000 to -6000 us"),
        std::pair(Events{{0, 0, 3, 0}}, "input.crop")}) {
    data.train.samples.clear();
    add("good.csv", good);
    add("bad.csv", events);
    EXPECT_THAT(refusal(), AllOf(HasSubstr("bad.csv"), HasSubstr(cause)));
    EXPECT_THAT(input_error([&] { SpikeFeed(dir.path() / "bad.csv", input).check("bad", 10); }),
                HasSubstr(cause));
    if (events[0].t_us < 0) continue;
    const Dataset set{.train = {make_sample(good, input), make_sample(events, input)}};
    EXPECT_THAT(input_error([&] { review_samples(set, input); }), HasSubstr(cause));
  }
}

TEST_F(LostTime, RecordedSilenceIsKeptAndNamed) {
  add("good.csv", regular(4, 1000));
  add("empty.csv", {});
  EXPECT_THAT(load().warnings, ElementsAre(HasSubstr("empty.csv: a recording or clip has no")));
  data.train.samples.clear();
  list_clips("a.csv,0,0,10\na.csv,1,20,30\n");
  EXPECT_TRUE(load().train.at(1).input.empty());
}

TEST_F(LostTime, AClipThatMissesItsEventsIsRefused) {
  list_clips("a.csv,0,0,10\na.csv,1,70,80\n");
  EXPECT_THAT(refusal(), HasSubstr("the sample from 70000 to 80000 us"));
  list_clips("a.csv,0,0,10\na.csv,1,20,50\n");
  EXPECT_THAT(refusal(),
              HasSubstr("lie from 45000 to 45000 us, and the sample from 20000 to 30000"));
}

TEST_F(LostTime, NothingIsCutAt71Minutes) {
  const Events events{{0, 0, 0, 0}, {5'000'000'000, 1, 0, 0}, {7'200'000'000, 2, 0, 0}};
  EXPECT_EQ(load(events).events, (EventCounts{.read = 3, .binned = 1, .late = 2}));
  data.slice = true;
  data.slice_stride_ms = 7'200'000;
  const Dataset set = load({events[0], events[2], {7'200'009'999, 2, 0, 0}});
  EXPECT_EQ(set.train.size(), 2);
  input = {.shape = {2, 4, 4}, .dt_ms = 1000, .steps = 6000};
  EXPECT_THAT(refusal_of(events), HasSubstr("the limit is 71 minutes"));
  data.slice = false;
  EXPECT_THAT(refusal_of(events), HasSubstr("the limit is 71 minutes"));
  EXPECT_THAT(input_error([&] { SpikeFeed(dir.path() / "a.csv", input).take(6000); }),
              HasSubstr("71 minutes"));
}

TEST_F(LostTime, AbsurdSlicesAreRefusedAtAStatedLimit) {
  data.slice = true;
  data.slice_stride_ms = 0.005;
  EXPECT_THAT(refusal_of(regular(4, 1000)), HasSubstr("a tenth of a step, 0.1 ms"));
  data.slice_stride_ms = 0.1;
  EXPECT_THAT(refusal_of(regular(12'000, 9000)), HasSubstr("1,000,000 slices"));
  input.steps = 2000;
  EXPECT_THAT(refusal_of(regular(50'000, 100)), HasSubstr("250,000,000 repeated events"));
}

}  // namespace
}  // namespace snn::test::lost_time_test
