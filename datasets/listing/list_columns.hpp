// Which column of a sample list holds what.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "datasets/listing/clip_columns.hpp"
#include "datasets/listing/value_columns.hpp"

namespace snn {

struct Columns {
  std::size_t sample = 0;
  std::vector<std::size_t> answers;  ///< Each holds a label or a target file.
  ValueColumns values;
  ClipColumns clip;
  std::optional<std::size_t> split;
  std::optional<std::size_t> group;
  std::string unused_time;  ///< A heading with a unit of time that is none of the clip's.
  std::size_t width = 0;    ///< Of the header, if there is one.
};

/// Empty unless the row is a header. `clip_unit` is for times whose headings name none.
std::optional<Columns> as_header(const Row& row, TimeUnit clip_unit = TimeUnit::automatic);

/// Without a header, the first cell that is not empty is the sample and the rest are answers.
Columns by_position(const Row& row);

}  // namespace snn
