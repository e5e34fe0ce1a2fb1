// The columns of a sample list that say where in its recording a sample starts and ends.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "datasets/listing/table.hpp"
#include "datasets/pipeline/cut.hpp"
#include "datasets/tables/grouping.hpp"

namespace snn {

class ClipColumns {
 public:
  ClipColumns() = default;
  /// `unit` is for headings that name none.
  explicit ClipColumns(TimeUnit unit) : unit_(unit) {}

  /// Whether the heading is that of a start, an end or a duration.
  bool claim(std::string_view heading, std::size_t column);
  [[nodiscard]] bool any() const { return times_[start] || times_[end]; }

  /// Empty if the row has none of them.
  std::optional<Clip> read(const Row& row, const std::string& origin);
  /// Once all rows are read: throws InputError if their times may have thousands separators.
  void check_marks() const;

 private:
  enum Role : std::uint8_t { start, end, duration };
  struct Time {
    std::string heading;
    std::size_t column;
    TimeUnit unit;
  };

  std::optional<std::int64_t> read_time(Role role, const Row& row, const std::string& origin);

  TimeUnit unit_ = TimeUnit::automatic;
  std::array<std::optional<Time>, 3> times_;
  Grouping grouping_;
};

}  // namespace snn
