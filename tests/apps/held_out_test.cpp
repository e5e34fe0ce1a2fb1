// What a checkpoint remembers of its data, and what it keeps to itself.
#include <fmt/format.h>

#include <set>

#include "core/random.hpp"
#include "snn/checkpoint.hpp"
#include "tests/apps/echo.hpp"

namespace snn::test::held_out_test {
namespace {

namespace fs = std::filesystem;

class HeldOut : public ProgramTest {
 protected:
  HeldOut() {
    scratch.write("c.yaml",
                  "input: {shape: 8, steps: 20}\nneuron: {model: loihi}\n"
                  "layers: [{type: dense, size: 2}]\n"
                  "data: {path: secret_name/d, test_fraction: 0.25}\ntraining: {epochs: 1}\n");
    add(0, 16);
  }
  /// Recording i has 40 + i events, by which the JSON tells it from the others.
  void add(int first, int end, int ms = 20) {
    for (int i = first; i < end; ++i) {
      std::string text = "t_us,x\n";
      for (int k = 0; k < 40 + i; ++k)
        text += fmt::format("{},{}\n", k * 1000 * ms / (40 + i),
                            Random(i, Purpose::generate).bits(k) % 8);
      scratch.write(fmt::format("secret_name/d/c{}/{}.csv", i % 2, i), text);
    }
  }
  Outcome train_with(Arguments more) {
    more.insert(more.begin(), {"c.yaml", "--device=cpu"});
    return run("snn-train", more);
  }
  Outcome score(const std::string& model, const std::string& input) {
    return run("snn-sim", {model, input, "--device=cpu", "--json"});
  }
  std::set<int> played(const std::string& model, const std::string& input) {
    const Outcome outcome = score(model, input);
    EXPECT_THAT(outcome, exits(0));
    std::set<int> found;
    for (const Json& events : column(outcome, "events"))
      found.insert(events["read"].get<int>() - 40);
    return found;
  }
};

TEST_F(HeldOut, TrainedFilesNeverBecomeTestFiles) {
  ASSERT_THAT(train_with({"--out=run"}), exits(0));
  const std::set<int> trained = played("run/best.h5", "train");
  ASSERT_EQ(trained.size(), 12);
  ASSERT_THAT(run("snn-model", {"export", "run/best.h5", "a.net", "--device=cpu"}), exits(0));
  add(16, 40);
  ASSERT_THAT(train_with({"--out=tuned", "--start-from=run/best.h5"}), exits(0));
  ASSERT_THAT(train_with({"--out=run", "--resume", "--epochs=2"}), exits(0));
  for (const auto& [model, input] : {std::pair{"run/last.h5", "test"},
                                     {"run/best.h5", "c.yaml"},
                                     {"tuned/best.h5", "test"},
                                     {"a.net", "c.yaml"}}) {
    const std::set<int> test = played(model, input);
    EXPECT_EQ(test.size(), 10);
    for (const int file : test) EXPECT_FALSE(trained.contains(file)) << model << " " << file;
  }
}

TEST_F(HeldOut, AScoreSaysHowManyOfItsSamplesWereTrainedOn) {
  ASSERT_THAT(train_with({"--out=run"}), exits(0));
  EXPECT_EQ(score("run/best.h5", "secret_name/d").json().back()["trained_on"], 12);
  EXPECT_EQ(score("run/best.h5", "test").json().back()["trained_on"], 0);
  fs::copy(at("secret_name/d"), at("day2_test"), fs::copy_options::recursive);
  EXPECT_THAT(score("run/best.h5", "day2_test"), exits(2, "trained on 12 of the 16 test samples"));
}

TEST_F(HeldOut, AModelOfSlicesIsScoredOnSlices) {
  add(0, 16, 60);
  ASSERT_THAT(train_with({"--out=run", "--set=data.slice=true"}), exits(0));
  ASSERT_THAT(run("snn-model", {"export", "run/best.h5", "a.net", "--device=cpu"}), exits(0));
  save_model(at("saved.h5"), load_model(at("run/best.h5")));
  for (const char* model : {"run/best.h5", "saved.h5", "a.net"})
    EXPECT_EQ(score(model, "secret_name/d").json().back()["samples"], 48) << model;
}

TEST_F(HeldOut, OneClassAloneIsRefused) {
  fs::remove_all(at("secret_name/d/c1"));
  EXPECT_THAT(train_with({"--out=run", "--set=data.train=."}), exits(2, "nothing to tell apart"));
}

TEST_F(HeldOut, SharedFilesNameNoFolderOutsideTheWorkingDirectory) {
  fs::create_directory(at("work"));
  const auto from_work = [&](const std::string& program, const Arguments& arguments) {
    return Process(program, arguments, at("work")).finish();
  };
  ASSERT_THAT(from_work("snn-train", {at("c.yaml"), "--device=cpu", "--out", at("work/run")}),
              exits(0));
  ASSERT_THAT(from_work("snn-sim", {"run/best.h5", at("secret_name/d"), "--device=cpu",
                                    "--html=page.html", "--record=record.h5"}),
              exits(0));
  ASSERT_THAT(from_work("snn-model", {"export", at("work/run/best.h5"), "a.net", "--device=cpu"}),
              exits(0));
  for (const char* file :
       {"run/best.h5", "run/last.h5", "run/report.html", "page.html", "record.h5", "a.net"}) {
    const std::string bytes = read_file(at("work") / file);
    EXPECT_EQ(bytes.find("secret_name"), std::string::npos) << file;
    EXPECT_EQ(bytes.find(scratch.path().filename().string()), std::string::npos) << file;
  }
  EXPECT_EQ(played("work/run/best.h5", "test").size(), 4);  // By way of config.yaml.
}

TEST_F(HeldOut, ACheckpointFindsItsDataAfterBothHaveMoved) {
  ASSERT_THAT(train_with({"--out=run"}), exits(0));
  fs::create_directory(at("moved"));
  fs::rename(at("run"), at("moved/run"));
  fs::rename(at("secret_name"), at("moved/secret_name"));
  EXPECT_EQ(played("moved/run/best.h5", "test").size(), 4);
}

}  // namespace
}  // namespace snn::test::held_out_test
