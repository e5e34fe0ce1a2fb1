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
#include "datasets/formats/timeline.hpp"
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
  virtual ~Decoder() = default;

  /// The next events, in the file's order, until the next call; none at the end.
  std::span<Event> next();

  FileInfo info;
  bool is_live = false;  ///< If so, no event is held back for a look at those that follow.

 protected:
  Event* room(std::size_t events) {
    if (block_.size() <= events) block_.resize(events + 1);
    return block_.data();
  }

  /// For decode() to return at the end. A recording that was cut off keeps its whole records.
  std::nullptr_t finish(ByteStream& bytes, bool cut_short = false);

  /// Set by the first decode() at the latest, for a format whose clock may wrap or be restarted.
  std::optional<Timeline> timeline_;

 private:
  /// Writes some events, perhaps none, to room() and returns their end. Null after the last.
  virtual const Event* decode() = 0;

  std::span<Event> next_as_stored();

  std::vector<Event> block_;
  std::vector<Event> opening_;
  bool finished_ = false;
  bool ended_ = false;
};

using DecoderPtr = std::unique_ptr<Decoder>;

/// How many records a decoder takes at a time, so that its events stay in the cache.
inline constexpr std::size_t block_records = 4096;

/// `count` bits of a word, from bit `lowest` up.
constexpr std::uint16_t bits(std::uint64_t word, unsigned lowest, unsigned count) {
  return static_cast<std::uint16_t>(word >> lowest & ((1U << count) - 1));
}

/// A file that starts with one record repeated so often, as one of zeros does, is not a recording.
inline constexpr std::size_t fewest_repeats = 100;

/// Throws InputError for a file that decodes, but not to a recording. `evidence` says what shows
/// it.
[[noreturn]] void refuse_as_noise(std::string_view file, std::string_view evidence);

/// Takes the lines that start with `mark` from before binary records, up to `last` if that is one
/// of them, and returns them with "\n" for line ends. The first record may start with the mark too;
/// `record_bytes`, if it is not 0, then helps to tell.
std::string take_header(ByteStream& bytes, std::string_view mark, std::string_view last,
                        std::size_t record_bytes);

/// The number that follows `key` in `text`, if it is a possible side of a sensor.
std::optional<int> side_after(std::string_view text, std::string_view key);

}  // namespace snn
