// Batch norm, against its definition in double precision.
#include <gmock/gmock.h>

#include <cmath>

#include "layers/lower.hpp"
#include "snn/simulator.hpp"
#include "tests/engine/rig.hpp"
#include "tests/support/files.hpp"

namespace snn::test::batch_norm_test {
namespace {

using testing::Each;
using testing::HasSubstr;

constexpr int batch = 3;
constexpr int steps = 5;

NetworkSpec normed(Shape shape, Norm norm = Norm::batch) {
  return {{.shape = shape, .steps = steps},
          {"none"},
          {{.type = LayerType::neurons, .name = "n", .norm = norm}}};
}

/// Of the first `samples` of an array [batch, features, time].
struct Definition {
  Array output, d_input;
  std::vector<float> means, variances, d_scales, d_shifts;

  Definition(const Array& x, const Array& d, const Parameters& given, int samples)
      : output(scaled(x, 0)), d_input(output) {
    const std::vector<float>& scales = given.at("n/norm_scale").values;
    const std::size_t run = x.values.size() / batch / scales.size();
    const auto n = static_cast<double>(samples * run);
    for (std::size_t c = 0; c < scales.size(); ++c) {
      const auto sum = [&](const auto& term) {
        double total = 0;
        for (std::size_t k = 0; k < samples * run; ++k)
          total += term((k / run * scales.size() + c) * run + k % run);
        return total;
      };
      const double mean = sum([&](std::size_t i) { return x.values[i]; }) / n;
      const double squares = sum([&](std::size_t i) { return std::pow(x.values[i] - mean, 2); });
      const double deviation = std::sqrt(squares / n + 1e-5);
      const auto unit = [&](std::size_t i) { return (x.values[i] - mean) / deviation; };
      const double d_shift = sum([&](std::size_t i) { return d.values[i]; });
      const double d_scale = sum([&](std::size_t i) { return d.values[i] * unit(i); });
      sum([&](std::size_t i) {
        output.values[i] =
            static_cast<float>(scales[c] * unit(i) + given.at("n/norm_shift").values[c]);
        return d_input.values[i] = static_cast<float>(
                   scales[c] / deviation * (d.values[i] - (d_shift + unit(i) * d_scale) / n));
      });
      means.push_back(static_cast<float>(0.1 * mean));
      variances.push_back(static_cast<float>(0.9 + 0.1 * squares / (n - 1)));
      d_scales.push_back(static_cast<float>(d_scale));
      d_shifts.push_back(static_cast<float>(d_shift));
    }
  }
};

void check(const std::shared_ptr<Backend>& backend, Shape shape, int samples, float offset,
           double tolerance) {
  Dice dice(shape.channels);
  Rig rig(normed(shape), {.batch = batch}, backend);
  const Parameters given{{"n/norm_scale", random_array(dice, {shape.channels}, -2, 2)},
                         {"n/norm_shift", random_array(dice, {shape.channels}, -1, 1)}};
  rig.load(given);
  rig.network().set_order({0, 1, samples == batch ? 2 : -1});
  const Array x = random_array(dice, {batch, shape.size(), steps}, offset - 1, offset + 3);
  const Array d = random_array(dice, x.shape, -1, 1);
  const Definition expected(x, d, given, samples);

  EXPECT_TRUE(close(rig.forward(x).values, expected.output.values, tolerance));
  EXPECT_TRUE(close(rig.backward(d).values, expected.d_input.values, tolerance));
  EXPECT_TRUE(close(rig.gradients().at("n/norm_scale").values, expected.d_scales, tolerance));
  EXPECT_TRUE(close(rig.gradients().at("n/norm_shift").values, expected.d_shifts, tolerance));
  EXPECT_TRUE(close(rig.parameters().at("n/running_mean").values, expected.means, 1e-5));
  EXPECT_TRUE(close(rig.parameters().at("n/running_variance").values, expected.variances, 1e-5));
}

using BatchNorms = OnEachBackend;

TEST_P(BatchNorms, EqualTheirDefinition) {
  for (const Shape shape : {Shape{3, 7, 5}, Shape{16, 4, 4}, Shape{300}})
    check(backend, shape, batch, 0, 1e-5);
}

TEST_P(BatchNorms, LeaveOutEmptyBatchSlots) { check(backend, {5, 3, 3}, batch - 1, 0, 1e-5); }

// The sum of the squares themselves would lose the whole variance.
TEST_P(BatchNorms, FindASmallVarianceAroundALargeMean) {
  check(backend, {4, 6, 6}, batch, 1e4F, 3e-3);
}

TEST_P(BatchNorms, UseTheRunningStatisticsOutsideTrainingOrIfFixed) {
  const Parameters given{{"n/norm_scale", {{1}, {3}}},
                         {"n/norm_shift", {{1}, {1}}},
                         {"n/running_mean", {{1}, {2}}},
                         {"n/running_variance", {{1}, {4}}}};
  const Array x{{1, 1, steps}, {0, 2, 4, 6, 8}};
  for (const Norm norm : {Norm::batch, Norm::fixed_batch}) {
    Rig rig(normed({1}, norm), {}, backend);
    rig.load(given);
    const Array y = rig.forward(x, norm == Norm::batch ? Mode::inference : Mode::training);
    EXPECT_TRUE(close(y.values, {-2, 1, 4, 7, 10}, 1e-5));
    EXPECT_EQ(rig.parameters().at("n/running_mean").values[0], 2);
    if (norm == Norm::batch) continue;
    EXPECT_TRUE(close(rig.backward(x).values, scaled(x, 1.5).values, 1e-5));
    EXPECT_TRUE(close(rig.gradients().at("n/norm_scale").values, {40}, 1e-5));
  }
}

TEST_P(BatchNorms, CountABiasInTheRunningMeanAlone) {
  NetworkSpec spec = normed({1});
  spec.layers[0].type = LayerType::dense;
  spec.layers[0].size = 1;
  spec.layers[0].bias = 5;
  Rig rig(spec, {}, backend);
  rig.load({{"n/weight", {{1, 1}, {1}}}});
  const Array x{{1, 1, steps}, {-1, -1, 1, 3, 3}};
  EXPECT_NEAR(rig.forward(x).values[2], 0, 1e-6);
  rig.backward(x);
  EXPECT_THAT(rig.gradients().at("n/current_bias").values, Each(0));
  EXPECT_NEAR(rig.parameters().at("n/running_mean").values[0], 0.6, 1e-6);
  EXPECT_NEAR(rig.forward(x, Mode::inference).values[2], (6 - 0.6) / std::sqrt(1.3), 1e-4);
}

TEST_P(BatchNorms, RefuseToCutABatchOrASample) {
  const auto error = [&](const GraphOptions& options) {
    return input_error([&] { const Rig rig(normed({4}), options, backend); });
  };
  EXPECT_THAT(error({.micro_batches = 2}), HasSubstr("use the norm fixed_batch"));
  EXPECT_THAT(error({.chunk = 2}), HasSubstr("recompute_steps=0"));
}

SNN_ON_EACH_BACKEND(BatchNorms);

TEST(BatchNormStart, IsTheThresholdForTdbn) {
  NetworkSpec spec = normed({2}, Norm::tdbn);
  spec.neuron = {"sj_lif", {{"threshold", 0.5}}};
  spec.layers[0].norm_scale = 0.5;
  EXPECT_THAT(lower(spec).initial_parameters(0).at("n/norm_scale").values, Each(0.25));
  spec.neuron = {"cuba"};
  EXPECT_THAT(input_error([&] { summarize(spec); }), HasSubstr("Use the norm mean"));
}

}  // namespace
}  // namespace snn::test::batch_norm_test
