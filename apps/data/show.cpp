#include <fmt/format.h>

#include <numeric>

#include "common/events.hpp"
#include "common/format.hpp"
#include "data/commands.hpp"
#include "snn/event_file.hpp"
#include "snn/playback.hpp"

namespace snn::app {

void run_show(const DataOptions& options) {
  const bool gif = !options.out.empty();
  if (gif) check_picture_path(options.out, PictureKind::gif);
  const std::string name = options.in.string();
  const EventFilm film =
      film_events(options.in, {options.input_flags.applied_to({}), options.from_ms, options.to_ms},
                  {options.frame_ms, gif});
  for (const std::string& warning : film.warnings) print_note("Warning: " + warning);
  const std::int64_t shown = std::reduce(film.counts.begin(), film.counts.end());

  if (gif) save_picture(options.out, PictureKind::gif, film.picture);
  if (options.json) {
    print_json({{"input", name},
                {"output", gif ? Json(options.out.string()) : Json()},
                {"events", shown},
                {"width", film.size.width},
                {"height", film.size.height},
                {"from_ms", film.from_ms},
                {"frame_ms", film.frame_ms},
                {"counts", film.counts}});
    return;
  }
  print_result(fmt::format("{}: {} of {}x{} pixels, in {} of {:g} ms",
                           gif ? options.out.string() : name, format_count(shown, "event"),
                           film.size.width, film.size.height,
                           format_count(std::ssize(film.counts), "frame"), film.frame_ms));
  if (!gif) print_result(film.picture);
}

}  // namespace snn::app
