// A sound or a series from a file or a pipe, block by block, as a FeatureExtractor takes it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "datasets/signals/signal_table.hpp"

namespace snn {

struct SignalBlock {
  /// Rows of signal_channels() numbers, at SignalReader::rate_hz().
  std::vector<float> rows;
  // These two have an entry for each row of the file, which is one of `rows` unless the sound is
  // resampled. They are empty if the file does not have them.
  std::vector<int> classes;    ///< An index of SignalReader::classes(), or -1.
  std::vector<float> targets;  ///< The forecast's columns: not yet moved ahead, or scaled.
};

/// Chooses the channels, and checks the times, the units and the values. Sound at another rate than
/// the input's is resampled, and a series is refused.
class SignalReader {
 public:
  /// WAV, FLAC, text, or a NumPy, HDF5 or MATLAB file of one signal. The content decides.
  SignalReader(const InputFile& file, const InputSpec& input);
  /// WAV, FLAC or text from a pipe: ByteStream::live(source.name, source.read). `format` is empty,
  /// or "s16" or "f32" for bare little-endian samples of the input's rate and channels.
  SignalReader(ByteStream bytes, const InputSpec& input, const std::string& format = {});
  SignalReader(std::unique_ptr<SignalTable> table, const InputSpec& input);
  SignalReader(SignalReader&& other) noexcept;
  SignalReader& operator=(SignalReader&& other) noexcept;
  ~SignalReader();

  /// Replaces the block by the next, which may be empty. False once all have been read. From a
  /// pipe it waits for one row of text, or 5 ms of sound, and no more.
  bool read(SignalBlock& block);

  [[nodiscard]] const std::string& name() const;
  /// FrontEnd::rate_hz, or the file's own if that is 0.
  [[nodiscard]] double rate_hz() const;
  /// 0 if the file does not say.
  [[nodiscard]] double file_rate_hz() const;
  /// 1 unless the sound is resampled.
  [[nodiscard]] double file_rows_per_row() const;
  /// The headings of the channels. Empty if they have none.
  [[nodiscard]] std::vector<std::string> columns() const;
  /// The known_unit() of each channel, and then of each of Forecast::columns, from the row of
  /// units or from the heading. Empty if there is none.
  [[nodiscard]] std::vector<std::string> units() const;
  /// The labels that it has met so far.
  [[nodiscard]] const std::vector<std::string>& classes() const;
  /// The next two are complete at the end. Each warning is "NAME: what happened".
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// Segment::recording.
  [[nodiscard]] std::uint64_t recording() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Whether two rates differ by no more than the clocks of loggers do.
bool same_rate(double a_hz, double b_hz);

}  // namespace snn
