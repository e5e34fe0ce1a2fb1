#include "datasets/tables/guess.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "datasets/tables/polarity.hpp"

namespace snn {
namespace {

bool is_whole(double value) { return value == std::floor(value); }

bool fits(char letter, const Column& column) {
  const double lowest = letter == 'p' ? -1 : 0;
  const double highest = letter == 'p' ? 1 : 65535;
  const auto is_sign = [](double value) { return value == 1 || is_unsigned_minus_one(value); };
  if (letter == 'p' && std::ranges::all_of(column, is_sign)) return true;
  // What is not a number is reported later, with its line.
  return letter == 't' || std::ranges::all_of(column, [&](double value) {
           return std::isnan(value) || (is_whole(value) && value >= lowest && value <= highest);
         });
}

/// A camera's clock may step back a little now and then.
bool rises(const Column& column) {
  std::size_t falls = 0;
  for (std::size_t i = 1; i < column.size(); ++i) falls += column[i] < column[i - 1] ? 1 : 0;
  return 100 * falls < column.size() && (column.size() == 1 || column.back() > column.front());
}

}  // namespace

std::vector<std::string> possible_orders(const std::vector<Column>& columns) {
  constexpr std::array<std::string_view, 12> usual{"txyp", "xypt", "xytp", "tpxy", "ptxy", "pxyt",
                                                   "txp",  "xpt",  "txy",  "xyt",  "tx",   "xt"};
  std::vector<std::size_t> filled;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!std::ranges::all_of(columns[i], [](double v) { return std::isnan(v); }))
      filled.push_back(i);
  }
  // Among fewer than four, a column of words may well be the polarity.
  if (filled.size() < 4 && !filled.empty() && filled.front() + filled.size() < columns.size())
    return {};
  std::vector<std::string> fitting;
  std::vector<std::string> rising;
  for (const std::string_view order : usual) {
    if (order.size() != filled.size()) continue;
    std::string letters(filled.back() + 1, '_');
    bool all_fit = true;
    for (std::size_t i = 0; i < order.size(); ++i) {
      letters[filled[i]] = order[i];
      all_fit = all_fit && fits(order[i], columns[filled[i]]);
    }
    if (!all_fit) continue;
    fitting.push_back(letters);
    if (rises(columns[letters.find('t')])) rising.push_back(letters);
  }
  return rising.empty() ? fitting : rising;
}

TimeUnit evident_unit(const Column& times) {
  const auto [first, last] = std::ranges::minmax(times);
  if (std::ranges::all_of(times, is_whole)) {
    return first > 1e17 ? TimeUnit::ns : TimeUnit::us;  // Only Unix time in ns is so large.
  }
  // Seconds, if as milliseconds they would be finer than a camera's clock. Simulated milliseconds
  // are that fine too, but as seconds would be too slow for a sensor.
  const bool unix_time = first > 1e9 && last < 4e9;
  const bool fine = std::ranges::any_of(times, [&](double t) {
    const double rounding = unix_time ? 5e-7 : 2e-7 * std::abs(t) + 2e-9;
    return std::abs(std::remainder(t, 1e-3)) > rounding;
  });
  const bool lively =
      last < 1 || unix_time || 1000 * (last - first) < static_cast<double>(times.size());
  return fine && lively ? TimeUnit::s : TimeUnit::automatic;
}

}  // namespace snn
