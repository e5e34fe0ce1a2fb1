// The optimizers against SLAYER's Nadam and against their equations in double precision.
#include "train/updater.hpp"

#include <cmath>

#include "core/hdf5/file.hpp"
#include "layers/lower.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/files.hpp"

namespace snn::test::optimizer_test {
namespace {

constexpr int count = 16;

class Optimizers : public OnEachBackend {
 protected:
  /// The weights after each step, from [steps, count] gradients.
  std::vector<float> descend(const OptimizerSpec& spec, const std::vector<float>& start,
                             const std::vector<float>& gradients, const std::string& neuron = "srm",
                             const ops::RateCurve& curve = {}) {
    Executor network(lower({{.shape = {count, 1, 1}, .steps = 1}, {neuron, {}}, {{.size = 1}}},
                           {.training = true}),
                     backend);
    network.allocate();
    network.parameters().upload(start);
    network.clock().upload({{.learning_rate = static_cast<float>(spec.learning_rate),
                             .last_step = std::ssize(gradients) / count}});
    Updater optimizer(spec, network, curve);
    std::vector<float> path;
    for (auto first = gradients.begin(); first != gradients.end(); first += count) {
      network.gradients().upload({first, first + count});
      optimizer.compute_bias_correction();
      optimizer.update();
      backend->run(ops::Advance{network.clock().data(), 0, 1});
      const std::vector<float> weights = network.parameters().download();
      path.insert(path.end(), weights.begin(), weights.begin() + count);
    }
    fault = optimizer.take_fault();
    return path;
  }

