#include "datasets/download_certificates.hpp"

#include <cstdlib>

#include "datasets/files/paths.hpp"

namespace snn {

namespace fs = std::filesystem;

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
