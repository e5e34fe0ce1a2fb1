#include "sim/streaming/pipe.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "snn/error.hpp"

namespace snn {
namespace {

// The format, the columns and the unit of time are judged from the first read, so it is a long one.
constexpr std::chrono::milliseconds opening(250);

[[noreturn]] void fail(const std::string& name) {
  throw InputError(
      fmt::format("{}: cannot be read: {}", name, std::generic_category().message(errno)));
}

}  // namespace

Pipe::Pipe(const std::string& name, std::function<void()> check_stop)
    : name_(name == "-" ? "standard input" : name),
      check_stop_(std::move(check_stop)),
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
    check_stop_();
    const auto timeout_ms =
        std::chrono::ceil<std::chrono::milliseconds>(std::min(limit - now, slice));
    const int ready = poll(&input, 1, static_cast<int>(timeout_ms.count()));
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
    check_stop_();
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

}  // namespace snn
