// Binary data inside a page. viz/playback/bytes.js reads it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace snn::viz {

/// Seven bits to a byte, lowest first; the top bit says that more follow.
inline void put_varint(std::string& bytes, std::uint64_t value) {
  for (; value >= 128; value /= 128) bytes += static_cast<char>(value % 128 + 128);
  bytes += static_cast<char>(value);
}

/// 0, -1, 1, -2 ... as 0, 1, 2, 3 ...
inline std::uint64_t zigzag(std::int64_t value) { return value < 0 ? -2 * value - 1 : 2 * value; }

/// zlib, then base 64.
std::string pack(std::string_view bytes);
std::string pack(std::span<const float> values);

}  // namespace snn::viz
