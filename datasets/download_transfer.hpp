// Fetching one file over HTTP, through libcurl.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "datasets/download.hpp"

namespace snn {

/// A file that grows over one or more requests. Only the body of a 200 or 206 answer enters it.
class Transfer {
 public:
  /// Opens the file, or creates it. Throws Error if another download is writing it.
  Transfer(const std::filesystem::path& path, const DownloadObserver& observer);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  /// Goes on from the file's end. Returns an empty string if the file is then complete, and
  /// otherwise why it is not. If the server has no further bytes, `is_complete` decides whether the
  /// file is kept or fetched anew; if that is null, the size that the server states does.
  std::string fetch(const std::string& url, const std::function<bool()>& is_complete);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace snn
