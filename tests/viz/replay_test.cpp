#include "viz/replay.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "layers/resolved_layers.hpp"
#include "tests/support/files.hpp"
#include "tests/viz/decode.hpp"
#include "viz/animation.hpp"
#include "viz/playback.hpp"
#include "viz/terminal.hpp"

namespace snn::test::replay_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

/// Each of its 3 neurons fires in the steps in which one input has an event.
Model relay(const Shape& shape, int steps, const std::array<int, 3>& inputs) {
  Model model{{{.shape = shape, .steps = steps}, {"if"}, {{.name = "out", .size = 3}}}, {}};
  Array weight{{3, shape.size()}, std::vector<float>(std::size_t{3} * shape.size())};
  for (int i = 0; i < 3; ++i) weight.values[i * shape.size() + inputs[i]] = 2;
  model.parameters["out/weight"] = weight;
  return model;
}

viz::Replay replay_of(const Model& model, bool frames = false) {
  return {model, Inputs(model, std::vector<std::string>{}, {.frames = frames}), Device("cpu")};
}

viz::Stimulus stimulus_of(const Sample& sample, const InputSpec& input) {
  return {sample.name, sample.label, input.steps, [=] { return Input(sample, input); }};
}

viz::Run capture(const Model& model, SpikeList spikes) {
  return replay_of(model).capture(stimulus_of({.input = std::move(spikes)}, model.network.input));
}

/// Frame, neuron and value.
std::vector<std::array<float, 3>> entries_of(const viz::Activity& activity) {
  std::vector<std::array<float, 3>> entries;
  for (int i = 0; i < activity.frames(); ++i) {
    for (const auto& [neuron, value] : activity.frame(i)) {
      entries.push_back({static_cast<float>(i), static_cast<float>(neuron), value});
    }
  }
  return entries;
}

