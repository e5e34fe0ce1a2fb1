// Runs and series through the library, against those of snn-train.
#include <fmt/format.h>

#include <set>
#include <stdexcept>

#include "core/random.hpp"
#include "snn/series.hpp"
#include "tests/apps/process.hpp"
#include "tests/apps/runs.hpp"

namespace snn::test::library_test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::set<fs::path> files_in(const fs::path& folder) {
  std::set<fs::path> names;
  for (const fs::directory_entry& file : fs::directory_iterator(folder))
    names.insert(file.path().filename());
  return names;
}

class LibraryRun : public ProgramTest {
 protected:
  [[nodiscard]] snn::Run open(const RunOptions& options, const Arguments& set = {}) const {
    return {load_run_config(at("tiny.yaml"), {set}, options), Device("cpu"), options};
  }

  /// Recordings of random events, in the folders of two classes.
  void add_recordings(int first, int end) {
    for (int i = first; i < end; ++i) {
      std::string text = "t_us,x\n";
      for (int k = 0; k < 40; ++k)
        text += fmt::format("{},{}\n", k * 500, Random(i, Purpose::generate).bits(k) % 8);
      scratch.write(fmt::format("d/c{}/{}.csv", (i + 1) % 2, i), text);
    }
  }
};

TEST_F(LibraryRun, LeavesTheFolderOfTheCommand) {
  ASSERT_THAT(train({"--out=command"}), exits(0));
  snn::Run run = open({.out = at("library")});
  run.fit();
  expect_same_run(at("command"), at("library"));
  EXPECT_EQ(files_in(at("library")), files_in(at("command")));
  EXPECT_EQ(read_file(at("library/config.yaml")), read_file(at("command/config.yaml")));

  ASSERT_THAT(train({"--out=tuned", "--start-from=library/best.h5"}), exits(0));
  open({.out = at("tuned too"), .start_from = at("command/best.h5")}).fit();
  expect_same_run(at("tuned"), at("tuned too"));
}

TEST_F(LibraryRun, ItAndTheCommandResumeEachOther) {
  ASSERT_THAT(train({"--out=whole", "--epochs=4"}), exits(0));
  int polls = 0;
  snn::Run first = open({.out = at("cut"), .should_stop = [&] { return ++polls > 1; }});
  EXPECT_THAT([&] { first.fit(); }, ThrowsMessage<Error>(HasSubstr("saved after step")));
  ASSERT_THAT(train({"--out=cut", "--resume", "--epochs=2"}), exits(0, "Resuming after step"));
  open({.out = at("cut"), .resume = true}, {"training.epochs=4"}).fit();
  expect_same_run(at("whole"), at("cut"));
}

TEST_F(LibraryRun, AnExceptionFromACallbackLosesNoStep) {
  ASSERT_THAT(train({"--out=whole"}), exits(0));
  snn::Run run = open({.out = at("cut")});
  const auto fail = [](std::size_t, std::size_t) { throw std::domain_error("mine"); };
  EXPECT_THROW(run.fit({.on_progress = fail}), std::domain_error);
  EXPECT_TRUE(load_checkpoint(at("cut/last.h5")).partial);
  run.fit();
  expect_same_run(at("whole"), at("cut"));
}

TEST_F(LibraryRun, ReplacesNothingUnasked) {
  snn::Run first = open({.out = at("out")});
  EXPECT_THAT(train({"--out=out"}), exits(2, "is in use by another run"));
  first.fit({.on_epoch = [](const EpochResult&) { return false; }});
  EXPECT_THAT(input_error([&] { open({.out = at("out")}).fit(); }), HasSubstr("already holds"));

  ASSERT_THAT(train({"--out=out", "--overwrite", "--seed=1"}), exits(0));
  const std::string theirs = read_file(at("out/last.h5"));
  EXPECT_THAT(input_error([&] { first.fit(); }), HasSubstr("changed by another run"));
  EXPECT_TRUE(read_file(at("out/last.h5")) == theirs);
}

TEST_F(LibraryRun, ASeriesEqualsThatOfTheCommand) {
  ASSERT_THAT(train({"--out=command", "--seeds=2", "--grid=training.batch=2,4"}), exits(0));
  std::vector<GridSetting> series = plan_series(
      {"training.batch=2,4"}, "2",
      [&](const std::vector<std::string>& set) { return load_config(at("tiny.yaml"), {set}); });
  run_series(series, Device("cpu"), {.out = at("library")});
  for (const char* name : {"runs.csv", "summary.csv"})
    EXPECT_EQ(read_file(at("library") / name), read_file(at("command") / name)) << name;
  EXPECT_EQ(series[1].runs[1].history.size(), 3);
}

TEST_F(LibraryRun, AfterValidationSamplesAreAddedTheBestEpochIsScoredOnThem) {
  // Nothing is learned, so every epoch would score alike on any one validation set.
  scratch.write("tiny.yaml",
                "input: {shape: 8, steps: 20}\nneuron: {model: lif}\n"
                "layers: [{type: dense, size: 2, neuron: {model: readout}}]\n"
                "data: {path: d, validation_fraction: 0.5}\n"
                "training: {epochs: 1, optimizer: {learning_rate: 0}}\n");
  add_recordings(0, 8);
  ASSERT_THAT(train({"--out=out"}), exits(0));
  int improvements = 0;
  for (int epochs = 2; epochs <= 6; ++epochs) {
    add_recordings(8 * (epochs - 1), 8 * epochs);
    EXPECT_THAT(train({"--out=out", "--resume", fmt::format("--epochs={}", epochs)}),
                exits(0, "so epoch 1, the best so far, was scored again"));
    const std::vector<EpochResult> history = load_checkpoint(at("out/last.h5")).history;
    improvements += history.back().validation.accuracy > history[0].validation.accuracy ? 1 : 0;
  }
  ASSERT_GT(improvements, 0) << "no later validation set is easier, so this tests nothing";
  const Checkpoint last = load_checkpoint(at("out/last.h5"));
  const Checkpoint best = load_checkpoint(at("out/best.h5"));
  EXPECT_EQ(best.history.size(), 1);

  snn::Run run = open({.out = at("out"), .resume = true});
  EXPECT_EQ(run.best_epoch(), 1);
  EXPECT_TRUE(run.start().restore(last, best) == last.history.back().validation);
}

}  // namespace
}  // namespace snn::test::library_test
