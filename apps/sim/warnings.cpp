#include "sim/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "common/format.hpp"
#include "common/program.hpp"

namespace snn::app {

void Warnings::check_input(const Input& input) {
  if (input.is_frames()) {
    if (input.length() > input.steps) long_arrays_.add(input.name);
    return;
  }
  for (const std::string& warning : input.warnings()) print_note("Warning: " + warning);
  const EventCounts events = input.counts();
  const std::int64_t inside = events.binned + events.merged + events.late;
  if (events.outside > 0) cropped_.add(input.name);
  outside_events_ += events.outside;
  if (events.unused > 0) early_.add(input.name);
  if (inside == 0) empty_.add(input.name);
  // Recordings often run a little longer than the samples that a model was trained on.
  if (10 * events.late > inside) {
    cut_short_.add(input.name);
    late_events_ += events.late;
    all_events_ += inside;
  }
}

void Warnings::check_output(const Input& input, std::span<const double> counts) {
  if (std::ranges::all_of(counts, [](double count) { return count == 0; }))
    unanswered_.add(input.name);
}

void Warnings::print() const {
  const auto warn = [](const SomeFiles& inputs, std::string_view problem) {
    if (inputs.count == 0) return;
    const std::string more = inputs.count > 1 ? fmt::format(" and {} more", inputs.count - 1) : "";
    print_note(fmt::format("Warning: {}{}: {}", inputs.first, more, problem));
  };
  const Shape& shape = played_.shape;
  warn(cropped_, fmt::format("dropped {} outside the model's input (width {}, height {}, {}).",
                             format_count(outside_events_, "event"), shape.width, shape.height,
                             format_count(shape.channels, "channel")));
  warn(early_, "dropped events before time 0. Pass --start first_event to play them.");
  warn(empty_, "no events to play.");
  warn(cut_short_, fmt::format("{} of {} came after the {:g} ms played. {} to play them.",
                               format_count(late_events_), format_count(all_events_, "event"),
                               played_.steps * played_.dt_ms,
                               late_events_ == all_events_
                                   ? "Pass --start first_event or the right --time-unit"
                                   : "Raise --steps, pass --whole or correct --time-unit"));
  warn(long_arrays_,
       fmt::format("has more frames than the {} played. Raise --steps or pass --whole.",
                   played_.steps));
  warn(unanswered_, "no output fired, so prediction 0 means nothing.");
}

}  // namespace snn::app
