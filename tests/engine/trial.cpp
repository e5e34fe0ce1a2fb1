#include "tests/engine/trial.hpp"

#include "neurons/catalog.hpp"
#include "snn/simulator.hpp"

namespace snn::test {
namespace {

using enum LayerType;

LayerSpec random_layer(Dice& dice, const Shape& in, bool integer) {
  const double scale = integer ? 120 : 14;
  const auto up_to = [&](int size, int largest) { return dice.between(1, min(size, largest)); };
  const int channels = dice.chance(0.5) ? 8 * dice.between(1, 2) : dice.between(1, 9);
  LayerSpec layer{
      .size = channels, .kernel = {up_to(in.height, 3), up_to(in.width, 3)}, .weight_scale = scale};
  switch (dice.between(0, 6)) {
    case 0:
      layer.type = conv_transpose;
      break;
    case 1:
      layer.type = in.size() < 200 ? unpool : pool;
      break;
    case 2:
      layer.type = pool;
      break;
    case 3:
      return {.type = dropout, .probability = 0.5};
    case 4:
      return {.size = dice.between(1, 80), .weight_scale = scale, .weight_norm = !integer};
    default:
      layer.type = conv;
      layer.stride = Extent{dice.between(1, 2), dice.between(1, 2)};
      layer.padding = {dice.between(0, 1), dice.between(0, 1)};
      layer.groups = in.channels % 2 == 0 && channels % 2 == 0 ? dice.between(1, 2) : 1;
  }
  if (dice.chance(0.3)) layer.delay = DelaySpec{.max_ms = 9, .initial_ms = {dice.real(0, 9)}};
  return layer;
}

NeuronSpec random_neuron(Dice& dice, bool integer) {
  const std::vector<std::string> models =
      integer ? std::vector<std::string>{"cuba", "alif",    "rf",          "rf_iz",
                                         "adrf", "adrf_iz", "sigma_delta", "loihi"}
              : std::vector<std::string>{"if", "lif", "cuba_lif", "adaptive_lif", "srm"};
  NeuronSpec neuron{models[dice.between(0, static_cast<int>(models.size()) - 1)]};
  for (const NeuronOption& option : neuron_model(neuron.model).options) {
    // The box has edges, at which one rounding changes a gradient.
    const int last = option.key == "surrogate" ? 2 : static_cast<int>(option.words.size()) - 1;
    const bool rare = option.key == "graded_spike" && dice.chance(0.6);
    neuron.options[std::string(option.key)] = option.words[rare ? 0 : dice.between(0, last)];
  }
  for (const NeuronField& field : neuron_model(neuron.model).fields) {
    const std::string key(field.key);
    if (field.spread != Spread::none && dice.chance(0.3))
      neuron.upper_values[key] = 1.5 * field.fallback;
    if (key == "tau_grad" && neuron.model != "rf" && neuron.model != "sigma_delta")
      neuron.values[key] = 0.03;
    if (key == "scale_grad") neuron.values[key] = neuron.model == "rf" ? 0.1 : 1;
  }
  return neuron;
}

LayerSpec random_cells(Dice& dice, const Shape& in, bool integer) {
  LayerSpec layer{.size = dice.between(3, 75), .neuron = random_neuron(dice, integer)};
  const Dynamics dynamics = derive_dynamics(*layer.neuron, {1.0, 40});
  layer.weight_scale = 2.5 * dynamics.unit_weight;
  const int kind = dice.between(0, 5);
  if (kind < 2 && in.width > 1) {
    layer.type = kind == 0 ? conv : pool;
    layer.size = 8;
    layer.kernel = {1, 2};
  } else if (kind == 2 && dynamics.output == Output::spikes) {
    layer.type = kwta;
    layer.winners = layer.size / 2;
    layer.weight = dynamics.unit_weight / 8;
  } else if (kind < 5 && dynamics.output == Output::spikes) {
    layer.type = recurrent;
    layer.recurrent_weight_scale = dynamics.unit_weight / 2;
  }
  if (layer.type != pool && dice.chance(0.2)) layer.weight_bits = dice.between(1, 8);
  if (layer.type == dense && !integer && dice.chance(0.4)) layer.synaptic_delay = {.max_ms = 6};
  return layer;
}

}  // namespace

Trial::Trial(int seed, bool integer) {
  Dice dice(seed);
  spec.input = {.shape = {dice.between(1, 3), dice.between(1, 9), dice.between(2, 9)},
                .dt_ms = dice.chance(0.25) ? 0.5 : 1.0,
                .steps = dice.between(40, 110)};
  spec.neuron = integer ? NeuronSpec{"loihi", {{"refractory_steps", dice.between(1, 3)}}}
                        : NeuronSpec{"srm",
                                     {{"tau_psp_ms", dice.between(2, 8)},
                                      {"tau_refractory_ms", dice.between(1, 3)}}};
  Shape shape = spec.input.shape;
  for (int i = dice.between(1, 3); i > 0; --i) {
    spec.layers.push_back(random_layer(dice, shape, integer));
    shape = summarize(spec).back().shape;
  }
  spec.layers.push_back({.size = dice.between(2, 12)});
  loss = {.type = static_cast<LossType>(seed % 3),
          .start_ms = seed % 4 < 2 ? 3.0 : 0.0,
          .true_count = 9,
          .false_count = 2};
  for (int b = dice.between(1, 4); b > 0; --b) {
    samples.push_back({.input = dice.spikes(spec.input, spec.input.shape.size(), 0.25),
                       .label = b % 2,
                       .has_target = true,
                       .target = dice.spikes(spec.input, 2, 0.1)});
  }
}

Trial Trial::graph(int seed, bool integer) {
  Trial trial(seed, integer);
  Dice dice(seed + 1000);
  std::vector<LayerSpec>& layers = trial.spec.layers = {};
  const auto shape = [&] { return summarize(trial.spec).back().shape; };
  layers.push_back(random_cells(dice, trial.spec.input.shape, integer));
  layers.push_back(random_cells(dice, shape(), integer));
  if (dice.chance(0.5)) {
    layers.push_back({.type = flatten, .name = "a"});
    const bool added = dice.chance(0.5);
    layers.push_back({.name = "b",
                      .size = added ? shape().size() : 9,
                      .weight_scale = 3,
                      .neuron = NeuronSpec{integer ? "cuba" : "lif"},
                      .from = {added ? "a" : "input"}});
    layers.push_back({.type = added ? sum : concat, .from = {"a", "b"}});
  }
  if (dice.chance(0.25)) layers.push_back({.type = decimate, .size = 2});
  layers.push_back(
      {.size = dice.between(2, 12),
       .neuron = NeuronSpec{integer ? "affine" : "readout", {}, {{"learn_decays", "true"}}}});
  trial.loss = {.type = seed % 3 == 0 ? LossType::van_rossum : LossType::spike_rate,
                .moving_window_ms = seed % 3 == 1 ? 4.0 : 0.0};
  trial.rate_weight = seed % 5 == 0 ? 1e4 : 0;
  return trial;
}

Outcome train_once(const Trial& trial, const std::shared_ptr<Backend>& backend, bool mixed,
                   double density, int chunk) {
  Bench bench(trial.spec,
              {.chunk = chunk,
               .mixed = mixed,
               .rate_penalty = {trial.rate_weight},
               .optimize = trial.optimize},
              trial.loss, trial.samples, backend);
  bench.expect_density(density);
  bench.network().clock().upload({{.step = 1, .last_step = 2}});
  if (chunk > 0) bench.run();  // Leaves state behind.
  const double loss = bench.run();
  return {loss, bench.output(), bench.gradients()};
}

void expect_same(const Outcome& actual, const Outcome& expected, double tolerance,
                 double output_tolerance) {
  EXPECT_TRUE(close(actual.output, expected.output, output_tolerance));
  EXPECT_NEAR(actual.loss, expected.loss, 1e-4 * expected.loss);
  for (const auto& [name, gradient] : expected.gradients) {
    // The gradients of delays and of single numbers are differences of nearly equal sums.
    const double slack = name.ends_with("delay") || gradient.values.size() == 1 ? 10 : 1;
    EXPECT_TRUE(close(actual.gradients.at(name).values, gradient.values, slack * tolerance))
        << name;
  }
}

std::vector<float> play(const Model& model, const std::vector<Sample>& samples,
                        const Device& device, int chunk) {
  const std::string layer = all_layers(model.network).back();
  const int last = static_cast<int>(samples.size()) - 1;
  Simulator simulator(model, device, {.batch = last + 2, .chunk = chunk, .record = {layer}});
  simulator.advance(samples, chunk);  // State that reset() must clear.
  simulator.reset();
  std::vector<float> voltages;
  for (int t = 0; t < model.network.input.steps; t += chunk) {
    simulator.advance(samples, min(chunk, model.network.input.steps - t));
    const Array part = simulator.voltages(layer, last);
    voltages.insert(voltages.end(), part.values.begin(), part.values.end());
  }
  return voltages;
}

}  // namespace snn::test
