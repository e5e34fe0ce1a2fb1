#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace snn::test {

/// An HTTP server on the loopback interface that answers every path with one file.
class Server {
 public:
  explicit Server(std::string content);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] std::string url(const std::string& path) const;
  /// Where each request asked to start.
  [[nodiscard]] std::vector<std::size_t> offsets() const;
  /// Keeps the port, but refuses connections to it.
  void go_offline();

  std::atomic<bool> resumes = true;
  std::atomic<std::size_t> breaks_at = std::string::npos;  ///< No byte from here on is sent.

 private:
  void answer(int connection);

  std::string content_;
  int socket_;
  int port_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::size_t> offsets_;
  std::thread thread_;
};

}  // namespace snn::test
