// Inputs and their evaluation, on samples and bytes in memory.
#include "snn/evaluation.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/files.hpp"

namespace snn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

/// Each output fires in the steps in which its input has an event.
Model echo() {
  return {{{.shape = {2}, .steps = 4}, {"if"}, {{.name = "out", .size = 2}}},
          {{"out/weight", {{2, 2}, {2, 0, 0, 2}}}}};
}

/// One right from the start, one right from its fourth step, one wrong, and one without a label.
std::vector<Sample> four_samples() {
  return {{.input = {{0, 0}}, .label = 0},
          {.input = {{3000, 1}}, .label = 1},
          {.input = {{0, 0}, {1000, 0}}, .label = 1},
          {.input = {{0, 1}}}};
}

TEST(Evaluation, ScoresSamplesInAnyBatchesAndChunks) {
  const std::vector<Sample> samples = four_samples();
  const Inputs inputs(echo(), samples);
  for (const BatchOptions& sizes : {BatchOptions{}, BatchOptions{.batch = 3, .chunk = 3}}) {
    const Evaluation result = evaluate(echo(), inputs, Device("cpu"), sizes);
    EXPECT_EQ(result.samples, 4);
    EXPECT_EQ(result.labelled, 3);
    EXPECT_EQ(result.correct, 2);
    EXPECT_THAT(result.confusion,
                ElementsAre(Pair(Pair(0, 0), 1), Pair(Pair(1, 0), 1), Pair(Pair(1, 1), 1)));
    EXPECT_THAT(result.correct_at_marks, ElementsAre(1, 1, 1, 2));
    EXPECT_EQ(result.layers.at(0).spikes, 5);
  }
}

TEST(Evaluation, OfNoInputsIsZero) {
  const Evaluation result =
      evaluate(echo(), Inputs(echo(), std::span<const Sample>{}), Device("cpu"));
  EXPECT_EQ(result.samples, 0);
  EXPECT_EQ(result.correct, 0);
}

TEST(Batches, TellWhichInputsTheyHold) {
  const std::vector<Sample> samples = four_samples();
  std::vector<int> predictions(samples.size(), -1);
  const auto note = [&](const Simulator& simulator, std::size_t first,
                        std::span<const Input> batch) {
    for (int i = 0; i < std::ssize(batch); ++i) predictions.at(first + i) = simulator.prediction(i);
  };
  play_batches(echo(), Inputs(echo(), samples), Device("cpu"), {.batch = 3, .on_batch = note});
  EXPECT_THAT(predictions, ElementsAre(0, 1, 0, 1));
}

TEST(Input, CountsFromTheSamplesStart) {
  const Input input(Sample{.input = {{1000, 0}}, .start_us = 5000}, echo().network.input);
  EXPECT_EQ(input.length(), 7);
}

TEST(Input, RefusesSamplesThatCannotBePlayed) {
  const auto refusal = [](SpikeList spikes) {
    return input_error([&] { Input(Sample{"mine", spikes}, echo().network.input); });
  };
  EXPECT_THAT(refusal({{0, 2}}), HasSubstr("mine has a spike of neuron 2"));
  EXPECT_THAT(refusal({{9, 0}, {8, 0}}), HasSubstr("not in order of time"));
}

TEST(Inputs, HaveNoOwnDataWithoutACheckpoint) {
  EXPECT_FALSE(Inputs(echo(), std::vector<std::string>{}).add_own_data());
  EXPECT_THAT(input_error([] { Inputs(echo(), {"test:0"}); }), HasSubstr("names no data"));
}

TEST(LiveInput, PlaysBytesFromAnySource) {
  std::string_view rest = "t,x,y,p\n0,0,0,0\n1000,1,0,0\n4000,1,0,0\n";
  const auto read = [&](std::span<char> buffer) {
    const std::size_t count = rest.copy(buffer.data(), buffer.size());
    rest.remove_prefix(count);
    return count;
  };
  LiveInput live({"camera", read}, echo().network.input, "csv");
  ASSERT_EQ(live.gather(3), 3);
  EXPECT_EQ(live.take(3).input.size(), 2);
  EXPECT_EQ(live.gather(3), 2);
}

}  // namespace
}  // namespace snn::test
