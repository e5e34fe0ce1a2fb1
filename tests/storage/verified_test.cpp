// export_verified() on samples in memory.
#include <gmock/gmock.h>

#include "snn/exchange.hpp"
#include "tests/support/files.hpp"

namespace snn::test::verified_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Verified : public testing::Test {
 protected:
  ExportReport save(const ExportOptions& options, std::span<const Sample> samples = {}) {
    return export_verified(model, scratch.path() / "out", options, Device("cpu"), samples);
  }

  Model model{{{.shape = {2}, .steps = 200}, {"loihi"}, {{.name = "out", .size = 2}}},
              {{"out/weight", {{2, 2}, {40, 0, 0, 40}}}}};
  ScratchDir scratch;
};

TEST_F(Verified, GeneratesInputsIfNoneAreGiven) {
  const ExportReport report = save({Target::slayer});
  EXPECT_TRUE(report.generated);
  EXPECT_TRUE(report.exact);
  EXPECT_EQ(report.agreement, 1);
  EXPECT_GT(report.total.spikes, 0);
  EXPECT_FALSE(report.before);
  EXPECT_EQ(model_format(scratch.path() / "out"), ModelFormat::net);
}

TEST_F(Verified, AnswersTheSamplesGiven) {
  Sample sample{.label = 1};
  for (std::uint32_t t = 0; t < 100; ++t) sample.input.push_back({1000 * t, 1});
  const ExportReport report = save({Target::slayer}, {&sample, 1});
  EXPECT_EQ(report.inputs, 1);
  ASSERT_TRUE(report.after);
  EXPECT_THAT(report.after->predictions, ElementsAre(1));
  EXPECT_EQ(report.after->accuracy, 1);
}

TEST_F(Verified, LeavesAnOlderFileIfTheSpikesDiffer) {
  const std::filesystem::path path = scratch.write("out", "older");
  EXPECT_THAT(input_error([&] { save({.target = Target::nir, .overwrite = Overwrite::any}); }),
              HasSubstr("does not give its spikes"));
  EXPECT_EQ(read_file(path), "older");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);
  EXPECT_FALSE(save({.target = Target::nir, .inexact = true, .overwrite = Overwrite::any}).exact);
  EXPECT_EQ(model_format(path), ModelFormat::nir);
}

}  // namespace
}  // namespace snn::test::verified_test
