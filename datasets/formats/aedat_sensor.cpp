#include "datasets/formats/aedat_sensor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <filesystem>
#include <string>

#include "core/input_names.hpp"
#include "core/text.hpp"
#include "datasets/formats/decoder.hpp"

namespace snn {
namespace {

struct NamedChip {
  std::string_view word;  ///< Part of its name, in lower case.
  Chip chip;
};

// The first that matches counts.
constexpr std::array chips{
    NamedChip{"dvs128", {Sensor::dvs128}},
    NamedChip{"tmpdiff128", {Sensor::dvs128}},
    NamedChip{"cifar10", {Sensor::dvs128}},
    NamedChip{"dvs640", {Sensor::dvs640}},
    NamedChip{"davis240", {Sensor::davis, Extent{180, 240}}},
    NamedChip{"davis346", {Sensor::davis, Extent{260, 346}}},
    NamedChip{"davis640", {Sensor::davis, Extent{480, 640}}},
    NamedChip{"davis", {Sensor::davis}},
    NamedChip{"cochlea", {Sensor::cochlea}},
};

Chip with_size(Chip chip) {
  if (chip.sensor == Sensor::dvs128) chip.size = {128, 128};
  if (chip.sensor == Sensor::dvs640) chip.size = {480, 640};
  if (chip.sensor == Sensor::cochlea64) chip.size = {1, 64};
  return chip;
}

/// What a file's addresses have in common.
struct AddressCounts {
  explicit AddressCounts(std::span<const std::uint32_t> addresses) : all(addresses.size()) {
    for (const std::uint32_t address : addresses) {
      highest = std::max(highest, address);
      dvs128_columns.set(bits(address, 1, 7));
      dvs128_rows.set(bits(address, 8, 7));
      if ((address & davis_other_bits) != 0) continue;
      ++(bits(address, 0, 10) == 0 ? davis : not_davis);  // Only frames use these bits.
    }
  }

  /// The sensor, if no other would give such addresses.
  [[nodiscard]] std::optional<Sensor> evident() const {
    if (davis >= 32 && not_davis == 0 && highest >> 22U != 0) return Sensor::davis;
    if (highest > 0xffff || all < 64) return std::nullopt;
    if (dvs128_rows.count() >= 48 && dvs128_columns.count() >= 48) return Sensor::dvs128;
    // A camera would have used no more than four of its rows.
    if (highest < 1024 && dvs128_columns.count() >= 4) return Sensor::cochlea;
    return std::nullopt;
  }

  std::size_t all;
  std::size_t davis = 0;
  std::size_t not_davis = 0;
  std::uint32_t highest = 0;
  std::bitset<128> dvs128_columns;
  std::bitset<128> dvs128_rows;
};

std::string sensor_advice() {
  return fmt::format("Set input.sensor, or pass --sensor: {}.",
                     fmt::join(std::span(sensor_names).subspan(1), ", "));
}

}  // namespace

std::optional<Chip> chip_named_in(std::string_view text) {
  const std::string lower = lower_case(text);
  for (const auto& [word, chip] : chips) {
    if (lower.find(word) != std::string::npos) return with_size(chip);
  }
  return std::nullopt;
}

std::string_view header_entry(std::string_view header, std::string_view key) {
  const std::size_t at = header.find(key);
  if (at == std::string_view::npos) return {};
  header.remove_prefix(at + key.size());
  return trim(header.substr(0, header.find('\n')));
}

std::string_view title_of(Sensor sensor) {
  constexpr std::array titles{"", "DVS128", "DAVIS", "cochlea", "64-channel cochlea", "DVS640"};
  return titles.at(static_cast<std::size_t>(sensor));
}

Chip choose_chip(const ByteStream& file, Sensor given, std::string_view header,
                 std::span<const std::uint32_t> addresses) {
  const AddressCounts counts(addresses);
  const std::string_view stated = header_entry(header, "AEChip:");
  std::optional<Sensor> evident = counts.evident();
  if (stated.empty() && header.find("AEDat2Output") != std::string_view::npos && counts.all > 0) {
    // v2e writes one of these two layouts, and does not say which.
    evident = counts.not_davis > 0 && counts.highest >> 21U == 0 ? Sensor::dvs640 : Sensor::davis;
  }
  const std::optional<Chip> named =
      chip_named_in(stated.empty() ? std::filesystem::path(file.name()).filename().string()
                                   : std::string(stated));

  Sensor sensor = given;
  if (sensor == Sensor::automatic && named && (!stated.empty() || !evident)) sensor = named->sensor;
  // The 16 bits of a chip that is not known here may mean anything.
  if (sensor == Sensor::automatic && evident && (stated.empty() || evident == Sensor::davis))
    sensor = *evident;
  if (sensor == Sensor::automatic) {
    file.fail(
        fmt::format("this AEDAT file {}, so the meaning of its addresses is not known\n  {}",
                    stated.empty() ? "names no sensor" : fmt::format("is from a \"{}\"", stated),
                    sensor_advice()));
  }
  const bool as_named = named && named->sensor == sensor;
  // Any address may be read as a cochlea's, and few events or a stated chip may have few rows.
  const bool excused =
      sensor == Sensor::cochlea ||
      (evident == Sensor::cochlea &&
       (sensor == Sensor::cochlea64 || counts.all < 512 || (as_named && !stated.empty())));
  if (evident && evident != sensor && !excused) {
    file.fail(fmt::format(
        "its addresses are those of a {}, not of a {}\n"
        "  Set input.sensor, or pass --sensor, with {}.",
        title_of(*evident), title_of(sensor), sensor_names.at(static_cast<std::size_t>(*evident))));
  }
  if (sensor == Sensor::davis && counts.not_davis > counts.davis) {
    file.fail(fmt::format("most of its addresses have bits set that a DAVIS does not use\n  {}",
                          sensor_advice()));
  }
  return as_named ? *named : with_size({sensor});
}

}  // namespace snn
