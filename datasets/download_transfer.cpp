#include "datasets/download_transfer.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <utility>

#include "core/text.hpp"
#include "datasets/files/md5.hpp"
#include "datasets/files/paths.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// What came of one request, after any redirections.
struct Answer {
  CURLcode code = CURLE_OK;
  long status = 0;
  std::optional<std::uint64_t> file_bytes;  ///< From Content-Range.
  int write_errno = 0;
  std::array<char, CURL_ERROR_SIZE> message{};

  [[nodiscard]] bool has_file() const { return status == 200 || status == 206; }

  void read_header(std::string_view line) {
    if (line.starts_with("HTTP/")) file_bytes.reset();
    if (!lower_case(line).starts_with("content-range:")) return;
    const std::string_view size = line.substr(line.rfind('/') + 1);
    std::uint64_t bytes = 0;
    if (std::from_chars(size.data(), size.data() + size.size(), bytes).ec == std::errc())
      file_bytes = bytes;
  }

  [[nodiscard]] std::string failure() const {
    const bool is_redirection = status / 100 == 3 && code != CURLE_OK && code != CURLE_WRITE_ERROR;
    if (status != 0 && !has_file() && !is_redirection)
      return fmt::format("the server answered with HTTP status {}, and not with the file", status);
    if (code == CURLE_OK) return fmt::format("the server's answer ({}) was empty", status);
    std::string text = message[0] != '\0' ? message.data() : curl_easy_strerror(code);
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
      text += "\n  CURL_CA_BUNDLE or SSL_CERT_FILE can name a file of certificates to trust.";
    return text;
  }
};

void set_certificates(CURL* curl) {
  const char* built_in = curl_version_info(CURLVERSION_NOW)->cainfo;
  if (const fs::path file = certificate_file(built_in != nullptr ? built_in : ""); !file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, file.c_str());
    curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, file.c_str());
  }
  if (const char* folder = std::getenv("SSL_CERT_DIR"); folder != nullptr && *folder != '\0') {
    curl_easy_setopt(curl, CURLOPT_CAPATH, folder);
    curl_easy_setopt(curl, CURLOPT_PROXY_CAPATH, folder);
  }
}

/// A file that grows over one or more requests. Only the body of a 200 or 206 answer enters it.
class Transfer {
 public:
  /// Opens the file, or creates it. Throws Error if another download is writing it.
  Transfer(fs::path path, const DownloadOptions& options)
      : path_(std::move(path)),
        file_(std::fopen(path_.c_str(), "ae"), std::fclose),
        options_(options) {
    if (!file_) fail_writing(errno);
    if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw Error(
          fmt::format("{}: another download is writing it; wait for that one", path_.string()));
    }
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
  }

  /// Goes on from the file's end. Returns why the file is then incomplete, or nothing.
  std::optional<std::string> complete(const RemoteFile& remote) {
    for (int restarts = 0;;) {
      request(remote.url);
      const std::uint64_t size = fs::file_size(path_);
      // 416 says that the server has no bytes beyond ours: the file is complete, or is another.
      const bool at_end = before_ > 0 && answer_.status == 416;
      if (at_end && (remote.md5.empty() ? answer_.file_bytes == size
                                        : md5_of(InputFile(path_)) == remote.md5))
        return std::nullopt;
      const bool cannot_resume = answer_.code == CURLE_RANGE_ERROR && answer_.status == 200;
      if ((at_end || cannot_resume) && restarts++ < 2) {
        fs::resize_file(path_, 0);
      } else if (answer_.code == CURLE_OK && answer_.has_file() && size > 0 &&
                 size >= answer_.file_bytes.value_or(size)) {
        return std::nullopt;
      } else if (size == before_) {
        return answer_.failure();
      }
    }
  }

 private:
  [[noreturn]] void fail_writing(int reason) const {
    throw Error(fmt::format("{}: cannot write: {}", path_.string(),
                            std::generic_category().message(reason)));
  }

  static std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    static_cast<Transfer*>(self)->answer_.read_header({bytes, count});
    return count;
  }

  static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& own = *static_cast<Transfer*>(self);
    curl_easy_getinfo(own.curl_, CURLINFO_RESPONSE_CODE, &own.answer_.status);
    if (!own.answer_.has_file()) return 0;  // This ends the request.
    const std::size_t written = std::fwrite(bytes, 1, count, own.file_.get());
    if (written < count) own.answer_.write_errno = errno;
    return written;
  }

  static int on_progress(void* self, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/,
                         curl_off_t /*sent*/) {
    const auto& own = *static_cast<Transfer*>(self);
    own.options_.progress(own.before_ + done, total > 0 ? own.before_ + total : 0);
    return 0;
  }

  void request(const std::string& url) {
    const std::unique_ptr<CURL, void (*)(CURL*)> owner(curl_easy_init(), curl_easy_cleanup);
    curl_ = owner.get();
    before_ = fs::file_size(path_);
    answer_ = {};
    const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl_, option, value); };
    set(CURLOPT_URL, url.c_str());
#if LIBCURL_VERSION_NUM >= 0x075500
    set(CURLOPT_PROTOCOLS_STR, "http,https");
#else
    set(CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
#endif
    set_certificates(curl_);
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_USERAGENT, "Ranvier");
    set(CURLOPT_CONNECTTIMEOUT, 20L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, 60L);
    set(CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(before_));
    set(CURLOPT_HEADERFUNCTION, on_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, on_body);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, on_progress);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_ERRORBUFFER, answer_.message.data());
    answer_.code = curl_easy_perform(curl_);
    curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &answer_.status);
    if (answer_.write_errno != 0) fail_writing(answer_.write_errno);
  }

  fs::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  const DownloadOptions& options_;
  std::uint64_t before_ = 0;  ///< The file's size at the start of the request.
  CURL* curl_ = nullptr;
  Answer answer_;
};

}  // namespace

std::optional<std::string> fetch(const RemoteFile& file, const fs::path& folder,
                                 const DownloadOptions& options) {
  if (file.url.empty()) return fmt::format("{} cannot be downloaded by a program", file.name);
  const fs::path partial = folder / (file.name + ".partial");
  Transfer transfer(partial, options);
  options.note(
      fmt::format("{} {}", fs::file_size(partial) > 0 ? "Resuming" : "Downloading", file.url));
  if (const std::optional<std::string> failure = transfer.complete(file)) {
    if (fs::file_size(partial) == 0) fs::remove(partial);
    return fmt::format("cannot download {}: {}\n  Run this again to go on where it stopped.",
                       file.name, *failure);
  }
  if (const std::string found = md5_of(InputFile(partial));
      !file.md5.empty() && found != file.md5) {
    fs::remove(partial);
    return fmt::format(
        "the download of {} has the MD5 {} and not {}, so it was removed\n  Run this again.",
        file.name, found, file.md5);
  }
  fs::rename(partial, folder / file.name);
  return std::nullopt;
}

fs::path certificate_file(const fs::path& built_in, const fs::path& root) {
  for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const char* path = std::getenv(variable); path != nullptr && *path != '\0') return path;
  }
  if (is_file(built_in)) return built_in;
  for (const char* place : {
           "etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch, NixOS
           "etc/pki/tls/certs/ca-bundle.crt",                   // RHEL, Rocky, Amazon Linux
           "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
           "etc/ssl/ca-bundle.pem",                             // SUSE
           "etc/ssl/cert.pem",                                  // Alpine
       }) {
    if (is_file(root / place)) return root / place;
  }
  return {};
}

}  // namespace snn
