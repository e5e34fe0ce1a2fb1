// Prophesee's RAW, in its three encodings, and DAT.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/text.hpp"
#include "datasets/formats/decoders.hpp"

namespace snn {
namespace {

enum class Encoding : std::uint8_t {
  evt2,
  evt21,
  evt21_legacy,  ///< The two halves of each word are swapped.
  evt3,
  dat1,
  dat2,
};

using enum Encoding;

/// Cameras whose files may name no encoding. The source of these, and of the rule for EVT 2.1, is
/// OpenEB's psee_raw_file_header.cpp and device_system_id.h.
struct System {
  int id;
  Encoding encoding;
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

/// What a header says, or implies by naming the camera.
struct PropheseeHeader {
  /// Leaves `bytes` after the last line. Throws InputError for an encoding that cannot be read.
  explicit PropheseeHeader(ByteStream& bytes) {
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

  Encoding encoding = Encoding::dat2;
  std::optional<Extent> sensor;
};

/// The upper bits of a clock that wraps. Only a fall from near the top to near zero is a wrap.
template <unsigned Bits, unsigned LowBits>
class TimeHigh {
 public:
  static constexpr StoredClock stored{.period_us = std::uint64_t{1} << (Bits + LowBits)};

  std::int64_t operator()(std::uint32_t high) {
    constexpr std::uint32_t range = 1U << Bits;
    if (!first_) first_ = high;
    if (last_ > high) [[unlikely]] {
      // A file's first words may be left over from before the clock was restarted.
      constexpr std::uint32_t jitter = clock_jitter_us >> LowBits;
      const bool at_start = wraps_ == 0 && last_ - *first_ < jitter;
      if (range - (last_ - high) < (at_start ? jitter : range / 16)) wraps_ += range;
    }
    last_ = high;
    return static_cast<std::int64_t>((wraps_ + high) << LowBits);
  }

 private:
  std::uint64_t wraps_ = 0;
  std::optional<std::uint32_t> first_;
  std::uint32_t last_ = 0;
};

/// An event for each bit i of the mask, at x + i.
Event* expand(Event* out, const Event& first, std::uint32_t mask) {
  for (; mask != 0; mask &= mask - 1) {
    *out = first;
    out++->x = static_cast<std::uint16_t>(first.x + std::countr_zero(mask));
  }
  return out;
}

/// EVT 2.0 has words of 32 bits. EVT 2.1 joins a mask of 32 columns to each.
template <class Word>
class Evt2 : public Decoder {
 public:
  Evt2(ByteStream bytes, bool halves_swapped)
      : bytes_(std::move(bytes)), rotation_(halves_swapped ? 32 : 0) {
    timeline_.emplace(bytes_.name(), decltype(clock_)::stored);
  }

 private:
  static constexpr bool masked = sizeof(Word) == 8;

  const Event* decode() override {
    const std::string_view block =
        bytes_.take_records(sizeof(Word), masked ? block_records / 8 : block_records);
    if (block.empty()) return finish(bytes_);
    Event* out = room(block.size() / sizeof(Word) * (masked ? 32 : 1));
    std::int64_t high = high_;
    for (std::size_t at = 0; at < block.size(); at += sizeof(Word)) {
      const Word whole = std::rotl(little_endian<Word>(&block[at]), masked ? rotation_ : 0);
      const auto word = static_cast<std::uint32_t>(whole >> (8 * sizeof(Word) - 32));
      const std::uint16_t type = bits(word, 28, 4);
      if (type <= 1 && high >= 0) [[likely]] {
        out = expand(out, {high | bits(word, 22, 6), bits(word, 11, 11), bits(word, 0, 11), type},
                     masked ? static_cast<std::uint32_t>(whole) : 1);
      } else if (type == 8) {
        high = clock_(word & 0x0fffffffU);
      }
    }
    high_ = high;
    return out;
  }

  ByteStream bytes_;
  int rotation_;
  TimeHigh<28, 6> clock_;
  std::int64_t high_ = -1;  ///< Events before the first word that sets it have no time.
};

class Evt3 : public Decoder {
 public:
  explicit Evt3(ByteStream bytes) : bytes_(std::move(bytes)) {
    timeline_.emplace(bytes_.name(), decltype(clock_)::stored);
  }

