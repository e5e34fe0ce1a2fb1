#include "tests/apps/server.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace snn::test {

Server::Server(std::string content)
    : content_(std::move(content)), socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  setenv("no_proxy", "127.0.0.1", 1);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof(address);
  auto* general = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket_, general, size) != 0 || listen(socket_, 4) != 0 ||
      getsockname(socket_, general, &size) != 0) {
    throw std::runtime_error("cannot listen on the loopback interface");
  }
  port_ = ntohs(address.sin_port);
  thread_ = std::thread([this] {
    for (int connection = 0; (connection = accept(socket_, nullptr, nullptr)) >= 0;
         close(connection)) {
      answer(connection);
    }
  });
}

Server::~Server() {
  go_offline();
  close(socket_);
}

void Server::go_offline() {
  shutdown(socket_, SHUT_RDWR);
  if (thread_.joinable()) thread_.join();
}

std::string Server::url(const std::string& path) const {
  return fmt::format("http://127.0.0.1:{}/{}", port_, path);
}

std::vector<std::size_t> Server::offsets() const {
  const std::scoped_lock lock(mutex_);
  return offsets_;
}

void Server::answer(int connection) {
  std::string request;
  for (char c = 0; !request.ends_with("\r\n\r\n") && read(connection, &c, 1) == 1;) request += c;
  const std::size_t range = request.find("bytes=");
  std::size_t from = range != std::string::npos ? std::stoul(request.substr(range + 6)) : 0;
  {
    const std::scoped_lock lock(mutex_);
    offsets_.push_back(from);
  }
  if (!resumes) from = 0;
  const std::size_t size = content_.size();
  std::string reply = "HTTP/1.1 416 Range Not Satisfiable\r\nContent-Length: 0\r\n\r\n";
  if (from < size) {
    reply =
        fmt::format("HTTP/1.1 {}\r\nContent-Length: {}\r\n\r\n",
                    from > 0 ? fmt::format("206 Partial Content\r\nContent-Range: bytes {}-{}/{}",
                                           from, size - 1, size)
                             : "200 OK",
                    size - from);
    reply += content_.substr(from, std::max<std::size_t>(breaks_at, from) - from);
  }
  send(connection, reply.data(), reply.size(), MSG_NOSIGNAL);
}

}  // namespace snn::test
