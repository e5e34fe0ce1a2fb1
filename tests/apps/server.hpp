#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

struct ssl_ctx_st;

namespace snn::test {

/// An HTTP server on the loopback interface that answers every path with one file.
class Server {
 public:
  /// With `certificate`, it speaks HTTPS, and writes there the certificate that a client must
  /// trust.
  explicit Server(std::string content, const std::filesystem::path& certificate = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] std::string url(const std::string& path) const;
  /// Where each request asked to start.
  [[nodiscard]] std::vector<std::size_t> offsets() const;
  /// Gives this answer to the next request only. `status` may have header lines after it.
  void answer_next(const std::string& status, const std::string& body);
  /// Keeps the port, but refuses connections to it.
  void go_offline();

  std::atomic<bool> resumes = true;
  std::atomic<std::size_t> breaks_at = std::string::npos;  ///< No byte from here on is sent.

 private:
  std::string reply_to(const std::string& request);
  void answer(int connection);

  std::string content_;
  std::shared_ptr<ssl_ctx_st> tls_;
  int socket_;
  int port_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::size_t> offsets_;
  std::string next_reply_;
  std::thread thread_;
};

}  // namespace snn::test
