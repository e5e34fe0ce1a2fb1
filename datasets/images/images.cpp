#include "datasets/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <string_view>
#include <utility>

#include "core/random.hpp"
#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/images/idx.hpp"
#include "datasets/images/image_set.hpp"
#include "datasets/images/pictures.hpp"
#include "datasets/listing/classes.hpp"
#include "datasets/parallel.hpp"
#include "datasets/splits/fingerprint.hpp"
#include "datasets/splits/leaks.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr std::array<std::string_view, 2> picture_suffixes{".png", ".npy"};

/// Whether a split is one file of all its images, rather than a list or folders of files.
bool is_array(const fs::path& source) {
  return is_file(source) && !is_archive(source) && !is_text_file(source);
}

/// Of the pixels, since an encoding may be random.
Segment segment_of(const Image& image, const std::string& name) {
  Fingerprint fingerprint;
  for (std::size_t i = 0; i < image.pixels.size(); ++i) {
    if (image.pixels[i] != 0) fingerprint.add(image.pixels[i], i);
  }
  return {fingerprint.value(name)};
}

/// The labels of an array are known only once it has been read, so all are numbered afterwards.
void label_images(Dataset& dataset, Listing& listing, int outputs, const LoadOptions& options) {
  for (std::size_t i = 0; i < listing.splits.size(); ++i) {
    const std::vector<Sample>& samples = *dataset.splits()[i];
    std::vector<Entry> of_array(samples.size() - listing.splits[i].size());
    for (std::size_t k = 0; k < of_array.size(); ++k)
      of_array[k] = {.input = {}, .label = samples[k].label, .origin = samples[k].name};
    listing.splits[i].insert(listing.splits[i].begin(), of_array.begin(), of_array.end());
  }
  number_classes(listing, outputs, options);
  copy_labels(listing, dataset);
}

std::vector<Sample> encode_all(const ImageSet& set, const std::string& name, std::size_t split,
                               const ImageSpec& spec, const InputSpec& input, const Random& random,
                               const Cache::Keep& keep) {
  std::vector<Sample> samples(set.labels.size());
  for_each_in_parallel(samples.size(), [&](std::size_t i) {
    samples[i] = {.name = fmt::format("{}:{}", name, i),
                  .input = encode_image(set.image(i), spec, input, random.stream(i)),
                  .label = set.labels[i],
                  .segment = segment_of(set.image(i), fmt::format("{} {}", split, i))};
    keep(samples[i].input);
  });
  return samples;
}

void warn_of_silence(const std::vector<Sample>& samples, std::vector<std::string>& warnings) {
  const auto is_silent = [](const Sample& sample) { return sample.input.empty(); };
  const auto first = std::ranges::find_if(samples, is_silent);
  if (first == samples.end()) return;
  warnings.push_back(fmt::format("{} of {} images give no events; the first is {}",
                                 std::ranges::count_if(samples, is_silent), samples.size(),
                                 first->name));
}

/// Evenly spread, since folders list one class after the other.
void thin(std::vector<Entry>& entries, std::size_t limit) {
  if (entries.size() <= limit) return;
  std::vector<Entry> kept;
  kept.reserve(limit);
  for (std::size_t i = 0; i < limit; ++i)
    kept.push_back(std::move(entries[i * entries.size() / limit]));
  entries = std::move(kept);
}

Sample encode_file(const Entry& entry, const ImageSpec& spec, const InputSpec& input,
                   const Random& random) {
  if (entry.clip || !entry.target.empty()) {
    throw InputError(
        fmt::format("{}: an image takes a label or values, not times or a target", entry.origin));
  }
  const ImageSet one = read_picture(InputFile(entry.input));
  check_encoding(spec, one.size, input, entry.input);
  return {.name = entry.input,
          .input = encode_image(one.image(0), spec, input, random),
          .label = entry.label,
          .values = {entry.values.begin(), entry.values.end()},
          .segment = segment_of(one.image(0), entry.input),
          .group = entry.group};
}

