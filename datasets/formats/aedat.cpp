// AEDAT 1.0 to 3.1: lines of text, then addresses and times.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <utility>

#include "core/input_names.hpp"
#include "core/text.hpp"
#include "datasets/formats/decoders.hpp"

namespace snn {
namespace {

/// The sensor that wrote a file decides what its addresses mean.
struct Chip {
  Sensor sensor;
  std::optional<Extent> size{};
};

/// Of a DAVIS address: bit 31 marks frames and motion, and bit 10 an external input.
constexpr std::uint32_t davis_other_bits = 0x80000400U;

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

/// The chip whose name is part of `text`.
std::optional<Chip> chip_named_in(std::string_view text) {
  const std::string lower = lower_case(text);
  for (const auto& [word, chip] : chips) {
    if (lower.find(word) != std::string::npos) return with_size(chip);
  }
  return std::nullopt;
}

/// What follows `key` on its line of the header.
std::string_view header_entry(std::string_view header, std::string_view key) {
  const std::size_t at = header.find(key);
  if (at == std::string_view::npos) return {};
  header.remove_prefix(at + key.size());
  return trim(header.substr(0, header.find('\n')));
}

/// Such as "DVS128".
std::string_view title_of(Sensor sensor) {
  constexpr std::array titles{"", "DVS128", "DAVIS", "cochlea", "64-channel cochlea", "DVS640"};
  return titles.at(static_cast<std::size_t>(sensor));
}

/// Goes by `given`, the header, the first addresses and the file's name, in that order. Throws
/// InputError if none of them tells, or if the addresses are plainly those of another sensor.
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

/// A record is an address of two or four bytes, and a time of four.
constexpr std::size_t short_record = 6;
constexpr std::size_t long_record = 8;
constexpr std::size_t opening_bytes = 8 * block_records * short_record;

std::uint32_t address_of(const char* record, std::size_t record_bytes) {
  return big_endian<std::uint32_t>(record) >> 8 * (long_record - record_bytes);
}

std::uint32_t time_of(const char* record, std::size_t record_bytes) {
  return big_endian<std::uint32_t>(record + record_bytes - 4);
}

/// The share of records of this size whose time is at most a second from the one before.
double steady_share(std::string_view opening, std::size_t record_bytes) {
  const std::size_t records = opening.size() / record_bytes;
  if (records < 2) return 1;
  double steady = 0;
  for (const char* at = opening.data(); at != &opening[(records - 1) * record_bytes];
       at += record_bytes) {
    const std::uint32_t step = time_of(at + record_bytes, record_bytes) - time_of(at, record_bytes);
    steady += std::min(step, -step) <= 1'000'000 ? 1 : 0;
  }
  return steady / static_cast<double>(records - 1);
}

/// Tools for cochleas write short records under any header, or none.
std::size_t evident_record_bytes(std::string_view opening, std::size_t stated) {
  const std::size_t other = stated == long_record ? short_record : long_record;
  const bool misfit = opening.size() >= 4 * long_record && steady_share(opening, stated) < 0.5;
  return misfit && steady_share(opening, other) > 0.9 ? other : stated;
}

/// AEDAT 1.0 and 2.0.
class Aedat2 : public Decoder {
 public:
  Aedat2(ByteStream bytes, Sensor given) : bytes_(std::move(bytes)) {
    if (bytes_.peek(10) == "#!AER-DAT1") record_bytes_ = short_record;
    const std::string header = bytes_.peek(2) == "#!"
                                   ? take_header(bytes_, "#", "#end of ascii header", record_bytes_)
                                   : "";
    const std::string_view opening = bytes_.peek_some(record_bytes_, opening_bytes);
    record_bytes_ = evident_record_bytes(opening, record_bytes_);
    if (header.empty() && given == Sensor::automatic && opening.size() >= 32 * long_record &&
        steady_share(opening, record_bytes_) < 0.1) {
      refuse_as_noise(bytes_.name(), "it has no header, and no rising times where AEDAT has them");
    }
    std::vector<std::uint32_t> addresses;
    for (std::size_t at = 0; at + record_bytes_ <= opening.size(); at += record_bytes_)
      addresses.push_back(address_of(&opening[at], record_bytes_));
    const Chip chip = choose_chip(bytes_, given, header, addresses);
    sensor_ = chip.sensor;
    info = {.format = fmt::format("AEDAT {}.0, {}", record_bytes_ == short_record ? 1 : 2,
                                  title_of(sensor_)),
            .sensor = chip.size,
            .free_clock = true};
    timeline_.emplace(bytes_.name(), StoredClock{});
  }

