#include "datasets/listing/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <set>
#include <string_view>

#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/formats/collections.hpp"
#include "datasets/formats/decoders.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/images/idx.hpp"
#include "datasets/listing/gesture.hpp"
#include "datasets/listing/pattern.hpp"
#include "datasets/listing/sample_list.hpp"
#include "datasets/numbers/array_file.hpp"
#include "datasets/pipeline/account.hpp"
#include "datasets/sources.hpp"
#include "datasets/splits/provenance.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"

namespace snn {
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
                  "  Say how they become the input: add \"images: {{encoding: camera}}\" or "
                  "\"images: {{encoding: direct}}\" to data.",
                  key, source.string()));
}

/// Where recordings are not text as a rule, a text file may well be a note.
void skip_notes(std::vector<Entry>& entries, SomeFiles& skipped) {
  const auto is_text = [](const Entry& entry) {
    return !entry.input.ends_with(".bin") && is_text_file(entry.input);
  };
  if (2 * std::ranges::count_if(entries, is_text) > std::ssize(entries)) return;
  std::erase_if(entries, [&](const Entry& entry) {
    const bool is_note = is_text(entry) && !has_event_rows(open_content(InputFile(entry.input)));
    if (is_note) skipped.add(entry.input);
    return is_note;
  });
}

[[noreturn]] void fail_empty(const fs::path& root, const SampleKind& kind,
                             const SomeFiles& skipped) {
  throw InputError(fmt::format(
      "{}: has no class folders with {}s{}\n"
      "  Expected files such as {}{}, ending in one of {}; or give a sample list instead.{}",
      root.string(), kind.noun, skipped.count > 0 ? fmt::format(" (found {})", skipped.first) : "",
      (root / "CLASS" / "NAME").string(), kind.suffixes[0], kind.suffix_list(),
      pictures_kind().matches(skipped.first)
          ? "\n  For still images, set data.images. For arrays of frames, set input.kind to arrays."
          : ""));
}

/// In order of folder and file name. An archive may stand for a class's folder. Adds a warning if
/// it passes over anything but hidden and system files.
std::vector<Entry> list_class_folders(const fs::path& root, Explorer& explorer,
                                      std::vector<std::string>& warnings) {
  const SampleKind& kind = explorer.kind();
  std::vector<Entry> entries;
  SomeFiles skipped;
  for (const auto& [name, place] : Explorer::parts(root)) {
    if (!is_folder(place) && !is_archive(place)) {
      if (kind.matches(name) && !is_text_file(name)) skipped.add(place);
      continue;
    }
    const std::string folder = is_folder(place) ? place : explorer.open(place, Explorer::innermost);
    const std::vector<std::string> names =
        is_folder(folder) ? names_in(folder) : std::vector<std::string>{};
    if (names.empty()) skipped.add(place);
    for (const std::string& file : names) {
      std::string path = fmt::format("{}/{}", folder, file);
      if (kind.matches(file) && !is_about_the_data(file)) {
        entries.push_back({.input = std::move(path),
                           .origin = folder,
                           .class_name = name,
                           .named_by_folder = true});
      } else {
        skipped.add(path);
      }
    }
  }
  skip_notes(entries, skipped);
  if (entries.empty()) fail_empty(root, kind, skipped);
  if (skipped.count > 0) {
    warnings.push_back(fmt::format("skipped {}: not one of the {}s in a class folder",
                                   skipped.describe(), kind.noun));
  }
  return entries;
}

void add_loose_files(const fs::path& folder, const std::string& class_name, int depth,
                     Explorer& explorer, std::vector<Entry>& entries) {
  constexpr int deepest = 8;  // A link may lead to a folder above it.
  for (const auto& [name, path] : Explorer::parts(folder)) {
    if (explorer.kind().matches(path.filename().native()) && is_file(path)) {
      entries.push_back(
          {.input = path, .origin = path, .class_name = class_name, .named_by_folder = true});
    } else if (depth < deepest && (is_folder(path) || is_archive(path))) {
      const fs::path inner = is_folder(path) ? path : explorer.open(path, Explorer::innermost);
      if (is_folder(inner))
        add_loose_files(inner, depth == 0 ? name : class_name, depth + 1, explorer, entries);
    }
  }
}

