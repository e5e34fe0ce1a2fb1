#include <gmock/gmock.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "datasets/generate/event_camera.hpp"
#include "snn/dataset.hpp"
#include "tests/datasets/records.hpp"
#include "tests/support/files.hpp"

namespace snn::test::generated_test {
namespace {

using testing::HasSubstr;

constexpr Shape ten{10, 1, 1};
const InputSpec camera{.shape = {2, 24, 24}, .steps = 100};

DataSpec digits(int train, int test = 0, std::uint64_t seed = 0) {
  return {.generate = GeneratorSpec{.train_samples = train, .test_samples = test, .seed = seed}};
}

DataSpec noise(int train, double density) {
  return {.generate = GeneratorSpec{Generator::random, train, 0, density}};
}

double density_of(const std::vector<Sample>& samples, const InputSpec& input) {
  double spikes = 0;
  for (const Sample& sample : samples) spikes += static_cast<double>(sample.input.size());
  return spikes / static_cast<double>(samples.size()) / input.steps / input.shape.size();
}

bool fits(const Sample& sample, const InputSpec& input) {
  const auto inside = [&](const Spike& spike) {
    return static_cast<int>(spike.index) < input.shape.size() &&
           std::nearbyint(spike.t_us / (input.dt_ms * 1000)) < input.steps;
  };
  return std::ranges::all_of(sample.input, inside) &&
         std::ranges::is_sorted(sample.input, {}, &Spike::t_us);
}

TEST(EventCamera, FiresAtEachThresholdCrossing) {
  using Frame = std::vector<float>;
  EventCamera sensor(2, Frame{0, 0, 0, 1}, 0.25F);
  std::vector<Event> events;
  sensor.observe(Frame{0, 0.5F, 0.125F, 0.75F}, 1000, events);
  sensor.observe(Frame{0, 0.5F, 0.375F, 0.75F}, 2000, events);
  EXPECT_EQ(events, (std::vector<Event>{
                        {500, 1, 0, 1}, {1000, 1, 0, 1}, {1000, 1, 1, 0}, {1500, 0, 1, 1}}));
}

TEST(MovingDigits, DependOnTheSeedAlone) {
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const Dataset small = load_dataset(digits(8, 4), camera, ten);
  omp_set_num_threads(3);
  const Dataset large = load_dataset(digits(20, 4), camera, ten);
  omp_set_num_threads(threads);
  EXPECT_TRUE(small.train[7].input == large.train[7].input);
  EXPECT_TRUE(small.test[3].input == large.test[3].input);
  EXPECT_FALSE(small.train[3].input == small.test[3].input);
  EXPECT_FALSE(small.train[0].input == load_dataset(digits(1, 0, 1), camera, ten).train[0].input);
}

TEST(MovingDigits, FillAnySensorAndLength) {
  for (const InputSpec& input :
       {camera, InputSpec{{2, 16, 17}, 0.5, 400}, InputSpec{{2, 34, 34}, 2, 50},
        InputSpec{{1, 13, 12}, 1, 31, Binning::round, true}}) {
    const Dataset set = load_dataset(digits(30), input, ten);
    for (const Sample& sample : set.train) EXPECT_TRUE(fits(sample, input)) << sample.name;
    EXPECT_NEAR(density_of(set.train, input), 0.02, 0.012);
  }
}

/// The nearest mean of the event counts does far better than chance, and far from perfectly.
TEST(MovingDigits, AreLearnableButNotTrivial) {
  const Dataset set = load_dataset(digits(300, 100), camera, ten);
  std::vector<std::vector<double>> means(10, std::vector<double>(camera.shape.size()));
  for (const Sample& sample : set.train) {
    for (const Spike& spike : sample.input) means[sample.label][spike.index] += 1.0 / 30;
  }
  int right = 0;
  for (const Sample& sample : set.test) {
    const auto cosine = [&](const std::vector<double>& mean) {
      double product = 0;
      double squares = 0;
      for (const Spike& spike : sample.input) product += mean[spike.index];
      for (const double value : mean) squares += value * value;
      return product / std::sqrt(squares);
    };
    if (std::ranges::max_element(means, {}, cosine) - means.begin() == sample.label) ++right;
  }
  EXPECT_GT(right, 40);
  EXPECT_LT(right, 90);
}

TEST(Generators, RefuseWhatTheyCannotMake) {
  const auto refusal = [](const DataSpec& data, const InputSpec& input, Shape output) {
    return input_error([&] { load_dataset(data, input, output); });
  };
  EXPECT_THAT(refusal(digits(1), {{200, 1, 1}, 1, 10}, ten), HasSubstr("2 channels"));
  EXPECT_THAT(refusal(digits(1), camera, {9, 1, 1}), HasSubstr("10 classes"));
  EXPECT_THAT(refusal(digits(0), camera, ten), HasSubstr("0 training"));
  EXPECT_THAT(refusal(noise(1, 1.5), camera, ten), HasSubstr("1.5"));
  EXPECT_THAT(refusal(noise(1, 0.1), {ten, 1e6, 10}, ten), HasSubstr("71 minutes"));
}

TEST(RandomSpikes, HaveTheDensityAndBinAlikeEitherWay) {
  const InputSpec input{.shape = {301, 1, 1}, .dt_ms = 0.1, .steps = 50};
  const Dataset set = load_dataset(noise(60, 0.04), input, {3, 1, 1});
  EXPECT_NEAR(density_of(set.train, input), 0.04, 0.001);
  std::set<int> labels;
  for (const Sample& sample : set.train) {
    labels.insert(sample.label);
    EXPECT_TRUE(fits(sample, input));
    EXPECT_TRUE(std::ranges::adjacent_find(sample.input) == sample.input.end());
    EXPECT_TRUE(std::ranges::all_of(sample.input, [](Spike s) { return s.t_us % 100 == 25; }));
  }
  EXPECT_EQ(labels, (std::set{0, 1, 2}));
  EXPECT_EQ(density_of(load_dataset(noise(1, 0), input, ten).train, input), 0);
  EXPECT_DOUBLE_EQ(density_of(load_dataset(noise(1, 1), input, ten).train, input), 1);
}

TEST(ValidationSplit, TakesTheSameShareOfEachLabelWhateverTheSeed) {
  DataSpec data = digits(100);
  data.validation_fraction = 0.2;
  const Dataset set = load_dataset(data, camera, ten);
  std::set<std::string> names;
  for (const Sample& sample : set.train) names.insert(sample.name);
  EXPECT_EQ(names.size(), 80);
  for (const Sample& sample : set.validation) EXPECT_FALSE(names.contains(sample.name));
  for (int label = 0; label < 10; ++label) {
    EXPECT_EQ(std::ranges::count(set.validation, label, &Sample::label), 2);
  }
  data.generate = GeneratorSpec{.train_samples = 100, .test_samples = 0, .seed = 5};
  EXPECT_EQ(listed(load_dataset(data, camera, ten).validation), listed(set.validation));
}

TEST(ValidationSplit, LeavesNeitherSideEmpty) {
  DataSpec data = digits(3);
  data.validation_fraction = 0.01;
  EXPECT_EQ(load_dataset(data, camera, ten).validation.size(), 1);
  data.validation_fraction = 0.99;
  EXPECT_EQ(load_dataset(data, camera, ten).train.size(), 1);
  data.validation_fraction = 1;
  EXPECT_THAT(input_error([&] { load_dataset(data, camera, ten); }), HasSubstr("below 1"));
}

}  // namespace
}  // namespace snn::test::generated_test
