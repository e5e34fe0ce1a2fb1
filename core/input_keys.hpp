// The keys of `input` that say how a recording is read and changed.
#pragma once

#include "snn/input_spec.hpp"

namespace snn {

/// Calls visit(key, value in a, value in b) for each key that applies to recordings alone.
template <class Input, class Visit>
void for_each_recording_key(Input& a, const InputSpec& b, const Visit& visit) {
  visit("time_unit", a.read.time_unit, b.read.time_unit);
  visit("columns", a.read.columns, b.read.columns);
  visit("sensor", a.read.sensor, b.read.sensor);
  visit("start", a.preprocess.start, b.preprocess.start);
  visit("hot_pixel_hz", a.preprocess.hot_pixel_hz, b.preprocess.hot_pixel_hz);
  visit("refractory_ms", a.preprocess.refractory_ms, b.preprocess.refractory_ms);
  visit("crop", a.preprocess.crop, b.preprocess.crop);
  visit("downsample", a.preprocess.downsample, b.preprocess.downsample);
  visit("swap_xy", a.preprocess.swap_xy, b.preprocess.swap_xy);
  visit("flip_x", a.preprocess.flip_x, b.preprocess.flip_x);
  visit("flip_y", a.preprocess.flip_y, b.preprocess.flip_y);
  visit("flip_polarity", a.preprocess.flip_polarity, b.preprocess.flip_polarity);
}

}  // namespace snn
