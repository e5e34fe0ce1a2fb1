// AEDAT 2.0 and 3.1: lines of text, then addresses and times.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "core/text.hpp"
#include "datasets/formats/decoders.hpp"

namespace snn {
namespace {

struct Chip {
  std::string_view word;  ///< Part of its name, in lower case.
  Sensor sensor;
  std::optional<Extent> size{};
};

// The first that matches counts.
constexpr std::array chips{
    Chip{"dvs128", Sensor::dvs128, Extent{128, 128}},
    Chip{"tmpdiff128", Sensor::dvs128, Extent{128, 128}},
    Chip{"cifar10", Sensor::dvs128, Extent{128, 128}},
    Chip{"davis240", Sensor::davis, Extent{180, 240}},
    Chip{"davis346", Sensor::davis, Extent{260, 346}},
    Chip{"davis640", Sensor::davis, Extent{480, 640}},
    Chip{"davis", Sensor::davis},
    Chip{"cochlea", Sensor::cochlea},
};

std::optional<Chip> chip_named_in(std::string_view text) {
  const std::string lower = lower_case(text);
  for (const Chip& chip : chips) {
    if (lower.find(chip.word) != std::string::npos) return chip;
  }
  return std::nullopt;
}

/// What follows `key` on its line of the header.
std::string_view entry(std::string_view header, std::string_view key) {
  const std::size_t at = header.find(key);
  if (at == std::string_view::npos) return {};
  header.remove_prefix(at + key.size());
  return trim(header.substr(0, header.find('\n')));
}

class Aedat2 : public Decoder {
 public:
  Aedat2(ByteStream bytes, Sensor sensor) : bytes_(std::move(bytes)), sensor_(sensor) {
    const std::string header = bytes_.peek(2) == "#!"
                                   ? take_header(bytes_, "#", "#end of ascii header", record_bytes)
                                   : "";
    const std::string_view stated = entry(header, "AEChip:");
    std::optional<Chip> chip = chip_named_in(stated);
    if (stated.empty() && !header.empty()) {
      chip = chip_named_in(std::filesystem::path(bytes_.name()).filename().string());
    }
    if (sensor_ == Sensor::automatic && !chip) {
      bytes_.fail(fmt::format(
          "this AEDAT file {}, so the meaning of its addresses is not known\n"
          "  Set input.sensor, or pass --sensor: dvs128, davis, cochlea or cochlea64.",
          stated.empty() ? "names no sensor" : fmt::format("is from a \"{}\"", stated)));
    }
    if (sensor_ == Sensor::automatic) sensor_ = chip->sensor;
    constexpr std::array names{"", "DVS128", "DAVIS", "cochlea", "64-channel cochlea"};
    info = {.format = fmt::format("AEDAT 2.0, {}", names.at(static_cast<int>(sensor_))),
            .sensor = chip && chip->sensor == sensor_ ? chip->size : std::nullopt,
            .free_clock = true};
    if (sensor_ == Sensor::dvs128) info.sensor = {128, 128};
    if (sensor_ == Sensor::cochlea64) info.sensor = {1, 64};
  }

 private:
  static constexpr std::size_t record_bytes = 8;

  const Event* decode() override {
    const std::string_view block = bytes_.take_records(record_bytes, block_records);
    if (block.empty()) return finish(bytes_);
    Event* out = room(block_records);
    for (std::size_t at = 0; at < block.size(); at += record_bytes) {
      const auto a = big_endian<std::uint32_t>(&block[at]);
      const std::int64_t t = clock_(big_endian<std::uint32_t>(&block[at + 4]));
      if (sensor_ == Sensor::davis) {  // Bit 31 marks frames and motion, bit 10 an external input.
        if ((a & 0x80000400U) == 0) *out++ = {t, bits(a, 12, 10), bits(a, 22, 9), bits(a, 11, 1)};
      } else if (a > 0xffff) {
        bytes_.fail(
            fmt::format("the address {:#x} has more than the 16 bits of {}\n"
                        "  Set input.sensor, or pass --sensor, with the right sensor.",
                        a, info.format));
      } else if (sensor_ == Sensor::dvs128) {  // Bit 15 marks a pulse for synchronizing.
        if (a < 0x8000) *out++ = {t, bits(a, 1, 7), bits(a, 8, 7), bits(a, 0, 1)};
      } else {
        *out++ = sensor_ == Sensor::cochlea ? Event{t, bits(a, 0, 16), 0, 0}
                                            : Event{t, bits(a, 1, 15), 0, bits(a, 0, 1)};
      }
    }
    return out;
  }

  ByteStream bytes_;
  Sensor sensor_;
  Clock32 clock_;
};

class Aedat3 : public Decoder {
 public:
  explicit Aedat3(ByteStream bytes) : bytes_(std::move(bytes)) {
    const std::string header = take_header(bytes_, "#", "#!end-header", 0);
    const std::string_view format = entry(header, "#Format:");
    if (!format.empty() && format != "RAW") {
      bytes_.fail(
          fmt::format("its packets are compressed as \"{}\"\n  Save it again as RAW.", format));
    }
    info = {.format = "AEDAT 3.1", .free_clock = true};
    if (const auto chip = chip_named_in(entry(header, "#Source "))) info.sensor = chip->size;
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
