// Files as other tools and older cameras write them, and files that only have their names.
#include <random>

#include "snn/event_file.hpp"
#include "tests/datasets/event_bytes.hpp"
#include "tests/datasets/event_file.hpp"

namespace snn::test::other_tools_test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using OtherTools = EventFile;
using NotARecording = EventFile;

const Events three{{5, 1, 2, 1}, {780, 3, 0, 0}, {2500, 2, 1, 1}};
const std::string unnamed = "#!AER-DAT2.0\r\n";

std::string davis_records(const Events& events) {
  return each(events, [](Numbers e) {
    return big_endian(e.y << 22U | e.x << 12U | e.p << 11U, 4) + big_endian(e.t, 4);
  });
}

std::string cochlea_records(const Events& events, unsigned address_bytes) {
  return each(events,
              [&](Numbers e) { return big_endian(e.x, address_bytes) + big_endian(e.t, 4); });
}

Events cochlea_events() {
  Events events = sweep(900, 0, 40, {1, 256});
  for (Event& event : events) event.p = 0;
  return events;
}

TEST_F(OtherTools, ArraysAndMatlabFilesAgree) {
  for (const char* name : {"titled.npy", "pairs.npy", "pairs.npz", "pair_rows.npz", "pairs.h5",
                           "unsigned.h5", "vectors.mat", "structs.mat", "nested.mat", "matrix.mat",
                           "elements.mat", "st_mnist.mat", "version_73.mat"}) {
    Events events;
    EXPECT_EQ(input_error([&] { events = read_events(fixture("events/"s + name)); }),
              "(no InputError was thrown)");
    EXPECT_EQ(events, three) << name;
  }
  EXPECT_EQ(read_events(fixture("events/structs.mat:EM")).back().t_us, 3);
  EXPECT_THAT(input_error([] { read_events(fixture("unsound/weights.mat")); }),
              HasSubstr("(weights)"));
  for (const char* name : {"vectors.mat", "structs.mat", "version_73.mat"}) {
    const std::string bytes = read_file(fixture("events/"s + name));
    EXPECT_THAT(refusal("cut.mat", bytes.substr(0, bytes.size() - 20)), HasSubstr("cut short"))
        << name;
  }
}

TEST_F(OtherTools, LzfIsReadAndEcfNamesItsPlugIn) {
  const Events events = read_events(fixture("events/lzf.h5"));
  ASSERT_EQ(events.size(), 1500);
  for (std::size_t i = 0; i < events.size(); ++i) ASSERT_EQ(events[i], three[i % 3]);
  EXPECT_TRUE(read_events(fixture("events/wide.h5")) == events);
  EXPECT_THAT(input_error([] { read_events(fixture("unsound/ecf.h5")); }),
              AllOf(HasSubstr("hdf5_ecf"), Not(HasSubstr("hdf5plugin"))));
}

TEST_F(OtherTools, FaerysHeadingsGiveTheSensor) {
  EXPECT_EQ(read("a.csv", "t,x@346,y@260,on\r\n5,1,2,1\r\n780,3,0,0\r\n2500,2,1,1\r\n"), three);
  EXPECT_EQ(describe_events(dir.path() / "a.csv").size, (Extent{260, 346}));
}

TEST_F(OtherTools, AnUnsignedMinusOneIsOff) {
  const Events events = sweep(9000, 0, 10);
  for (const char* type : {"|u1", "<u2", "<u4", "<u8"})
    EXPECT_TRUE(read("a.npy", npy(events, "<i8", type)) == events) << type;
  EXPECT_EQ(read("a.txt", "5 1 2 1\n780 3 0 255\n2500 2 1 1\n"), three);
  EXPECT_EQ(read("a.csv", "t,x,p\n1,1,7\n2,1,255\n").back().p, 255);
  EXPECT_EQ(read("a.csv", "t,x,y,channel\n1,1,1,1\n2,1,1,255\n").back().p, 255);
  EXPECT_THAT(refusal("a.csv", "t,x,p\n1,1,0\n2,1,255\n"),
              AllOf(HasSubstr("a.csv:3"), HasSubstr("unclear")));
}

TEST_F(OtherTools, AedatShowsItsSensorAndTheSizeOfItsAddresses) {
  const Events dvs128 = sweep(500, 7, 100);
  EXPECT_EQ(read("a.dat", "#!AER-DAT1.0\r\n" + dvs128_records(dvs128, 2)), dvs128);
  EXPECT_EQ(read("a.dat", dvs128_records(dvs128, 2)), dvs128);
  EXPECT_EQ(read("a.aedat", aedat3("3.0", dvs128)), dvs128);
  for (const std::string& header : {""s, unnamed}) {
    for (const unsigned bytes : {2, 4})
      EXPECT_EQ(read("a.aedat", header + cochlea_records(cochlea_events(), bytes)),
                cochlea_events());
  }
  const std::string v2e = unnamed + "# This file was created by AEDat2Output in v2e\r\n";
  const Events vga = sweep(500, 7, 100, {480, 640});
  const std::string dvs640 = each(vga, [](Numbers e) {
    return big_endian(e.y << 11U | e.x << 1U | e.p, 4) + big_endian(e.t, 4);
  });
  EXPECT_EQ(read("a.aedat", v2e + dvs640), vga);
  EXPECT_EQ(read("a.aedat", dvs640, {.sensor = Sensor::dvs640}), vga);
  EXPECT_THAT(refusal("a.aedat", v2e + dvs640, {.sensor = Sensor::davis}),
              HasSubstr("with dvs640"));
  const Events davis = sweep(500, 7, 100, {260, 346});
  for (const std::string& header : {v2e, unnamed})
    EXPECT_EQ(read("a.aedat", header + davis_records(davis)), davis);
}

