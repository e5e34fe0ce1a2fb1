#include "tests/apps/runs.hpp"

#include "snn/checkpoint.hpp"
#include "tests/support/files.hpp"

namespace snn::test {

namespace fs = std::filesystem;

namespace {

/// metrics.csv without its sixth column, the seconds.
std::string untimed_metrics(const fs::path& folder) {
  std::string kept;
  int column = 0;
  for (const char c : read_file(folder / "metrics.csv")) {
    if (column != 5) kept += c;
    if (c == ',') ++column;
    if (c == '\n') column = 0;
  }
  return kept;
}

}  // namespace

void expect_same_run(const fs::path& a, const fs::path& b) {
  for (const char* name : {"last.h5", "best.h5"}) {
    const Checkpoint first = load_checkpoint(a / name);
    const Checkpoint second = load_checkpoint(b / name);
    EXPECT_EQ(first.step, second.step) << name;
    EXPECT_TRUE(first.parameters == second.parameters) << name;
    EXPECT_TRUE(first.optimizer == second.optimizer) << name;
  }
  EXPECT_EQ(untimed_metrics(a), untimed_metrics(b));
}

}  // namespace snn::test
