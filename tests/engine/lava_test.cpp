// lava-dl's reference vectors for neurons and blocks. Outputs and states must be equal to the bit.
#include <cmath>
#include <map>

#include "core/spec.hpp"
#include "neurons/catalog.hpp"
#include "snn/exchange.hpp"
#include "tests/engine/lava_case.hpp"
#include "tests/engine/rig.hpp"
#include "tests/support/files.hpp"

namespace snn::test::lava_test {
namespace {

/// A parameter of lava-dl's as ours. Its decays are in 4096ths, and two have the wrong gradient.
struct Translation {
  std::string name;
  float factor = 1;
  float gradient_factor = 1;
};

Translation translate(std::string name, bool neuron_case) {
  static const std::map<std::string, std::string> roles{
      {"synapse.weight", "weight"},
      {"synapse.weight_v", "weight"},
      {"synapse.weight_g", "gain"},
      {"synapse.real.weight", "weight"},
      {"input_synapse.weight", "weight"},
      {"synapse.imag.weight", "imag_weight"},
      {"delay.delay", "delay"},
      {"recurrent_synapse.weight", "recurrent_weight"},
      {"neuron.delta.threshold", "threshold"},
      {"neuron.bias", "unused"}};
  if (!neuron_case && roles.contains(name)) return {"x/" + roles.at(name)};
  if (name.starts_with("neuron.")) name.erase(0, 7);
  const bool wrong_sign = name == "current_decay" || name == "voltage_decay";
  return {"x/" + name, name.ends_with("_decay") ? 1.0F / 4096 : 1, wrong_sign ? -1.0F : 1};
}

/// Those of a case's parameters that the network has.
Parameters parameters_of(const LavaCase& c, Rig& rig, bool neuron_case) {
  const Parameters own = rig.parameters();
  Parameters given;
  for (const std::string& dataset : c.datasets()) {
    if (!dataset.starts_with("param_")) continue;
    const Translation to = translate(dataset.substr(6), neuron_case);
    if (own.contains(to.name)) given[to.name] = scaled(c[dataset], to.factor);
  }
  return given;
}

void expect_gradients(const LavaCase& c, const Parameters& actual, bool neuron_case,
                      double tolerance) {
  for (const std::string& dataset : c.datasets()) {
    const bool of_signal = dataset == "grad_output" || dataset == "grad_input" ||
                           dataset == "grad_input_real" || dataset == "grad_input_imag";
    if (!dataset.starts_with("grad_") || of_signal) continue;
    // lava-dl leaves out what the first step of a later call adds; see carried_state_test.cpp.
    if (dataset.ends_with("_decay") && c.numbers("chunks").size() > 1) continue;
    const Translation to = translate(dataset.substr(5), neuron_case);
    const Array expected = scaled(c[dataset], to.gradient_factor);
    // What is no parameter of ours must have no gradient in lava-dl.
    const std::vector<float> values = actual.contains(to.name)
                                          ? actual.at(to.name).values
                                          : std::vector<float>(expected.values.size());
    EXPECT_TRUE(close(values, expected.values, tolerance)) << dataset;
  }
}

/// A dense layer that hands each neuron one input: its weights are 1/32, which every scale can
/// hold.
class NeuronCase {
 public:
  NeuronCase(const LavaCase& c, const std::string& model, const std::shared_ptr<Backend>& backend)
      : c_(c),
        complex_(c.has("input_real")),
        input_(scaled(both("input"), 32)),
        rig_(spec(model),
             {.batch = static_cast<int>(input_.shape[0]), .carry_state = true, .record = {"x"}},
             backend) {
    Parameters given = parameters_of(c, rig_, true);
    const Index inputs = input_.shape[1];
    for (const char* role : {"x/weight", "x/imag_weight"}) {
      const Index offset = given.contains("x/weight") ? size() : 0;
      if (offset > 0 && !complex_) break;
      given[role].values.resize(size() * inputs);
      for (Index n = 0; n < size(); ++n) given[role].values[n * inputs + offset + n] = 1.0F / 32;
    }
    rig_.load(given);
  }

  /// lava-dl's backward pass treats each call by itself, and here so does ours.
  void check_passes() {
    Array output;
    Array voltages;
    Array d_input;
    Parameters gradients;
    int first = 0;
    for (const double length : c_.numbers("chunks")) {
      const auto count = static_cast<int>(length);
      extend(output, rig_.forward(steps_of(input_, first, count)));
      extend(voltages, rig_.voltages());
      extend(d_input, rig_.backward(steps_of(c_["grad_output"], first, count)));
      for (const auto& [name, part] : rig_.gradients()) {
        gradients[name].values.resize(part.values.size());
        for (std::size_t i = 0; i < part.values.size(); ++i)
          gradients[name].values[i] += part.values[i];
      }
      rig_.carry();
      first += count;
    }
    EXPECT_TRUE(close(output.values, c_["output"].values, 0));
    EXPECT_TRUE(close(voltages.values, c_[compared_].values, 0));
    EXPECT_TRUE(close(scaled(d_input, 32).values, both("grad_input").values, 1e-5));
    expect_gradients(c_, gradients, true, 1e-5);
  }

