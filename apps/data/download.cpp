#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <iostream>

#include "common/format.hpp"
#include "common/json.hpp"
#include "data/commands.hpp"
#include "snn/event_file.hpp"

namespace snn::app {
namespace {

/// On a terminal, a bar that is redrawn; elsewhere, a line now and then.
class Meter {
 public:
  Meter() = default;
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter() { clear(); }

  void update(std::uint64_t done, std::uint64_t total) {
    using namespace std::chrono_literals;
    if (Clock::now() - drawn_ < (terminal_ ? 100ms : 5s)) return;
    drawn_ = Clock::now();
    std::string text = format_bytes(done);
    if (total > 0) {
      const std::size_t filled = 30 * std::min(done, total) / total;
      text = fmt::format("[{:30}] {} of {}", std::string(filled, '#'), text, format_bytes(total));
    }
    std::cerr << (terminal_ ? "\r\033[K" + text : text + "\n");
  }

  void clear() const {
    if (terminal_) std::cerr << "\r\033[K";
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool terminal_ = isatty(STDERR_FILENO) == 1;
  Clock::time_point drawn_ = Clock::now();
};

}  // namespace

void run_download(const DataOptions& options) {
  Meter meter;
  const std::string name = download_dataset(
      options.name, options.out,
      {.mirror = options.mirror,
       .md5 = options.md5,
       .note =
           [&](const std::string& note) {
             meter.clear();
             print_note(note);
           },
       .progress = [&](std::uint64_t done, std::uint64_t total) { meter.update(done, total); }});
  if (options.json) {
    print_json({{"name", name}, {"folder", options.out.string()}});
  } else {
    print_result(fmt::format("The data is in {0}. Give that to snn-train as --data {0}",
                             options.out.string()));
  }
}

}  // namespace snn::app
