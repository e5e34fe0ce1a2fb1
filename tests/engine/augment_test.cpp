// Augmentation, by what it does to a few events over many steps of training.
#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "graph/transfer.hpp"
#include "tests/engine/harness.hpp"

namespace snn::test::augment_test {
namespace {

using testing::ElementsAre;

struct Point {
  int t, channel, y, x;

  auto operator<=>(const Point&) const = default;
};

class Augmentation : public OnEachBackend {
 protected:
  /// What 200 steps make of the first of two equal samples. The second is not for training.
  std::vector<std::vector<Point>> draws(const AugmentSpec& spec, const std::vector<Point>& points,
                                        Shape shape = {2, 11, 11}) {
    const InputSpec input{.shape = shape, .steps = 20};
    std::vector<Spike> events;
    std::vector<Point> inside;
    for (const Point& p : points) {
      events.push_back(
          {static_cast<std::uint32_t>(1000 * p.t + 500),
           static_cast<std::uint32_t>((p.y * shape.width + p.x) * shape.channels + p.channel)});
      if (p.t < input.steps) inside.push_back(p);
    }
    EventStore store(*backend, input);
    store.assign({events, events}, shape.size());
    store.augment(spec, 1, 1);
    Tensor spikes{nullptr, DType::bits, input.steps, 2, shape.size()};
    const Buffer<std::byte> memory(*backend, spikes.bytes());
    spikes.data = memory.data();
    Buffer<ops::Clock> clock(*backend, 1);
    std::vector<std::vector<Point>> result;
    for (int step = 0; step < 200; ++step) {
      clock.upload({{.step = step}});
      store.bin({nullptr, clock.data()}, spikes);
      const HostTensor host(*backend, spikes, shape);
      result.push_back(points_of(host.sample(0), shape));
      EXPECT_TRUE(points_of(host.sample(1), shape) == inside);
    }
    return result;
  }

  /// The values that a member takes in the draws of one event.
  std::set<int> reached(const AugmentSpec& spec, Point point, int Point::* member,
                        Shape shape = {2, 11, 11}) {
    std::set<int> values;
    for (const auto& draw : draws(spec, {point}, shape)) {
      for (const Point& p : draw) values.insert(p.*member);
    }
    return values;
  }

  static std::vector<Point> points_of(const Array& sample, const Shape& s) {
    std::vector<Point> points;
    for (int i = 0; i < std::ssize(sample.values); ++i) {
      if (sample.values[i] != 0)
        points.push_back({i / s.size(), i % s.size() / (s.height * s.width), i / s.width % s.height,
                          i % s.width});
    }
    return points;
  }
};

TEST_P(Augmentation, MovesEventsWithinItsLimits) {
  EXPECT_THAT(reached({.shift = 2}, {3, 1, 5, 1}, &Point::x), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(reached({.shift = 2}, {3, 1, 5, 1}, &Point::y), ElementsAre(3, 4, 5, 6, 7));
  EXPECT_THAT(reached({.shift = 2}, {3, 1, 5, 1}, &Point::channel), ElementsAre(1));
  EXPECT_THAT(reached({.shift = 1}, {3, 7, 0, 0}, &Point::channel, {40}), ElementsAre(6, 7, 8));
  EXPECT_THAT(reached({.flip_x = 0.5}, {3, 0, 2, 1}, &Point::x), ElementsAre(1, 9));
  EXPECT_THAT(reached({.flip_x = 0.5}, {3, 0, 2, 1}, &Point::y), ElementsAre(2));
  EXPECT_THAT(reached({.flip_y = 1}, {3, 0, 2, 1}, &Point::y), ElementsAre(8));
  EXPECT_THAT(reached({.rotate_degrees = 30}, {3, 0, 5, 9}, &Point::y), ElementsAre(3, 4, 5, 6, 7));
  EXPECT_THAT(reached({.scale = 0.25}, {3, 0, 5, 9}, &Point::x), ElementsAre(8, 9, 10));
  EXPECT_THAT(reached({.jitter_ms = 2}, {3, 0, 5, 9}, &Point::t), ElementsAre(1, 2, 3, 4, 5));
  EXPECT_THAT(reached({.stretch = 0.2}, {10, 0, 5, 9}, &Point::t), ElementsAre(8, 9, 10, 11, 12));
}

TEST_P(Augmentation, CropsInSpaceAndCutsOut) {
  EXPECT_THAT(reached({.crop_padding = 2}, {3, 1, 5, 1}, &Point::x), ElementsAre(0, 1, 2, 3));
  // A crop of half the area or more is over 6.7 pixels wide, and may lie against either edge.
  const std::set<int> centre = reached({.crop_area = 0.5}, {3, 1, 5, 5}, &Point::x);
  EXPECT_THAT(centre, testing::IsSupersetOf({3, 4, 5, 6, 7}));
  EXPECT_THAT(centre, testing::IsSubsetOf({2, 3, 4, 5, 6, 7, 8}));
  int hidden = 0;
  for (const auto& draw : draws({.cutout = 5}, {{1, 0, 5, 5}, {9, 1, 5, 5}})) {
    EXPECT_NE(draw.size(), 1U);
    hidden += draw.empty() ? 1 : 0;
  }
  EXPECT_NEAR(hidden / 200.0, 25.0 / 121, 0.07);
}

TEST_P(Augmentation, MovesASampleAsAWhole) {
  for (const auto& draw : draws({.shift = 2}, {{1, 0, 4, 4}, {2, 0, 5, 6}})) {
    ASSERT_EQ(draw.size(), 2U);
    EXPECT_EQ(draw[1].x - draw[0].x, 2);
    EXPECT_EQ(draw[1].y - draw[0].y, 1);
  }
}

TEST_P(Augmentation, DropsItsShareAndCropsAnywhereInTheRecording) {
  std::vector<Point> points(50);
  for (int t = 0; t < 50; ++t) points[t] = {t, t, 0, 0};
  std::size_t kept = 0;
  for (const auto& draw : draws({.drop = 0.3}, points, {50})) kept += draw.size();
  EXPECT_NEAR(static_cast<double>(kept) / 200 / 20, 0.7, 0.03);
  std::set<int> starts;
  for (const auto& draw : draws({.crop = true}, points, {50})) {
    ASSERT_EQ(draw.size(), 20U);
    EXPECT_EQ(draw.back().channel - draw.front().channel, 19);
    starts.insert(draw.front().channel);
  }
  EXPECT_GE(starts.size(), 28U);
}

SNN_ON_EACH_BACKEND(Augmentation);

}  // namespace
}  // namespace snn::test::augment_test
