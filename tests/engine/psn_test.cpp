// psn and sliding_psn, against their equations in double precision.
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "layers/resolved_layers.hpp"
#include "snn/evaluation.hpp"
#include "snn/network.hpp"
#include "snn/streaming.hpp"
#include "tests/engine/rig.hpp"
#include "tests/support/files.hpp"
#include "tests/support/play.hpp"

namespace snn::test::psn_test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Psn = OnEachDevice;

constexpr int steps = 7;

NetworkSpec bare(NeuronSpec neuron, int features = 3) {
  return {{.shape = {features}, .steps = steps},
          std::move(neuron),
          {{.type = LayerType::neurons, .name = "n"}}};
}

NetworkSpec two_layers(NeuronSpec neuron, int length = 20) {
  return {{.shape = {12}, .steps = length},
          std::move(neuron),
          {{.name = "a", .size = 40, .weight_scale = 6},
           {.name = "b", .size = 5, .weight_scale = 6, .bias = 0.5}}};
}

/// Multiples of 1/8, with which every type holds a neuron's sum exactly, and some sums are 0.
Array eighths(Dice& dice, std::vector<std::int64_t> shape) {
  Array array = random_array(dice, std::move(shape), -8, 8);
  for (float& x : array.values) x = std::round(x) / 8;
  return array;
}

/// The weight from step s to step t is `factor` times element `index` of time_mixing.
struct Entry {
  int index;
  double factor;
};

Entry entry_of(const NeuronSpec& neuron, int t, int s) {
  const auto value = [&](const char* key) { return complete(neuron).values.at(key); };
  const bool inside = s <= t && t - s < value("window");
  if (neuron.model == "sliding_psn") return inside ? Entry{t - s, 1} : Entry{0, 0};
  return {t * steps + s, inside || value("window") == 0 ? 1 : 1 - value("mask")};
}

struct Pass {
  std::vector<float> spikes, d_input, d_weights, d_biases;
};

Pass by_hand(const NeuronSpec& neuron, const Parameters& parameters, const Array& x,
             const Array& d_spikes) {
  const std::vector<float>& w = parameters.at("n/time_mixing").values;
  const std::vector<float>& b = parameters.at("n/time_offset").values;
  const std::size_t each = x.values.size() / steps;
  std::vector<float> spikes;
  std::vector<double> d_x(x.values.size());
  std::vector<double> d_w(w.size());
  std::vector<double> d_b(b.size());
  for (int t = 0; t < steps; ++t) {
    std::array<Entry, steps> row{};
    for (int s = 0; s < steps; ++s) row[s] = entry_of(neuron, t, s);
    for (std::size_t i = 0; i < each; ++i) {
      double h = b[t % b.size()];
      for (int s = 0; s < steps; ++s) h += row[s].factor * w[row[s].index] * x.values[s * each + i];
      spikes.push_back(h >= 0 ? 1 : 0);
      const double d_h = d_spikes.values[t * each + i] / (1 + std::pow(std::numbers::pi * h, 2));
      d_b[t % b.size()] += d_h;
      for (int s = 0; s < steps; ++s) {
        d_x[s * each + i] += d_h * row[s].factor * w[row[s].index];
        d_w[row[s].index] += d_h * row[s].factor * x.values[s * each + i];
      }
    }
  }
  return {spikes, {d_x.begin(), d_x.end()}, {d_w.begin(), d_w.end()}, {d_b.begin(), d_b.end()}};
}

void check_pass(const NeuronSpec& neuron, int features, const Device& device,
                const NetworkOptions& options) {
  Dice dice(features);
  Network network(bare(neuron, features), device, options);
  Parameters parameters = network.parameters();
  for (auto& [name, array] : parameters) array = eighths(dice, array.shape);
  network.set_parameters(parameters);
  Array x = eighths(dice, {steps, 3, features});
  Array d_spikes = random_array(dice, x.shape, -0.5, 1);
  network.forward(view(x), {.spikes = false, .input_gradient = true});
  const Pass expected = by_hand(neuron, parameters, x, d_spikes);
  EXPECT_TRUE(close(network.output().values, expected.spikes, 0));
  network.backward(view(d_spikes));
  const double tolerance = options.precision == Precision::fp32 || !device.is_gpu() ? 2e-5 : 2e-2;
  EXPECT_TRUE(close(network.input_gradient().values, expected.d_input, tolerance));
  const Parameters gradients = network.gradients();
  EXPECT_TRUE(close(gradients.at("n/time_mixing").values, expected.d_weights, tolerance));
  EXPECT_TRUE(close(gradients.at("n/time_offset").values, expected.d_biases, tolerance));
}

TEST_P(Psn, FollowsItsEquations) {
  const Device device(GetParam());
  for (const NeuronSpec& neuron : {NeuronSpec{"psn"},
                                   {"psn", {{"window", 2}}},
                                   {"psn", {{"window", 3}, {"mask", 0.75}}},
                                   {"sliding_psn", {{"window", 3}}},
                                   {"sliding_psn", {{"window", 9}}}}) {
    // With padding, without it, and with a gradient that is summed in slices.
    for (const int features : {37, 64, 5500}) {
      SCOPED_TRACE(testing::Message() << neuron.model << " on " << features << " neurons");
      check_pass(neuron, features, device, {.precision = Precision::fp32});
      if (device.is_gpu()) check_pass(neuron, features, device, {});
    }
  }
}

