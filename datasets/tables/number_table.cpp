#include "datasets/tables/number_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "datasets/tables/headings.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr std::string_view columns_advice =
    "Set input.columns, or pass --columns, with their order, such as xypt; _ skips a column.";
constexpr std::string_view series_advice =
    "\n  The table was read as events. A sensor's readings need a config with input.kind: series.";
constexpr std::array<std::string_view, 4> field_names{"the time", "x", "y", "the polarity"};

/// Whether it is what an unsigned integer of 8, 16, 32 or 64 bits makes of -1.
constexpr bool is_unsigned_minus_one(double value) {
  return value == 0xff || value == 0xffff || value == 0xffffffff || value == 0x1p64;
}

/// Tells an unsigned -1 for OFF from the channels 255 and 65535, by the values beside it.
class PolarityColumn {
 public:
  /// Replaces each unsigned -1 in a block by 0. Returns the row of a value that leaves it unclear.
  std::optional<std::size_t> restore(std::vector<double>& values) {
    std::optional<std::size_t> first_highest;
    for (std::size_t row = 0; row < values.size(); ++row) {
      has_zero_ |= values[row] == 0;
      has_one_ |= values[row] == 1;
      if (!(values[row] > 1)) continue;
      if (is_unsigned_minus_one(values[row])) {
        if (!first_highest) first_highest = row;
      } else if (replaced_) {
        return row;
      } else {
        has_channel_ = true;
      }
    }
    if (!first_highest || has_channel_) return std::nullopt;
    // Beside 0 alone it may as well mean ON, as white does in an image.
    if (has_zero_ && !replaced_) return has_one_ ? std::nullopt : first_highest;
    std::ranges::replace_if(values, is_unsigned_minus_one, 0);
    replaced_ = true;
    return std::nullopt;
  }

 private:
  bool has_zero_ = false;
  bool has_one_ = false;
  bool has_channel_ = false;
  bool replaced_ = false;
};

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

/// The usual orders of columns that the values fit, as letters such as "xypt".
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

/// Automatic if the unit is ambiguous: nothing here guesses between two readings.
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

constexpr int float16_fraction_bits = 10;
constexpr int float32_fraction_bits = 23;

double step_at(double value, int fraction_bits) {
  return value == 0 ? 0 : std::ldexp(1.0, std::ilogb(value) - fraction_bits);
}

bool fits_float32(double value) { return static_cast<float>(value) == value; }

struct Rounding {
  std::size_t row;
  std::string_view type;  ///< Such as "float32".
  double step_us;         ///< From this time to the next that the type has.
};

/// What the type of a column can hold of its times.
struct TimeType {
  NumberType stored;
  double unit_us;

  /// After how long the clock wraps. Wider types may hold the values of a camera's 32 bits.
  [[nodiscard]] double period_us() const {
    const bool whole =
        stored.kind == NumberType::Kind::integer || stored.kind == NumberType::Kind::natural;
    if (!whole || (stored.bytes != 2 && stored.bytes != 4)) return period_of_32_bits;
    return std::ldexp(unit_us, static_cast<int>(8 * stored.bytes));
  }

  /// A time that is rounded to more than a millisecond. The first times also show if they were so
  /// before they were widened.
  [[nodiscard]] std::optional<Rounding> rounding(std::span<const double> times, bool first) const {
    const bool narrow = stored.kind == NumberType::Kind::real && stored.bytes < 8;
    const bool widened =
        !narrow && first && times.size() >= 16 && std::ranges::all_of(times, fits_float32);
    if (!narrow && !widened) return std::nullopt;
    const auto largest = std::ranges::max_element(times, {}, [](double t) { return std::abs(t); });
    const bool half = narrow && stored.bytes == 2;
    const double step_us =
        unit_us * step_at(*largest, half ? float16_fraction_bits : float32_fraction_bits);
    // Round numbers fit float32 too, but not a clock's times in steps of seconds.
    if (step_us <= (narrow ? 1e3 : 1e6)) return std::nullopt;
    return Rounding{static_cast<std::size_t>(largest - times.begin()),
                    half     ? "float16"
                    : narrow ? "float32"
                             : "a copy of a float32",
                    step_us};
  }

