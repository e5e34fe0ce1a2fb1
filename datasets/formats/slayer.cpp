// SLAYER's files, and N-MNIST's.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "datasets/formats/decoders.hpp"

namespace snn {
namespace {

constexpr std::array formats{
    SlayerFormat{".bs1", "SLAYER .bs1", 16, 0, 1, 23},
    SlayerFormat{".bs2", "SLAYER .bs2", 8, 8, 1, 23},
    SlayerFormat{".bin", "N-MNIST .bin", 8, 8, 1, 23},
    SlayerFormat{".bs3", "SLAYER .bs3", 12, 12, 8, 24},
};
constexpr std::int64_t overflow_us = 8192;

/// Of a record of 5 to 8 bytes. The two loads overlap.
std::uint64_t read_record(const char* record, unsigned bytes) {
  return std::uint64_t{big_endian<std::uint32_t>(record)} << 8 * (bytes - 4) |
         big_endian<std::uint32_t>(record + bytes - 4);
}

void refuse_stray_bytes(ByteStream& bytes, std::size_t record_bytes) {
  const std::size_t stray = bytes.peek(record_bytes).size();
  if (stray == 0) return;
  bytes.fail(
      fmt::format("{} bytes are not a whole number of {}-byte records: {} stray {} at the end\n"
                  "  The file is cut short, or is not in the format that its suffix names.",
                  bytes.position() + stray, record_bytes, stray, stray == 1 ? "byte" : "bytes"));
}

bool has_row_above_marker(ByteStream bytes) {
  for (std::string_view block; !(block = bytes.take_records(5, block_records)).empty();) {
    for (std::size_t at = 1; at < block.size(); at += 5) {
      if (static_cast<unsigned char>(block[at]) > marker_row) return true;
    }
  }
  return false;
}

/// Whether a field reaches the top of its range, and its highest bit changes as a coin's side does.
bool is_random(std::string_view records, unsigned record_bytes, unsigned lowest, unsigned width) {
  if (width == 0) return true;
  std::size_t changes = 0;
  std::uint64_t highest = 0;
  std::uint64_t before = 0;
  for (std::size_t at = 0; at < records.size(); at += record_bytes) {
    const std::uint64_t value =
        read_record(&records[at], record_bytes) >> lowest & ((1U << width) - 1);
    changes += (value ^ before) >> (width - 1);
    before = value;
    highest = std::max(highest, value);
  }
  const std::size_t count = records.size() / record_bytes;
  return 8 * (highest + 1) > 7U << width && 5 * changes > count && 5 * changes < 4 * count;
}

/// Of .bin records, which come from a camera. A dump of other numbers fails in both ways.
bool is_unlike_atis(std::string_view records) {
  constexpr std::uint64_t time_mask = 0x7fffff;
  std::size_t falls = 0;
  bool too_tall = false;
  for (std::size_t at = 5; at < records.size(); at += 5) {
    const std::uint64_t record = read_record(&records[at], 5);
    const std::uint64_t before_us = read_record(&records[at - 5], 5) & time_mask;
    falls += (record & time_mask) + clock_jitter_us < before_us ? 1 : 0;
    too_tall = too_tall || bits(record, 24, 8) > marker_row;
  }
  return too_tall && 20 * falls > records.size() / 5;
}

class SlayerDecoder : public Decoder {
 public:
  SlayerDecoder(ByteStream bytes, Reopen reopen, const SlayerFormat& format, int sensor_height)
      : bytes_(std::move(bytes)), reopen_(std::move(reopen)), format_(format) {
    info.format = format.name;
    // Many .bs2 files are renamed N-MNIST files, but on a taller sensor the marker's row is real.
    if (format.suffix != ".bs2" || sensor_height > marker_row) markers_ = format.suffix == ".bin";
  }

 private:
  const Event* decode() override {
    if (format_.y_bits == formats[0].y_bits) return decode_as<0>();
    return format_.y_bits == formats[1].y_bits ? decode_as<1>() : decode_as<3>();
  }