/// The files at any depth. The first folder below the root is a file's class.
std::vector<Entry> list_loose_files(const fs::path& root, Explorer& explorer) {
  std::vector<Entry> entries;
  add_loose_files(root, "", 0, explorer, entries);
  std::set<std::string> labels;
  for (const Entry& entry : entries) labels.insert(numpy_labels_beside(entry.input));
  std::erase_if(entries, [&](const Entry& entry) { return labels.contains(entry.input); });
  if (entries.empty()) {
    throw InputError(fmt::format("{}: has no {}s\n  Expected files that end in one of {}.",
                                 root.string(), explorer.kind().noun,
                                 explorer.kind().suffix_list()));
  }
  return entries;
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
          {.input = fmt::format("{}:{}", file, item.name),
           .label = item.label,
           .origin = file,
           .class_name = item.label < std::ssize(all.classes) ? all.classes[item.label] : "",
           .named_by_folder = true,
           .group = item.speaker.empty() ? "" : std::string(published_speaker) + item.speaker});
    }
  }
  if (entries.empty())
    throw InputError(fmt::format("{}: has no labelled recordings for this split", file));
  if (sequences > 0) {
    listing.warnings.push_back(
        fmt::format("{}: left out {} {} recordings that are not of one digit", file, sequences,
                    testing ? "test" : "training"));
  }
  if (listing.classes.empty()) listing.classes = all.classes;
  return entries;
}

std::vector<Entry> list_split(const DataSpec& data, const Explorer::Splits& found,
                              std::size_t split, Explorer& explorer, Listing& listing) {
  const fs::path source = explorer.open(found.sources[split], Explorer::above_classes);
  if (is_folder(source) && explorer.kind().loose) return list_loose_files(source, explorer);
  if (is_folder(source)) {
    std::vector<Entry> clips = list_gesture_clips(source);
    return clips.empty() ? list_class_folders(source, explorer, listing.warnings) : clips;
  }
  if (const std::optional<Collection> all = read_collection(source)) {
    return list_collection(*all, source, split == 2, listing);
  }
  refuse_images(source, split_keys[split]);
  std::vector<fs::path> folders{source.parent_path()};
  if (!found.folder.empty() && found.folder != folders[0]) folders.push_back(found.folder);
  FileFinder files(folders, explorer.kind());
  const std::vector<Row> rows = read_table(InputFile(source));
  std::vector<Entry> trials = list_gesture_trials(rows, source, files);
  return trials.empty() ? read_sample_list(rows, source, files, data.clip_unit, listing.warnings)
                        : trials;
}

/// Puts the entries of the source of split `own` into the listing. A list of training data with a
/// split column also fills the other splits, unless they have sources of their own.
void deal(std::vector<Entry> entries, std::size_t own, const DataSpec& data,
          const Explorer::Splits& found, Listing& listing) {
  const std::array specs{&data.train, &data.validation, &data.test};
  const std::array fractions{0.0, data.validation_fraction, data.test_fraction};
  // A list of validation samples may be called test, and the other way round.
  const bool all_held_out = own != 0 && std::ranges::all_of(entries, [&](const Entry& entry) {
                              return entry.split == entries[0].split && entry.split != 0;
                            });
  for (Entry& entry : entries) {
    const std::size_t split = all_held_out ? own : entry.split.value_or(own);
    if (split != own && (own != 0 || !found.sources[split].empty() || is_given(*specs[split])))
      continue;
    if (split != own && fractions[split] > 0) {
      throw InputError(
          fmt::format("{}: the list has {} samples of its own, but {}_fraction is set\n"
                      "  Remove the fraction, or those rows.",
                      entry.origin, Dataset::split_names[split], split_keys[split]));
    }
    listing.splits[split].push_back(std::move(entry));
  }
  if (own != 0 && listing.splits[own].empty()) {
    throw InputError(
        fmt::format("{}: the split column of {} has no {} samples\n  Add some, or remove the key.",
                    split_keys[own], found.sources[own].string(), Dataset::split_names[own]));
  }
}