TEST_F(OtherTools, DatOfVersion1HasNarrowerAddresses) {
  const Events events = sweep(500, 7, 100, {240, 304});
  const std::string records = "\0\x08"s + each(events, [](Numbers e) {
                                return little_endian({e.t, e.p << 17U | e.y << 9U | e.x}, 4);
                              });
  EXPECT_EQ(read("a.dat", "% Version 1\n" + records), events);
  EXPECT_EQ(read("a.dat", "% Data file containing TD events.\n" + records), events);
}

TEST_F(OtherTools, TheSystemOfARawFileImpliesItsEncoding) {
  const Events events = sweep(500, 7, 100, {480, 640});
  EXPECT_EQ(read("a.raw", "% system_ID 21\n" + evt2_words(events)), events);
  EXPECT_EQ(read("a.raw", "% system_ID 48\n" + evt3_words(events)), events);
  EXPECT_EQ(read("a.dat", "% system_ID 21\n" + dat2(events)), events);
  EXPECT_THAT(refusal("a.raw", "% integrator_name Other\n% system_ID 21\n" + evt2_words(events)),
              HasSubstr("names no encoding"));

  const auto evt21 = [&](bool legacy) {
    return each(events, [&](Numbers e) {
      const std::uint64_t mask = 1U << e.x % 32;
      e.x -= e.x % 32;
      return legacy ? little_endian({evt2_time(e), 0, evt2_event(e), mask}, 4)
                    : little_endian({0, evt2_time(e), mask, evt2_event(e)}, 4);
    });
  };
  for (const auto& [lines, legacy] : {std::pair{"% system_ID 54\n", true},
                                      {"% system_ID 55\n", false},
                                      {"% system_ID 49\n% endianness little\n", false},
                                      {"", true},
                                      {"", false}}) {
    EXPECT_TRUE(read("a.raw", "% evt 2.1\n"s + lines + "% end\n" + evt21(legacy)) == events)
        << lines;
  }
}

TEST_F(NotARecording, RandomBytesAndZerosAreRefusedUnderAnyName) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (const std::size_t size : {4200, 84'000}) {
    std::string noise(size, '\0');
    for (const char* name : {"a.bin", "a.bs1", "a.bs2", "a.bs3"}) {
      EXPECT_THAT(refusal(name, std::string(size, '\0')), HasSubstr("not a recording")) << name;
    }
    for (char& byte : noise) byte = static_cast<char>(random());
    for (const char* name : {"a.bin", "a.bs1", "a.bs2", "a.bs3", "a.aedat", "a.dat"})
      EXPECT_THAT(refusal(name, noise), HasSubstr("not a recording")) << name;
    for (const char* header : {"% evt 2.0\n", "% evt 3.0\n", "% Version 2\n\x0c\x08"})
      EXPECT_THAT(refusal("a.raw", header + noise), HasSubstr("not a recording")) << header;
    for (const Sensor sensor : {Sensor::dvs128, Sensor::dvs640, Sensor::davis, Sensor::cochlea})
      EXPECT_THAT(refusal("a.aedat", noise, {.sensor = sensor}), HasSubstr("--sensor"));
  }
}

TEST_F(NotARecording, ADumpOfIntegersIsNotNMnist) {
  const std::string dump =
      each(sweep(1000, 7, 333), [](Numbers e) { return little_endian({e.t, e.x, e.y, e.p}, 4); });
  EXPECT_THAT(refusal("a.bin", dump), HasSubstr("not a recording"));
}

TEST_F(NotARecording, ShuffledEventsStillAreOne) {
  Events events = sweep(2000, 0, 1, {180, 240});
  for (Event& event : events) event.t_us = event.t_us * 2'654'435'761 % (1 << 23);
  const std::string bytes = each(
      events, [](Numbers e) { return big_endian(e.x << 32U | e.y << 24U | e.p << 23U | e.t, 5); });
  EXPECT_TRUE(read("a.bs2", bytes) == events);
  EXPECT_TRUE(read("a.dat", dat2(events)) == events);
}

TEST_F(NotARecording, AWrongSensorIsRefused) {
  const std::string dvs128 = aedat2_dvs128(sweep(500, 7, 100));
  for (const Sensor sensor : {Sensor::davis, Sensor::dvs640, Sensor::cochlea64})
    EXPECT_THAT(refusal("a.aedat", dvs128, {.sensor = sensor}), HasSubstr("with dvs128"));
  EXPECT_THAT(refusal("a.aedat", cochlea_records(cochlea_events(), 4), {.sensor = Sensor::dvs128}),
              HasSubstr("with cochlea"));
  EXPECT_THAT(refusal("a.dat", "% Width 32\n% Height 32\n" + dat2(sweep(500, 7, 100))),
              HasSubstr("outside the 32x32"));
}

}  // namespace
}  // namespace snn::test::other_tools_test
