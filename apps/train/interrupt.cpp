#include "train/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <initializer_list>

#include "common/program.hpp"

namespace snn::app {
namespace {

std::atomic<std::int64_t> first_signal_ms = 0;  // 0 until there is one.

extern "C" void on_interrupt(int signal) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now_ms = time.tv_sec * 1000 + time.tv_nsec / 1000000 + 1;
  if (std::int64_t first = 0; !first_signal_ms.compare_exchange_strong(first, now_ms)) {
    // `timeout` sends one signal twice, to the process and to its group.
    if (signal != SIGINT || now_ms - first < 100) return;
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
    return;
  }
  if (!is_first_rank()) return;
  constexpr char note[] = "\nSaving after this step. Ctrl-C now stops at once.\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, note, sizeof note - 1);
}

}  // namespace

void defer_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  if (interrupted()) return;
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) sigaction(signal, &action, nullptr);
  struct sigaction before{};
  sigaction(SIGHUP, nullptr, &before);
  if (before.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // As nohup asks.
  std::signal(SIGPIPE, SIG_IGN);  // The write fails instead, after which the run is saved.
}

bool interrupted() { return first_signal_ms != 0; }

}  // namespace snn::app
