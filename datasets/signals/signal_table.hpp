// A signal as its file has it: rows of cells, whatever the format.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "datasets/files/byte_stream.hpp"
#include "snn/input_spec.hpp"

namespace snn {

class SignalTable {
 public:
  virtual ~SignalTable() = default;

  /// Moves to the next row. False at the end.
  virtual bool next() = 0;
  /// Whether next() would return without waiting for the writer of a live stream.
  virtual bool ready() { return true; }
  /// NaN if the cell is empty or says that its value is missing.
  virtual double number(std::size_t column) = 0;
  /// As number(). A date or a time of day gives seconds, and sets `unit` to say so.
  virtual double time(std::size_t column, TimeUnit& /*unit*/) { return number(column); }
  /// Empty if the row has none.
  virtual std::string label(std::size_t column);
  /// The file and the present row, for messages.
  [[nodiscard]] virtual std::string place() const = 0;

  std::string name;
  std::vector<std::string> headings;  ///< One for each column; empty if it has no name.
  std::vector<std::string> units;     ///< The cells of the row of units, if there is one.
  /// If not 0, so many of the first columns are one array, which is the signal by default.
  std::size_t own_channels = 0;
  double rate_hz = 0;  ///< If the file states it.
  bool is_live = false;
  bool has_empty_rows = false;  ///< Whether any were skipped between two others.
  std::vector<std::string> warnings;
};

/// Whether the bytes start as those of a WAV or a FLAC file do.
bool is_sound(std::string_view head);
/// Through libsndfile.
std::unique_ptr<SignalTable> open_sound_table(const InputFile& file);
/// `format` is "s16" or "f32" for bare little-endian samples of the input's rate and channels.
std::unique_ptr<SignalTable> open_sound_table(ByteStream bytes, const InputSpec& input,
                                              const std::string& format);

/// A table in text, as programs and spreadsheets save it. It is expected to have so many channels.
std::unique_ptr<SignalTable> open_text_table(ByteStream bytes, int channels);

}  // namespace snn
