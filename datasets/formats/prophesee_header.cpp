#include "datasets/formats/prophesee_header.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "core/text.hpp"
#include "datasets/formats/decoder.hpp"

namespace snn {
namespace {

using enum PropheseeHeader::Encoding;

/// Cameras whose files may name no encoding. The source of these, and of the rule for EVT 2.1, is
/// OpenEB's psee_raw_file_header.cpp and device_system_id.h.
struct System {
  int id;
  PropheseeHeader::Encoding encoding;
  Extent sensor;
};

constexpr Extent vga{480, 640};
constexpr Extent hd{720, 1280};
constexpr std::array<System, 22> systems{{
    {0x15, evt2, vga}, {0x17, evt2, vga}, {0x19, evt2, vga}, {0x1a, evt2, hd},  {0x1c, evt2, vga},
    {0x1d, evt2, vga}, {0x1e, evt3, hd},  {0x1f, evt2, hd},  {0x21, evt2, vga}, {0x22, evt2, vga},
    {0x23, evt2, vga}, {0x27, evt2, hd},  {0x28, evt3, vga}, {0x29, evt2, vga}, {0x2e, evt3, hd},
    {0x30, evt3, hd},  {0x31, evt3, hd},  {0x32, evt3, hd},  {0x97, evt2, vga}, {0x99, evt2, vga},
    {0xa1, evt2, vga}, {0xa2, evt2, vga},
}};
constexpr int first_little_endian_system = 55;

bool has(std::string_view header, std::string_view words) {
  return header.find(words) != std::string_view::npos;
}

/// Other makers number their systems in their own ways.
std::optional<int> prophesee_system(std::string_view header) {
  constexpr std::string_view key = "integrator_name ";
  for (std::size_t at = 0; (at = header.find(key, at)) != std::string_view::npos;) {
    at += key.size();
    if (!header.substr(at).starts_with("prophesee")) return std::nullopt;
  }
  return side_after(header, "% system_id ");
}

std::optional<Extent> sensor_in(std::string_view header) {
  const std::string_view geometry =
      header.substr(std::min(header.find("% geometry "), header.size()));
  for (const auto& [height, width] :
       {std::pair(side_after(header, "height="), side_after(header, "width=")),
        std::pair(side_after(header, "% height "), side_after(header, "% width ")),
        std::pair(side_after(geometry, "x"), side_after(geometry, "geometry "))}) {
    if (height && width) return Extent{*height, *width};
  }
  if (has(header, "gen4") || has(header, "imx636")) return hd;
  if (has(header, "genx320")) return Extent{320, 320};
  return has(header, "gen3") ? std::optional(vga) : std::nullopt;
}

bool is_legacy_evt21(std::string_view header, ByteStream& bytes) {
  if (has(header, "endianness=")) return has(header, "endianness=legacy");
  if (has(header, "% endianness ")) return has(header, "% endianness legacy");
  if (const std::optional<int> id = prophesee_system(header))
    return *id < first_little_endian_system;
  // The words that set the time have type 8 in one half, and nothing in the other.
  const std::string_view words = bytes.peek_some(8, 8 * block_records);
  int votes = 0;
  for (std::size_t at = 0; at + 8 <= words.size(); at += 8) {
    const auto first = little_endian<std::uint32_t>(&words[at]);
    const auto second = little_endian<std::uint32_t>(&words[at + 4]);
    if (first >> 28U == 8 && second == 0) ++votes;
    if (second >> 28U == 8 && first == 0) --votes;
  }
  return votes > 0;
}

/// Version 1 uses 18 bits of an address. Read as version 2, they give columns that no camera has.
bool has_dat1_addresses(ByteStream& bytes) {
  const std::string_view records = bytes.peek_some(10, 2 + 8 * block_records);
  bool too_wide = false;
  for (std::size_t at = 2; at + 8 <= records.size(); at += 8) {
    const auto address = little_endian<std::uint32_t>(&records[at + 4]);
    if (address >> 18U != 0) return false;
    too_wide = too_wide || bits(address, 0, 14) >= 2048;
  }
  return too_wide;
}

}  // namespace

PropheseeHeader::PropheseeHeader(ByteStream& bytes) {
  const std::string header = lower_case(take_header(bytes, "% ", "% end", 0));
  const auto* system =
      std::ranges::find(systems, prophesee_system(header).value_or(0), &System::id);
  sensor = sensor_in(header);
  if (!sensor && system != systems.end()) sensor = system->sensor;

  if (has(header, "% evt 2.1") || has(header, "% format evt21")) {
    encoding = is_legacy_evt21(header, bytes) ? evt21_legacy : evt21;
  } else if (has(header, "% evt 2.0") || has(header, "% format evt2")) {
    encoding = evt2;
  } else if (has(header, "% evt 3.0") || has(header, "% format evt3")) {
    encoding = evt3;
  } else if (has(header, "% evt ") || has(header, "% format ")) {
    bytes.fail(
        "its header names an encoding other than EVT 2.0, 2.1 and 3.0\n"
        "  Convert it with the camera's software.");
  } else if (has(header, "% version ")) {
    encoding = has(header, "% version 1\n") || has(header, "% version 0\n") ? dat1 : dat2;
  } else if (system != systems.end() && !has(header, "% data file containing")) {
    encoding = system->encoding;
  } else {
    encoding = has_dat1_addresses(bytes) ? dat1 : dat2;
  }
}

}  // namespace snn
