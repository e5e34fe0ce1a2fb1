#include "snn/recording.hpp"

#include <gmock/gmock.h>

#include "core/hdf5/file.hpp"
#include "tests/support/files.hpp"

namespace snn::test::recording_test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Recording, JoinsChunksOfAnyLength) {
  const ScratchDir scratch;
  const fs::path path = scratch.path() / "out.h5";
  RecordingWriter writer(path, 0.5, {"a.bs2", "test:3"}, {"conv1"});
  writer.append_spikes(1, "conv1", {{2, 1, 1, 2}, {0, 1, 1, 0}});
  writer.append_voltages(0, "conv1", {{1, 1, 1, 2}, {0.25F, -3}});
  writer.append_spikes(1, "conv1", {{1, 1, 1, 2}, {1, 1}});
  writer.append_spikes(1, "conv1", {{3, 1, 1, 2}, {0, 0, 1, 0, 0, 1}});
  EXPECT_THROW(writer.append_spikes(1, "conv1", {{1, 2, 1, 1}, {1, 1}}), Error);
  EXPECT_FALSE(fs::exists(path));
  writer.finish();

  const auto file = hdf5::File::open(path);
  EXPECT_EQ(file.read_text_attribute("format"), "ranvier-recording");
  EXPECT_EQ(file.read_number_attribute("version"), 1);
  EXPECT_EQ(file.read_number_attribute("dt_ms"), 0.5);
  EXPECT_THAT(file.read_texts("input_names"), ElementsAre("a.bs2", "test:3"));
  EXPECT_THAT(file.read_texts("layer_names"), ElementsAre("conv1"));
  EXPECT_EQ(file.read_array("inputs/1/conv1/spikes"),
            (Array{{6, 1, 1, 2}, {0, 1, 1, 0, 1, 1, 0, 0, 1, 0, 0, 1}}));
  EXPECT_EQ(file.read_array("inputs/0/conv1/voltages"), (Array{{1, 1, 1, 2}, {0.25F, -3}}));
  EXPECT_THAT(input_error([&] { load_model(path); }), HasSubstr("\"ranvier-recording\" file"));
}

TEST(Recording, CompressesSparseSpikes) {
  const ScratchDir scratch;
  Array spikes{{100, 8, 16, 16}, std::vector<float>(100 * 8 * 16 * 16)};
  for (std::size_t i = 0; i < spikes.values.size(); i += 101) spikes.values[i] = 1;
  RecordingWriter writer(scratch.path() / "out.h5", 1, {"a"}, {"conv1"});
  for (int i = 0; i < 4; ++i) writer.append_spikes(0, "conv1", spikes);
  writer.finish();
  EXPECT_LT(fs::file_size(scratch.path() / "out.h5"),
            4 * spikes.values.size() * sizeof(float) / 30);
}

TEST(Recording, LeavesAnOlderFileUnlessFinished) {
  const ScratchDir scratch;
  const fs::path path = scratch.path() / "out.h5";
  RecordingWriter(path, 1, {"older"}, {}).finish();
  const std::string older = read_file(path);
  RecordingWriter(path, 1, {"a"}, {"dense1"}).append_spikes(0, "dense1", {{1, 1, 1, 1}, {1}});
  EXPECT_EQ(read_file(path), older);
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), fs::directory_iterator()), 1);
}

TEST(Recording, ReplacesOnlyARecording) {
  ScratchDir scratch;
  const fs::path path = scratch.path() / "out.h5";
  for (const char* input : {"older", "newer"}) RecordingWriter(path, 1, {input}, {}).finish();
  EXPECT_EQ(hdf5::File::open(path).read_text("input_names"), "newer");

  const fs::path notes = scratch.write("notes.h5", "text");
  EXPECT_THAT(input_error([&] { RecordingWriter(notes, 1, {"a"}, {}).finish(); }),
              HasSubstr("not a Ranvier recording"));
  EXPECT_EQ(read_file(notes), "text");
}

}  // namespace
}  // namespace snn::test::recording_test
