#include "datasets/download.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "core/text.hpp"
#include "datasets/files/archive.hpp"
#include "datasets/files/md5.hpp"
#include "datasets/files/output_file.hpp"
#include "datasets/files/paths.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

std::string md5_of(const fs::path& path) {
  Md5 md5;
  ByteStream bytes((InputFile(path)));
  for (std::string_view block; !(block = bytes.take(1U << 20U)).empty();) md5.add(block);
  return md5.finish();
}

std::string by_hand(const PublicSet& set, const fs::path& folder) {
  std::string text = set.by_hand.empty()
                         ? "Or fetch these elsewhere"
                         : fmt::format("To get {}, {}\n  Fetch these", set.title, set.by_hand);
  text += fmt::format(", put them in {} under these names, and run this to check and unpack them:",
                      folder.string());
  for (const RemoteFile& file : set.files) {
    if (!is_file(folder / file.name)) text += fmt::format("\n    {}  {}", file.name, file.url);
  }
  return std::string(trim(text));
}

/// A file that grows over one or more requests.
class Transfer {
 public:
  Transfer(const fs::path& path, const DownloadObserver& observer)
      : path_(path), file_(std::fopen(path.c_str(), "ae"), std::fclose), observer_(observer) {
    if (!file_) fail_writing();
    if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw Error(
          fmt::format("{}: another download is writing it; wait for that one", path.string()));
    }
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
  }

  /// Empty if the file is then complete, and otherwise why not.
  std::string fetch(const std::string& url) {
    for (int restarts = 0;;) {
      before_ = fs::file_size(path_);
      long status = 0;
      const CURLcode code = request(url, status);
      if (code == CURLE_WRITE_ERROR) fail_writing();
      // The server cannot resume, or has no more bytes than are here.
      if (before_ > 0 && (code == CURLE_RANGE_ERROR || status == 416) && restarts++ < 2) {
        fs::resize_file(path_, 0);
      } else if (code == CURLE_OK) {
        return "";
      } else if (fs::file_size(path_) == before_) {
        return message_[0] != '\0' ? message_.data() : curl_easy_strerror(code);
      }
    }
  }

 private:
  [[noreturn]] void fail_writing() const {
    throw Error(fmt::format("{}: cannot write: {}", path_.string(),
                            std::generic_category().message(errno)));
  }

  CURLcode request(const std::string& url, long& status) {
    const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
    const auto set = [&](CURLoption option, auto value) {
      curl_easy_setopt(curl.get(), option, value);
    };
    const curl_xferinfo_callback report = [](void* self, curl_off_t total, curl_off_t done,
                                             curl_off_t, curl_off_t) {
      const Transfer& own = *static_cast<Transfer*>(self);
      own.observer_.progress(own.before_ + done, total > 0 ? own.before_ + total : 0);
      return 0;
    };
    message_[0] = '\0';
    set(CURLOPT_URL, url.c_str());
#if LIBCURL_VERSION_NUM >= 0x075500
    set(CURLOPT_PROTOCOLS_STR, "http,https");
#else
    set(CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
#endif
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_USERAGENT, "Ranvier");
    set(CURLOPT_CONNECTTIMEOUT, 20L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, 60L);
    set(CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(before_));
    set(CURLOPT_WRITEDATA, file_.get());
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, report);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_ERRORBUFFER, message_.data());
    const CURLcode code = curl_easy_perform(curl.get());
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
    return code;
  }

  fs::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  const DownloadObserver& observer_;
  std::uint64_t before_ = 0;
  std::array<char, CURL_ERROR_SIZE> message_{};
};

void fetch(const RemoteFile& file, const PublicSet& set, const fs::path& folder,
           const DownloadObserver& observer) {
  if (file.url.empty()) {
    throw Error(
        fmt::format("{} cannot be downloaded by a program\n  {}", file.name, by_hand(set, folder)));
  }
  const fs::path partial = folder / (file.name + ".partial");
  Transfer transfer(partial, observer);
  observer.note(
      fmt::format("{} {}", fs::file_size(partial) > 0 ? "Resuming" : "Downloading", file.url));
  if (const std::string failure = transfer.fetch(file.url); !failure.empty()) {
    if (fs::file_size(partial) == 0) fs::remove(partial);
    throw Error(
        fmt::format("cannot download {}: {}\n  Run this again to go on where it stopped.\n  {}",
                    file.name, failure, by_hand(set, folder)));
  }
  if (const std::string found = md5_of(partial); !file.md5.empty() && found != file.md5) {
    fs::remove(partial);
    throw Error(fmt::format(
        "the download of {} has the MD5 {} and not {}, so it was removed\n  Run this again.\n  {}",
        file.name, found, file.md5, by_hand(set, folder)));
  }
  fs::rename(partial, folder / file.name);
}

void unpack(const fs::path& archive, const DownloadObserver& observer) {
  observer.note(fmt::format("Unpacking {}", archive.string()));
  const fs::path folder = archive.parent_path();
  const fs::path partial = partial_name(folder / ".unpacking");
  std::error_code ignored;
  try {
    fs::create_directories(partial);
    extract(archive, partial);
    for (const std::string& name : names_in(partial)) {
      if (fs::exists(fs::symlink_status(folder / name))) {
        observer.note(
            fmt::format("{} is there already, and stays as it is.", (folder / name).string()));
      } else {
        fs::rename(partial / name, folder / name);
      }
    }
  } catch (...) {
    fs::remove_all(partial, ignored);
    throw;
  }
  fs::remove_all(partial, ignored);
}

}  // namespace

void download(const PublicSet& set, const fs::path& folder, const DownloadObserver& observer) {
  if (set.files.empty()) throw InputError(fmt::format("to get {}, {}", set.title, set.by_hand));
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw InputError(
        fmt::format("{}: cannot be made a folder: {}", folder.string(), error.message()));
  }
  for (const RemoteFile& file : set.files) {
    const fs::path path = folder / file.name;
    if (!is_file(path)) {
      fetch(file, set, folder, observer);
    } else if (const std::string found = md5_of(path); !file.md5.empty() && found != file.md5) {
      throw InputError(
          fmt::format("{}: has the MD5 {} and not {}\n  Move it away, and run this again.",
                      path.string(), found, file.md5));
    }
    observer.note(fmt::format(file.md5.empty()
                                  ? fmt::runtime("{}: there is no checksum to check it by.")
                                  : fmt::runtime("{}: the checksum is right."),
                              file.name));
    try {
      if (is_archive(path)) unpack(path, observer);
    } catch (const InputError& failure) {
      throw InputError(fmt::format("{}\n  To fetch it anew, delete it first.", failure.what()));
    }
  }
}

}  // namespace snn
