// The keys of the front end of a sound or a series.
#include "snn/start.hpp"
#include "tests/config/support.hpp"

namespace snn::test::front_end_test {
namespace {

using FrontEndKeys = ConfigTest;

constexpr std::string_view spoken = R"(
input: {kind: sound, shape: 40, dt_ms: 10, steps: 100}
layers: [{type: dense, size: 10}]
)";

TEST_F(FrontEndKeys, AreStoredOnlyWhereTheyAreSet) {
  EXPECT_FALSE(has(to_yaml(load(spoken)), "coding"));
  const Config config = load(spoken, {"input.coding=delta", "input.threshold=0.5", "input.bands=10",
                                      "input.standardize=false", "input.sample_rate_hz=8000"});
  EXPECT_EQ(config.network.input.front_end.standardize, false);
  EXPECT_EQ(load(to_yaml(config)).network.input, config.network.input);
}

TEST_F(FrontEndKeys, HaveDefaultsThatSuitSound) {
  const Config config = load(R"(
input: {kind: sound, shape: 40, duration_ms: 1000}
layers: [{type: dense, size: 10, neuron: {model: readout}}]
)");
  EXPECT_EQ(config.network.input.dt_ms, 10);
  EXPECT_EQ(config.network.input.steps, 100);
  EXPECT_EQ(config.training.loss.type, LossType::cross_entropy);
  EXPECT_EQ(load(spoken).training.loss.type, LossType::num_spikes);
}

TEST_F(FrontEndKeys, AreRefusedWhereTheyDoNothingOrDoNotFit) {
  const auto refused = [&](Sets sets, std::string_view words) {
    EXPECT_TRUE(has(error(spoken, sets), words));
  };
  refused({"input.threshold=0.1"}, "it is for delta coding");
  refused({"input.range=[0, 1]"}, "it is for rate and latency coding");
  refused({"input.features=filter_bank", "input.window_ms=20"}, "it is for log_mel");
  refused({"input.kind=series", "input.low_hz=20"}, "it is for log_mel and filter_bank");
  refused({"input.kind=arrays", "input.coding=rate"}, "it is for a sound or a series");
  refused({"input.axes=tc"}, "not sound files");
  refused({"input.bands=7"}, "not 7 bands");
  refused({"input.window_ms=5"}, "leave out part of each step");
  refused({"input.sample_rate_hz=8000", "input.high_hz=5000"}, "at most 4000 Hz");
  refused({"input.sample_rate_hz=8000", "input.low_hz=4000"}, "less than the highest frequency");
  refused({"input.sample_rate_hz=50"}, "holds 0.5 samples");
  refused({"input.coding=delta", "input.shape=41"}, "an even number");
  refused({"input.coding=delta", "input.mean=[1, 2]"}, "each of 20 features");
  refused({"input.coding=rate", "input.range=[1, 1]"}, "two different numbers");
  refused({"input.coding=latency"}, "one row of numbers");
  refused({"input.kind=series", "input.coding=latency", "input.latency_ms=1000"}, "at most 990 ms");
}

TEST_F(FrontEndKeys, AStartingModelHandsOnItsStep) {
  const Model model{load(spoken, {"input.dt_ms=20", "input.mean=-9"}).network, {}};
  const auto started = [&](const std::string& input, Sets set = {}) {
    Config config = load("layers: [{type: dense, size: 10}]\ninput: " + input, set);
    keep_preprocessing(config, model);
    return config.network.input;
  };
  EXPECT_EQ(started("{kind: sound, shape: 40, steps: 100}"), model.network.input);
  EXPECT_EQ(started("{shape: 40, steps: 100}"), model.network.input);
  EXPECT_EQ(started("{kind: sound, shape: 40, duration_ms: 2000}"), model.network.input);
  EXPECT_EQ(started("{shape: 40, duration_ms: 500}", {"input.steps=100"}), model.network.input);
  EXPECT_EQ(started("{kind: sound, shape: 40, steps: 100, dt_ms: 10}").dt_ms, 10);
  EXPECT_EQ(started("{shape: 40, steps: 100, dt_ms: 1}").dt_ms, 1);
}

TEST_F(FrontEndKeys, AStartingModelHandsOnThoseThatStillApply) {
  const Model model{load(spoken, {"input.coding=rate", "input.max_spikes=3", "input.mean=-9",
                                  "input.sample_rate_hz=8000", "input.window_ms=32"})
                        .network,
                    {}};
  Config same = load(spoken);
  keep_preprocessing(same, model);
  EXPECT_EQ(same.network.input, model.network.input);
  Config other = load(spoken, {"input.features=filter_bank", "input.coding=direct"});
  keep_preprocessing(other, model);
  EXPECT_EQ(other.network.input.front_end,
            (FrontEnd{.rate_hz = 8000, .features = Features::filter_bank}));
  EXPECT_TRUE(other.network.input.mean.empty());
}

TEST_F(FrontEndKeys, AStartingModelHandsOnEachKeyOfItsSignal) {
  const std::string series =
      "layers: [{type: dense, size: 3}]\ninput: {kind: series, shape: 1, steps: 9}";
  const Model model{
      load(series, {"input.signal={columns: [a], units: [kW], missing: hold, unlabelled: sit}",
                    "input.mean=500", "input.deviation=9"})
          .network,
      {}};
  const auto started = [&](const char* set) {
    Config config = load(series, {set});
    keep_preprocessing(config, model);
    return config.network.input;
  };
  InputSpec expected = model.network.input;
  expected.signal.time = "clock";
  EXPECT_EQ(started("input.signal.time=clock"), expected);
  EXPECT_EQ(started("input.signal.labels=task").signal, SignalSpec{.labels = "task"});
  EXPECT_TRUE(started("input.signal.units=[MW]").mean.empty());
}

}  // namespace
}  // namespace snn::test::front_end_test
