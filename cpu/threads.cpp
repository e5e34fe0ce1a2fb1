#include "cpu/threads.hpp"

#include <omp.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <thread>
#include <vector>

namespace snn::cpu {
namespace {

/// Returns the new value. It spins for about the gap between two operations, and then sleeps.
unsigned await_change(const std::atomic<unsigned>& value, unsigned old) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point until = Clock::now() + std::chrono::microseconds(200);
  while (value == old && Clock::now() < until) {
  }
  value.wait(old);
  return value;
}

/// Under OMP_PROC_BIND, a new thread would inherit the one place of the first.
void take_place(int member) {
  if (omp_get_num_places() == 0) return;
  const int place = member % omp_get_num_places();
  std::vector<int> processors(omp_get_place_num_procs(place));
  omp_get_place_proc_ids(place, processors.data());
  cpu_set_t set{};
  for (const int processor : processors) CPU_SET(processor, &set);
  sched_setaffinity(0, sizeof(set), &set);
}

/// The calling thread is member 0. A job waits only for the members that have entered it, so one
/// that the system has set aside holds nobody up.
class Team {
 public:
  explicit Team(int size) : next_(size) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() {
    stopping_ = true;
    announce();
    for (std::thread& helper : helpers_) helper.join();
  }

  [[nodiscard]] int size() const { return static_cast<int>(next_.size()); }

  void run(Index tasks, TaskRange range, const void* body) {
    for (int member = static_cast<int>(helpers_.size()) + 1; member < size(); ++member) {
      helpers_.emplace_back([this, member] { help(member); });
    }
    tasks_ = tasks;
    range_ = range;
    body_ = body;
    for (int member = 0; member < size(); ++member) next_[member].task = first_of(member);
    open_ = true;
    announce();
    work(0);
    open_ = false;
    for (unsigned inside = inside_; inside != 0;) inside = await_change(inside_, inside);
  }

 private:
  [[nodiscard]] Index first_of(int member) const { return tasks_ * member / size(); }

  void announce() {
    ++round_;
    round_.notify_all();
  }

  void help(int member) {
    take_place(member);
    for (unsigned round = round_; !stopping_; round = await_change(round_, round)) {
      ++inside_;
      if (open_) work(member);
      if (--inside_ == 0) inside_.notify_one();
    }
  }

  void work(int member) {
    const auto grain = ceil_div<Index>(tasks_, 256);
    for (int i = 0; i < size(); ++i) {
      const int owner = (member + i) % size();
      const Index end = first_of(owner + 1);
      for (std::atomic<Index>& next = next_[owner].task; next < end;) {
        const Index first = next.fetch_add(grain);
        range_(body_, first, min(first + grain, end));
      }
    }
  }

  struct alignas(64) Next {
    std::atomic<Index> task;
  };

  std::vector<Next> next_;
  Index tasks_ = 0;
  TaskRange range_ = nullptr;
  const void* body_ = nullptr;
  std::atomic<bool> open_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<unsigned> round_ = 0;
  std::atomic<unsigned> inside_ = 0;
  std::vector<std::thread> helpers_;
};

}  // namespace

int thread_count() { return omp_get_max_threads(); }

void share_out(Index tasks, TaskRange run, const void* body) {
  thread_local std::optional<Team> team;
  if (!team || team->size() != thread_count()) team.emplace(thread_count());
  team->run(tasks, run, body);
}

}  // namespace snn::cpu