 private:
  const Event* decode() override {
    while (!started_) {  // Events before the first time-high word have no time.
      const std::string_view word = bytes_.peek(2);
      started_ = word.size() < 2 || bits(little_endian<std::uint16_t>(word.data()), 12, 4) == 8;
      if (started_) break;
      const auto unplaced = little_endian<std::uint16_t>(bytes_.take(2).data());
      if (bits(unplaced, 12, 4) == 0) now_.y = bits(unplaced, 0, 11);
    }
    const std::string_view block = bytes_.take_records(2, block_records / 2);
    if (block.empty()) return finish(bytes_);
    Event* out = room(block.size() / 2 * 12);
    Event now = now_;
    for (std::size_t at = 0; at < block.size(); at += 2) {
      const auto word = little_endian<std::uint16_t>(&block[at]);
      const std::uint16_t type = bits(word, 12, 4);
      const std::uint16_t position = bits(word, 0, 11);
      const std::uint16_t polarity = bits(word, 11, 1);
      // Rows and single events are most words, in no order that a branch could predict.
      now.y = type == 0 ? position : now.y;
      *out = {now.t_us, position, now.y, polarity};
      out += type == 2 ? 1 : 0;
      if (type <= 2) [[likely]]
        continue;
      if (type == 3) {
        now.x = position;
        now.p = polarity;
      } else if (type <= 5) {
        const unsigned width = type == 4 ? 12 : 8;
        out = expand(out, now, bits(word, 0, width));
        now.x += width;
      } else if (type == 6) {
        now.t_us = (now.t_us & ~std::int64_t{0xfff}) | bits(word, 0, 12);
      } else if (type == 8) {
        // Cameras repeat this word, which must then not set the low bits back.
        const std::int64_t high = clock_(bits(word, 0, 12));
        if (high >> 12U != now.t_us >> 12U) now.t_us = high;
      }
    }
    now_ = now;
    return out;
  }

  ByteStream bytes_;
  bool started_ = false;
  TimeHigh<12, 12> clock_;
  Event now_;  ///< The time and row, and where the next mask starts.
};

/// An address has x, then y, then the polarity.
template <unsigned XBits, unsigned YBits>
class Dat : public Decoder {
 public:
  explicit Dat(ByteStream bytes) : bytes_(std::move(bytes)) {
    timeline_.emplace(bytes_.name(), StoredClock{});
    if (bytes_.peek(1).empty()) return;
    const std::string_view head = bytes_.require(2, "its header");
    const int type = static_cast<unsigned char>(head[0]);
    const int size = static_cast<unsigned char>(head[1]);
    if ((type != 0 && type != 12) || size != 8) {
      bytes_.fail(fmt::format(
          "its header names no encoding, and records of type {} and {} bytes are not DAT's pixel "
          "events\n  A RAW file needs a line such as \"% evt 3.0\" at its start.",
          type, size));
    }
  }

 private:
  const Event* decode() override {
    const std::string_view block = bytes_.take_records(8, block_records);
    if (block.empty()) return finish(bytes_);
    Event* out = room(block.size() / 8);
    for (std::size_t at = 0; at < block.size(); at += 8) {
      const auto word = little_endian<std::uint64_t>(&block[at]);
      const std::uint64_t fields = bits(word, 32, XBits) |
                                   std::uint64_t{bits(word, 32 + XBits, YBits)} << 16U |
                                   std::uint64_t{bits(word, 32 + XBits + YBits, 1)} << 32U;
      const std::array<std::uint64_t, 2> event{word & 0xffffffffU, fields};
      std::memcpy(static_cast<void*>(out++), &event, sizeof(Event));
    }
    return out;
  }

  ByteStream bytes_;
};

}  // namespace

DecoderPtr open_prophesee(ByteStream bytes) {
  const PropheseeHeader header(bytes);
  const auto described = [&](DecoderPtr decoder, std::string_view encoding) {
    decoder->info = {.format = fmt::format("Prophesee {}", encoding),
                     .sensor = header.sensor,
                     .free_clock = encoding.starts_with("RAW")};
    return decoder;
  };
  switch (header.encoding) {
    case evt2:
      return described(std::make_unique<Evt2<std::uint32_t>>(std::move(bytes), false),
                       "RAW EVT 2.0");
    case evt21:
    case evt21_legacy:
      return described(
          std::make_unique<Evt2<std::uint64_t>>(std::move(bytes), header.encoding == evt21_legacy),
          "RAW EVT 2.1");
    case evt3:
      return described(std::make_unique<Evt3>(std::move(bytes)), "RAW EVT 3.0");
    case dat1:
      return described(std::make_unique<Dat<9, 8>>(std::move(bytes)), "DAT, version 1");
    default:
      return described(std::make_unique<Dat<14, 14>>(std::move(bytes)), "DAT");
  }
}

}  // namespace snn
