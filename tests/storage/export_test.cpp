// What is exported and read back, and what is refused.
#include <gmock/gmock.h>

#include <numbers>

#include "core/hdf5/file.hpp"
#include "core/random.hpp"
#include "layers/resolved_layers.hpp"
#include "snn/exchange.hpp"
#include "tests/support/files.hpp"
#include "tests/support/play.hpp"

namespace snn::test::export_test {
namespace {

using enum LayerType;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Values = std::vector<float>;

Model untrained(const NetworkSpec& network) { return {network, initial_parameters(network)}; }

Values random_frames(const Model& model, int steps = 60) {
  Values frames(static_cast<std::size_t>(steps) * model.network.input.shape.size());
  const Random random(1, Purpose::generate);
  for (std::size_t i = 0; i < frames.size(); ++i) frames[i] = random.uniform(i) < 0.3 ? 1 : 0;
  return frames;
}

DelaySpec fixed_delays(std::vector<double> ms) {
  return {.learn = false, .max_ms = 100, .initial_ms = std::move(ms)};
}

class Export : public testing::Test {
 protected:
  Model round_trip(const Model& model, ExportOptions options) {
    options.overwrite = Overwrite::any;
    export_model(model, path(), options);
    return load_model(path());
  }
  void expect_same_output(const Model& model, const ExportOptions& options) {
    const Array expected = play(model, random_frames(model)).output(0);
    EXPECT_GT(nonzero(expected).size(), 5);
    EXPECT_EQ(play(round_trip(model, options), random_frames(model)).output(0).values,
              expected.values);
  }
  std::string refusal(const NetworkSpec& network, Target target) {
    std::string message = input_error([&] { export_model(untrained(network), path(), {target}); });
    EXPECT_FALSE(std::filesystem::exists(path()));
    return message;
  }
  [[nodiscard]] std::filesystem::path path() const { return scratch_.path() / "exported"; }

