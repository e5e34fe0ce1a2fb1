#include <gmock/gmock.h>

#include "snn/dataset.hpp"
#include "tests/support/files.hpp"

namespace snn::test {
namespace {

TEST(Aedat4, OneOfSeveralCamerasMustBeNamed) {
  SNN_REQUIRE_DATA("events/aedat4/davis346_lz4.aedat4");
  const std::filesystem::path real = data_dir() / "events/aedat4/davis346_lz4.aedat4";
  std::string bytes = read_file(real);
  bytes.replace(bytes.find(">IMUS<"), 6, ">EVTS<");
  ScratchDir dir;
  const std::string stereo = dir.write("stereo.aedat4", bytes);
  EXPECT_THAT(input_error([&] { read_events(stereo); }),
              testing::AllOf(testing::HasSubstr("0, 2"), testing::HasSubstr("stereo.aedat4:0")));
  EXPECT_EQ(read_events(stereo + ":0"), read_events(real));
}

}  // namespace
}  // namespace snn::test
