// Data sets of images or arrays: files of many samples, or folders and lists of files of one.
#include "datasets/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <string_view>
#include <utility>

#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/images/cifar.hpp"
#include "datasets/images/idx.hpp"
#include "datasets/listing/classes.hpp"
#include "datasets/numbers/array_file.hpp"
#include "datasets/numbers/samples.hpp"
#include "datasets/parallel.hpp"
#include "datasets/splits/leaks.hpp"
#include "datasets/splits/provenance.hpp"
#include "snn/error.hpp"
#include "snn/review.hpp"

namespace snn {
namespace {

constexpr std::array<std::string_view, 4> picture_suffixes{".png", ".npy", ".jpg", ".jpeg"};
constexpr std::array<std::string_view, 4> array_suffixes{".npy", ".npz", ".h5", ".hdf5"};

/// For each split, its files of many samples.
using SplitFiles = std::array<std::vector<fs::path>, 3>;

bool may_hold_splits(const fs::path& path) {
  return is_array_file(path) && suffix_of(path) != ".npy";
}

/// Takes the sources that are such files, and not lists or folders of files, out of `found`.
SplitFiles take_sample_files(Explorer::Splits& found) {
  SplitFiles files;
  for (std::size_t i = 0; i < files.size(); ++i) {
    fs::path& source = found.sources[i];
    if (source.empty()) continue;
    if (is_cifar_folder(source)) {
      files[i] = cifar_files(std::exchange(source, {}), i);
    } else if (is_file(source) && !is_archive(source) && !is_text_file(source)) {
      files[i] = {std::exchange(source, {})};
    }
  }
  return files;
}

/// A file that stands for all the data also gives the validation and test samples that it has.
void add_own_splits(const DataSpec& data, SplitFiles& files) {
  if (is_given(data.train) || files[0].size() != 1 || !may_hold_splits(files[0][0])) return;
  const ArrayFile file{InputFile(files[0][0])};
  for (const std::size_t split : {1, 2}) {
    if (!files[split].empty() || is_given(split == 1 ? data.validation : data.test) ||
        !file.has_split(split))
      continue;
    if ((split == 1 ? data.validation_fraction : data.test_fraction) > 0)
      refuse_fraction(split, files[0][0]);
    files[split] = files[0];
  }
}

/// The labels in a file are known only once it has been read, so all are numbered afterwards.
/// `names` are those of its labels, if it has any.
void label_samples(Dataset& dataset, Listing& listing, const std::vector<std::string>& names,
                   int outputs, const LoadOptions& options) {
  for (std::size_t i = 0; i < listing.splits.size(); ++i) {
    const std::vector<Sample>& samples = *dataset.splits()[i];
    std::vector<Entry> of_files(samples.size() - listing.splits[i].size());
    for (std::size_t k = 0; k < of_files.size(); ++k) {
      const int label = samples[k].label;
      of_files[k] = {.input = {},
                     .label = label,
                     .origin = samples[k].name,
                     .class_name = label < std::ssize(names) ? names[label] : "",
                     .named_by_folder = true};
    }
    listing.splits[i].insert(listing.splits[i].begin(), of_files.begin(), of_files.end());
  }
  if (listing.classes.empty()) listing.classes = names;
  number_classes(listing, outputs, options);
  copy_labels(listing, dataset);
}

void warn_of_silence(const std::vector<Sample>& samples, std::vector<std::string>& warnings) {
  const auto is_silent = [](const Sample& sample) {
    return sample.input.empty() && sample.numbers.empty();
  };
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

Sample read_entry(const Entry& entry, const DenseReading& reading, const Random& random) {
  if (entry.clip || !entry.target.empty()) {
    throw InputError(fmt::format("{}: an {} takes a label or values, not times or a target",
                                 entry.origin, reading.images ? "image" : "array"));
  }
  Sample sample = read_dense_sample(entry.input, reading, random);
  sample.label = entry.label;
  sample.values.assign(entry.values.begin(), entry.values.end());
  sample.group = entry.group;
  return sample;
}

Dataset read_splits(const SplitFiles& files, const Listing& listing, const DenseReading& reading,
                    std::size_t limit, const Cache::Keep& keep) {
  // Every file is checked before the first is encoded, which takes far longer.
  std::array<std::vector<SampleFile>, 3> opened;
  for (std::size_t split = 0; split < files.size(); ++split) {
    for (std::size_t left = limit; const fs::path& path : files[split]) {
      if (left == 0) break;
      left -=
          opened[split].emplace_back(open_sample_file(path, split, left, reading)).labels.size();
    }
  }

  Dataset dataset;
  for (std::size_t split = 0; split < files.size(); ++split) {
    const Random random =
        Random(reading.images.value_or(ImageSpec{}).seed, Purpose::generate).stream(split);
    std::vector<Sample>& samples = *dataset.splits()[split];
    // make(i, its position in the split)
    const auto append = [&](std::size_t count, const auto& make) {
      const std::size_t first = samples.size();
      samples.resize(first + count);
      for_each_in_parallel(count,
                           [&](std::size_t i) { keep(samples[first + i] = make(i, first + i)); });
    };
    for (const SampleFile& file : std::exchange(opened[split], {})) {
      append(file.labels.size(), [&](std::size_t i, std::size_t at) {
        Sample sample = file.sample(i, fmt::format("{} {}", split, at), random.stream(at));
        sample.label = file.labels[i];
        return sample;
      });
    }
    const std::vector<Entry>& entries = listing.splits[split];
    append(entries.size(), [&](std::size_t i, std::size_t at) {
      return read_entry(entries[i], reading, random.stream(at));
    });
    warn_of_silence(samples, dataset.warnings);
  }
  if (!reading.images) dataset.warnings = review_samples(dataset, reading.input);
  return dataset;
}

void drop_repeated_files(SplitFiles& files, Listing& listing) {
  for (const std::size_t split : {1, 2}) {
    if (files[split].empty() || files[split] != files[0] || may_hold_splits(files[0][0])) continue;
    listing.warnings.push_back(about_repeated_training_data(split, files[0][0]));
    files[split].clear();
  }
}

/// Also returns the names of the files' labels, if they have any.
std::vector<std::string> add_to_key(CacheKey& key, const SplitFiles& files) {
  std::vector<std::string> names;
  for (const std::vector<fs::path>& split : files) {
    key.add(split.size());
    for (const fs::path& file : split) {
      key.add_file(file);
      key.add_file(numpy_labels_beside(file));
      if (is_cifar_file(file)) {
        names = cifar_classes(file);
      } else if (is_idx_images(file)) {
        key.add_file(find_idx_labels(file));
      }
    }
  }
  return names;
}

}  // namespace

SampleKind pictures_kind() { return {"image", picture_suffixes}; }

Sample load_image(const std::string& path, const ImageSpec& spec, const InputSpec& input) {
  return read_dense_sample(path, {spec, input}, Random(spec.seed, Purpose::generate));
}

Dataset load_dense(const DataSpec& data, const InputSpec& input, const Shape& output, Cache& cache,
                   const LoadOptions& options, Wanted wanted) {
  const DenseReading reading{image_coding(data.images, input), input};
  const int asked = reading.images ? reading.images->limit : 0;
  if (asked < 0)
    throw InputError(fmt::format("data.images.limit is {}; it must be 0 or more", asked));
  const std::size_t limit = asked > 0 ? asked : std::numeric_limits<std::size_t>::max();
  Explorer explorer(cache, reading.images ? pictures_kind() : SampleKind{"array", array_suffixes});
  Explorer::Splits found = explorer.find(data);
  SplitFiles files = take_sample_files(found);
  // A checkpoint of version 1 or 2 was trained without those splits, and resumes as it was.
  const bool earlier = keeps_classes(options) && is_unrecorded(options.model->provenance) &&
                       reading.images && reading.images->encoding != ImageEncoding::direct;
  if (!earlier) add_own_splits(data, files);
  Listing listing = list_samples(data, found, explorer);
  drop_repeated_files(files, listing);
  for (std::vector<Entry>& entries : listing.splits) thin(entries, limit);
  if (wanted == Wanted::test && !(listing.splits[2].empty() && files[2].empty())) {
    if (!keeps_classes(options) || options.model->classes.empty()) {
      Listing all = listing;  // The order of the classes comes from all the splits.
      number_classes(all, output.size(), options);
      listing.classes = all.classes;
    }
    listing.splits[0] = listing.splits[1] = {};
    files[0] = files[1] = {};
  }

  CacheKey key;
  key.add_settings(data, input, output);
  add_to_key(key, listing);
  const std::vector<std::string> names = add_to_key(key, files);
  Dataset dataset = cache.get(key, [&](const Cache::Keep& keep) {
    check_listing(listing, output);
    return read_splits(files, listing, reading, limit, keep);
  });
  label_samples(dataset, listing, names, output.size(), options);
  if (reading.images) drop_copies_of_held_out(dataset);
  return with_listing(std::move(dataset), listing);
}

}  // namespace snn
