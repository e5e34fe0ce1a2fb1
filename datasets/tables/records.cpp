#include "datasets/tables/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <iterator>
#include <limits>
#include <numeric>
#include <utility>

#include "datasets/files/limits.hpp"

namespace snn {
namespace {

struct Half {
  std::uint16_t raw;

  explicit operator double() const {
    const std::uint32_t magnitude = raw & 0x7fffU;
    if (magnitude >= 0x7c00) return std::numeric_limits<double>::quiet_NaN();
    const double value = magnitude < 0x400
                             ? magnitude * 0x1p-24
                             : std::bit_cast<float>((magnitude << 13U) + ((127U - 15U) << 23U));
    return raw == magnitude ? value : -value;
  }
};

/// Converts with the one of the types that has the right size.
template <class... Types>
void convert(const NumberType& type, const char* first, std::size_t stride,
             std::span<double> numbers) {
  const auto convert_as = [&]<class T>(T) {
    if (sizeof(T) != type.bytes) return;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const char* at = first + i * stride;
      numbers[i] = static_cast<double>(type.big_endian ? big_endian<T>(at) : little_endian<T>(at));
    }
  };
  (convert_as(Types{}), ...);
}

class RecordTable : public NumberTable {
 public:
  RecordTable(std::string name, std::vector<Records> parts)
      : name_(std::move(name)), parts_(std::move(parts)) {
    for (const Records& part : parts_) {
      if (part.count != parts_[0].count) {
        part.bytes.fail(
            fmt::format("has {} values, but {} has {}\n  Give each event all its fields.",
                        part.count, parts_[0].bytes.name(), parts_[0].count));
      }
      limits::check(name_, part.record_bytes, 4096, "bytes for each event");
      for (const Field& field : part.fields) {
        headings.push_back(field.name);
        types_.push_back(field.type);
      }
    }
    width_ = headings.size();
    limits::check(name_, width_, limits::table_columns, "columns");
    if (std::ranges::all_of(headings, &std::string::empty)) headings.clear();
  }

  void read(std::vector<Column>& columns) override {
    first_ += rows_;
    rows_ = std::min<std::uint64_t>(parts_[0].count - first_, block_records);
    columns.resize(width_);
    auto column = columns.begin();
    for (Records& part : parts_) {
      const std::string_view block = part.bytes.require(rows_ * part.record_bytes, "its array");
      for (const Field& field : part.fields) {
        column->resize(rows_);
        if (rows_ > 0) field.type.read(block.data() + field.offset, part.record_bytes, *column);
        ++column;
      }
      if (rows_ == 0) part.bytes.peek(1);  // Reaching its end verifies an archive's checksum.
    }
  }

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] NumberType type(std::size_t column) const override { return types_[column]; }
  [[nodiscard]] std::string place(std::size_t row) const override {
    return fmt::format("{}: event {}", name_, first_ + row);
  }

 private:
  std::string name_;
  std::vector<Records> parts_;
  std::vector<NumberType> types_;
  std::size_t width_ = 0;
  std::uint64_t first_ = 0;
  std::size_t rows_ = 0;
};

constexpr std::uint64_t max_fields = 8;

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
  return shape[1] > max_fields ? 0 : 1;
}

}  // namespace

bool NumberType::readable() const {
  return kind != Kind::other && std::has_single_bit(bytes) && bytes <= 8 &&
         (kind != Kind::real || bytes > 1);
}

void NumberType::read(const char* first, std::size_t stride, std::span<double> numbers) const {
  if (!readable()) {
    std::ranges::fill(numbers, std::numeric_limits<double>::quiet_NaN());
  } else if (kind == Kind::real) {
    convert<Half, float, double>(*this, first, stride, numbers);
  } else if (kind == Kind::integer) {
    convert<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(*this, first, stride, numbers);
  } else {
    convert<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(*this, first, stride,
                                                                       numbers);
  }
}

std::unique_ptr<NumberTable> record_table(std::string name, std::vector<Records> parts) {
  return std::make_unique<RecordTable>(std::move(name), std::move(parts));
}

bool is_event_matrix(std::span<const std::uint64_t> shape) {
  if (shape.size() != 2) return false;
  const std::uint64_t fields = shape[axis_of_fields(shape)];
  return fields >= 2 && fields <= max_fields;
}

std::vector<Records> matrix_records(const NumberArray& matrix) {
  const std::size_t axis = axis_of_fields(matrix.shape);
  return split(matrix, axis, std::vector<std::string>(matrix.shape[axis]));
}

Layout layout_of_arrays(std::span<const NumberArray> arrays) {
  std::vector<std::string> names;
  for (const NumberArray& array : arrays) names.push_back(array.name);
  return layout_of(names);
}

std::vector<Records> field_records(std::span<const NumberArray> arrays) {
  const Layout layout = layout_of_arrays(arrays);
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
