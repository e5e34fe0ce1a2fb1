#include <gmock/gmock.h>

#include <algorithm>
#include <array>

#include "snn/dataset.hpp"
#include "tests/datasets/records.hpp"
#include "tests/support/files.hpp"

namespace snn::test::recordings_test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Recordings : public testing::Test {
 protected:
  Recordings() { add({"1.bs2", "2.bs2"}); }

  void add(std::initializer_list<const char*> names) {
    for (const char* name : names) dir.write(name, bs2({{1000, 1, 0, 1}}));
  }
  Dataset load() { return load_dataset(data, input, {10, 1, 1}); }
  std::string refusal() {
    return input_error([&] { load(); });
  }
  void list(const std::string& text) { data.train.source = dir.write("list.txt", text).filename(); }

  ScratchDir dir;
  DataSpec data{.path = dir.path()};
  InputSpec input{.shape = {2, 4, 4}, .steps = 10};
};

using SampleList = Recordings;

TEST_F(SampleList, ReadsTheSameHoweverItWasSaved) {
  for (const std::string& text : {
           "#sample #class\n2\t7\n1\t0\n"s,
           "2 7\r1   0"s,
           "\xef\xbb\xbf"
           "2,7\r\n\r\n,\r\n1,0\r\n"s,
           "Digits 2024;\n\nSample;Class\n2;7,0\n1;0,0\n"s,
           "My training list\n2 7.0  # clean\n# 3 3\n 1.0 0 \n"s,
           "\"label\",\"File Name\",\"note\"\n\"7\",\"2.bs2\",\"a, b\"\n0,1.bs2,\n"s,
           ",sample,class\n0,2,7\n1,1,0\n"s,
           "# class sample\n7.000e+00 2.000e+00\n0 001\n"s,
           "#sample #class,\n2 7,\n#sample #class,\n1 0,\n"s,
           utf16(u"\ufeff#sample #class\r\n2\t7\r\n1\t0\r\n", false),
           utf16(u"\ufeff2\u00a07\n1 0\n", true),
           utf16(u"2 7\n1 0\n", false),
       }) {
    list(text);
    EXPECT_EQ(listed(load().train), "2.bs2=7 1.bs2=0 ") << text;
  }
}

TEST_F(SampleList, FindsOtherSuffixesFoldersAndNames) {
  add({"1.bin", "3.bin", "4.BS2", "sub/a b.bs2", "é😀.bs2"});
  list(utf16(u"\ufeff1,0\n3,1\n4,2\nsub\\a b,3\né😀,4\n", false));
  EXPECT_EQ(listed(load().train), "1.bs2=0 3.bin=1 4.BS2=2 a b.bs2=3 é😀.bs2=4 ");
}

TEST_F(SampleList, MistakesNameTheLineAndWhatWasFound) {
  const std::vector<std::array<std::string, 3>> cases{
      {"1 seven\n2 0\n", "list.txt:1", "\"seven\""},
      {"1 -1\n", "list.txt:1", "\"-1\""},
      {"1 0.5\n", "list.txt:1", "\"0.5\""},
      {"1 0\n2\n", "list.txt:2", "only \"2\""},
      {"1 0 3\n", "list.txt:1", "\"3\" follows"},
      {"absent 3\n1 0\n", "list.txt:1", "\"absent\" has no file"},
      {"absent,a\n1,a\n2,b\n", "list.txt:1", "has no file"},
      {"1 0\n#N/A 3\n", "list.txt:2", "#N/A"},
      {"1.000;3\n", "list.txt:1", "thousands"},
      {"1 absent.bs1\n", "list.txt:1", "absent.bs1"},
      {"#sample #class\n", "list.txt", "no samples"},
      {"PK\3\4\x14\0\6\0"s, "zip", "CSV"}};
  for (const auto& [text, where, what] : cases) {
    list(text);
    EXPECT_THAT(refusal(), AllOf(HasSubstr(where), HasSubstr(what))) << text;
  }
}

