// Paths and geometry, which both dialects read alike.
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "core/spec.hpp"
#include "io/yaml/dialects.hpp"

namespace snn::yaml {
std::filesystem::path Folders::resolve(const Value& path) const {
  if (!path) return {};
  std::filesystem::path written = path.text("a path");
  if (config.empty() || written.is_absolute()) return written;
  const std::filesystem::path full = (config / written).lexically_normal();
  return full.has_filename() ? full : full.parent_path();
}

std::filesystem::path Folders::data_folder(const Value& path) const {
  if (!data.empty()) return data;
  return path ? resolve(path) : config;
}

int read_steps(const Value& duration, const Value& dt, double dt_ms) {
  const double duration_ms = duration.number(positive);
  const int steps = whole_steps(duration_ms, dt_ms);
  if (steps < 1 || steps > max_steps) {
    culprit(duration, dt)
        .fail(fmt::format("a sample of {} ms has {:g} steps of {} ms", duration_ms,
                          duration_ms / dt_ms, dt_ms),
              fmt::format("It must have from 1 to {}. Both times are in ms.", max_steps));
  }
  return steps;
}

Shape checked_shape(const Value& written, const Shape& shape) {
  if (static_cast<double>(shape.channels) * shape.height * shape.width > largest_count) {
    written.fail(fmt::format("the input has more than {} neurons", largest_count));
  }
  return shape;
}

Extent spread(int size, int neutral, const Shape& input) {
  return {input.height == 1 ? neutral : size, size};
}

Extent read_extent(const Value& value, int neutral, const Shape& input) {
  constexpr std::string_view expected = "a number or [height, width]";
  if (!value || value.is_map()) value.reject(expected);
  if (!value.is_list()) return spread(value.integer(neutral, max_extent), neutral, input);
  const std::vector<Value> sizes = value.items();
  if (sizes.size() != 2) value.reject(expected);
  return {sizes[0].integer(neutral, max_extent), sizes[1].integer(neutral, max_extent)};
}

void read_window(const Value& map, const Shape& input, LayerSpec& layer) {
  if (const Value stride = map["stride"]) layer.stride = read_extent(stride, 1, input);
  if (const Value padding = map["padding"]) layer.padding = read_extent(padding, 0, input);
  if (const Value dilation = map["dilation"]) layer.dilation = read_extent(dilation, 1, input);
  map["groups"].read(layer.groups, 1);
}

}  // namespace snn::yaml
