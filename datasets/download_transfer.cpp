#include "datasets/download_transfer.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <system_error>

#include "core/text.hpp"
#include "datasets/download_certificates.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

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

}  // namespace

struct Transfer::Impl {
  fs::path path;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file;
  const DownloadObserver& observer;
  std::uint64_t before = 0;  ///< The file's size at the start of the request.
  CURL* curl = nullptr;
  Answer answer{};

  [[noreturn]] void fail_writing(int reason) const {
    throw Error(fmt::format("{}: cannot write: {}", path.string(),
                            std::generic_category().message(reason)));
  }

  static std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    static_cast<Impl*>(self)->answer.read_header({bytes, count});
    return count;
  }

  static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    Impl& own = *static_cast<Impl*>(self);
    curl_easy_getinfo(own.curl, CURLINFO_RESPONSE_CODE, &own.answer.status);
    if (!own.answer.has_file()) return 0;  // This ends the request.
    const std::size_t written = std::fwrite(bytes, 1, count, own.file.get());
    if (written < count) own.answer.write_errno = errno;
    return written;
  }

  static int on_progress(void* self, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/,
                         curl_off_t /*sent*/) {
    const Impl& own = *static_cast<Impl*>(self);
    own.observer.progress(own.before + done, total > 0 ? own.before + total : 0);
    return 0;
  }

  void request(const std::string& url) {
    const std::unique_ptr<CURL, void (*)(CURL*)> owner(curl_easy_init(), curl_easy_cleanup);
    curl = owner.get();
    before = fs::file_size(path);
    answer = {};
    const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl, option, value); };
    set(CURLOPT_URL, url.c_str());
#if LIBCURL_VERSION_NUM >= 0x075500
    set(CURLOPT_PROTOCOLS_STR, "http,https");
#else
    set(CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
#endif
    set_certificates(curl);
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_USERAGENT, "Ranvier");
    set(CURLOPT_CONNECTTIMEOUT, 20L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, 60L);
    set(CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(before));
    set(CURLOPT_HEADERFUNCTION, on_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, on_body);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, on_progress);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_ERRORBUFFER, answer.message.data());
    answer.code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.status);
    if (answer.write_errno != 0) fail_writing(answer.write_errno);
  }
};

Transfer::Transfer(const fs::path& path, const DownloadObserver& observer)
    : impl_(new Impl{path, {nullptr, std::fclose}, observer}) {
  impl_->file.reset(std::fopen(path.c_str(), "ae"));
  if (!impl_->file) impl_->fail_writing(errno);
  if (flock(fileno(impl_->file.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(
        fmt::format("{}: another download is writing it; wait for that one", path.string()));
  }
  std::setvbuf(impl_->file.get(), nullptr, _IONBF, 0);
}

Transfer::~Transfer() = default;

std::string Transfer::fetch(const std::string& url, const std::function<bool()>& is_complete) {
  for (int restarts = 0;;) {
    impl_->request(url);
    const Answer& answer = impl_->answer;
    const std::uint64_t before = impl_->before;
    const std::uint64_t size = fs::file_size(impl_->path);
    // 416 says that the server has no bytes beyond ours: the file is complete, or is another file.
    const bool at_end = before > 0 && answer.status == 416;
    if (at_end && (is_complete ? is_complete() : answer.file_bytes == size)) return "";
    const bool cannot_resume = answer.code == CURLE_RANGE_ERROR && answer.status == 200;
    if ((at_end || cannot_resume) && restarts++ < 2) {
      fs::resize_file(impl_->path, 0);
    } else if (answer.code == CURLE_OK && answer.has_file() && size > 0 &&
               size >= answer.file_bytes.value_or(size)) {
      return "";
    } else if (size == before) {
      return answer.failure();
    }
  }
}

}  // namespace snn
