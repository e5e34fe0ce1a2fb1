// The bytes of event files, written independently of the readers.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "snn/dataset.hpp"

namespace snn::test {

inline std::string big_endian(std::uint64_t value, unsigned bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> 8 * bytes);
  return text;
}

inline std::string little_endian(std::initializer_list<std::uint64_t> values, unsigned bytes) {
  std::string text;
  for (const std::uint64_t value : values) {
    for (unsigned i = 0; i < bytes; ++i) text += static_cast<char>(value >> 8 * i);
  }
  return text;
}

inline std::string gzip(std::string bytes) {
  z_stream state{};
  deflateInit2(&state, 6, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&state, bytes.size()), '\0');
  state.next_in = reinterpret_cast<Bytef*>(bytes.data());
  state.avail_in = static_cast<uInt>(bytes.size());
  state.next_out = reinterpret_cast<Bytef*>(packed.data());
  state.avail_out = static_cast<uInt>(packed.size());
  deflate(&state, Z_FINISH);
  deflateEnd(&state);
  return packed.substr(0, state.total_out);
}

inline std::string utf16(std::u16string_view text, bool big) {
  std::string bytes;
  for (const char16_t unit : text) bytes += big ? big_endian(unit, 2) : little_endian({unit}, 2);
  return bytes;
}

inline std::string polarity_and_time(const Event& event) {
  return big_endian(event.t_us + (event.p == 0 ? 0 : 0x800000), 3);
}

inline std::string bs1(std::initializer_list<Event> events) {
  std::string bytes;
  for (const Event& event : events) bytes += big_endian(event.x, 2) + polarity_and_time(event);
  return bytes;
}

inline std::string bs2(std::initializer_list<Event> events) {
  std::string bytes;
  for (const Event& event : events) {
    bytes += big_endian(event.x, 1) + big_endian(event.y, 1) + polarity_and_time(event);
  }
  return bytes;
}

inline std::string bsn(std::initializer_list<CountTarget> targets) {
  std::string bytes;
  for (const CountTarget& target : targets) {
    bytes += big_endian(target.neuron, 2) + big_endian(target.start_us, 3) +
             big_endian(target.stop_us, 3) + big_endian(target.count, 2);
  }
  return bytes;
}

/// Each sample as "FILE=LABEL ".
inline std::string listed(const std::vector<Sample>& samples) {
  std::string text;
  for (const Sample& sample : samples) {
    text += std::filesystem::path(sample.name).filename().string() + "=" +
            std::to_string(sample.label) + " ";
  }
  return text;
}

}  // namespace snn::test
