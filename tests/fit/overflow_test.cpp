// Worked by hand, for one input that fires at every step. The limit is 2^23 - 1 = 512 * 16,384 - 1.
#include <gmock/gmock.h>

#include "layers/resolved_layers.hpp"
#include "snn/fit.hpp"
#include "tests/support/files.hpp"

namespace snn::test::overflow_test {
namespace {

Model model_of(const NeuronSpec& neuron, const std::vector<float>& weights, LayerSpec layer = {}) {
  layer.name = "a";
  layer.size = static_cast<int>(weights.size());
  Model model{{{.shape = {1}, .steps = 10}, neuron, {layer}}, {}};
  model.parameters = initial_parameters(model.network);
  model.parameters.at("a/weight").values = weights;
  return model;
}

Sample steady(int steps, const std::string& name = "steady") {
  Sample sample{name};
  for (int t = 0; t < steps; ++t) sample.input.push_back({.t_us = 1000U * t, .index = 0});
  return sample;
}

/// Plays each sample to its end.
std::vector<StateRange> play(const Model& model, const std::vector<Sample>& samples) {
  return state_ranges(model, Inputs(model, samples, {.whole = true}), Device("cpu"),
                      samples.size());
}

std::vector<StateRange> play(const Model& model, int steps) { return play(model, {steady(steps)}); }

/// `step` is that of the first overflow, or -1.
void expect(const StateRange& range, std::string_view state, std::int64_t largest,
            std::int64_t step = -1) {
  EXPECT_EQ(range.state, state);
  EXPECT_EQ(range.largest, largest) << state;
  EXPECT_EQ(range.first_overflow ? range.first_overflow->step : -1, step) << state;
}

TEST(Overflow, ACurrentWithoutLeakOutgrowsTheChipWhereItShould) {
  // Loihi's neuron loses the input of step 0.
  const Model model =
      model_of({"loihi", {{"current_decay", 0}, {"voltage_decay", 4096}}}, {-2, -256, -128});
  expect(play(model, 512)[0], "current", 511L * 16384);
  const std::vector<StateRange> ranges = play(model, {steady(512, "short"), steady(600, "long")});
  expect(ranges[0], "current", 599L * 16384, 512);
  expect(ranges[1], "voltage", 599L * 16384, 512);
  const StateRange::Place place = ranges[0].first_overflow.value_or(StateRange::Place{});
  EXPECT_EQ(place.input, "long");
  EXPECT_EQ(place.neuron, 1);
}

TEST(Overflow, VoltagesAreTakenBeforeTheReset) {
  // Each step adds 254 * 64 = 16,256.
  const NeuronSpec loihi{"loihi",
                         {{"current_decay", 4096}, {"voltage_decay", 0}, {"threshold", 131071}}};
  expect(play(model_of(loihi, {254}), 600)[1], "voltage", 517L * 16256, 517);
  const NeuronSpec cuba{"cuba", {{"current_decay", 1}, {"voltage_decay", 0}, {"threshold", 2047}}};
  const auto ranges = play(model_of(cuba, {254.0F / 64}), 600);
  expect(ranges[0], "current", 16256);
  expect(ranges[1], "voltage", 516L * 16256);
}

TEST(Overflow, TwoStagesAreFoundInEveryModelAndLayer) {
  // The current after n steps is 16,384 n, and the voltage 16,384 n (n + 1) / 2.
  for (const char* name : {"cuba", "alif", "affine"}) {
    SCOPED_TRACE(name);
    const NeuronSpec neuron{name, {{"current_decay", 0}, {"voltage_decay", 0}}};
    std::vector<LayerSpec> layers{{}, {.norm = Norm::fixed_mean}};
    if (neuron.model != "affine") layers.push_back({.type = LayerType::recurrent});
    for (const LayerSpec& layer : layers) {
      const auto ranges = play(model_of(neuron, {-4}, layer), 40);
      expect(ranges[0], "current", 40L * 16384);
      expect(ranges[1], "voltage", 820L * 16384, 31);
    }
  }
}

TEST(Overflow, ResonatorsHaveTwoParts) {
  for (const char* name : {"rf", "rf_iz", "adrf", "adrf_iz"}) {
    SCOPED_TRACE(name);
    Model model = model_of({name}, {-1});
    model.parameters.at("a/imag_weight").values = {-3};
    const auto ranges = play(model, 1);
    expect(ranges[0], "real", 4096);
    expect(ranges[1], "imaginary", 3L * 4096);
  }
}

TEST(Overflow, ASumCountsIn18BitsOfFraction) {
  for (const char* name : {"sigma", "sigma_delta"}) {
    expect(play(model_of({name}, {2}), 20)[0], "sum", 40L << 18, 15);
  }
}

TEST(Overflow, FramesArePlayed) {
  const Model model = model_of({"sigma"}, {1});
  ScratchDir folder;
  const std::vector<std::string> files{
      folder.write("frames.npy", npy_bytes("(3, 1, 1, 1)", {0.5, 31.5, -8}))};
  const Inputs inputs(model, files, {.whole = true, .frames = true});
  expect(state_ranges(model, inputs, Device("cpu"), 1)[0], "sum", 32L << 18, 1);
}

TEST(Overflow, FloatingPointNeuronsHaveNoStates) {
  EXPECT_THAT(play(model_of({"lif"}, {1}), 2), testing::IsEmpty());
}

}  // namespace
}  // namespace snn::test::overflow_test
