// The formats that cameras write.
#include <array>
#include <nlohmann/json.hpp>

#include "datasets/formats/formats.hpp"
#include "tests/datasets/event_file.hpp"

namespace snn::test::camera_files_test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using CameraFile = EventFile;

void expect_as_published(const Events& events, const nlohmann::json& expected) {
  using Values = std::array<std::uint64_t, 4>;
  const auto values = [](const Event& e) {
    return Values{static_cast<std::uint64_t>(e.t_us), e.x, e.y, e.p};
  };
  ASSERT_EQ(events.size(), expected["count"].get<std::size_t>());
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(values(events[i]), expected["first"][i].get<Values>());
    EXPECT_EQ(values(events[events.size() - 3 + i]), expected["last"][i].get<Values>());
  }
  Values sums{};
  for (const Event& event : events) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += values(event)[i];
  }
  const nlohmann::json& sum = expected["sum"];
  EXPECT_EQ(sums, (Values{sum["t"], sum["x"], sum["y"], sum["p"]}));
}

/// Sums of Unix times exceed 64 bits, which the JSON reader would round. These are modulo 2^64.
nlohmann::json read_expected() {
  const std::string text = read_file(data_dir() / "expected.json");
  std::string wrapped;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789", at), text.size());
    std::uint64_t value = 0;
    for (std::size_t i = at; i < end; ++i) value = 10 * value + (text[i] - '0');
    wrapped +=
        (end - at >= 20 ? std::to_string(value) : text.substr(at, end - at)) + text.substr(end, 1);
    at = end + 1;
  }
  return nlohmann::json::parse(wrapped);
}

TEST_F(CameraFile, RealFilesMatchTheReferenceDecoders) {
  SNN_REQUIRE_DATA("expected.json");
  const nlohmann::json expected = read_expected();
  ASSERT_GT(expected["events"].size(), 15);
  for (const auto& file : expected["events"].items()) {
    SCOPED_TRACE(file.key());
    const std::filesystem::path path = data_dir() / file.key();
    const Events events = read_events(path);
    expect_as_published(events, file.value());
    const DecoderPtr decoder = open_events(path, {});
    while (!decoder->next().empty()) {
    }
    EXPECT_THAT(decoder->info.warnings, testing::IsEmpty());
    if (const std::optional<Extent> size = decoder->info.sensor) {
      EXPECT_EQ(file.value()["sensor"], nlohmann::json({size->width, size->height}));
    }
    // Content comes before the suffix.
    if (path.extension() == ".bin") continue;
    EXPECT_TRUE(read((path.stem().string() + ".bs2").c_str(), read_file(path)) == events);
  }
  EXPECT_EQ(read_events(data_dir() / "events/aedat2/davis346_header_only.aedat"), Events{});
}

std::string aedat2(const std::string& chip,
                   std::initializer_list<std::array<std::uint32_t, 2>> records) {
  std::string bytes = "#!AER-DAT2.0\r\n" + (chip.empty() ? "" : "# AEChip: a.b." + chip + "\r\n");
  for (const auto& [address, time] : records) bytes += big_endian(address, 4) + big_endian(time, 4);
  return bytes;
}

TEST_F(CameraFile, DavisSkipsFramesAndMayStartWithAHashSign) {
  // The first address is 23 0a 48 00, which reads as an empty comment.
  EXPECT_EQ(read("a.aedat", aedat2("Davis346red",
                                   {{0x230a4800, 7}, {0x80001234, 8}, {0x400, 9}, {0x405000, 10}})),
            (Events{{7, 164, 140, 1}, {10, 5, 1, 0}}));
}

TEST_F(CameraFile, ClocksOf32BitsWrapButMayStepBack) {
  const Events expected{
      {0xfffffff0, 1, 0, 0}, {0x100000002, 1, 0, 0}, {0xffffffff, 1, 0, 0}, {0x100000005, 1, 0, 0}};
  EXPECT_EQ(read("a.aedat",
                 aedat2("DVS128", {{2, 0xfffffff0}, {2, 2}, {0x8000, 3}, {2, 0xffffffff}, {2, 5}})),
            expected);
  EXPECT_EQ(read("a.dat", "% Version 2\n\0\x08"s +
                              little_endian({0xfffffff0, 1, 2, 1, 0xffffffff, 1, 5, 1}, 4)),
            expected);
}

