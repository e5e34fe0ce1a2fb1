// Fills a Film from a file.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "datasets/pipeline/selection.hpp"
#include "datasets/pipeline/survey.hpp"
#include "viz/terminal.hpp"

namespace snn {
namespace {

struct Span {
  std::int64_t from_us;
  std::int64_t to_us;
};

/// The times to show, from time 0 of the recording.
Span choose_span(const std::string& name, const EventSelection& selection, const TimeRange& times,
                 std::int64_t origin_us) {
  const std::int64_t first_us = times.first_us - origin_us;
  const std::int64_t end_us = times.last_us - origin_us + 1;
  // A recording that starts late would otherwise be a long silence, and then one frame.
  const bool late = first_us < 0 || first_us > (end_us - first_us) / 10;
  const Span span{selection.from_ms ? microseconds(*selection.from_ms)
                  : late            ? first_us
                                    : 0,
                  std::min(microseconds(selection.to_ms.value_or(INFINITY)), end_us)};
  if (span.from_us < span.to_us && first_us < span.to_us) return span;
  throw InputError(fmt::format("{}: has no events at those times, but from {:.3f} to {:.3f} ms",
                               name, static_cast<double>(first_us) / 1e3,
                               static_cast<double>(end_us - 1) / 1e3));
}

}  // namespace

EventFilm film_events(const std::filesystem::path& path, const EventSelection& selection,
                      const FilmOptions& options) {
  check_times(selection);
  if (options.frame_ms && !(*options.frame_ms >= 1e-3))
    throw InputError("--frame-ms must be 0.001 or more.");
  const std::string name = path.string();
  const InputSpec& input = selection.input;
  Survey survey;
  survey.add(path, input.read);
  if (survey.events == 0) throw InputError(name + ": has no events to show");
  const std::int64_t origin_us = origin_of(input.preprocess.start, survey.info, survey.times);
  const Span span = choose_span(name, selection, survey.times, origin_us);
  const Extent size = frame_after(input.preprocess, survey.size()).value();

  viz::Film film(size, span.from_us, span.to_us, options.frame_ms);
  Preprocessor events(path, input.read, input.preprocess, size);
  EventCounts counts;
  for (std::span<Event> block; !(block = events.next(counts)).empty();) {
    for (Event event : block) {
      event.t_us -= origin_us;
      if (input.merge_polarity) event.p = 1;
      film.add(event);
    }
  }
  return {.picture =
              options.gif ? viz::render_gif(film) : viz::draw_film(film, viz::glyphs_of_locale()),
          .size = size,
          .from_ms = film.time_ms(0),
          .frame_ms = film.frame_ms(),
          .counts = film.counts(),
          .warnings = events.info().warnings};
}

}  // namespace snn
