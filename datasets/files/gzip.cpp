#include "datasets/files/gzip.hpp"

#include <fmt/format.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>

#include "datasets/files/limits.hpp"

namespace snn {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b\x08";

class Inflater {
 public:
  explicit Inflater(const InputFile& file) : packed_(file) {
    if (inflateInit2(&state_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&state_); }

  std::size_t fill(std::span<char> buffer) {
    const auto room = static_cast<uInt>(std::min<std::size_t>(buffer.size(), limits::mib));
    state_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    state_.avail_out = room;
    while (state_.avail_out == room && !ended_) {
      const std::string_view input = packed_.peek(std::size_t{16} * 1024);
      state_.next_in = reinterpret_cast<const Bytef*>(input.data());
      state_.avail_in = static_cast<uInt>(input.size());
      const int status = inflate(&state_, Z_NO_FLUSH);
      packed_.take(input.size() - state_.avail_in);
      if (status == Z_STREAM_END) {  // Joined files are one.
        ended_ = packed_.peek(gzip_magic.size()) != gzip_magic;
        inflateReset(&state_);
      } else if (status != Z_OK) {
        packed_.fail(fmt::format("the gzip data is {}\n  Download or copy the file again.",
                                 status == Z_BUF_ERROR ? "cut short" : "damaged"));
      }
    }
    unpacked_ += room - state_.avail_out;
    limits::check_expansion(packed_.name(), unpacked_, packed_.position());
    return room - state_.avail_out;
  }

 private:
  ByteStream packed_;
  z_stream state_{};
  double unpacked_ = 0;
  bool ended_ = false;
};

}  // namespace

bool is_gzip(const InputFile& file) {
  std::array<char, gzip_magic.size()> head{};
  return std::string_view(head.data(), file.read(0, head)) == gzip_magic;
}

ByteStream open_gzip(const InputFile& file) {
  return {file.name(), [inflater = std::make_shared<Inflater>(file)](std::span<char> buffer) {
            return inflater->fill(buffer);
          }};
}

}  // namespace snn
