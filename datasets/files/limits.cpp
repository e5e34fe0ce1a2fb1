#include "datasets/files/limits.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

namespace snn::limits {

void check(std::string_view name, std::uint64_t value, std::uint64_t limit, std::string_view what) {
  if (value <= limit) return;
  throw InputError(fmt::format(
      "{}: has {} {}, but the limit is {}\n  The file is damaged, or is not what it seems to be.",
      name, value, what, limit));
}

void check_expansion(std::string_view name, double unpacked, std::uint64_t packed) {
  if (unpacked <= 64 * mib + 200 * static_cast<double>(packed)) return;
  throw InputError(
      fmt::format("{}: {} bytes unpack to {:.0f}, but the limit is 64 MiB plus 200 times as many\n"
                  "  If the file is sound, store it without compression.",
                  name, packed, unpacked));
}

}  // namespace snn::limits
