#include "datasets/tables/number_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "datasets/tables/guess.hpp"
#include "datasets/tables/headings.hpp"
#include "datasets/tables/polarity.hpp"
#include "datasets/tables/time_type.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr std::string_view columns_advice =
    "Set input.columns, or pass --columns, with their order, such as xypt; _ skips a column.";
constexpr std::array<std::string_view, 4> field_names{"the time", "x", "y", "the polarity"};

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
           "Rename them or, for a file, set input.columns or pass --columns with their order, such "
           "as "
           "xypt; _ skips a column.");
    }
    const std::vector<std::string> orders = possible_orders(columns_);
    if (orders.size() == 1) return orders[0];
    fail(0,
         orders.empty()
             ? fmt::format("the {} columns have no names, and fit no usual order", columns_.size())
             : fmt::format("the columns have no names, and may be {}", fmt::join(orders, " or ")),
         columns_advice);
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
