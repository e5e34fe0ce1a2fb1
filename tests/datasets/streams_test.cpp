#include <gmock/gmock.h>

#include "datasets/files/text_lines.hpp"
#include "tests/datasets/event_file.hpp"

namespace snn::test::streams_test {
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

std::string with_size(const std::string& bytes) { return little_endian({bytes.size()}, 4) + bytes; }

/// An uncompressed file with one packet, which declares `count` events and has two.
std::string aedat4(const std::string& xml, std::uint64_t count) {
  // Each FlatBuffer has its root's offset, an identifier, a table of offsets and then the root.
  const std::string header = little_endian({20}, 4) + "IOHE" +
                             little_endian({10, 8, 0, 0, 4, 0}, 2) + little_endian({12, 4}, 4) +
                             with_size(xml) + '\0';
  const std::string packet = little_endian({16}, 4) + "EVTS" + little_endian({6, 8, 4, 0}, 2) +
                             little_endian({8, 4, count}, 4) +
                             little_endian({5, 0x100020001, 780, 3}, 8);
  return "#!AER-DAT4.0\r\n" + with_size(header) + little_endian({7}, 4) +
         with_size(with_size(packet));
}

TEST_F(EventFile, Aedat4IsVerifiedBeforeItIsRead) {
  const std::string xml = R"(<dv><node name="outInfo"><node path="/" name='7'>
      <attr key="typeIdentifier" type="string">EVTS</attr></node></node></dv>)";
  EXPECT_EQ(read("a.aedat4", aedat4(xml, 2)), (Events{{5, 1, 2, 1}, {780, 3, 0, 0}}));
  EXPECT_THAT(refusal("a.aedat4", aedat4(xml, 3)), testing::HasSubstr("a table is not valid"));
  EXPECT_THAT(refusal("a.aedat4", aedat4(xml.substr(0, 30), 2)), testing::HasSubstr("its XML"));
  EXPECT_THAT(refusal("a.aedat4", aedat4("<dv/>", 2)), testing::HasSubstr("no stream of events"));
}

TEST(TextLines, CharactersMayArriveByteByByte) {
  const std::u16string text = u"t,é\r\n😀,€\nend";
  for (const std::string& bytes :
       {utf16(u"\ufeff" + text, false), utf16(u"\ufeff" + text, true), utf16(text, false),
        utf16(text, true), std::string("\ufefft,é\r\n😀,€\nend"),
        std::string("t,\xe9\r\n😀,€\nend")}) {
    std::size_t at = 0;
    TextLines lines(ByteStream::live("pipe", [&](std::span<char> buffer) {
      return at < bytes.size() ? bytes.copy(buffer.data(), 1, at++) : 0;
    }));
    std::vector<std::string> found;
    while (const auto line = lines.next()) found.emplace_back(*line);
    EXPECT_THAT(found, testing::ElementsAre("t,é", "😀,€", "end"));
  }
}

}  // namespace
}  // namespace snn::test::streams_test
