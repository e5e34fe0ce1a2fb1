// The columns of a sample list that say where in its recording a sample starts and ends.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "datasets/listing/table.hpp"
#include "datasets/pipeline/cut.hpp"

namespace snn {

class ClipColumns {
 public:
  /// Whether the heading is that of a start or an end.
  bool claim(std::string_view heading, std::size_t column);

  /// Empty if the row has neither. `unit` is for headings that name none.
  [[nodiscard]] std::optional<Clip> read(const Row& row, TimeUnit unit,
                                         std::string_view origin) const;

 private:
  struct End {
    std::string heading;
    std::size_t column;
    TimeUnit unit;
  };

  std::array<std::optional<End>, 2> ends_;
};

}  // namespace snn