TEST_P(Psn, SlidesThroughRecomputedChunks) {
  const Device device(GetParam());
  const NeuronSpec neuron{"sliding_psn", {{"window", 4}}};
  Dice dice(1);
  Array x = eighths(dice, {20, 2, 12});
  Array d_output = random_array(dice, {20, 2, 5}, -1, 1);
  const auto gradients = [&](int chunk) {
    Network network(two_layers(neuron), device,
                    {.precision = Precision::fp32, .recompute_steps = chunk});
    network.forward(view(x));
    network.backward(view(d_output));
    return network.gradients();
  };
  const Parameters whole = gradients(0);
  for (const int chunk : {1, 2, 6}) {
    check_pass(neuron, 37, device, {.precision = Precision::fp32, .recompute_steps = chunk});
    for (const auto& [name, array] : gradients(chunk))
      EXPECT_TRUE(close(array.values, whole.at(name).values, 1e-4)) << name << ", " << chunk;
  }
}

TEST_P(Psn, SlidesThroughChunksOfPlayback) {
  const NetworkSpec network = two_layers({"sliding_psn", {{"window", 5}}});
  const Model model{network, initial_parameters(network)};
  Dice dice(2);
  const std::vector<float> frames = eighths(dice, {30, 12}).values;
  const std::vector<float> whole = play(model, frames, GetParam()).voltages("b", 0).values;
  Simulator simulator(model, Device(GetParam()), {.chunk = 3, .record = {"b"}, .frames = true});
  std::vector<float> joined;
  for (auto first = frames.begin(); first != frames.end(); first += 36) {
    const Array chunk{{}, {first, first + 36}};
    simulator.advance_frames({&chunk, 1});
    std::ranges::copy(simulator.voltages("b", 0).values, std::back_inserter(joined));
  }
  EXPECT_EQ(joined, whole);
}

SNN_ON_EACH_DEVICE(Psn);

TEST(PsnSetup, StartsAsInSpikingJelly) {
  const Parameters sliding = initial_parameters(bare({"sliding_psn", {{"window", 3}}}));
  EXPECT_THAT(sliding.at("n/time_mixing").values, ElementsAre(1, 0.5, 0.25));
  EXPECT_THAT(sliding.at("n/time_offset").values, ElementsAre(-1));
  const Parameters full = initial_parameters(bare({"psn"}));
  EXPECT_THAT(full.at("n/time_mixing").shape, ElementsAre(steps, steps));
  const auto [lowest, highest] = std::ranges::minmax(full.at("n/time_mixing").values);
  EXPECT_NEAR(lowest, -0.9 / std::sqrt(steps), 0.1 / std::sqrt(steps));
  EXPECT_NEAR(highest, 0.9 / std::sqrt(steps), 0.1 / std::sqrt(steps));
  EXPECT_THAT(full.at("n/time_offset").values, AllOf(testing::SizeIs(steps), Each(-1)));
}

TEST(PsnSetup, RefusesWhatItCannotBe) {
  NetworkSpec network = two_layers({"sliding_psn"});
  network.layers[0].type = LayerType::recurrent;
  EXPECT_THAT(input_error([&] { summarize(network); }),
              AllOf(HasSubstr("layer \"a\""), HasSubstr("sliding_psn"), HasSubstr("dense")));
  EXPECT_THAT(input_error([] { summarize(two_layers({"psn"}, 1025)); }), HasSubstr("up to 1024"));
  EXPECT_THAT(input_error([] { summarize(bare({"psn", {{"mask", 0.5}}})); }), HasSubstr("window"));
}

TEST(PsnSetup, TakesOnlyWholeSamples) {
  const Device cpu("cpu");
  const NetworkSpec spec = two_layers({"psn"});
  const Model model{spec, initial_parameters(spec)};
  Dice dice(3);
  const std::vector<Sample> samples{{.input = dice.spikes(spec.input, 12, 0.3), .label = 1}};
  const Inputs inputs(model, samples);
  const auto refuses = [](const auto& call, const char* remedy) {
    EXPECT_THAT(input_error(call),
                AllOf(HasSubstr("layer \"a\""), HasSubstr("all 20 steps"), HasSubstr(remedy)));
  };
  refuses([&] { Network(spec, cpu, {.recompute_steps = 5}).forward(samples); }, "recompute_steps");
  Array shorter = eighths(dice, {19, 1, 12});
  refuses([&] { Network(spec, cpu).forward(view(shorter)); }, "exactly 20");
  Simulator simulator(model, cpu);
  refuses([&] { simulator.advance(samples, 10); }, "exactly 20");
  simulator.advance(samples, 20);
  refuses([&] { simulator.advance(samples, 20); }, "from rest");
  refuses([&] { evaluate(model, inputs, cpu, {.chunk = 5}); }, "--chunk");
  refuses([&] { evaluate(model, Inputs(model, samples, {.steps = 30}), cpu, {}); }, "--steps");
  refuses([&] { play_windows(model, inputs, cpu, {}); }, "stream");

  const Evaluation result = evaluate(model, inputs, cpu, {});
  EXPECT_THAT(result.marks, ElementsAre(20));
  EXPECT_EQ(result.confusion.at({1, simulator.prediction(0)}), 1);
}

}  // namespace
}  // namespace snn::test::psn_test
