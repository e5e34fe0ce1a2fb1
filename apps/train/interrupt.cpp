#include "train/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace snn::app {
namespace {

std::atomic<bool> signalled = false;

extern "C" void on_interrupt(int /*signal*/) {
  signalled = true;
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
  constexpr char note[] = "\nStopping after this epoch. Interrupt again to stop at once.\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, note, sizeof note - 1);
}

}  // namespace

void defer_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

bool interrupted() { return signalled; }

}  // namespace snn::app