  /// float32 makes whole numbers of Unix seconds, so that they pass for microseconds.
  [[nodiscard]] bool may_be_unix_seconds(std::span<const double> times) const {
    if (stored.kind != NumberType::Kind::real || stored.bytes != 4) return false;
    const auto [first, last] = std::ranges::minmax(times);
    const double steps = (last - first) / step_at(last, float32_fraction_bits);
    // From 2008 to 2039, with many events at each time.
    return first > 1.2e9 && last < 2.2e9 && 4 * steps < static_cast<double>(times.size());
  }
};

class TableDecoder : public Decoder {
 public:
  TableDecoder(std::unique_ptr<NumberTable> table, ReadOptions options)
      : table_(std::move(table)), options_(std::move(options)) {}

 private:
  const Event* decode() override {
    table_->read(columns_);
    const std::size_t rows = columns_.empty() ? 0 : columns_[0].size();
    if (rows == 0) return nullptr;
    if (!layout_.complete()) choose_layout();
    const std::span events(room(rows), rows);
    read_times(events);
    check_time_type();
    restore_polarity();
    read_field(Layout::x, &Event::x, events);
    read_field(Layout::y, &Event::y, events);
    read_field(Layout::p, &Event::p, events);
    return events.data() + rows;
  }

  [[noreturn]] void fail(std::size_t row, std::string_view problem, std::string_view advice) const {
    throw InputError(fmt::format("{}: {}\n  {}", table_->place(row), problem, advice));
  }

  void choose_layout() {
    const std::vector<std::string>& headings = table_->headings;
    layout_ = layout_of(headings);
    // Two unknown names beside t and x are more likely y and p than something to leave out.
    const auto named = std::ranges::count_if(layout_.columns, [](auto c) { return c.has_value(); });
    const bool doubtful =
        named < 4 && named < std::ssize(headings) - std::ranges::count(headings, "");
    if (!layout_.complete() || doubtful) {
      layout_ = layout_of_letters(options_.columns.empty() ? evident_order() : options_.columns);
      const std::size_t time = *layout_.columns[Layout::t];
      if (time < headings.size()) layout_.unit = Heading(headings[time]).unit;
    }
    if (*std::ranges::max(layout_.columns) >= columns_.size()) {
      fail(0, fmt::format("has only {} columns", columns_.size()), columns_advice);
    }
    if (layout_.unit == TimeUnit::automatic) layout_.unit = options_.time_unit;
    const bool other_unit =
        options_.time_unit != TimeUnit::automatic && options_.time_unit != layout_.unit;
    if (other_unit || (!options_.columns.empty() &&
                       layout_of_letters(options_.columns).columns != layout_.columns)) {
      info.warnings.push_back(fmt::format("{}: its headings count, and not the {} given",
                                          table_->place(0), other_unit ? "time unit" : "columns"));
    }
    table_->check_times(*layout_.columns[Layout::t], layout_.unit);
  }

  [[nodiscard]] std::string evident_order() const {
    if (!table_->headings.empty()) {
      fail(0,
           fmt::format("the columns \"{}\" are not t, x, y and p",
                       fmt::join(table_->headings, "\", \"")),
           fmt::format("Rename them or, for a file, set input.columns or pass --columns with their "
                       "order, such as xypt; _ skips a column.{}",
                       series_advice));
    }
    const std::vector<std::string> orders = possible_orders(columns_);
    if (orders.size() == 1) return orders[0];
    fail(0,
         orders.empty()
             ? fmt::format("the {} columns have no names, and fit no usual order", columns_.size())
             : fmt::format("the columns have no names, and may be {}", fmt::join(orders, " or ")),
         fmt::format("{}{}", columns_advice, orders.empty() ? series_advice : ""));
  }

  [[noreturn]] void reject(Layout::Field field, std::size_t row, std::string_view advice) const {
    const std::size_t column = *layout_.columns[field];
    const double value = columns_[column][row];
    fail(row,
         fmt::format("{} in column {} is {}", field_names[field], column + 1,
                     std::isnan(value) ? table_->found(row, column) : fmt::format("{}", value)),
         advice);
  }