  /// Plays one step at a time, and reads the state after each.
  void check_states(const std::string& model) {
    const std::vector<Array> expected = states_after_reset(model);
    const bool integer = model != "sigma_delta";
    const auto unit = static_cast<float>(integer ? 1 / (64 * c_.number("scale")) : 1);
    std::vector<Array> actual(expected.size());
    rig_.network().reset();
    for (int t = 0; t < input_.shape.back(); ++t) {
      rig_.forward(steps_of(input_, t, 1));
      for (int word = 0; word < std::ssize(actual); ++word)
        extend(actual[word], scaled(rig_.state(word, integer), unit));
      rig_.carry();
    }
    for (std::size_t word = 0; word < actual.size(); ++word) {
      EXPECT_TRUE(close(actual[word].values, expected[word].values, 0)) << "state word " << word;
    }
  }

 private:
  [[nodiscard]] Index size() const { return c_["output"].shape[1]; }

  /// The real channels, then any imaginary ones.
  [[nodiscard]] Array both(const std::string& name) const {
    if (!complex_) return c_[name];
    Array real = c_[name + "_real"];
    Array imag = c_[name + "_imag"];
    const std::vector<std::int64_t> shape{real.shape[0], 2 * real.shape[1], real.shape[2]};
    real.shape = imag.shape = {shape[0], shape[1] * shape[2] / 2};
    extend(real, imag);
    return {shape, real.values};
  }

  NetworkSpec spec(const std::string& model) {
    compared_ = model == "sigma_delta"   ? "state_activation"
                : !complex_              ? "state_voltage"
                : model.ends_with("_iz") ? "state_imag"
                                         : "state_real";
    NeuronSpec neuron = c_.neuron(model);
    neuron.options["delay_shift"] = "false";
    if (c_.has("param_bias"))
      neuron.upper_values["bias"] = 1, neuron.options["learn_bias"] = "true";
    return {
        {.shape = {static_cast<int>(input_.shape[1])}, .steps = static_cast<int>(input_.shape[2])},
        neuron,
        {{.name = "x", .size = static_cast<int>(size())}}};
  }

  /// The recorded states are those before the reset.
  [[nodiscard]] std::vector<Array> states_after_reset(const std::string& model) const {
    if (model == "sigma_delta") return {c_["state_sigma"]};
    std::vector<Array> states;
    const bool adaptive = c_.has("state_threshold");
    if (adaptive) states = {c_["state_threshold"], c_["state_refractory"]};
    states.push_back(c_[complex_ ? "state_real" : "state_current"]);
    states.push_back(c_[complex_ ? "state_imag" : "state_voltage"]);
    const double scale = c_.number("scale");
    const auto cut = [&](const char* key) {
      return static_cast<float>(std::trunc(c_.number(key) * scale) / scale);
    };
    const std::vector<float> output = c_["output"].values;
    for (std::size_t i = 0; i < output.size(); ++i) {
      const float z = output[i] != 0 ? 1 : 0;
      if (adaptive) {
        states[1].values[i] += 2 * states[0].values[i] * z;
        states[0].values[i] += cut("threshold_step") * z - cut("threshold");
      } else if (z > 0 && model == "cuba") {
        states[1].values[i] = 0;
      } else if (z > 0 && model == "rf_iz") {
        states[0].values[i] = 0;
        states[1].values[i] = cut("threshold") - static_cast<float>(1 / (64 * scale));
      }
    }
    return states;
  }