Dataset encode_splits(const std::array<fs::path, 3>& arrays, const Listing& listing,
                      const ImageSpec& spec, const InputSpec& input, const Shape& output,
                      std::size_t limit, const Cache::Keep& keep) {
  // Every array is checked before the first is encoded, which takes far longer.
  check_listing(listing, output);
  std::array<ImageSet, 3> sets;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].empty()) continue;
    const std::string suffix = suffix_of(arrays[i]);
    sets[i] = suffix == ".npz"   ? read_npz_images(InputFile(arrays[i]), i, limit)
              : suffix == ".npy" ? read_npy_images(arrays[i], limit)
                                 : read_idx_images(arrays[i], limit);
    check_encoding(spec, sets[i].size, input, arrays[i].string());
  }

  Dataset dataset;
  const std::array splits = dataset.splits();
  for (std::size_t i = 0; i < splits.size(); ++i) {
    const Random random = Random(spec.seed, Purpose::generate).stream(i);
    std::vector<Sample>& samples = *splits[i];
    samples = encode_all(sets[i], arrays[i].filename().string(), i, spec, input, random, keep);
    const std::vector<Entry>& entries = listing.splits[i];
    const std::size_t first = samples.size();
    samples.resize(first + entries.size());
    for_each_in_parallel(entries.size(), [&](std::size_t k) {
      samples[first + k] = encode_file(entries[k], spec, input, random.stream(first + k));
      keep(samples[first + k].input);
    });
    warn_of_silence(samples, dataset.warnings);
  }
  return dataset;
}

}  // namespace

SampleKind pictures_kind() { return {"image", picture_suffixes}; }

Sample load_image(const std::string& path, const ImageSpec& spec, const InputSpec& input) {
  return encode_file({.input = path}, spec, input, Random(spec.seed, Purpose::generate));
}

Dataset load_images(const DataSpec& data, const InputSpec& input, const Shape& output, Cache& cache,
                    const LoadOptions& options, Wanted wanted) {
  const ImageSpec& spec = *data.images;
  if (spec.limit < 0) {
    throw InputError(fmt::format("data.images.limit is {}; it must be 0 or more", spec.limit));
  }
  const std::size_t limit = spec.limit > 0 ? spec.limit : std::numeric_limits<std::size_t>::max();
  Explorer explorer(cache, pictures_kind());
  Explorer::Splits found = explorer.find(data);
  std::array<fs::path, 3> arrays;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (is_array(found.sources[i])) arrays[i] = std::exchange(found.sources[i], {});
  }
  Listing listing = list_samples(data, found, explorer);
  for (const std::size_t split : {1, 2}) {
    if (arrays[split].empty() || arrays[split] != arrays[0] || suffix_of(arrays[0]) == ".npz")
      continue;
    listing.warnings.push_back(
        about_repeated_training_data(split, std::exchange(arrays[split], {})));
  }
  for (std::vector<Entry>& entries : listing.splits) thin(entries, limit);
  if (wanted == Wanted::test && !(listing.splits[2].empty() && arrays[2].empty())) {
    if (!keeps_classes(options) || options.model->classes.empty()) {
      Listing all = listing;  // The order of the classes comes from all the splits.
      number_classes(all, output.size(), options);
      listing.classes = all.classes;
    }
    listing.splits[0] = listing.splits[1] = {};
    arrays[0] = arrays[1] = "";
  }

  CacheKey key;
  key.add_settings(data, input, output);
  add_to_key(key, listing);
  for (const fs::path& array : arrays) {
    key.add_file(array);
    if (suffix_of(array) == ".npy") key.add_file(find_numpy_labels(array));
    if (!array.empty() && is_idx_images(array)) key.add_file(find_idx_labels(array));
  }
  Dataset dataset = cache.get(key, [&](const Cache::Keep& keep) {
    return encode_splits(arrays, listing, spec, input, output, limit, keep);
  });
  label_images(dataset, listing, output.size(), options);
  drop_copies_of_held_out(dataset);
  return with_listing(std::move(dataset), listing);
}

}  // namespace snn
