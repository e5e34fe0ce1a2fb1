// snn-data show.
#include <fmt/format.h>

#include <cstdlib>
#include <random>

#include "tests/apps/process.hpp"
#include "tests/viz/decode.hpp"

namespace snn::test::show_test {
namespace {

using testing::ElementsAre;
using testing::Pair;
using Dot = std::array<int, 4>;  ///< Frame, x, y and polarity.

class Show : public ProgramTest {
 protected:
  [[nodiscard]] Outcome show(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"show", "in.csv"});
    return run("snn-data", arguments);
  }

  [[nodiscard]] std::set<Dot> dots_of_gif(int width, int height) const {
    const std::vector<Frame> frames = decode_gif(read_file(at("out.gif")));
    const int zoom = frames.at(0).width / width;
    std::set<Dot> dots;
    for (int i = 0; i < std::ssize(frames); ++i) {
      for (int pixel = 0; pixel < width * height; ++pixel) {
        const auto [y, x] = std::div(pixel, width);
        const int warmth = frames[i].warmth(x * zoom, y * zoom);
        if (std::abs(warmth) > 50) dots.insert({i, x, y, warmth > 0 ? 1 : 0});
      }
    }
    return dots;
  }
};

TEST_F(Show, TheGifHoldsExactlyTheEvents) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::string text = "t_us,x,y,p\n0,31,19,0\n";
  std::set<Dot> expected{{0, 31, 19, 0}};
  for (int i = 0; i < 2000; ++i) {  // In no order of time.
    const auto t = static_cast<int>(random() % 50'000);
    const auto [y, x] = std::div(static_cast<int>(random() % 640), 32);
    text += fmt::format("{},{},{},{}\n", t, x, y, (x + y) % 2);
    expected.insert({t / 5000, x, y, (x + y) % 2});
  }
  scratch.write("in.csv", text);
  const Outcome outcome = show({"--gif=out.gif", "--frame-ms=5", "--json"});
  ASSERT_THAT(outcome, exits(0));
  EXPECT_EQ(outcome.json().at(0)["events"], 2001);
  EXPECT_EQ(outcome.json().at(0)["counts"].size(), 10);
  EXPECT_EQ(dots_of_gif(32, 20), expected);
}

TEST_F(Show, CutsAndPreprocesses) {
  scratch.write("in.csv", "t_us,x,y,p\n0,7,7,1\n10000,1,2,1\n13000,6,5,0\n14000,0,0,1\n");
  ASSERT_THAT(show({"--gif=out.gif", "--from-ms=10", "--to-ms=14", "--frame-ms=2", "--downsample=2",
                    "--flip-x"}),
              exits(0));
  EXPECT_THAT(dots_of_gif(4, 4), ElementsAre(Dot{0, 3, 1, 1}, Dot{1, 0, 2, 0}));
}

TEST_F(Show, DrawsInTheTerminal) {
  scratch.write("in.csv", "t_us,x,y,p\n0,9,7,1\n500,2,3,0\n");
  setenv("LC_ALL", "C.UTF-8", 1);
  const std::vector<std::string> lines = lines_of(show({"--frame-ms=1"}).out);
  unsetenv("LC_ALL");
  EXPECT_EQ(lines.at(0), "in.csv: 2 events of 10x8 pixels, in 1 frame of 1 ms");
  EXPECT_THAT(dots_in({lines.at(2), lines.at(3)}, true), ElementsAre(Pair(2, 3), Pair(9, 7)));
}

TEST_F(Show, OneRowOfChannelsIsARaster) {
  scratch.write("in.csv", "t_us,x,y,p\n0,3,0,0\n75999,0,0,0\n");
  setenv("LC_ALL", "C", 1);
  const std::vector<std::string> lines = lines_of(show({}).out);
  unsetenv("LC_ALL");
  EXPECT_THAT(dots_in({lines.at(1), lines.at(2)}, false), ElementsAre(Pair(0, 3), Pair(75, 0)));
}

TEST_F(Show, SkipsTheSilenceBeforeALateStart) {
  scratch.write("in.csv", "t_us,x,y,p\n7000000,1,1,1\n7100000,2,2,1\n");
  EXPECT_EQ(show({"--json"}).json().at(0)["from_ms"], 7000);
}

TEST_F(Show, RefusesWhatItCannotShow) {
  scratch.write("in.csv", "t_us,x,y,p\n0,1,1,1\n9000000,2,2,1\n");
  const std::string before = read_file(at("in.csv"));
  EXPECT_THAT(show({"--gif=in.csv"}), exits(2, "in.csv: exists, and is not a GIF"));
  EXPECT_EQ(read_file(at("in.csv")), before);
  EXPECT_THAT(show({"--gif=out.gif", "--frame-ms=1"}), exits(2, "makes 9001 frames"));
  EXPECT_THAT(show({"--gif=out.gif", "--from-ms=9500"}), exits(2, "no events at those times"));
  EXPECT_THAT(show({"--from-ms=5", "--to-ms=5"}), exits(2, "--to-ms must be after"));
  scratch.write("in.csv", "t_us,x,y,p\n");
  EXPECT_THAT(show({"--gif=out.gif"}), exits(2, "no events"));
  EXPECT_FALSE(exists(at("out.gif")));
}

}  // namespace
}  // namespace snn::test::show_test