 private:
  const Event* decode() override {
    const std::size_t record_bytes = record_bytes_;
    const std::string_view block = bytes_.take_records(record_bytes, block_records);
    if (block.empty()) return finish(bytes_);
    const unsigned address_bits = sensor_ == Sensor::dvs640 ? 21 : 16;
    Event* out = room(block_records);
    for (std::size_t at = 0; at < block.size(); at += record_bytes) {
      const std::uint32_t a = address_of(&block[at], record_bytes);
      const std::int64_t t = time_of(&block[at], record_bytes);
      if (sensor_ == Sensor::davis) {
        if ((a & davis_other_bits) == 0)
          *out++ = {t, bits(a, 12, 10), bits(a, 22, 9), bits(a, 11, 1)};
      } else if (a >> address_bits != 0) {
        bytes_.fail(
            fmt::format("the address {:#x} has more than the {} bits of {}\n"
                        "  Set input.sensor, or pass --sensor, with the right sensor.",
                        a, address_bits, info.format));
      } else if (sensor_ == Sensor::dvs128) {  // Bit 15 marks a pulse for synchronizing.
        if (a < 0x8000) *out++ = {t, bits(a, 1, 7), bits(a, 8, 7), bits(a, 0, 1)};
      } else if (sensor_ == Sensor::dvs640) {
        *out++ = {t, bits(a, 1, 10), bits(a, 11, 10), bits(a, 0, 1)};
      } else {
        *out++ = sensor_ == Sensor::cochlea ? Event{t, bits(a, 0, 16), 0, 0}
                                            : Event{t, bits(a, 1, 15), 0, bits(a, 0, 1)};
      }
    }
    return out;
  }

  ByteStream bytes_;
  std::size_t record_bytes_ = long_record;
  Sensor sensor_;
};

class Aedat3 : public Decoder {
 public:
  explicit Aedat3(ByteStream bytes) : bytes_(std::move(bytes)) {
    const std::string version(bytes_.peek(12) == "#!AER-DAT3.0" ? "3.0" : "3.1");
    const std::string header = take_header(bytes_, "#", "#!end-header", 0);
    const std::string_view format = header_entry(header, "#Format:");
    if (!format.empty() && format != "RAW") {
      bytes_.fail(
          fmt::format("its packets are compressed as \"{}\"\n  Save it again as RAW.", format));
    }
    info = {.format = "AEDAT " + version, .free_clock = true};
    if (const auto chip = chip_named_in(header_entry(header, "#Source "))) info.sensor = chip->size;
    timeline_.emplace(bytes_.name(), StoredClock{});
  }

 private:
  static constexpr std::size_t event_bytes = 8;

  const Event* decode() override {
    if (events_left_ == 0) return start_packet() ? room(0) : nullptr;
    const std::string_view block =
        bytes_.take_records(event_bytes, std::min(events_left_, block_records));
    if (block.empty()) return finish(bytes_, true);
    events_left_ -= block.size() / event_bytes;
    Event* out = room(block_records);
    for (std::size_t at = 0; at < block.size(); at += event_bytes) {
      const auto data = little_endian<std::uint32_t>(&block[at]);
      *out = {epoch_us_ + little_endian<std::int32_t>(&block[at + 4]), bits(data, 17, 15),
              bits(data, 2, 15), bits(data, 1, 1)};
      out += data & 1U;  // Whether it is valid.
    }
    return out;
  }

  bool start_packet() {
    const bool whole = bytes_.skip(std::exchange(bytes_left_, 0));
    const std::string_view head = bytes_.take_records(28, 1);
    if (head.empty()) {
      finish(bytes_, !whole);
      return false;
    }
    const auto field = [&](std::size_t at) { return little_endian<std::int32_t>(&head[at]); };
    const bool polarity = little_endian<std::int16_t>(head.data()) == 1;
    const std::int64_t size = field(4);
    const std::int64_t capacity = field(16);
    const std::int64_t used = field(20);
    if (size <= 0 || used < 0 || used > capacity || field(12) < 0 ||
        (polarity && std::cmp_not_equal(size, event_bytes))) {
      bytes_.fail(
          fmt::format("the packet at byte {} is damaged: {} of {} events of {} bytes\n"
                      "  Download or copy the file again.",
                      bytes_.position() - head.size(), used, capacity, size));
    }
    epoch_us_ = std::int64_t{field(12)} << 31U;
    events_left_ = polarity ? used : 0;
    bytes_left_ = (capacity - (polarity ? used : 0)) * size;
    return true;
  }

  ByteStream bytes_;
  std::size_t events_left_ = 0;
  std::uint64_t bytes_left_ = 0;  ///< Of the packet, after its events.
  std::int64_t epoch_us_ = 0;
};

}  // namespace

DecoderPtr open_aedat2(ByteStream bytes, Sensor sensor) {
  return std::make_unique<Aedat2>(std::move(bytes), sensor);
}

DecoderPtr open_aedat3(ByteStream bytes) { return std::make_unique<Aedat3>(std::move(bytes)); }

}  // namespace snn
