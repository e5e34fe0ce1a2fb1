// NIR graphs that are written here by hand, with results worked out by hand.
#include <gmock/gmock.h>

#include <limits>

#include "deploy/exchange/document.hpp"
#include "snn/exchange.hpp"
#include "tests/support/files.hpp"
#include "tests/support/play.hpp"

namespace snn::test::nir_test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::FloatEq;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using Values = std::vector<float>;

constexpr float infinity = std::numeric_limits<float>::infinity();

class NirFile : public testing::Test {
 protected:
  /// An array without a shape is a list.
  void add(const std::string& name, const std::string& type, const Parameters& arrays = {}) {
    const std::string group = "node/nodes/" + name + "/";
    document.add_text(group + "type", type);
    for (const auto& [key, array] : arrays)
      document.add(group + key,
                   array.shape.empty() ? exchange::Dims{std::ssize(array.values)} : array.shape,
                   array.values);
    names_.push_back(name);
  }
  static Array list(Values values) { return {{}, std::move(values)}; }
  void start(const Values& shape) { add("input", "Input", {{"shape", list(shape)}}); }
  void connect(const std::vector<std::string>& ends, const std::string& graph = "node") {
    document.add_texts(graph + "/edges", {std::ssize(ends) / 2, 2}, ends);
  }
  /// Adds the output, and an edge from each node to the next.
  void chain() {
    add("output", "Output");
    std::vector<std::string> ends;
    for (std::size_t i = names_.size() - 1; i > 0; --i)
      ends.insert(ends.end(), {names_[i - 1], names_[i]});
    connect(ends);
  }
  /// A Leaky neuron for each beta, as snnTorch exports them.
  void add_leaky(const Values& betas) {
    Values taus;
    Values resistances;
    for (const float beta : betas) {
      taus.push_back(beta == 1 ? infinity : 1e-4F / (1 - beta));
      resistances.push_back(taus.back() / 1e-4F);
    }
    start({static_cast<float>(betas.size())});
    add("lif", "LIF",
        {{"tau", list(taus)},
         {"r", list(resistances)},
         {"v_leak", list({0})},
         {"v_threshold", list({1})},
         {"v_reset", list({0})}});
    chain();
  }
  ImportedModel import(const ImportOptions& options) {
    exchange::Document whole = document;
    whole.add_text("node/type", "NIRGraph");
    whole.save(at("graph.nir"));
    return import_model(at("graph.nir"), options);
  }
  Model load(const ImportOptions& options = {.dt_ms = 1}) { return import(options).model; }
  [[nodiscard]] std::filesystem::path at(const std::string& name) const {
    return scratch_.path() / name;
  }
  Values output(const Values& frames) { return play(load(), frames).output(0).values; }
  std::string refusal(const ImportOptions& options = {.dt_ms = 1}) {
    return input_error([&] { load(options); });
  }

  exchange::Document document;

 private:
  ScratchDir scratch_;
  std::vector<std::string> names_;
};

TEST_F(NirFile, AnIntegratorFiresAboveItsThresholdAndNotAtIt) {
  start({1});
  add("if", "IF", {{"r", list({1000})}, {"v_threshold", list({1})}});
  chain();
  EXPECT_THAT(nonzero(play(load(), Values(20, 0.0625)).output(0)), ElementsAre(16));
}

TEST_F(NirFile, ResetsAsItIsTold) {
  start({1});
  add("if", "IF", {{"r", list({1000})}, {"v_threshold", list({1})}, {"v_reset", list({-0.5})}});
  chain();
  const auto voltages = [&](Reset reset) {
    return play(load({.dt_ms = 1, .reset = reset}), Values(3, 0.75)).voltages("if", 0).values;
  };
  EXPECT_THAT(voltages(Reset::value), ElementsAre(0.75, 1.5, 0.25));
  EXPECT_THAT(voltages(Reset::subtract), ElementsAre(0.75, 1.5, 1.25));
}

TEST_F(NirFile, TheStepTheUnitAndTheIntegratorAreOptions) {
  start({1});
  add("li", "LI", {{"tau", list({4})}, {"r", list({1})}, {"v_leak", list({2})}});
  chain();
  const auto first = [&](const ImportOptions& options) {
    return play(load(options), {6}).output(0).values[0];
  };
  EXPECT_FLOAT_EQ(first({.dt_ms = 1}), 0.002);
  EXPECT_FLOAT_EQ(first({.dt_ms = 2, .unit = NirUnit::ms}), 4);
  EXPECT_FLOAT_EQ(first({.dt_ms = 2, .unit = NirUnit::step}), 2);
  EXPECT_FLOAT_EQ(first({.dt_ms = 4, .unit = NirUnit::ms, .integration = Integration::exponential}),
                  5.0569645);
  EXPECT_THAT(refusal({}), HasSubstr("--dt-ms"));
  EXPECT_THAT(refusal({.dt_ms = 5, .unit = NirUnit::ms}),
              HasSubstr("\"li\" (LI): its tau of 4 is shorter than the step of 5"));
}

