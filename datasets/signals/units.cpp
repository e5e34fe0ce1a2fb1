#include "datasets/signals/units.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"

namespace snn {
namespace {

/// Each with its spellings, in lower case and without spaces or carets.
constexpr std::pair<std::string_view, std::string_view> base_units[]{
    {"g", " g "},
    {"m/s2", " m/s2 m/s² m/s/s ms-2 "},
    {"m/s", " m/s "},
    {"m/h", " m/h "},
    {"m", " m "},
    {"deg", " deg ° degrees "},
    {"rad", " rad "},
    {"deg/s", " deg/s deg/sec °/s dps "},
    {"rad/s", " rad/s rad/sec "},
    {"degC", " degc °c celsius "},
    {"degF", " degf °f fahrenheit "},
    {"V", " v volt volts "},
    {"A", " a amp amps "},
    {"W", " w watt watts "},
    {"Wh", " wh "},
    {"Pa", " pa "},
    {"bar", " bar "},
    {"psi", " psi "},
    {"T", " t tesla "},
    {"Hz", " hz "},
    {"N", " n "}};

/// Their case counts. The micro sign and the Greek letter look alike.
constexpr std::pair<std::string_view, std::string_view> prefixes[]{
    {"", ""},   {"G", "G"}, {"M", "M"}, {"k", "k"},      {"k", "K"},      {"h", "h"},
    {"c", "c"}, {"m", "m"}, {"u", "u"}, {"u", "\u00b5"}, {"u", "\u03bc"}, {"n", "n"}};

}  // namespace

std::string known_unit(std::string_view text) {
  std::string plain(trim(text, "()[] "));
  std::erase_if(plain, [](char c) { return c == '^' || c == ' '; });
  for (const auto& [prefix, written] : prefixes) {
    if (!plain.starts_with(written)) continue;
    const std::string rest = ' ' + lower_case(plain.substr(written.size())) + ' ';
    for (const auto& [unit, spellings] : base_units) {
      if (spellings.find(rest) == std::string_view::npos) continue;
      const std::string whole = std::string(prefix).append(unit);
      return whole == "mbar" ? "hPa" : whole;
    }
  }
  return {};
}

std::optional<std::size_t> other_unit(const std::vector<std::string>& a,
                                      const std::vector<std::string>& b) {
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const std::string first = known_unit(a[i]);
    const std::string second = known_unit(b[i]);
    if (!first.empty() && !second.empty() && first != second) return i;
  }
  return std::nullopt;
}

void add_units(std::vector<std::string>& units, const std::vector<std::string>& more) {
  units.resize(std::max(units.size(), more.size()), "none");
  for (std::size_t i = 0; i < more.size(); ++i) {
    if (units[i] == "none" && !more[i].empty()) units[i] = more[i];
  }
}

}  // namespace snn
