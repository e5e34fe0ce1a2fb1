// The events of a file, filtered and moved as Preprocessing says, in constant memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "datasets/formats/decoder.hpp"
#include "datasets/pipeline/unit_evidence.hpp"
#include "datasets/splits/fingerprint.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// The earliest and the latest time seen.
struct TimeRange {
  std::int64_t first_us = std::numeric_limits<std::int64_t>::max();
  std::int64_t last_us = std::numeric_limits<std::int64_t>::min();

  [[nodiscard]] bool empty() const { return first_us > last_us; }
  /// Throws InputError for a time so far from 0 that differences could overflow.
  void add(std::span<const Event> events, const std::string& source);
};

/// Whether it is so late that it must count from 1970.
constexpr bool is_unix_time(std::int64_t t_us) { return t_us > 100'000'000'000'000; }

/// Time 0 on the clock of a file whose events span `times`.
std::int64_t origin_of(Start start, const FileInfo& info, const TimeRange& times);

/// Times stay on the file's clock, since its first event is known only after the last.
class Preprocessor {
 public:
  /// Flips mirror within `frame`; events beyond it stay there.
  Preprocessor(const std::filesystem::path& path, const ReadOptions& options,
               const Preprocessing& spec, Extent frame);
  /// `open` is given the rows that the sensor must have. Finding hot pixels calls it twice.
  Preprocessor(std::string name, const std::function<DecoderPtr(int)>& open,
               const Preprocessing& spec, Extent frame);

  /// None at the end. Adds to the counts of the events that are read and dropped here.
  std::span<Event> next(EventCounts& counts);

  [[nodiscard]] const FileInfo& info() const { return decoder_->info; }
  /// Of the events read so far, whether or not they were kept.
  [[nodiscard]] const TimeRange& times() const { return times_; }
  /// Hashes the events from now on, for identify().
  void start_fingerprint() { fingerprint_.emplace(); }
  /// What a model remembers of a part of the file's clock, or of the whole. Valid at the end.
  [[nodiscard]] Segment identify(Segment part) const;
  /// Of the same events, if their unit of time was assumed.
  [[nodiscard]] const UnitEvidence& unit() const { return unit_; }
  /// Time 0 on the file's clock, once all events have been read.
  [[nodiscard]] std::int64_t origin_us() const { return origin_of(spec_.start, info(), times_); }

 private:
  struct Pixel {
    std::int64_t events = 0;  ///< In the whole file.
    std::int64_t last_kept_us = -(std::int64_t{1} << 62U);
  };

  Pixel& pixel(const Event& event);
  bool keep(const Event& event, EventCounts& counts);
  [[nodiscard]] Event moved(Event event) const;

  std::string name_;
  Preprocessing spec_;
  Extent frame_;
  DecoderPtr decoder_;
  TimeRange times_;
  std::optional<Fingerprint> fingerprint_;
  UnitEvidence unit_;
  std::vector<std::vector<Pixel>> rows_;
  std::uint64_t pixels_ = 0;
  double max_events_ = std::numeric_limits<double>::infinity();  ///< Of a pixel that is not hot.
};

/// The size of what `spec` makes of a sensor, if that is known.
std::optional<Extent> frame_after(const Preprocessing& spec, std::optional<Extent> sensor);

}  // namespace snn
