// What the engine's tests share: the back ends, comparisons, and one training pass.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "graph/event_store.hpp"
#include "graph/executor.hpp"
#include "snn/config.hpp"
#include "train/targets.hpp"

namespace snn::test {

/// "cuda", and each instruction set of this processor.
std::vector<std::string> backend_names();
/// Null if there is no GPU, unless SNN_REQUIRE_GPU is set: then that is an error.
std::shared_ptr<Backend> open_backend(const std::string& name);
/// Why there is no GPU; empty if there is one.
std::string gpu_absence();

#define SNN_OPEN_BACKEND(variable, name)                 \
  const auto variable = snn::test::open_backend((name)); \
  if (!(variable)) GTEST_SKIP() << snn::test::gpu_absence()

/// A suite that runs on each back end.
class OnEachBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    backend = open_backend(GetParam());
    if (!backend) GTEST_SKIP() << gpu_absence();
  }

  std::shared_ptr<Backend> backend;
};

/// A suite that runs on "cpu" and "cuda" through the public API.
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda" && !open_backend("cuda")) GTEST_SKIP() << gpu_absence();
  }
};

inline std::string parameter_name(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

#define SNN_ON_EACH_BACKEND(suite)                                                 \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(snn::test::backend_names()), \
                           snn::test::parameter_name)
#define SNN_ON_EACH_DEVICE(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("cpu", "cuda"), snn::test::parameter_name)

/// Whether no element differs by more than `tolerance` times the largest expected magnitude.
testing::AssertionResult close(const std::vector<float>& actual, const std::vector<float>& expected,
                               double tolerance);
double cosine(const std::vector<float>& a, const std::vector<float>& b);

/// Seeded numbers for making test cases.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed, Purpose::generate) {}

  /// In [low, high].
  int between(int low, int high) {
    return low + static_cast<int>(random_.bits(next_++) % (high - low + 1));
  }
  float real(float low, float high) { return low + (high - low) * random_.uniform(next_++); }
  bool chance(double probability) { return real(0, 1) < probability; }

  std::vector<Spike> spikes(const InputSpec& input, int neurons, double density);

 private:
  Random random_;
  std::uint64_t next_ = 0;
};

/// A network, its loss and one batch that holds all the samples.
class Bench {
 public:
  Bench(const NetworkSpec& spec, GraphOptions options, const LossSpec& loss,
        const std::vector<Sample>& samples, const std::shared_ptr<Backend>& backend);

  [[nodiscard]] Executor& network() { return network_; }
  void expect_density(double density);

  /// Forward and the loss and, in training, backward.
  void enqueue(bool training, const Context::GradientsDone& done = {});
  /// The same, and returns the loss of the batch.
  double run(bool training = true);
  [[nodiscard]] Parameters gradients();
  [[nodiscard]] std::vector<ops::Outcome> outcomes() const { return outcomes_.download(); }

  /// As [batch, steps, channels, height, width].
  [[nodiscard]] std::vector<float> read(const Tensor& tensor, ValueId like) const;
  [[nodiscard]] std::vector<float> output();
  [[nodiscard]] std::vector<float> spikes(std::size_t stage);
  [[nodiscard]] std::vector<float> voltages(std::size_t stage);

 private:
  Executor network_;
  EventStore events_;
  std::optional<Targets> targets_;
  Buffer<ops::Outcome> outcomes_;
  bool training_ = true;
};

/// The names of all the layers.
std::vector<std::string> all_layers(const NetworkSpec& spec);

}  // namespace snn::test
