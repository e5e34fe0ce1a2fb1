// No recording is both trained on and held out.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "datasets/splits/fingerprint.hpp"
#include "datasets/splits/provenance.hpp"
#include "snn/model.hpp"
#include "tests/datasets/data_set.hpp"

namespace snn::test::splits_test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Names = std::set<std::string>;

/// Four events in each ms, different for each seed.
Events recording(int seed, int ms = 10) {
  const Random random(seed, Purpose::generate);
  Events events;
  for (int i = 0; i < 4 * ms; ++i) {
    const std::uint64_t bits = random.bits(i);
    events.push_back({250L * i, static_cast<std::uint16_t>(bits % 4),
                      static_cast<std::uint16_t>(bits / 4 % 4),
                      static_cast<std::uint16_t>(bits / 16 % 2)});
  }
  return events;
}

Names names_of(const std::vector<Sample>& samples) {
  Names names;
  for (const Sample& sample : samples) names.insert(fs::path(sample.name).stem());
  return names;
}

Names common(const Names& a, const Names& b) {
  Names both;
  std::ranges::set_intersection(a, b, std::inserter(both, both.end()));
  return both;
}

class Splits : public DataSet {
 protected:
  void add_to_classes(int first, int end) {
    for (int i = first; i < end; ++i)
      dir.write(fmt::format("c{}/{}.csv", i % 2, i), csv(recording(i)));
  }
  void add_files(int count, int ms = 10) {
    for (int i = 0; i < count; ++i) dir.write(fmt::format("{}.csv", i), csv(recording(i, ms)));
  }
  void list(SplitSpec& split, const std::string& name, const std::string& text) {
    split.source = dir.write(name, text);
  }
  Dataset load_for(const Model& model, bool new_classes = false) {
    return load_dataset(data, input, {11, 1, 1}, {.model = &model, .new_classes = new_classes});
  }
  static Model trained_on(const Dataset& set) {
    return {
        .network = {}, .parameters = {}, .classes = set.classes, .provenance = provenance_of(set)};
  }
};

TEST(Fingerprint, NeverChangesAndIgnoresOrder) {
  Events events;
  for (std::uint16_t i = 0; i < 16; ++i)
    events.push_back({5L * i, i, 2, static_cast<std::uint16_t>(i % 2)});
  Fingerprint forward;
  forward.add(events);
  std::ranges::reverse(events);
  Fingerprint backward;
  backward.add(events);
  EXPECT_EQ(forward.value("a"), backward.value("b"));
  EXPECT_EQ(forward.value("a"), 4170020208828018559ULL);
}

TEST_F(Splits, AModelsRecordingsKeepTheirSplitsAsFilesAreAdded) {
  add_to_classes(0, 40);
  data.test_fraction = data.validation_fraction = 0.2;
  const Dataset before = load();
  const Model model = trained_on(before);
  for (int size = 40; size < 70; size += 3) {
    add_to_classes(size, size + 3);
    const Dataset now = load_for(model);
    EXPECT_THAT(names_of(now.train), testing::IsSupersetOf(names_of(before.train)));
    EXPECT_THAT(names_of(now.validation), testing::IsSupersetOf(names_of(before.validation)));
    EXPECT_THAT(names_of(now.test), testing::IsSupersetOf(names_of(before.test)));
    EXPECT_EQ(now.test.size(), std::lround(0.2 * (size + 3)));
  }
}

TEST_F(Splits, DoNotDependOnOrderOrNames) {
  add_files(30);
  std::string forward;
  std::string backward;
  for (int i = 0; i < 30; ++i) {
    forward += fmt::format("{}.csv {}\n", i, i % 3);
    backward += fmt::format("{}.csv {}\n", 29 - i, (29 - i) % 3);
  }
  data.test_fraction = 0.3;
  list(data.train, "list.txt", forward);
  const Names held = names_of(load().test);
  list(data.train, "list.txt", backward);
  EXPECT_THAT(held, SizeIs(9));
  EXPECT_EQ(names_of(load().test), held);
}

TEST_F(Splits, NothingCanBeHeldOutFromWhatAModelWasTrainedOn) {
  add_to_classes(0, 10);
  const Model model = trained_on(load());
  data.validation_fraction = 0.2;
  EXPECT_THAT(input_error([&] { load_for(model, true); }), HasSubstr("none can be held out"));
  add_to_classes(10, 12);
  EXPECT_EQ(names_of(load_for(model, true).validation), (Names{"10", "11"}));
}

TEST_F(Splits, FormerTestDataCanBeDealtForANewTask) {
  add_to_classes(0, 10);
  Dataset earlier = load();
  std::swap(earlier.train, earlier.test);
  data.test_fraction = 0.2;
  EXPECT_THAT(load_for(trained_on(earlier), true).train, SizeIs(8));
}

TEST_F(Splits, DataForAModelOfSlicesIsSliced) {
  add_files(2, 30);
  list(data.train, "list.txt", "0.csv 0\n1.csv 1\n");
  EXPECT_THAT(load_for({.network = {}, .parameters = {}, .slice_stride_ms = 10}).train, SizeIs(6));
}

