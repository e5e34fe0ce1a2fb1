// `data:` of Ranvier's dialect.
#include "core/input_names.hpp"
#include "core/setting_names.hpp"
#include "io/yaml/entries.hpp"

namespace snn::yaml {
namespace {

std::string as_list(const std::vector<double>& values) {
  std::string text;
  for (const double value : values) text += (text.empty() ? "[" : ", ") + Entries::number(value);
  return text + "]";
}

void add_split(Entries& data, std::string_view key, const SplitSpec& split) {
  Entries samples;
  for (const SampleSpec& sample : split.samples) {
    Entries map;
    map.add("input", in_quotes(sample.input.string()));
    if (sample.label >= 0) map.add("label", sample.label);
    if (!sample.target.empty()) map.add("target", in_quotes(sample.target.string()));
    if (!sample.values.empty()) map.add("values", as_list(sample.values));
    samples.add_item(map);
  }
  if (split.source.empty()) {
    data.nest(key, samples);
  } else if (split.samples.empty()) {
    data.add(key, in_quotes(split.source.string()));
  } else {
    Entries both;
    both.add("source", in_quotes(split.source.string()));
    both.nest("samples", samples);
    data.nest(key, both);
  }
}

Entries write_generator(const GeneratorSpec& spec) {
  const GeneratorSpec usual;
  const bool timing = spec.type == Generator::timing;
  Entries map;
  map.add("type", name_in(generator_names, spec.type));
  map.add("train_samples", spec.train_samples);
  map.add("test_samples", spec.test_samples);
  map.add_if(spec.type == Generator::random, "density", spec.density, usual.density);
  map.add_if(timing, "span_ms", spec.span_ms, usual.span_ms);
  map.add_if(timing, "repeats", spec.repeats, usual.repeats);
  map.add_if(timing, "jitter_ms", spec.jitter_ms, usual.jitter_ms);
  map.add_if(timing, "noise_spikes", spec.noise_spikes, usual.noise_spikes);
  map.add("seed", spec.seed);
  return map;
}

Entries write_images(const ImageSpec& spec) {
  const ImageSpec usual;
  const bool camera = spec.encoding == ImageEncoding::camera;
  const bool rate = spec.encoding == ImageEncoding::rate;
  Entries map;
  map.add("encoding", name_in(encoding_names, spec.encoding));
  map.add_if(camera, "threshold", spec.threshold, usual.threshold);
  map.add_if(camera, "amplitude_px", spec.amplitude_px, usual.amplitude_px);
  map.add_if(rate, "max_rate", spec.max_rate, usual.max_rate);
  map.add_if(rate, "seed", spec.seed, usual.seed);
  if (spec.limit != 0) map.add("limit", spec.limit);
  return map;
}

}  // namespace

Entries write_data(const DataSpec& data) {
  Entries map;
  if (!data.name.empty()) map.add("name", in_quotes(data.name));
  if (!data.path.empty()) map.add("path", absolute_path(data.path));
  add_split(map, "train", data.train);
  add_split(map, "validation", data.validation);
  add_split(map, "test", data.test);
  if (data.validation_fraction != 0) map.add("validation_fraction", data.validation_fraction);
  map.add_if(false, "test_fraction", data.test_fraction, 0.0);
  map.add_choice("clip_unit", time_unit_names, data.clip_unit);
  map.add_if(data.slice_stride_ms > 0, "slice", data.slice, false);
  map.add_if(false, "slice_stride_ms", data.slice_stride_ms, 0.0);
  map.add_if(false, "cache", data.cache, true);
  if (data.generate) map.nest("generate", write_generator(*data.generate));
  if (data.images) map.nest("images", write_images(*data.images));
  return map;
}

}  // namespace snn::yaml
