#include "sim/evaluation/activity.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

namespace snn::activity_test {
namespace {

using testing::Each;
using testing::ElementsAre;
using enum LayerType;

/// Integrate-and-fire neurons, and weights of 1.
Model model_of(Shape input, std::vector<LayerSpec> layers, double threshold = 0.5) {
  Model model{.network = {.input = {.shape = input, .steps = 4},
                          .neuron = {.model = "if", .values = {{"threshold", threshold}}},
                          .layers = std::move(layers)},
              .parameters = {}};
  model.parameters = initial_parameters(model.network);
  for (auto& [name, array] : model.parameters) std::ranges::fill(array.values, 1.0F);
  return model;
}

std::vector<std::int64_t> fan_out_of(Shape input, const LayerSpec& layer) {
  return fan_out(resolve_layers(model_of(input, {layer}))[0]);
}

/// Plays each sample for four steps, after a reset.
std::vector<LayerActivity> activity_of(const Model& given, const std::vector<Sample>& samples) {
  const Model model = with_countable_input(given);
  Simulator simulator(model, Device("cpu"),
                      {.batch = 2, .count_spikes = true, .count_inputs = true});
  Activity activity(model);
  for (const Sample& sample : samples) {
    simulator.reset();
    simulator.advance({&sample, 1}, 4);
    activity.add(simulator, 1, 4);
  }
  return activity.layers();
}

TEST(FanOut, IsSmallerAtBorders) {
  EXPECT_THAT(fan_out_of({1, 3, 3}, {.type = conv, .size = 2, .kernel = {3, 3}, .padding = {1, 1}}),
              ElementsAre(8, 12, 8, 12, 18, 12, 8, 12, 8));
  EXPECT_THAT(
      fan_out_of({1, 1, 6}, {.type = conv, .size = 1, .kernel = {1, 3}, .stride = {{1, 2}}}),
      ElementsAre(1, 1, 2, 1, 1, 0));
  EXPECT_THAT(fan_out_of({1, 1, 3},
                         {.type = conv_transpose, .size = 1, .kernel = {1, 3}, .padding = {0, 1}}),
              ElementsAre(2, 3, 2));
}

TEST(FanOut, StaysWithinAGroupOrAPooledChannel) {
  EXPECT_THAT(fan_out_of({4, 1, 2}, {.type = conv, .size = 6, .groups = 2}), Each(3));
  EXPECT_THAT(fan_out_of({3, 3, 3}, {.type = pool, .kernel = {2, 2}}), Each(1));
  EXPECT_THAT(fan_out_of({3, 2, 2}, {.type = unpool, .kernel = {2, 2}}), Each(4));
  EXPECT_THAT(fan_out_of({2, 1, 2}, {.type = dense, .size = 7}), ElementsAre(7, 7, 7, 7));
}

/// With weights of 1 and no spikes, each operation leaves 1 in some neuron's voltage.
TEST(Operations, EqualTheChargeThatTheEngineDelivers) {
  const Shape shape{4, 7, 6};
  Sample sample;
  for (std::uint32_t i = 0; i < 4U * shape.size(); ++i) {
    if (i * i % 11 < 3) sample.input.push_back({i / shape.size() * 1000, i % shape.size()});
  }
  const std::vector<LayerSpec> layers{
      {.type = dense, .size = 5},
      {.type = conv,
       .size = 6,
       .kernel = {3, 2},
       .stride = {{2, 1}},
       .padding = {1, 2},
       .groups = 2},
      {.type = conv, .size = 3, .kernel = {2, 3}, .dilation = {3, 2}},
      {.type = conv_transpose,
       .size = 2,
       .kernel = {3, 3},
       .stride = {{2, 2}},
       .padding = {1, 0},
       .groups = 2},
      {.type = pool, .kernel = {3, 3}, .stride = {{2, 2}}, .weight = 1},
      {.type = unpool, .kernel = {2, 3}, .weight = 1}};
  for (LayerSpec layer : layers) {
    layer.name = "only";
    const Model model = model_of(shape, {layer}, 1e6);
    Simulator simulator(model, Device("cpu"), {.record = {"only"}});
    simulator.advance({&sample, 1}, 4);
    const std::vector<float> voltages = simulator.voltages("only", 0).values;
    const double charge =
        std::reduce(voltages.end() - std::ssize(voltages) / 4, voltages.end(), 0.0);
    EXPECT_GT(charge, 100);
    EXPECT_EQ(activity_of(model, {sample})[0].synaptic_operations, charge) << to_string(layer.type);
  }
}

TEST(Activity, CountsSpikesDeadNeuronsAndRecurrentSynapses) {
  Model model = model_of({2}, {{.type = recurrent, .name = "loop", .size = 3},
                               {.type = dropout, .probability = 0.5},
                               {.type = dense, .name = "out", .size = 2}});
  // Input 0 fires neuron 0, which fires neuron 1 a step later; input 1 fires neuron 1.
  model.parameters.at("loop/weight").values = {1, 0, 0, 1, 0, 0};
  model.parameters.at("loop/recurrent_weight").values = {0, 0, 0, 1, 0, 0, 0, 0, 0};
  const auto layers = activity_of(model, {{.input = {{0, 0}}}, {.input = {{2000, 1}}}});
  ASSERT_EQ(layers.size(), 2);
  EXPECT_EQ(layers[0].spikes, 3);
  EXPECT_EQ(layers[0].dead, 1);
  EXPECT_EQ(layers[0].updates, 3 * 4 * 2);
  EXPECT_EQ(layers[0].firing_rate(), 0.125);
  EXPECT_EQ(layers[0].synaptic_operations, 2 * 3 + 3 * 3);
  EXPECT_EQ(layers[1].synaptic_operations, 3 * 2);
  EXPECT_EQ(layers[1].spikes, 6);
  EXPECT_EQ(layers[1].dead, 0);

  const Energy energy = energy_of(layers, {.synapse_pj = 10, .update_pj = 2, .spike_pj = 1});
  EXPECT_NEAR(energy.total_j() * 1e12, 21 * 10 + 40 * 2 + 9, 1e-9);
}

TEST(Activity, FollowsBranchesAndSlowerSteps) {
  const Model model = model_of({2}, {{.type = dense, .name = "a", .size = 3},
                                     {.type = dense, .name = "b", .size = 1, .from = {"input"}},
                                     {.type = concat, .from = {"a", "b"}},
                                     {.type = decimate, .size = 2},
                                     {.type = dense, .size = 5, .neuron = {{.model = "readout"}}}});
  const auto layers = activity_of(model, {{.input = {{0, 0}, {0, 1}, {1000, 1}}}});
  ASSERT_EQ(layers.size(), 3);
  EXPECT_EQ(layers[0].synaptic_operations, 3 * 3);
  EXPECT_EQ(layers[1].synaptic_operations, 3 * 1);
  EXPECT_EQ(layers[2].synaptic_operations, 4 * 5);  // Both steps of spikes become one.
  EXPECT_EQ(layers[2].updates, 5 * 2);
  EXPECT_FALSE(layers[2].fires);
}

TEST(Activity, TellsTheInputFromALayerOfThatName) {
  const Model model = model_of({2}, {{.type = dense, .name = "input", .size = 3},
                                     {.type = dense, .size = 4, .from = {"input"}}});
  const auto layers = activity_of(model, {{.input = {{0, 0}}}});
  EXPECT_EQ(layers[0].synaptic_operations, 1 * 3);
  EXPECT_EQ(layers[1].synaptic_operations, 3 * 4);
}

}  // namespace
}  // namespace snn::activity_test
