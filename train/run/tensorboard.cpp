// The file is a sequence of TFRecords, each with an Event of TensorBoard's event.proto.
#include "train/run/tensorboard.hpp"

#include <bit>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <string>

#include "snn/run.hpp"
#include "train/run/tables.hpp"

namespace snn {
namespace {

template <class Number>
std::string little_endian(Number number) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 128; number >>= 7U) bytes += static_cast<char>(number | 128U);
  return bytes + static_cast<char>(number);
}

/// The wire types of Protocol Buffers.
enum class Wire : std::uint8_t { varint = 0, fixed64 = 1, sized = 2, fixed32 = 5 };

std::string proto_field(unsigned number, Wire wire, const std::string& bytes) {
  return varint(number << 3U | static_cast<unsigned>(wire)) +
         (wire == Wire::sized ? varint(bytes.size()) : "") + bytes;
}

/// CRC-32C, rotated and offset as TFRecord asks.
std::string masked_crc(const std::string& bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ (crc & 1U) * 0x82f63b78U;
  }
  return little_endian(std::rotr(~crc, 15) + 0xa282ead8U);
}

std::string tf_record(const std::string& event) {
  const std::string length = little_endian(std::uint64_t{event.size()});
  return length + masked_crc(length) + event + masked_crc(event);
}

std::string version_record() { return tf_record(proto_field(3, Wire::sized, "brain.Event:2")); }

/// Where the time is in an epoch's record: after the length, its checksum and the field's key.
constexpr std::size_t wall_time_offset = 13;

/// The tags are the columns of metrics.csv.
std::string epoch_record(const EpochResult& epoch, const std::string& wall_time) {
  std::string summary;
  const auto add = [&](const std::string& tag, double value) {
    const std::string scalar = little_endian(static_cast<float>(value));
    summary += proto_field(
        1, Wire::sized, proto_field(1, Wire::sized, tag) + proto_field(2, Wire::fixed32, scalar));
  };
  for (const auto& [name, value] : scalar_metrics(epoch)) {
    if (value) add(std::string(name), *value);
  }
  for (const auto& [layer, rate] : epoch.firing_rates) add("firing_rate/" + layer, rate);
  for (const auto& [layer, norm] : epoch.gradient_norms) add("gradient_norm/" + layer, norm);
  return tf_record(proto_field(1, Wire::fixed64, wall_time) +
                   proto_field(2, Wire::varint, varint(epoch.epoch)) +
                   proto_field(5, Wire::sized, summary));
}

std::string wall_time_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return little_endian(std::chrono::duration<double>(now).count());
}

}  // namespace

void require_own_tensorboard(const std::filesystem::path& path) {
  const std::string expected = version_record();
  std::string start = expected;  // A kill may have left less.
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (start != expected) refuse_to_replace(path);
}

void write_tensorboard(const std::filesystem::path& path, std::span<const EpochResult> history) {
  std::ifstream file(path, std::ios::binary);
  const std::string old(std::istreambuf_iterator<char>(file), {});
  std::string bytes = version_record();
  std::size_t kept = old.starts_with(bytes) ? bytes.size() : 0;
  for (const EpochResult& epoch : history) {
    const std::size_t time = bytes.size() + wall_time_offset;
    const bool may_stay = kept == bytes.size() && time + sizeof(double) <= old.size();
    const std::string as_before =
        may_stay ? epoch_record(epoch, old.substr(time, sizeof(double))) : "";
    const bool stays = may_stay && old.compare(kept, as_before.size(), as_before) == 0;
    bytes += stays ? as_before : epoch_record(epoch, wall_time_now());
    if (stays) kept = bytes.size();
  }
  if (kept < old.size()) std::filesystem::resize_file(path, kept);
  if (kept < bytes.size()) append_to_file(path, bytes.substr(kept));
}

void append_tensorboard(const std::filesystem::path& path, const EpochResult& epoch) {
  append_to_file(path, epoch_record(epoch, wall_time_now()));
}

}  // namespace snn
