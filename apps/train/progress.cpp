#include "train/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>

#include "common/format.hpp"

namespace snn::app {
namespace {

constexpr std::chrono::milliseconds redraw_interval{100};
constexpr std::size_t bar_cells = 20;

bool visible = false;

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(int epochs_before, int epochs, bool wanted)
    : epochs_before_(epochs_before),
      epochs_(epochs),
      enabled_(wanted && isatty(STDERR_FILENO) == 1) {}

void ProgressBar::update(int epoch, std::size_t done, std::size_t total) {
  if (!enabled_ || done == 0) return;
  const Clock::time_point now = Clock::now();
  if (now - drawn_ < redraw_interval) return;
  drawn_ = now;

  const double position = epoch - 1 + static_cast<double>(done) / static_cast<double>(total);
  const double epochs_per_second =
      (position - epochs_before_) / std::chrono::duration<double>(now - start_).count();
  const double share = std::min(position / epochs_, 1.0);
  std::string bar(static_cast<std::size_t>(share * bar_cells), '#');
  bar.resize(bar_cells, '.');
  const std::string line = fmt::format(
      "epoch {}/{} [{}] {:3.0f}%  {} samples/s  {} left", epoch, epochs_, bar, 100 * share,
      format_count(std::llround(epochs_per_second * static_cast<double>(total))),
      format_duration((epochs_ - position) / epochs_per_second));
  // A line that wraps could not be redrawn in place.
  std::cerr << fmt::format("\r{}\x1b[K", line.substr(0, terminal_columns() - 1));
  visible = true;
}

void ProgressBar::clear() {
  if (visible) std::cerr << "\r\x1b[K";
  visible = false;
}

}  // namespace snn::app
