// The gradients of dense and recurrent layers of every model, against dual numbers.
#include <algorithm>
#include <cmath>

#include "neurons/catalog.hpp"
#include "tests/engine/dual_neuron.hpp"
#include "tests/engine/rig.hpp"

namespace snn::test::gradient_test {
namespace {

constexpr int inputs = 3;
constexpr int neurons = 5;
constexpr int steps = 35;
constexpr int batch = 2;

/// A layer on dual numbers, with one array, a parameter or "input", moved in a direction.
struct DualLayer {
  const NetworkSpec& spec;
  const Parameters& arrays;
  std::string moved;
  std::vector<float> direction;
  Dynamics dynamics = derive_dynamics(spec.neuron, {1.0, steps});

  [[nodiscard]] Dual at(const std::string& name, std::size_t i, double fallback = 0) const {
    if (!arrays.contains(name)) return fallback;
    const std::vector<float>& values = arrays.at(name).values;
    return {values[i % values.size()], name == moved ? direction[i % values.size()] : 0};
  }

  [[nodiscard]] Dual quantized(Dual w) const {
    return {dynamics.quantizer(static_cast<float>(w.value)), w.slope};
  }

  [[nodiscard]] Dual current(const std::string& weight, int b, int n, int t) const {
    Dual total;
    for (int i = 0; i < inputs; ++i)
      total =
          total + quantized(at(weight, n * inputs + i)) * at("input", (b * inputs + i) * steps + t);
    return total;
  }

  [[nodiscard]] Dual feedback(int to, int from) const {
    if (spec.layers[0].type != LayerType::kwta)
      return quantized(at("x/recurrent_weight", to * neurons + from));
    return quantized(dynamics.unit_weight * (to == from ? at("x/self_excitation", 0) : -1));
  }

