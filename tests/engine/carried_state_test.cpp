// Hidden outputs and carried state, against networks and passes that need neither.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "snn/error.hpp"
#include "snn/network.hpp"
#include "tests/engine/harness.hpp"

namespace snn::test::carried_state_test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int steps = 20;
constexpr int batch = 3;
constexpr NetworkOptions exact{.precision = Precision::fp32};

NetworkSpec network_of(const std::string& neuron, const std::string& layers) {
  return from_yaml("input: {shape: [2, 4, 5], steps: 20}\nneuron: " + neuron +
                   "\nlayers: " + layers)
      .network;
}

Array drawn(const std::vector<std::int64_t>& shape, bool spikes = false) {
  Dice dice(shape.size());
  Array array{shape, std::vector<float>(std::accumulate(shape.begin(), shape.end(), Index{1},
                                                        std::multiplies<>()))};
  for (float& x : array.values)
    x = spikes ? static_cast<float>(dice.chance(0.3)) : dice.real(-1, 1);
  return array;
}

Array part(const Array& signal, Index first, Index last) {
  const Index step = std::ssize(signal.values) / signal.shape[0];
  Array result{signal.shape,
               {signal.values.begin() + first * step, signal.values.begin() + last * step}};
  result.shape[0] = last - first;
  return result;
}

void add_to(Parameters& sums, const Parameters& more) {
  for (const auto& [name, array] : more) {
    std::vector<float>& sum = sums[name].values;
    sum.resize(array.values.size());
    std::ranges::transform(sum, array.values, sum.begin(), std::plus{});
  }
}

void expect_gradients(const Parameters& actual, const Parameters& expected, double tolerance) {
  for (const auto& [name, array] : expected) {
    EXPECT_NE(std::ranges::count(array.values, 0.0F), std::ssize(array.values)) << name;
    EXPECT_TRUE(close(actual.at(name).values, array.values, tolerance)) << name;
  }
}

/// Plays all the steps at once, and then from each of the cuts to the next.
void compare_with_one_pass(Network& network, const std::vector<int>& cuts, double tolerance) {
  const Array input = drawn({steps, batch, 2, 4, 5}, true);
  network.forward(view(input));
  network.calibrate(0.2);
  network.forward(view(input), {.input_gradient = true});
  const Array output = network.output();
  const Array d_output = drawn(output.shape);
  network.backward(view(d_output));
  const Parameters expected = network.gradients();
  const Array d_input = network.input_gradient();

  std::vector<Array> states;
  const auto play = [&](std::size_t i) {
    const Array own = part(input, cuts[i], cuts[i + 1]);
    ForwardOptions options{.input_gradient = true, .carry_state = true};
    if (i > 0) options.state = view(states[i - 1]);
    network.forward(view(own), options);
  };
  for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
    play(i);
    EXPECT_TRUE(close(network.output().values, part(output, cuts[i], cuts[i + 1]).values, 1e-5));
    states.push_back(network.state());
  }
  Parameters sums;
  Array d_state;
  for (std::size_t i = states.size(); i-- > 0;) {
    play(i);
    BackwardOptions options;
    if (i + 1 < states.size()) options.d_state = view(d_state);
    const Array own = part(d_output, cuts[i], cuts[i + 1]);
    network.backward(view(own), options);
    d_state = network.state_gradient();
    add_to(sums, network.gradients());
    EXPECT_TRUE(close(network.input_gradient().values, part(d_input, cuts[i], cuts[i + 1]).values,
                      tolerance));
  }
  expect_gradients(sums, expected, tolerance);
}

using CarriedPasses = OnEachDevice;

