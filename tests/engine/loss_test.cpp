// The losses: lava-dl's against its vectors, and the rest by hand and by finite differences.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "snn/classifier.hpp"
#include "tests/engine/lava_case.hpp"
#include "tests/engine/rig.hpp"
#include "tests/support/files.hpp"

namespace snn::test::loss_test {
namespace {

struct LossResult {
  double loss = 0;
  Array gradient;
  std::vector<int> predictions;
};

/// The loss of an output [batch, outputs, time], which a flatten layer passes on.
LossResult compute_loss(const LossSpec& spec, const Array& output,
                        const std::vector<Sample>& samples, const std::shared_ptr<Backend>& backend,
                        const std::vector<ops::MixedLabel>& partners = {}) {
  const auto size = [&](int axis) { return static_cast<int>(output.shape[axis]); };
  Rig rig({{.shape = {size(1)}, .steps = size(2)}, {}, {{.type = LayerType::flatten}}},
          {.batch = size(0), .loss = spec}, backend);
  Executor& network = rig.network();
  std::vector<const Sample*> pointers;
  pointers.reserve(samples.size());
  for (const Sample& sample : samples) pointers.push_back(&sample);
  const Buffer<ops::Outcome> outcomes(*backend, samples.size());
  const Targets targets(network.graph(), *backend, pointers);
  const Buffer<ops::MixedLabel> mixed(*backend, partners);
  ops::Targets view = targets.view(outcomes.data());
  if (!partners.empty()) view.mixed = mixed.data();
  network.set_targets(view);
  targets.bin(network.batch());
  rig.forward(output);
  Context ctx = network.context(Mode::training);
  LossResult result{
      .gradient = rig.read(ctx.gradient(network.graph().output), network.graph().output),
      .predictions = {}};
  for (const ops::Outcome& outcome : outcomes.download()) {
    result.loss += outcome.loss;
    result.predictions.push_back(outcome.prediction);
  }
  return result;
}

/// A target is labels [batch], labels [batch, time] or spikes [batch, outputs, time].
std::vector<Sample> samples_of(const Array& target) {
  std::vector<Sample> samples(target.shape[0]);
  const Index each = std::ssize(target.values) / target.shape[0];
  for (Index i = 0; i < std::ssize(target.values); ++i) {
    Sample& sample = samples[i / each];
    const auto value = static_cast<std::uint32_t>(target.values[i]);
    const auto t_us = static_cast<std::uint32_t>(i % target.shape.back() * 1000);
    sample.has_target = target.shape.size() > 1;
    if (target.shape.size() == 1) sample.label = static_cast<int>(value);
    if (target.shape.size() == 2) sample.target.push_back({t_us, value});
    if (target.shape.size() == 3 && value != 0)
      sample.target.push_back({t_us, static_cast<std::uint32_t>(i % each / target.shape[2])});
  }
  return samples;
}

using LavaLosses = OnEachBackend;

TEST_P(LavaLosses, EqualTheVectors) {
  using enum LossType;
  for (const auto& [file, type] : {std::pair{"loss_spike_time", van_rossum},
                                   {"loss_spike_rate", spike_rate},
                                   {"loss_spike_max", spike_max}}) {
    for (const LavaCase& c : LavaCase::all(file)) {
      SCOPED_TRACE(file + (" " + c.name()));
      const bool mean = c.text("reduction") == "mean";
      const LossSpec spec{.type = type,
                          .true_rate = c.number("true_rate"),
                          .false_rate = c.number("false_rate"),
                          .moving_window_ms = c.number("moving_window"),
                          .confidence = c.text("mode") == "probability" ? Confidence::probability
                                                                        : Confidence::softmax,
                          .tau_ms = c.number("time_constant", 1),
                          .length_ms = c.number("length", 1),
                          .order = static_cast<int>(c.number("filter_order")),
                          .reduction = mean ? Reduction::mean : Reduction::sum};
      const LossResult actual = compute_loss(spec, c["input"], samples_of(c["target"]), backend);
      // lava-dl's mean is over the batch too.
      const float factor = mean ? 1 / static_cast<float>(c["input"].shape[0]) : 1;
      EXPECT_TRUE(close({factor * static_cast<float>(actual.loss)}, c["output"].values, 1e-5));
      EXPECT_TRUE(close(scaled(actual.gradient, factor * c["grad_output"].values[0]).values,
                        c["grad_input"].values, 1e-5));
    }
  }
}

/// Exchanges the last two axes of sample b.
Array turned(const Array& array, Index b) {
  const Index rows = array.shape.size() == 3 ? array.shape[2] : 1;
  const Index columns = array.shape[1];
  Array result{{rows, columns}, {}};
  for (Index i = 0; i < rows * columns; ++i)
    result.values.push_back(array.values[(b * columns + i % columns) * rows + i / columns]);
  return result;
}

TEST_P(LavaLosses, ClassifiersEqualTheVectors) {
  const LavaCase c = LavaCase::all("classifier").front();
  const Array input = c["input"];
  // lava-dl answers 0 where all of its rates tie.
  const auto expected = [&](const std::string& kind) {
    std::vector<float> classes = c[kind + "_predict"].values;
    auto next = classes.begin();
    for (Index b = 0; b < input.shape[0]; ++b) {
      const std::vector<float> rates = turned(c[kind + "_rate"], b).values;
      for (auto row = rates.begin(); row != rates.end(); row += input.shape[1], ++next) {
        if (std::count(row, row + input.shape[1], *row) == input.shape[1]) *next = -1;
      }
    }
    return classes;
  };
  for (const std::string kind : {"rate", "window"}) {
    std::vector<float> predicted;
    for (Index b = 0; b < input.shape[0]; ++b) {
      const Array r = mean_rates(turned(input, b),
                                 kind == "rate" ? 0 : static_cast<int>(c.number("moving_window")));
      Array softmax = class_confidences(r, Confidence::softmax);
      EXPECT_TRUE(close(r.values, turned(c[kind + "_rate"], b).values, 1e-6));
      EXPECT_TRUE(close(class_confidences(r, Confidence::probability).values,
                        turned(c[kind + "_probability"], b).values, 1e-5));
      EXPECT_TRUE(close(softmax.values, turned(c[kind + "_softmax"], b).values, 1e-5));
      for (float& x : softmax.values) x = std::log(x);
      EXPECT_TRUE(close(softmax.values, turned(c[kind + "_logsoftmax"], b).values, 1e-5));
      for (const int label : predicted_classes(r)) predicted.push_back(static_cast<float>(label));
    }
    EXPECT_TRUE(close(predicted, expected(kind), 0));
  }
  const std::vector<int> on_device =
      compute_loss({.type = LossType::spike_rate}, input, samples_of(c["rate_predict"]), backend)
          .predictions;
  EXPECT_TRUE(close({on_device.begin(), on_device.end()}, expected("rate"), 0));
}

SNN_ON_EACH_BACKEND(LavaLosses);

using RateLosses = OnEachBackend;

TEST_P(RateLosses, HaveTheirValuesByHand) {
  const Array output{{1, 2, 4}, {0, 3, 0, 1, 2, 2, 2, 0}};  // Means 1 and 1.5, maxima 3 and 2.
  const Sample sample{.label = 0, .values = {2, 1}};
  const LossResult by_mean =
      compute_loss({.type = LossType::cross_entropy, .logit_scale = 2}, output, {sample}, backend);
  EXPECT_NEAR(by_mean.loss, std::log(1 + std::numbers::e), 1e-6);
  EXPECT_EQ(by_mean.predictions[0], 1);
  const LossResult by_peak =
      compute_loss({.type = LossType::cross_entropy, .over_time = Statistic::maximum}, output,
                   {sample}, backend);
  EXPECT_NEAR(by_peak.loss, std::log(1 + std::exp(-1.0)), 1e-6);
  EXPECT_EQ(by_peak.predictions[0], 0);
  EXPECT_NEAR(compute_loss({.type = LossType::mse}, output, {sample}, backend).loss, 1.25, 1e-6);
  const Sample by_step{.values = {0, 2, 3, 2, 0, 2, 3, 1}};
  EXPECT_NEAR(compute_loss({.type = LossType::mse, .reduction = Reduction::mean}, output, {by_step},
                           backend)
                  .loss,
              5.0 / 8, 1e-6);
}

TEST_P(RateLosses, TakeTheSpikesOfATargetInAnyOrder) {
  Dice dice(1);
  Array target = random_array(dice, {1, 40, 300}, 0, 0.7F);
  for (float& x : target.values) x = std::round(x);
  const std::vector<Sample> by_neuron = samples_of(target);
  EXPECT_EQ(compute_loss({.type = LossType::van_rossum}, target, by_neuron, backend).loss, 0);
  EXPECT_GT(
      compute_loss({.type = LossType::van_rossum}, scaled(target, 0), by_neuron, backend).loss, 0);
}

TEST_P(RateLosses, CrossEntropySmoothsWeighsAndBlendsItsLabels) {
  // The softmax of both samples is 1/8, 2/8 and 5/8.
  const float two = std::numbers::ln2_v<float>;
  const float five = std::log(5.0F);
  const Array output{{2, 3, 1}, {0, two, five, 1, 1 + two, 1 + five}};
  const LossSpec spec{
      .type = LossType::cross_entropy, .label_smoothing = 0.3, .class_weights = {{2, 1, 0.5}}};
  const LossResult result =
      compute_loss(spec, output, {{.label = 0}, {.label = 1}}, backend, {{2, 0}, {2, 0.5}});
  // The weighted labels are 1.6, 0.1, 0.05 and, half blended with class 2, 0.2, 0.45, 0.225.
  EXPECT_NEAR(result.loss, 1.8 * std::log(8.0) + 0.55 * std::log(4.0) + 0.275 * std::log(1.6),
              1e-5);
  EXPECT_TRUE(close(result.gradient.values,
                    {1.75 / 8 - 1.6, 1.75 * 2 / 8 - 0.1, 1.75 * 5 / 8 - 0.05, 0.875 / 8 - 0.2,
                     0.875 * 2 / 8 - 0.45, 0.875 * 5 / 8 - 0.225},
                    1e-5));
}

TEST_P(RateLosses, CrossEntropyOfEachStepSkipsStepsWithoutALabel) {
  const Array output{{1, 2, 3}, {3, 0, 9, 1, 1, 9}};  // The steps are 3, 1 and 0, 1 and 9, 9.
  const LossSpec spec{.type = LossType::cross_entropy, .over_time = Statistic::each_step};
  const LossResult result = compute_loss(spec, output, {{.step_labels = {1, 1, -1}}}, backend);
  const auto first = static_cast<float>(1 / (1 + std::exp(-2.0)));  // The softmax of output 0.
  const auto second = static_cast<float>(1 / (1 + std::numbers::e));
  EXPECT_NEAR(result.loss, -std::log(1 - first) - std::log(1 - second), 1e-6);
  EXPECT_TRUE(close(result.gradient.values, {first, second, 0, -first, -second, 0}, 1e-6));
}

TEST_P(RateLosses, SummedSoftmaxAgreesWithItsDefinition) {
  Dice dice(3);
  const Array output = random_array(dice, {1, 3, 20}, -2, 2);
  const auto definition = [](const std::vector<float>& y) {
    std::array<double, 3> logits{};
    for (int t = 4; t < 20; ++t) {
      const double total =
          std::exp(1.0 * y[t]) + std::exp(1.0 * y[20 + t]) + std::exp(1.0 * y[40 + t]);
      for (int n = 0; n < 3; ++n) logits.at(n) += std::exp(1.0 * y[20 * n + t]) / total;
    }
    return std::log(std::exp(logits[0]) + std::exp(logits[1]) + std::exp(logits[2])) - logits[1];
  };
  std::vector<float> slopes;
  for (std::size_t i = 0; i < output.values.size(); ++i) {
    std::vector<float> up = output.values;
    std::vector<float> down = output.values;
    up[i] += 0.002F;
    down[i] -= 0.002F;
    slopes.push_back(static_cast<float>((definition(up) - definition(down)) / (up[i] - down[i])));
  }
  const LossResult result = compute_loss(
      {.type = LossType::cross_entropy, .start_ms = 4, .over_time = Statistic::softmax_sum}, output,
      {{.label = 1}}, backend);
  EXPECT_NEAR(result.loss, definition(output.values), 1e-5);
  EXPECT_TRUE(close(result.gradient.values, slopes, 1e-4));
}

TEST_P(RateLosses, TetJudgesEachStep) {
  const Array output{{1, 2, 2}, {3, 0, 1, 1}};  // The steps are 3, 1 and 0, 1.
  const LossSpec spec{.type = LossType::tet, .mse_weight = 0.25, .mse_target = 2};
  const double first = std::log(1 + std::exp(-2.0));
  const double second = std::log(1 + std::numbers::e);
  const double squares = (1 + 4 + 1 + 1) / 4.0;
  const LossResult result = compute_loss(spec, output, {{.label = 0}}, backend);
  EXPECT_NEAR(result.loss, 0.75 * (first + second) / 2 + 0.25 * squares, 1e-6);
  EXPECT_EQ(result.predictions[0], 0);
  // The other label costs 2 more at the first step, and 1 less at the second.
  EXPECT_NEAR(compute_loss(spec, output, {{.label = 0}}, backend, {{1, 0.4F}}).loss,
              result.loss + 0.75 * 0.4 * (2 - 1) / 2, 1e-6);
}

TEST_P(RateLosses, GradientsEqualFiniteDifferences) {
  using enum LossType;
  Dice dice(5);
  const Array output = random_array(dice, {2, 3, 37}, 0.2, 1);
  const Array direction = random_array(dice, output.shape, 0, 1e-3);
  const std::vector<Sample> samples{{.label = 2, .values = {1, 0, 2}},
                                    {.label = 0, .values = {0, 0, 3}}};
  for (LossSpec spec :
       std::vector<LossSpec>{{.type = cross_entropy, .logit_scale = 9},
                             {.type = cross_entropy, .over_time = Statistic::maximum},
                             {.type = tet,
                              .logit_scale = 3,
                              .label_smoothing = 0.1,
                              .class_weights = {{1, 2, 3}},
                              .mse_weight = 0.3},
                             {.type = mse},
                             {.type = spike_rate, .moving_window_ms = 5},
                             {.type = spike_max, .moving_window_ms = 5}}) {
    spec.start_ms = 3;
    spec.stop_ms = 30;
    const Array gradient = compute_loss(spec, output, samples, backend).gradient;
    double predicted = 0;
    Array above = output;
    Array below = output;
    for (std::size_t i = 0; i < output.values.size(); ++i) {
      const float step = std::copysign(direction.values[i], gradient.values[i]);
      above.values[i] += step;
      below.values[i] -= step;
      predicted += 2.0 * step * gradient.values[i];
    }
    const double actual = compute_loss(spec, above, samples, backend).loss -
                          compute_loss(spec, below, samples, backend).loss;
    EXPECT_GT(predicted, 0);
    EXPECT_NEAR(actual, predicted, 0.01 * predicted) << static_cast<int>(spec.type);
  }
}

TEST_P(RateLosses, SpikeMaxStaysFiniteWhenTheRightClassIsSilent) {
  const LossResult silent =
      compute_loss({.type = LossType::spike_max}, {{1, 2, 4}, {0, 0, 0, 0, 1, 1, 0, 0}},
                   {{.label = 0}}, backend);
  EXPECT_NEAR(silent.loss, std::log(2.5 / 0.5), 1e-4);
  EXPECT_LT(silent.gradient.values.front(), 0);
  EXPECT_GT(silent.gradient.values.back(), 0);
}

// The input, delayed by nothing, is the output; the delay gives the network something to learn.
TEST_P(RateLosses, FirstSpikeIsZeroOnlyOnTime) {
  const NetworkSpec spec{{.shape = {2}, .steps = 20},
                         {},
                         {{.type = LayerType::delay, .delay = DelaySpec{.initial_ms = {0}}}}};
  const std::vector<Spike> on_time{{5000, 0}, {15000, 1}};
  const auto outcome = [&](const std::vector<Spike>& input, bool by_label) {
    const Sample sample{.input = input, .label = 0, .has_target = !by_label, .target = on_time};
    Bench bench(spec, {}, {.type = LossType::first_spike, .true_ms = 5, .false_ms = 15}, {sample},
                backend);
    bench.run();
    const Tensor d_output =
        bench.network().context(Mode::training).gradient(bench.network().graph().output);
    return std::pair(bench.outcomes()[0], bench.read(d_output, bench.network().graph().output));
  };
  for (const bool by_label : {false, true}) {
    EXPECT_EQ(outcome(on_time, by_label).first.loss, 0);
    EXPECT_NEAR(outcome({{0, 0}, {0, 1}}, by_label).first.loss, (25.0 + 225) / 400, 1e-6);
  }
  // Output 0 is 3 steps late. A spike at step 6 would make that 1; without that at 8 it is 7.
  const auto [late, gradient] = outcome({{7000, 1}, {8000, 0}, {12000, 0}}, true);
  EXPECT_EQ(late.prediction, 1);
  EXPECT_NEAR(gradient[2 * 6], (1.0 - 9) / 400, 1e-6);
  EXPECT_NEAR(gradient[2 * 8], (9.0 - 49) / 400, 1e-6);
  EXPECT_NEAR(gradient[2 * 9], 0, 1e-6);
}

TEST_P(RateLosses, FirstSpikeEntropyComparesTheTimes) {
  const NetworkSpec spec{{.shape = {3}, .steps = 20},
                         {},
                         {{.type = LayerType::delay, .delay = DelaySpec{.initial_ms = {0}}}}};
  const Sample sample{.input = {{7000, 1}, {8000, 0}, {12000, 0}}, .label = 0};
  Bench bench(spec, {}, {.type = LossType::first_spike_entropy, .tau_ms = 2}, {sample}, backend);
  // The silent output counts as firing at the end.
  const auto loss = [](double right, double wrong, double silent = 20) {
    return right / 2 +
           std::log(std::exp(-right / 2) + std::exp(-wrong / 2) + std::exp(-silent / 2)) +
           0.003 * std::expm1(right / 30);
  };
  EXPECT_NEAR(bench.run(), loss(8, 7), 1e-5);
  EXPECT_EQ(bench.outcomes()[0].prediction, 1);
  std::vector<float> expected(60);
  expected[3 * 8] = static_cast<float>((loss(7.999, 7) - loss(8.001, 7)) / 0.002);
  expected[3 * 7 + 1] = static_cast<float>((loss(8, 6.999) - loss(8, 7.001)) / 0.002);
  for (int t = 0; t < 20; ++t)
    expected[3 * t + 2] = static_cast<float>((loss(8, 7, 19.999) - loss(8, 7, 20.001)) / 0.002);
  const ValueId output = bench.network().graph().output;
  EXPECT_TRUE(close(bench.read(bench.network().context(Mode::training).gradient(output), output),
                    expected, 1e-5));
}

TEST_P(RateLosses, PredictNothingIfAllOutputsTie) {
  // Three outputs in two steps: silent, saturated, flat below 0, and two of three tied.
  const Array output{
      {4, 3, 2}, {0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, -2, -2, -2, -2, -2, -2, 0, 0, 1, 1, 1, 1}};
  const std::vector<Sample> samples(4, {.label = 0});
  for (const LossSpec& spec :
       {LossSpec{.type = LossType::spike_rate}, LossSpec{.type = LossType::cross_entropy},
        LossSpec{.type = LossType::cross_entropy, .over_time = Statistic::maximum}}) {
    EXPECT_THAT(compute_loss(spec, output, samples, backend).predictions,
                testing::ElementsAre(-1, -1, -1, 1));
  }
  EXPECT_THAT(predicted_classes({{3, 3}, {0, 0, 0, 4, 4, 4, 0, 4, 4}}),
              testing::ElementsAre(-1, -1, 1));
}

TEST_P(RateLosses, RefuseWhatTheyCannotJudge) {
  const Array output{{1, 2, 2}, {0, 0, 0, 0}};
  const auto error = [&](LossType type) {
    return input_error(
        [&] { compute_loss({.type = type}, output, {{.name = "a", .label = 0}}, backend); });
  };
  EXPECT_THAT(error(LossType::mse), testing::HasSubstr("\"a\" has 0 values"));
  EXPECT_THAT(error(LossType::first_spike), testing::HasSubstr("needs spikes"));
  EXPECT_THAT(error(LossType::van_rossum), testing::HasSubstr("no target spike train"));
}

SNN_ON_EACH_BACKEND(RateLosses);

}  // namespace
}  // namespace snn::test::loss_test
