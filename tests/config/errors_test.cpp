// What a faulty config is told.
#include <string>

#include "tests/config/support.hpp"

namespace snn::test::errors_test {
namespace {

using ConfigErrors = ConfigTest;

std::string ranvier(std::string_view more) { return std::string(smallest_ranvier).append(more); }

struct Case {
  const char* given;
  const char* message;
};

TEST_F(ConfigErrors, AnUnknownKeyHasItsPlaceASuggestionAndTheValidKeys) {
  EXPECT_EQ(error("input: {shape: 4, steps: 5}\n"
                  "layers:\n"
                  "  - type: average\n"
                  "    sise: 2\n"),
            "net.yaml:4:5: layers[0]: unknown key \"sise\" for type \"average\"\n"
            "  Did you mean \"size\"? Valid keys: size, type, name, from, delay, frozen.");
}

TEST_F(ConfigErrors, InRanviersDialect) {
  for (const auto& [line, message] : std::initializer_list<Case>{
           {"neuron: {treshold: 1}", "Did you mean \"threshold\"?"},
           {"neuron: {THRESHOLD: 1}", "Did you mean \"threshold\"?"},
           {"neuron: {tauSr: 1}", "Did you mean \"tau_psp_ms\"?"},
           {"neuron: {type: srm}", "Did you mean \"model\"?"},
           {"neuron: {banana: 1}", "\"banana\"\n  Valid keys: model, threshold"},
           {"neuron: {model: SRMALPHA}", "Did you mean \"srm\"? Valid values: srm, loihi"},
           {"neuron: {model: loihi, threshold: 1.5}", "3:35: neuron.threshold: expected a whole"},
           {"neuron: {voltage_decay: 1}", "Is \"model: loihi\" missing?"},
           {"neuron: {model: srm\xC2\xA0}", "outside ASCII"},
           {"out:\xC2\xA0x\ntraining: {}", "3:5: this is a no-break space"},
           {"```\ntraining: {}", "Markdown code fence"},
           {"neuron: loihi", "expected a map such as {model: loihi}"},
           {"neuron: {threshold: 1,5}", "decimal point"},
           {"neuron:\n  threshold: 1,5", "decimal point"},
           {"neuron: {threshold:1}", "a colon and a space"},
           {"neuron:\n\tthreshold: 1", "net.yaml:4:1: the line is indented with a tab"},
           {"neuron: {threshold: 1", "invalid YAML"},
           {"training: {epochs: 10.000}", "thousands"},
           {"training: {optimizer: {lr: 1}}", "Did you mean \"learning_rate\"?"},
           {"training: {batch_size: 1}", "Did you mean \"batch\"?"},
           {"training: {seed: 1, seed: 2}",
            "3:21: duplicate key \"seed\"\n  It is also at net.yaml:3:12"},
           {"version: 3\nnovelty: 1", "has version 3, but this Ranvier reads up to version 2"},
           {"---\nout: a", "a second YAML document"},
           {"out: &a [*a]", "contains it"},
           {"data: {generate: {}, train: a}", R"("generate" and "train" are both given)"},
           {"data: {validation: a, validation_fraction: 0.1}", "both given"}}) {
    EXPECT_TRUE(has(error(ranvier(line)), message)) << line;
  }
}

TEST_F(ConfigErrors, CausedBySetNameTheSet) {
  for (const auto& [set, message] : std::initializer_list<Case>{
           {"training.epoch=3", "Did you mean \"epochs\"?"},
           {"trainig.epochs=3", "Did you mean \"training\"?"},
           {"data.tset=null", "Did you mean \"test\"?"},
           {"simulation.Ts=1", "unknown key \"simulation\""},
           {"training.epochs", "expected key.path=value"},
           {"training..epochs=3", "expected key.path=value"},
           {"layers[0.size=3", "expected key.path=value"},
           {"training.epochs=", "the value is missing"},
           {"training={epochs: 3", "invalid YAML"},
           {"layers.1.size=3", "layers has no item \"1\""},
           {"input.steps.x=3", "input.steps is the single value \"50\""},
           {"layers.0.type=pool",
            "unknown key \"size\" for type \"pool\"\n  The key is at net.yaml:2"},
           {"layers.0.kernel=3", R"(unknown key "kernel" for type "dense")"},
           {"layers.0.size=0", "layers[0].size: expected a whole number from 1"},
           {"layers.0.size=4294967297", "expected a whole number from 1"},
           {"layers.0.name=a/b", "letters, digits"},
           {"layers.0.delay=-1", "a time in ms"},
           {"layers.0.weight_scale=nan", "a finite number"},
           {"layers.0.weight_scale=.inf", "a finite number"},
           {"layers=[]", "expected a list of layers"},
           {"layers.0={tpye: dense}", "Did you mean \"type\"?"},
           {"layers.0={type: conv, channels: 1}", "layers[0].kernel: missing"},
           {"layers.0={type: pool, kernel: [1, 2, 3]}", "[height, width], found a list of 3"},
           {"layers.0={type: kwta, size: 3, winners: 4}", "a whole number from 1 to 3"},
           {"layers.0={type: delay, delay: false}", "cannot be without its delay"},
           {"layers.0.synaptic_delay=3", "true, false or a map"},
           {"input.crop={width: 4}", "input.crop.height: missing"},
           {"training.rate_penalty.target=0.1", "rate_penalty.weight: missing"},
           {"layers.0={type: dropout, probability: 1}", "less than 1"},
           {"layers=[{type: psp, name: psp2}, {type: psp}]", "both named \"psp2\""},
           {"input.shape=[65536, 65536, 65536]", "more than 1073741824 neurons"},
           {"input.shape=34x34x2", "[channels, height, width]"},
           {"input.duration_ms=0.5", "0.5 steps"},
           {"input.dt_ms=0", "input.dt_ms: expected"},
           {"input={shape: 1, steps: 1, duration_ms: 1}", "Keep one"},
           {"training.seed=-1", "from 0 to 2^64 - 1"},
           {"training.shuffle=maybe", "true or false"},
           {"training.loss={start_ms: 5, stop_ms: 5}", "is empty"},
           {"training.optimizer={type: amsgrad, amsgrad: false}", "contradicts"}}) {
    const std::string text = error(smallest_ranvier, {set});
    EXPECT_TRUE(text.starts_with(std::string("--set ") + set + ": ")) << text;
    EXPECT_TRUE(has(text, message));
  }
}

TEST_F(ConfigErrors, InSlayersDialect) {
  for (const auto& [set, message] : std::initializer_list<Case>{
           {"layer=null", "--set 'layer=[{dim: 34x34x2}, {dim: 512}, {dim: 10}]'"},
           {"layers=[]", "Did you mean \"layer\"?"},
           {"layer=[{dim: 4}]", "the input and at least one layer"},
           {"layer.0.dim=16c5", "N, WxH or WxHxC"},
           {"layer.0.dim=99999x99999x9", "more than 1073741824 neurons"},
           {"layer.1.dim=16k5", "16c5 (convolution)"},
           {"layer.1.dim=99999999999", "sizes from 1"},
           {"layer.1.stride=2", "unknown key \"stride\""},
           {"training.error.tgtSpikeRate=1", "Did you mean \"tgtSpikeCount\"?"},
           {"layer.1.wscale=2", "Did you mean \"wScale\"?"},
           {"neuron.threshold=2", "Did you mean \"theta\"?"},
           {"simulation.Ts=100", "--set simulation.Ts=100: simulation.Ts: a sample of 50 ms"},
           {"training.loss.type=spike_time", "Did you mean \"error\"?"}}) {
    EXPECT_TRUE(has(error(smallest_slayer, {set}), message)) << set;
  }
  EXPECT_TRUE(has(error("Simulation: {Ts: 1}"), "Did you mean \"simulation\"?"));
}

TEST_F(ConfigErrors, GeneratedDataHasNoFolder) {
  EXPECT_TRUE(has(error(ranvier("data: {generate: {}}"), {}, "x"), "generates its data"));
}

TEST_F(ConfigErrors, WhatIsNoConfigAtAll) {
  EXPECT_TRUE(has(error("# nothing\n"), "the config is empty"));
  EXPECT_TRUE(has(error("1\t5\n2\t0\n"), "expected a config"));
  EXPECT_TRUE(has(error(","), "invalid YAML"));
  EXPECT_TRUE(has(error(std::string("\x89HDF\r\n\x1a\n\0\0", 10)), "not text"));
  EXPECT_TRUE(has(input_error([&] { load_config(folder()); }), "this is a folder"));
  EXPECT_TRUE(has(input_error([&] { load_config(folder() / "no.yaml"); }), "no.yaml: cannot open"));
}

TEST_F(ConfigErrors, SizeNestingAndAliasesAreLimited) {
  EXPECT_TRUE(has(error(std::string(3 << 20, '#')), "at most 2 MiB"));
  EXPECT_TRUE(has(error(std::string(10000, '[')), "nested more than 32 deep"));
  std::string doubling = "- &0 [x]\n";
  for (int i = 0; i < 40; ++i) {
    const std::string last = std::to_string(i);
    doubling.append("- &").append(std::to_string(i + 1));
    doubling.append(" [*").append(last).append(", *").append(last).append("]\n");
  }
  EXPECT_TRUE(has(error(doubling), "with any aliases expanded"));
}

}  // namespace
}  // namespace snn::test::errors_test