  std::optional<Updater::Fault> fault;  ///< Of the last descent.
};

TEST_P(Optimizers, NadamEqualsSlayers) {
  const auto file = hdf5::File::open(fixture("reference/slayer/nadam.h5"));
  const auto values = [&](const char* name) { return file.read_array(name).values; };
  const auto path = [&](double decay, bool amsgrad) {
    return descend({.type = OptimizerType::nadam,
                    .learning_rate = 0.01,
                    .weight_decay = decay,
                    .amsgrad = amsgrad},
                   values("start"), values("gradients"));
  };
  EXPECT_TRUE(close(path(0, false), values("plain"), 1e-6));
  EXPECT_TRUE(close(path(0, true), values("amsgrad"), 1e-6));
  EXPECT_TRUE(close(path(0.1, false), values("weight_decay"), 1e-6));
}

std::vector<float> by_equations(const OptimizerSpec& s, const std::vector<float>& start,
                                const std::vector<float>& gradients) {
  std::vector<float> path(gradients.size());
  for (std::size_t i = 0; i < count; ++i) {
    double w = start[i];
    double m = 0;
    double v = 0;
    double largest = 0;
    for (std::size_t step = 0; step < gradients.size() / count; ++step) {
      double norm = 0;
      for (std::size_t k = 0; k < count; ++k) norm = std::hypot(norm, gradients[step * count + k]);
      double g = gradients[step * count + i] * (s.clip_norm > 0 ? min(1.0, s.clip_norm / norm) : 1);
      if (s.type == OptimizerType::adamw) {
        w *= 1 - s.learning_rate * s.weight_decay;
      } else {
        g += s.weight_decay * w;
      }
      if (s.type == OptimizerType::sgd) {
        m = s.momentum * m + g;
        w -= s.learning_rate * m;
      } else {
        m = s.beta1 * m + (1 - s.beta1) * g;
        v = s.beta2 * v + (1 - s.beta2) * g * g;
        largest = s.amsgrad ? max(largest, v) : v;
        const auto n = static_cast<double>(step + 1);
        w -= s.learning_rate * m / (1 - std::pow(s.beta1, n)) /
             (std::sqrt(largest / (1 - std::pow(s.beta2, n))) + s.epsilon);
      }
      path[step * count + i] = static_cast<float>(w);
    }
  }
  return path;
}

TEST_P(Optimizers, FollowTheirEquations) {
  Dice dice(5);
  std::vector<float> start(count);
  std::vector<float> gradients(std::size_t{20} * count);
  for (float& w : start) w = dice.real(-1, 1);
  for (float& g : gradients) g = dice.real(-3, 3);
  using enum OptimizerType;
  for (OptimizerSpec spec :
       std::vector<OptimizerSpec>{{.type = sgd},
                                  {.type = sgd, .momentum = 0.9, .weight_decay = 0.1},
                                  {.type = sgd, .clip_norm = 6.5},
                                  {.type = adam, .epsilon = 0.1, .weight_decay = 0.5},
                                  {.type = adam, .beta2 = 0.5, .amsgrad = true},
                                  {.type = adamw, .weight_decay = 0.5}}) {
    spec.learning_rate = 0.01;
    EXPECT_TRUE(close(descend(spec, start, gradients), by_equations(spec, start, gradients), 1e-5));
  }
}

TEST_P(Optimizers, SkipAClippedGradientThatOverflows) {
  for (const OptimizerType type : {OptimizerType::sgd, OptimizerType::adam}) {
    const OptimizerSpec spec{.type = type, .learning_rate = 0.1, .clip_norm = 1};
    const auto path_with = [&](int first, int overflows, int steps, float value = INFINITY) {
      std::vector<float> gradients(std::size_t{count} * steps, 2);
      for (int step = first; step < first + overflows; ++step) gradients[step * count + 3] = value;
      return descend(spec, std::vector<float>(count), gradients);
    };
    const std::vector<float> path = path_with(1, 10, 12);
    EXPECT_FALSE(fault);
    EXPECT_LT(path[0], 0);
    EXPECT_EQ(path[10 * count + 3], path[3]);
    EXPECT_LT(path[11 * count + 3], path[3]);
    for (const float value : {INFINITY, 1e25F}) {  // The second overflows only in the norm.
      EXPECT_EQ(path_with(1, 10, 12, value), path);
      EXPECT_FALSE(fault);
      path_with(1, 11, 13, value);
      ASSERT_TRUE(fault);
      EXPECT_EQ(fault->update, 2);
    }
  }
}

TEST_P(Optimizers, KeepLoihiWeightsInTheChipsRange) {
  std::vector<float> gradients(count, 1000);
  gradients[0] = -1000;
  const std::vector<float> path = descend({.type = OptimizerType::sgd, .learning_rate = 1},
                                          std::vector<float>(count), gradients, "loihi");
  EXPECT_EQ(path[0], 254);
  EXPECT_EQ(path[1], -256);
}

TEST_P(Optimizers, FollowAWarmUpAndOneCycle) {
  // Under a gradient of -1, SGD adds up its rates. There are two epochs of four updates.
  const auto rates = [&](const ScheduleSpec& schedule) {
    const TrainingSpec training{.epochs = 2,
                                .optimizer = {.type = OptimizerType::sgd, .learning_rate = 1},
                                .schedule = schedule};
    const std::vector<float> path =
        descend(training.optimizer, std::vector<float>(count),
                std::vector<float>(std::size_t{8} * count, -1), "srm", rate_curve(training));
    std::vector<float> found{path[0]};
    for (std::size_t i = count; i < path.size(); i += count)
      found.push_back(path[i] - path[i - count]);
    EXPECT_NEAR(first_learning_rate(training, 2, 4), found[4], 1e-6);
    return found;
  };
  EXPECT_TRUE(close(rates({.warmup_epochs = 1.25, .initial_learning_rate = 0.5}),
                    {0.5, 0.6, 0.7, 0.8, 0.9, 1, 1, 1}, 1e-5));
  EXPECT_TRUE(close(
      rates({.type = ScheduleType::one_cycle, .final_learning_rate = 0.2, .warmup_epochs = 1}),
      {0.04, 0.28, 0.76, 1, 0.88284, 0.6, 0.31716, 0.2}, 1e-5));
}

SNN_ON_EACH_BACKEND(Optimizers);

TEST(Schedules, StepAndCosine) {
  TrainingSpec training{.epochs = 10, .optimizer = {.learning_rate = 1}};
  EXPECT_EQ(scheduled_learning_rate(training, 7), 1);
  training.schedule = {.type = ScheduleType::step, .every_epochs = 3, .factor = 0.5};
  EXPECT_EQ(scheduled_learning_rate(training, 3), 1);
  EXPECT_EQ(scheduled_learning_rate(training, 4), 0.5);
  EXPECT_EQ(scheduled_learning_rate(training, 7), 0.25);
  training.schedule = {.type = ScheduleType::cosine, .final_learning_rate = 0.2};
  EXPECT_EQ(scheduled_learning_rate(training, 1), 1);
  EXPECT_DOUBLE_EQ(scheduled_learning_rate(training, 6), 0.6);
  training.schedule.warmup_epochs = 4;
  EXPECT_EQ(scheduled_learning_rate(training, 5), 1);
  EXPECT_DOUBLE_EQ(scheduled_learning_rate(training, 8), 0.6);
  training.schedule.warmup_epochs = 10;
  EXPECT_EQ(scheduled_learning_rate(training, 10), 1);
}

}  // namespace
}  // namespace snn::test::optimizer_test
