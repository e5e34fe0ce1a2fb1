// Cycles through several layers, against the recurrent layer, whose gradients dual numbers check.
#include <gmock/gmock.h>

#include "layers/resolved_layers.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/files.hpp"
#include "tests/support/play.hpp"

namespace snn::test::feedback_test {
namespace {

using enum LayerType;
using testing::ElementsAre;
using testing::HasSubstr;

using Feedback = OnEachBackend;

TEST_P(Feedback, EqualsARecurrentLayer) {
  const InputSpec in{.shape = {9}, .steps = 31};
  const NeuronSpec plain{"none"};
  const NetworkSpec whole{
      in,
      {"cuba_lif"},
      {{.type = recurrent, .name = "r", .size = 7, .recurrent_weight_scale = 1, .bias = 0.02}}};
  const NetworkSpec parts{in,
                          {"cuba_lif"},
                          {{.name = "ahead", .size = 7, .neuron = plain, .bias = 0},
                           {.type = feedback, .from = {"r"}, .shape = {7}},
                           {.name = "back", .size = 7, .neuron = plain},
                           {.type = sum, .from = {"ahead", "back"}},
                           {.type = neurons, .name = "r"}}};
  Dice dice(3);
  std::vector<Sample> samples(3);
  for (Sample& sample : samples)
    sample = {.input = dice.spikes(in, 9, 0.3), .label = dice.between(0, 6)};
  const LossSpec loss{.type = LossType::num_spikes};
  Bench one(whole, {}, loss, samples, backend);
  Bench many(parts, {}, loss, samples, backend);
  const std::map<std::string, std::string> names{{"r/weight", "ahead/weight"},
                                                 {"r/current_bias", "ahead/current_bias"},
                                                 {"r/recurrent_weight", "back/weight"}};
  const Parameters parameters = initial_parameters(whole);
  Parameters renamed;
  for (const auto& [name, other] : names) renamed[other] = parameters.at(name);
  one.network().load(parameters);
  many.network().load(renamed);

  one.run();
  many.run();
  many.run();  // Nothing may be left of the run before.
  EXPECT_GT(nonzero({{}, one.output()}).size(), 20);
  EXPECT_EQ(many.output(), one.output());
  for (const auto& [name, other] : names)
    EXPECT_TRUE(close(many.gradients().at(other).values, one.gradients().at(name).values, 1e-4))
        << name;
}

SNN_ON_EACH_BACKEND(Feedback);

using Signals = OnEachDevice;

TEST_P(Signals, FeedbackIsOneStepLateAndReshapeKeepsTheOrder) {
  const Model model{{{.shape = {4}, .steps = 3},
                     {"none"},
                     {{.type = reshape, .name = "square", .shape = {2, 1, 2}},
                      {.type = feedback, .name = "before", .from = {"total"}, .shape = {2, 1, 2}},
                      {.type = sum, .name = "total", .from = {"square", "before"}}}},
                    {}};
  EXPECT_THAT(play(model, {1, 2, 3, 4, 10, 0, 0, 0, 0, 0, 100, 0}, GetParam()).output(0).values,
              ElementsAre(1, 2, 3, 4, 11, 2, 3, 4, 11, 2, 103, 4));
}

SNN_ON_EACH_DEVICE(Signals);

TEST(FeedbackErrors, NameTheLayer) {
  const auto error = [](const std::string& from, int size) {
    return input_error([&] {
      summarize({{.shape = {2}, .steps = 3},
                 {"lif"},
                 {{.name = "a", .size = 2},
                  {.type = feedback, .name = "f", .from = {from}, .shape = {size}},
                  {.type = concat, .from = {"a", "f"}},
                  {.name = "b", .size = 3}}});
    });
  };
  EXPECT_THAT(error("a", 2), HasSubstr("layer \"f\": it must read one later layer"));
  EXPECT_THAT(
      error("b", 2),
      HasSubstr("layer \"f\": its shape is 2, but the layer that it reads has the shape 3"));
}

}  // namespace
}  // namespace snn::test::feedback_test
