#include "sim/pipe.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "snn/error.hpp"

namespace snn::app {
namespace {

using namespace std::chrono_literals;

// A signal may go to any thread, so waiting is done in slices.
constexpr Clock::duration slice = 50ms;
// The format, the columns and the unit of time are judged from the first read, so it is a long one.
constexpr Clock::duration opening = 250ms;

std::atomic<bool> signalled = false;

extern "C" void on_signal(int /*signal*/) {
  signalled = true;
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
}

[[noreturn]] void fail(const std::string& name) {
  throw InputError(
      fmt::format("{}: cannot be read: {}", name, std::generic_category().message(errno)));
}

}  // namespace

void catch_stops() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

bool is_output_closed() {
  pollfd output{.fd = STDOUT_FILENO, .events = 0, .revents = 0};
  return poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP)) != 0;
}

void check_stop() {
  if (signalled || is_output_closed()) throw Stopped();
}

void sleep_until(Clock::time_point time) {
  for (; Clock::now() < time; check_stop()) {
    std::this_thread::sleep_until(std::min(time, Clock::now() + slice));
  }
}

Pipe::Pipe(const std::string& name)
    : name_(name == "-" ? "standard input" : name),
      descriptor_(name == "-" ? dup(STDIN_FILENO)
                              : open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail(name_);
}

Pipe::~Pipe() { close(descriptor_); }

ByteSource Pipe::bytes() {
  return {name_, [this](std::span<char> buffer) { return fill(buffer); }};
}

bool Pipe::wait(Clock::time_point limit) {
  pollfd input{.fd = descriptor_, .events = POLLIN, .revents = 0};
  for (Clock::time_point now = Clock::now(); now < limit; now = Clock::now()) {
    check_stop();
    const auto most = std::chrono::ceil<std::chrono::milliseconds>(std::min(limit - now, slice));
    const int ready = poll(&input, 1, static_cast<int>(most.count()));
    if (ready < 0 && errno != EINTR) fail(name_);
    waited_ += Clock::now() - now;
    if (ready > 0) return true;
  }
  return false;
}

std::size_t Pipe::read_some(std::span<char> buffer) {
  while (!ended_) {
    wait(Clock::time_point::max());
    const ssize_t got = read(descriptor_, buffer.data(), buffer.size());
    if (got > 0) return got;
    if (got < 0 && errno != EINTR && errno != EAGAIN) fail(name_);
    // Ctrl-C ends the writer too, perhaps within a line, which is then not to be read as an event.
    check_stop();
    ended_ = got == 0;
  }
  return 0;
}

std::size_t Pipe::fill(std::span<char> buffer) {
  std::size_t count = read_some(buffer);
  if (started_) return count;
  started_ = true;
  start_ = Clock::now();
  while (!ended_ && count < buffer.size() && wait(start_ + opening)) {
    count += read_some(buffer.subspan(count));
  }
  return count;
}

}  // namespace snn::app
