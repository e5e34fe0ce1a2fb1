// What earlier releases have stored must open, and mean the same. The numbers here are theirs.
#include <fmt/format.h>

#include "core/hdf5/file.hpp"
#include "snn/checkpoint.hpp"
#include "tests/apps/process.hpp"

namespace snn::test::released_test {
namespace {

namespace fs = std::filesystem;

class Released : public ProgramTest {
 protected:
  Released() { fs::copy(fixture("released"), scratch.path()); }

  static void expect_third_epoch(const Outcome& outcome) {
    ASSERT_THAT(outcome, exits(0));
    const Json epoch = outcome.json().back();
    EXPECT_EQ(epoch["epoch"], 3);
    EXPECT_NEAR(epoch["train_loss"], 0.0984349, 1e-6);
    EXPECT_NEAR(epoch["test_loss"], 0.1322889, 1e-6);
    EXPECT_NEAR(epoch["firing_rates"]["hidden"], 0.20625, 1e-9);
  }
};

TEST_F(Released, ConfigTrainsAsItDid) {
  for (const std::string version : {"1", "2"}) {
    expect_third_epoch(run("snn-train", {"config-" + version + ".yaml", "--device=cpu",
                                         "--epochs=3", "--out", version, "--json"}));
  }
}

TEST_F(Released, CheckpointsResumeAsTheyDid) {
  for (const std::string version : {"1", "2", "3"}) {
    fs::create_directory(at(version));
    fs::copy(at("checkpoint-" + version + ".h5"), at(version + "/last.h5"));
    EXPECT_EQ(load_checkpoint(at(version + "/last.h5")).partial.has_value(), version == "2");
    expect_third_epoch(run("snn-train", {"config-1.yaml", "--device=cpu", "--epochs=3", "--out",
                                         version, "--resume", "--json"}));
  }
}

TEST_F(Released, ARunOnFilesKeepsItsSplits) {
  const auto add_files = [&](int first, int end) {
    for (int i = first; i < end; ++i) {
      std::string text = "x,y,p,t_us\n";
      for (int k = 0; k < 80; ++k) {
        text += fmt::format("{},{},{},{}\n", (k * (i + 1) + i) % 4, (k / 3 + i * k / 7) % 3,
                            (k + i) % 2, 250 * k + i);
      }
      scratch.write(fmt::format("data/{}/{}.csv", i % 2, i), text);
    }
  };
  const auto resume = [&](const std::string& epochs) {
    return run("snn-train", {"config-1-files.yaml", "--device=cpu", "--epochs", epochs, "--out=.",
                             "--resume", "--json"});
  };
  fs::copy(at("checkpoint-2-files.h5"), at("last.h5"));
  add_files(0, 32);
  EXPECT_THAT(resume("3"), exits(2));

  fs::remove_all(at("data"));
  add_files(0, 20);
  for (const auto& [epochs, validation, test] :
       {std::tuple{"3", 86.387503, 84.293755}, {"4", 83.925005, 82.587505}}) {
    const Outcome outcome = resume(epochs);
    ASSERT_THAT(outcome, exits(0));
    EXPECT_NEAR(outcome.json().back()["validation_loss"], validation, 1e-4);
    EXPECT_NEAR(outcome.json().back()["test_loss"], test, 1e-4);
  }
}

TEST_F(Released, ModelsPlayAsTheyDid) {
  // NIR has no latency between layers, so one more spike arrives in time.
  for (const auto& [model, spikes] : {std::pair{"checkpoint-1.h5", 12},
                                      {"checkpoint-3.h5", 12},
                                      {"export-1.net", 12},
                                      {"export-1.nir", 13},
                                      {"export-2.net", 12},
                                      {"export-2.nir", 13}}) {
    const Outcome outcome = run("snn-sim", {model, "events.csv", "--device=cpu", "--json"});
    ASSERT_THAT(outcome, exits(0));
    EXPECT_EQ(outcome.json()[0]["counts"], Json({0, spikes, 0})) << model;
  }
}

TEST_F(Released, AGraphForSpeckKeepsItsNeurons) {
  const Outcome outcome =
      run("snn-sim", {"export-2-speck.nir", "events.csv", "--device=cpu", "--json"});
  ASSERT_THAT(outcome, exits(0));
  EXPECT_EQ(outcome.json()[0]["counts"], Json({10, 7, 0}));
}

TEST_F(Released, APrunedRunResumesAndIsExtended) {
  fs::copy(at("checkpoint-3-pruned.h5"), at("last.h5"));
  for (const auto& [epochs, loss] : {std::pair{"6", 0.0845937}, {"9", 0.0480381}}) {
    const Outcome outcome =
        run("snn-train", {"config-2.yaml", "--set=training.pruning.sparsity=0.5", "--device=cpu",
                          "--epochs", epochs, "--out=.", "--resume", "--json"});
    ASSERT_THAT(outcome, exits(0));
    EXPECT_NEAR(outcome.json().back()["train_loss"], loss, 1e-6);
  }
}

TEST_F(Released, RecordingsKeepTheirLayout) {
  fs::copy(at("recording-1.h5"), at("new.h5"));
  ASSERT_THAT(run("snn-sim", {"checkpoint-1.h5", "events.csv", "--device=cpu", "--layer=output",
                              "--record=new.h5"}),
              exits(0));
  const hdf5::File old = hdf5::File::open(at("recording-1.h5"));
  const hdf5::File now = hdf5::File::open(at("new.h5"));
  EXPECT_THAT(now.datasets("/"), testing::IsSupersetOf(old.datasets("/")));
  for (const char* name : {"inputs/0/output/spikes", "inputs/0/output/voltages"})
    EXPECT_TRUE(now.read_array(name) == old.read_array(name)) << name;
}

}  // namespace
}  // namespace snn::test::released_test