TEST_F(Splits, ATestListOfTrainedFilesIsRefusedWhateverTheyAreCalled) {
  add_files(4);
  list(data.train, "train.txt", "0.csv 0\n1.csv 1\n");
  const Model model = trained_on(load());
  fs::rename(dir.path() / "1.csv", dir.path() / "renamed.csv");
  list(data.train, "train.txt", "0.csv 0\n2.csv 1\n");
  list(data.test, "test.txt", "3.csv 0\nrenamed.csv 1\n");
  EXPECT_THAT(input_error([&] { load_for(model); }),
              AllOf(HasSubstr("1 of the 2 test samples"), HasSubstr("renamed.csv")));
}

TEST_F(Splits, ClipsOfARecordingStayTogetherInAnyOrder) {
  add_files(10, 30);
  std::string text = "file,label,start_ms,end_ms\n";
  for (int start = 0; start <= 20; start += 5) {
    for (int i = 0; i < 10; ++i)
      text += fmt::format("{}.csv,{},{},{}\n", i, i % 2, start, start + 10);
  }
  list(data.train, "list.csv", text);
  data.validation_fraction = 0.2;
  const Dataset set = load();
  EXPECT_THAT(set.validation, SizeIs(10));
  EXPECT_THAT(common(names_of(set.train), names_of(set.validation)), IsEmpty());
}

TEST_F(Splits, SlicesFromMemoryStayTogether) {
  LabelledSamples given;
  for (int i = 0; i < 10; ++i) {
    given.samples.push_back(make_sample(recording(i, 30), input, std::to_string(i)));
    given.samples.back().label = i % 2;
  }
  const DataSpec sliced{.slice = true};
  Dataset all = make_dataset({given}, {}, sliced, input, {2, 1, 1});
  ASSERT_THAT(all.train, SizeIs(30));
  std::ranges::sort(all.train, {}, [](const Sample& s) { return -s.slice; });

  const Dataset set = make_dataset({LabelledSamples{all.train}}, {},
                                   {.test_fraction = 0.2, .slice = true}, input, {2, 1, 1});
  EXPECT_THAT(set.test, SizeIs(6));
  EXPECT_THAT(common(names_of(set.train), names_of(set.test)), IsEmpty());
}

TEST_F(Splits, GroupsAreHeldOutWhole) {
  add_files(20);
  std::string text = "file,label,Group\n";
  for (int i = 0; i < 20; ++i) text += fmt::format("{}.csv,{},person {}\n", i, i % 2, i % 5);
  list(data.train, "list.csv", text);
  data.test_fraction = 0.2;
  const Dataset set = load();
  ASSERT_THAT(set.test, SizeIs(4));
  EXPECT_THAT(set.test, testing::Each(testing::Field(&Sample::group, set.test[0].group)));

  data.test_fraction = 0;
  list(data.train, "list.csv", "file,label,group,split\n0,0,Anna,train\n1,1,anna,test\n");
  EXPECT_THAT(refusal(),
              AllOf(HasSubstr("list.csv:3"), HasSubstr("list.csv:2"), HasSubstr("anna")));
}

TEST_F(Splits, ThePeopleOfDvsGestureAreGroups) {
  for (int i = 0; i < 20; ++i) {
    dir.write(fmt::format("{}/user0{}_{}_0.csv", i % 2, i / 4, i / 2 % 2 == 0 ? "led" : "lab"),
              csv(recording(i)));
  }
  data.validation_fraction = 0.2;
  const Dataset set = load();
  ASSERT_THAT(set.validation, SizeIs(4));
  for (const Sample& sample : set.validation)
    EXPECT_THAT(sample.name, HasSubstr(set.validation[0].group));
}

