#include "datasets/pipeline/preprocess.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "datasets/files/limits.hpp"
#include "datasets/formats/formats.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

void check(const Preprocessing& spec) {
  const Region crop = spec.crop.value_or(Region{});
  if (std::min({spec.downsample.height, spec.downsample.width, crop.height, crop.width}) < 1 ||
      std::min(crop.x, crop.y) < 0) {
    throw InputError("a crop starts at 0 or more; its sides, and downsample, are 1 or more");
  }
}

/// The rows that the file must have, as far as the frame shows.
int rows_needed(const Preprocessing& spec, Extent frame) {
  const std::int64_t rows =
      spec.crop ? std::int64_t{spec.crop->y} + spec.crop->height
                : std::int64_t{spec.swap_xy ? frame.width : frame.height} * spec.downsample.height;
  return static_cast<int>(std::min<std::int64_t>(rows, 65536));
}

}  // namespace

void TimeRange::add(std::span<const Event> events, const std::string& source) {
  TimeRange range = *this;
  for (const Event& event : events) {
    range.first_us = std::min(range.first_us, event.t_us);
    range.last_us = std::max(range.last_us, event.t_us);
  }
  *this = range;
  constexpr std::int64_t limit = std::int64_t{1} << 60U;
  if (first_us > -limit && last_us < limit) return;
  throw InputError(
      fmt::format("{}: has times from {} to {} us, which no clock gives\n"
                  "  The file is damaged; download or copy it again.",
                  source, first_us, last_us));
}

Preprocessor::Preprocessor(const std::filesystem::path& path, const ReadOptions& options,
                           const Preprocessing& spec, Extent frame)
    : Preprocessor(path, [&](int rows) { return open_events(path, options, rows); }, spec, frame) {}

Preprocessor::Preprocessor(std::string name, const std::function<DecoderPtr(int)>& open,
                           const Preprocessing& spec, Extent frame)
    : name_(std::move(name)), spec_(spec), frame_(frame) {
  check(spec);
  const int rows = rows_needed(spec, frame);
  if (spec.hot_pixel_hz > 0) {
    decoder_ = open(rows);
    TimeRange all;
    for (std::span<const Event> block; !(block = decoder_->next()).empty();) {
      all.add(block, name_);
      for (const Event& event : block) ++pixel(event).events;
    }
    const double seconds = all.empty() ? 0 : 1e-6 * static_cast<double>(all.last_us - all.first_us);
    max_events_ = 1 + spec.hot_pixel_hz * seconds;
  }
  decoder_ = open(rows);
}

Preprocessor::Pixel& Preprocessor::pixel(const Event& event) {
  if (event.y >= rows_.size()) rows_.resize(event.y + 1U);
  std::vector<Pixel>& row = rows_[event.y];
  if (event.x >= row.size()) {
    limits::check(name_, pixels_ += event.x + 1U - row.size(), limits::pixels, "pixels");
    row.resize(event.x + 1U);
  }
  return row[event.x];
}

bool Preprocessor::keep(const Event& event, EventCounts& counts) {
  const auto drop = [](std::int64_t& count) {
    ++count;
    return false;
  };
  if (spec_.hot_pixel_hz > 0 || spec_.refractory_ms > 0) {
    Pixel& own = pixel(event);
    if (static_cast<double>(own.events) > max_events_) return drop(counts.hot);
    const double gap_ms = static_cast<double>(std::abs(event.t_us - own.last_kept_us)) / 1e3;
    if (gap_ms < spec_.refractory_ms) return drop(counts.refractory);
    own.last_kept_us = event.t_us;
  }
  const auto within = [](int value, int from, int count) {
    return value >= from && value - from < count;
  };
  const std::optional<Region>& crop = spec_.crop;
  return !crop ||
         (within(event.x, crop->x, crop->width) && within(event.y, crop->y, crop->height)) ||
         drop(counts.cropped);
}

Event Preprocessor::moved(Event event) const {
  const Region crop = spec_.crop.value_or(Region{});
  int x = (event.x - crop.x) / spec_.downsample.width;
  int y = (event.y - crop.y) / spec_.downsample.height;
  if (spec_.swap_xy) std::swap(x, y);
  if (spec_.flip_x && x < frame_.width) x = frame_.width - 1 - x;
  if (spec_.flip_y && y < frame_.height) y = frame_.height - 1 - y;
  if (spec_.flip_polarity && event.p <= 1) event.p ^= 1U;
  return {event.t_us, static_cast<std::uint16_t>(x), static_cast<std::uint16_t>(y), event.p};
}

std::span<Event> Preprocessor::next(EventCounts& counts) {
  for (std::span<Event> block; !(block = decoder_->next()).empty();) {
    counts.read += std::ssize(block);
    times_.add(block, name_);
    if (fingerprint_) fingerprint_->add(block);
    if (info().unit_assumed) unit_.add(block);
    if (spec_ == Preprocessing{.start = spec_.start}) return block;
    std::size_t kept = 0;
    for (const Event& event : block) {
      if (keep(event, counts)) block[kept++] = moved(event);
    }
    if (kept > 0) return block.first(kept);
  }
  return {};
}

Segment Preprocessor::identify(Segment part) const {
  const std::int64_t origin = fingerprint_->origin_us(times_.first_us);
  const std::uint64_t recording = fingerprint_->value(name_, origin);
  if (part == Segment{}) return {recording};
  return {recording, part.from_us - origin, part.to_us - origin};
}

std::int64_t origin_of(Start start, const FileInfo& info, const TimeRange& times) {
  const bool at_first =
      start == Start::first_event ||
      (start == Start::automatic && (info.free_clock || is_unix_time(times.first_us)));
  return at_first && !times.empty() ? times.first_us : 0;
}

std::optional<Extent> frame_after(const Preprocessing& spec, std::optional<Extent> sensor) {
  check(spec);
  if (spec.crop) sensor = {spec.crop->height, spec.crop->width};
  if (!sensor) return std::nullopt;
  Extent frame{(sensor->height - 1) / spec.downsample.height + 1,
               (sensor->width - 1) / spec.downsample.width + 1};
  if (spec.swap_xy) std::swap(frame.height, frame.width);
  return frame;
}

}  // namespace snn