TEST_F(NirFile, SnnTorchsGraphsHaveItsResetAtAnyStepOfTheData) {
  add_leaky({0.5});
  // v = v / 2 + 0.8, less 1 after a spike.
  const Values expected{0.8, 1.2, 0.4, 1.0};
  for (const ImportOptions& options : std::vector<ImportOptions>{
           {}, {.dt_ms = 0.1}, {.dt_ms = 10}, {.dt_ms = 10, .unit = NirUnit::step}}) {
    EXPECT_THAT(play(load(options), Values(4, 0.8)).voltages("lif", 0).values,
                Pointwise(FloatNear(1e-6), expected));
  }
  EXPECT_EQ(load({.dt_ms = 10}).network.input.dt_ms, 10);
  EXPECT_THAT(import({}).notes, Contains(HasSubstr("snnTorch wrote this graph")));
  EXPECT_THAT(play(load({.reset = Reset::value}), Values(3, 0.8)).voltages("lif", 0).values,
              Pointwise(FloatNear(1e-6), Values{0.8, 1.2, 0.8}));
}

TEST_F(NirFile, EventsAreNotBinnedAtAStepThatTheGraphDoesNotKnow) {
  add_leaky({0.5});
  const Model model = load({});
  const Device cpu("cpu");
  EXPECT_THAT(input_error([&] { const Simulator events(model, cpu, {}); }), HasSubstr("--dt-ms"));
  EXPECT_THAT(input_error([&] { save_model(at("copy.h5"), model); }), HasSubstr("--dt-ms"));
  EXPECT_THAT(input_error([&] { export_model(model, at("copy.nir")); }), HasSubstr("--dt-ms"));
  EXPECT_NO_THROW(Simulator(load({.dt_ms = 10}), cpu, {}));
}

TEST_F(NirFile, SnnTorchsDecaysAreClamped) {
  add_leaky({-0.5, 0, 0.5, 1, 1.5});
  const Values voltages = play(load({}), Values(10, 0.25)).voltages("lif", 0).values;
  EXPECT_THAT(Values(voltages.begin() + 5, voltages.end()),
              Pointwise(FloatNear(1e-6), Values{0.25, 0.25, 0.375, 0.5, 0.5}));
}

TEST_F(NirFile, AnotherToolsGraphResetsAsNirDefinesAndSaysSo) {
  start({1});
  add("lif", "LIF", {{"v_leak", list({0})}, {"v_threshold", list({1})}, {"v_reset", list({0})}});
  document.add("node/nodes/lif/tau", {1}, std::vector{2e-4});
  document.add("node/nodes/lif/r", {1}, std::vector{2.0});
  chain();
  EXPECT_THAT(play(load({.dt_ms = 0.1}), Values(3, 0.8)).voltages("lif", 0).values,
              Pointwise(FloatNear(1e-6), Values{0.8, 1.2, 0.8}));
  EXPECT_THAT(import({}).notes, Contains(HasSubstr("taken to reset to v_reset")));
}

TEST_F(NirFile, SnnTorchWritesAScalarInDoublePrecision) {
  start({1});
  add("lif", "LIF", {{"v_leak", list({0})}, {"v_threshold", list({1})}});
  document.add_real("node/nodes/lif/tau", 2e-4);
  document.add_real("node/nodes/lif/r", 2);
  chain();
  EXPECT_THAT(play(load({}), Values(3, 0.8)).voltages("lif", 0).values,
              Pointwise(FloatNear(1e-6), Values{0.8, 1.2, 0.4}));
}

TEST_F(NirFile, AGraphsOwnStepMayDifferFromTheDatas) {
  start({1});
  add("li", "LI", {{"tau", list({0.004})}, {"r", list({1})}, {"v_leak", list({0})}});
  chain();
  EXPECT_THAT(play(load({.dt_ms = 10, .nir_dt = 0.001}), {8, 0}).output(0).values,
              ElementsAre(FloatEq(2), FloatEq(1.5)));
}

TEST_F(NirFile, AnInfiniteResistanceNeedsAnInfiniteTimeConstant) {
  start({1});
  add("li", "LI", {{"tau", list({0.004})}, {"r", list({infinity})}, {"v_leak", list({0})}});
  chain();
  EXPECT_THAT(refusal(), HasSubstr("its r holds NaN or infinity"));
}

TEST_F(NirFile, AxesOfBatchAndTimeAreDropped) {
  start({7, 2, 2});
  add("fc", "Linear", {{"weight", {{1, 2}, {1, 10}}}});
  add("scale", "Scale", {{"scale", {{7, 2, 1}, Values(14, 2)}}});
  chain();
  EXPECT_EQ(load().network.input.shape, Shape{2});
  EXPECT_THAT(output({1, 2}), ElementsAre(42));
}

