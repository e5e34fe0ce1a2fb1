// AEDAT 4.0: packets of FlatBuffers, each compressed by itself.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <lz4frame.h>
#include <zstd.h>

#include <algorithm>
#include <map>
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

/// The root table of a FlatBuffer, with every offset checked. `source` is named in errors.
class FlatTable {
 public:
  FlatTable(std::string_view buffer, const ByteStream& source)
      : buffer_(buffer),
        source_(source),
        table_(read<std::uint32_t>(0)),
        fields_(table_ - read<std::int32_t>(table_)) {}

  template <class T>
  [[nodiscard]] T number(int field, T absent) const {
    const std::int64_t at = find(field);
    return at != 0 ? read<T>(at) : absent;
  }

  /// The bytes of a vector or a string.
  [[nodiscard]] std::string_view items(int field, std::int64_t item_bytes) const {
    std::int64_t at = find(field);
    if (at == 0) return {};
    at += read<std::uint32_t>(at);
    return part(at + 4, read<std::uint32_t>(at) * item_bytes);
  }

 private:
  [[nodiscard]] std::string_view part(std::int64_t at, std::int64_t count) const {
    if (at < 0 || at + count > std::ssize(buffer_)) fail_damaged(source_, "a table is too short");
    return buffer_.substr(at, count);
  }
  template <class T>
  [[nodiscard]] T read(std::int64_t at) const {
    return little_endian<T>(part(at, sizeof(T)).data());
  }
  [[nodiscard]] std::int64_t find(int field) const {
    const int entry = 4 + 2 * field;
    if (entry + 2 > int{read<std::uint16_t>(fields_)}) return 0;
    const int offset = read<std::uint16_t>(fields_ + entry);
    return offset != 0 ? table_ + offset : 0;
  }

  std::string_view buffer_;
  const ByteStream& source_;
  std::int64_t table_;
  std::int64_t fields_;
};

class Aedat4 : public Decoder {
 public:
  Aedat4(ByteStream bytes, const std::string& item) : bytes_(std::move(bytes)) {
    constexpr std::size_t signature = 14;
    const auto length =
        little_endian<std::uint32_t>(&bytes_.require(signature + 4, "its header")[signature]);
    limits::check(bytes_.name(), length, limits::header_bytes, "bytes of header");
    const FlatTable header(bytes_.require(length, "its header"), bytes_);
    const auto compression = header.number<std::uint32_t>(0, 0);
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
    index_at_ = header.number<std::uint64_t>(1, ~std::uint64_t{0});
    choose_stream(header.items(2, 1), item);
  }

 private:
  static constexpr std::size_t event_bytes = 16;

  /// Each stream is an XML node that is named by its number, and has its size in a node within.
  /// Returns the XML from each stream of events on, by number.
  static std::map<int, std::string_view> event_streams(std::string_view xml) {
    constexpr std::string_view type = ">EVTS<";
    constexpr std::string_view node = "<node name=\"";
    constexpr std::size_t max_streams = 64;
    std::map<int, std::string_view> streams;
    std::size_t at = xml.find(type);
    for (std::size_t i = 0; at < xml.size() && i < max_streams; ++i, at = xml.find(type, at + 1)) {
      for (std::size_t start = at; start > 0 && (start = xml.rfind(node, start - 1)) < at;) {
        const std::string_view rest = xml.substr(start);
        const std::optional<int> id =
            rest.substr(node.size(), 2) == "0\"" ? 0 : side_after(rest, node);
        if (!id) continue;
        streams.emplace(*id, rest);
        break;
      }
    }
    return streams;
  }

  void choose_stream(std::string_view xml, const std::string& item) {
    const std::map<int, std::string_view> streams = event_streams(xml);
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
    const std::string_view rest = chosen->second;
    const auto side = [&](std::string_view key) {
      return side_after(rest.substr(std::min(rest.find(key), rest.size())), ">");
    };
    if (side("\"sizeX\"") && side("\"sizeY\""))
      info.sensor = {*side("\"sizeY\""), *side("\"sizeX\"")};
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
    if (bytes_.position() == index_at_) return false;
    const std::string_view head = bytes_.take_records(8, 1);
    const auto end = [&](bool cut_short) {
      finish(bytes_, cut_short);
      return false;
    };
    if (head.empty()) return end(static_cast<std::int64_t>(index_at_) > 0);
    const auto length = little_endian<std::uint32_t>(&head[4]);
    limits::check(bytes_.name(), length, limits::packet_bytes, "bytes in one packet");
    if (little_endian<std::int32_t>(head.data()) != stream_)
      return bytes_.skip(length) || end(true);
    std::string_view packet = bytes_.take(length);
    if (packet.size() < length) return end(true);
    if (lz4_ || zstd_) packet = unpack(packet);
    // Its size comes first.
    const FlatTable table(packet.substr(std::min<std::size_t>(4, packet.size())), bytes_);
    events_ = table.items(0, event_bytes);
    return true;
  }

  std::string_view unpack(std::string_view frame) {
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
  std::uint64_t index_at_ = 0;
  int stream_ = 0;
  std::unique_ptr<LZ4F_dctx, std::size_t (*)(LZ4F_dctx*)> lz4_{nullptr,
                                                               LZ4F_freeDecompressionContext};
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> zstd_{nullptr, ZSTD_freeDCtx};
  std::vector<char> unpacked_;
  double total_ = 0;
  std::string_view events_;  ///< What is left of the packet's.
};

}  // namespace

DecoderPtr open_aedat4(ByteStream bytes, const std::string& item) {
  return std::make_unique<Aedat4>(std::move(bytes), item);
}

}  // namespace snn
