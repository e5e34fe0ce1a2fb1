#include "snn/checkpoint.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <limits>
#include <numeric>

#include "core/hdf5/writer.hpp"
#include "tests/support/files.hpp"

#ifdef __SANITIZE_ADDRESS__
// HDF5 itself leaks when a write fails or a checksum is wrong, and these tests provoke both.
extern "C" const char* __lsan_default_suppressions() { return "leak:libhdf5"; }
#endif

namespace snn::test::checkpoint_test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

Array ramp(std::int64_t rows, std::int64_t columns, float start) {
  Array array{{rows, columns}, std::vector<float>(rows * columns)};
  std::iota(array.values.begin(), array.values.end(), start);
  return array;
}

EpochResult example_epoch(int epoch) {
  return {.epoch = epoch,
          .train = {1.0 / epoch, 0.1},
          .test = {.loss = 1e300},
          .learning_rate = 0.01,
          .seconds = 0.3,
          .firing_rates = {{"zeta", 0.02}, {"alpha", 0.0}},
          .gradient_norms = {{"zeta", 7.0 / 3}}};
}

Checkpoint example(int inputs = 6) {
  Checkpoint c;
  c.config.network.input = {.shape = {inputs, 1, 1}, .steps = 20};
  c.config.network.layers = {{.name = "zeta", .size = 5}, {.name = "alpha", .size = 3}};
  c.config.data.generate.emplace().type = Generator::random;
  c.config.training.seed = std::numeric_limits<std::uint64_t>::max() - 1;
  c.parameters = {{"zeta/weight", ramp(5, inputs, 0.1F)}, {"alpha/weight", ramp(3, 5, -7.3F)}};
  c.classes = {"wave", "", "größe \xff"};
  c.step = (std::int64_t{1} << 60) + 1;
  c.optimizer = {{"first", {{"zeta/weight", ramp(5, inputs, 1e-3F)}}}, {"unused", {}}};
  c.history = {example_epoch(1), example_epoch(2)};
  return c;
}

bool same(const Checkpoint& a, const Checkpoint& b) {
  return to_yaml(a.config) == to_yaml(b.config) && a.parameters == b.parameters &&
         a.classes == b.classes && a.step == b.step && a.optimizer == b.optimizer &&
         a.history == b.history;
}

class CheckpointFile : public testing::Test {
 protected:
  [[nodiscard]] std::string refusal() const {
    return input_error([&] { load_checkpoint(path); });
  }
  [[nodiscard]] auto files() const {
    return std::distance(fs::directory_iterator(scratch.path()), fs::directory_iterator());
  }

  ScratchDir scratch;
  fs::path path = scratch.path() / "run.h5";
};