  const LavaCase& c_;
  bool complex_;
  Array input_;
  std::string compared_;
  Rig rig_;
};

using LavaVectors = OnEachBackend;

TEST_P(LavaVectors, Neurons) {
  for (const std::string model :
       {"cuba", "alif", "rf", "rf_iz", "adrf", "adrf_iz", "sigma_delta"}) {
    for (const LavaCase& c : LavaCase::all("neuron_" + model)) {
      SCOPED_TRACE(model + " " + c.name());
      NeuronCase run(c, model, backend);
      run.check_passes();
      run.check_states(model);
    }
  }
}

Extent extent_of(const LavaCase& c, const std::string& key, int fallback) {
  const std::vector<double> sizes = c.numbers(key);
  if (sizes.empty()) return {fallback, fallback};
  return {static_cast<int>(sizes.front()), static_cast<int>(sizes.back())};
}

LayerSpec layer_of(const LavaCase& c) {
  using enum LayerType;
  static const std::map<std::string, LayerType> types{{"Dense", dense},
                                                      {"Conv", conv},
                                                      {"ConvT", conv_transpose},
                                                      {"Pool", pool},
                                                      {"Unpool", unpool},
                                                      {"Input", input},
                                                      {"Affine", dense},
                                                      {"Output", dense},
                                                      {"Recurrent", recurrent},
                                                      {"KWTA", kwta},
                                                      {"Flatten", flatten},
                                                      {"Average", average},
                                                      {"TimeDecimation", decimate}};
  const std::string block = c.text("block");
  LayerSpec layer{.type = types.at(block),
                  .name = "x",
                  .size = static_cast<int>(c.number("out_neurons") + c.number("out_features") +
                                           c.number("num_outputs") + c.number("factor")),
                  .kernel = extent_of(c, "kernel_size", 1),
                  .padding = extent_of(c, "padding", 0),
                  .dilation = extent_of(c, "dilation", 1),
                  .groups = static_cast<int>(c.number("groups", 1)),
                  .weight_norm = c.number("weight_norm") != 0,
                  .neuron = c.neuron(block == "Affine"   ? "affine"
                                     : block == "Output" ? "sigma"
                                                         : c.text("family"))};
  if (!c.numbers("stride").empty()) layer.stride = extent_of(c, "stride", 1);
  if (is_pooling(layer.type)) layer.weight = c.number("weight_scale");
  if (layer.type == input) layer.weight = layer.bias = 0;
  if (c.number("delay") != 0) layer.delay.emplace();
  if (!c.text("norm").empty())
    layer.norm = c.number("training") != 0 ? Norm::mean : Norm::fixed_mean;
  layer.winners = layer.size / 2;  // No offset: lava-dl's rounds to 0 whatever its num_winners.
  return layer;
}

/// lava-dl's Input block filters its data, which Lava does not, so we refuse to write it.
void check_export(const LavaCase& c, const Model& model) {
  if (!c.has("export/type") || (c.text("block") == "Input" && c.text("family") == "cuba") ||
      c.text("block") == "Flatten")
    return;
  const ScratchDir scratch;
  export_model(model, scratch.path() / "block.net", {Target::lava_dl});
  const hdf5::File file = hdf5::File::open(scratch.path() / "block.net");
  std::vector<std::string> names;
  for (const std::string& dataset : c.datasets()) {
    if (!dataset.starts_with("export/")) continue;
    const std::string own = "layer/0/" + names.emplace_back(dataset.substr(7));
    if (file.holds_text(own)) {
      EXPECT_EQ(file.read_text(own), c.text_of(dataset));
    } else if (c.text("block") != "Output" || !own.ends_with("vThMant")) {  // It has no effect.
      EXPECT_EQ(file.read_array(own), c[dataset]) << own;
    }
  }
  EXPECT_EQ(file.datasets("layer/0"), names);
}

void check_block(const LavaCase& c, bool mixed, const std::shared_ptr<Backend>& backend) {
  const Array input = c["input"];
  const auto size = [&](std::size_t axis) {
    return axis + 1 < input.shape.size() ? static_cast<int>(input.shape[axis]) : 1;
  };
  const LayerSpec layer = layer_of(c);
  const NetworkSpec network{
      {.shape = {size(1), size(2), size(3)}, .steps = static_cast<int>(input.shape.back())},
      {},
      {layer}};
  Rig rig(network, {.batch = size(0), .mixed = mixed}, backend);
  Parameters given = parameters_of(c, rig, false);
  if (layer.norm != Norm::none) {
    given["x/mean"] = c["before_neuron.norm.running_mean"];
    given["x/mean"].values.resize(layer.size);  // A single 0 before the first pass.
  }
  rig.load(given);
  EXPECT_TRUE(close(rig.forward(input).values, c["output"].values, 0));
  const Array d_input = rig.backward(c["grad_output"]);
  if (layer.norm != Norm::none) {
    EXPECT_TRUE(close(rig.parameters().at("x/mean").values,
                      c["after_neuron.norm.running_mean"].values, 1e-5));
  }
  check_export(c, {network, rig.parameters()});
  if (is_recurrent(layer.type)) {
    // lava-dl truncates these gradients, and leaks state into the next call. CellGradients has
    // ours.
    EXPECT_TRUE(close(rig.forward(input).values, c["output"].values, 0));
    return;
  }
  const double tolerance = mixed ? 0.05 : 1e-5;
  EXPECT_TRUE(close(d_input.values, c["grad_input"].values, tolerance));
  expect_gradients(c, rig.gradients(), false, tolerance);
}

TEST_P(LavaVectors, Blocks) {
  for (const char* file : {"block_feedforward", "block_recurrent", "block_other"}) {
    for (const LavaCase& c : LavaCase::all(file)) {
      SCOPED_TRACE(c.name());
      check_block(c, false, backend);
      if (backend->has_mixed_precision()) check_block(c, true, backend);
    }
  }
}

SNN_ON_EACH_BACKEND(LavaVectors);

}  // namespace
}  // namespace snn::test::lava_test
