// Whole files of events, written from the formats' descriptions and independently of the readers.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tests/datasets/records.hpp"

namespace snn::test {

/// Events at even intervals, all over a sensor of this size.
inline std::vector<Event> sweep(int count, std::int64_t first_us, std::int64_t step_us,
                                Extent size = {128, 128}) {
  std::vector<Event> events;
  events.reserve(count);
  for (int i = 0; i < count; ++i) {
    events.push_back({first_us + i * step_us, static_cast<std::uint16_t>((i * 37 + 1) % size.width),
                      static_cast<std::uint16_t>((i * 11 + 2) % size.height),
                      static_cast<std::uint16_t>(i % 3 == 0)});
  }
  return events;
}

inline std::vector<Event> operator+(std::vector<Event> first, const std::vector<Event>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct Numbers {
  std::uint64_t t, x, y, p;
};

inline std::string each(const std::vector<Event>& events,
                        const std::function<std::string(Numbers)>& record) {
  std::string bytes;
  for (const Event& e : events)
    bytes += record({static_cast<std::uint64_t>(e.t_us), e.x, e.y, e.p});
  return bytes;
}

inline std::string dvs128_records(const std::vector<Event>& events, unsigned address_bytes) {
  return each(events, [&](Numbers e) {
    return big_endian(e.y * 256 + e.x * 2 + e.p, address_bytes) + big_endian(e.t, 4);
  });
}

inline std::string aedat1_dvs128(const std::vector<Event>& events) {
  return "#!AER-DAT1.0\r\n# AEChip: DVS128\r\n" + dvs128_records(events, 2);
}

inline std::string aedat2_dvs128(const std::vector<Event>& events) {
  return "#!AER-DAT2.0\r\n# AEChip: DVS128\r\n" + dvs128_records(events, 4);
}

/// Each event has a packet of its own.
inline std::string aedat3(const std::string& version, const std::vector<Event>& events) {
  return "#!AER-DAT" + version + (version == "3.0" ? "\r\n" : "\r\n#!END-HEADER\r\n") +
         each(events, [](Numbers e) {
           return little_endian({1, 1}, 2) +
                  little_endian({8, 4, 0, 1, 1, 1, e.x << 17U | e.y << 2U | e.p << 1U | 1U, e.t},
                                4);
         });
}

inline std::string dat2(const std::vector<Event>& events) {
  return "% Version 2\n\x0c\x08" + each(events, [](Numbers e) {
           return little_endian({e.t, e.p << 28U | e.y << 14U | e.x}, 4);
         });
}

inline std::uint64_t evt2_time(Numbers e) { return 0x80000000U | (e.t >> 6U & 0xfffffffU); }
inline std::uint64_t evt2_event(Numbers e) {
  return e.p << 28U | e.t % 64 << 22U | e.x << 11U | e.y;
}

inline std::string evt2_words(const std::vector<Event>& events) {
  return each(events, [](Numbers e) { return little_endian({evt2_time(e), evt2_event(e)}, 4); });
}

inline std::string evt3_words(const std::vector<Event>& events) {
  return each(events, [](Numbers e) {
    return little_endian(
        {0x8000 + e.t / 4096 % 4096, 0x6000 + e.t % 4096, e.y, 0x2000 + e.p * 2048 + e.x}, 2);
  });
}

inline std::string raw_evt2(const std::vector<Event>& events) {
  return "% evt 2.0\n" + evt2_words(events);
}
inline std::string raw_evt3(const std::vector<Event>& events) {
  return "% evt 3.0\n" + evt3_words(events);
}

/// A structured array. An integer type keeps the low bits of times, and stores OFF as -1.
inline std::string npy(const std::vector<Event>& events, const std::string& time_type,
                       const std::string& polarity_type = "|i1") {
  const std::string header =
      "{'descr': [('t', '" + time_type + "'), ('x', '<u2'), ('y', '<u2'), ('p', '" + polarity_type +
      "')], 'fortran_order': False, 'shape': (" + std::to_string(events.size()) + ",), }\n";
  return "\x93NUMPY" + little_endian({1, header.size()}, 2) + header + each(events, [&](Numbers e) {
           if (time_type == "<f4") e.t = std::bit_cast<std::uint32_t>(static_cast<float>(e.t));
           if (time_type == "<f8") e.t = std::bit_cast<std::uint64_t>(static_cast<double>(e.t));
           return little_endian({e.t}, time_type[2] - '0') + little_endian({e.x, e.y}, 2) +
                  little_endian({2 * e.p - 1}, polarity_type[2] - '0');
         });
}

}  // namespace snn::test
