// `input:` of Ranvier's dialect.
#include <array>
#include <string>

#include "core/input_names.hpp"
#include "io/yaml/dialects.hpp"
#include "io/yaml/names.hpp"

namespace snn::yaml {

Shape read_shape(const Value& value) {
  constexpr std::string_view expected = "a size, [channels, width] or [channels, height, width]";
  if (!value.is_list()) {
    if (lower_case(value.text(expected)).find('x') != std::string::npos) value.reject(expected);
    return {value.integer(1), 1, 1};
  }
  const std::vector<Value> sizes = value.items();
  if (sizes.empty() || sizes.size() > 3) value.reject(expected);
  return checked_shape(value, {.channels = sizes[0].integer(1),
                               .height = sizes.size() == 3 ? sizes[1].integer(1) : 1,
                               .width = sizes.size() > 1 ? sizes.back().integer(1) : 1});
}

namespace {

Region read_region(const Value& map, const Shape& shape) {
  if (!map.is_map()) map.reject("{x, y, width, height}");
  map.allow({"x", "y", "width", "height"});
  Region region{.width = map["width"].integer(1)};
  map["x"].read(region.x, 0);
  map["y"].read(region.y, 0);
  if (map["height"] || shape.height > 1) region.height = map["height"].integer(1);
  return region;
}

Preprocessing read_preprocessing(const Value& map, const Shape& shape) {
  Preprocessing spec;
  map["start"].read(spec.start, start_names);
  map["hot_pixel_hz"].read(spec.hot_pixel_hz, not_negative);
  map["refractory_ms"].read(spec.refractory_ms, not_negative);
  if (const Value crop = map["crop"]) spec.crop = read_region(crop, shape);
  if (const Value factor = map["downsample"]) spec.downsample = read_extent(factor, 1, shape);
  map["swap_xy"].read(spec.swap_xy);
  map["flip_x"].read(spec.flip_x);
  map["flip_y"].read(spec.flip_y);
  map["flip_polarity"].read(spec.flip_polarity);
  return spec;
}

void read_event_keys(const Value& map, InputSpec& input) {
  if (const Value bins = map["bins"]) input.sum_events = bins.choice(bins_names) == 1;
  map["merge_polarity"].read(input.merge_polarity);
  map["time_unit"].read(input.read.time_unit, time_unit_names);
  map["sensor"].read(input.read.sensor, sensor_names);
  if (const Value columns = map["columns"]) {
    for (const Value& part : columns.is_list() ? columns.items() : std::vector{columns}) {
      input.read.columns += part.text("letters such as xypt");
    }
  }
  input.preprocess = read_preprocessing(map, input.shape);
}

}  // namespace

InputSpec read_input(const Value& map) {
  constexpr std::array<Synonym, 4> synonyms{
      {{"Ts", "dt_ms"}, {"tSample", "duration_ms"}, {"dim", "shape"}, {"size", "shape"}}};
  map.allow({"shape", "dt_ms", "steps", "duration_ms", "binning", "bins", "merge_polarity",
             "time_unit", "columns", "sensor", "start", "hot_pixel_hz", "refractory_ms", "crop",
             "downsample", "swap_xy", "flip_x", "flip_y", "flip_polarity"},
            synonyms);
  InputSpec input{.shape = read_shape(map["shape"])};
  map["dt_ms"].read(input.dt_ms, step_length);
  if (const Value binning = map["binning"];
      binning && lower_case(binning.text("floor or round")) == "sum") {
    binning.reject("floor or round", "To count the events of a step, write \"bins: sum\".");
  }
  map["binning"].read(input.binning, binning_names);
  read_event_keys(map, input);

  // A --set of either length replaces the other one in the file.
  const Value steps = map["steps"];
  const Value duration = map["duration_ms"];
  if (!steps && !duration)
    steps.fail("missing; give the length of a sample as steps or duration_ms");
  if (steps && duration && steps.from_override() == duration.from_override()) {
    duration.fail("steps is given too", "Keep one of steps and duration_ms.");
  }
  const bool by_duration = duration && (!steps || duration.from_override());
  input.steps =
      by_duration ? read_steps(duration, map["dt_ms"], input.dt_ms) : steps.integer(1, max_steps);
  return input;
}

}  // namespace snn::yaml
