// Which sensor wrote an AEDAT file, and so what its addresses mean.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "datasets/files/byte_stream.hpp"
#include "snn/input_spec.hpp"

namespace snn {

struct Chip {
  Sensor sensor;
  std::optional<Extent> size{};
};

/// Of a DAVIS address: bit 31 marks frames and motion, and bit 10 an external input.
inline constexpr std::uint32_t davis_other_bits = 0x80000400U;

/// The chip whose name is part of `text`.
std::optional<Chip> chip_named_in(std::string_view text);

/// What follows `key` on its line of the header.
std::string_view header_entry(std::string_view header, std::string_view key);

/// Goes by `given`, the header, the first addresses and the file's name, in that order. Throws
/// InputError if none of them tells, or if the addresses are plainly those of another sensor.
Chip choose_chip(const ByteStream& file, Sensor given, std::string_view header,
                 std::span<const std::uint32_t> addresses);

/// Such as "DVS128".
std::string_view title_of(Sensor sensor);

}  // namespace snn