 private:
  ScratchDir scratch_;
};

TEST_F(Export, DelaysUpTo62SurviveAndALongerOneIsRefusedByName) {
  for (const auto& [neuron, target] :
       {std::pair{"loihi", Target::slayer}, {"cuba", Target::netx}}) {
    std::filesystem::remove(path());
    NetworkSpec network{{.shape = {2}, .steps = 9},
                        {neuron},
                        {{.name = "late", .size = 4, .delay = fixed_delays({0, 10, 62, 70})}}};
    EXPECT_THAT(refusal(network, target),
                HasSubstr("layer \"late\": a delay of 70 steps, in channel 3; the most is 62"));
    network.layers = {{.name = "late", .size = 3, .delay = fixed_delays({0, 10, 62})}};
    EXPECT_THAT(resolve_layers(round_trip(untrained(network), {target})).back().delay_steps,
                ElementsAre(0, 10, 62));
  }
}

TEST_F(Export, NoDelayIsDroppedAndTheRegionFollowsTheOutput) {
  const InputSpec three{.shape = {3}, .steps = 40};
  const NetworkSpec delayed{three,
                            {"cuba", {{"voltage_bias", 0.5}}},
                            {{.type = delay, .name = "first", .delay = fixed_delays({5})},
                             {.name = "biased", .size = 2, .delay = fixed_delays({30})},
                             {.name = "mixed", .size = 2, .neuron = NeuronSpec{"sigma_delta"}}}};
  EXPECT_THAT(refusal(delayed, Target::netx),
              AllOf(HasSubstr("\"first\": delays that do not follow"),
                    HasSubstr("\"biased\": delays together with a bias"),
                    HasSubstr("\"mixed\": both sigma-delta and spiking")));
  Model prompt =
      untrained({three, {"cuba", {}, {{"delay_shift", "false"}}}, {{.size = 2}, {.size = 2}}});
  prompt.start_ms = 10;
  EXPECT_EQ(round_trip(prompt, {Target::netx}).start_ms, 12);
}

TEST_F(Export, RowsAndColumnsKeepTheirPlaces) {
  const InputSpec image{.shape = {1, 3, 4}, .steps = 5};
  const NeuronSpec loihi{"loihi", {{"threshold", 1}, {"current_decay", 4096}}};
  const NeuronSpec cuba{"cuba", {{"threshold", 1}, {"current_decay", 1}}};
  for (const auto& [neuron, target] :
       {std::pair{loihi, Target::slayer}, {cuba, Target::netx}, {{"lif"}, Target::nir}}) {
    Model model = untrained(
        {image,
         neuron,
         {{.type = conv, .name = "c", .size = 1, .kernel = {2, 2}}, {.name = "d", .size = 6}}});
    model.parameters["c/weight"].values = {0, 2, 0, 0};
    Values& weights = model.parameters["d/weight"].values;
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = i % 7 == 0 ? 2 : 0;
    Values frames(60);
    frames[12 + 1 * 4 + 3] = 1;  // Step 1, row 1, column 3: the window at row 1, column 2 sees it.
    EXPECT_THAT(play(model, frames).counts(0), ElementsAre(0, 0, 0, 0, 0, 1));
    EXPECT_EQ(play(round_trip(model, {target}), frames).output(0), play(model, frames).output(0));
  }
}

TEST_F(Export, NirHasTimeConstantsInSecondsAndArraysOfTheLayersShape) {
  for (const double dt_ms : {1.0, 0.1}) {
    const Model model = untrained({{.shape = {3}, .dt_ms = dt_ms, .steps = 9},
                                   {"lif", {{"tau_voltage_ms", 10}}},
                                   {{.name = "d", .size = 2, .bias = 0.4}}});
    expect_same_output(model, {Target::nir, Integration::exponential});
    const hdf5::File file = hdf5::File::open(path());
    EXPECT_THAT(file.read<double>("node/nodes/d/tau"), ElementsAre(0.01, 0.01));
    for (const std::string key : {"tau", "r", "v_leak", "v_threshold", "v_reset"})
      EXPECT_THAT(file.shape("node/nodes/d/" + key), ElementsAre(2));
    EXPECT_THAT(file.shape("node/nodes/d_weights/weight"), ElementsAre(2, 3));
  }
}

TEST_F(Export, AGraphComesBackFromNir) {
  const Model model = untrained(
      {{.shape = {2, 6, 8}, .dt_ms = 0.1, .steps = 60},
       {"cuba_lif", {{"tau_voltage_ms", 1}, {"tau_current_ms", 0.3}}, {}, {{"tau_voltage_ms", 3}}},
       {{.type = conv,
         .name = "c",
         .size = 4,
         .kernel = {3, 1},
         .groups = 2,
         .weight_norm = true,
         .bias = 0.1},
        {.type = pool, .kernel = {2, 2}, .weight = 0.5, .neuron = NeuronSpec{"if"}},
        {.type = recurrent,
         .name = "r",
         .size = 9,
         .weight_scale = 2,
         .delay = fixed_delays({0.3}),
         .bias = 0.05},
        {.type = feedback, .name = "f", .from = {"out"}, .shape = {9}},
        {.type = sum, .from = {"r", "f", "r"}},
        {.name = "out", .size = 9}}});
  expect_same_output(model, {Target::nir});
  expect_same_output(model, {Target::nir, Integration::exponential});
}

TEST_F(Export, NirIsWrittenForForwardEulerAtTheReadersStep) {
  const Model model =
      untrained({{.shape = {3}, .dt_ms = 10, .steps = 9},
                 {"lif", {{"tau_voltage_ms", 10 / std::numbers::ln2}}},
                 {{.name = "d", .size = 2, .delay = fixed_delays({30}), .bias = 0.6}}});
  // Half of the voltage is lost in a step.
  for (const auto& [given, dt] : {std::pair{std::optional<double>{}, 0.01}, {1e-4, 1e-4}}) {
    expect_same_output(model, {.target = Target::nir, .nir_dt = given});
    EXPECT_EQ(load_model(path()).network.input.dt_ms, 10);
    const hdf5::File file = hdf5::File::open(path());
    EXPECT_DOUBLE_EQ(file.read<double>("node/nodes/d/tau")[0], 2 * dt);
    EXPECT_DOUBLE_EQ(file.read<double>("node/nodes/d_delay/delay")[0], 3 * dt);
  }
  EXPECT_THAT(input_error([&] { import_model(path(), {.unit = NirUnit::ms}); }),
              HasSubstr("Leave out --nir-unit"));
}

TEST_F(Export, AReadoutHasAResistanceOf1AndComesBackWithItsWeights) {
  const Model model = untrained({{.shape = {5}, .steps = 9},
                                 {"readout", {{"tau_voltage_ms", 3}}, {}, {{"tau_voltage_ms", 30}}},
                                 {{.name = "out", .size = 4, .bias = 0.3}}});
  expect_same_output(model, {Target::nir});
  EXPECT_EQ(load_model(path()).parameters.at("out/weight"), model.parameters.at("out/weight"));
  const hdf5::File file = hdf5::File::open(path());
  EXPECT_THAT(file.read<double>("node/nodes/out/r"), ElementsAre(1, 1, 1, 1));
  EXPECT_EQ(file.read_text("node/nodes/out_weights/type"), "Affine");
}

TEST_F(Export, EachSubtractingResetComesBackFromNir) {
  for (const char* reset : {"subtract", "snntorch", "delayed"}) {
    expect_same_output(untrained({{.shape = {9}, .steps = 9},
                                  {"nir", {{"voltage_decay", 0.25}}, {{"reset", reset}}},
                                  {{.size = 8, .weight_scale = 9}}}),
                       {.target = Target::nir, .subtracting_reset = true});
  }
}

TEST_F(Export, EveryFixedPointModelComesBackFromANetFile) {
  const InputSpec image{.shape = {2, 4, 5}, .steps = 60};
  for (const std::string name : {"cuba", "alif", "rf", "rf_iz", "adrf", "adrf_iz"}) {
    SCOPED_TRACE(name);
    NeuronSpec neuron{name, {{"scale", 128}, {"threshold", 0.5}}};
    const bool resonates = name.find("rf") != std::string::npos;
    if (resonates) neuron.values["decay"] = 0;
    neuron.upper_values[resonates ? "period" : "voltage_decay"] = resonates ? 30 : 0.5;
    expect_same_output(
        untrained(
            {image,
             neuron,
             {{.type = conv, .size = 3, .kernel = {2, 3}, .weight_scale = 3, .weight_norm = true},
              {.type = recurrent, .size = 40, .weight_scale = 4, .weight_bits = 4},
              {.size = 8,
               .weight_scale = 4,
               .delay = DelaySpec{.initial_ms = {0, 1, 2, 3, 4, 5, 6, 7}}}}}),
        {Target::lava_dl});
  }
}

TEST_F(Export, KeepsWhatTheFormatsDoNotHold) {
  Model model = untrained(
      {{.shape = {2, 3, 3}, .dt_ms = 2, .steps = 7, .sum_events = true}, {"cuba"}, {{.size = 2}}});
  model.network.input.preprocess.flip_x = true;
  model.classes = {"</script>", "zwölf"};
  model.decoding = Decoding::first_spike;
  for (const Target target : {Target::netx, Target::nir}) {
    const Model back = round_trip(model, {target});
    EXPECT_EQ(back.network.input, model.network.input);
    EXPECT_EQ(back.classes, model.classes);
    EXPECT_EQ(back.decoding, model.decoding);
  }
}

TEST_F(Export, OneMessageListsAllThatATargetCannotHold) {
  const NetworkSpec network{
      {.shape = {1, 5, 5}, .steps = 9},
      {"cuba"},
      {{.type = pool, .name = "p", .kernel = {2, 2}},
       {.name = "a", .size = 3, .neuron = NeuronSpec{"alif"}},
       {.name = "s", .size = 3, .neuron = NeuronSpec{"srm"}},
       {.name = "l", .size = 3, .neuron = NeuronSpec{"lif", {}, {{"reset", "subtract"}}}},
       {.name = "t", .size = 3, .neuron = NeuronSpec{"cuba", {{"threshold", 3000}}}},
       {.type = concat, .name = "j", .from = {"a", "t"}}}};
  EXPECT_THAT(
      refusal(network, Target::netx),
      AllOf(HasSubstr("\"p\": a pool whose last window"), HasSubstr("\"a\": neurons of model alif"),
            HasSubstr("\"s\": neurons of model srm"), HasSubstr("\"t\": a threshold of 192000"),
            HasSubstr("\"j\": the layer type concat"), HasSubstr("--quantize")));
  EXPECT_THAT(
      refusal(network, Target::nir),
      AllOf(HasSubstr("\"p\": a pool"), HasSubstr("\"a\": neurons of model alif"),
            HasSubstr("\"s\": neurons of model srm"), HasSubstr("\"l\": a reset by subtraction"),
            HasSubstr("\"j\": the layer type concat")));
}

TEST_F(Export, AModelThatDeclaresNoFormIsRefusedByName) {
  const NetworkSpec network{
      {.shape = {2}, .steps = 9}, {"adaptive_lif"}, {{.name = "d", .size = 3}}};
  const auto named = HasSubstr("\"d\": neurons of model adaptive_lif");
  for (const Target target : {Target::slayer, Target::lava_dl, Target::netx, Target::nir})
    EXPECT_THAT(refusal(network, target), named);
  EXPECT_THAT(input_error([&] { quantize_for_loihi(untrained(network)); }), named);
}

TEST(ResolvedLayers, GiveThresholdsInTheUnitsOfTheVoltage) {
  const auto thresholds = [](const NeuronSpec& neuron) {
    const NetworkSpec network{{.shape = {2}, .steps = 9}, neuron, {{.size = 3}}};
    return resolve_layers(untrained(network)).front().thresholds;
  };
  EXPECT_THAT(thresholds({"srm", {{"threshold", 7}}}), ElementsAre(7));
  EXPECT_THAT(thresholds({"loihi", {{"threshold", 7}}}), ElementsAre(448));
  EXPECT_THAT(thresholds({"cuba", {{"threshold", 0.3}, {"scale", 8}}}), ElementsAre(0.25));
  EXPECT_THAT(thresholds({"sigma_delta"}), ElementsAre());
  EXPECT_THAT(thresholds({"readout"}), ElementsAre());
}

TEST(Quantize, ScalesWeightsThresholdAndBiasTogether) {
  Model model = untrained(
      {{.shape = {2}, .steps = 9},
       {"nir",
        {{"threshold", 2}, {"input_factor", 0.5}, {"current_decay", 0.5}, {"voltage_decay", 0.1}}},
       {{.name = "d", .size = 1, .bias = 0.25}}});
  model.parameters["d/weight"].values = {4, -2.0F * 128 / 127};
  const ResolvedLayer layer = resolve_layers(quantize_for_loihi(model).model).front();
  EXPECT_THAT(layer.values("weight"), ElementsAre(254.0 / 64, -2));
  EXPECT_THAT(layer.thresholds, ElementsAre(254.0 / 64));
  EXPECT_THAT(layer.values("voltage_bias"), ElementsAre(0.5));  // 254 / 8, rounded.
  EXPECT_THAT(layer.values("voltage_decay"), ElementsAre(410.0 / 4096));
}

TEST(Quantize, FoldsPoolsIntoTheWeightsBehindThem) {
  const LayerSpec plain_pool{
      .type = pool, .kernel = {2, 1}, .weight = 0.5, .neuron = NeuronSpec{"none"}};
  Model model =
      untrained({{.shape = {2, 8, 3}, .steps = 60},
                 {"if"},
                 {plain_pool,
                  {.type = conv, .name = "c", .size = 2, .kernel = {3, 3}, .padding = {1, 1}},
                  plain_pool,
                  {.type = flatten},
                  {.name = "d", .size = 4}}});
  // Weights that the chip holds exactly once they are halved.
  const Random random(2, Purpose::generate);
  for (auto& entry : model.parameters) {
    Values& weights = entry.second.values;
    for (std::size_t i = 0; i < weights.size(); ++i)
      weights[i] = static_cast<float>(static_cast<int>(random.bits(i) % 20) - 7) / 16;
    weights[0] = 127.0F / 64;
  }
  const Array expected = play(model, random_frames(model)).output(0);
  EXPECT_GT(nonzero(expected).size(), 20);
  EXPECT_EQ(play(quantize_for_loihi(model).model, random_frames(model)).output(0), expected);
}

}  // namespace
}  // namespace snn::test::export_test
