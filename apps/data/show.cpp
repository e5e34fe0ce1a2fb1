#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "apps/common/events.hpp"
#include "apps/common/format.hpp"
#include "apps/common/picture_file.hpp"
#include "apps/data/commands.hpp"
#include "datasets/pipeline/survey.hpp"
#include "snn/error.hpp"
#include "viz/terminal.hpp"

namespace snn::app {
namespace {

std::int64_t microseconds(double ms) { return std::llround(std::min(ms * 1e3, 0x1p61)); }

struct Span {
  std::int64_t from_us;
  std::int64_t to_us;
};

/// The times to show, from time 0 of the recording.
Span choose_span(const DataOptions& options, const TimeRange& times, std::int64_t origin_us) {
  const std::int64_t first_us = times.first_us - origin_us;
  const std::int64_t end_us = times.last_us - origin_us + 1;
  // A recording that starts late would otherwise be a long silence, and then one frame.
  const bool late = first_us < 0 || first_us > (end_us - first_us) / 10;
  const Span span{options.from_ms ? microseconds(*options.from_ms)
                  : late          ? first_us
                                  : 0,
                  std::min(microseconds(options.to_ms.value_or(INFINITY)), end_us)};
  if (span.from_us < span.to_us && first_us < span.to_us) return span;
  throw InputError(fmt::format("{}: has no events at those times, but from {:.3f} to {:.3f} ms",
                               options.in.string(), static_cast<double>(first_us) / 1e3,
                               static_cast<double>(end_us - 1) / 1e3));
}

}  // namespace

void run_show(const DataOptions& options) {
  if (options.to_ms && *options.to_ms <= options.from_ms.value_or(0)) {
    throw InputError("--to-ms must be after --from-ms.");
  }
  std::optional<PictureFile> gif;
  if (!options.out.empty()) gif = PictureFile::gif(options.out);
  const std::string name = options.in.string();
  const InputSpec input = options.input_flags.applied_to({});
  Survey survey;
  survey.add(options.in, input.read);
  if (survey.events == 0) throw InputError(name + ": has no events to show");
  const std::int64_t origin_us = origin_of(input.preprocess.start, survey.info, survey.times);
  const Span span = choose_span(options, survey.times, origin_us);
  const Extent size = frame_after(input.preprocess, survey.size()).value();

  viz::Film film(size, span.from_us, span.to_us, options.frame_ms);
  Preprocessor events(options.in, input.read, input.preprocess, size);
  EventCounts counts;
  std::int64_t shown = 0;
  for (std::span<Event> block; !(block = events.next(counts)).empty();) {
    for (Event event : block) {
      event.t_us -= origin_us;
      if (input.merge_polarity) event.p = 1;
      shown += film.add(event) ? 1 : 0;
    }
  }
  for (const std::string& warning : events.info().warnings) print_note("Warning: " + warning);

  if (gif) gif->write(viz::render_gif(film));
  if (options.json) {
    print_json({{"input", name},
                {"output", gif ? Json(options.out.string()) : Json()},
                {"events", shown},
                {"width", size.width},
                {"height", size.height},
                {"from_ms", film.time_ms(0)},
                {"frame_ms", film.frame_ms()},
                {"counts", film.counts()}});
    return;
  }
  print_result(fmt::format("{}: {} of {}x{} pixels, in {} of {:g} ms",
                           gif ? options.out.string() : name, format_count(shown, "event"),
                           size.width, size.height, format_count(film.frames(), "frame"),
                           film.frame_ms()));
  if (!gif) print_result(viz::draw_film(film, viz::glyphs_of_locale()));
}

}  // namespace snn::app