TEST_F(NirFile, ABatchOfImagesIsOneImage) {
  start({4, 2, 1, 2});
  add("conv", "Conv2d", {{"weight", {{1, 2, 1, 1}, {1, 10}}}});
  chain();
  EXPECT_THAT(output({1, 2, 3, 4}), ElementsAre(31, 42));
}

TEST_F(NirFile, RowsThatDifferAreNoBatch) {
  start({2, 2});
  add("fc", "Linear", {{"weight", {{1, 2}, {1, 10}}}});
  add("scale", "Scale", {{"scale", {{2, 1}, {2, 3}}}});
  chain();
  EXPECT_THAT(refusal(), HasSubstr("it takes 2 values, but \"input\" sends it 4"));
}

TEST_F(NirFile, ABiasPassesThroughTheSynapticFilter) {
  start({1});
  add("fc", "Affine", {{"weight", {{1, 1}, {3}}}, {"bias", list({1})}});
  add("li", "CubaLI",
      {{"tau_syn", list({0.002})},
       {"tau_mem", list({0.004})},
       {"r", list({2})},
       {"v_leak", list({0})},
       {"w_in", list({4})}});
  chain();
  // i = 8, then 6; v = 4, then 3 + 3.
  EXPECT_THAT(output({1, 0}), ElementsAre(FloatEq(4), FloatEq(6)));
}

TEST_F(NirFile, ElementwiseNodesMayDifferForEachNeuronOfAnImage) {
  start({2, 1, 2});
  add("scale", "Scale", {{"scale", {{2, 1, 2}, {1, 2, 3, 4}}}});
  add("delay", "Delay", {{"delay", {{2, 1, 2}, {0, 0.001, 0.002, 0}}}});
  add("sum", "I", {{"r", {{2, 1, 1}, {1000, 2000}}}});
  add("step", "Threshold", {{"threshold", {{2, 1, 2}, {0.5, 1.5, 5.5, 8.5}}}});
  chain();
  const Simulator simulator = play(load(), {1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0});
  EXPECT_THAT(simulator.voltages("sum", 0).values, ElementsAre(1, 0, 0, 8, 1, 2, 0, 8, 1, 2, 6, 8));
  EXPECT_THAT(nonzero(simulator.output(0)), ElementsAre(0, 4, 5, 8, 9, 10));
}

TEST_F(NirFile, SamePaddingOfAnEvenKernelIsBehind) {
  start({1, 3});
  add("conv", "Conv1d", {{"weight", {{1, 1, 2}, {1, 10}}}, {"bias", list({0.5})}});
  document.add_text("node/nodes/conv/padding", "same");
  chain();
  EXPECT_THAT(output({1, 2, 3}), ElementsAre(21.5, 32.5, 3.5));
}

TEST_F(NirFile, PoolsDropAWindowThatHangsOverTheEdge) {
  start({2, 2, 3});
  add("pool", "AvgPool2d", {{"kernel_size", list({2, 2})}});
  add("flat", "Flatten", {{"start_dim", list({0})}});
  chain();
  EXPECT_THAT(output({1, 2, 99, 3, 4, 99, 0, 0, 99, 0, 8, 99}), ElementsAre(2.5, 2));
}

TEST_F(NirFile, EdgesAddUpAndACycleThroughANestedGraphIsOneStepLate) {
  start({1});
  add("a", "Scale", {{"scale", list({1})}});
  add("inner", "NIRGraph");
  add("inner/nodes/in", "Input");
  add("inner/nodes/half", "Scale", {{"scale", list({0.5})}});
  add("inner/nodes/out", "Output");
  add("output", "Output");
  connect({"in", "half", "half", "out"}, "node/nodes/inner");
  connect({"inner", "a", "input", "a", "a", "inner", "inner", "output", "input", "output"});
  EXPECT_THAT(output({8, 0, 2}), ElementsAre(12, 2, 4));
}

TEST_F(NirFile, TheEarliestFilesNumberTheirNodes) {
  add("0", "Linear", {{"weight", {{1, 2}, {1, 10}}}});
  add("1", "Scale", {{"scale", list({2})}});
  document.add("node/edges", {1, 2}, exchange::Dims{0, 1});
  EXPECT_THAT(output({1, 2}), ElementsAre(42));
}

TEST_F(NirFile, OneMessageNamesEveryUnsupportedNodeAndItsPlace) {
  start({1});
  add("first", "Izhikevich");
  add("inner", "NIRGraph");
  add("inner/nodes/second", "Softmax");
  add("third", "LIF", {{"tau", list({1})}});
  connect({"input", "first", "first", "nowhere"});
  EXPECT_THAT(refusal(), AllOf(HasSubstr("graph.nir"),
                               HasSubstr("node \"first\" (Izhikevich): an unknown type"),
                               HasSubstr("node \"inner.second\" (Softmax)"),
                               HasSubstr("\"third\" (LIF): it has no v_threshold"),
                               HasSubstr("there is no node \"nowhere\"")));
}

}  // namespace
}  // namespace snn::test::nir_test
