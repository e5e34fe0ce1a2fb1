// Ranvier's dialect, --set, and writing a config back.
#include <cstdint>
#include <limits>
#include <vector>

#include "io/yaml/parse.hpp"
#include "neurons/catalog.hpp"
#include "tests/config/support.hpp"

namespace snn::test::ranvier_test {
namespace {

namespace fs = std::filesystem;
using RanvierDialect = ConfigTest;
using Overrides = ConfigTest;
using RoundTrip = ConfigTest;
using Differences = ConfigTest;

constexpr std::string_view every_key = R"(version: 2
input: {shape: [2, 30, 34], dt_ms: 0.1, duration_ms: 0.3, binning: round, merge_polarity: true}
neuron: {model: srm, threshold: 7, tau_psp_ms: 4}
layers:
  - {type: conv, name: c-1, channels: 16, kernel: [3, 5], stride: 2, padding: [0, 1], dilation: 3,
     groups: 2, weight_scale: 50, weight_norm: true, neuron: {threshold: 3}, delay: true}
  - {type: pool, kernel: 2, weight: -1.5, neuron: {model: loihi}, delay: 70}
  - {type: conv_transpose, channels: 4, kernel: 3, delay: {max_ms: 9, initial_ms: [1, 2, 3, 4]}}
  - {type: unpool, kernel: 2, stride: 1, delay: false}
  - {type: filter_bank, filters: 3, length_ms: 20}
  - {type: flatten}
  - {type: dropout, probability: 0.25}
  - {type: psp}
  - {type: delay}
  - {type: dense, size: 20}
  - {type: average, size: 10}
data:
  path: events/
  train: lists/train.txt
  test: [{input: a.bs2, label: 0}, {input: b.bs1, target: c.bs1}]
  validation_fraction: 0.2
training:
  epochs: 3
  batch: 5
  seed: 18446744073709551615
  shuffle: false
  precision: fp32
  gradient_kernel: exact
  recompute_steps: 25
  micro_batches: 3
  stream_data: true
  loss: {type: prob_spikes, start_ms: 1, stop_ms: 2, window_ms: 5}
  optimizer: {type: adamw, learning_rate: 1e-3, beta1: 0.1, beta2: 0.2, epsilon: 0.3,
              weight_decay: 0.5, amsgrad: true, clip_norm: 0.6}
  schedule: {type: cosine, final_learning_rate: 0.9}
out: runs/../a
)";

Config every_key_as_code(const fs::path& folder) {
  using enum LayerType;
  Config config;
  config.network.input = {{2, 30, 34}, 0.1, 3, Binning::round, true};
  config.network.neuron = {"srm", {{"threshold", 7}, {"tau_psp_ms", 4}}};
  config.network.layers = {{.type = conv,
                            .name = "c-1",
                            .size = 16,
                            .kernel = {3, 5},
                            .stride = Extent{2, 2},
                            .padding = {0, 1},
                            .dilation = {3, 3},
                            .groups = 2,
                            .weight_scale = 50,
                            .weight_norm = true,
                            .neuron = NeuronSpec{"srm", {{"threshold", 3}, {"tau_psp_ms", 4}}},
                            .delay = DelaySpec{}},
                           {.type = pool,
                            .kernel = {2, 2},
                            .weight = -1.5,
                            .neuron = NeuronSpec{"loihi"},
                            .delay = DelaySpec{false, 70, {70}}},
                           {.type = conv_transpose,
                            .size = 4,
                            .kernel = {3, 3},
                            .delay = DelaySpec{true, 9, {1, 2, 3, 4}}},
                           {.type = unpool, .kernel = {2, 2}, .stride = Extent{1, 1}},
                           {.type = filter_bank, .size = 3, .length_ms = 20},
                           {.type = flatten},
                           {.type = dropout, .probability = 0.25},
                           {.type = psp},
                           {.type = delay, .delay = DelaySpec{}},
                           {.type = dense, .size = 20},
                           {.type = average, .size = 10}};
  config.data.path = folder / "events";
  config.data.train.source = "lists/train.txt";
  config.data.test.samples = {{"a.bs2", 0}, {"b.bs1", -1, "c.bs1"}};
  config.data.validation_fraction = 0.2;
  config.training = {3,
                     5,
                     std::numeric_limits<std::uint64_t>::max(),
                     false,
                     Precision::fp32,
                     GradientKernel::exact,
                     {.type = LossType::prob_spikes, .start_ms = 1, .stop_ms = 2, .window_ms = 5},
                     {OptimizerType::adamw, 1e-3, 0.1, 0.2, 0.3, 0, 0.5, true, 0.6},
                     {.type = ScheduleType::cosine, .final_learning_rate = 0.9},
                     25,
                     true,
                     0,
                     0.02};
  config.training.micro_batches = 3;
  config.out = folder / "a";
  return config;
}

TEST_F(RanvierDialect, ReadsEveryKey) {
  const Config config = load(every_key);
  expect_same(config, every_key_as_code(folder()));
  EXPECT_TRUE(config.network.layers.at(1).origin.ends_with("net.yaml:7"));
}

TEST_F(RanvierDialect, DefaultsAreThoseOfTheStructs) {
  Config expected;
  expected.network.input = {.shape = {2, 8, 8}, .steps = 50};
  expected.network.layers = {{.size = 10}};
  expect_same(load(smallest_ranvier), with_defaults(expected));
  EXPECT_EQ(expected.training.initial_rate, 0.02);
  EXPECT_EQ(with_defaults(expected).training.optimizer.learning_rate, 0.01);

  expected.network.neuron = {"readout"};
  expected.training.loss.type = LossType::spike_max;
  const Config read =
      load(smallest_ranvier, {"neuron.model=readout", "training.loss.type=spike_max"});
  expect_same(read, with_defaults(expected));
  EXPECT_EQ(to_yaml(read), to_yaml(expected));
  EXPECT_EQ(read.training.optimizer.learning_rate, 0.001);
  EXPECT_EQ(read.training.loss.confidence, Confidence::softmax);
}

TEST_F(RanvierDialect, ANumberIsAlongTheWidthAloneInOneDimension) {
  const Config config =
      load(smallest_ranvier,
           {"input.shape=[2, 64]",
            "layers.0={type: conv, channels: 4, kernel: 5, stride: 2, padding: 3, dilation: 4}"});
  const LayerSpec& conv = config.network.layers.at(0);
  EXPECT_TRUE(config.network.input.shape == (Shape{2, 1, 64}));
  EXPECT_TRUE(conv.kernel == (Extent{1, 5}));
  EXPECT_TRUE(conv.stride == (Extent{1, 2}));
  EXPECT_TRUE(conv.padding == (Extent{0, 3}));
  EXPECT_TRUE(conv.dilation == (Extent{1, 4}));
  EXPECT_TRUE(load(smallest_ranvier, {"input.shape=7"}).network.input.shape == (Shape{7, 1, 1}));
}

TEST_F(RanvierDialect, TakesEveryFieldOfEveryNeuronModel) {
  for (const NeuronModel& model : neuron_models()) {
    Config config = load(smallest_ranvier);
    config.network.neuron = {std::string(model.name)};
    for (const NeuronField& field : model.fields) {
      const bool under_threshold = field.key == "v_reset";
      config.network.neuron.values.emplace(field.key,
                                           under_threshold ? field.lowest : field.highest);
      if (!field.upper_fallback) continue;
      config.network.neuron.values.at(std::string(field.key)) = field.lowest;
      config.network.neuron.upper_values.emplace(field.key, field.highest);
    }
    for (const NeuronOption& option : model.options) {
      if (option.key.starts_with("learn"))
        config.network.neuron.options.emplace(option.key, "true");
    }
    expect_same(load(to_yaml(config)), config);
  }
}

TEST_F(RanvierDialect, ReadsGraphsCellsAndTheirTraining) {
  const Config config = load(R"(
input: {shape: [2, 2, 2], steps: 50}
neuron: {model: cuba, voltage_decay: [0.01, 0.2], learn_decays: yes, surrogate: Box}
weight_bits: 4
layers:
  - {type: input, name: a, weight: 2, bias: 0.1, norm: mean}
  - {type: recurrent, size: 8, recurrent_weight_scale: 0.5, synaptic_delay: {max_ms: 9}, weight_bits: 1}
  - {type: sum, from: [a, recurrent2]}
  - {type: kwta, size: 6, winners: 2, self_excitation: 0.25, neuron: {voltage_decay: 0.5}}
  - {type: decimate, factor: 2}
  - {type: dense, size: 3, synaptic_delay: true, neuron: {model: readout}}
training:
  initial_rate: 0.05
  rate_penalty: {weight: 3, target: 0.01}
  augment: {shift: 1, flip_x: 0.5, flip_y: 0.25, rotate_degrees: 9, scale: 0.1, jitter_ms: 2, stretch: 0.2, drop: 0.3, crop: true}
  loss: {type: cross_entropy, over_time: maximum, logit_scale: 2, reduction: mean}
)");
  expect_round_trip(config);
  const std::vector<LayerSpec>& layers = config.network.layers;
  EXPECT_EQ(config.network.neuron.upper_values.at("voltage_decay"), 0.2);
  EXPECT_EQ(config.network.neuron.options.at("surrogate"), "box");
  EXPECT_EQ(layers[1].synaptic_delay->max_ms, 9);
  EXPECT_EQ(layers[2].from, (std::vector<std::string>{"a", "recurrent2"}));
  EXPECT_TRUE(layers[3].neuron->upper_values.empty());
  EXPECT_EQ(layers[3].neuron->options.at("learn_decays"), "true");
  EXPECT_TRUE(config.training.augment == (AugmentSpec{1, 0.5, 0.25, 9, 0.1, 2, 0.2, 0.3, true}));
  EXPECT_EQ(decoding_of(config.training.loss), Decoding::maximum);
}

TEST_F(RanvierDialect, ReadsTheKeysOfEachType) {
  using enum LossType;
  for (const auto& [set, loss] : std::initializer_list<std::pair<const char*, LossSpec>>{
           {"training.loss={true_count: 3, false_count: 4}", {.true_count = 3, .false_count = 4}},
           {"training.loss={type: spike_rate, true_rate: 0.5, false_rate: 0.1, moving_window_ms: "
            "3}",
            {.type = spike_rate, .true_rate = 0.5, .false_rate = 0.1, .moving_window_ms = 3}},
           {"training.loss={type: spike_max, confidence: softmax, logit_scale: 2}",
            {.type = spike_max, .confidence = Confidence::softmax, .logit_scale = 2}},
           {"training.loss={type: van_rossum, tau_ms: 4, length_ms: 5, order: 6}",
            {.type = van_rossum, .tau_ms = 4, .length_ms = 5, .order = 6}},
           {"training.loss={type: first_spike, true_ms: 7, false_ms: 8}",
            {.type = first_spike, .true_ms = 7, .false_ms = 8}}}) {
    Config expected = load(smallest_ranvier);
    expected.training.loss = loss;
    expected.training.optimizer = {
        .type = OptimizerType::sgd, .learning_rate = 0.01, .momentum = 0.4};
    expected.training.schedule = {ScheduleType::step, 7, 0.8};
    expect_same(load(smallest_ranvier, {set, "training.optimizer={type: sgd, momentum: 0.4}",
                                        "training.schedule={every_epochs: 7, factor: 0.8}"}),
                expected);
    expect_round_trip(expected);
  }
}

TEST_F(RanvierDialect, AmsgradIsShortForAdamWithAmsgrad) {
  expect_same(load(smallest_ranvier, {"training.optimizer.type=AMSGrad"}),
              load(smallest_ranvier, {"training.optimizer={type: adam, amsgrad: true}"}));
}

TEST_F(RanvierDialect, FindsTheDataFolder) {
  EXPECT_EQ(load(smallest_ranvier, {"data.train=a.txt"}).data.path, folder());
  const Config moved = load(every_key, {}, "some/data/");
  EXPECT_EQ(moved.data.path, fs::weakly_canonical(fs::current_path() / "some/data"));
  EXPECT_EQ(moved.data.train.source, "lists/train.txt");
}

TEST_F(RanvierDialect, ReadsFilesAsEditorsSaveThem) {
  const std::string clean = std::string(smallest_ranvier) + "out: caf\xC3\xA9\n";
  std::string crlf;
  std::string cr;
  std::string utf16_le = "\xFF\xFE";
  std::string utf16_be = "\xFE\xFF";
  for (const char c : std::string(smallest_ranvier) + "out: caf\xE9\n") {
    utf16_le += {c, '\0'};
    utf16_be += {'\0', c};
  }
  for (const char c : clean) {
    crlf += c == '\n' ? "\r\n" : std::string(1, c);
    cr += c == '\n' ? '\r' : c;
  }
  for (const std::string& text : {crlf, cr, utf16_le, utf16_be, "\xEF\xBB\xBF" + clean,
                                  "---\n" + clean + "...\n", clean + "---\n"}) {
    expect_same(load(text), load(clean));
  }
  expect_same(load(smallest_ranvier, {"layers.0.type=DENSE", "neuron.model=SRM", "input.steps=+5e1",
                                      "training.loss.type=NumSpikes", "training.shuffle=Yes"}),
              load(smallest_ranvier));
}

TEST_F(Overrides, IndexListsAndCreateMaps) {
  const Config config = load(
      every_key, {"layers.0.channels=8", "layers[9].size=30", "layers[9].neuron.threshold=2",
                  "training.epochs=1", "training.epochs = 9", "data.test=null", "input.steps=40"});
  EXPECT_EQ(config.network.layers.at(0).size, 8);
  EXPECT_EQ(config.network.layers.at(9).size, 30);
  EXPECT_EQ(config.network.layers.at(9).neuron.value_or(NeuronSpec{}).values.at("threshold"), 2);
  EXPECT_EQ(config.training.epochs, 9);
  EXPECT_TRUE(config.data.test.samples.empty());
  EXPECT_EQ(config.network.input.steps, 40);
  EXPECT_EQ(load(smallest_ranvier, {"input.duration_ms=20"}).network.input.steps, 20);
}

TEST_F(Overrides, ReplaceAMapWhole) {
  EXPECT_TRUE(load(every_key, {"neuron={model: loihi}"}).network.neuron == complete({"loihi"}));
}

TEST_F(Overrides, NullRemovesAKey) {
  const Config config = load(smallest_ranvier, {"layers.0.type=flatten", "layers.0.size=null"});
  EXPECT_EQ(config.network.layers.at(0).type, LayerType::flatten);
}

TEST_F(Overrides, ChangeOneUseOfAnAlias) {
  const Config config = load(
      "input: {shape: 4, steps: 5}\n"
      "layers: [&a {type: dense, size: 1}, *a, *a, {<<: *a, size: 4}]\n",
      {"layers.1.size=2", "layers.0.size=3"});
  std::vector<int> sizes;
  sizes.reserve(config.network.layers.size());
  for (const LayerSpec& layer : config.network.layers) sizes.push_back(layer.size);
  EXPECT_EQ(sizes, (std::vector{3, 2, 1, 4}));
}

TEST_F(RoundTrip, KeepsEveryKey) {
  expect_round_trip(every_key_as_code(folder()));
  expect_round_trip(load(smallest_ranvier));
  expect_round_trip(
      load(smallest_ranvier, {"data.generate={type: random, train_samples: 1, test_samples: 0, "
                              "density: 0.5, seed: 9007199254740993}"}));
}

TEST_F(RoundTrip, KeepsEveryBitOfADouble) {
  Config config = load(smallest_ranvier);
  for (const double value :
       {0.1 + 0.2, 1.0 / 3, 1e-8, 1e22, 123456789.123456789, std::numeric_limits<double>::min()}) {
    config.training.optimizer.learning_rate = value;
    config.network.layers[0].delay = DelaySpec{false, 1, {value, value}};
    expect_round_trip(config);
  }
}

TEST_F(RoundTrip, KeepsOddCharacters) {
  std::string every_byte;
  for (int code = 1; code < 256; ++code) every_byte += static_cast<char>(code);
  Config config = load(smallest_ranvier);
  for (const std::string& text : std::vector<std::string>{
           "null", "~", "true", "1e3", " a: b #c ", "C:\\x\"y'", "a\n\nb", "*a", every_byte}) {
    config.network.layers[0].name = text;
    config.data.path = config.out = "/" + text;
    config.data.train = {text, {{text, 1, text}}};
    expect_round_trip(config);
  }
}

TEST_F(RoundTrip, MakesFoldersAbsoluteAndWritesDefaultsOut) {
  Config config = load(smallest_ranvier);
  config.network.neuron = {"loihi"};
  config.data.path = "events";
  const std::string text = to_yaml(config);
  EXPECT_TRUE(has(text, "voltage_decay: 128"));
  const Config stored = parse_config(text, "last.h5");
  EXPECT_EQ(stored.data.path, fs::current_path() / "events");
  EXPECT_TRUE(stored.network.layers.at(0).origin.starts_with("last.h5:"));
}

TEST_F(Differences, NameEachKeyWithBothValues) {
  const Config first = load(every_key);
  const Config second =
      load(every_key, {"layers.9.size=30", "layers.0.delay=null", "input.flip_x=true",
                       "data.test.1.target=d.bs1", "training.augment.drop=0.5"});
  EXPECT_EQ(differences(first, second),
            (std::vector<Difference>{{"input.flip_x", "false", "true"},
                                     {"layers[0].delay.learn", "true", ""},
                                     {"layers[0].delay.max_ms", "62", ""},
                                     {"layers[9].size", "20", "30"},
                                     {"data.test[1].target", "\"c.bs1\"", "\"d.bs1\""},
                                     {"training.augment.drop", "0", "0.5"}}));
  EXPECT_EQ(differences(second, first).back(), (Difference{"layers[0].delay.max_ms", "", "62"}));
}

TEST_F(Differences, LeaveOutWhatDoesNotChangeTheRun) {
  Config built;
  built.network = {{.shape = {2, 8, 8}, .steps = 50}, {}, {{.size = 10}}};
  built.training.optimizer.momentum = 0.9;
  EXPECT_TRUE(differences(built, load(smallest_ranvier)).empty());
}

}  // namespace
}  // namespace snn::test::ranvier_test
