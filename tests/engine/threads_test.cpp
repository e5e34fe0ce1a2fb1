#include "cpu/threads.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <omp.h>

#include <vector>

namespace snn::cpu::threads_test {
namespace {

TEST(Threads, RunEveryTaskOnceWhateverTheirNumber) {
  const int usual = thread_count();
  for (const int threads : {1, 2, 3, 70}) {
    omp_set_num_threads(threads);
    for (Index tasks = 0; tasks < 3000; tasks += 1 + tasks / 16) {
      std::vector<int> runs(tasks);
      int* const counts = runs.data();
      const auto count = [](const void* body, Index first, Index last) noexcept {
        for (Index i = first; i < last; ++i) ++(*static_cast<int* const*>(body))[i];
      };
      share_out(tasks, count, static_cast<const void*>(&counts));
      EXPECT_THAT(runs, testing::Each(1)) << tasks << " tasks on " << threads << " threads";
    }
  }
  omp_set_num_threads(usual);
}

}  // namespace
}  // namespace snn::cpu::threads_test
