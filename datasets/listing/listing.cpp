#include "datasets/listing/listing.hpp"

#include <fmt/core.h>

#include <cstddef>
#include <set>
#include <string_view>

#include "datasets/formats/input_file.hpp"
#include "datasets/images/idx.hpp"
#include "datasets/listing/class_folders.hpp"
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

}  // namespace

void check_data_folder(const fs::path& path) {
  if (path.empty() || is_folder(path)) return;
  throw InputError(
      fmt::format("the data folder {} {}\n  Pass --data with the folder that holds the recordings.",
                  path.string(), is_file(path) ? "is a file" : "does not exist"));
}

Listing list_samples(const DataSpec& data) {
  check_data_folder(data.path);
  const std::array specs{&data.train, &data.validation, &data.test};
  Listing listing;
  std::array<ClassFolders, 3> folders;
  std::set<std::string> folder_names;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i]->source.empty()) continue;
    const fs::path source = data.path / specs[i]->source;
    if (is_folder(source)) {
      folders[i] = scan_class_folders(source, listing.warnings);
      for (const auto& [name, files] : folders[i]) folder_names.insert(name);
    } else if (is_file(source)) {
      refuse_images(source, split_keys[i]);
      listing.splits[i] =
          read_sample_list(source, data.path.empty() ? source.parent_path() : data.path);
    } else {
      throw InputError(
          fmt::format("{}: there is no sample list or folder {}\n"
                      "  Correct the path, or pass --data with the folder that holds it.",
                      split_keys[i], source.string()));
    }
  }

  // Labels come from the names of all splits together, since one split may lack a class.
  listing.classes = class_names(folder_names);
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (!folders[i].empty()) listing.splits[i] = label_by_folder(folders[i], listing.classes);
    add_inline_samples(*specs[i], split_keys[i], data.path, listing.splits[i]);
  }
  for (const std::string& name : listing.classes) {
    if (!folders[0].empty() && !folders[0].contains(name)) {
      listing.warnings.push_back(fmt::format("class \"{}\" has no training samples", name));
    }
  }
  return listing;
}

}  // namespace snn
