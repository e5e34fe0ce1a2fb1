#include "datasets/formats/decoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/text.hpp"
#include "datasets/files/limits.hpp"
#include "snn/error.hpp"

namespace snn {

std::span<Event> Decoder::next_as_stored() {
  while (!ended_) {
    const Event* end = decode();
    ended_ = end == nullptr;
    if (!ended_ && end != block_.data())
      return {block_.data(), static_cast<std::size_t>(end - block_.data())};
  }
  return {};
}

std::span<Event> Decoder::next() {
  std::span<Event> events = next_as_stored();
  if (!timeline_ || events.empty()) return events;
  if (!opening_.empty()) {
    timeline_->follow(events, info);
    return events;
  }
  for (; !events.empty(); events = next_as_stored()) {
    opening_.insert(opening_.end(), events.begin(), events.end());
    if (is_live || opening_.size() >= Timeline::opening_events) break;
  }
  return timeline_->start(opening_, info);
}

std::nullptr_t Decoder::finish(ByteStream& bytes, bool cut_short) {
  if (!std::exchange(finished_, true) && (cut_short || !bytes.peek(1).empty())) {
    info.warnings.push_back(
        fmt::format("{}: is cut short within a record or packet; the events before that were read",
                    bytes.name()));
  }
  return nullptr;
}

void refuse_as_noise(std::string_view file, std::string_view evidence) {
  throw InputError(fmt::format(
      "{}: is not a recording: {}\n"
      "  The file is damaged, or its header, its suffix or --sensor names the wrong format.",
      file, evidence));
}

std::string take_header(ByteStream& bytes, std::string_view mark, std::string_view last,
                        std::size_t record_bytes) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\r'; };
  std::string header;
  for (std::size_t min_size = 1; bytes.peek(mark.size()) == mark;) {
    const std::string_view ahead = bytes.peek_some(min_size, 2 * min_size + 256);
    const std::size_t length = std::ranges::find_if(ahead, is_control) - ahead.begin();
    limits::check(bytes.name(), bytes.position() + length, limits::header_bytes, "bytes of header");
    if (length == ahead.size() && length >= min_size) {
      min_size = length + 1;
      continue;
    }
    min_size = 1;
    if (length < ahead.size() && ahead[length] != '\n') break;
    const std::string_view line = trim(ahead.substr(0, length));
    const bool is_last = lower_case(line) == last;
    const bool records_start = record_bytes > 0 && bytes.size() && length + 1 < record_bytes &&
                               (*bytes.size() - bytes.position()) % record_bytes == 0;
    if (records_start && !is_last) break;
    header.append(line).append("\n");
    bytes.take(length + 1);
    if (is_last) break;
  }
  return header;
}

std::optional<int> side_after(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return std::nullopt;
  text = trim(text.substr(at + key.size()));
  std::uint16_t side = 0;
  std::from_chars(text.data(), text.data() + text.size(), side);
  return side > 0 ? std::optional<int>(side) : std::nullopt;
}

}  // namespace snn
