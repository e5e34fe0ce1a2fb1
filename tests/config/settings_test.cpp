// A setting takes effect or is refused.
#include "io/settings/checks.hpp"
#include "io/yaml/parse.hpp"
#include "tests/config/support.hpp"

namespace snn::test::settings_test {
namespace {

using Settings = ConfigTest;

std::string ranvier(std::string_view more) { return std::string(smallest_ranvier).append(more); }
std::string slayer(std::string_view more) { return std::string(smallest_slayer).append(more); }

struct Case {
  const char* given;
  const char* message;
};

TEST_F(Settings, WithoutEffectAreRefusedWithTheirPlace) {
  EXPECT_EQ(error(ranvier("training: {optimizer: {momentum: 0.9}}")),
            "net.yaml:3:34: training.optimizer.momentum: this has no effect: the type is adam, and "
            "momentum is for sgd\n  Remove it, or set training.optimizer.type to sgd.");
  for (const auto& [line, key] : std::initializer_list<Case>{
           {"training: {optimizer: {type: sgd, beta1: 0.9}}", "optimizer.beta1"},
           {"training: {optimizer: {type: sgd, amsgrad: true}}", "optimizer.amsgrad"},
           {"training: {schedule: {type: cosine, factor: 0.1}}", "schedule.factor"},
           {"training: {schedule: {factor: 0.5, final_learning_rate: 0.1}}", "final_learning_rate"},
           {"training: {schedule: {initial_learning_rate: 0.1}}", "initial_learning_rate"},
           {"training: {loss: {type: tet, mse_weight: 0, mse_target: 2}}", "loss.mse_target"},
           {"training: {loss: {true_rate: 0.3}}", "loss.true_rate"},
           {"training: {loss: {reduction: mean}}", "loss.reduction"},
           {"training: {loss: {type: first_spike, stop_ms: 9}}", "loss.stop_ms"},
           {"training: {loss: {type: spike_max, logit_scale: 9}}", "loss.logit_scale"},
           {"training: {rate_penalty: {weight: 1}}", "rate_penalty.weight"},
           {"neuron: {model: lif}\ntraining: {gradient_kernel: exact}", "gradient_kernel"},
           {"neuron: {model: lif, per_channel: true}", "neuron.per_channel"},
           {"neuron: {model: lif, learning_rate: 0.1}", "neuron.learning_rate"},
           {"neuron: {model: lif, learn_decays: on, learning_rate: 0.1}\n"
            "training: {optimizer: {learning_rate: 0}}",
            "neuron.learning_rate"},
           {"data: {generate: {}}\ntraining: {augment: {crop: true}}", "augment.crop"},
           {"data: {generate: {density: 0.1}}", "generate.density"},
           {"data: {generate: {type: random, repeats: 3}}", "generate.repeats"},
           {"data: {generate: {}, slice: true}", "data.slice"},
           {"data: {train: a, images: {max_rate: 0.5}}", "images.max_rate"},
           {"data: {train: a, images: {encoding: latency, seed: 1}}", "images.seed"},
           {"data: {train: a, slice: false, slice_stride_ms: 5}", "data.slice_stride_ms"}}) {
    EXPECT_TRUE(has(error(ranvier(line)), std::string(key) + ": this has no effect")) << line;
  }
  EXPECT_TRUE(has(error(smallest_ranvier, {"input.shape=9", "training.augment.flip_y=0.5"}),
                  "flip_y: this has no effect: the input has one row"));
  EXPECT_TRUE(has(error(ranvier("data: {generate: {}}"), {"input.flip_x=true"}),
                  "flip_x: this has no effect: it is for recordings"));
  EXPECT_TRUE(has(error(ranvier("training: {loss: {type: spike_rate, true_rate: 50}}")), "in Hz"));
}

TEST_F(Settings, ThatAskForNothingOrTakeEffectElsewhereAreAccepted) {
  load(ranvier("training: {optimizer: {momentum: 0}, loss: {type: spike_time, start_ms: 0}}"));
  const Config config =
      load(ranvier("neuron: {model: lif, per_channel: true}"),
           {"layers=[{type: dense, size: 4}, {type: dense, size: 2, neuron: {learn_decays: on}}]"});
  EXPECT_EQ(config.network.layers[1].neuron->options.at("per_channel"), "true");
  expect_same(load(to_yaml(config)), config);
}

TEST_F(Settings, NeuronsThatAlwaysLearnMayHaveARateOfTheirOwn) {
  for (const char* model : {"neuron.model=plif", "neuron.model=psn", "neuron.model=sliding_psn",
                            "neuron.model=se_adlif", "neuron.model=brf"}) {
    const Config config = load(smallest_ranvier, {model, "neuron.learning_rate=0.5"});
    EXPECT_EQ(config.network.neuron.values.at("learning_rate"), 0.5) << model;
  }
  EXPECT_TRUE(
      has(error(smallest_ranvier, {"neuron={model: sj_lif, learning_rate: 0.5}"}), "no effect"));
}

TEST_F(Settings, NoResetVoltageMeansASoftResetAsInSpikingJelly) {
  const Config config = load(smallest_ranvier, {"neuron={model: sj_if, v_reset: null}"});
  EXPECT_EQ(config.network.neuron.options.at("reset"), "soft");
}

TEST_F(Settings, FlipsThatChangeNothingAreRefusedUnlessStored) {
  EXPECT_TRUE(has(error(smallest_ranvier, {"input.shape=[2, 9]", "input.flip_y=true"}),
                  "input.flip_y: this has no effect: the input has one row"));
  for (const char* cause : {"input.shape=9", "input.shape=[1, 4, 4]", "input.merge_polarity=on"}) {
    EXPECT_TRUE(has(error(smallest_ranvier, {cause, "input.flip_polarity=true"}),
                    "input.flip_polarity: this has no effect"));
  }
  load(smallest_ranvier, {"input.shape=[2, 9]", "input.flip_polarity=true", "input.flip_x=true"});

  Config stored = load(smallest_ranvier, {"input.shape=9"});
  stored.network.input.preprocess = {.flip_y = true, .flip_polarity = true};
  EXPECT_EQ(idle_preprocessing(load(to_yaml(stored))).size(), 2U);
}

TEST_F(Settings, GeneratedDataMayResizeTheRecordingsOfPlayback) {
  const Config config = load(ranvier("data: {generate: {}}"),
                             {"input.downsample=8", "input.crop={width: 64, height: 64}"});
  EXPECT_TRUE(config.network.input.preprocess.downsample == (Extent{8, 8}));
  const std::vector<IdleSetting> warnings = idle_preprocessing(config);
  ASSERT_EQ(warnings.size(), 2U);
  EXPECT_EQ(warnings[1].key, "input.downsample");
}

TEST_F(Settings, OfAScheduleImplyItsType) {
  const auto type = [&](const char* set) {
    return load(smallest_ranvier, {set}).training.schedule.type;
  };
  EXPECT_EQ(type("training.schedule.every_epochs=10"), ScheduleType::step);
  EXPECT_EQ(type("training.schedule.factor=0.5"), ScheduleType::step);
  EXPECT_EQ(type("training.schedule.final_learning_rate=0"), ScheduleType::cosine);
  EXPECT_EQ(type("training.schedule={warmup_epochs: 2, initial_learning_rate: 0}"),
            ScheduleType::constant);
}

TEST_F(Settings, ClassWeightsAreAWordAListOrAMap) {
  const std::string text = ranvier("training: {loss: {type: cross_entropy}}");
  const auto read = [&](const char* set) {
    const Config config = load(text, {set});
    expect_round_trip(config);
    return config.training.loss.class_weights;
  };
  EXPECT_TRUE(read("training.loss.class_weights=Balanced") == ClassWeights{.balanced = true});
  EXPECT_TRUE((read("training.loss.class_weights=[1, 0.5]") == ClassWeights{{1, 0.5}}));
  EXPECT_TRUE((read("training.loss.class_weights={'left, up': 2, 7: 0}") ==
               ClassWeights{{0, 2}, {"7", "left, up"}}));
  EXPECT_TRUE(has(error(text, {"training.loss.class_weights=2"}), "expected balanced, a list"));
  EXPECT_TRUE(has(error(text, {"training.loss.class_weights.cat=-1"}), "0 or more"));
  EXPECT_TRUE(has(error(smallest_ranvier, {"training.loss.class_weights=balanced"}), "no effect"));
  EXPECT_EQ(to_yaml(load(text)).find("class_weights"), std::string::npos);
}

TEST_F(Settings, SpikeMaxTakesTheSoftmaxOfVoltages) {
  const std::string text = ranvier("training: {loss: {type: spike_max}}");
  EXPECT_EQ(load(text).training.loss.confidence, Confidence::probability);
  EXPECT_EQ(load(text, {"neuron.model=readout"}).training.loss.confidence, Confidence::softmax);
}

TEST_F(Settings, OfTheFormerTypeRetireWhenASetChangesIt) {
  const std::string text = ranvier("training: {optimizer: {beta1: 0.5, amsgrad: true}}");
  expect_same(load(text, {"training.optimizer.type=sgd"}),
              load(smallest_ranvier, {"training.optimizer.type=sgd"}));
  EXPECT_TRUE(has(error(text, {"training.optimizer.type=sgd", "training.optimizer.beta2=0.5"}),
                  "beta2: this has no effect"));
}

TEST_F(Settings, InAFileOfVersion1AreIgnoredAsTheyWere) {
  const std::string text = ranvier(
      "version: 1\ntraining: {optimizer: {momentum: 0.9}, schedule: {type: constant, factor: 2}}");
  const Config config = load(text);
  expect_same(config, load(smallest_ranvier));
  expect_same(parse_config(text, "last.h5"), config);
  ASSERT_EQ(config.warnings.size(), 2U);
  EXPECT_TRUE(has(config.warnings[0], "net.yaml:4: training.optimizer.momentum has no effect"));
  EXPECT_TRUE(has(error(text, {"training.optimizer.momentum=0.8"}), "has no effect"));
}

TEST_F(Settings, InStructsAreRefusedToo) {
  const auto refusal = [&](const auto& change) {
    Config config = load(smallest_ranvier);
    change(config);
    return input_error([&] { check_settings(config); });
  };
  EXPECT_TRUE(has(refusal([](Config& c) { c.training.optimizer.momentum = 0.9; }),
                  "training.optimizer.momentum has no effect"));
  EXPECT_TRUE(has(refusal([](Config& c) { c.training.schedule.factor = 0.5; }),
                  "set training.schedule.type to step"));
  EXPECT_TRUE(has(refusal([](Config& c) { c.network.layers[0].probability = 0.5; }),
                  "layers.0.probability has no effect"));
  EXPECT_TRUE(has(refusal([](Config& c) { c.network.layers[0].padding = {1, 1}; }),
                  "layers.0.padding has no effect: the type is dense, and padding is for conv"));
  EXPECT_TRUE(has(refusal([](Config& c) { c.network.layers[0].synaptic_delay = {{.max_ms = 0}}; }),
                  "layers.0.synaptic_delay.max_ms: expected a finite number above 0, found 0"));
  EXPECT_TRUE(has(refusal([](Config& c) { c.data.test_fraction = 1; }), "data.test_fraction"));
  EXPECT_TRUE(has(refusal([](Config& c) { c.training.micro_batches = 0; }), "micro_batches"));
  EXPECT_TRUE(has(refusal([](Config& c) { c.network.input.steps = 2'000'000'000; }),
                  "at most 100000000 steps"));
}

TEST_F(Settings, AnyLayerBuiltInCodeMayHaveASizeAShapeAndANeuron) {
  Config config = load(smallest_ranvier, {"layers.0={type: flatten}"});
  LayerSpec& layer = config.network.layers[0];
  layer.size = 128;
  layer.kernel = {2, 2};
  layer.shape = {128};
  layer.neuron = config.network.neuron;
  EXPECT_NO_THROW(check_settings(config));
}

TEST_F(Settings, AbsurdSizesAreRefusedAtAStatedLimit) {
  for (const auto& [set, limit] : std::initializer_list<Case>{
           {"input.steps=2000000000", "100000000"},
           {"training.batch=100000000", "1048576"},
           {"layers.0.delay={max_ms: 1e9}", "1048576 steps"},
           {"layers.0={type: filter_bank, filters: 1, length_ms: 1e9}", "1048576 steps"},
           {"data.generate={train_samples: 1000000000}", "10000000 samples"},
           {"data.generate={type: random, density: 1, train_samples: 9000000}", "32 GiB"}}) {
    const std::string message = error(smallest_ranvier, {set});
    EXPECT_TRUE(message.starts_with(std::string("--set ") + set)) << message;
    EXPECT_TRUE(has(message, limit));
  }
  std::string deep = "layers=[{type: flatten}";
  for (int i = 0; i < 4096; ++i) deep += ", {type: flatten}";
  EXPECT_TRUE(has(error(smallest_ranvier, {(deep + "]").c_str()}), "at most 4096 layers"));
}

TEST_F(Settings, ThatSlayerDoesNotKnowAreListedOnce) {
  const Config config = load(R"(
simulation: {Ts: 1, tSample: 50, nClasses: 10}
neuron: {type: SRMALPHA, vThMant: 80, tauSR: 3}
layer: [{dim: 8x8x2, name: eye}, {dim: 10, stride: none}]
input: [2, 8, 8]
training: {optimizer: ADAM, epochs: 7, device: {gpu: 0}, error: {tgtSpikeRate: {true: 1}}}
)",
                             {"training.optimizer.learning_rate=0.5"});
  expect_same(config,
              load(smallest_slayer, {"training.epochs=7", "training.optimizer.learning_rate=0.5"}));
  ASSERT_EQ(config.warnings.size(), 1U);
  for (const char* key :
       {"simulation.nClasses", "neuron.vThMant", "neuron.tauSR (did you mean tauSr?)",
        "layer[0].name", "layer[1].stride", "input,", "training.optimizer", "training.device",
        "training.error.tgtSpikeRate"}) {
    EXPECT_TRUE(has(config.warnings[0], key));
  }
  EXPECT_TRUE(load(slayer("training: {error: {probSlidingWin: 20}}")).warnings.empty());
}

TEST_F(Settings, ASetIsStrictInSlayersDialect) {
  const std::string text = slayer("testing: {tSample: 9}\ntraining: {lr: 1}");
  EXPECT_TRUE(has(error(text, {"training.lr=2"}), "unknown key \"lr\""));
  EXPECT_TRUE(has(error(text, {"testing.tSample=2"}), "unknown key \"testing\""));
  EXPECT_TRUE(has(error(text, {"training.error.probSlidingWin=5"}), "has no effect"));
  EXPECT_TRUE(has(error(text, {"layer.1.maxDelay=5"}), "has no effect"));
  EXPECT_TRUE(has(error(slayer("training: {error: {probSlidingWin: 2,5}}")), "decimal point"));
}

}  // namespace
}  // namespace snn::test::settings_test