TEST_P(CarriedPasses, GiveTheGradientsOfOnePass) {
  const std::string delayed =
      "[{type: conv, channels: 3, kernel: 3}, {type: dense, size: 33, delay: {max_ms: 4, "
      "initial_ms: 2}}, {type: recurrent, size: 9}, {type: dense, size: 4}]";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{model: cuba_lif, learn_decays: true}", delayed},
      {"{model: srm}", delayed},
      {"{model: loihi}", delayed},
      {"{model: cuba}", delayed},
      {"{model: loihi}", "[{type: conv, channels: 8, kernel: 2}, {type: pool, kernel: 2}]"},
      {"{model: plif}",
       "[{type: dense, name: a, size: 9}, {type: feedback, from: b, shape: 9}, {type: sum, from: "
       "[a, feedback2]}, {type: dense, name: b, size: 9}]"},
      {"{model: lif}",
       "[{type: filter_bank, filters: 2, length_ms: 5}, {type: dense, size: 7}, {type: dense, "
       "size: "
       "4, neuron: {model: readout}}]"}};
  for (const auto& [neuron, layers] : cases) {
    for (const int recompute_steps : {0, 4}) {
      SCOPED_TRACE(neuron + std::to_string(recompute_steps));
      NetworkOptions options = exact;
      options.recompute_steps = recompute_steps;
      Network network(network_of(neuron, layers), Device(GetParam()), options);
      compare_with_one_pass(network, {0, 10, 20}, 1e-4);
      compare_with_one_pass(network, {0, 1, 2, 13, 20}, 1e-4);
    }
  }
}

/// The first step from rest has nothing to decay. So a pass that starts after it has all of a
/// decay's gradient, although none flows back through its state.
void compare_with_truncated(Network& network, const std::vector<std::string>& roles) {
  const Array input = drawn({3, batch, 2, 4, 5}, true);
  network.forward(view(input));
  const Array d_output = drawn(network.output_shape());
  network.backward(view(d_output));
  const Parameters whole = network.gradients();
  Parameters expected;
  for (const std::string& role : roles) expected["a/" + role] = whole.at("a/" + role);

  const Array first = part(input, 0, 1);
  const Array rest = part(input, 1, 3);
  const Array d_rest = part(d_output, 1, 3);
  network.forward(view(first), {.carry_state = true});
  const Array state = network.state();
  network.forward(view(rest), {.state = view(state)});
  network.backward(view(d_rest));
  expect_gradients(network.gradients(), expected, 1e-5);
}

TEST_P(CarriedPasses, GiveDecaysTheGradientOfTheirFirstStep) {
  const std::string learned = ", learn_decays: true";
  const std::string lava = ", delay_shift: false, reset_gradient: detach" + learned;
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"cuba_lif" + learned, {"current_decay", "voltage_decay"}},
      {"adaptive_lif" + learned, {"voltage_decay", "adaptation_decay"}},
      {"readout, tau_current_ms: 5" + learned, {"current_decay", "voltage_decay"}},
      {"nir, current_decay: 0.3" + learned, {"current_decay", "voltage_decay"}},
      {"plif, decay_input: false", {"decay_logit"}},
      {"radlif, threshold: 0.1", {"beta", "a", "b"}},
      {"brf", {"omega", "b_offset"}},
      {"cuba" + lava, {"current_decay", "voltage_decay"}},
      {"alif" + lava, {"current_decay", "voltage_decay", "threshold_decay", "refractory_decay"}},
      {"rf" + lava, {"cos_decay", "sin_decay"}},
      {"rf_iz" + lava, {"cos_decay", "sin_decay"}},
      {"adrf_iz" + lava, {"cos_decay", "sin_decay", "threshold_decay", "refractory_decay"}}};
  for (const auto& [neuron, roles] : cases) {
    for (const std::string type : {"dense", "recurrent"}) {
      if (type == "recurrent" && neuron.starts_with("readout")) continue;
      SCOPED_TRACE(neuron);
      Network network(network_of("{model: " + neuron + "}",
                                 "[{name: a, size: 40, weight_scale: 4, type: " + type + "}]"),
                      Device(GetParam()), exact);
      compare_with_truncated(network, roles);
    }
  }
}

TEST_P(CarriedPasses, DoSoInMixedPrecision) {
  Network network(
      network_of("{model: lif}", "[{type: recurrent, size: 40}, {type: dense, size: 4}]"),
      Device(GetParam()));
  compare_with_one_pass(network, {0, 10, 20}, 3e-2);
}

