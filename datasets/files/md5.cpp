#include "datasets/files/md5.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>

#include "snn/error.hpp"

namespace snn {

Md5::Md5() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // "-fips" asks for MD5 also where the system's policy leaves it out by default.
  const std::unique_ptr<EVP_MD, void (*)(EVP_MD*)> md5(EVP_MD_fetch(nullptr, "MD5", "-fips"),
                                                       EVP_MD_free);
  if (!context_ || !md5 || EVP_DigestInit(context_.get(), md5.get()) != 1) {
    throw Error("this system's OpenSSL offers no MD5");
  }
}

void Md5::add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
}

std::string Md5::finish() {
  std::array<unsigned char, 16> digest{};
  EVP_DigestFinal(context_.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace snn
