// The scores of a regression, worked out by hand.
#include <gmock/gmock.h>

#include "snn/evaluation.hpp"
#include "tests/support/files.hpp"

namespace snn::test::regression_test {
namespace {

/// Each output is 1 in the steps in which its input has an event.
Model echo() {
  return {.network = {{.shape = {2}, .steps = 4}, {"if"}, {{.name = "out", .size = 2}}},
          .parameters = {{"out/weight", {{2, 2}, {1.5, 0, 0, 1.5}}}},
          .decoding = Decoding::values};
}

RegressionScores scores_of(const Model& model, const std::vector<Sample>& samples,
                           const BatchOptions& sizes = {}) {
  const Evaluation result = evaluate(model, Inputs(model, samples), Device("cpu"), sizes);
  EXPECT_EQ(result.labelled, 0);
  return result.regression.value();
}

TEST(Regression, ScoresTheMeanOfEachSample) {
  // Output 0 answers 0.25, 0.5 and 0, and output 1 always 0. The last sample has no values.
  const std::vector<Sample> samples{{.input = {{0, 0}}, .label = 0, .values = {0, 3}},
                                    {.input = {{0, 0}, {2000, 0}}, .values = {1, 3}},
                                    {.values = {0.5, 3}},
                                    {.input = {{0, 1}}}};
  const RegressionScores scores = scores_of(echo(), samples, {.batch = 3, .chunk = 3});
  EXPECT_EQ(scores.samples, 3);
  EXPECT_FALSE(scores.by_step);
  EXPECT_DOUBLE_EQ(scores.outputs[0].mse, 0.5625 / 3);
  EXPECT_DOUBLE_EQ(scores.outputs[0].mae, 1.25 / 3);
  EXPECT_DOUBLE_EQ(*scores.outputs[0].r2, 1 - 0.5625 / 0.5);
  EXPECT_EQ(scores.outputs[1].r2, std::nullopt);
  EXPECT_DOUBLE_EQ(scores.mean.mse, (0.1875 + 9) / 2);
  EXPECT_EQ(scores.mean.r2, scores.outputs[0].r2);
}

TEST(Regression, ScoresEachStepOfItsRegion) {
  Model model = echo();
  model.start_ms = 1;
  model.stop_ms = 3;
  // In steps 1 and 2, output 0 answers 1, 0, 0, 1 for the targets 1, 2, 0.5, 0.5.
  const std::vector<Sample> samples{{.input = {{1000, 0}}, .values = {9, 0, 1, 0, 2, 0, 9, 0}},
                                    {.input = {{2000, 0}}, .values = {0.5, 0}}};
  for (const BatchOptions& sizes : {BatchOptions{}, BatchOptions{.batch = 1, .chunk = 1}}) {
    const RegressionScores scores = scores_of(model, samples, sizes);
    EXPECT_TRUE(scores.by_step);
    EXPECT_DOUBLE_EQ(scores.outputs[0].mse, 4.5 / 4);
    EXPECT_DOUBLE_EQ(*scores.outputs[0].r2, 1 - 4.5 / 1.5);
  }
}

TEST(Regression, RefusesValuesThatFitNeitherASampleNorItsSteps) {
  EXPECT_THAT(input_error([] { scores_of(echo(), {{.name = "a", .values = {1, 2, 3, 4}}}); }),
              testing::HasSubstr("a: has 4 values"));
}

}  // namespace
}  // namespace snn::test::regression_test
