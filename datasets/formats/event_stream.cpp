// Event Stream, version 2.
#include <fmt/format.h>

#include <utility>

#include "datasets/formats/decoders.hpp"

namespace snn {
namespace {

class EventStream : public Decoder {
 public:
  explicit EventStream(ByteStream bytes) : bytes_(std::move(bytes)) {
    const int type = static_cast<unsigned char>(bytes_.require(16, "its header").back());
    if (type != 1) {
      bytes_.fail(
          fmt::format("this Event Stream has events of type {}, but only type 1 (DVS) can be read\n"
                      "  Convert it to DVS events.",
                      type));
    }
    const std::string_view size = bytes_.require(4, "its header");
    info = {.format = "Event Stream 2, DVS",
            .sensor = Extent{little_endian<std::uint16_t>(&size[2]),
                             little_endian<std::uint16_t>(size.data())}};
    timeline_.emplace(bytes_.name(), StoredClock{});
  }

 private:
  const Event* decode() override {
    constexpr std::size_t event_bytes = 5;
    const std::string_view block = bytes_.peek_some(event_bytes, block_records * event_bytes);
    Event* out = room(block_records);
    std::size_t at = 0;
    while (at < block.size()) {
      const auto lead = static_cast<unsigned char>(block[at]);
      if (lead >= 0xfe) {  // 0xff is a tick of the clock, and 0xfe is padding.
        t_us_ += lead == 0xff ? 127 : 0;
        ++at;
        continue;
      }
      if (at + event_bytes > block.size()) break;
      t_us_ += lead / 2;
      *out++ = {t_us_, little_endian<std::uint16_t>(&block[at + 1]),
                little_endian<std::uint16_t>(&block[at + 3]), bits(lead, 0, 1)};
      at += event_bytes;
    }
    return bytes_.take(at).empty() ? finish(bytes_) : out;
  }

  ByteStream bytes_;
  std::int64_t t_us_ = 0;
};

}  // namespace

DecoderPtr open_event_stream(ByteStream bytes) {
  return std::make_unique<EventStream>(std::move(bytes));
}

}  // namespace snn