TEST_F(SampleList, ASecondColumnMayBeATarget) {
  dir.write("t.bs1", bs1({{500, 9, 0, 1}, {100, 3, 0, 1}}));
  dir.write("t.bsn", bsn({{0, 0, 9000, 2}, {6, 0, 9000, 300}}));
  list("#input #target\n1 t.bs1\n2 t.bsn\n");
  const Dataset set = load();
  EXPECT_EQ(listed(set.train), "1.bs2=-1 2.bs2=6 ");
  EXPECT_TRUE(set.train[0].has_target);
  EXPECT_EQ(set.train[0].target, (std::vector<Spike>{{100, 3}, {500, 9}}));
  EXPECT_FALSE(set.train[1].has_target);
  EXPECT_EQ(set.train[1].counts, (std::vector<CountTarget>{{0, 0, 9000, 2}, {6, 0, 9000, 300}}));
}

TEST_F(Recordings, InlineSamplesKeepTheirLabelAndMayHaveASilentTarget) {
  dir.write("silent.bs1", "");
  dir.write("t.bsn", bsn({{6, 0, 9000, 3}}));
  data.train.samples = {{"1.bs2", -1, "silent.bs1"}, {"2.bs2", 4, "t.bsn"}};
  const Dataset set = load();
  EXPECT_EQ(listed(set.train), "1.bs2=-1 2.bs2=4 ");
  EXPECT_TRUE(set.train[0].has_target);
  EXPECT_THAT(set.warnings, IsEmpty());
}

TEST_F(Recordings, TargetsMustFitTheOutput) {
  data.train.samples = {{"1.bs2", -1, dir.write("t.bsn", bsn({{10, 0, 1, 1}}))}};
  EXPECT_THAT(refusal(), AllOf(HasSubstr("neuron 10"), HasSubstr("0 to 9")));
  data.train.samples = {{"1.bs2", -1, dir.write("t.bs1", bs1({{1, 10, 0, 1}}))}};
  EXPECT_THAT(refusal(), AllOf(HasSubstr("t.bs1"), HasSubstr("outside the output")));
  data.train.samples = {{"1.bs2"}};
  EXPECT_THAT(refusal(), HasSubstr("needs a label"));
}

TEST_F(Recordings, MissingDataSaysWhatToDo) {
  EXPECT_THAT(refusal(), AllOf(HasSubstr("data.train"), HasSubstr("data.generate")));
  data.train.source = "absent.txt";
  EXPECT_THAT(refusal(), AllOf(HasSubstr("absent.txt"), HasSubstr("--data")));
  data.path /= "elsewhere";
  EXPECT_THAT(refusal(), AllOf(HasSubstr("elsewhere does not exist"), HasSubstr("--data")));
}

TEST_F(Recordings, TheFirstBadFileIsTheOneReported) {
  for (int i = 0; i < 20; ++i) {
    data.train.samples.push_back({dir.write("cut" + std::to_string(i) + ".bs2", "\1"), 0});
  }
  EXPECT_THAT(refusal(), HasSubstr("cut0.bs2"));
}

TEST_F(Recordings, DroppedEventsAreReported) {
  dir.write("a.bs2", bs2({{0, 0, 0, 0}, {1, 4, 0, 0}, {9600, 0, 0, 0}, {10000, 0, 0, 0}}));
  dir.write("b.bs2", "");
  list("a 0\nb 1\n");
  EXPECT_THAT(load().warnings,
              ElementsAre(AllOf(HasSubstr("1 of 4"), HasSubstr("outside"), HasSubstr("a.bs2")),
                          AllOf(HasSubstr("1 of 4"), HasSubstr("10 ms")), HasSubstr("b.bs2")));
  input.binning = Binning::round;
  EXPECT_THAT(load().warnings.at(1), HasSubstr("2 of 4"));
}

using ClassFolders = Recordings;

