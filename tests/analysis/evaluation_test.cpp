// Inputs and their evaluation, on samples and bytes in memory.
#include "snn/evaluation.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "core/hdf5/file.hpp"
#include "snn/streaming.hpp"
#include "tests/support/files.hpp"

namespace snn::test::evaluation_test {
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

TEST(Evaluation, MarksAreRoundAndEndWithTheSample) {
  const std::vector<Sample> samples = four_samples();
  const auto marks = [&](int steps, const Model& model = echo()) {
    return evaluate(model, Inputs(model, samples, {.steps = steps}), Device("cpu")).marks;
  };
  EXPECT_THAT(marks(1), ElementsAre(1));
  EXPECT_THAT(marks(43), ElementsAre(5, 10, 15, 20, 25, 30, 35, 40, 43));
  EXPECT_EQ(marks(2000).size(), 20);
  Model decimating = echo();
  decimating.network.layers.push_back({.type = LayerType::decimate, .size = 3});
  EXPECT_THAT(marks(10, decimating), ElementsAre(3, 6, 9, 10));
}

TEST(Evaluation, HoldsTheLastPredictionOfAShortSample) {
  const std::vector<Sample> samples = four_samples();
  const Evaluation result =
      evaluate(echo(), Inputs(echo(), samples, {.whole = true}), Device("cpu"));
  EXPECT_THAT(result.correct_at_marks, ElementsAre(1, 1, 1, 2));
  EXPECT_THAT(summary_text(result), HasSubstr("Accuracy: 66.67% (2 of 3)"));
  EXPECT_THAT(summary_json(result), HasSubstr(R"("confusion":[[1,0],[1,1]])"));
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

TEST(Batches, AnswerAndRecordEachInput) {
  const ScratchDir scratch;
  const std::vector<Sample> samples = four_samples();
  std::vector<std::pair<int, int>> answers;
  play_batches(
      echo(), Inputs(echo(), samples), Device("cpu"),
      {.batch = 3, .record_file = scratch.path() / "out.h5", .on_answer = [&](const Answer& one) {
         answers.emplace_back(one.label, one.prediction);
       }});
  EXPECT_THAT(answers, ElementsAre(Pair(0, 0), Pair(1, 1), Pair(1, 0), Pair(-1, 1)));
  EXPECT_THAT(hdf5::File::open(scratch.path() / "out.h5").shape("inputs/3/out/spikes"),
              ElementsAre(4, 2, 1, 1));
}

TEST(Windows, CoverASampleUntilTheyAreStopped) {
  const std::vector<Sample> samples{{.input = {{0, 0}, {4000, 1}, {8000, 0}}}};
  const Inputs inputs(echo(), samples, {.whole = true});
  std::vector<std::pair<double, int>> seen;
  StreamOptions options{.on_window = [&](const WindowAnswer& window) {
    seen.emplace_back(window.stop_ms, window.prediction);
  }};
  play_windows(echo(), inputs, Device("cpu"), options);
  EXPECT_THAT(seen, ElementsAre(Pair(4, 0), Pair(8, 1), Pair(9, 0)));
  seen.clear();
  options.should_stop = [&] { return seen.size() == 2; };
  play_windows(echo(), inputs, Device("cpu"), options);
  EXPECT_EQ(seen.size(), 2);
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
}  // namespace snn::test::evaluation_test
