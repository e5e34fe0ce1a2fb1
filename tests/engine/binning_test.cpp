// Which step an event falls in, and what several in one step make.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "core/bins.hpp"
#include "graph/transfer.hpp"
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

// A GPU divides by a whole number of microseconds in integers.
TEST_P(Bins, AreTheSameForWholeAndOddWidths) {
  for (const Binning rule : {Binning::floor, Binning::round}) {
    for (const double dt_ms : {0.001, 0.002, 0.0025, 0.007, 1.0, 1048.576}) {
      const InputSpec input{.shape = {5}, .dt_ms = dt_ms, .steps = 40, .binning = rule};
      const ops::Bins bins = bins_of(input);
      Sample sample;
      std::vector<float> expected(200);
      for (int half = 1; half < 78; ++half) {
        for (std::uint32_t n = 0; n < 3; ++n) {
          const auto t_us = static_cast<std::uint32_t>(std::ceil(half * bins.dt_us / 2)) + n - 1;
          const std::uint32_t index = (n + half) % 5;
          sample.input.push_back({t_us, index});
          if (bins.step(t_us) < 40) expected.at(bins.step(t_us) * 5 + index) = 1;
        }
      }
      std::ranges::stable_sort(sample.input, {}, &Spike::t_us);
      EXPECT_EQ(binned(input, sample), expected) << dt_ms;
    }
  }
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

using BinnedChunks = OnEachBackend;

/// As [step, neuron], for steps of a millisecond.
std::vector<float> counted(const std::vector<Spike>& events, int first, const Tensor& like) {
  std::vector<float> counts(Index{like.steps} * like.features);
  for (const Spike& event : events) {
    const int t = static_cast<int>(event.t_us / 1000) - first;
    if (t < 0 || t >= like.steps) continue;
    float& count = counts[Index{t} * like.features + event.index];
    count = like.type == DType::bits ? 1 : count + 1;
  }
  return counts;
}

// The samples need from none to two rounds of a search, and have bursts and silences.
TEST_P(BinnedChunks, EqualAPlainCount) {
  for (const auto& [neurons, type] : {std::pair{77, DType::bits},
                                      {77, DType::f32},
                                      {20'000, DType::bits},
                                      {330'000, DType::bits}}) {
    const int steps = neurons > 100'000 ? 3 : 50;
    Dice dice(neurons);
    std::vector<std::vector<Spike>> samples;
    for (const int count : {0, 1, 700, 150'000}) {
      std::vector<Spike>& events = samples.emplace_back();
      const double gap_us = 3000.0 * steps / max(count, 1);
      double t_us = 0;
      for (int i = 0; i < count; ++i) {
        t_us += gap_us * (i * 10 / count % 3 == 1 ? 0 : dice.real(0, 3));
        events.push_back({static_cast<std::uint32_t>(t_us),
                          static_cast<std::uint32_t>(dice.between(0, neurons - 1))});
      }
    }
    EventStore store(*backend, {.shape = {neurons}, .steps = 4 * steps});
    store.assign({samples.begin(), samples.end()}, neurons);
    Tensor spikes{nullptr, type, steps, static_cast<int>(samples.size()), neurons};
    const Buffer<std::byte> memory(*backend, spikes.bytes());
    spikes.data = memory.data();
    for (const int first : {0, steps + 1, 2 * steps, 4 * steps}) {
      store.bin({}, spikes, first);
      const HostTensor host(*backend, spikes, {neurons});
      for (int b = 0; b < spikes.batch; ++b) {
        EXPECT_TRUE(host.sample(b).values == counted(samples[b], first, spikes))
            << neurons << " neurons, sample " << b << ", from step " << first;
      }
    }
  }
}

SNN_ON_EACH_BACKEND(BinnedChunks);

}  // namespace
}  // namespace snn::test::binning_test
