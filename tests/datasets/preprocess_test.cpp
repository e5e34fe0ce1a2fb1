// From the events of a file to samples.
#include <algorithm>
#include <set>

#include "core/random.hpp"
#include "datasets/pipeline/feed.hpp"
#include "tests/datasets/data_set.hpp"

namespace snn::test::preprocess_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Preprocess = DataSet;

Spike at(std::uint32_t t_us, std::uint32_t x, std::uint32_t y, std::uint32_t p) {
  return {t_us, (y * 4 + x) * 2 + p};
}

TEST_F(Preprocess, CropsThenDownsamplesThenSwapsThenFlips) {
  input.preprocess = {.crop = Region{10, 20, 8, 12}, .downsample = {3, 2}};
  const Events events{{1, 12, 29, 1}, {2, 9, 20, 0}, {3, 18, 20, 0}, {4, 10, 32, 0}};
  const Dataset set = load(events);
  EXPECT_EQ(set.train[0].input, Spikes{at(1, 1, 3, 1)});
  EXPECT_EQ(set.events, (EventCounts{.read = 4, .binned = 1, .cropped = 3}));
  input.preprocess.swap_xy = input.preprocess.flip_x = input.preprocess.flip_polarity = true;
  EXPECT_EQ(load(events).train[0].input, Spikes{at(1, 0, 1, 0)});
  input.preprocess.flip_y = true;
  EXPECT_EQ(load(events).train[0].input, Spikes{at(1, 0, 2, 0)});
}

TEST_F(Preprocess, DropsHotPixelsAndRefractoryEvents) {
  Events events{{0, 1, 1, 0}, {999, 1, 1, 1}, {1000, 1, 1, 0}, {1500, 2, 1, 0}, {1999, 1, 1, 0}};
  for (int t = 0; t < 10'000; t += 500) events.push_back({t, 3, 3, 1});
  input.preprocess = {.hot_pixel_hz = 1000, .refractory_ms = 1};
  const Dataset set = load(events);
  EXPECT_EQ(set.train[0].input, (Spikes{at(0, 1, 1, 0), at(1000, 1, 1, 0), at(1500, 2, 1, 0)}));
  EXPECT_EQ(set.events, (EventCounts{.read = 25, .binned = 3, .hot = 20, .refractory = 2}));
}

TEST_F(Preprocess, ALateClockIsExplainedOrStartedAtTheFirstEvent) {
  const Events events{{11718345, 0, 0, 0}, {11718340, 1, 0, 0}};
  EXPECT_EQ(load({{1605537493718345, 0, 0, 0}}).train[0].input, Spikes{at(0, 0, 0, 0)});
  EXPECT_THAT(input_error([&] { load(events); }),
              AllOf(HasSubstr("11718340"), HasSubstr("input.start")));
  input.preprocess.start = Start::first_event;
  EXPECT_EQ(load(events).train[0].input, (Spikes{at(0, 1, 0, 0), at(5, 0, 0, 0)}));
}

TEST_F(Preprocess, EveryEventIsBinnedMergedOrDropped) {
  const Events events{{-1, 0, 0, 0},   {0, 0, 0, 0}, {999, 0, 0, 0},   {999, 0, 0, 1},
                      {1000, 0, 0, 0}, {5, 4, 0, 0}, {10'000, 0, 0, 0}};
  EXPECT_EQ(
      load(events).events,
      (EventCounts{.read = 7, .binned = 3, .merged = 1, .outside = 1, .late = 1, .unused = 1}));
  input.merge_polarity = true;
  EXPECT_EQ(load(events).events.merged, 2);
  input.sum_events = true;
  EXPECT_EQ(load(events).events.binned, 4);
}

TEST_F(Preprocess, SlicesSkipSilenceAndAShortEnd) {
  data.slice = true;
  const Events events{
      {0, 0, 0, 0}, {12'000, 1, 0, 0}, {9'000'000'004'000, 2, 0, 0}, {9'000'000'011'000, 3, 0, 0}};
  Dataset set = load(events);
  ASSERT_EQ(set.train.size(), 3);
  EXPECT_EQ(set.train[1].input, Spikes{at(2000, 1, 0, 0)});
  EXPECT_EQ(set.train[2].input, Spikes{at(4000, 2, 0, 0)});
  EXPECT_EQ(set.events, (EventCounts{.read = 4, .binned = 3, .unused = 1}));
  data.slice_stride_ms = 5;
  set = load(events);
  ASSERT_EQ(set.train.size(), 5);
  EXPECT_EQ(set.train[1].input, Spikes{at(7000, 1, 0, 0)});
  EXPECT_EQ(set.events.repeated, 2);
}

TEST_F(Preprocess, TheSlicesOfARecordingStayInOneSplit) {
  for (int i = 0; i < 10; ++i) {
    data.train.samples.push_back(
        {dir.write(fmt::format("{}.csv", i), csv({{0, 0, 0, 0}, {19'999, 0, 0, 0}})), i % 2});
  }
  data.slice = true;
  data.validation_fraction = 0.25;
  data.test_fraction = 0.2;
  const Dataset set = load();
  std::size_t files = 0;
  for (const auto& split : {set.train, set.validation, set.test}) {
    std::set<std::string> names;
    for (const Sample& sample : split) names.insert(sample.name);
    files += names.size();
  }
  EXPECT_EQ(files, 10);
  EXPECT_EQ(set.validation.size(), 4);
  EXPECT_EQ(set.test.size(), 4);
}

TEST_F(Preprocess, ALongFileIsFedAsItWouldBeLoaded) {
  const Random random(3, Purpose::generate);
  Events events;
  for (std::int64_t i = 0; i < 700'000; ++i) {  // Out of order by up to 30 ms.
    events.push_back({2 * i + static_cast<std::int64_t>(30'000 * random.uniform(i)),
                      static_cast<std::uint16_t>(i % 5), static_cast<std::uint16_t>(i % 4), 1});
  }
  input.steps = 1400;
  input.binning = Binning::round;
  const Dataset set = load(events);
  SpikeFeed feed(dir.path() / "a.csv", input);
  Spikes fed;
  for (int step = 0; step < input.steps; step += 7) {
    const Sample part = feed.take(7);
    for (const Spike& spike : part.input) {
      fed.push_back({static_cast<std::uint32_t>(part.start_us + spike.t_us), spike.index});
    }
  }
  EXPECT_EQ(feed.counts(), set.events);
  ASSERT_EQ(fed.size(), set.events.binned + set.events.merged);
  EXPECT_TRUE(std::equal(fed.begin(), fed.end(), set.train[0].input.begin()));
}

}  // namespace
}  // namespace snn::test::preprocess_test
