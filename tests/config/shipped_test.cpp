// The files in configs/.
#include "tests/config/support.hpp"

namespace snn::test::shipped_test {
namespace {

using ShippedConfigs = ConfigTest;

TEST_F(ShippedConfigs, LoadRoundTripAndChangeTypeBySet) {
  int files = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(source_dir() / "configs")) {
    if (entry.path().extension() != ".yaml") continue;
    SCOPED_TRACE(entry.path().string());
    ++files;
    const Config config = load_config(entry.path());
    EXPECT_TRUE(config.out.empty());
    EXPECT_TRUE(config.data.generate || config.data.path.is_absolute());
    expect_round_trip(config);
    expect_same(load(to_yaml(config)), config);

    const Config changed = load_config(
        entry.path(), {.set = {"training.optimizer.type=sgd", "training.loss.type=prob_spikes"}});
    EXPECT_EQ(changed.training.optimizer.type, OptimizerType::sgd);
    EXPECT_EQ(changed.training.loss.type, LossType::prob_spikes);
    expect_round_trip(changed);
  }
  EXPECT_GE(files, 14);
}

}  // namespace
}  // namespace snn::test::shipped_test
