// The decoder of each format. docs/formats.md describes the formats.
#pragma once

#include <string_view>

#include "datasets/formats/decoder.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// SLAYER's files have no header, and big-endian records of these fields.
struct SlayerFormat {
  std::string_view suffix;
  std::string_view name;
  unsigned x_bits, y_bits, p_bits, t_bits;

  [[nodiscard]] constexpr unsigned bytes() const { return (x_bits + y_bits + p_bits + t_bits) / 8; }
};

/// Null if it is not one of theirs.
const SlayerFormat* slayer_format(std::string_view suffix);
/// The ATIS camera that recorded N-MNIST has rows 0 to 239, and reports the overflow of its 13-bit
/// clock as an event in the next row.
inline constexpr int marker_row = 240;

/// `sensor_height` is 0 if it is not known.
DecoderPtr open_slayer(ByteStream bytes, const Reopen& reopen, const SlayerFormat& format,
                       int sensor_height);
std::vector<CountTarget> decode_bsn(ByteStream bytes);

DecoderPtr open_aedat2(ByteStream bytes, Sensor sensor);
DecoderPtr open_aedat3(ByteStream bytes);
DecoderPtr open_aedat4(ByteStream bytes);

/// RAW or DAT, as the header says.
DecoderPtr open_prophesee(ByteStream bytes);
DecoderPtr open_event_stream(ByteStream bytes);

DecoderPtr open_text(ByteStream bytes, const ReadOptions& options);
/// Whether it has a row of numbers near its start.
bool has_event_rows(ByteStream bytes);
DecoderPtr open_npy(const Reopen& reopen, ReadOptions options);
DecoderPtr open_npz(const InputFile& file, const std::string& item, const ReadOptions& options);
DecoderPtr open_hdf5(const std::filesystem::path& path, const std::string& item,
                     const ReadOptions& options);

}  // namespace snn
