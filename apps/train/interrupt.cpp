#include "train/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <initializer_list>

#include "common/program.hpp"

namespace snn::app {
namespace {

std::atomic<bool> signalled = false;

extern "C" void on_interrupt(int /*signal*/) {
  std::signal(SIGINT, SIG_DFL);
  if (signalled.exchange(true) || !is_first_rank()) return;
  constexpr char note[] = "\nSaving after this step. Ctrl-C now stops at once.\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, note, sizeof note - 1);
}

}  // namespace

void defer_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  if (signalled) return;
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) sigaction(signal, &action, nullptr);
  struct sigaction before{};
  sigaction(SIGHUP, nullptr, &before);
  if (before.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // As nohup asks.
  std::signal(SIGPIPE, SIG_IGN);  // The write fails instead, after which the run is saved.
}

bool interrupted() { return signalled; }

}  // namespace snn::app
