#include "datasets/download.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <iostream>

#include "apps/common/format.hpp"
#include "apps/common/json.hpp"
#include "apps/data/commands.hpp"
#include "core/text.hpp"
#include "snn/error.hpp"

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

PublicSet set_at_address(const DataOptions& options) {
  const std::string path = options.name.substr(0, options.name.find_first_of("?#"));
  const std::string file = path.substr(path.rfind('/') + 1);
  if (file.empty() || file.starts_with('.')) {
    throw InputError(fmt::format("{} does not end in the name of a file", options.name));
  }
  if (!options.mirror.empty())
    throw InputError("--mirror is for a data set's name, not an address.");
  const std::string md5 = lower_case(options.md5);
  if (!md5.empty() &&
      (md5.size() != 32 || md5.find_first_not_of("0123456789abcdef") != std::string::npos)) {
    throw InputError(fmt::format("--md5 is \"{}\"; give 32 hexadecimal digits.", options.md5));
  }
  return {options.name, options.name, {{file, options.name, md5}}};
}

PublicSet named_set(const DataOptions& options) {
  if (!options.md5.empty()) throw InputError("--md5 is for an address; a data set has its own.");
  PublicSet set = public_set(options.name);
  if (options.mirror.empty()) return set;
  set.by_hand = {};
  for (RemoteFile& file : set.files)
    file.url = fmt::format("{}/{}", trim(options.mirror, "/"), file.name);
  return set;
}

}  // namespace

void run_download(const DataOptions& options) {
  const bool is_address = options.name.find("://") != std::string::npos;
  const PublicSet set = is_address ? set_at_address(options) : named_set(options);
  Meter meter;
  download(
      set, options.out,
      {.note =
           [&](const std::string& note) {
             meter.clear();
             print_note(note);
           },
       .progress = [&](std::uint64_t done, std::uint64_t total) { meter.update(done, total); }});
  if (options.json) {
    print_json({{"name", set.name}, {"folder", options.out.string()}});
  } else {
    print_result(fmt::format("The data is in {0}. Give that to snn-train as --data {0}",
                             options.out.string()));
  }
}

}  // namespace snn::app
