// Batches of numbers against closed forms, and training on them.
#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "graph/number_store.hpp"
#include "graph/transfer.hpp"
#include "snn/simulator.hpp"
#include "snn/trainer.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/files.hpp"
#include "train/mixup.hpp"

namespace snn::test::numbers_test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using Floats = std::vector<float>;

/// first, first + stride ... in row-major order.
Sample ramp(const Numbers::Layout& layout, float first = 1, float stride = 1) {
  Floats values(layout.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = first + stride * static_cast<float>(i);
  return {.numbers = {layout, values}};
}

class NumberBatches : public OnEachBackend {
 protected:
  /// What each batch slot gets, as [steps, channels, height, width].
  std::vector<Floats> fill(const std::vector<int>& order, int step = 0, int first_step = 0) {
    NumberStore store(*backend, input);
    store.augment(augment, 1, 2);
    std::vector<const Sample*> all;
    for (const Sample& sample : samples) all.push_back(&sample);
    const auto slots = static_cast<int>(order.size());
    store.assign(store.select(all).samples, place, slots);
    if (augment.mixup > 0)
      store.mix(partners, std::vector(order.size(), ops::MixedLabel{0, 0.25F}), slots);
    Tensor tensor{nullptr, DType::f32, input.steps - first_step, slots, input.shape.size()};
    const Buffer<float> memory(*backend, Floats(tensor.bytes() / sizeof(float), NAN));
    tensor.data = memory.data();
    const Buffer<int> chosen(*backend, order);
    const Buffer<ops::Clock> clock(*backend, {ops::Clock{.step = step}});
    store.stage({chosen.data(), clock.data()}, 0);
    store.fill({chosen.data(), clock.data()}, tensor, first_step);
    const HostTensor host(*backend, tensor, input.shape);
    std::vector<Floats> result(slots);
    for (int b = 0; b < slots; ++b) result[b] = host.sample(b).values;
    return result;
  }

  /// A still image whose two channels hold 1 + the column and 1 + the row.
  void use_coordinates(int height, int width) {
    input = {.shape = {2, height, width}, .steps = 1, .kind = InputKind::arrays};
    Floats values(input.shape.size());
    for (int i = 0; i < height * width; ++i) {
      const auto [row, column] = std::div(i, width);
      values[i] = static_cast<float>(1 + column);
      values[height * width + i] = static_cast<float>(1 + row);
    }
    samples = {{.numbers = {{input.shape, 1, true}, values}}};
  }

  InputSpec input{.shape = {3, 5, 41}, .steps = 11, .kind = InputKind::arrays};
  AugmentSpec augment;
  Place place = Place::device;
  std::vector<Sample> samples;
  std::vector<int> partners;
};

TEST_P(NumberBatches, AreScaledHeldPaddedAndCutInEveryType) {
  input.mean = {0.5, -1, 2};
  input.deviation = {4};
  const Shape shape = input.shape;
  samples = {ramp({shape, 1, true, 255}, 200, 0), ramp({shape, 4}, -7),
             ramp({shape, 13}, 0.5F, 0.25F)};
  EXPECT_EQ(samples[0].numbers.bytes().size(), 616);
  EXPECT_EQ(samples[1].numbers.layout().element, Element::i16);
  const auto expected = [&](int sample, int first) {
    Floats values;
    for (int i = first * shape.size(); i < input.steps * shape.size(); ++i) {
      const std::array stored{200.0 / 255, i - 7.0, 0.5 + 0.25 * i};
      const bool ended = sample < 0 || (sample == 1 && i >= 4 * shape.size());
      values.push_back(
          ended ? 0 : static_cast<float>((stored.at(sample) - input.mean[i / 205 % 3]) / 4));
    }
    return values;
  };
  const std::vector order{2, -1, 0, 1};
  for (const auto& [where, first] : {std::pair{Place::device, 0}, {Place::host, 2}}) {
    place = where;
    const std::vector<Floats> batch = fill(order, 0, first);
    for (std::size_t b = 0; b < order.size(); ++b)
      EXPECT_TRUE(close(batch[b], expected(order[b], first), 1e-6)) << b;
  }
}

TEST_P(NumberBatches, APaddedCropShiftsByWholePixelsAndFillsWithBlack) {
  use_coordinates(5, 7);
  input.mean = {10};
  augment = {.flip_x = 1, .crop_padding = 1};
  std::set<std::pair<int, int>> shifts;
  for (int step = 0; step < 60; ++step) {
    const Floats image = fill({0}, step)[0];
    const int right = static_cast<int>(image[17]) + 10 - 4;
    const int down = 3 - (static_cast<int>(image[35 + 17]) + 10);
    shifts.emplace(right, down);
    for (int i = 0; i < 35; ++i) {
      const int x = 6 - (i % 7 - right);
      const int y = i / 7 - down;
      ASSERT_EQ(image[i], (x >= 0 && x < 7 && y >= 0 && y < 5 ? 1 + x : 0) - 10);
    }
  }
  EXPECT_EQ(shifts.size(), 9);
}

TEST_P(NumberBatches, RotationAndACropOfTheAreaInterpolate) {
  use_coordinates(21, 21);
  // The source's coordinates at the centre, and their changes to the right and downwards.
  const auto map = [&](int step) {
    const Floats v = fill({0}, step)[0];
    return std::array{v[220],          v[661],          v[221] - v[220],
                      v[662] - v[661], v[241] - v[220], v[682] - v[661]};
  };
  float widest = 0;
  float smallest = 1;
  for (int step = 0; step < 40; ++step) {
    augment = {.rotate_degrees = 30};
    const auto turned = map(step);
    const float angle = std::atan2(turned[3], turned[2]);
    EXPECT_TRUE(close({turned.begin(), turned.end()},
                      {11, 11, std::cos(angle), std::sin(angle), -std::sin(angle), std::cos(angle)},
                      1e-5));
    widest = std::max(widest, std::abs(angle));
    augment = {.crop_area = 0.5};
    const auto [x, y, across, skew_y, skew_x, down] = map(step);
    EXPECT_NEAR(std::abs(skew_x) + std::abs(skew_y), 0, 1e-5);
    EXPECT_LE(std::abs(x - 11) + 10.5 * across, 10.501);
    EXPECT_LE(std::abs(y - 11) + 10.5 * down, 10.501);
    EXPECT_LE(std::max(across / down, down / across), 1.334);
    smallest = std::min(smallest, across * down);
  }
  EXPECT_THAT(widest, FloatNear(0.49, 0.034));
  EXPECT_THAT(smallest, FloatNear(0.53, 0.03));
}

TEST_P(NumberBatches, CutoutHidesOneSquareAtAllStepsAndACropStartsAnywhere) {
  input = {.shape = {1, 8, 8}, .steps = 2, .kind = InputKind::arrays, .mean = {-1}};
  samples = {ramp({input.shape, 4}, 0)};
  augment = {.crop = true, .cutout = 3, .cutout_probability = 0.75};
  std::map<std::int64_t, int> holes;
  std::set<int> starts;
  for (int step = 0; step < 120; ++step) {
    const Floats frames = fill({0}, step)[0];
    for (int i = 0; i < 64; ++i) ASSERT_EQ(frames[64 + i], frames[i] == 0 ? 0 : frames[i] + 64);
    ++holes[std::ranges::count(frames, 0.0F) / 2];
    starts.insert(static_cast<int>(std::ranges::max(frames) - 1) / 64 - 1);
  }
  EXPECT_THAT(starts, ElementsAre(0, 1, 2));
  EXPECT_NEAR(holes[0], 30, 12);
  EXPECT_EQ(holes[0] + holes[4] + holes[6] + holes[9], 120);
}

TEST_P(NumberBatches, MixupBlendsTwoAugmentedSamplesWhateverTheirSlots) {
  samples = {ramp({input.shape, 1, true}), ramp({input.shape, 9}, 5, -1), ramp({input.shape, 11})};
  const Floats scored = fill({2})[0];
  augment = {.shift = 2, .flip_x = 0.5, .rotate_degrees = 20, .cutout = 2};
  const std::vector<Floats> alone = fill({0, 1}, 7);
  EXPECT_NE(fill({0}, 8)[0], alone[0]);
  Floats expected(alone[0].size());
  for (std::size_t i = 0; i < expected.size(); ++i)
    expected[i] = 0.75F * alone[0][i] + 0.25F * alone[1][i];
  augment.mixup = 1;
  partners = {-1, -1, 1};
  for (const Place where : {Place::device, Place::host}) {
    place = where;
    const std::vector<Floats> batch = fill({1, 2, 0}, 7);
    EXPECT_EQ(batch[0], alone[1]);
    EXPECT_EQ(batch[1], scored);
    EXPECT_TRUE(close(batch[2], expected, 1e-6));
  }
}

SNN_ON_EACH_BACKEND(NumberBatches);

TEST(MixupDraws, FollowTheBetaDistributionUntilTheirLastEpoch) {
  const std::vector<Sample> samples{{.label = 4}, {.label = 5}, {.label = 6}};
  const std::vector all{samples.data(), &samples[1], &samples[2]};
  for (const double alpha : {0.2, 1.0, 8.0}) {
    const Mixup mixup({.batch = 2, .augment = {.mixup = alpha, .mixup_epochs = 2000}}, all);
    double variance = 0;
    std::array<int, 3> partners{};
    for (int step = 0; step < 4000; ++step) {
      const Mixup::Draw draw = mixup.draw(step, 1);
      ASSERT_EQ(draw.label.label, 4 + draw.partner);
      ASSERT_LE(draw.label.weight, 0.5);
      ++partners.at(draw.partner);
      variance += std::pow(draw.label.weight - 0.5, 2) / 4000;
    }
    EXPECT_NEAR(variance * 4 * (2 * alpha + 1), 1, 0.07) << alpha;
    EXPECT_GT(std::ranges::min(partners), 1230);
    EXPECT_EQ(mixup.draw(4000, 1).partner, -1);
    EXPECT_EQ(mixup.draw(0, 3).partner, -1);
  }
}

class TrainingOnNumbers : public OnEachDevice {
 protected:
  /// The class of an image is its brightest channel.
  TrainingOnNumbers() {
    Dice dice(3);
    for (int i = 0; i < 60; ++i) {
      Floats levels(108);
      for (int k = 0; k < 108; ++k)
        levels[k] = static_cast<float>(dice.between(0, 150) + (k / 36 == i % 3 ? 100 : 0));
      (i < 45 ? data.train : data.test)
          .push_back({.label = i % 3, .numbers = {{{3, 6, 6}, 1, true, 255}, levels}});
    }
  }
  Trainer trainer() { return {config, data, Device(GetParam())}; }

  Config config = from_yaml(R"(
input: {shape: [3, 6, 6], steps: 4, kind: images, mean: 0.4, deviation: [0.2, 0.3, 0.25]}
neuron: {model: lif, tau_voltage_ms: 2}
layers: [{type: conv, channels: 8, kernel: 3}, {type: dense, size: 3, neuron: {model: readout}}]
training:
  epochs: 6
  batch: 8
  initial_rate: 0.2
  augment: {flip_x: 0.5, crop_padding: 1, cutout: 2, mixup: 0.4}
  loss: {type: cross_entropy}
  optimizer: {learning_rate: 0.01}
)");
  Dataset data;
};

TEST_P(TrainingOnNumbers, LearnsResumesAndStreamsExactly) {
  Trainer whole = trainer();
  whole.run_epoch();
  const Checkpoint early = whole.checkpoint();
  whole.fit();
  EXPECT_EQ(whole.history().back().test.accuracy, 1);
  Simulator simulator(whole.model(), Device(GetParam()), {.batch = 15});
  simulator.advance(data.test, 1);
  simulator.advance(data.test, 3);
  for (int i = 0; i < 15; ++i) EXPECT_EQ(simulator.prediction(i), i % 3);

  config.training.stream_data = true;
  Trainer resumed = trainer();
  resumed.restore(early);
  resumed.fit();
  EXPECT_TRUE(resumed.model().parameters == whole.model().parameters);
}

TEST_P(TrainingOnNumbers, MicroBatchesAndChunksSeeTheSameBlends) {
  config.training.optimizer.learning_rate = 0;
  config.training.precision = Precision::fp32;
  const double loss = *trainer().run_epoch().train.loss;
  config.training.micro_batches = 3;
  config.training.recompute_steps = 3;
  config.training.stream_data = true;
  EXPECT_NEAR(*trainer().run_epoch().train.loss, loss, 1e-5);
  config.training.augment.mixup = 0;
  EXPECT_GT(std::abs(*trainer().run_epoch().train.loss - loss), 1e-3);
}

TEST_P(TrainingOnNumbers, RefusesSamplesOfAnotherKind) {
  data.test[1] = {.name = "stray", .input = {{0, 0}}, .label = 0};
  EXPECT_THAT(input_error([&] { trainer(); }), HasSubstr("stray holds events"));
  config.network.input = {.shape = {3, 6, 6}, .steps = 4};
  config.training.augment = {};
  EXPECT_THAT(input_error([&] { trainer(); }), HasSubstr("holds numbers"));
}

SNN_ON_EACH_DEVICE(TrainingOnNumbers);

}  // namespace
}  // namespace snn::test::numbers_test
