#include <gmock/gmock.h>

#include <array>
#include <limits>

#include "snn/dataset.hpp"
#include "tests/datasets/records.hpp"
#include "tests/support/files.hpp"

namespace snn::test::values_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// For a network of two outputs and three steps.
class Values : public testing::Test {
 protected:
  Values() {
    for (const char* name : {"1.bs2", "2.bs2"}) dir.write(name, bs2({{1000, 1, 0, 1}}));
  }

  std::vector<Sample> load() { return load_dataset(data, {{2, 4, 4}, 1, 3}, output).train; }
  std::string refusal() {
    return input_error([&] { load(); });
  }
  void list(const std::string& text) { data.train.source = dir.write("list.txt", text); }

  ScratchDir dir;
  DataSpec data{.path = dir.path()};
  Shape output{2, 1, 1};
};

TEST_F(Values, ReadTheSameHoweverTheListWasSaved) {
  for (const char* text : {
           "sample,value1,value2\n1,0.5,-1.25\n2,3,0\n",
           "#sample #value1 #value2\n1 .5 -1.25\n2 +3 0\n",
           "Angles;;\r\nFile;Value 1;Value 2\r\n1.bs2;0,5;-1,25\r\n2.bs2;3;0,00E+00\r\n",
           "sample,value1,value2\n1,\"0,5\",\"−1,25\"\n2,3,0\n",
           "value_1\tnote\tid\tvalue_0\n-1.25\ta b\t1\t5e-1\n0\t\t2\t3\n",
       }) {
    list(text);
    const std::vector<Sample> samples = load();
    ASSERT_EQ(listed(samples), "1.bs2=-1 2.bs2=-1 ") << text;
    EXPECT_THAT(samples[0].values, ElementsAre(0.5F, -1.25F)) << text;
    EXPECT_THAT(samples[1].values, ElementsAre(3.0F, 0.0F)) << text;
  }
}

TEST_F(Values, MayStandBesideALabel) {
  output = {1, 1, 1};
  list("sample,value,class\n1,7,0\n2,,0\n");
  const std::vector<Sample> samples = load();
  EXPECT_EQ(listed(samples), "1.bs2=0 2.bs2=0 ");
  EXPECT_THAT(samples[0].values, ElementsAre(7.0F));
  EXPECT_TRUE(samples[1].values.empty());
}

TEST_F(Values, MistakesNameTheLineAndWhatWasFound) {
  const std::string header = "sample;value1;value2\n";
  const std::vector<std::array<std::string, 3>> cases{
      {header + "1;0;nan\n", "list.txt:2", "column 3 is \"nan\""},
      {header + "1;0;0\n2;-inf;0\n", "list.txt:3", "\"-inf\""},
      {header + "1;0;1e39\n", "list.txt:2", "1e+39 is not finite"},
      {header + "1;#DIV/0!;0\n", "list.txt:2", "#DIV/0!"},
      {header + "1;1.234,5;0\n", "list.txt:2", "thousands"},
      {header + "1;0,5;0\n2;1.250;0\n", "list.txt:3", "\"1.250\" and \"0,5\" on line 2"},
      {header + "1;;2\n", "list.txt:2", "column 2 is missing"},
      {header + "1;;\n", "list.txt:2", "its values"},
      {header + "absent;1;2\n1;1;2\n", "list.txt:2", "\"absent\" has no file"},
      {"sample,value1,value2\n1,0,5,2\n", "list.txt:2", "4 cells, but the header has 3"},
      {"sample,value1,value3\n1,0,0\n", "list.txt:1", "no value2"},
      {"sample,value,value\n1,0,0\n", "list.txt:1", "column 3 repeats"},
      {"sample,value\n1,0.5\n", "list.txt:2", "1 value, but the network has 2 outputs"},
      {"1 0.5\n", "list.txt:1", "\"sample,value\""}};
  for (const auto& [text, where, what] : cases) {
    list(text);
    EXPECT_THAT(refusal(), AllOf(HasSubstr(where), HasSubstr(what))) << text;
  }
}

TEST_F(Values, AreOneForEachOutputOrARowForEachStep) {
  data.train.samples = {{.input = "1.bs2", .values = {1, 2, 3, 4, 5, 6}}};
  EXPECT_THAT(load()[0].values, ElementsAre(1, 2, 3, 4, 5, 6));
  data.train.samples[0].values = {1, 2, 3};
  EXPECT_THAT(refusal(), AllOf(HasSubstr("data.train[0]"), HasSubstr("has 3 values")));
  data.train.samples[0].values = {1, std::numeric_limits<double>::quiet_NaN()};
  EXPECT_THAT(refusal(), HasSubstr("not finite"));
}

}  // namespace
}  // namespace snn::test::values_test
