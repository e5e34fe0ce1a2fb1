#include "tests/apps/server.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace snn::test {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// With a new self-signed certificate for 127.0.0.1, which is also written to `file`.
std::shared_ptr<SSL_CTX> make_tls_context(const std::filesystem::path& file) {
  const Owned<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const Owned<X509> owner(X509_new(), X509_free);
  X509* certificate = owner.get();
  X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  X509_NAME* name = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("127.0.0.1"), -1, -1, 0);
  X509_set_issuer_name(certificate, name);
  X509_set_pubkey(certificate, key.get());
  X509_sign(certificate, key.get(), EVP_sha256());
  PEM_write_bio_X509(Owned<BIO>(BIO_new_file(file.c_str(), "w"), BIO_free_all).get(), certificate);
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_use_certificate(context.get(), certificate);
  SSL_CTX_use_PrivateKey(context.get(), key.get());
  return context;
}

}  // namespace

Server::Server(std::string content, const std::filesystem::path& certificate)
    : content_(std::move(content)),
      tls_(certificate.empty() ? nullptr : make_tls_context(certificate)),
      socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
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
    sigset_t closed_pipe{};
    sigaddset(&closed_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &closed_pipe, nullptr);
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
  return fmt::format("{}://127.0.0.1:{}/{}", tls_ ? "https" : "http", port_, path);
}

std::vector<std::size_t> Server::offsets() const {
  const std::scoped_lock lock(mutex_);
  return offsets_;
}

void Server::answer_next(const std::string& status, const std::string& body) {
  const std::scoped_lock lock(mutex_);
  next_reply_ =
      fmt::format("HTTP/1.1 {}\r\nContent-Length: {}\r\n\r\n{}", status, body.size(), body);
}

std::string Server::reply_to(const std::string& request) {
  const std::size_t range = request.find("bytes=");
  std::size_t from = range != std::string::npos ? std::stoul(request.substr(range + 6)) : 0;
  const std::scoped_lock lock(mutex_);
  offsets_.push_back(from);
  if (!next_reply_.empty()) return std::exchange(next_reply_, "");
  if (!resumes) from = 0;
  const std::size_t size = content_.size();
  if (from >= size) {
    return fmt::format(
        "HTTP/1.1 416 Range Not Satisfiable\r\nContent-Range: bytes */{}\r\n"
        "Content-Length: 4\r\n\r\nnope",
        size);
  }
  const std::string status =
      from > 0 ? fmt::format("206 Partial Content\r\nContent-Range: bytes {}-{}/{}", from, size - 1,
                             size)
               : "200 OK";
  return fmt::format("HTTP/1.1 {}\r\nContent-Length: {}\r\n\r\n{}", status, size - from,
                     content_.substr(from, std::max<std::size_t>(breaks_at, from) - from));
}

void Server::answer(int connection) {
  Owned<BIO> stream(BIO_new_socket(connection, BIO_NOCLOSE), BIO_free_all);
  if (tls_) stream.reset(BIO_push(BIO_new_ssl(tls_.get(), 0), stream.release()));
  std::string request;
  for (char c = 0; !request.ends_with("\r\n\r\n"); request += c) {
    if (BIO_read(stream.get(), &c, 1) != 1) return;
  }
  const std::string reply = reply_to(request);
  BIO_write(stream.get(), reply.data(), static_cast<int>(reply.size()));
}

}  // namespace snn::test
