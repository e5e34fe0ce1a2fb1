#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace snn {

/// The checksum that data sets are published with. It finds accidents, not attacks.
class Md5 {
 public:
  Md5();

  void add(std::string_view bytes);
  /// 32 hexadecimal digits. Nothing may be added afterwards.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace snn
