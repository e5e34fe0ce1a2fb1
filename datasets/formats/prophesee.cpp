// Prophesee's RAW, in its three encodings, and DAT.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/text.hpp"
#include "datasets/formats/decoders.hpp"

namespace snn {
namespace {

/// The upper bits of a clock that wraps. Only a fall from near the top to near zero is a wrap.
template <unsigned Bits, unsigned LowBits>
class TimeHigh {
 public:
  std::int64_t operator()(std::uint32_t high) {
    constexpr std::uint32_t range = 1U << Bits;
    if (last_ > high && last_ - high > range - range / 16) wraps_ += range;
    last_ = high;
    return static_cast<std::int64_t>((wraps_ + high) << LowBits);
  }

 private:
  std::uint64_t wraps_ = 0;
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
      : bytes_(std::move(bytes)), rotation_(halves_swapped ? 32 : 0) {}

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
  explicit Evt3(ByteStream bytes) : bytes_(std::move(bytes)) {}

 private:
  const Event* decode() override {
    while (!started_) {  // Events before the first time-high word have no time.
      const std::string_view word = bytes_.peek(2);
      started_ = word.size() < 2 || bits(little_endian<std::uint16_t>(word.data()), 12, 4) == 8;
      if (!started_) apply_unplaced(little_endian<std::uint16_t>(bytes_.take(2).data()));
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

  void apply_unplaced(std::uint16_t word) {
    if (bits(word, 12, 4) == 0) now_.y = bits(word, 0, 11);
  }

  ByteStream bytes_;
  bool started_ = false;
  TimeHigh<12, 12> clock_;
  Event now_;  ///< The time and row, and where the next mask starts.
};

class Dat : public Decoder {
 public:
  explicit Dat(ByteStream bytes) : bytes_(std::move(bytes)) {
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
    // The clock can wrap only where its top bit changes, so most blocks need no look at it.
    const std::int64_t first = clock_(little_endian<std::uint32_t>(block.data()));
    std::uint32_t changed = 0;
    for (std::size_t at = 0; at < block.size(); at += 8) {
      const auto word = little_endian<std::uint64_t>(&block[at]);
      const auto ticks = static_cast<std::uint32_t>(word);
      changed |= ticks ^ static_cast<std::uint32_t>(first);
      const std::uint64_t fields = bits(word, 32, 14) | std::uint64_t{bits(word, 46, 14)} << 16U |
                                   std::uint64_t{bits(word, 60, 1)} << 32U;
      const std::array<std::uint64_t, 2> event{
          (first & ~std::int64_t{0xffffffff}) + std::uint64_t{ticks}, fields};
      std::memcpy(static_cast<void*>(out++), &event, sizeof(Event));
    }
    for (Event* event = changed >> 31U != 0 ? room(0) : out - 1; event != out; ++event) {
      event->t_us = clock_(static_cast<std::uint32_t>(event->t_us));
    }
    return out;
  }

  ByteStream bytes_;
  Clock32 clock_;
};

std::optional<Extent> sensor_in(std::string_view header) {
  const std::string_view geometry =
      header.substr(std::min(header.find("% geometry "), header.size()));
  for (const auto& [height, width] :
       {std::pair(side_after(header, "height="), side_after(header, "width=")),
        std::pair(side_after(header, "% height "), side_after(header, "% width ")),
        std::pair(side_after(geometry, "x"), side_after(geometry, "geometry "))}) {
    if (height && width) return Extent{*height, *width};
  }
  const auto has = [&](std::string_view word) { return header.find(word) < header.size(); };
  if (has("gen4") || has("imx636")) return Extent{720, 1280};
  if (has("genx320")) return Extent{320, 320};
  return has("gen3") ? std::optional(Extent{480, 640}) : std::nullopt;
}

}  // namespace

DecoderPtr open_prophesee(ByteStream bytes) {
  const std::string header = lower_case(take_header(bytes, "% ", "% end", 0));
  const auto has = [&](std::string_view word) { return header.find(word) < header.size(); };
  DecoderPtr decoder;
  std::string_view encoding;
  if (has("% evt 2.1") || has("% format evt21")) {
    encoding = "RAW EVT 2.1";
    decoder = std::make_unique<Evt2<std::uint64_t>>(
        std::move(bytes), has("endianness=legacy") || has("% endianness legacy"));
  } else if (has("% evt 2.0") || has("% format evt2")) {
    encoding = "RAW EVT 2.0";
    decoder = std::make_unique<Evt2<std::uint32_t>>(std::move(bytes), false);
  } else if (has("% evt 3.0") || has("% format evt3")) {
    encoding = "RAW EVT 3.0";
    decoder = std::make_unique<Evt3>(std::move(bytes));
  } else if (has("% evt ") || has("% format ") || has("% version 1\n") || has("% version 0\n")) {
    bytes.fail(
        "its header names an encoding other than EVT 2.0, 2.1 and 3.0 and DAT version 2\n"
        "  Convert it with the camera's software.");
  } else {
    encoding = "DAT";
    decoder = std::make_unique<Dat>(std::move(bytes));
  }
  decoder->info = {.format = fmt::format("Prophesee {}", encoding),
                   .sensor = sensor_in(header),
                   .free_clock = encoding != "DAT"};
  return decoder;
}

}  // namespace snn
