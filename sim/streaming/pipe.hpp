// Reading a pipe that may never end.
#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <string>

#include "snn/inputs.hpp"

namespace snn {

/// Standard input for "-", or else a named pipe.
class Pipe {
 public:
  using Clock = std::chrono::steady_clock;
  /// The longest wait between two checks. A signal may go to any thread, so it ends no wait itself.
  static constexpr Clock::duration slice = std::chrono::milliseconds(50);

  /// `check_stop` is called while waiting, and ends the wait by throwing.
  Pipe(const std::string& name, std::function<void()> check_stop);
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe();

  /// The result reads from this object.
  ByteSource bytes();
  [[nodiscard]] const std::string& name() const { return name_; }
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
  std::function<void()> check_stop_;
  int descriptor_;
  bool started_ = false;
  bool ended_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::duration waited_{};
};

}  // namespace snn