TEST_P(CarriedPasses, RefuseWhatTheyCannotContinue) {
  const Array input = drawn({3, batch, 40}, true);
  Network slow(network_of("{model: lif}", "[{type: decimate, factor: 2}, {type: dense, size: 4}]"),
               Device(GetParam()));
  EXPECT_THAT([&] { slow.forward(view(input), {.carry_state = true}); },
              ThrowsMessage<InputError>(HasSubstr("a multiple of 2 steps")));
  Network network(network_of("{model: sj_lif}", "[{type: dense, size: 4}]"), Device(GetParam()));
  const Array other = drawn({batch + 1, 4});
  EXPECT_THAT([&] { network.forward(view(input), {.state = view(other)}); },
              ThrowsMessage<InputError>(HasSubstr("give float32 of shape [3, 4]")));
  network.forward(view(input));
  EXPECT_THAT([&] { return network.state(); }, ThrowsMessage<InputError>(HasSubstr("no state")));
}

SNN_ON_EACH_DEVICE(CarriedPasses);

using HiddenOutputs = OnEachDevice;

/// A loss on a hidden output alone has the gradients of a network that ends there.
void compare_with_shorter(const NetworkSpec& spec, const std::string& name,
                          const NetworkSpec& shorter, const Device& device) {
  const Array input = drawn({steps, batch, 2, 4, 5}, true);
  Network reference(shorter, device, exact);
  reference.forward(view(input));
  const Array expected = reference.output();
  const Array d_hidden = drawn(expected.shape);
  reference.backward(view(d_hidden));
  for (const int recompute_steps : {0, 8}) {
    Network network(spec, device,
                    {.precision = Precision::fp32, .recompute_steps = recompute_steps});
    network.set_parameters(reference.parameters());
    network.forward(view(input), {.hidden = {"last", name}});
    EXPECT_EQ(network.hidden("last").values, network.output().values);
    EXPECT_EQ(network.hidden_shape(name), expected.shape);
    EXPECT_TRUE(close(network.hidden(name).values, expected.values, 1e-5));
    Array zeros = network.output();
    std::ranges::fill(zeros.values, 0);
    network.backward(view(zeros), {.d_hidden = {{name, view(d_hidden)}}});
    expect_gradients(network.gradients(), reference.gradients(), 1e-4);
  }
}

TEST_P(HiddenOutputs, HaveTheGradientsOfANetworkThatEndsThere) {
  const std::string first = "[{type: conv, name: first, channels: 8, kernel: 3, weight_scale: 3}";
  const std::string both = first + ", {type: dense, name: last, size: 4}]";
  const Device device(GetParam());
  compare_with_shorter(network_of("{model: lif}", both), "first",
                       network_of("{model: lif}", first + "]"), device);
  // Neurons that never fire have the voltages of a readout.
  compare_with_shorter(network_of("{model: lif, threshold: 1000, learn_decays: true}", both),
                       "first/voltage",
                       network_of("{model: readout, learn_decays: true}", first + "]"), device);
}

TEST_P(HiddenOutputs, AreRefusedByName) {
  const Array input = drawn({steps, batch, 40}, true);
  Network network(network_of("{model: srm}", "[{type: flatten}, {type: dense, size: 4}]"),
                  Device(GetParam()));
  const std::vector<std::pair<std::string, std::string>> cases{
      {"dense1", "The layers are flatten1, dense2"},
      {"flatten1/voltage", "it has no neurons"},
      {"dense2/voltage", "model \"srm\" has no gradient"}};
  for (const auto& refused : cases) {
    EXPECT_THAT([&] { network.forward(view(input), {.hidden = {refused.first}}); },
                ThrowsMessage<InputError>(HasSubstr(refused.second)));
  }
  network.forward(view(input));
  EXPECT_THAT([&] { return network.hidden("dense2"); },
              ThrowsMessage<InputError>(HasSubstr("did not ask")));
}

SNN_ON_EACH_DEVICE(HiddenOutputs);

}  // namespace
}  // namespace snn::test::carried_state_test
