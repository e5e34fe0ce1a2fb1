#include "viz/bytes.hpp"

#include <zlib.h>

#include <bit>
#include <new>
#include <vector>

namespace snn::viz {

std::string pack(std::string_view bytes) {
  constexpr int level = 4;  // Higher ones gain little on spikes, and take several times as long.
  uLongf size = compressBound(bytes.size());
  std::vector<Bytef> packed(size + 2);
  if (compress2(packed.data(), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(),
                level) != Z_OK) {
    throw std::bad_alloc();
  }
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t i = 0; i < size; i += 3) {
    const unsigned group = packed[i] << 16U | packed[i + 1] << 8U | packed[i + 2];
    for (std::size_t k = 0; k < 4; ++k)
      text += i + k > size ? '=' : digits[group >> (18 - 6 * k) & 63U];
  }
  return text;
}

std::string pack(std::span<const float> values) {
  static_assert(std::endian::native == std::endian::little, "as Float32Array is in browsers");
  return pack(std::string_view(reinterpret_cast<const char*>(values.data()), values.size_bytes()));
}

}  // namespace snn::viz
