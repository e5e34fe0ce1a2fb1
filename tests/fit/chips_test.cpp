// The limits of Xylo and Speck, and what their exports refuse. tests/peers/ has their simulators.
#include "snn/chips.hpp"

#include <gmock/gmock.h>

#include <set>

#include "layers/resolved_layers.hpp"
#include "snn/review.hpp"
#include "tests/support/files.hpp"

namespace snn::test::chips_test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Config config_with(const std::string& keys, const std::string& layers) {
  return from_yaml(keys + "\nlayers: [" + layers + "]");
}

Model untrained(const std::string& keys, const std::string& layers) {
  const Config config = config_with(keys, layers);
  return model_of(config, initial_parameters(config.network));
}

const std::string xylo = "target: xylo\ninput: {shape: 16, steps: 99}\nneuron: {model: xylo}";
const std::string outputs = ", {type: dense, size: 10, neuron: {output: true}}";

TEST(Xylo, NamesAllThatIsOverItsLimitsBeforeTraining) {
  EXPECT_THAT(review_config(config_with(xylo, "{type: recurrent, size: 128}" + outputs)),
              IsEmpty());
  const Config config = config_with(
      "target: xylo\ninput: {shape: 17, steps: 9}\nneuron: {model: xylo}",
      "{type: recurrent, size: 129, bias: 0}, {type: dense, size: 870, delay: 1, neuron: "
      "{weight_shift: 1}}, {type: recurrent, size: 17}");
  EXPECT_THAT(input_error([&] { review_config(config); }),
              AllOf(HasSubstr("17 inputs"), HasSubstr("999 hidden"), HasSubstr("17 outputs"),
                    HasSubstr("129 neurons that read"), HasSubstr("870 neurons that the"),
                    HasSubstr("128,871 synapses"), HasSubstr("a bias"), HasSubstr("delays"),
                    HasSubstr("output: true"), HasSubstr("another weight_shift")));
}

TEST(Xylo, CountsOnPruning) {
  Config config = config_with(
      xylo,
      "{type: dense, size: 128}, {type: recurrent, size: 400}, {type: dense, size: 128}" + outputs);
  EXPECT_THAT(input_error([&] { review_config(config); }), HasSubstr("262,400 synapses"));
  config.training.pruning.fan_in = 60;  // 528 x 60 is just within 992 x 32.
  EXPECT_THAT(review_config(config), IsEmpty());
  config.training.pruning.fan_in = 61;
  EXPECT_THAT(input_error([&] { review_config(config); }), HasSubstr("32,208 synapses"));
}

TEST(Xylo, HasOtherLimitsOnOtherChips) {
  const Model model = untrained(xylo, "{type: dense, size: 100}" + outputs);
  EXPECT_THAT(fit_to_xylo(model).obstacles, IsEmpty());
  EXPECT_THAT(fit_to_xylo(model, "xylo-audio2").obstacles, ElementsAre(HasSubstr("10 outputs")));
  EXPECT_THAT(input_error([&] { fit_to_xylo(model, "xylo4"); }), HasSubstr("xylo-imu"));
}

TEST(Xylo, WritesNothingWhereTheChipWouldDiffer) {
  Model model = untrained(
      "target: xylo\ninput: {shape: 2, steps: 4, bins: sum}\nneuron: {model: xylo, weight_shift: "
      "7}",
      "{type: dense, size: 1}" + outputs);
  const ScratchDir scratch;
  const std::filesystem::path file = scratch.path() / "chip.h5";
  const auto save = [&](std::size_t first, std::size_t second) {
    std::vector<Spike> events(first, {0, 0});
    events.insert(events.end(), second, {0, 1});
    const Sample sample{.name = "burst", .input = events};
    return export_verified(model, file, {}, Device("cpu"), {&sample, 1});
  };
  // 3 x 127 x 128 saturates before the second input is taken from it.
  model.parameters.at("dense1/weight").values = {127, -127};
  EXPECT_THAT(input_error([&] { save(3, 2); }),
              AllOf(HasSubstr("not written"), HasSubstr("reached 48,768")));
  model.parameters.at("dense1/weight").values = {2, 0};
  EXPECT_THAT(input_error([&] { save(40, 0); }), HasSubstr("has an input of 40"));
  EXPECT_FALSE(std::filesystem::exists(file));
  const ExportReport report = save(15, 0);
  EXPECT_TRUE(report.exact);
  EXPECT_GT(report.total.spikes, 0);
  EXPECT_THAT(input_error([&] { load_model(file); }), HasSubstr("for Xylo's tools"));
}

