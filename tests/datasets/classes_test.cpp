// Classes are names, and find their outputs by them.
#include <gmock/gmock.h>

#include "snn/model.hpp"
#include "tests/datasets/data_set.hpp"

namespace snn::test::classes_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Classes : public DataSet {
 protected:
  Classes() {
    for (const char* name : {"a", "b", "c", "d"})
      dir.write(std::string(name) + ".csv", csv({{1000, 1, 0, 1}}));
  }
  Dataset load_list(const std::string& text, const Model* model = nullptr) {
    data.train.source = dir.write("list.csv", text);
    return load_dataset(data, input, {3, 1, 1}, {.model = model});
  }
  static Model model_with(std::vector<std::string> classes) { return {{}, {}, std::move(classes)}; }
};

TEST_F(Classes, NumbersAreOutputsIfAllCanBe) {
  const Dataset set = load_list("a,2\nb,0\n");
  EXPECT_EQ(listed(set.train), "a.csv=2 b.csv=0 ");
  EXPECT_THAT(set.classes, IsEmpty());
}

TEST_F(Classes, OtherNumbersAreNames) {
  const Dataset set = load_list("a,1046\nb,130\nc,2\n");
  EXPECT_THAT(set.classes, ElementsAre("2", "130", "1046"));
  EXPECT_EQ(listed(set.train), "a.csv=2 b.csv=1 c.csv=0 ");
  EXPECT_THAT(input_error([&] { load_list("a,0\nb,1\nc,2\nd,20\n"); }),
              AllOf(HasSubstr("list.csv:4"), HasSubstr("3 outputs")));
}

TEST_F(Classes, NumbersThatWereNamesStaySoInANewRun) {
  const Model model = model_with({"1", "2", "3"});
  data.train.source = dir.write("list.csv", "a,2\nb,1\n");
  const Dataset set = load_dataset(data, input, {3, 1, 1}, {.model = &model, .new_classes = true});
  EXPECT_THAT(set.classes, ElementsAre("1", "2"));
  EXPECT_EQ(listed(set.train), "a.csv=1 b.csv=0 ");
}

TEST_F(Classes, AModelsAreFoundByName) {
  const Model model = model_with({"1", "10", "2"});
  EXPECT_EQ(listed(load_list("a,2\nb,1\n", &model).train), "a.csv=2 b.csv=0 ");
  EXPECT_THAT(input_error([&] { load_list("a,0\n", &model); }),
              HasSubstr("\"0\", which the model"));

  const Model named = model_with({"clap", "wave", "zoom"});
  EXPECT_EQ(listed(load_list("a,Zoom\nb,wave\n", &named).train), "a.csv=2 b.csv=1 ");
  EXPECT_EQ(listed(load_list("a,2\n", &named).train), "a.csv=2 ");
  EXPECT_EQ(listed(load_list("file,label,class_name\na,0,zoom\n", &named).train), "a.csv=2 ");
}

TEST_F(Classes, ListsThatNumberThemDifferentlyAgreeByName) {
  data.test.source = dir.write("test.csv", "file,label,class_name\nc,0,clap\nd,1,wave\n");
  const Dataset set = load_list("file,label,class_name\na,0,wave\nb,1,clap\n");
  EXPECT_THAT(set.classes, ElementsAre("wave", "clap"));
  EXPECT_EQ(listed(set.test), "c.csv=1 d.csv=0 ");
}

TEST_F(Classes, NamesAreNotGuessedForAModelWithout) {
  const Model model = model_with({});
  EXPECT_THAT(input_error([&] { load_list("a,clap\nb,wave\n", &model); }),
              HasSubstr("does not name its 3 outputs"));
  EXPECT_THAT(input_error([&] { load_list("a,1\nb,3\n", &model); }), HasSubstr("0 to 2"));
}

TEST_F(Classes, ThoseOfSamplesInMemoryFollowTheSameRules) {
  const auto labelled = [&](int label) {
    Sample sample = make_sample(Events{{label, 1, 0, 1}}, input);
    sample.label = label;
    return sample;
  };
  const Dataset set =
      make_dataset({LabelledSamples{{labelled(1046), labelled(130)}}}, {}, {}, input, {2, 1, 1});
  EXPECT_THAT(set.classes, ElementsAre("130", "1046"));
  EXPECT_EQ(set.train[0].label, 1);
}

}  // namespace
}  // namespace snn::test::classes_test
