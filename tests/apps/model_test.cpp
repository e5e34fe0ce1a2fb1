// snn-model, and training on from what it writes.
#include <array>

#include "tests/apps/process.hpp"

namespace snn::test::model_test {
namespace {

using testing::HasSubstr;
using testing::Not;

class ModelCommand : public ProgramTest {
 protected:
  /// Trains run/best.h5 on generated digits.
  void prepare(const std::string& neuron, const std::string& hidden = "",
               const std::string& last = "") {
    scratch.write("digits.yaml", data + "neuron: " + neuron +
                                     "\nlayers:\n  - {type: dense, name: hidden, size: 24" +
                                     hidden + "}\n  - {type: dense, name: out, size: 10" + last +
                                     "}\n");
    ASSERT_THAT(run("snn-train", {"digits.yaml", "--out", "run", "--overwrite", "--device", "cpu"}),
                exits(0));
  }
  Outcome save(const std::string& out, Arguments more = {}) {
    more.insert(more.begin(), {"export", "run/best.h5", out, "--overwrite", "--json"});
    return run("snn-model", more);
  }
  Json exported(const std::string& out, const Arguments& more = {}) {
    const Outcome outcome = save(out, more);
    EXPECT_THAT(outcome, exits(0));
    Json result = outcome.json().at(0);
    for (const Json& layer : result["layers"]) EXPECT_GT(layer["spikes"], 0) << layer;
    return result;
  }

