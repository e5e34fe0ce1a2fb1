// The keys of `training.pruning`.
#include "tests/config/support.hpp"

namespace snn::test::pruning_test {
namespace {

using PruningKeys = ConfigTest;

TEST_F(PruningKeys, AreWrittenOnlyIfTheyAreSet) {
  EXPECT_EQ(to_yaml(load(smallest_ranvier)).find("pruning"), std::string::npos);
  const Config config =
      load(smallest_ranvier,
           {"training.pruning={sparsity: 0.5, fan_in: 9, stop_epoch: 7, layers: dense1}"});
  const PruningSpec again = load(to_yaml(config)).training.pruning;
  EXPECT_EQ(again.sparsity, 0.5);
  EXPECT_EQ(again.fan_in, 9);
  EXPECT_EQ(again.stop_epoch, 7);
  EXPECT_FALSE(again.start_epoch);
  EXPECT_EQ(again.layers, std::vector<std::string>{"dense1"});
}

TEST_F(PruningKeys, TakeEffectOrAreRefused) {
  const auto refusal = [&](const std::string& keys, const char* more = "training.seed=0") {
    return error(smallest_ranvier, {("training.pruning=" + keys).c_str(), more});
  };
  EXPECT_TRUE(has(refusal("{sparsity: 90}"), "from 0 to less than 1"));
  EXPECT_TRUE(has(refusal("{stop_epoch: 3}"), "neither sparsity nor fan_in"));
  EXPECT_TRUE(has(refusal("{type: random}"), "neither sparsity nor fan_in"));
  EXPECT_TRUE(has(refusal("{type: random, fan_in: 3, start_epoch: 2}"), "is for magnitude"));
  EXPECT_TRUE(has(refusal("{fan_in: 3, start_epoch: 4, stop_epoch: 2}"), "start_epoch (4)"));
  EXPECT_TRUE(has(refusal("{fan_in: 3, layers: [dense2]}"), "(dense1), found \"dense2\""));
  EXPECT_TRUE(has(refusal("{fan_in: 3}", "layers.0.frozen=true"), "no layer has weights"));
  EXPECT_TRUE(has(refusal("{fan_in: 3}", "weight_bits=1"), "weight_bits of 1"));
}

}  // namespace
}  // namespace snn::test::pruning_test
