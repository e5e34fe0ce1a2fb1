// Fetching one file over HTTP, through libcurl.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "datasets/public_sets.hpp"
#include "snn/event_file.hpp"

namespace snn {

/// Fetches `file` into `folder` and checks it. It grows as NAME.partial, where a later call goes
/// on. Returns why that failed, or nothing. The callbacks of `options` must be set.
std::optional<std::string> fetch(const RemoteFile& file, const std::filesystem::path& folder,
                                 const DownloadOptions& options);

/// The file that CURL_CA_BUNDLE or else SSL_CERT_FILE names. Otherwise `built_in`, which is where
/// libcurl's own distribution keeps them, or failing that the file of the system under `root`: a
/// bundled libcurl runs on other distributions. Empty if there is none.
std::filesystem::path certificate_file(const std::filesystem::path& built_in,
                                       const std::filesystem::path& root = "/");

}  // namespace snn
