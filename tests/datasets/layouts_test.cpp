// Public data sets as they are distributed, and manifests.
#include <array>

#include "tests/datasets/data_set.hpp"

namespace snn::test::layouts_test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Layouts : public DataSet {
 protected:
  /// The training samples, a bar, and the test samples.
  std::string splits(const std::string& name) {
    data.path = fixture("sets/" + name);
    set = load();
    return listed(set.train) + "| " + listed(set.test);
  }

  Dataset set;
};

TEST_F(Layouts, Nmnist) {
  const std::string expected = "00002.bin=0 00001.bin=7 | 00001.bin=3 00002.bin=4 ";
  EXPECT_EQ(splits("nmnist"), expected);
  data.train.source = "Train";
  data.test.source = "Test";
  data.cache = false;
  EXPECT_EQ(splits("nmnist"), expected);
  EXPECT_FALSE(is_regular_file(std::filesystem::path(set.train[0].name)));
}

TEST_F(Layouts, ClassFoldersInNestedArchives) {
  EXPECT_EQ(splits("N-Caltech101-archive.zip"), "image_0001.bin=0 image_0001.bin=1 | ");
  EXPECT_THAT(set.classes, ElementsAre("Faces", "crème"));
  EXPECT_EQ(splits("ncars.zip"),
            "obj_train_td.dat=0 obj_train_td.dat=1 | obj_test_td.dat=0 obj_test_td.dat=1 ");
  EXPECT_EQ(set.train[0].input, (Spikes{{5, 19}}));
  EXPECT_EQ(splits("CIFAR10DVS.zip"), "cifar10_airplane_0.aedat=0 cifar10_cat_0.aedat=1 | ");
  EXPECT_EQ(set.train[0].input, (Spikes{{0, 19}}));
}

TEST_F(Layouts, BothEditionsOfGesture) {
  input.preprocess.start = Start::zero;
  EXPECT_EQ(splits("gesture"), "0.npy=0 10.npy=10 | 4.npy=4 ");
  EXPECT_EQ(set.train[0].input, (Spikes{{5, 19}, {2500, 6}}));
  for (const Start start : {Start::automatic, Start::first_event}) {
    input.preprocess.start = start;
    EXPECT_EQ(splits("DvsGesture.tar.gz"),
              "user01_led.aedat=7 user01_led.aedat=0 | user29_lab.aedat=10 user29_lab.aedat=0 ");
    EXPECT_EQ(set.train[0].input, (Spikes{{5, 19}}));
    EXPECT_EQ(set.train[1].input, (Spikes{{1000, 19}}));
    EXPECT_EQ(set.events, (EventCounts{.read = 8, .binned = 4, .unused = 4}));
  }
}

TEST_F(Layouts, GesturesRealLabelsKeepTheirOrderAndRepeats) {
  SNN_REQUIRE_DATA("labelled/dvs_gesture");
  dir.write("u_labels.csv",
            read_file(data_dir() / "labelled/dvs_gesture/user01_natural_labels.csv"));
  input.dt_ms = 100;
  Events events;
  for (std::int64_t s = 50; s < 300; ++s) events.push_back({s * 1'000'000, 0, 0, 0});
  dir.write("u.aedat", csv(events));
  dir.write("trials_to_train.txt", "u.aedat\r\n");
  std::vector<int> labels;
  for (const Sample& sample : load().train) labels.push_back(sample.label + 1);
  EXPECT_THAT(labels, ElementsAre(1, 2, 3, 5, 4, 6, 7, 8, 8, 9, 10, 11));
}