TEST_F(CheckpointFile, KeepsEverything) {
  const Checkpoint saved = example(40'000);  // Several chunks, the last one partly filled.
  save_checkpoint(path, saved);
  EXPECT_TRUE(same(load_checkpoint(path), saved));
  EXPECT_EQ(files(), 1);
}

TEST_F(CheckpointFile, MayHoldNothingButAConfig) {
  const Checkpoint saved{.config = example().config, .parameters = {}};
  save_checkpoint(path, saved);
  EXPECT_TRUE(same(load_checkpoint(path), saved));
}

TEST_F(CheckpointFile, IsAModelWhateverItsName) {
  const Checkpoint saved = example();
  save_checkpoint(scratch.path() / "run.net", saved);
  const Model model = load_model(scratch.path() / "run.net");
  EXPECT_EQ(model.network.input, saved.config.network.input);
  EXPECT_EQ(model.parameters, saved.parameters);
  EXPECT_EQ(model.classes, saved.classes);
}

TEST_F(CheckpointFile, TellsNotANumberFromAbsent) {
  Checkpoint saved = example();
  saved.history[0].validation.loss = std::nan("");
  save_checkpoint(path, saved);
  const std::vector<EpochResult> history = load_checkpoint(path).history;
  EXPECT_TRUE(std::isnan(history[0].validation.loss.value_or(0)));
  EXPECT_FALSE(history[1].validation.loss);
}

TEST_F(CheckpointFile, KeepsLayersThatChangeBetweenEpochs) {
  Checkpoint saved = example();
  saved.history[1].firing_rates = {{"alpha", 1}, {"new", 2}, {"zeta", 3}};
  save_checkpoint(path, saved);
  EXPECT_EQ(load_checkpoint(path).history, saved.history);
}

TEST_F(CheckpointFile, LongHistoryTakesLittleMoreThanItsNumbers) {
  Checkpoint saved = example();
  for (int epoch = 3; epoch <= 10'000; ++epoch) saved.history.push_back(example_epoch(epoch));
  save_checkpoint(path, saved);
  EXPECT_TRUE(same(load_checkpoint(path), saved));
  EXPECT_LT(fs::file_size(path), 10'000 * 12 * 10);
}

TEST_F(CheckpointFile, FailedWriteLeavesTheOldFileAndNothingElse) {
  save_checkpoint(path, example());
  const Checkpoint large = example(10'000);
  save_checkpoint(scratch.path() / "large.h5", large);
  const rlim_t needed = fs::file_size(scratch.path() / "large.h5");
  fs::remove(scratch.path() / "large.h5");

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const rlim_t bytes : {rlim_t{0}, rlim_t{3000}, needed / 2, needed - 1}) {
    const rlimit small{bytes, usual.rlim_max};
    std::string message;
    setrlimit(RLIMIT_FSIZE, &small);
    try {
      save_checkpoint(path, large);
    } catch (const Error& error) {
      message = error.what();
    }
    setrlimit(RLIMIT_FSIZE, &usual);
    EXPECT_THAT(message, AllOf(HasSubstr("run.h5"), HasSubstr("File too large"))) << bytes;
    EXPECT_TRUE(same(load_checkpoint(path), example()));
    EXPECT_EQ(files(), 1);
  }
  std::signal(SIGXFSZ, handler);
  save_checkpoint(path, large);
  EXPECT_TRUE(same(load_checkpoint(path), large));
}

TEST_F(CheckpointFile, NamesAPlaceWhereItCannotBeWritten) {
  EXPECT_THAT(input_error([&] { save_checkpoint(scratch.path() / "no/run.h5", example()); }),
              HasSubstr("no/run.h5: cannot write: No such file"));
  EXPECT_THAT(input_error([&] { save_checkpoint(scratch.path(), example()); }),
              HasSubstr("not a file"));
}

TEST_F(CheckpointFile, RefusesOtherFiles) {
  EXPECT_THAT(refusal(), HasSubstr("run.h5: No such file"));
  scratch.write("run.h5", "");
  EXPECT_THAT(refusal(), HasSubstr("run.h5: the file is empty"));
  scratch.write("run.h5", "layers: []\n");
  EXPECT_THAT(refusal(), HasSubstr("run.h5: not an HDF5 file"));
  hdf5::Writer(path).commit();
  EXPECT_THAT(refusal(), HasSubstr("run.h5: this is another program's HDF5 file"));
}

TEST_F(CheckpointFile, RefusesANewerVersion) {
  hdf5::Writer writer(path);
  writer.write_attribute("format", "ranvier-checkpoint");
  writer.write_attribute("version", std::int64_t{4});
  writer.commit();
  EXPECT_THAT(refusal(), HasSubstr("run.h5: checkpoint version 4 is newer"));
}

TEST_F(CheckpointFile, RefusesAFileCutShort) {
  save_checkpoint(path, example());
  for (const std::uintmax_t size : {fs::file_size(path) - 1, fs::file_size(path) / 2, 20UL}) {
    fs::resize_file(path, size);
    EXPECT_THAT(refusal(), HasSubstr("run.h5: the file is damaged or cut short"));
  }
}

// A changed bit may fall in padding, but it must never change what is read.
TEST_F(CheckpointFile, NoticesDamageAnywhere) {
  const Checkpoint saved = example();
  save_checkpoint(path, saved);
  const std::string intact = read_file(path);
  for (std::size_t at = 0; at < intact.size(); at += 29) {
    std::string bytes = intact;
    bytes[at] ^= 0x10;
    scratch.write("run.h5", bytes);
    try {
      EXPECT_TRUE(same(load_checkpoint(path), saved)) << "byte " << at;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("run.h5"));
    }
  }
}

}  // namespace
}  // namespace snn::test::checkpoint_test
