// The decoder of each format. docs/formats.md describes the formats.
#pragma once

#include <string_view>

#include "datasets/formats/decoder.hpp"
#include "datasets/tables/records.hpp"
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

/// How many of a file's first bytes noise_in() looks at.
inline constexpr std::size_t slayer_opening_bytes = 2800;
/// What shows that a file which starts so is not a recording; empty if it may be one.
std::string_view noise_in(std::string_view opening, const SlayerFormat& format);

/// `sensor_height` is 0 if it is not known.
DecoderPtr open_slayer(ByteStream bytes, const Reopen& reopen, const SlayerFormat& format,
                       int sensor_height);
std::vector<CountTarget> decode_bsn(ByteStream bytes);

/// AEDAT 1.0 or 2.0, with or without a header.
DecoderPtr open_aedat2(ByteStream bytes, Sensor sensor);
DecoderPtr open_aedat3(ByteStream bytes);
/// `item` is the number of a stream, which a file of several cameras needs.
DecoderPtr open_aedat4(ByteStream bytes, const std::string& item = {});

/// RAW or DAT, as the header says.
DecoderPtr open_prophesee(ByteStream bytes);
DecoderPtr open_event_stream(ByteStream bytes);

/// In the last heading of a CSV file or the header of a .npy file, this says what
/// FileInfo::free_clock does, and that times are in microseconds.
inline constexpr std::string_view free_clock_mark = "free_clock";
/// Starts the comment in the header of a .npy file that Ranvier wrote.
inline constexpr std::string_view npy_comment = "# ranvier-events t_us";
inline constexpr std::int64_t hdf5_events_version = 2;

DecoderPtr open_text(ByteStream bytes, const ReadOptions& options);
/// Whether it has a row of numbers near its start.
bool has_event_rows(ByteStream bytes);
DecoderPtr open_npy(const Reopen& reopen, ReadOptions options);
DecoderPtr open_npz(const InputFile& file, const std::string& item, const ReadOptions& options);
DecoderPtr open_matlab(const InputFile& file, const std::string& item, const ReadOptions& options);
/// Each array of numbers in a MATLAB file, with a name such as "data.left" if it is in a struct.
std::vector<NumberArray> matlab_arrays(const InputFile& file);
DecoderPtr open_hdf5(const std::filesystem::path& path, const std::string& item,
                     const ReadOptions& options);

}  // namespace snn
