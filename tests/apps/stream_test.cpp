#include <fmt/format.h>
#include <sys/stat.h>

#include <chrono>
#include <csignal>
#include <fstream>

#include "core/hdf5/file.hpp"
#include "tests/apps/echo.hpp"

namespace snn::test::stream_test {
namespace {

using namespace nlohmann::literals;
using namespace std::string_literals;
using testing::HasSubstr;

class Stream : public EchoTest {
 protected:
  [[nodiscard]] Process start(const Arguments& arguments, Output output = Output::file) const {
    return {"snn-sim", with_model(arguments), scratch.path(), output};
  }
};

const std::string events = "t,x,y,p\n1000,0,0,1\n9999,0,0,1\n10000,2,0,1\n34500,1,0,1\n";

TEST_F(Stream, AnswersEachWindowOfAPipeOrAFile) {
  const Outcome piped = play({"-", "--json"}, events);
  ASSERT_THAT(piped, exits(0, "standard input: 4 events read, 4 played."));
  EXPECT_EQ(column(piped, "counts"), "[[2,0,0], [0,0,1], [0,0,0], [0,1,0]]"_json);
  EXPECT_EQ(column(piped, "prediction"), "[0, 2, null, 1]"_json);
  EXPECT_EQ(column(piped, "start_ms"), "[0, 10, 20, 30]"_json);
  EXPECT_EQ(column(piped, "stop_ms"), "[10, 20, 30, 35]"_json);
  EXPECT_EQ(column(piped, "played_events"), "[2, 1, 0, 1]"_json);

  scratch.write("a.csv", events);
  EXPECT_EQ(play({"a.csv", "--window-ms=20"}).out,
            "a.csv [0, 20) ms: prediction 0, 2 of 3 spikes\n"
            "a.csv [20, 35) ms: prediction 1, 1 of 1 spikes\n");
  EXPECT_EQ(column(play({"-", "--whole", "--json"}, events), "counts"), "[[2,1,1]]"_json);
  EXPECT_EQ(column(play({"-", "--steps=15", "--json"}, events), "stop_ms"), "[10, 15]"_json);
  EXPECT_EQ(column(play({"-", "--steps=50", "--json"}, events), "window").size(), 5);
}

TEST_F(Stream, WindowsAreDifferencesOfOneLongPlayback) {
  ASSERT_THAT(train({"--out=.", "--epochs=1"}), exits(0));
  std::filesystem::rename(at("last.h5"), at("echo.h5"));  // It has leaks and delays.
  std::string text = "t,x,y,p\n";
  for (int i = 0; i < 9000; ++i)
    text += fmt::format("{},{},{},{}\n", i * 290, i * i % 5, i / 3 % 4, i / 7 % 2);
  scratch.write("long.csv", text);
  // Windows of over a second are gathered in parts.
  for (const int window : {370, 1100}) {
    const std::string flag = fmt::format("--window-ms={}", window);
    const Json windows = column(play({"-", flag, "--json", "--chunk=64"}, text), "counts");
    EXPECT_EQ(column(play({"long.csv", flag, "--json"}), "counts"), windows);
    ASSERT_EQ(windows.size(), 2610 / window + 1);
    std::vector<int> sums(3);
    for (std::size_t w = 0; w < windows.size(); ++w) {
      for (int i = 0; i < 3; ++i) sums[i] += windows[w][i].get<int>();
      const std::string steps = fmt::format("--steps={}", std::min<int>(window * (w + 1), 2610));
      EXPECT_EQ(column(play({"long.csv", steps, "--json"}), "counts")[0], Json(sums)) << steps;
    }
    EXPECT_GT(sums[0] + sums[1] + sums[2], 100);
  }
}

TEST_F(Stream, AnswersWhileThePipeStalls) {
  const std::string evt2 = "% evt 2.0\n% end\n\0\0\0\x80\0\x08\0\x10"s;
  const std::string es = "Event Stream\2\0\0\1\3\0\1\0\1\1\0\0\0"s;
  struct Case {
    Arguments arguments;
    std::string first, second;  // An event of pixel 1 at time 0, and then one after 10 ms.
  };
  const std::vector<Case> cases{
      {{"-"}, "# a camera\r\nt,x,y,p\r\n0,1,0,1\r\n", "10000,0,0,1\r\n1"},
      {{"-", "--columns=xypt"}, "1 0 1 0\n", "0 0 1 10000\n"},
      {{"-", "--format=bs2"},
       "\1\0\x80\0\0\1\0\x80\0\1\1\0\x80\0\2\1\0\x80\0\3"s,
       "\0\0\x80\x27\x10\0"s},
      {{"-"}, evt2, "\0\1\0\x80\0\0\0\x10"s},
      {{"-"}, es, std::string(80, '\xff') + "\1\0\0\0\0"s},
      {{"-", "--sensor=cochlea"}, "#!AER-DAT2.0\r\n\0\0\0\1\0\0\0\0"s, "\0\0\0\0\0\0\x27\x10"s}};
  for (const Case& one : cases) {
    Process process = start(one.arguments);
    process.write(one.first);
    process.wait_until_read();
    process.write(one.second);
    EXPECT_TRUE(process.wait_for("[0, 10) ms: prediction 1, 1 of 1 spikes\n")) << one.first;
  }
  Process process = start({"-"});
  process.write(events);
  ASSERT_TRUE(process.wait_for("[20, 30) ms: no output fired\n"));
  process.write("40000,0,0,1\n");
  EXPECT_TRUE(process.wait_for("[30, 40) ms: prediction 1"));
}

TEST_F(Stream, CountsLateAndReorderedEvents) {
  const Outcome outcome =
      play({"-", "--json"}, "t,x\n5000,0\n2000,1\n12000,2\n9000,0\n11000,2\n25000,7\n");
  ASSERT_THAT(outcome, exits(0, "arrive after their time"));
  EXPECT_EQ(column(outcome, "counts"), "[[1,1,0], [0,0,2]]"_json);
  EXPECT_EQ(column(outcome, "late_events"), "[0, 1]"_json);
  EXPECT_THAT(outcome.err,
              HasSubstr("4 played, 2 put back in order, 1 too late, 1 outside the input."));
}

TEST_F(Stream, StartsAtTheFirstEventOfARunningClock) {
  const std::string unix_time = "t,x\n1700000000000000,0\n1700000000012000,1\n";
  EXPECT_EQ(column(play({"-", "--json"}, unix_time), "counts"), "[[1,0,0], [0,1,0]]"_json);
  EXPECT_THAT(play({"-", "--start=zero"}, unix_time), exits(2, "--start first_event"));
  EXPECT_THAT(play({"-", "--window-ms=6000"}, "t,x\n11000000,0\n"), exits(0, "10 s of silence"));
}

TEST_F(Stream, EndsCleanlyOnASignalOrAClosedOutput) {
  Process interrupted = start({"-", "--json", "--record=out.h5"});
  interrupted.write(events + "40");
  ASSERT_TRUE(interrupted.wait_for("\"window\":2"));
  interrupted.send(SIGINT);
  const Outcome outcome = interrupted.wait();
  EXPECT_THAT(outcome, exits(0, "4 events read, 3 played, 1 left waiting."));
  EXPECT_EQ(outcome.json().size(), 3);
  EXPECT_EQ(hdf5::File::open(at("out.h5")).shape("inputs/0/out/spikes")[0], 30);

  Process unread = start({"-"}, Output::closed_pipe);
  unread.write(events);
  EXPECT_THAT(unread.wait(), exits(0));
}

TEST_F(Stream, ReadsANamedPipe) {
  ASSERT_EQ(mkfifo(at("camera").c_str(), 0600), 0);
  Process process = start({"camera", "--json"});
  std::ofstream(at("camera")) << events;
  EXPECT_EQ(column(process.finish(), "prediction"), "[0, 2, null, 1]"_json);
}

TEST_F(Stream, MemoryDoesNotGrow) {
  Process process = start({"-", "--window-ms=100"});
  process.write("t,x\n");
  auto peak_after = [&, second = 0](int seconds) mutable {
    for (; second < seconds; ++second) {
      std::string text;
      for (int us = 20; us <= 1'000'000; us += 20)
        text += fmt::format("{},1\n", second * 1'000'000 + us);
      process.write(text);
    }
    EXPECT_TRUE(process.wait_for(fmt::format(", {}000) ms", seconds)));
    return process.peak_kib();
  };
  const long early = peak_after(1);
  EXPECT_LT(peak_after(40) - early, 4096);  // Two million events would take 16 MiB or more.
}

TEST_F(Stream, RealtimeIsNeverEarly) {
  scratch.write("a.csv", "t,x\n0,0\n299000,1\n");
  const auto began = std::chrono::steady_clock::now();
  const Outcome outcome = play({"a.csv", "--realtime", "--json"});
  EXPECT_GE(std::chrono::steady_clock::now() - began, std::chrono::milliseconds(300));
  EXPECT_EQ(outcome.out, play({"a.csv", "--window-ms=10", "--json"}).out);
}

TEST_F(Stream, RealtimeSaysIfItCannotKeepUp) {
  // Ten thousand neurons would have to take a step each microsecond, and so until it is noticed.
  echo.config.network.input.dt_ms = 0.001;
  echo.config.network.layers[0].size = 10000;
  echo.parameters["out/weight"] = {{10000, 3}, std::vector<float>(30000)};
  save();
  Process process = start({"-", "--realtime", "--window-ms=1"});
  process.write("t,x\n0,0\n9000000,0\n");
  EXPECT_TRUE(process.wait_for("cannot keep up"));
  process.send(SIGTERM);
  EXPECT_THAT(process.wait(), exits(0, "--realtime fell up to"));
}

TEST_F(Stream, BadUsageOrInputHasStatusTwo) {
  EXPECT_THAT(play({"-"}), exits(0, "no events to play"));
  EXPECT_THAT(play({"-"}, events + "35000,one,0,1\n"), exits(2, "standard input:6"));
  EXPECT_THAT(play({"-"}, "\1\0\x80\0\0"s), exits(2, "Pass --format"));
  EXPECT_THAT(play({"-"}, read_file(at("echo.h5"))), exits(2, "cannot be read from a pipe"));
  EXPECT_THAT(play({"-"}, "t,x\n0,50\n"), exits(2, "lie outside the input"));
  EXPECT_THAT(play({"-", "--format=mp4"}), exits(2, "give bs1"));
  EXPECT_THAT(play({"-", "--window-ms=2.5"}), exits(2, "such as 3."));
  EXPECT_THAT(play({"-", "--hot-pixel-hz=9"}), exits(2, "--hot-pixel-hz 0"));
  EXPECT_THAT(play({"-", "--evaluate"}), exits(2, "--evaluate does not go with"));
  EXPECT_THAT(play({"-", "-"}), exits(2, "once"));
  EXPECT_THAT(play({"a.csv", "--format=csv"}), exits(2, "no INPUT is one"));
}

}  // namespace
}  // namespace snn::test::stream_test
