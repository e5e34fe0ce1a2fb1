// AEDAT 4.0: packets of FlatBuffers, each compressed by itself.
#include <aedat4_generated.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <lz4frame.h>
#include <zstd.h>

#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <utility>

#include "datasets/files/limits.hpp"
#include "datasets/files/text_lines.hpp"
#include "datasets/formats/decoders.hpp"

namespace snn {
namespace {

[[noreturn]] void fail_damaged(const ByteStream& bytes, std::string_view why) {
  bytes.fail(fmt::format("is damaged before byte {}: {}\n  Download or copy the file again.",
                         bytes.position(), why));
}

/// The root table of a FlatBuffer that starts with its size. `source` is named in errors.
template <class Table>
const Table& verified_root(std::string_view buffer, const ByteStream& source) {
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(buffer.data()),
                                 buffer.size());
  if (!verifier.VerifySizePrefixedBuffer<Table>(nullptr))
    fail_damaged(source, "a table is not valid");
  return *flatbuffers::GetSizePrefixedRoot<Table>(buffer.data());
}

/// The sensor of each stream of events, by the stream's number.
std::map<int, std::optional<Extent>> event_streams(const char* xml, const ByteStream& source) {
  pugi::xml_document document;
  if (const pugi::xml_parse_result parsed = document.load_string(xml); !parsed)
    fail_damaged(source, fmt::format("its XML is not valid ({})", parsed.description()));
  const auto text = [](pugi::xml_node node, const char* key) -> std::string_view {
    return node.find_child_by_attribute("key", key).child_value();
  };
  std::map<int, std::optional<Extent>> streams;
  for (const pugi::xml_node stream :
       document.document_element().find_child_by_attribute("name", "outInfo")) {
    if (text(stream, "typeIdentifier") != "EVTS") continue;
    const pugi::xml_node about = stream.find_child_by_attribute("name", "info");
    const std::optional<int> width = side_after(text(about, "sizeX"), "");
    const std::optional<int> height = side_after(text(about, "sizeY"), "");
    std::optional<Extent>& sensor = streams[stream.attribute("name").as_int()];
    if (width && height) sensor = {*height, *width};
  }
  return streams;
}

class Aedat4 : public Decoder {
 public:
  Aedat4(ByteStream bytes, const std::string& item) : bytes_(std::move(bytes)) {
    constexpr std::size_t signature = 14;
    // FlatBuffers needs aligned memory, so the header is copied.
    std::string buffer(bytes_.require(signature + 4, "its header").substr(signature));
    const auto length = little_endian<std::uint32_t>(buffer.data());
    limits::check(bytes_.name(), length, limits::header_bytes, "bytes of header");
    buffer += bytes_.require(length, "its header");
    const auto& header = verified_root<aedat4::Header>(buffer, bytes_);
    const std::uint32_t compression = header.compression();
    if (compression > 4) fail_damaged(bytes_, fmt::format("compression of type {}", compression));
    info = {.format = "AEDAT 4.0", .free_clock = true};
    if (compression >= 3) {
      zstd_.reset(ZSTD_createDCtx());
      info.format += ", ZSTD";
    } else if (compression >= 1) {
      LZ4F_dctx* context = nullptr;
      if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) != 0) {
        throw std::bad_alloc();
      }
      lz4_.reset(context);
      info.format += ", LZ4";
    }
    if (const auto* at = header.index_at()) index_at_ = std::int64_t{at->high()} << 32U | at->low();
    choose_stream(flatbuffers::GetCstring(header.streams()), item);
  }

 private:
  static constexpr std::size_t event_bytes = sizeof(aedat4::Record);

  void choose_stream(const char* xml, const std::string& item) {
    const auto streams = event_streams(xml, bytes_);
    if (streams.empty()) bytes_.fail("has no stream of events, only other kinds");
    const auto chosen = item.empty() && streams.size() == 1
                            ? streams.begin()
                            : streams.find(parse_whole_number(item).value_or(-1));
    if (chosen == streams.end()) {
      std::vector<int> numbers;
      numbers.reserve(streams.size());
      for (const auto& stream : streams) numbers.push_back(stream.first);
      bytes_.fail(fmt::format("has the streams of events {}\n  Name one, as in {}:{}.",
                              fmt::join(numbers, ", "), bytes_.name(), numbers[0]));
    }
    stream_ = chosen->first;
    info.sensor = chosen->second;
  }

  const Event* decode() override {
    if (events_.empty()) return read_packet() ? room(0) : nullptr;
    const std::string_view block = events_.substr(0, block_records * event_bytes);
    events_.remove_prefix(block.size());
    Event* out = room(block_records);
    for (std::size_t at = 0; at < block.size(); at += event_bytes) {
      *out++ = {little_endian<std::int64_t>(&block[at]),
                little_endian<std::uint16_t>(&block[at + 8]),
                little_endian<std::uint16_t>(&block[at + 10]),
                static_cast<std::uint16_t>(block[at + 12] != 0 ? 1 : 0)};
    }
    return out;
  }

  bool read_packet() {
    if (std::cmp_equal(bytes_.position(), index_at_)) return false;
    const std::string_view head = bytes_.take_records(8, 1);
    const auto end = [&](bool cut_short) {
      finish(bytes_, cut_short);
      return false;
    };
    if (head.empty()) return end(index_at_ > 0);
    const auto length = little_endian<std::uint32_t>(&head[4]);
    limits::check(bytes_.name(), length, limits::packet_bytes, "bytes in one packet");
    if (little_endian<std::int32_t>(head.data()) != stream_)
      return bytes_.skip(length) || end(true);
    const std::string_view packet = bytes_.take(length);
    if (packet.size() < length) return end(true);
    // The verifier does not check that the records are aligned, so decode() reads their bytes.
    if (const auto* events = verified_root<aedat4::Packet>(unpack(packet), bytes_).events())
      events_ = {reinterpret_cast<const char*>(events->Data()), events->size() * event_bytes};
    return true;
  }

  /// The packet in aligned memory.
  std::string_view unpack(std::string_view frame) {
    if (!lz4_ && !zstd_) return unpacked_ = frame;
    std::size_t done = 0;
    for (std::size_t status = 1; status != 0;) {
      if (done == unpacked_.size()) unpacked_.resize(std::max<std::size_t>(2 * done, 1U << 17U));
      ZSTD_inBuffer in{frame.data(), frame.size(), frame.size()};
      ZSTD_outBuffer out{&unpacked_[done], unpacked_.size() - done, unpacked_.size() - done};
      if (lz4_) {
        status = LZ4F_decompress(lz4_.get(), out.dst, &out.pos, in.src, &in.pos, nullptr);
        if (LZ4F_isError(status) != 0) fail_damaged(bytes_, LZ4F_getErrorName(status));
      } else {
        in.pos = out.pos = 0;
        status = ZSTD_decompressStream(zstd_.get(), &out, &in);
        if (ZSTD_isError(status) != 0) fail_damaged(bytes_, ZSTD_getErrorName(status));
      }
      if (status != 0 && in.pos + out.pos == 0) fail_damaged(bytes_, "a packet ends early");
      frame.remove_prefix(in.pos);
      done += out.pos;
      total_ += static_cast<double>(out.pos);
      limits::check(bytes_.name(), done, limits::packet_bytes, "bytes in one packet");
      limits::check_expansion(bytes_.name(), total_, bytes_.position());
    }
    return {unpacked_.data(), done};
  }

  ByteStream bytes_;
  std::int64_t index_at_ = -1;
  int stream_ = 0;
  std::unique_ptr<LZ4F_dctx, std::size_t (*)(LZ4F_dctx*)> lz4_{nullptr,
                                                               LZ4F_freeDecompressionContext};
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> zstd_{nullptr, ZSTD_freeDCtx};
  std::string unpacked_;
  double total_ = 0;
  std::string_view events_;  ///< What is left of the packet's.
};

}  // namespace

DecoderPtr open_aedat4(ByteStream bytes, const std::string& item) {
  return std::make_unique<Aedat4>(std::move(bytes), item);
}

}  // namespace snn
