// The keys of an input of numbers, and the settings that have no effect on one.
#include "snn/start.hpp"
#include "tests/config/support.hpp"

namespace snn::test::numbers_test {
namespace {

using NumberKeys = ConfigTest;

constexpr std::string_view direct = R"(
input: {shape: [3, 8, 8], steps: 4, mean: [0.5, 0.4, 0.3], deviation: 0.2}
layers: [{type: dense, size: 10}]
data: {path: pictures, images: {encoding: direct}}
training: {loss: {type: cross_entropy}, augment: {mixup: 0.5, crop_area: 0.7}}
)";

TEST_F(NumberKeys, DirectCodingMakesAnInputOfImagesThatAStartingModelHandsOn) {
  const Config config = load(direct);
  EXPECT_EQ(config.network.input.kind, InputKind::images);
  EXPECT_EQ(load(to_yaml(config)).network.input, config.network.input);
  Config further = load(direct, {"input={shape: [3, 8, 8], steps: 4}"});
  keep_preprocessing(further, {config.network, {}});
  EXPECT_EQ(further.network.input, config.network.input);
  EXPECT_FALSE(has(to_yaml(load(smallest_ranvier)), "kind"));
}

TEST_F(NumberKeys, SlicesTakeTheKindOfAStartingModelOnlyIfItCanBeSliced) {
  const auto kind_after = [&](InputKind kind) {
    Config further = load(direct, {"input={shape: [3, 8, 8], steps: 4}",
                                   "data={path: walks, slice: true}", "training={}"});
    NetworkSpec start = further.network;
    start.input.kind = kind;
    keep_preprocessing(further, {start, {}});
    return further.network.input.kind;
  };
  EXPECT_EQ(kind_after(InputKind::series), InputKind::series);
  EXPECT_EQ(kind_after(InputKind::images), InputKind::events);
}

TEST_F(NumberKeys, TheDefaultLossFollowsAKindThatAStartingModelHandsOn) {
  const auto loss_with = [&](const char* training) {
    Config further = load(direct, {"input={shape: [3, 8, 8], steps: 4}", "data={path: pictures}",
                                   training, "neuron={model: readout}"});
    keep_preprocessing(further, {load(direct).network, {}});
    return further.training.loss.type;
  };
  EXPECT_EQ(loss_with("training={}"), LossType::cross_entropy);
  EXPECT_EQ(loss_with("training={loss: {type: num_spikes}}"), LossType::num_spikes);
  EXPECT_EQ(loss_with("training={loss: {true_count: 3}}"), LossType::num_spikes);
}

TEST_F(NumberKeys, DirectCodingChoosesTheLossAsAnyInputOfNumbersDoes) {
  const Config config = load(direct, {"training={}", "neuron={model: readout}"});
  EXPECT_EQ(config.training.loss.type, LossType::cross_entropy);
}

TEST_F(NumberKeys, AreRefusedWhereTheyDoNothingOrDoNotFit) {
  for (const auto& [set, words] : {std::pair{"input.mean=[1, 2]", "one for each of 3 channels"},
                                   {"input.deviation=0", "above 0"},
                                   {"input.mean=125.3", "divide it by 255"},
                                   {"input.kind=arrays", "data.images gives images"},
                                   {"input.axes=tchw", "letters of \"nchw\""},
                                   {"input.frames=by_count", "no effect"},
                                   {"input.resize_from=16", "no effect"},
                                   {"input.bins=sum", "no effect"},
                                   {"input.downsample=2", "no effect"},
                                   {"training.augment.drop=0.1", "it is for events"},
                                   {"training.augment.crop=true", "crop_padding"},
                                   {"training.augment.cutout_probability=0.5", "cutout is 0"}}) {
    EXPECT_TRUE(has(error(direct, {set}), words)) << set;
  }
  EXPECT_TRUE(
      has(error(direct, {"training.loss.type=mse", "training.augment.mixup=1"}), "two labels"));
  EXPECT_TRUE(has(error(smallest_ranvier, {"training.augment.mixup=1"}), "takes events"));
  EXPECT_TRUE(has(error(smallest_ranvier, {"input.mean=1"}), "takes events"));
  EXPECT_TRUE(has(error(smallest_ranvier, {"input.kind=images"}), "for colour"));
  EXPECT_TRUE(
      has(error(smallest_ranvier, {"input.frames=by_time", "data.slice=true"}), "for events"));
}

}  // namespace
}  // namespace snn::test::numbers_test
