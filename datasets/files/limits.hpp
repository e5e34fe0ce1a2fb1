// What a file may claim. Each is far above real use; docs/formats.md lists them for users.
#pragma once

#include <cstdint>
#include <string_view>

namespace snn::limits {

inline constexpr std::uint64_t mib = 1U << 20U;

inline constexpr std::uint64_t header_bytes = 16 * mib;
inline constexpr std::uint64_t packet_bytes = 128 * mib;
inline constexpr std::uint64_t line_bytes = mib;
inline constexpr std::uint64_t list_bytes = 128 * mib;
inline constexpr std::uint64_t list_rows = 2'000'000;
inline constexpr std::uint64_t list_cells = 10'000'000;
inline constexpr std::uint64_t table_columns = 64;
inline constexpr std::uint64_t signal_columns = 1U << 16U;
inline constexpr std::uint64_t signal_numbers = std::uint64_t{1} << 32U;
inline constexpr std::uint64_t step_classes = 1U << 16U;
inline constexpr std::uint64_t gap_rows = 1000;
inline constexpr std::uint64_t arrays = 1024;
inline constexpr std::uint64_t pixels = 1U << 24U;
inline constexpr std::uint64_t jpeg_pixels = 1U << 27U;
inline constexpr std::uint64_t sample_numbers = 1U << 28U;
inline constexpr std::uint64_t pickle_operations = 2'000'000;
inline constexpr std::uint64_t archive_members = 2'000'000;

/// Throws InputError if `value` is over `limit`. `what` completes "NAME: has VALUE".
void check(std::string_view name, std::uint64_t value, std::uint64_t limit, std::string_view what);

/// Throws InputError if compressed data unpacks to more than 64 MiB plus 200 times its size.
void check_expansion(std::string_view name, double unpacked, std::uint64_t packed);

}  // namespace snn::limits
