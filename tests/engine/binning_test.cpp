// Which step an event falls in, and what several in one step make.
#include <gmock/gmock.h>

#include "snn/simulator.hpp"
#include "tests/engine/harness.hpp"

namespace snn::test::binning_test {
namespace {

using enum LayerType;
using testing::ElementsAre;

class Bins : public OnEachDevice {
 protected:
  static std::vector<float> binned(const InputSpec& input, const Sample& sample) {
    const NetworkSpec network{input, {}, {{.type = flatten}}};
    Simulator simulator({network, {}}, Device(GetParam()), {.record = {"flatten1"}});
    simulator.advance({&sample, 1}, input.steps);
    return simulator.spikes("flatten1", 0).values;
  }
};

TEST_P(Bins, BinsByFloorOrByRoundingToEven) {
  const Sample sample{.input = {{49, 0}, {50, 1}, {150, 2}, {300, 3}, {350, 4}}};
  const auto steps_of = [&](Binning binning) {
    const Model model{{{.shape = {5, 1, 1}, .dt_ms = 0.1, .steps = 4, .binning = binning},
                       {},
                       {{.type = flatten}}},
                      {}};
    Simulator simulator(model, Device(GetParam()), {.record = {"flatten1"}});
    simulator.advance({&sample, 1}, 4);
    std::vector<int> steps(5, -1);
    const std::vector<float> spikes = simulator.spikes("flatten1", 0).values;
    for (int i = 0; i < 20; ++i) steps[i % 5] = spikes[i] != 0 ? i / 5 : steps[i % 5];
    return steps;
  };
  EXPECT_THAT(steps_of(Binning::floor), testing::ElementsAre(0, 0, 1, 3, 3));
  EXPECT_THAT(steps_of(Binning::round), testing::ElementsAre(0, 0, 2, 3, -1));
}

TEST_P(Bins, HoldOneOrTheCount) {
  InputSpec input{.shape = {1}, .dt_ms = 10, .steps = 3};
  const Sample twice{.input = {{0, 0}, {3000, 0}}};
  EXPECT_THAT(binned(input, twice), ElementsAre(1, 0, 0));
  EXPECT_THAT(binned(input, {.input = {{5000, 0}, {25'000, 0}}}), ElementsAre(1, 0, 1));
  input.sum_events = true;
  EXPECT_THAT(binned(input, twice), ElementsAre(2, 0, 0));
  EXPECT_THAT(binned(input, {.input = {{0, 0}}}), ElementsAre(1, 0, 0));
  EXPECT_THAT(binned(input, {.input = {{0, 0}, {15'000, 0}, {21'000, 0}}}), ElementsAre(1, 1, 1));
  EXPECT_THAT(binned(input, {.input = std::vector<Spike>(5000, {10'000, 0})}),
              ElementsAre(0, 5000, 0));
}

TEST_P(Bins, TimeGoesOnBeyond32Bits) {
  const NetworkSpec network{{.shape = {1}, .dt_ms = 1000, .steps = 1, .binning = Binning::round},
                            {},
                            {{.type = flatten}}};
  Simulator simulator({network, {}}, Device(GetParam()), {.chunk = 1001, .record = {"flatten1"}});
  // Both lie between two steps, and go to the even one.
  const Sample sample{.input = {{0, 0}, {1'000'000, 0}}, .start_us = 9'008'500'000};
  std::vector<int> steps;
  for (int first = 0; first < 10'000; first += 1001) {
    simulator.advance({&sample, 1}, 1001);
    const std::vector<float> spikes = simulator.spikes("flatten1", 0).values;
    for (int t = 0; t < 1001; ++t) {
      if (spikes[t] != 0) steps.push_back(first + t);
    }
  }
  EXPECT_THAT(steps, ElementsAre(9008, 9010));
}

SNN_ON_EACH_DEVICE(Bins);

}  // namespace
}  // namespace snn::test::binning_test
