#include "datasets/files/md5.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>

#include "datasets/files/byte_stream.hpp"
#include "snn/error.hpp"

namespace snn {

std::string md5_of(const InputFile& file) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  // "-fips" asks for MD5 also where the system's policy leaves it out by default.
  const std::unique_ptr<EVP_MD, void (*)(EVP_MD*)> md5(EVP_MD_fetch(nullptr, "MD5", "-fips"),
                                                       EVP_MD_free);
  if (!context || !md5 || EVP_DigestInit(context.get(), md5.get()) != 1) {
    throw Error("this system's OpenSSL offers no MD5");
  }
  ByteStream bytes(file);
  for (std::string_view block; !(block = bytes.take(1U << 16U)).empty();)
    EVP_DigestUpdate(context.get(), block.data(), block.size());
  std::array<unsigned char, 16> digest{};
  EVP_DigestFinal(context.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace snn