TEST_F(CameraFile, AnUnnamedSensorIsAskedFor) {
  const std::string bytes = aedat2("", {{0x0305, 9}});
  EXPECT_THAT(refusal("a.aedat", bytes), AllOf(HasSubstr("input.sensor"), HasSubstr("--sensor")));
  EXPECT_EQ(read("a.aedat", bytes, {.sensor = Sensor::dvs128}), (Events{{9, 2, 3, 1}}));
  EXPECT_EQ(read("a.aedat", big_endian(127, 4) + big_endian(9, 4), {.sensor = Sensor::cochlea64}),
            (Events{{9, 63, 0, 1}}));
  EXPECT_THAT(refusal("a.aedat", aedat2("DVS128", {{0x405000, 1}})), HasSubstr("16 bits"));
}

TEST_F(CameraFile, Aedat3HonoursTypesValidityCapacityAndOverflow) {
  const auto head = [](std::uint64_t type, std::uint64_t size, std::uint64_t overflow,
                       std::uint64_t capacity, std::uint64_t used) {
    return little_endian({type, 1}, 2) +
           little_endian({size, 4, overflow, capacity, used, used}, 4);
  };
  const std::string start = "#!AER-DAT3.1\r\n#!END-HEADER\r\n";
  EXPECT_EQ(read("a.aedat", start + head(3, 4, 0, 2, 2) + little_endian({1, 1}, 4) +
                                head(1, 8, 2, 3, 2) + little_endian({2, 5, 0x60013, 6, 1, 7}, 4)),
            (Events{{0x100000006, 3, 4, 1}}));
  EXPECT_THAT(refusal("a.aedat", start + head(1, 8, 0, 1, 2)), HasSubstr("damaged"));
}

std::string evt3(std::initializer_list<std::uint64_t> words) {
  return "% evt 3.0\n" + little_endian(words, 2);
}

TEST_F(CameraFile, Evt3CarriesOnlyByTimeHigh) {
  EXPECT_EQ(read("a.raw", evt3({0x8000, 0x6FFF, 0x0001, 0x2802, 0x8001, 0x6000, 0x2803})),
            (Events{{4095, 2, 1, 1}, {4096, 3, 1, 1}}));
  EXPECT_EQ(read("a.raw", evt3({0x2001, 0x8000, 0x6009, 0x2001, 0x6008, 0x2002})),
            (Events{{9, 1, 0, 0}, {8, 2, 0, 0}}));
  EXPECT_EQ(read("a.raw", evt3({0x8FFF, 0x8FFE, 0x2001, 0x8000, 0x3810, 0x4801, 0x5F80, 0xA001})),
            (Events{{0xffe000, 1, 0, 0},
                    {0x1000000, 16, 0, 1},
                    {0x1000000, 27, 0, 1},
                    {0x1000000, 35, 0, 1}}));
}

TEST_F(CameraFile, Evt2WrapsAt34BitsAndMayStartWithAPercentSign) {
  EXPECT_EQ(
      read("a.raw", "% evt 2.0\n" +
                        little_endian({0x8fff2025, 0x10400802, 0xa0000000, 0x80000000, 0x802}, 4)),
      (Events{{(std::int64_t{0xfff2025} << 6U) + 1, 1, 2, 1}, {std::int64_t{1} << 34U, 1, 2, 0}}));
}

TEST_F(CameraFile, ARecordingThatWasCutOffKeepsItsEventsAndWarns) {
  const DecoderPtr decoder = open_events(dir.write("a.raw", evt3({0x8000, 0x2001}) + "\1"), {});
  EXPECT_EQ(decoder->next().size(), 1);
  EXPECT_TRUE(decoder->next().empty());
  EXPECT_THAT(decoder->info.warnings, ElementsAre(HasSubstr("a.raw: is cut short")));
}

TEST_F(CameraFile, DeclaredSizesAreRefusedBeforeTheyAreBelieved) {
  EXPECT_THAT(refusal("a.aedat4", "#!AER-DAT4.0\r\n\xff\xff\xff\xff"), HasSubstr("limit"));
  EXPECT_THAT(refusal("a.es", "Event Stream\2\0\0\2"s), HasSubstr("type 2"));
  EXPECT_THAT(refusal("a.bs2.gz", gzip("\2" + std::string(100'000'000, '\1'))), HasSubstr("limit"));
  EXPECT_THAT(input_error([] { read_events(fixture("unsound/huge.h5")); }), HasSubstr("limit"));
}

}  // namespace
}  // namespace snn::test::camera_files_test
