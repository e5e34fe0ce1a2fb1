#include "datasets/tables/arrays.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>

#include "datasets/tables/headings.hpp"

namespace snn {
namespace {

constexpr std::uint64_t most_fields = 8;

std::uint64_t items_of(const NumberArray& array) {
  return std::reduce(array.shape.begin(), array.shape.end(), std::uint64_t{1}, std::multiplies());
}

/// Of a matrix with a field for each name along `axis`.
std::vector<Records> split(const NumberArray& matrix, std::size_t axis,
                           const std::vector<std::string>& names) {
  const std::uint64_t count = matrix.shape[1 - axis];
  const std::size_t item_bytes = matrix.type.bytes;
  std::vector<Records> parts;
  if ((axis == 0) == matrix.column_major) {
    parts.push_back({matrix.open(), count, names.size() * item_bytes, {}});
    for (std::size_t i = 0; i < names.size(); ++i)
      parts[0].fields.push_back({names[i], i * item_bytes, matrix.type});
    return parts;
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    parts.push_back({matrix.open(), count, item_bytes, {{names[i], 0, matrix.type}}});
    parts.back().bytes.skip(i * count * item_bytes);
  }
  return parts;
}

std::size_t axis_of_fields(std::span<const std::uint64_t> shape) {
  return shape[1] > most_fields ? 0 : 1;
}

}  // namespace

bool is_event_matrix(std::span<const std::uint64_t> shape) {
  if (shape.size() != 2) return false;
  const std::uint64_t fields = shape[axis_of_fields(shape)];
  return fields >= 2 && fields <= most_fields;
}

std::vector<Records> matrix_records(const NumberArray& matrix) {
  const std::size_t axis = axis_of_fields(matrix.shape);
  return split(matrix, axis, std::vector<std::string>(matrix.shape[axis]));
}

std::vector<Records> field_records(std::span<const NumberArray> arrays) {
  std::vector<std::string> names;
  for (const NumberArray& array : arrays) names.push_back(array.name);
  const Layout layout = layout_of(names);
  const std::uint64_t count = items_of(arrays[*layout.columns[Layout::t]]);
  const auto matches = [&](std::size_t i) { return items_of(arrays[i]) == count; };
  std::vector<Records> parts;
  for (const std::size_t i : layout.candidates(arrays.size(), matches)) {
    const NumberArray& array = arrays[i];
    if (names_pairs(array.name) && array.shape.size() == 2 &&
        std::ranges::count(array.shape, 2) > 0) {
      std::ranges::move(split(array, array.shape[1] == 2 ? 1 : 0, {"x", "y"}),
                        std::back_inserter(parts));
    } else {
      parts.push_back(
          {array.open(), items_of(array), array.type.bytes, {{array.name, 0, array.type}}});
    }
  }
  return parts;
}

}  // namespace snn