TEST_F(Layouts, SpokenDigitsAndCommands) {
  input = {.shape = {700, 1, 1}, .dt_ms = 10, .steps = 100};
  EXPECT_EQ(splits("shd"), "shd_train.h5:0=2 shd_train.h5:1=0 shd_train.h5:2=1 | shd_test.h5:0=1 ");
  EXPECT_THAT(set.classes, ElementsAre("zero", "one", "fünf"));
  EXPECT_EQ(set.train[0].input, (Spikes{{500'000, 699}, {700'195, 0}}));
  EXPECT_EQ(set.train[1].input[0].t_us / 10'000, 0);
  EXPECT_EQ(set.train[1].input[1].t_us / 10'000, 2);
  EXPECT_EQ(splits("ssc.zip"), "ssc_train.h5:0=0 | ssc_test.h5:0=2 ");
  EXPECT_EQ(listed(set.validation), "ssc_valid.h5:0=1 ");
  for (const char* name : {"ntidigits", "ntidigits/n-tidigits.hdf5"}) {
    EXPECT_EQ(splits(name), "man-ab-a-7=7 woman-cd-b-o=0 | man-ef-a-z=10 ");
    EXPECT_EQ(set.train[1].group, "Speaker woman-cd");
    EXPECT_EQ(set.test[0].input, (Spikes{{1000, 63}, {2500, 0}}));
    EXPECT_THAT(set.warnings,
                ElementsAre(HasSubstr("left out 1 training"), HasSubstr("\"z\" has no training")));
  }
}

TEST_F(Layouts, AClassMayBeCalledTrainAndHaveNotes) {
  for (const char* name : {"train/a.bs2", "car/b.bs2", "car/c.bs2", "car/d.bs2"})
    dir.write(name, bs2({{1, 0, 0, 0}}));
  dir.write("car/notes.txt", "Recorded on 3 May.\n");
  dir.write("car/e.csv", csv({{1, 0, 0, 0}}));
  set = load();
  EXPECT_EQ(listed(set.train), "b.bs2=0 c.bs2=0 d.bs2=0 e.csv=0 a.bs2=1 ");
  EXPECT_THAT(set.warnings, ElementsAre(HasSubstr("notes.txt")));
}

TEST_F(Layouts, ArchivesCannotWriteElsewhere) {
  for (const auto& [name, why] : std::vector<std::array<std::string, 2>>{
           {"escapes.zip", "outside"}, {"absolute.tar.gz", "outside"}, {"link.tar.gz", "link"}}) {
    data.path = fixture("unsound/" + name);
    EXPECT_THAT(refusal(), AllOf(HasSubstr(name), HasSubstr(why)));
  }
  std::string damaged = read_file(fixture("sets/DvsGesture.tar.gz"));
  ++damaged[damaged.size() - 8];
  data.path = dir.write("a.tar.gz", damaged);
  EXPECT_THAT(refusal(), HasSubstr("damaged"));
}

TEST_F(Layouts, MissingDataComesWithItsCommand) {
  data.path /= "my data";
  data.train.source = "shd_train.h5";
  EXPECT_THAT(refusal(), HasSubstr("snn-data download shd '" + data.path.string() + "'"));
  data = {.path = dir.path(), .name = "N-MNIST"};
  EXPECT_THAT(refusal(), HasSubstr("snn-data download nmnist " + dir.path().string()));
  data.name = "mnist";
  EXPECT_THAT(refusal(), HasSubstr("The names are nmnist"));
}

class Manifest : public DataSet {
 protected:
  Manifest() {
    dir.write("rec/Long.csv",
              csv({{500, 0, 0, 0}, {1500, 1, 0, 0}, {2500, 2, 0, 0}, {9000, 3, 0, 0}}));
    data.train.source = "manifest.csv";
  }
};

TEST_F(Manifest, ReadsTheSameHoweverItWasSaved) {
  for (
      const std::string& text : {
          "file,label,start_ms,end_ms\nrec/Long.csv,été,1.5,9\nrec/Long.csv,hiver,,2\nrec/Long.csv,été,,\n"s,
          "\xef\xbb\xbfMy clips;;;\r\n\r\nEnd (s);Class;FILE;Start "
          "(s)\r\n0,009;été;rec\\long.CSV;0,0015\r\n;;;\r\n"
          "0,002;hiver;rec/Long;\r\n;ÉTÉ;REC/Long.csv;0\r\n"s,
          "path;label;startTime_usec;endTime_usec\nrec/Long.csv;\xe9t\xe9;1500;9000\nrec/Long.csv;hiver;0;2000\nrec/Long.csv;\xc9t\xe9\n"s,
          utf16(u"\ufefffile\tlabel\tstart_us\tstop_us\nrec/Long\tété\t1500\t9000\nrec/"
                u"Long\thiver\t0\t2000\nrec/Long\te\u0301te\u0301\n",
                false),
      }) {
    SCOPED_TRACE(text);
    dir.write("manifest.csv", text);
    const Dataset set = load();
    EXPECT_THAT(set.classes, ElementsAre("hiver", "été"));
    ASSERT_EQ(listed(set.train), "Long.csv=1 Long.csv=0 Long.csv=1 ");
    EXPECT_EQ(set.train[0].input, (Spikes{{0, 2}, {1000, 4}}));
    EXPECT_EQ(set.train[1].input, (Spikes{{500, 0}, {1500, 2}}));
    EXPECT_EQ(set.train[2].input.size(), 4);
  }
}

TEST_F(Manifest, TimesNeedAUnitAndCountFromTheStart) {
  dir.write("manifest.csv", "file,label,start,end\nrec/Long.csv,0,1,2\n");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("manifest.csv:2"), HasSubstr("data.clip_unit")));
  data.clip_unit = TimeUnit::ms;
  EXPECT_EQ(load().train[0].input, (Spikes{{500, 2}}));
  input.preprocess.start = Start::first_event;
  EXPECT_EQ(load().train[0].input, (Spikes{{0, 2}}));
  data.clip_unit = TimeUnit::s;
  EXPECT_THAT(refusal(), HasSubstr("from 500 to 9000 us"));
}

TEST_F(Manifest, MayHaveDurationsSplitsAndNotes) {
  dir.write(
      "unix.csv",
      csv({{1605537493718345, 0, 0, 0}, {1605537493719845, 1, 0, 0}, {1605537493729845, 1, 0, 0}}));
  dir.write("manifest.csv",
            "file,label,clip_start_ms,duration_ms,split,lag_ms,note\n"
            "unix,key # 1,1,2,train,0,dim; redo\nunix,key # 2,0,1,Test,0\nunix,key # 1,11,1,val\n");
  const Dataset set = load();
  EXPECT_EQ(listed(set.train) + listed(set.validation) + listed(set.test),
            "unix.csv=0 unix.csv=0 unix.csv=1 ");
  EXPECT_EQ(set.train.at(0).input, (Spikes{{500, 2}}));
  EXPECT_THAT(set.warnings, ElementsAre(HasSubstr("lag_ms"), HasSubstr("key # 2")));
}

TEST_F(Manifest, MistakesNameTheLine) {
  for (const auto& [row, what] :
       std::vector<std::array<std::string, 2>>{{"0;5;2", "ends at 2 us"},
                                               {"0;1.500;9000", "thousands"},
                                               {"0;0,5;1.300", "thousands"},
                                               {"0;soon;9", "\"soon\""},
                                               {"0;1;2;3", "5 cells"}}) {
    dir.write("manifest.csv", "file;label;start_us;end_us\nrec/Long.csv;" + row);
    EXPECT_THAT(refusal(), AllOf(HasSubstr("manifest.csv:2"), HasSubstr(what)));
  }
}

}  // namespace
}  // namespace snn::test::layouts_test