  void read_times(std::span<Event> events) {
    const Column& times = columns_[*layout_.columns[Layout::t]];
    for (std::size_t i = 0; i < events.size(); ++i) {
      if (!std::isfinite(times[i]))
        reject(Layout::t, i, "Give a number, with no unit in the cell.");
    }
    if (layout_.unit == TimeUnit::automatic) {
      layout_.unit = evident_unit(times);
      only_whole_ = layout_.unit != TimeUnit::s;
      info.unit_assumed = layout_.unit == TimeUnit::us;
      if (layout_.unit == TimeUnit::s) info.format += ", times in s";
      if (layout_.unit == TimeUnit::ns) info.format += ", times in ns";
    }
    const double factor = microseconds_in(layout_.unit);
    for (std::size_t i = 0; i < events.size(); ++i) {
      const double t_us = times[i] * factor;
      if (std::abs(t_us) > 0x1p53) reject(Layout::t, i, "That is over 285 years; check the unit.");
      events[i].t_us = static_cast<std::int64_t>(t_us);
      const double rest = t_us - static_cast<double>(events[i].t_us);
      events[i].t_us += static_cast<std::int64_t>(2 * rest);
      if (only_whole_ && rest != 0 && times[i] != std::floor(times[i])) {
        reject(Layout::t, i,
               "Its unit is ambiguous. Set input.time_unit, or pass --time-unit: s, ms, us or ns.");
      }
    }
  }

  /// Refuses a type that has rounded the times, and starts to unwrap one that they may overflow.
  void check_time_type() {
    const std::size_t column = *layout_.columns[Layout::t];
    const TimeType type{table_->type(column), microseconds_in(layout_.unit)};
    const Column& times = columns_[column];
    if (const std::optional<Rounding> lost = type.rounding(times, !timeline_)) {
      fail(lost->row,
           fmt::format("the time {} is stored as {}, which rounds it to steps of {:g} ms",
                       times[lost->row], lost->type, lost->step_us / 1e3),
           "Save the original times as int64 or float64, or count them from the first event.");
    }
    if (timeline_) return;
    if (only_whole_ && type.may_be_unix_seconds(times)) {
      fail(0,
           fmt::format(
               "the time {} is stored as float32, and seems to be Unix time in steps of 128 s",
               times[0]),
           "Save the original times as int64 or float64. If they are microseconds, set "
           "input.time_unit, or pass --time-unit us.");
    }
    timeline_.emplace(table_->name(), StoredClock{type.period_us(), false, table_->offset_us});
  }

  void restore_polarity() {
    const std::optional<std::size_t> column = layout_.columns[Layout::p];
    if (!column) return;
    if (!polarity_) {
      if (*column < table_->headings.size() && names_channels(table_->headings[*column])) return;
      polarity_.emplace();
    }
    if (const std::optional<std::size_t> row = polarity_->restore(columns_[*column])) {
      reject(
          Layout::p, *row,
          "It is unclear whether the highest value is OFF, ON or a channel. Give 0 for OFF and 1 "
          "for ON, or call the column channel.");
    }
  }

  void read_field(Layout::Field field, std::uint16_t Event::* member, std::span<Event> events) {
    if (!layout_.columns[field]) {
      for (Event& event : events) event.*member = 0;
      return;
    }
    const Column& values = columns_[*layout_.columns[field]];
    const double lowest = field == Layout::p ? -1 : 0;
    for (std::size_t i = 0; i < events.size(); ++i) {
      const int whole =
          values[i] >= lowest && values[i] <= 65535 ? static_cast<int>(values[i]) : -2;
      if (whole == -2 || whole != values[i]) {
        reject(field, i,
               field == Layout::p
                   ? "Give 0 or -1 for OFF and 1 for ON, or a channel up to 65535."
                   : "Give a whole number from 0 to 65535, with no thousands separator.");
      }
      events[i].*member = static_cast<std::uint16_t>(std::max(whole, 0));
    }
  }

  std::unique_ptr<NumberTable> table_;
  ReadOptions options_;
  std::vector<Column> columns_;
  Layout layout_;
  std::optional<PolarityColumn> polarity_;
  bool only_whole_ = false;  ///< Whether the unit was chosen because the times are whole numbers.
};

}  // namespace

DecoderPtr decode_table(std::unique_ptr<NumberTable> table, FileInfo info,
                        const ReadOptions& options) {
  auto decoder = std::make_unique<TableDecoder>(std::move(table), options);
  decoder->info = std::move(info);
  return decoder;
}

}  // namespace snn
