#include "datasets/listing/clip_columns.hpp"

#include <fmt/format.h>

#include <cmath>

#include "datasets/tables/headings.hpp"
#include "snn/error.hpp"

namespace snn {

bool ClipColumns::claim(std::string_view heading, std::size_t column) {
  constexpr std::array<std::string_view, 3> stems{
      " start starttime tstart timestart begin onset from t0 ",
      " end endtime tend timeend stop stoptime tstop to t1 offset ", " duration length "};
  const Heading parsed(heading);
  for (std::size_t i = 0; i < stems.size(); ++i) {
    if (stems[i].find(' ' + parsed.stem + ' ') == std::string_view::npos) continue;
    times_[i] = Time{std::string(heading), column,
                     parsed.unit != TimeUnit::automatic ? parsed.unit : unit_};
    // Alone, an offset is where a clip starts; beside an onset, where it ends.
    if (parsed.stem == "offset" && !times_[start]) std::swap(times_[start], times_[end]);
    return true;
  }
  return false;
}

std::optional<std::int64_t> ClipColumns::read_time(Role role, const Row& row,
                                                   const std::string& origin) {
  const std::string cell = times_[role] ? row.cell(times_[role]->column) : "";
  if (cell.empty()) return std::nullopt;
  const Time& time = *times_[role];
  if (time.unit == TimeUnit::automatic) {
    throw InputError(
        fmt::format("{0}: the unit of \"{1}\" ({2}) is ambiguous\n"
                    "  Set data.clip_unit to s, ms or us, or name it in the heading, as in {1}_ms.",
                    origin, time.heading, cell));
  }
  const double t_us = parse_number(cell).value_or(NAN) * microseconds_in(time.unit);
  if (!(std::abs(t_us) <= 0x1p53)) {
    throw InputError(
        fmt::format("{}: \"{}\" is \"{}\"\n  Write a number, with no unit or thousands separator.",
                    origin, time.heading, cell));
  }
  grouping_.note(cell, [&] { return origin; });
  return std::llround(t_us);
}

std::optional<Clip> ClipColumns::read(const Row& row, const std::string& origin) {
  const std::optional<std::int64_t> start_us = read_time(start, row, origin);
  std::optional<std::int64_t> stop_us = read_time(end, row, origin);
  if (start_us && !stop_us) {
    if (const auto length_us = read_time(duration, row, origin)) stop_us = *start_us + *length_us;
  }
  if (!start_us && !stop_us) return std::nullopt;
  const Clip clip{start_us.value_or(0), stop_us.value_or(Clip::endless)};
  if (clip.start_us < clip.stop_us) return clip;
  check_marks();
  throw InputError(
      fmt::format("{}: the sample starts at {} us and ends at {} us\n"
                  "  Give an end that is after the start, or call the column duration.",
                  origin, clip.start_us, clip.stop_us));
}

void ClipColumns::check_marks() const {
  for (const std::optional<Time>& time : times_) {
    if (time && time->unit != TimeUnit::automatic) grouping_.check(time->unit);
  }
}

}  // namespace snn