TEST(Replay, BinsTheInputAsTheNetworkSeesIt) {
  // Channel 1, row 0, column 2 is spike index 5 and neuron 14.
  Model model = relay({2, 3, 4}, 1000, {0, 14, 23});
  const SpikeList spikes{{1400, 5}, {1450, 5}, {1600, 0}, {700'600, 5}, {1'000'000, 0}};
  using Entry = std::array<float, 3>;
  viz::Run run = capture(model, spikes);
  EXPECT_THAT(entries_of(run.tracks[0].activity),
              ElementsAre(Entry{1, 0, 1}, Entry{1, 14, 1}, Entry{700, 14, 1}));
  EXPECT_THAT(entries_of(run.tracks[1].activity),
              ElementsAre(Entry{1, 0, 1}, Entry{1, 1, 1}, Entry{700, 1, 1}));
  EXPECT_THAT(run.scores.at(699), ElementsAre(1, 1, 0));
  EXPECT_THAT(run.scores.at(700), ElementsAre(1, 2, 0));
  EXPECT_EQ(run.prediction, 1);

  model.network.input.binning = Binning::round;
  model.network.input.sum_events = true;
  EXPECT_THAT(entries_of(capture(model, spikes).tracks[0].activity),
              ElementsAre(Entry{1, 14, 2}, Entry{2, 0, 1}, Entry{701, 14, 1}));
}

TEST(Replay, ALongRunIsThinnedAndLosesNoSpike) {
  constexpr int steps = 200'001;
  SpikeList spikes;
  for (std::uint32_t step = 0; step < steps; step += 5) spikes.push_back({step * 1000, 2});
  const viz::Run run = capture(relay({3}, steps, {0, 1, 2}), spikes);
  const viz::Activity& out = run.tracks[1].activity;
  ASSERT_EQ(out.stride(), 4);
  ASSERT_EQ(out.frames(), 50'001);
  for (int frame = 0; frame < out.frames(); ++frame) {
    ASSERT_EQ(out.frame(frame).size(), frame % 5 == 4 ? 0 : 1) << frame;
  }
  EXPECT_THAT(run.scores.at(steps - 1), ElementsAre(0, 0, 40'001));
}

TEST(Terminal, HasADotForEachSpike) {
  const viz::Run run = capture(relay({3}, 120, {2, 0, 1}), {{0, 0}, {7000, 2}, {119'000, 1}});
  const std::vector<std::string> fine = lines_of(draw_raster(run, viz::Glyphs::braille));
  ASSERT_EQ(fine.size(), 5);
  EXPECT_THAT(dots_in({fine[0], fine[1]}, true), ElementsAre(Pair(0, 0), Pair(7, 2), Pair(119, 1)));
  EXPECT_THAT(dots_in({fine[2], fine[3]}, true), ElementsAre(Pair(0, 1), Pair(7, 0), Pair(119, 2)));
  EXPECT_THAT(fine[4], testing::EndsWith("120 ms"));

  const std::vector<std::string> plain = lines_of(draw_raster(run, viz::Glyphs::ascii));
  EXPECT_THAT(dots_in({plain[2], plain[3]}, false),
              ElementsAre(Pair(0, 1), Pair(3, 0), Pair(59, 2)));
  for (const std::string& line : plain) EXPECT_LT(line.size(), 80);
}

TEST(Animation, ShowsEachEventInItsFrame) {
  // ON at row 1, column 2 in step 3, and OFF at row 3, column 0 in step 6.
  viz::Animation animation;
  animation.add(capture(relay({2, 4, 4}, 10, {0, 22, 1}), {{3000, 13}, {6000, 24}}));
  const std::vector<Frame> frames = decode_gif(animation.finish());
  ASSERT_EQ(frames.size(), 10);
  std::vector<std::array<int, 4>> seen;
  for (int i = 0; i < 10; ++i) {
    for (int pixel = 0; pixel < 16; ++pixel) {
      // The video is 256 pixels square, from (12, 46).
      const int warmth = frames[i].warmth(44 + 64 * (pixel % 4), 78 + 64 * (pixel / 4));
      if (std::abs(warmth) > 60) seen.push_back({i, pixel / 4, pixel % 4, warmth > 0 ? 1 : 0});
    }
    // The bar of output 1 turns orange once that has fired.
    EXPECT_EQ(frames[i].warmth(900, 94) > 60, i >= 3) << i;
  }
  EXPECT_THAT(seen, ElementsAre(std::array{3, 1, 2, 1}, std::array{6, 3, 0, 0}));
}

TEST(Playback, StaysWithinItsSize) {
  const NetworkSpec network{{.shape = {50}, .steps = 2000},
                            {"rf"},
                            {{.name = "wide", .size = 300, .weight_scale = 4}, {.size = 3}}};
  const Model model{network, initial_parameters(network)};
  Sample sample;
  for (std::uint32_t i = 0; i < 20'000; ++i) sample.input.push_back({i * 100, i * i % 997 % 50});
  const std::vector stimuli(2, stimulus_of(sample, network.input));
  viz::Replay replay = replay_of(model);

  std::int64_t before = 0;
  for (const std::size_t bytes : {150'000, 600'000, 9'500'000}) {
    const PlaybackPage page = render_playback(replay, stimuli, {.bytes = bytes});
    EXPECT_LE(page.html.size(), bytes);
    EXPECT_EQ(page.neurons, 606);
    EXPECT_GT(page.voltages, before);
    before = page.voltages;
  }
  EXPECT_EQ(before, 606);
}

TEST(Playback, RefusesARunThatIsTooLong) {
  const Model model = relay({3}, 3'000'000, {0, 1, 2});
  viz::Replay replay = replay_of(model);
  const viz::Stimulus stimulus = stimulus_of(Sample{.name = "day"}, model.network.input);
  EXPECT_THAT(input_error([&] { render_playback(replay, {&stimulus, 1}); }),
              HasSubstr("day: has 3000000 steps"));
}

TEST(Playback, PlaysFrames) {
  const Model model = relay({3}, 4, {0, 1, 2});
  std::vector<float> frames(1800);
  frames[1798] = 0.75;
  ScratchDir folder;
  const auto file = folder.write("frames.npy", npy_bytes("(600, 3, 1, 1)", frames));
  const viz::Run run =
      replay_of(model, true).capture({"", -1, 600, [&] {
                                        return Input(file, model.network.input, true);
                                      }});
  EXPECT_THAT(entries_of(run.tracks[0].activity), ElementsAre(std::array{599.0F, 1.0F, 0.75F}));
  EXPECT_THAT(run.scores.at(599), ElementsAre(0, 1, 0));
}

}  // namespace
}  // namespace snn::test::replay_test