/// Configs name the training data as their test data when they have nothing else. Training on it is
/// what was meant, but a score on it is not a test score.
void drop_repeated_training_data(Listing& listing) {
  const auto is_same = [](const Entry& a, const Entry& b) {
    return a.input == b.input && a.clip == b.clip;
  };
  for (const std::size_t split : {1, 2}) {
    std::vector<Entry>& entries = listing.splits[split];
    if (entries.empty() || !std::ranges::equal(entries, listing.splits[0], is_same)) continue;
    listing.warnings.push_back(about_repeated_training_data(split, entries[0].input));
    entries.clear();
  }
}

void require_groups_in_one_split(const Listing& listing) {
  std::map<std::string_view, std::pair<std::size_t, const Entry*>> first_of;
  for (std::size_t split = 0; split < listing.splits.size(); ++split) {
    for (const Entry& entry : listing.splits[split]) {
      if (!entry.group_is_listed) continue;
      const auto [first_split, first] =
          first_of.try_emplace(entry.group, split, &entry).first->second;
      if (first_split == split) continue;
      throw InputError(
          fmt::format("{}: the group \"{}\" is in the {} split here, and in the {} split at {}\n"
                      "  Keep each group in one split, or give its column or field another name.",
                      entry.origin, entry.group, Dataset::split_names[split],
                      Dataset::split_names[first_split], first->origin));
    }
  }
}

/// The loss and the evaluation check the number of rows, since they know the steps of the output.
void check_values(const Entry& entry, const Shape& output) {
  const std::int64_t count = std::ssize(entry.values);
  if (count % output.size() != 0) {
    throw InputError(
        fmt::format("{}: sample {} has {}, but the network has {}\n"
                    "  Give one value for each output, or such a row for each step.",
                    entry.origin, fs::path(entry.input).filename().string(),
                    format_count(count, "value"), format_count(output.size(), "output")));
  }
  for (const double value : entry.values) {
    if (std::abs(value) <= std::numeric_limits<float>::max()) continue;
    throw InputError(
        fmt::format("{}: the value {} is not finite in 32 bits\n  Keep values within 3.4e38 of 0.",
                    entry.origin, value));
  }
}

void check_entry(const Entry& entry, const Shape& output) {
  check_values(entry, output);
  for (const fs::path& file : {fs::path(entry.input), entry.target}) {
    if (file.empty() || is_file(ItemPath(file).file)) continue;
    throw InputError(
        fmt::format("{}: there is no file {}\n"
                    "  Correct the name, or pass --data with the folder that holds it.",
                    entry.origin, file.string()));
  }
}

}  // namespace

Listing list_samples(const DataSpec& data, const Explorer::Splits& found, Explorer& explorer) {
  const std::array specs{&data.train, &data.validation, &data.test};
  Listing listing;
  listing.warnings = found.warnings;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (!found.sources[i].empty()) {
      std::vector<Entry> entries = list_split(data, found, i, explorer, listing);
      if (!data.pattern.empty()) apply_pattern(data, entries, listing.warnings);
      if (!data.pattern.empty() && i == 0) choose_splits(data, entries);
      deal(std::move(entries), i, data, found, listing);
    }
    add_inline_samples(*specs[i], split_keys[i], found.folder, listing.splits[i]);
  }
  drop_repeated_training_data(listing);
  if (data.leave_out.empty()) require_groups_in_one_split(listing);
  for (std::vector<Entry>& entries : listing.splits) {
    for (Entry& entry : entries) {
      if (entry.group.empty()) entry.group = gesture_person(entry.input);
    }
  }
  return listing;
}

void check_listing(const Listing& listing, const Shape& output) {
  for (const std::vector<Entry>& entries : listing.splits) {
    for (const Entry& entry : entries) check_entry(entry, output);
  }
}

std::string about_repeated_training_data(std::size_t split, const std::string& first_file) {
  return fmt::format(
      "{0} is the training data itself, from {1} on, so there is no {2} score. To hold samples "
      "out, set {0}_fraction in its place.",
      split_keys[split], first_file, Dataset::split_names[split]);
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
      key.add_text(entry.group);
      key.add_file(entry.input);
      key.add_file(entry.target);
    }
  }
}

}  // namespace snn