  /// The compiler knows the widths of the fields here.
  template <std::size_t Format>
  const Event* decode_as() {
    constexpr SlayerFormat f = formats[Format];
    const bool at_start = bytes_.position() == 0;
    const std::string_view block = bytes_.take_records(f.bytes(), block_records);
    if (const std::string_view noise = at_start ? noise_in(block, format_) : ""; !noise.empty())
      refuse_as_noise(bytes_.name(), noise);
    if (block.empty()) {
      refuse_stray_bytes(bytes_, f.bytes());
      return nullptr;
    }
    Event* out = room(block.size() / f.bytes());
    for (std::size_t at = 0; at < block.size(); at += f.bytes()) {
      const std::uint64_t record = read_record(&block[at], f.bytes());
      const std::uint16_t y = bits(record, f.t_bits + f.p_bits, f.y_bits);
      if (y == marker_row && has_markers()) [[unlikely]] {
        offset_us_ += overflow_us;
        continue;
      }
      *out++ = {static_cast<std::int64_t>(record & ((1U << f.t_bits) - 1)) + offset_us_,
                bits(record, f.t_bits + f.p_bits + f.y_bits, f.x_bits), y,
                bits(record, f.t_bits, f.p_bits)};
    }
    return out;
  }

  bool has_markers() {
    if (!markers_) markers_ = !has_row_above_marker(reopen_());
    return *markers_;
  }

  ByteStream bytes_;
  Reopen reopen_;
  SlayerFormat format_;
  std::optional<bool> markers_;
  std::int64_t offset_us_ = 0;
};

}  // namespace

const SlayerFormat* slayer_format(std::string_view suffix) {
  const auto* found = std::ranges::find(formats, suffix, &SlayerFormat::suffix);
  return found != formats.end() ? found : nullptr;
}

std::string_view noise_in(std::string_view opening, const SlayerFormat& format) {
  const unsigned bytes = format.bytes();
  const std::size_t count = std::min(opening.size(), slayer_opening_bytes) / bytes;
  if (count < 32) return {};
  const std::string_view records = opening.substr(0, count * bytes);
  if (count >= fewest_repeats && records.starts_with(records.substr(bytes)))
    return "its first events all have one time and one address";
  if (format.suffix == ".bin" && is_unlike_atis(records))
    return "its times jump back and forth, and it has rows that N-MNIST's camera lacks";
  // Events may be in any order, so only a file in which every field is random is certainly noise.
  unsigned lowest = 0;
  for (const unsigned width : {format.t_bits, format.p_bits, format.y_bits, format.x_bits}) {
    if (!is_random(records, bytes, lowest, width)) return {};
    lowest += width;
  }
  return "its times and addresses jump at random over all that the format can hold";
}

DecoderPtr open_slayer(ByteStream bytes, const Reopen& reopen, const SlayerFormat& format,
                       int sensor_height) {
  return std::make_unique<SlayerDecoder>(std::move(bytes), reopen, format, sensor_height);
}

std::vector<CountTarget> decode_bsn(ByteStream bytes) {
  constexpr unsigned half = 5;  // A whole record does not fit in 64 bits.
  std::vector<CountTarget> targets;
  for (std::string_view record; !(record = bytes.take_records(2 * half, 1)).empty();) {
    const std::uint64_t first = read_record(record.data(), half);
    const std::uint64_t second = read_record(record.data() + half, half);
    const CountTarget target{.neuron = bits(first, 24, 16),
                             .start_us = static_cast<std::int64_t>(first & 0xffffffU),
                             .stop_us = static_cast<std::int64_t>(second >> 16U),
                             .count = bits(second, 0, 16)};
    if (target.stop_us < target.start_us) {
      bytes.fail(fmt::format("record {} stops at {} us, before it starts at {} us",
                             targets.size() + 1, target.stop_us, target.start_us));
    }
    targets.push_back(target);
  }
  refuse_stray_bytes(bytes, 2 * half);
  return targets;
}

}  // namespace snn
