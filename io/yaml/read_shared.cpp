// Paths, geometry and `training:`, which both dialects read alike.
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "core/spec.hpp"
#include "io/yaml/dialects.hpp"

namespace snn::yaml {
namespace {

/// The type `amsgrad` is short for `adam` with `amsgrad: true`.
void read_optimizer(const Value& map, OptimizerSpec& optimizer) {
  Fields table = fields(optimizer);
  auto& type = std::get<WordChoice>(table.front().member);
  type.words.emplace_back("amsgrad");
  read_fields(map, table);
  if (type.words.at(*type.index) != "amsgrad") return;
  if (map["amsgrad"] && !optimizer.amsgrad) {
    culprit(map["amsgrad"], map["type"])
        .fail(R"("type: amsgrad" contradicts "amsgrad: false")",
              "Use the type adam, and let the key amsgrad decide.");
  }
  optimizer.type = OptimizerType::adam;
  optimizer.amsgrad = true;
}

/// Without a `type`, the first key that belongs to one implies it.
void imply_type(const Value& map, ScheduleSpec& schedule) {
  if (map["type"]) return;
  for (const ConfigField& field : fields(schedule)) {
    if (field.users.empty() || !map[field.key]) continue;
    schedule.type = static_cast<ScheduleType>(field.users.front());
    return;
  }
}

}  // namespace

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

void check_validation(const Value& split, const Value& fraction, const DataSpec& data) {
  if (!split || data.validation_fraction == 0) return;
  culprit(fraction, split)
      .fail(R"("validation" and "validation_fraction" are both given)", "Keep one of the two.");
}

void read_training(const Value& map, Fields table, TrainingSpec& training) {
  take_field(table, "optimizer");
  read_fields(map, table);
  read_optimizer(map["optimizer"], training.optimizer);
  imply_type(map["schedule"], training.schedule);
}

}  // namespace snn::yaml
