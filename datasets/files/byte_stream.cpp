#include "datasets/files/byte_stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "snn/error.hpp"

namespace snn {
namespace {

constexpr std::size_t usual_capacity = std::size_t{96} * 1024;  // It stays in the cache.

}  // namespace

ByteStream::ByteStream(std::string name, Fill fill, std::optional<std::uint64_t> size)
    : name_(std::move(name)), fill_(std::move(fill)), size_(size) {}

ByteStream::ByteStream(const InputFile& file)
    : ByteStream(
          file.name(),
          [file, offset = std::uint64_t{0}](std::span<char> buffer) mutable {
            const std::size_t count = file.read(offset, buffer);
            offset += count;
            return count;
          },
          file.size()) {}

ByteStream ByteStream::live(std::string name, Fill fill) {
  ByteStream bytes(std::move(name), std::move(fill));
  bytes.live_ = true;
  return bytes;
}

void ByteStream::refill(std::size_t count) {
  if (ended_) return;
  if (begin_ > 0) std::memmove(buffer_.get(), buffer_.get() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  while (end_ < count && !ended_) {
    if (end_ == capacity_) {
      capacity_ = std::max(usual_capacity, 2 * capacity_);
      std::unique_ptr<char[]> larger = std::make_unique_for_overwrite<char[]>(capacity_);
      std::copy_n(buffer_.get(), end_, larger.get());
      buffer_ = std::move(larger);
    }
    const std::size_t got = fill_({buffer_.get() + end_, capacity_ - end_});
    end_ += got;
    ended_ = got == 0;
  }
}

std::string_view ByteStream::require(std::size_t count, std::string_view what) {
  const std::string_view bytes = take(count);
  if (bytes.size() < count) {
    fail(fmt::format("ends within {}, after {} bytes\n  Download or copy the file again.", what,
                     position_));
  }
  return bytes;
}

bool ByteStream::skip(std::uint64_t count) {
  while (count > 0 && !peek(1).empty()) {
    count -= take(std::min<std::uint64_t>(count, end_ - begin_)).size();
  }
  return count == 0;
}

void ByteStream::fail(std::string_view problem) const {
  throw InputError(fmt::format("{}: {}", name_, problem));
}

}  // namespace snn
