// What every reader of an event format offers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "datasets/files/byte_stream.hpp"
#include "snn/input_spec.hpp"

namespace snn {

struct FileInfo {
  std::string format;
  std::optional<Extent> sensor{};
  bool free_clock = false;  ///< Whether times start anywhere, as those of a running camera do.
  std::vector<std::string> warnings{};  ///< Complete once the last event has been read.
  /// Whether times are read as microseconds only because they are whole numbers.
  bool unit_assumed = false;
};

class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// The next events, in the file's order, until the next call; none at the end.
  std::span<Event> next() {
    while (const Event* end = decode()) {
      if (end != block_.data())
        return {block_.data(), static_cast<std::size_t>(end - block_.data())};
    }
    return {};
  }

  FileInfo info;

 protected:
  Event* room(std::size_t events) {
    if (block_.size() <= events) block_.resize(events + 1);
    return block_.data();
  }

  /// For decode() to return at the end. A recording that was cut off keeps its whole records.
  std::nullptr_t finish(ByteStream& bytes, bool cut_short = false);

 private:
  /// Writes some events, perhaps none, to room() and returns their end. Null after the last.
  virtual const Event* decode() = 0;

  std::vector<Event> block_;
  bool finished_ = false;
};

using DecoderPtr = std::unique_ptr<Decoder>;

/// How many records a decoder takes at a time, so that its events stay in the cache.
inline constexpr std::size_t block_records = 4096;

/// `count` bits of a word, from bit `lowest` up.
constexpr std::uint16_t bits(std::uint64_t word, unsigned lowest, unsigned count) {
  return static_cast<std::uint16_t>(word >> lowest & ((1U << count) - 1));
}

/// Extends a 32-bit clock that wraps. A small step back is not a wrap.
class Clock32 {
 public:
  std::int64_t operator()(std::uint32_t ticks) {
    constexpr std::int64_t half = std::int64_t{1} << 31U;
    const std::int64_t step = std::int64_t{ticks} - last_;
    if (step < -half) [[unlikely]] {
      base_ += 2 * half;
    } else if (step > half && base_ > 0) [[unlikely]] {
      base_ -= 2 * half;
    }
    last_ = ticks;
    return base_ + ticks;
  }

 private:
  std::int64_t base_ = 0;
  std::uint32_t last_ = 0;
};

/// Takes the lines that start with `mark` from before binary records, up to `last` if that is one
/// of them, and returns them with "\n" for line ends. The first record may start with the mark too;
/// `record_bytes`, if it is not 0, then helps to tell.
std::string take_header(ByteStream& bytes, std::string_view mark, std::string_view last,
                        std::size_t record_bytes);

/// The number that follows `key` in `text`, if it is a possible side of a sensor.
std::optional<int> side_after(std::string_view text, std::string_view key);

}  // namespace snn
