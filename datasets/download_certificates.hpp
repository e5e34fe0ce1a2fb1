// Where the certificates that verify a server are.
#pragma once

#include <filesystem>

namespace snn {

/// The file that CURL_CA_BUNDLE or else SSL_CERT_FILE names. Otherwise `built_in`, which is where
/// libcurl's own distribution keeps them, or failing that the file of the system under `root`: a
/// bundled libcurl runs on other distributions. Empty if there is none.
std::filesystem::path certificate_file(const std::filesystem::path& built_in,
                                       const std::filesystem::path& root = "/");

}  // namespace snn
