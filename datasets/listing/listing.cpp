#include "datasets/listing/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "datasets/files/paths.hpp"
#include "datasets/formats/collections.hpp"
#include "datasets/images/idx.hpp"
#include "datasets/listing/class_folders.hpp"
#include "datasets/listing/classes.hpp"
#include "datasets/listing/gesture.hpp"
#include "datasets/listing/sample_list.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

void add_inline_samples(const SplitSpec& split, std::string_view key, const fs::path& folder,
                        std::vector<Entry>& entries) {
  for (std::size_t i = 0; i < split.samples.size(); ++i) {
    const SampleSpec& sample = split.samples[i];
    const std::string origin = fmt::format("{}[{}]", key, i);
    if (sample.label < 0 && sample.target.empty() && sample.values.empty()) {
      throw InputError(fmt::format("{}: {} needs a label (from 0), a target file or values", origin,
                                   sample.input.string()));
    }
    entries.push_back({.input = folder / sample.input,
                       .label = sample.label,
                       .target = sample.target.empty() ? fs::path() : folder / sample.target,
                       .origin = origin,
                       .values = sample.values});
  }
}

void refuse_images(const fs::path& source, std::string_view key) {
  if (!is_idx_images(source)) return;
  throw InputError(
      fmt::format("{}: {} holds still images, not a list of recordings\n"
                  "  Say how they become spikes: add \"images: {{encoding: camera}}\" to data.",
                  key, source.string()));
}

std::vector<Entry> list_collection(const Collection& all, const std::string& file, bool testing,
                                   Listing& listing) {
  std::vector<Entry> entries;
  std::size_t sequences = 0;
  for (const Collection::Item& item : all.items) {
    if (all.has_splits && item.for_testing != testing) continue;
    if (item.label < 0) {
      ++sequences;
    } else {
      entries.push_back(
          {.input = fmt::format("{}:{}", file, item.name), .label = item.label, .origin = file});
    }
  }
  if (entries.empty())
    throw InputError(fmt::format("{}: has no labelled recordings for this split", file));
  if (sequences > 0) {
    listing.warnings.push_back(
        fmt::format("{}: left out {} {} recordings that are not of one digit", file, sequences,
                    testing ? "test" : "training"));
  }
  listing.classes = all.classes;
  return entries;
}

std::vector<Entry> list_split(const DataSpec& data, const Explorer::Splits& found,
                              std::size_t split, Explorer& explorer, Listing& listing) {
  const fs::path source = explorer.open(found.sources[split], Explorer::above_classes);
  if (is_folder(source)) {
    std::vector<Entry> clips = list_gesture_clips(source);
    return clips.empty() ? list_class_folders(source, explorer, listing.warnings) : clips;
  }
  if (const std::optional<Collection> all = read_collection(source)) {
    return list_collection(*all, source, split == 2, listing);
  }
  refuse_images(source, split_keys[split]);
  std::vector<fs::path> folders{source.parent_path()};
  if (!found.folder.empty() && found.folder != folders[0])
    folders.insert(folders.begin(), found.folder);
  FileFinder files(folders, explorer.kind());
  const std::vector<Row> rows = read_table(InputFile(source));
  std::vector<Entry> trials = list_gesture_trials(rows, source, files);
  return trials.empty() ? read_sample_list(rows, source, files, data.clip_unit, listing.warnings)
                        : trials;
}

/// A list that names several splits gives its own, and those that have no other source.
void deal(std::vector<Entry> entries, std::size_t own, const std::array<bool, 3>& wanting,
          Listing& listing) {
  const auto differs = [&](const Entry& entry) { return entry.split != entries[0].split; };
  const bool several = std::ranges::any_of(entries, differs);
  for (Entry& entry : entries) {
    if (several && !entry.split) {
      throw InputError(
          fmt::format("{}: the sample's split is not train, validation or test", entry.origin));
    }
    const std::size_t split = several ? *entry.split : own;
    if (split == own || (own == 0 && wanting[split]))
      listing.splits[split].push_back(std::move(entry));
  }
}

}  // namespace

Listing list_samples(const DataSpec& data, const Explorer::Splits& found, Explorer& explorer) {
  const std::array specs{&data.train, &data.validation, &data.test};
  Listing listing;
  listing.warnings = found.warnings;
  const std::array wanting{
      false,
      found.sources[1].empty() && !is_given(data.validation) && data.validation_fraction == 0,
      found.sources[2].empty() && !is_given(data.test) && data.test_fraction == 0};
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (!found.sources[i].empty())
      deal(list_split(data, found, i, explorer, listing), i, wanting, listing);
    add_inline_samples(*specs[i], split_keys[i], found.folder, listing.splits[i]);
  }
  number_classes(listing);
  return listing;
}

Dataset with_listing(Dataset dataset, const Listing& listing) {
  dataset.classes = listing.classes;
  dataset.warnings.insert(dataset.warnings.begin(), listing.warnings.begin(),
                          listing.warnings.end());
  return dataset;
}

void add_to_key(CacheKey& key, const Listing& listing) {
  key.add(listing.classes.size());
  for (const std::vector<Entry>& entries : listing.splits) {
    key.add(entries.size());
    for (const Entry& entry : entries) {
      const auto [start_us, stop_us, always_file_clock] = entry.clip.value_or(Clip{});
      key.add(entry.label, entry.clip.has_value(), start_us, stop_us, always_file_clock,
              entry.values.size());
      for (const double value : entry.values) key.add(value);
      key.add_file(entry.input);
      key.add_file(entry.target);
    }
  }
}

}  // namespace snn
