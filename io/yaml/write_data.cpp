// `data:` of Ranvier's dialect.
#include "io/yaml/data_names.hpp"
#include "io/yaml/entries.hpp"

namespace snn::yaml {
namespace {

void add_split(Entries& data, std::string_view key, const SplitSpec& split) {
  Entries samples;
  for (const SampleSpec& sample : split.samples) {
    Entries map;
    map.add("input", in_quotes(sample.input.string()));
    if (sample.label >= 0) map.add("label", sample.label);
    if (!sample.target.empty()) map.add("target", in_quotes(sample.target.string()));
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

}  // namespace

Entries write_data(const DataSpec& data) {
  Entries map;
  if (!data.path.empty()) map.add("path", absolute_path(data.path));
  add_split(map, "train", data.train);
  add_split(map, "validation", data.validation);
  add_split(map, "test", data.test);
  if (data.validation_fraction != 0) map.add("validation_fraction", data.validation_fraction);
  if (data.generate) {
    const GeneratorSpec& spec = *data.generate;
    Entries generate;
    generate.add("type", name_in(generator_names, spec.type));
    generate.add("train_samples", spec.train_samples);
    generate.add("test_samples", spec.test_samples);
    generate.add_if(spec.type == Generator::random, "density", spec.density,
                    GeneratorSpec{}.density);
    generate.add("seed", spec.seed);
    map.nest("generate", generate);
  }
  return map;
}

}  // namespace snn::yaml