  std::string data = R"(
input: {shape: [2, 16, 16], steps: 50, dt_ms: 1}
data: {generate: {type: moving_digits, train_samples: 60, test_samples: 20}}
training: {epochs: 2, batch: 10, initial_rate: 0.1, loss: {type: spike_rate}}
)";
};

TEST_F(ModelCommand, IntegerModelsAgreeExactlyWhateverTheirTiming) {
  const std::vector<std::array<std::string, 3>> cases{
      {"{model: loihi}", ", delay: {initial_ms: 3}", ""},
      {"{model: cuba}", ", norm: mean", ", norm: mean"},
      {"{model: cuba, delay_shift: false, voltage_bias: [0, 0.1]}", "", ""},
      {"{model: cuba, scale: 256}", "", ", neuron: {model: affine, scale: 256}"}};
  for (const auto& [neuron, hidden, last] : cases) {
    prepare(neuron, hidden, last);
    EXPECT_EQ(exported("out.net")["exact"], true) << neuron;
    EXPECT_EQ(exported("out.net", {"--target", "netx"})["exact"], true) << neuron;
  }
}

TEST_F(ModelCommand, AnIntegerModelThatNirChangesIsNotWritten) {
  prepare("{model: cuba, threshold: 0.2, scale: 16}");
  scratch.write("out.nir", "older");
  EXPECT_THAT(save("out.nir"), exits(2, "--inexact"));
  EXPECT_EQ(read_file(at("out.nir")), "older");
  for (const auto& entry : std::filesystem::directory_iterator(scratch.path()))
    EXPECT_THAT(entry.path().string(), Not(HasSubstr("unchecked")));
  const Json kept = exported("out.nir", {"--inexact"});
  EXPECT_EQ(kept["exact"], false);
  EXPECT_GT(kept["agreement"], 0.5);
}

TEST_F(ModelCommand, SaysWhatAForwardEulerReaderWouldMakeOfAFile) {
  prepare("{model: lif, tau_voltage_ms: 3}");
  const Json named = exported("out.nir", {"--integrator", "exponential"});
  EXPECT_EQ(named["exact"], true);
  EXPECT_LT(named["euler_agreement"], 1);
  EXPECT_FALSE(exported("out.nir").contains("euler_agreement"));
}

TEST_F(ModelCommand, FlagsAboutTheOutputLeaveTheInputAsItIs) {
  prepare("{model: lif, tau_voltage_ms: 3}");
  exported("first.nir", {"--integrator", "exponential"});
  const auto again = [&](Arguments flags) {
    flags.insert(flags.begin(), {"export", "first.nir", "second.nir", "--overwrite"});
    return run("snn-model", flags);
  };
  const auto counts = [&](const std::string& model) {
    return run("snn-sim", {model, "digits.yaml", "--json"}).json().at(0)["counts"];
  };
  for (const Arguments& flags : {Arguments{"--integrator", "euler"}, {"--write-dt", "0.0001"}}) {
    ASSERT_THAT(again(flags), exits(0));
    EXPECT_EQ(counts("second.nir"), counts("run/best.h5"));
  }
  EXPECT_THAT(again({"--nir-unit", "ms"}), exits(2, "Leave out --nir-unit"));
  EXPECT_THAT(again({"--reset", "subtract"}), exits(2, "--read-reset subtract"));
  ASSERT_THAT(again({"--read-reset", "subtract", "--reset", "subtract"}), exits(0));
  EXPECT_NE(counts("second.nir"), counts("run/best.h5"));
  EXPECT_THAT(run("snn-sim", {"run/best.h5", "test:0", "--reset", "subtract"}),
              exits(2, "not a NIR graph"));
}

TEST_F(ModelCommand, QuantizingReportsTheAccuracyThatTheFilesHave) {
  prepare("{model: cuba_lif}", ", bias: true");
  EXPECT_THAT(save("out.net"), exits(2, "--quantize"));
  const Json result = exported("out.net", {"--quantize"});
  EXPECT_EQ(result["exact"], true);
  for (const auto& [key, file] :
       {std::pair{"accuracy_before", "run/best.h5"}, {"accuracy_after", "out.net"}})
    EXPECT_EQ(result[key],
              run("snn-sim", {file, "digits.yaml", "--json"}).json().back()["accuracy"])
        << key;
}

TEST_F(ModelCommand, AnImportedNetworkGoesOnLearning) {
  for (const auto& [neuron, file] :
       {std::pair{"{model: lif}", "out.nir"}, {"{model: cuba}", "out.net"}}) {
    prepare(neuron);
    exported(file);
    scratch.write("more.yaml", data);
    const Outcome outcome =
        run("snn-train", {"more.yaml", "--start-from", file, "--out", "more", "--overwrite",
                          "--epochs", "8", "--set", "layers.0.frozen=true", "--json"});
    ASSERT_THAT(outcome, exits(0, "hidden/weight, out/weight"));
    EXPECT_LT(outcome.json().back()["train_loss"], outcome.json().front()["train_loss"]);
    EXPECT_FALSE(outcome.json().back()["gradient_norms"].contains("hidden"));
    EXPECT_THAT(run("snn-train", {"more/config.yaml", "--resume", "--epochs", "9"}), exits(0));
  }
}

TEST_F(ModelCommand, ATargetIsCheckedBeforeTraining) {
  const Outcome outcome =
      train({"--set", "target=slayer", "--set", "layers.0.delay={max_ms: 80}", "--out", "run"});
  EXPECT_THAT(outcome, exits(2, "layer \"hidden\": a delay of 80 steps"));
  EXPECT_THAT(outcome.err, HasSubstr("layer \"output\": neurons of model srm"));
  EXPECT_FALSE(std::filesystem::exists(at("run")));
  EXPECT_THAT(train({"--set", "target=netx", "--set", "neuron.model=loihi", "--dry-run"}),
              exits(0));
  EXPECT_THAT(train({"--set", "target=netx", "--set", "neuron.model=lif", "--dry-run"}),
              exits(0, "will need --quantize"));
  EXPECT_THAT(train({"--set", "target=nir", "--set", "neuron.model=cuba", "--dry-run"}),
              exits(0, "will need --inexact"));
  EXPECT_THAT(
      train({"--set", "target=netx", "--set",
             "neuron={model: cuba, learn_threshold: true, per_channel: true}", "--dry-run"}),
      exits(2, "thresholds that differ"));
}

TEST_F(ModelCommand, InfoListsLayersAndObstacles) {
  prepare("{model: lif}");
  const Json info = run("snn-model", {"info", "run/best.h5", "--json"}).json().at(0);
  EXPECT_EQ(info["parameters"], 512 * 24 + 240);
  EXPECT_EQ(info["targets"]["nir"], Json({{"obstacles", Json::array()}, {"needs", nullptr}}));
  EXPECT_EQ(info["targets"]["netx"]["needs"], "--quantize");
  EXPECT_EQ(info["targets"]["slayer"]["obstacles"].size(), 2);
  EXPECT_THAT(run("snn-sim", {"run/best.h5", "test:0", "--dt-ms", "5"}),
              exits(2, "names its own step"));
  EXPECT_EQ(save("out.nir", {"--steps", "1"}).json().at(0)["exact"], nullptr);
  EXPECT_THAT(run("snn-model", {"export", "run/best.h5", "digits.yaml"}), exits(2, ".net or .nir"));
}

TEST_F(ModelCommand, ReadsSlayersTextWeights) {
  scratch.write("net.yaml", R"(
simulation: {Ts: 1, tSample: 10, nSample: 1}
neuron: {type: LOIHI, vThMant: 80, vDecay: 128, iDecay: 4096, refDelay: 1, wgtExp: 0, tauRho: 1, scaleRho: 1}
)");
  scratch.write("events.csv", "t,x,y,p\n2000,2,0,0\n");
  const auto convert = [&](const std::string& weights) {
    scratch.write("fc1.txt", weights);
    return run("snn-model", {"export", "net.yaml", "out.net", "--overwrite", "--set",
                             "layer=[{dim: 3}, {dim: 2}]", "--weights", "fc1.txt"});
  };
  EXPECT_THAT(convert("0\n0\n100\n-256\n"), exits(2, "4 weights, and layer \"dense1\" takes 6"));
  EXPECT_THAT(convert("0\n0\n0.37\n"), exits(2, "fc1.txt:3: found \"0.37\""));
  const Outcome outcome = convert(
      "\xEF\xBB\xBF"
      "0\r\n0\r\n1.0e+02\r\n-256\r\n254\r\n0\r\n\r\n");
  EXPECT_THAT(outcome, exits(0));
  EXPECT_THAT(outcome.err, Not(HasSubstr("never fired")));
  EXPECT_EQ(run("snn-sim", {"out.net", "events.csv", "--json"}).json().at(0)["counts"],
            Json({1, 0}));
}

}  // namespace
}  // namespace snn::test::model_test