TEST_F(Splits, ACopyOnAnotherClockIsRecognized) {
  const auto moved = [](Events events, std::int64_t by_us) {
    for (Event& event : events) event.t_us += by_us;
    return csv(events);
  };
  add_files(2);
  dir.write("long.csv", csv(recording(5, 300)));
  list(data.train, "train.txt", "0.csv 0\n1.csv 1\nlong.csv 1\n");
  list(data.test, "test.txt", "copy.csv 1\n");
  dir.write("copy.csv", moved(recording(1), 1'700'000'000'000'000));
  EXPECT_THAT(refusal(), HasSubstr("same content"));
  dir.write("copy.csv", moved(recording(5, 300), 70));
  EXPECT_THAT(refusal(), HasSubstr("same content"));
  dir.write("copy.csv", moved(recording(1), 70));  // The onset of a burst may be its class.
  EXPECT_THAT(load().test, SizeIs(1));
}

TEST_F(Splits, AModelRemembersGroups) {
  add_files(20);
  const auto visit = [](int first) {
    std::string text = "file,label,group\n";
    for (int i = first; i < first + 10; ++i) text += fmt::format("{},{},p{}\n", i, i % 2, i % 5);
    return text;
  };
  list(data.train, "first.csv", visit(0));
  data.test_fraction = 0.2;
  const Dataset first = load();
  const Model model = trained_on(first);

  list(data.train, "second.csv", visit(10));
  data.test_fraction = 0.4;
  const Dataset second = load_for(model, true);
  ASSERT_THAT(second.test, SizeIs(2));
  EXPECT_THAT(second.test, testing::Each(testing::Field(&Sample::group, first.test[0].group)));

  data.test_fraction = 0;
  list(data.train, "train.txt", "0.csv 0\n1.csv 1\n");
  list(data.test, "second.csv", visit(10));
  EXPECT_THAT(input_error([&] { load_for(model); }), HasSubstr("which the model was trained on"));
}

TEST_F(Splits, AFileInTwoIsRefused) {
  add_files(3, 30);
  list(data.train, "train.txt", "0.csv 0\n1.csv 1\n");
  list(data.test, "test.txt", "2.csv 0\n1.csv 1\n");
  EXPECT_THAT(refusal(), HasSubstr("1.csv: it is in both the training and the test split"));

  std::string copy;
  for (const Event& event : recording(1, 30)) copy += bs2({event});
  dir.write("copy.bs2", copy);
  list(data.test, "test.txt", "2.csv 0\ncopy.bs2 1\n");
  EXPECT_THAT(refusal(),
              AllOf(HasSubstr("copy.bs2"), HasSubstr("same content"), HasSubstr("1.csv")));

  list(data.test, "test.txt", "2.csv 0\n");
  data.validation = data.test;
  EXPECT_THAT(refusal(), HasSubstr("both the validation and the test split"));
}

TEST_F(Splits, ClipsOfOneFileMayBeListedInTwoUnlessTheyOverlap) {
  add_files(1, 30);
  const std::string head = "file,label,start_ms,end_ms,split\n0,0,0,10,train\n0,1,10,20,train\n";
  list(data.train, "list.csv", head + "0,1,20,30,test\n");
  const Dataset set = load();
  EXPECT_THAT(set.test, SizeIs(1));
  EXPECT_FALSE(provenance_of(set).trained_on(set.test[0].segment));
  EXPECT_TRUE(provenance_of(set).trained_on({set.test[0].segment.recording, 19'999, 30'000}));
  list(data.train, "list.csv", head + "0,1,19,29,test\n");
  EXPECT_THAT(refusal(), HasSubstr("overlap"));
}

TEST_F(Splits, TheTrainingDataNamedAgainIsNoTestSet) {
  add_to_classes(0, 4);
  data.train.source = data.test.source = ".";
  const Dataset set = load();
  EXPECT_THAT(set.train, SizeIs(4));
  EXPECT_THAT(set.test, IsEmpty());
  EXPECT_THAT(set.warnings, Contains(HasSubstr("no test score")));
}

TEST_F(Splits, ASplitColumnIsObeyedOrRefused) {
  add_files(2);
  for (const char* word : {"tr", "0", "holdout", ""}) {
    list(data.train, "list.csv", fmt::format("file,split,label\n0,{0},0\n1,{0},1\n", word));
    EXPECT_THAT(refusal(), AllOf(HasSubstr("list.csv:2"), HasSubstr("split"))) << word;
  }
  list(data.train, "list.csv", "file,label,split\n0,0,test\n1,1,test\n");
  EXPECT_THAT(load().train, IsEmpty());
}

TEST_F(Splits, AListMeansTheFilesBesideIt) {
  for (int i = 0; i < 4; ++i)
    dir.write(fmt::format("day{}/{}.csv", i / 2, i % 2), csv(recording(i)));
  data.path = dir.path() / "day0";
  list(data.train, "day0/labels.txt", "0.csv 0\n1.csv 1\n");
  list(data.test, "day1/labels.txt", "0.csv 0\n1.csv 1\n");
  EXPECT_THAT(load().test[1].name, HasSubstr("day1/1.csv"));
}

TEST_F(Splits, AFractionDoesNotReplaceASplitThatWasFound) {
  for (int i = 0; i < 8; ++i)
    dir.write(fmt::format("{}/c{}/{}.csv", i < 6 ? "train" : "test", i % 2, i), csv(recording(i)));
  data.test_fraction = 0.3;
  EXPECT_THAT(refusal(), HasSubstr("has a test split of its own"));
  list(data.train, "list.csv", "file,label,split\ntrain/c0/0,0,train\ntest/c1/7,1,test\n");
  EXPECT_THAT(refusal(), HasSubstr("has test samples of its own"));
}

TEST_F(Splits, PathsInAListMayHaveSpaces) {
  dir.write("arm up/take 1.csv", csv(recording(0)));
  dir.write("sit down/1.csv", csv(recording(1)));
  list(data.train, "list.txt", "arm up/take 1.csv 0\nsit down/1 1\n");
  EXPECT_EQ(listed(load().train), "take 1.csv=0 1.csv=1 ");
}

}  // namespace
}  // namespace snn::test::splits_test
