// The pictures of snn-sim. tests/pages/ looks inside its page.
#include <algorithm>
#include <cstdlib>

#include "tests/apps/process.hpp"
#include "tests/viz/decode.hpp"

namespace snn::test::pictures_test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Pictures : public ProgramTest {
 protected:
  void SetUp() override { ASSERT_THAT(train({"--out=.", "--epochs=1"}), exits(0)); }
  [[nodiscard]] Outcome play(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"--device=cpu", "last.h5"});
    return run("snn-sim", arguments);
  }
};

TEST_F(Pictures, TheRasterFollowsTheResultsAndHasTheirSpikes) {
  setenv("LC_ALL", "en_US.ISO-8859-1", 1);
  const std::string out = play({"test:0"}).out;
  unsetenv("LC_ALL");
  EXPECT_THAT(out, testing::StartsWith(play({"test:0", "--no-raster"}).out + "Raster of test:0:"));
  EXPECT_TRUE(std::ranges::all_of(out, [](unsigned char c) { return c < 128; }));

  const std::vector<std::string> lines = lines_of(out);
  std::vector<int> counts(3);
  for (const auto& [step, neuron] : dots_in({lines.end() - 3, lines.end() - 1}, false)) {
    ++counts.at(neuron);
  }
  EXPECT_EQ(Json(counts), play({"test:0", "--json"}).json().at(0)["counts"]);
  EXPECT_GT(std::ranges::max(counts), 0);
}

TEST_F(Pictures, TheRasterIsForAFewShortInputs) {
  EXPECT_THAT(play({"test:0", "test:1"}).out, HasSubstr("Raster of test:1:"));
  EXPECT_THAT(play({"test:0", "--steps=20000"}).out, HasSubstr("test:0, first 10,000 steps:"));
  EXPECT_THAT(play({"test:0", "test:1", "test:2", "test:3"}).out, Not(HasSubstr("Raster")));
  EXPECT_THAT(play({"test"}).out, Not(HasSubstr("Raster")));
}

TEST_F(Pictures, LeaveTheResultsAlone) {
  const Outcome outcome = play({"test:0", "test:1", "--json", "--html=a.html", "--gif=a.gif"});
  ASSERT_THAT(outcome, exits(0, "Wrote a.html"));
  EXPECT_EQ(outcome.out, play({"test:0", "test:1", "--json"}).out);
  EXPECT_EQ(decode_gif(read_file(at("a.gif"))).size(), 2 * 40);
}

TEST_F(Pictures, ReplaceOnlyTheirOwnKind) {
  scratch.write("slides.html", "<!DOCTYPE html>\n<p>Mine");
  for (const std::string name : {"last.h5", "slides.html", "report.html"}) {
    const std::string before = read_file(at(name));
    EXPECT_THAT(play({"test:0", "--html", name}), exits(2, name + ": exists, and is not"));
    EXPECT_THAT(play({"test:0", "--gif", name}), exits(2, "is not a GIF"));
    EXPECT_EQ(read_file(at(name)), before);
  }
  scratch.write("a.html", "");
  for (const char* input : {"test:0", "test:1"}) {
    EXPECT_THAT(play({input, "--html=a.html", "--gif=a.gif"}), exits(0));
    EXPECT_THAT(read_file(at("a.html")), HasSubstr(input));
  }
}

TEST_F(Pictures, AreRefusedBeforeAnythingIsPlayed) {
  const auto refuses = [&](const Arguments& arguments, const std::string& why) {
    const Outcome outcome = play(arguments);
    EXPECT_THAT(outcome, exits(2, why));
    EXPECT_EQ(outcome.out, "");
  };
  refuses({"test:0", "--html=absent/a.html"}, "absent/a.html: cannot write");
  refuses({"test:0", "--gif=."}, "is not a GIF");
  refuses({"test:0", "--html=a.html", "--gif=a.html"}, "a file of their own");
  refuses({"test", "train", "--html=a.html"}, "up to 16 inputs, and there are 19");
  refuses({"-", "--format=csv", "--html=a.html"}, "from a file");
  refuses({"test:0", "--html=a.html", "--trace=hidden"}, "give LAYER:INDEX");
  refuses({"test:0", "--html=a.html", "--trace=hidden:12"}, "Give hidden:0 to hidden:11");
  refuses({"test:0", "--html=a.html", "--trace=dropout2:0"}, "Layers with neurons: hidden, output");
  for (const auto& entry : std::filesystem::directory_iterator(scratch.path())) {
    EXPECT_THAT(entry.path().filename().string(), Not(testing::StartsWith("a.")));
  }
}

}  // namespace
}  // namespace snn::test::pictures_test
