#include "datasets/listing/clip_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "datasets/listing/file_finder.hpp"
#include "datasets/tables/headings.hpp"
#include "snn/error.hpp"

namespace snn {

bool ClipColumns::claim(std::string_view heading, std::size_t column) {
  constexpr std::array<std::array<std::string_view, 7>, 2> stems{
      {{"start", "starttime", "tstart", "timestart", "begin", "onset", "from"},
       {"end", "endtime", "tend", "timeend", "stop", "stoptime", "to"}}};
  const Heading parsed(heading);
  for (std::size_t i = 0; i < stems.size(); ++i) {
    if (std::ranges::count(stems[i], parsed.stem) == 0) continue;
    ends_[i] = End{std::string(heading), column, parsed.unit};
    return true;
  }
  return false;
}

std::optional<Clip> ClipColumns::read(const Row& row, TimeUnit unit,
                                      std::string_view origin) const {
  std::optional<Clip> clip;
  for (std::size_t i = 0; i < ends_.size(); ++i) {
    const std::string cell = ends_[i] ? row.cell(ends_[i]->column) : "";
    if (cell.empty()) continue;
    const End& end = *ends_[i];
    const TimeUnit own = end.unit != TimeUnit::automatic ? end.unit : unit;
    if (own == TimeUnit::automatic) {
      throw InputError(fmt::format(
          "{0}: the unit of \"{1}\" ({2}) is ambiguous\n"
          "  Set data.clip_unit to s, ms or us, or name it in the heading, as in {1}_ms.",
          origin, end.heading, cell));
    }
    const double t_us = parse_number(cell).value_or(NAN) * microseconds_in(own);
    // Nothing is timed finer than a microsecond, so a mark there separates thousands.
    const bool grouped = microseconds_in(own) <= 1 && may_group_thousands(cell);
    if (!(std::abs(t_us) <= 0x1p53) || grouped) {
      throw InputError(
          fmt::format("{}: \"{}\" is \"{}\"\n"
                      "  Write a number, with no unit or thousands separator.",
                      origin, end.heading, cell));
    }
    if (!clip) clip.emplace();
    (i == 0 ? clip->start_us : clip->stop_us) = std::llround(t_us);
  }
  if (clip && clip->stop_us <= clip->start_us) {
    throw InputError(
        fmt::format("{}: the sample starts at {} us and ends at {} us\n"
                    "  Give an end that is after the start, and not a duration.",
                    origin, clip->start_us, clip->stop_us));
  }
  return clip;
}

}  // namespace snn