TEST_F(ClassFolders, NumbersAreLabelsAndLitterIsIgnored) {
  add({"in/7/b.bin", "in/7/a.BIN", "in/02/c.bs2", "in/7/._a.bin", "in/7/Thumbs.db", "in/.git/d.bin",
       "in/__MACOSX/e.bin", "in/README"});
  data.train.source = "in";
  const Dataset set = load();
  EXPECT_EQ(listed(set.train), "c.bs2=2 a.BIN=7 b.bin=7 ");
  EXPECT_THAT(set.classes, IsEmpty());
  EXPECT_THAT(set.warnings, IsEmpty());
}

TEST_F(ClassFolders, NamesHaveTheSameLabelInEverySplit) {
  add({"in/wave/a.bs2", "in/clap/b.bs2", "in/clap/notes.doc", "out/wave/c.bs2", "out/nod/d.bs2"});
  data.train.source = "in";
  data.test.source = "out";
  const Dataset set = load();
  EXPECT_THAT(set.classes, ElementsAre("clap", "nod", "wave"));
  EXPECT_EQ(listed(set.train), "b.bs2=0 a.bs2=2 ");
  EXPECT_EQ(listed(set.test), "d.bs2=1 c.bs2=2 ");
  EXPECT_THAT(set.warnings, ElementsAre(HasSubstr("notes.doc"), HasSubstr("\"nod\"")));
  EXPECT_THAT(input_error([&] { load_dataset(data, input, {2, 1, 1}); }), HasSubstr("3 classes"));
}

TEST_F(ClassFolders, TheFolderAboveTheSplitsIsRefused) {
  add({"all/Train/0/a.bin", "all/Test/0/b.bin"});
  data.train.source = "all";
  EXPECT_THAT(refusal(), HasSubstr("no class folders"));
}

TEST(RealData, NmnistLoadsFromSlayersLists) {
  SNN_REQUIRE_DATA("nmnist-small");
  const Dataset set = load_dataset(
      {.path = data_dir() / "nmnist-small", .train = {"train1K.txt"}, .test = {"test100.txt"}},
      {.shape = {2, 34, 34}, .steps = 300}, {10, 1, 1});
  ASSERT_EQ(set.train.size(), 1000);
  ASSERT_EQ(set.test.size(), 100);
  EXPECT_EQ(listed({set.train[1], set.test[0]}), "2.bs2=0 60001.bs2=7 ");
  EXPECT_EQ(set.train[1].input.front(), (Spike{937, (30 * 34 + 10) * 2 + 1}));
  EXPECT_THAT(set.warnings, ElementsAre(HasSubstr("300 ms")));
}

TEST(RealData, OxfordHasASpikeTrainForATarget) {
  SNN_REQUIRE_DATA("oxford");
  const Dataset set = load_dataset(
      {.path = data_dir() / "oxford", .train = {.samples = {{"input.bs1", -1, "output.bs1"}}}},
      {.shape = {200, 1, 1}, .steps = 1900}, {200, 1, 1});
  EXPECT_EQ(set.train.at(0).input.size(), 1889);
  EXPECT_EQ(set.train[0].target.size(), 10361);
  EXPECT_TRUE(std::ranges::is_sorted(set.train[0].target, {}, &Spike::t_us));
  EXPECT_THAT(set.warnings, IsEmpty());
}

TEST(RealData, NtidigitsTakesCountsForATarget) {
  SNN_REQUIRE_DATA("slayer/formats");
  const Dataset set = load_dataset({.path = data_dir() / "slayer/formats",
                                    .train = {.samples = {{"NTIDIGITS_1.bs1", -1, "Out_0.bsn"}}}},
                                   {.shape = {64, 1, 1}, .steps = 1100}, {10, 1, 1});
  EXPECT_EQ(set.train.at(0).input.size(), 898);
  EXPECT_EQ(set.train[0].label, 0);
  EXPECT_EQ(set.train[0].counts.at(0), (CountTarget{0, 0, 300000, 60}));
  EXPECT_EQ(set.train[0].counts.at(9), (CountTarget{9, 0, 300000, 10}));
}

}  // namespace
}  // namespace snn::test::recordings_test
