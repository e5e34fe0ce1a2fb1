// AEDAT 1.0 to 3.1: lines of text, then addresses and times.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "datasets/formats/aedat_sensor.hpp"
#include "datasets/formats/decoders.hpp"

namespace snn {
namespace {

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
