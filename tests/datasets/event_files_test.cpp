#include <array>

#include "tests/datasets/event_file.hpp"

namespace snn::test::event_files_test {
namespace {

using namespace std::string_literals;
using Spikes = std::vector<Spike>;
using testing::AllOf;
using testing::HasSubstr;

TEST_F(EventFile, DecodesEveryBitOfEachFormat) {
  EXPECT_EQ(read("a.bs1", "\xab\xcd\xff\xff\xfe"), (Events{{0x7ffffe, 0xabcd, 0, 1}}));
  EXPECT_EQ(read("a.bs2", "\xab\xcd\x7f\x01\x02"), (Events{{0x7f0102, 0xab, 0xcd, 0}}));
  EXPECT_EQ(read("A.BIN", "\xab\xcd\x80\x01\x02"), (Events{{0x0102, 0xab, 0xcd, 1}}));
  EXPECT_EQ(read("a.Bs3", "\xab\xcd\xef\x91\xfe\x01\x02"),
            (Events{{0xfe0102, 0xabc, 0xdef, 0x91}}));
  EXPECT_EQ(read("empty.bs2", ""), Events{});
}

TEST_F(EventFile, OverflowMarkersShiftLaterEvents) {
  const std::string bytes =
      bs2({{5, 1, 2, 0}, {0, 0, 240, 0}, {7, 3, 4, 1}, {0, 0, 240, 0}, {1, 5, 6, 0}});
  const Events expected{{5, 1, 2, 0}, {8199, 3, 4, 1}, {16385, 5, 6, 0}};
  EXPECT_EQ(read("a.bin", bytes), expected);
  EXPECT_EQ(read("a.bs2", bytes), expected);
}

TEST_F(EventFile, TheMarkersRowIsRealOnATallSensor) {
  EXPECT_EQ(read("a.bs2", bs2({{5, 1, 240, 0}, {7, 3, 255, 1}})),
            (Events{{5, 1, 240, 0}, {7, 3, 255, 1}}));
  EXPECT_EQ(load("b.bs2", bs2({{5, 0, 240, 0}}), {2, 256, 1}).input, (Spikes{{5, 480}}));
}

TEST_F(EventFile, StrayBytesAreNamed) {
  EXPECT_THAT(refusal("cut.bs2", bs2({{1, 2, 3, 0}}) + "\1\2"),
              AllOf(HasSubstr("cut.bs2"), HasSubstr("5-byte"), HasSubstr("2 stray bytes")));
}

TEST_F(EventFile, OtherKindsAreNeverDecodedAsNoise) {
  const std::vector<std::array<std::string, 2>> cases{{"#!AER-DAT2.0\r\n\1", "AEDAT"},
                                                      {"\x89HDF\r\n\x1a\n\0"s, "damaged"},
                                                      {"\x93NUMPY\1\0"s, "header"},
                                                      {"PK\3\4\x14", "unpacked"},
                                                      {"\x89PNG\r\n", "PNG"},
                                                      {"% evt 4.0\n\1\x80", "encoding"},
                                                      {"Ereignisse f\xc3\xbcr heute", "text"}};
  for (auto [bytes, kind] : cases) {
    bytes.resize((bytes.size() + 4) / 5 * 5, ' ');
    EXPECT_THAT(refusal("renamed.bs2", bytes), AllOf(HasSubstr("renamed.bs2"), HasSubstr(kind)));
  }
  EXPECT_EQ(read("renamed.bs2", "t,x,y,p\n1000,2,3,1\n\n"), (Events{{1000, 2, 3, 1}}));
}

TEST_F(EventFile, EventsThatResembleLettersAreNotText) {
  EXPECT_EQ(read("a.bs2", bs2({{0x4141, '%', ' ', 0}, {0x4242, 'a', 'b', 0}})).size(), 2);
  EXPECT_EQ(read("b.bs2", bs2({{0x4141, '#', '!', 1}, {0x4242, 'a', 'b', 1}})).size(), 2);
}

TEST_F(EventFile, SaysWhatElseIsWrong) {
  EXPECT_THAT(refusal("a.xyz", "\1\2\3\4\5"), AllOf(HasSubstr("\".xyz\""), HasSubstr(".bs2")));
  EXPECT_THAT(refusal("a.bsn", bsn({{0, 0, 1, 1}})), HasSubstr("spike counts"));
  EXPECT_THAT(input_error([&] { read_events(dir.path() / "no.bs2"); }), HasSubstr("no.bs2"));
  EXPECT_THAT(input_error([&] { read_events(dir.path()); }), HasSubstr("cannot be read"));
}

using Addressing = EventFile;

TEST_F(Addressing, ChannelsAreLastAndSortingIsStable) {
  EXPECT_EQ(load("a.bs2", bs2({{9, 4, 2, 1}, {3, 1, 1, 0}, {3, 0, 0, 0}}), {2, 3, 5}).input,
            (Spikes{{3, 12}, {3, 0}, {9, 29}}));
}

TEST_F(Addressing, OnEventsStayOn) {
  EXPECT_EQ(load("a.bs2", bs2({{1, 0, 0, 1}}), {2, 2, 2}).input, (Spikes{{1, 1}}));
}

TEST_F(Addressing, AFlatShapeTakesXAsTheNeuron) {
  EXPECT_EQ(load("a.bs1", bs1({{1, 299, 0, 1}}), {300, 1, 1}).input, (Spikes{{1, 299}}));
  EXPECT_THAT(input_error([&] { load("a.bs2", bs2({{1, 2, 3, 0}}), {2312, 1, 1}); }),
              AllOf(HasSubstr("a.bs2"), HasSubstr("2-D"), HasSubstr("2312")));
}

TEST_F(Addressing, OneChannelTakesBothPolaritiesOnlyOnRequest) {
  const std::string both = bs2({{1, 1, 0, 1}, {2, 0, 1, 0}});
  EXPECT_EQ(load("on.bs2", bs2({{1, 1, 0, 1}}), {1, 2, 2}).input, (Spikes{{1, 1}}));
  EXPECT_THAT(input_error([&] { load("a.bs2", both, {1, 2, 2}); }),
              HasSubstr("input.merge_polarity"));
  EXPECT_EQ(load("a.bs2", both, {1, 2, 2}, true).input, (Spikes{{1, 1}, {2, 2}}));
}

TEST_F(Addressing, EventsOutsideAreCountedUnlessTheyAreTheMajority) {
  const std::string bytes = bs2({{1, 0, 0, 0}, {2, 1, 1, 0}, {3, 2, 0, 0}, {4, 0, 2, 0}});
  const Sample sample = load("a.bs2", bytes, {2, 2, 2});
  EXPECT_EQ(sample.input.size(), 2);
  EXPECT_EQ(sample.outside, 2);
  EXPECT_THAT(input_error([&] { load("a.bs2", bytes, {2, 2, 1}); }),
              AllOf(HasSubstr("3 of 4"), HasSubstr("x = 2, y = 2")));
}

TEST(RealFiles, Bs3HoldsTheSameEventsAsBs2) {
  SNN_REQUIRE_DATA("slayer/formats/1.bs3");
  SNN_REQUIRE_DATA("gesture-clips/1.bs2");
  const Events events = read_events(data_dir() / "slayer/formats/1.bs3");
  EXPECT_EQ(events.size(), 63471);
  EXPECT_TRUE(events == read_events(data_dir() / "gesture-clips/1.bs2"));
}

}  // namespace
}  // namespace snn::test::event_files_test
