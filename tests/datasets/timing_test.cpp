#include <gmock/gmock.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "snn/dataset.hpp"
#include "tests/support/files.hpp"

namespace snn::test::timing_test {
namespace {

using testing::HasSubstr;
using Features = std::vector<double>;

constexpr int channels = 40;
constexpr int classes = 10;
constexpr int steps = 150;

class TimingTask : public testing::Test {
 protected:
  [[nodiscard]] Dataset load() const { return load_dataset({.generate = spec}, input, output); }

  /// The share of the test samples that lie nearest to the training mean of their own class.
  [[nodiscard]] double nearest_centroid(Features (*features_of)(const Sample&)) const {
    const Dataset set = load();
    std::vector<Features> means(classes, Features(features_of(set.train[0]).size()));
    for (const Sample& sample : set.train) {
      const Features features = features_of(sample);
      for (std::size_t i = 0; i < features.size(); ++i) {
        means[sample.label][i] += features[i] * classes / spec.train_samples;
      }
    }
    double right = 0;
    for (const Sample& sample : set.test) {
      const Features features = features_of(sample);
      const auto distance = [&](const Features& mean) {
        return std::inner_product(mean.begin(), mean.end(), features.begin(), 0.0, std::plus{},
                                  [](double a, double b) { return (a - b) * (a - b); });
      };
      if (std::ranges::min_element(means, {}, distance) - means.begin() == sample.label) ++right;
    }
    return right / spec.test_samples;
  }

  GeneratorSpec spec{.type = Generator::timing, .train_samples = 500, .test_samples = 500};
  InputSpec input{.shape = {channels, 1, 1}, .steps = steps};
  Shape output{classes, 1, 1};
};

template <int Windows>
Features counts(const Sample& sample) {
  Features features(channels * Windows);
  for (const Spike& spike : sample.input) {
    ++features.at(spike.index * Windows + spike.t_us / 1000 * Windows / steps);
  }
  return features;
}

/// For each channel, a histogram of the lags from its spikes to those of the next channel.
Features lags(const Sample& sample) {
  Features features(channels * 61);
  for (const Spike& a : sample.input) {
    for (const Spike& b : sample.input) {
      const int lag = static_cast<int>(b.t_us / 1000) - static_cast<int>(a.t_us / 1000);
      if (b.index == a.index + 1 && std::abs(lag) <= 30) ++features[a.index * 61 + 30 + lag];
    }
  }
  return features;
}

TEST_F(TimingTask, EveryChannelFiresInTheSameNumberOfSteps) {
  const auto expect_steps = [&](std::size_t count) {
    for (const Sample& sample : load().train) {
      ASSERT_EQ(sample.input.size(), channels * count);
      ASSERT_TRUE(std::ranges::is_sorted(sample.input, {}, &Spike::t_us));
      std::vector<std::set<double>> fired(channels);
      for (const Spike& spike : sample.input) {
        const double step = spike.t_us / (input.dt_ms * 1000);
        ASSERT_EQ(std::floor(step), std::nearbyint(step));
        ASSERT_LT(step, input.steps);
        fired.at(spike.index).insert(std::floor(step));
      }
      ASSERT_THAT(fired, testing::Each(testing::SizeIs(count)));
    }
  };
  expect_steps(5);
  input.steps = 12;  // Crowded, so that most spikes collide.
  input.dt_ms = 7.5;
  spec.jitter_ms = 90;
  spec.noise_spikes = 9;
  expect_steps(12);
}

TEST_F(TimingTask, CountsTellNothing) { EXPECT_NEAR(nearest_centroid(counts<1>), 0.1, 0.04); }

TEST_F(TimingTask, NoChannelOfAClassFavoursAnyPartOfTheSample) {
  spec.train_samples = 4000;
  output = {2, 1, 1};
  Features totals(channels * 10);
  for (const Sample& sample : load().train) {
    if (sample.label != 0) continue;
    std::ranges::transform(totals, counts<10>(sample), totals.begin(), std::plus{});
  }
  // 2000 samples of 5 spikes in 10 windows, to within 4 standard deviations.
  EXPECT_THAT(totals, testing::Each(testing::DoubleNear(1000, 120)));
}

TEST_F(TimingTask, LagsTellTheClassUntilJitterHidesThem) {
  EXPECT_GT(nearest_centroid(lags), 0.99);
  spec.jitter_ms = 60;
  EXPECT_LT(nearest_centroid(lags), 0.2);
}

TEST_F(TimingTask, DependsOnTheSeedAlone) {
  const int threads = omp_get_max_threads();
  omp_set_num_threads(3);
  const Dataset large = load();
  omp_set_num_threads(1);
  spec.train_samples = spec.test_samples = 20;
  const Dataset small = load();
  omp_set_num_threads(threads);
  EXPECT_EQ(small.test[19].input, large.test[19].input);
  EXPECT_NE(small.train[0].input, small.test[0].input);
  spec.seed = 1;
  EXPECT_NE(load().train[0].input, small.train[0].input);
}

TEST_F(TimingTask, RefusesWhatItCannotMake) {
  const auto refusal = [&] { return input_error([&] { (void)load(); }); };
  spec.jitter_ms = -1;
  EXPECT_THAT(refusal(), HasSubstr("jitter_ms is -1"));
  spec.repeats = 6;
  EXPECT_THAT(refusal(), HasSubstr("6 repeats of a pattern of 30 ms do not fit in 150 ms"));
  spec.span_ms = 1;
  EXPECT_THAT(refusal(), HasSubstr("span_ms is 1"));
  spec.noise_spikes = 145;
  EXPECT_THAT(refusal(), HasSubstr("a step of its own"));
  output = {1, 1, 1};
  EXPECT_THAT(refusal(), HasSubstr("two or more classes"));
}

}  // namespace
}  // namespace snn::test::timing_test
