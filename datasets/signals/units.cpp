#include "datasets/signals/units.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "core/text.hpp"
#include "datasets/front_end/front_end.hpp"

namespace snn {
namespace {

using Names = std::vector<std::string>;
/// A unit and its spellings, in lower case and without spaces or carets.
using Spellings = std::pair<std::string_view, std::string_view>;

constexpr Spellings prefixed_units[]{{"g", " g "},
                                     {"m/s2", " m/s2 m/s² m/s/s ms-2 "},
                                     {"m/s", " m/s "},
                                     {"m/h", " m/h "},
                                     {"m", " m "},
                                     {"deg", " deg ° degrees "},
                                     {"rad", " rad "},
                                     {"deg/s", " deg/s deg/sec °/s dps "},
                                     {"rad/s", " rad/s rad/sec "},
                                     {"V", " v volt volts "},
                                     {"A", " a amp amps "},
                                     {"W", " w watt watts "},
                                     {"Wh", " wh "},
                                     {"Pa", " pa "},
                                     {"bar", " bar "},
                                     {"T", " t tesla "},
                                     {"Hz", " hz "},
                                     {"N", " n "},
                                     {"l/s", " l/s "},
                                     {"l/min", " l/min "},
                                     {"l/h", " l/h "}};

constexpr Spellings plain_units[]{{"degC", " degc °c c celsius "},
                                  {"degF", " degf °f f fahrenheit "},
                                  {"K", " k kelvin "},
                                  {"psi", " psi "},
                                  {"mmHg", " mmhg "},
                                  {"ft", " ft feet "},
                                  {"inch", " inch inches "},
                                  {"mph", " mph "},
                                  {"lb", " lb lbs "},
                                  {"rpm", " rpm "},
                                  {"gauss", " gauss "},
                                  {"lx", " lx lux "},
                                  {"m3/h", " m3/h m³/h "},
                                  {"m3/s", " m3/s m³/s "},
                                  {"%", " % percent "},
                                  {"ppm", " ppm "},
                                  {"ppb", " ppb "}};

/// Their case counts. The micro sign and the Greek letter look alike.
constexpr std::pair<std::string_view, std::string_view> prefixes[]{
    {"", ""},   {"G", "G"}, {"M", "M"}, {"k", "k"},      {"k", "K"},      {"h", "h"},
    {"c", "c"}, {"m", "m"}, {"u", "u"}, {"u", "\u00b5"}, {"u", "\u03bc"}, {"n", "n"}};

std::string_view spelled(std::span<const Spellings> units, std::string_view text) {
  const std::string word = ' ' + lower_case(text) + ' ';
  for (const auto& [unit, spellings] : units) {
    if (spellings.find(word) != std::string_view::npos) return unit;
  }
  return {};
}

std::optional<UnitConflict> first_conflict(const Names& columns, const Names& a, const Names& b) {
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const std::string first = known_unit(a[i]);
    const std::string second = known_unit(b[i]);
    if (!first.empty() && !second.empty() && first != second)
      return {{i < columns.size() ? columns[i] : std::to_string(i + 1), first, second}};
  }
  return std::nullopt;
}

void merge(Names& units, std::span<const std::string> more) {
  if (std::ranges::all_of(more, &std::string::empty)) return;
  units.resize(std::max(units.size(), more.size()), "none");
  for (std::size_t i = 0; i < more.size(); ++i) {
    if (units[i] == "none" && !more[i].empty()) units[i] = more[i];
  }
}

}  // namespace

std::string known_unit(std::string_view text) {
  std::string plain(trim(text, "()[] "));
  std::erase_if(plain, [](char c) { return c == '^' || c == ' '; });
  if (const std::string_view unit = spelled(plain_units, plain); !unit.empty())
    return std::string(unit);
  for (const auto& [prefix, written] : prefixes) {
    if (!plain.starts_with(written)) continue;
    const std::string_view unit = spelled(prefixed_units, plain.substr(written.size()));
    if (unit.empty()) continue;
    const std::string whole = std::string(prefix).append(unit);
    return whole == "mbar" ? "hPa" : whole;
  }
  return {};
}

std::string unit_in(std::string_view heading) {
  return known_unit(heading.substr(std::min(heading.find_last_of("(["), heading.size())));
}

std::optional<UnitConflict> find_conflict(const SignalSpec& a, const SignalSpec& b) {
  auto found = first_conflict(a.columns, a.units, b.units);
  if (found || !a.forecast || !b.forecast || a.forecast->columns != b.forecast->columns)
    return found;
  return first_conflict(a.forecast->columns, a.forecast->units, b.forecast->units);
}

SignalSpec as_stated(const InputSpec& input, const Names& columns, const Names& units) {
  const std::size_t channels = std::min<std::size_t>(signal_channels(input), units.size());
  SignalSpec stated{.columns = columns};
  merge(stated.units, std::span(units).first(channels));
  if (!input.signal.forecast) return stated;
  stated.forecast = Forecast{.columns = input.signal.forecast->columns};
  merge(stated.forecast->units, std::span(units).subspan(channels));
  return stated;
}

void add_units(SignalSpec& signal, const SignalSpec& more) {
  merge(signal.units, more.units);
  if (signal.forecast && more.forecast && signal.forecast->columns == more.forecast->columns)
    merge(signal.forecast->units, more.forecast->units);
}

void fill_units(SignalSpec& signal, const SignalSpec& from) {
  SignalSpec lacking = from;
  if (!signal.units.empty()) lacking.units.clear();
  if (signal.forecast && !signal.forecast->units.empty()) lacking.forecast.reset();
  add_units(signal, lacking);
}

}  // namespace snn
