// Reading a pipe that may never end, and the ways in which that is stopped.
#pragma once

#include <chrono>
#include <exception>
#include <span>
#include <string>

#include "snn/inputs.hpp"

namespace snn::app {

using Clock = std::chrono::steady_clock;

/// Thrown in place of waiting on, after SIGINT or SIGTERM, or once nobody reads standard output.
struct Stopped : std::exception {};

/// From now on, those do not end the program, but make check_stop() throw. A second signal does.
void catch_stops();
void check_stop();
bool is_output_closed();
/// Throws Stopped too.
void sleep_until(Clock::time_point time);

/// Standard input for "-", or else a named pipe.
class Pipe {
 public:
  explicit Pipe(const std::string& name);
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe();

  /// It reads from this object.
  ByteSource bytes();
  /// When the first byte came.
  [[nodiscard]] Clock::time_point start() const { return start_; }
  /// All the time spent waiting for the writer.
  [[nodiscard]] Clock::duration waited() const { return waited_; }

 private:
  /// False if nothing can be read by `limit`.
  bool wait(Clock::time_point limit);
  std::size_t read_some(std::span<char> buffer);
  std::size_t fill(std::span<char> buffer);

  std::string name_;
  int descriptor_;
  bool started_ = false;
  bool ended_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::duration waited_{};
};

}  // namespace snn::app
