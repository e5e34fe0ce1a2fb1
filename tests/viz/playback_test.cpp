// What snn/playback.hpp makes of samples in memory.
#include "snn/playback.hpp"

#include <gmock/gmock.h>

#include "tests/support/files.hpp"

namespace snn::test::playback_test {
namespace {

using testing::HasSubstr;

Model echo() {
  return {{{.shape = {1}, .steps = 40}, {"if"}, {{.name = "out", .size = 1}}},
          {{"out/weight", {{1, 1}, {2}}}}};
}

TEST(PlaybackHtml, PlaysTheModelsLengthOrTheStepsGiven) {
  const Sample sample{.name = "mine", .input = {{0, 0}, {50'000, 0}}};
  const auto page = [&](int steps) {
    return playback_html(echo(), sample, Device("cpu"), {.steps = steps});
  };
  EXPECT_THAT(page(0), HasSubstr(R"("steps":40,"stride":1,"timeFactor":1,"total":1,)"));
  EXPECT_THAT(page(60), HasSubstr(R"("steps":60,"stride":1,"timeFactor":1,"total":2,)"));
  EXPECT_THAT(input_error([&] { page(-1); }), HasSubstr("-1 steps"));
}

TEST(PlaybackPictures, NeedSomethingToShow) {
  const Inputs none(echo(), std::span<const Sample>{});
  EXPECT_THAT(input_error([&] { playback_gif(echo(), none, Device("cpu")); }),
              HasSubstr("no inputs"));
  EXPECT_THAT(input_error([] { training_report_html({"run"}, echo(), Device("cpu")); }),
              HasSubstr("needs a history"));
}

TEST(TrainingReport, LeavesSamplesWithoutLabelsOutOfTheMatrix) {
  const std::vector<EpochResult> history{{.epoch = 1}};
  const std::vector<Sample> samples{{.label = 0}, {}};
  EXPECT_THAT(training_report_html({.name = "run", .history = history, .samples = samples}, echo(),
                                   Device("cpu")),
              HasSubstr(R"("cells":[[0,-1,1]])"));
}

}  // namespace
}  // namespace snn::test::playback_test
