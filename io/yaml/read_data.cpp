// `data:` of Ranvier's dialect.
#include <fmt/format.h>

#include <array>
#include <utility>

#include "core/input_names.hpp"
#include "core/setting_names.hpp"
#include "io/yaml/dialects.hpp"

namespace snn::yaml {
namespace {

std::vector<double> read_values(const Value& value) {
  if (!value.is_list()) return {value.number(any_number)};
  std::vector<double> values;
  for (const Value& item : value.items()) values.push_back(item.number(any_number));
  if (values.empty()) value.fail("the list is empty", "Give a number for each output.");
  return values;
}

std::vector<SampleSpec> read_samples(const Value& list) {
  constexpr std::array<Synonym, 4> synonyms{
      {{"file", "input"}, {"path", "input"}, {"class", "label"}, {"value", "values"}}};
  std::vector<SampleSpec> samples;
  for (const Value& map : list.items()) {
    map.allow({"input", "label", "target", "values"}, synonyms);
    SampleSpec sample{.input = map["input"].text("a file")};
    map["label"].read(sample.label, 0);
    if (const Value target = map["target"]) sample.target = target.text("a file");
    if (const Value values = map["values"]) sample.values = read_values(values);
    samples.push_back(std::move(sample));
  }
  return samples;
}

SplitSpec read_split(const Value& value) {
  constexpr std::string_view expected = "a list file or a folder";
  if (!value) return {};
  if (value.is_list()) return {.samples = read_samples(value)};
  if (!value.is_map()) return {.source = value.text(expected)};
  value.allow({"source", "samples"});
  SplitSpec split;
  if (const Value source = value["source"]) split.source = source.text(expected);
  if (const Value samples = value["samples"]) split.samples = read_samples(samples);
  return split;
}

GeneratorSpec read_generator(const Value& map) {
  map.allow({"type", "train_samples", "test_samples", "density", "seed", "span_ms", "repeats",
             "jitter_ms", "noise_spikes"});
  GeneratorSpec generator;
  map["type"].read(generator.type, generator_names);
  map["train_samples"].read(generator.train_samples, 1);
  map["test_samples"].read(generator.test_samples, 0);
  map["density"].read(generator.density, {0, 1, "a number from 0 to 1"});
  map["seed"].read(generator.seed);
  map["span_ms"].read(generator.span_ms, positive);
  map["repeats"].read(generator.repeats, 1);
  map["jitter_ms"].read(generator.jitter_ms, not_negative);
  map["noise_spikes"].read(generator.noise_spikes, 0);
  return generator;
}

ImageSpec read_images(const Value& map) {
  map.allow({"encoding", "threshold", "amplitude_px", "max_rate", "seed", "limit"});
  ImageSpec images;
  map["encoding"].read(images.encoding, encoding_names);
  map["threshold"].read(images.threshold, {0.01, 1, "a number from 0.01 to 1"});
  map["amplitude_px"].read(images.amplitude_px,
                           {0.1, max_extent, "a distance in pixels from 0.1 to the input's size"});
  map["max_rate"].read(images.max_rate, {0, 1, "a probability per step, from 0 to 1"});
  map["seed"].read(images.seed);
  map["limit"].read(images.limit, 0);
  return images;
}

}  // namespace

DataSpec read_data(const Value& map, const Folders& folders) {
  constexpr std::array<Synonym, 5> synonyms{{{"dataset", "name"},
                                             {"time_unit", "clip_unit"},
                                             {"in", "path"},
                                             {"folder", "path"},
                                             {"dir", "path"}}};
  map.allow({"path", "train", "validation", "test", "validation_fraction", "test_fraction", "name",
             "clip_unit", "slice", "slice_stride_ms", "cache", "generate", "images"},
            synonyms);
  DataSpec data{.train = read_split(map["train"]),
                .validation = read_split(map["validation"]),
                .test = read_split(map["test"])};
  map["validation_fraction"].read(data.validation_fraction, below_one);
  map["test_fraction"].read(data.test_fraction, below_one);
  if (const Value name = map["name"]) data.name = name.text("the name of a public data set");
  map["clip_unit"].read(data.clip_unit, time_unit_names);
  map["slice_stride_ms"].read(data.slice_stride_ms, not_negative);
  data.slice = data.slice_stride_ms > 0;
  map["slice"].read(data.slice);
  map["cache"].read(data.cache);
  if (const Value generate = map["generate"]) data.generate = read_generator(generate);
  if (const Value images = map["images"]) data.images = read_images(images);
  const bool has_files = map["path"] || map["train"] || map["validation"] || map["test"];
  data.path = has_files ? folders.data_folder(map["path"]) : folders.data;
  if (data.path.empty() && !data.name.empty() && !data.generate)
    data.path = folders.config / data.name;
  return data;
}

void check_data(const Value& map, const DataSpec& data, const Folders& folders) {
  if (const Value generate = map["generate"]) {
    if (!folders.data.empty()) {
      generate.fail(fmt::format("--data {} does not apply: this config generates its data",
                                folders.data.string()),
                    R"(Leave --data out, or replace "generate" by "train" and "test".)");
    }
    for (const std::string_view key : {"path", "train", "validation", "test", "images"}) {
      if (!map[key]) continue;
      culprit(map[key], generate)
          .fail(fmt::format(R"("generate" and "{}" are both given)", key),
                "Data is either generated or read from files.");
    }
  }
  check_validation(map["validation"], map["validation_fraction"], data);
}

}  // namespace snn::yaml