std::string speck(const std::string& shape) {
  return "input: {shape: " + shape + ", steps: 9, bins: sum}\nneuron: {model: speck}";
}

TEST(Speck, RefusesToTrainOnMergedEvents) {
  Config config{untrained(speck("4"), "{type: dense, size: 2}").network, {}, {}};
  config.target = Target::speck;
  EXPECT_NO_THROW(review_config(config));
  config.network.input.sum_events = false;
  EXPECT_THAT(input_error([&] { review_config(config); }), HasSubstr("input.bins to sum"));
}

TEST(Speck, MovesLayersToMakeRoom) {
  // The first four take cores 0 to 3 at first, and the last two need more of the largest.
  const SpeckFit fit = fit_to_speck(
      untrained(speck("[2, 33, 33]"),
                "{type: conv, channels: 3, kernel: 3}, {type: conv, channels: 4, kernel: 1}, "
                "{type: conv, channels: 4, kernel: 1}, {type: conv, channels: 4, kernel: 1}, "
                "{type: conv, channels: 40, kernel: 1}, {type: conv, channels: 64, kernel: 1}"));
  EXPECT_THAT(fit.prospect.obstacles, IsEmpty());
  EXPECT_EQ(fit.layers[0].kernel_entries, 2 * 16 * 4);
  EXPECT_EQ(fit.layers[0].neuron_entries, 3 * 32 * 32);
  std::set<int> cores;
  for (const SpeckLayer& layer : fit.layers) cores.insert(layer.core.value_or(-1));
  EXPECT_EQ(cores.size(), 6);
  EXPECT_GE(*cores.begin(), 0);
  EXPECT_LT(max(*fit.layers[4].core, *fit.layers[5].core), 3);
}

TEST(Speck, SaysWhatIsTooLarge) {
  const auto obstacles = [](const std::string& shape, const std::string& layers) {
    return fit_to_speck(untrained(speck(shape), layers)).prospect.obstacles;
  };
  EXPECT_THAT(obstacles("[8, 9, 9]", "{type: flatten}, {type: dense, size: 65}"),
              ElementsAre(HasSubstr("131,072 kernel entries")));
  EXPECT_THAT(obstacles("4", "{type: dense, size: 4, repeat: 10}"),
              ElementsAre(AllOf(HasSubstr("dense1_10"), HasSubstr("other layers need"))));
  EXPECT_THAT(
      obstacles("[1, 198, 198]",
                "{type: conv, channels: 1, kernel: [3, 1], stride: 3}, "
                "{type: avg_pool, kernel: 3}, {type: dense, size: 2, neuron: {model: lif}}"),
      AllOf(Contains(HasSubstr("198x198")), Contains(HasSubstr("kernel of 3x1")),
            Contains(HasSubstr("stride of 3")), Contains(HasSubstr("side of 66")),
            Contains(HasSubstr("pooling by")), Contains(HasSubstr("22x22")),
            Contains(HasSubstr("a leak"))));
}

TEST(Speck, ConvertsAnAveragePoolToASum) {
  Model model = untrained("input: {shape: [1, 2, 2], steps: 9}\nneuron: {model: if, threshold: 2}",
                          "{type: avg_pool, kernel: 2}, {type: dense, size: 3}");
  model.parameters.at("dense2/weight").values = {-4, 1, 3};
  EXPECT_EQ(fit_to_speck(model).prospect.needs, "--quantize");
  const Model converted = quantize_for_speck(model).model;
  EXPECT_THAT(converted.parameters.at("dense2/weight").values, ElementsAre(-128, 32, 96));
  EXPECT_EQ(converted.network.layers[1].neuron->values.at("threshold"), 256);
  EXPECT_EQ(converted.network.layers[0].weight, 1);
  EXPECT_TRUE(is_integer(converted));
}

}  // namespace
}  // namespace snn::test::chips_test
