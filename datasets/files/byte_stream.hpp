// Bytes in order, in constant memory, from a file or out of a compressed one.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "datasets/files/input_file.hpp"

namespace snn {

static_assert(std::endian::native == std::endian::little);

template <class T>
T little_endian(const char* bytes) {
  T value;
  std::memcpy(static_cast<void*>(&value), bytes, sizeof(T));
  return value;
}

template <class T>
T big_endian(const char* bytes) {
  if constexpr (sizeof(T) == 4)
    return std::bit_cast<T>(__builtin_bswap32(little_endian<std::uint32_t>(bytes)));
  std::array<char, sizeof(T)> reversed{};
  for (std::size_t i = 0; i < sizeof(T); ++i) reversed[i] = bytes[sizeof(T) - 1 - i];
  return std::bit_cast<T>(reversed);
}

/// A view that it returns lasts until the next call.
class ByteStream {
 public:
  /// Fills some of a buffer and returns how much, which is 0 only at the end.
  using Fill = std::function<std::size_t(std::span<char>)>;

  ByteStream(std::string name, Fill fill, std::optional<std::uint64_t> size = {});
  explicit ByteStream(const InputFile& file);
  /// Of bytes that are still being written, for which nothing should wait without need.
  static ByteStream live(std::string name, Fill fill);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t position() const { return position_; }
  /// Unknown for compressed data.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

  /// Whether a read might have to wait for the writer.
  [[nodiscard]] bool may_wait() const { return live_ && begin_ == end_ && !ended_; }
  [[nodiscard]] bool is_live() const { return live_; }

  /// The next `count` bytes, or fewer at the end. Memory grows with the bytes that are there, so
  /// `count` may come from a header that is wrong.
  std::string_view peek(std::size_t count) {
    if (end_ - begin_ < count) refill(count);
    return {buffer_.get() + begin_, std::min(count, end_ - begin_)};
  }
  /// As peek(most), but a live stream waits for no more than `min_size`.
  std::string_view peek_some(std::size_t min_size, std::size_t max_size) {
    peek(live_ ? min_size : max_size);
    return {buffer_.get() + begin_, std::min(max_size, end_ - begin_)};
  }
  std::string_view take(std::size_t count) {
    const std::string_view bytes = peek(count);
    begin_ += bytes.size();
    position_ += bytes.size();
    return bytes;
  }
  /// Throws unless all are there. `what` completes "the file ends within".
  std::string_view require(std::size_t count, std::string_view what);
  /// Up to `max_size` whole records; none if only stray bytes are left.
  std::string_view take_records(std::size_t record_bytes, std::size_t max_size) {
    return take(peek_some(record_bytes, record_bytes * max_size).size() / record_bytes *
                record_bytes);
  }
  /// False if the bytes end first.
  bool skip(std::uint64_t count);

  /// Throws InputError: "NAME: PROBLEM".
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  void refill(std::size_t count);

  std::string name_;
  Fill fill_;
  std::optional<std::uint64_t> size_;
  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t position_ = 0;
  bool ended_ = false;
  bool live_ = false;
};

/// Opens the same bytes again, from their start.
using Reopen = std::function<ByteStream()>;

}  // namespace snn
