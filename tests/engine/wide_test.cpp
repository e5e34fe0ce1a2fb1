// What the CPU's kernels for wide layers promise about rounding. synapse_test.cpp checks their
// sums.
#include <gmock/gmock.h>
#include <omp.h>

#include <cstdlib>

#include "cpu/onednn.hpp"
#include "layers/resolved_layers.hpp"
#include "snn/network.hpp"
#include "tests/engine/rig.hpp"
#include "tests/support/play.hpp"

namespace snn::test::wide_test {
namespace {

constexpr int steps = 6;
constexpr int features = 50 * 6 * 6;

/// The first layer reads numbers, and the second spikes.
NetworkSpec two_convolutions() {
  const LayerSpec conv{
      .type = LayerType::conv, .size = 72, .kernel = {3, 3}, .padding = {1, 1}, .weight_scale = 2};
  return {{.shape = {50, 6, 6}, .steps = steps}, {"lif"}, {conv, conv}};
}

Parameters gradients_on(int threads) {
  const int usual = omp_get_max_threads();
  omp_set_num_threads(threads);
  Dice dice(1);
  Array input = random_array(dice, {steps, 3, 50, 6, 6}, -1, 1);
  Array d_output = random_array(dice, {steps, 3, 72, 6, 6}, -1, 1);
  Network network(two_convolutions(), Device("cpu"));
  network.forward(view(input));
  network.backward(view(d_output));
  EXPECT_EQ(omp_get_max_threads(), threads);
  omp_set_num_threads(usual);
  return network.gradients();
}

TEST(WideLayers, GiveTheSameGradientsOnAnyNumberOfThreads) {
  EXPECT_TRUE(gradients_on(1) == gradients_on(3));
}

TEST(WideLayers, GiveTheSameGradientsWithoutOneDnnButForRounding) {
  if (cpu::OneDnn::find() == nullptr) GTEST_SKIP() << "oneDNN is not installed, or is turned off";
  const Parameters with = gradients_on(2);
  setenv("RANVIER_ONEDNN", "0", 1);
  EXPECT_EQ(cpu::OneDnn::find(), nullptr);
  const Parameters without = gradients_on(2);
  unsetenv("RANVIER_ONEDNN");
  for (const auto& [name, array] : with)
    EXPECT_TRUE(close(without.at(name).values, array.values, 1e-5)) << name;
}

TEST(WideLayers, PlayTheSameBitsInAnyChunks) {
  const Model model{two_convolutions(), initial_parameters(two_convolutions())};
  Dice dice(2);
  std::vector<float> frames = random_array(dice, {steps, features}, -2, 2).values;
  // So few spikes take another kernel, when their step is played alone.
  for (int i = 0; i < features; ++i) frames[i] *= 0.4F;
  const Simulator at_once = play(model, frames);
  const std::vector<int> spikes = nonzero(at_once.spikes("conv1", 0));
  constexpr int neurons = 72 * 6 * 6;
  EXPECT_GT(spikes.size(), 0.05 * steps * neurons);
  EXPECT_THAT(std::ranges::lower_bound(spikes, neurons) - spikes.begin(),
              testing::AllOf(testing::Gt(10), testing::Lt(neurons / 20)));
  const Array whole = at_once.voltages("conv2", 0);
  EXPECT_GT(nonzero(whole).size(), 1000);
  Simulator simulator(model, Device("cpu"),
                      {.batch = 2, .chunk = 1, .record = {"conv2"}, .frames = true});
  std::vector<float> joined;
  for (auto first = frames.begin(); first != frames.end(); first += features) {
    const std::vector<Array> step(2, {{}, {first, first + features}});
    simulator.advance_frames(step);
    std::ranges::copy(simulator.voltages("conv2", 1).values, std::back_inserter(joined));
  }
  EXPECT_TRUE(joined == whole.values);
}

}  // namespace
}  // namespace snn::test::wide_test
