#include "snn/event_file.hpp"

#include <fmt/format.h>

#include <cmath>

#include "datasets/files/paths.hpp"
#include "datasets/formats/collections.hpp"
#include "datasets/formats/writers.hpp"
#include "datasets/pipeline/selection.hpp"
#include "datasets/pipeline/survey.hpp"

namespace snn {
namespace {

void check_output(const fs::path& from, const fs::path& to, bool overwrite) {
  std::error_code ignored;
  if (!fs::exists(to, ignored)) return;
  const std::string out = to;
  if (!is_file(to)) throw InputError(out + ": cannot be replaced: it is not a file");
  if (fs::equivalent(ItemPath(from).file, to, ignored)) {
    throw InputError(out + ": is the input too\n  Give the output another name.");
  }
  if (!overwrite) throw InputError(out + ": exists\n  Pass --overwrite to replace it.");
}

}  // namespace

EventFileInfo describe_events(const fs::path& path, const ReadOptions& options) {
  Survey survey;
  const std::optional<Collection> all = is_file(path) ? read_collection(path) : std::nullopt;
  if (all) {
    survey.info.format = all->format;
    for (const Collection::Item& item : all->items)
      survey.add(path.string() + ":" + item.name, options);
  } else {
    survey.add(path, options);
  }
  const TimeRange times = survey.events > 0 ? survey.times : TimeRange{0, 0};
  return {.format = survey.info.format,
          .recordings = all ? std::optional(all->items.size()) : std::nullopt,
          .events = survey.events,
          .on_events = survey.on_events,
          .size = survey.size(),
          .size_stated = survey.info.sensor.has_value(),
          .first_us = times.first_us,
          .last_us = times.last_us,
          .sorted = survey.sorted,
          .warnings = survey.info.warnings};
}

Conversion convert_events(const fs::path& from, const fs::path& to, const EventSelection& selection,
                          bool overwrite) {
  check_output(from, to, overwrite);
  check_times(selection);
  const InputSpec& input = selection.input;
  const Preprocessing& spec = input.preprocess;
  Survey survey;
  survey.add(from, input.read);
  const std::optional<Extent> frame = frame_after(spec, survey.info.sensor);
  if (!frame && (spec.flip_x || spec.flip_y)) {
    throw InputError(
        fmt::format("{}: does not state its sensor's size, which a flip needs\n"
                    "  Pass --crop 0,0,WIDTH,HEIGHT too. Its events need at least 0,0,{},{}.",
                    from.string(), survey.reach.width, survey.reach.height));
  }
  const std::int64_t origin_us =
      origin_of(selection.keep_clock ? Start::zero : spec.start, survey.info, survey.times);
  const std::int64_t from_us = origin_us + microseconds(selection.from_ms.value_or(0));
  const std::int64_t to_us = origin_us + microseconds(selection.to_ms.value_or(INFINITY));

  // The copy must start where the original does: by a note, or else by counting from there.
  const std::int64_t kept_origin_us = selection.keep_clock && !selection.from_ms
                                          ? origin_of(Start::automatic, survey.info, survey.times)
                                          : 0;
  const bool needs_note = kept_origin_us != 0 && !is_unix_time(kept_origin_us);
  const std::int64_t zero_us = notes_free_clock(to) ? from_us : from_us + kept_origin_us;

  Preprocessor events(from, input.read, spec, frame.value_or(Extent{}));
  const std::unique_ptr<EventWriter> writer = create_events(to, frame, needs_note);
  EventCounts counts;
  for (std::span<Event> block; !(block = events.next(counts)).empty();) {
    std::size_t kept = 0;
    for (Event event : block) {
      if ((selection.from_ms && event.t_us < from_us) || event.t_us >= to_us) continue;
      event.t_us -= zero_us;
      if (input.merge_polarity) event.p = 0;
      block[kept++] = event;
    }
    writer->write(block.first(kept));
    counts.binned += static_cast<std::int64_t>(kept);
    counts.unused += static_cast<std::int64_t>(block.size() - kept);
  }
  if (counts.binned == 0 && counts.unused > 0) {
    throw InputError(
        fmt::format("{}: has no events at those times, but from {:.3f} to {:.3f} ms\n"
                    "  With --start first_event, they count from its first event.",
                    from.string(), static_cast<double>(events.times().first_us - origin_us) / 1e3,
                    static_cast<double>(events.times().last_us - origin_us) / 1e3));
  }
  writer->commit();
  return {counts, events.info().warnings};
}

}  // namespace snn