  /// Appends a sample's [neurons, steps].
  void play(int b, std::vector<Dual>& outputs) const {
    std::vector<DualNeuron> cells;
    cells.reserve(neurons);
    for (int n = 0; n < neurons; ++n) {
      cells.emplace_back(spec.neuron, [this, n](const std::string& role, double fallback) {
        return at("x/" + role, n, fallback);
      });
    }
    const bool kwta = spec.layers[0].type == LayerType::kwta;
    const Dual offset = quantized(kwta ? dynamics.pool_weight() / 1.1 *
                                             (2.0 * spec.layers[0].winners - neurons) / neurons
                                       : 0);
    const std::size_t first = outputs.size();
    outputs.resize(first + std::size_t{neurons} * steps);
    std::vector<Dual> sent(neurons);
    for (int t = 0; t + dynamics.latency < steps; ++t) {
      const std::vector<Dual> heard = sent;
      for (int n = 0; n < neurons; ++n) {
        Dual real = current("x/weight", b, n, t) + offset + quantized(at("x/current_bias", n));
        for (int from = 0; from < neurons; ++from) real = real + feedback(n, from) * heard[from];
        outputs[first + n * steps + t + dynamics.latency] = sent[n] = cells[n].step(
            real, current("x/imag_weight", b, n, t) + quantized(at("x/imag_current_bias", n)));
      }
    }
  }
};

/// Returns the number of outputs that are not 0.
int check(const NetworkSpec& spec, int seed, const std::shared_ptr<Backend>& backend) {
  Dice dice(seed);
  Rig rig(spec, {.batch = batch}, backend);
  Parameters arrays = rig.parameters();
  Array& input = arrays["input"] = random_array(dice, {batch, inputs, steps}, -4, 9);
  for (float& x : input.values) x = std::round(x) / 8;  // So that sums are exact in any order.
  const Array d_output = random_array(dice, {batch, neurons, steps}, -1, 1);
  const Array output = rig.forward(input);
  const Array d_input = rig.backward(d_output);
  Parameters gradients = rig.gradients();
  gradients["input"] = d_input;

  for (const auto& [name, gradient] : gradients) {
    const DualLayer layer{spec, arrays, name, random_array(dice, gradient.shape, -1, 1).values};
    std::vector<Dual> duals;
    for (int b = 0; b < batch; ++b) layer.play(b, duals);
    std::vector<float> expected;
    double by_duals = 0;
    for (std::size_t i = 0; i < duals.size(); ++i) {
      expected.push_back(static_cast<float>(duals[i].value));
      by_duals += d_output.values[i] * duals[i].slope;
    }
    EXPECT_TRUE(close(output.values, expected, 1e-6));
    double by_adjoint = 0;
    double magnitude = 0;
    for (std::size_t i = 0; i < gradient.values.size(); ++i) {
      by_adjoint += layer.direction[i] * gradient.values[i];
      magnitude += std::abs(layer.direction[i] * gradient.values[i]);
    }
    EXPECT_NEAR(by_adjoint, by_duals, 3e-4 * magnitude + 1e-12) << name;
  }
  return static_cast<int>(std::ranges::count_if(output.values, [](float x) { return x != 0; }));
}

/// The model with other options for each seed.
NetworkSpec variant(NeuronSpec neuron, int seed) {
  Dice dice(seed);
  for (const NeuronOption& option : neuron_model(neuron.model).options) {
    const auto count = static_cast<int>(option.words.size());
    const std::string key(option.key);
    neuron.options[key] = option.words[key == "reset_gradient" ? seed % 3
                                       : key == "dynamics"     ? 1
                                                               : dice.between(0, count - 1)];
  }
  if (neuron.values.contains("v_reset") && neuron.options["reset"] == "soft")
    neuron.values.erase("v_reset");
  // Where lava-dl ignores the reset, it also takes the state before it for a decay's gradient.
  if (seed % 3 == 0 && (neuron.model == "cuba" || neuron.model == "rf_iz"))
    neuron.options["learn_decays"] = "false";
  const Dynamics dynamics = derive_dynamics(neuron, {1.0, steps});
  const std::array types{LayerType::dense, LayerType::recurrent, LayerType::kwta};
  // Graded feedback would not sum exactly.
  LayerType type = dynamics.output == Output::spikes ? types.at(seed / 3 % 3) : LayerType::dense;
  if (dynamics.counts_spikes) type = types.at(seed / 3 % 2);
  return {{.shape = {inputs}, .steps = steps},
          neuron,
          {{.type = type,
            .name = "x",
            .size = neurons,
            .weight_scale = 3 * dynamics.unit_weight,
            .recurrent_weight_scale = dynamics.unit_weight / (dynamics.counts_spikes ? 4 : 1),
            .bias = seed % 2 == 1 ? std::optional(0.125) : std::nullopt,
            .winners = 3}}};
}

using CellGradients = OnEachBackend;

TEST_P(CellGradients, EqualDualNumbers) {
  const std::map<std::string, double> lava{{"tau_grad", 0.02}, {"scale_grad", 5}};
  const std::vector<NeuronSpec> models{
      {"srm", {{"tau_psp_ms", 6}, {"tau_refractory_ms", 4}, {"refractory_scale", 0.5}}},
      {"loihi", {{"surrogate_scale", 100}}},
      {"if"},
      {"lif"},
      {"cuba_lif"},
      {"adaptive_lif", {{"tau_adaptation_ms", 9}}},
      {"se_adlif", {{"threshold", 0.2}}},
      {"radlif", {{"threshold", 0.2}}},
      {"brf", {{"threshold", 0.02}, {"omega", 10}, {"gamma", 0.5}}, {}, {{"omega", 60}}},
      {"sj_if", {{"threshold", 0.93}}},
      {"sj_lif", {{"tau", 3}, {"threshold", 0.4}, {"v_reset", -0.2}}},
      {"plif", {{"tau", 2.5}, {"threshold", 0.4}}},
      {"readout", {{"tau_current_ms", 3}}},
      {"nir",
       {{"current_decay", 0.4},
        {"input_factor", 0.7},
        {"voltage_bias", 0.03},
        {"reset_voltage", -0.2}}},
      {"cuba", lava},
      {"alif", lava},
      {"affine", {{"voltage_bias", 0.25}}},
      {"rf", {{"scale_grad", 0.1}}},
      {"rf_iz", lava},
      {"adrf", lava},
      {"adrf_iz", lava},
      {"xylo", {{"threshold", 150}, {"dash_syn", 2}, {"voltage_bias", 3}, {"weight_shift", 1}}},
      {"speck", {{"threshold", 40}}}};
  for (const NeuronSpec& model : models) {
    int sent = 0;
    for (int seed = 0; seed < 18; ++seed) {
      SCOPED_TRACE(model.model + " " + std::to_string(seed));
      sent += check(variant(model, seed), seed, backend);
    }
    EXPECT_GT(sent, 100) << model.model;
  }
}

SNN_ON_EACH_BACKEND(CellGradients);

}  // namespace
}  // namespace snn::test::gradient_test
