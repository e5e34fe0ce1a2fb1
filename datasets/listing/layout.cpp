#include "datasets/listing/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "core/text.hpp"
#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/formats/collections.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/images/cifar.hpp"
#include "datasets/numbers/array_file.hpp"
#include "datasets/public_sets.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr int deepest_wrapping = 6;  // An archive may hold itself.

bool is_hdf5(const fs::path& path) {
  return suffix_of(path) == ".h5" || suffix_of(path) == ".hdf5";
}

/// Such as a README or __MACOSX, which says nothing of where the data is.
bool is_incidental(const fs::path& member) {
  return std::ranges::any_of(member, [](const fs::path& part) {
    return is_litter(part.native()) || is_about_the_data(part);
  });
}

/// Whether what an archive holds lies beside it, under other names than the archive's own. Thus
/// CIFAR10DVS.zip gives airplane.zip and nine more, and n-cars_train.zip gives train/. Only the
/// first members are compared, since listing a compressed tar means unpacking it.
bool is_unpacked_in_place(const fs::path& archive) {
  constexpr int members_to_compare = 64;
  int found = 0;
  bool missing = false;
  bool has_inner_archive = false;
  const auto compare = [&](const Member& member) {
    const fs::path name = fs::path(member.name).lexically_normal().relative_path();
    if (is_incidental(name)) return true;
    const fs::path path = archive.parent_path() / name;
    std::error_code ignored;
    const bool is_there = fs::file_size(path, ignored) == member.size;
    if (is_archive(name)) {
      // Inner archives are often deleted once they are unpacked in turn.
      has_inner_archive = is_there || is_folder(without_archive_suffix(path));
      missing = missing || !has_inner_archive;
      return !has_inner_archive && suffix_of(archive) == ".zip";
    }
    missing = missing || !is_there;
    return !missing && ++found < members_to_compare;
  };
  try {
    visit_members(InputFile(archive), compare);
  } catch (const InputError&) {
    return false;  // Whoever unpacks it will say what is wrong.
  }
  return has_inner_archive || (found > 0 && !missing);
}

[[noreturn]] void fail_missing(const DataSpec& data, const std::string& problem,
                               std::string_view advice) {
  throw InputError(fmt::format("{}\n  {}{}", problem, advice, how_to_get(data)));
}

}  // namespace

std::optional<std::size_t> split_named(const std::string& name) {
  constexpr std::array<std::pair<std::string_view, std::size_t>, 9> words{{{"train", 0},
                                                                           {"training", 0},
                                                                           {"dev", 1},
                                                                           {"eval", 2},
                                                                           {"val", 1},
                                                                           {"valid", 1},
                                                                           {"validation", 1},
                                                                           {"test", 2},
                                                                           {"testing", 2}}};
  const bool is_table = is_hdf5(name) || is_text_file(name);
  std::string stem = is_table ? fs::path(name).stem().string() : name;
  if (lower_case(stem).ends_with("set"))
    stem = std::string(trim(stem.substr(0, stem.size() - 3), "_- "));
  for (const auto& [word, split] : words) {
    if (!lower_case(stem).ends_with(word)) continue;
    const std::size_t at = stem.size() - word.size();
    const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
    if (at == 0 || !is_small(stem[at]) || !is_small(lower_case(stem)[at - 1])) return split;
  }
  return std::nullopt;
}

void refuse_fraction(std::size_t split, const fs::path& source) {
  throw InputError(
      fmt::format("{0}_fraction is set, but the data has a {1} split of its own, {2}\n"
                  "  Remove the fraction to use that split; or set data.train to use the "
                  "training data alone.",
                  split_keys[split], Dataset::split_names[split], source.string()));
}

bool is_about_the_data(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower.starts_with("readme") || lower.starts_with("license.") ||
         lower.starts_with("licence.") || lower.ends_with("_annotations");
}

std::map<std::string, fs::path> Explorer::parts(const fs::path& folder) {
  std::map<std::string, fs::path> found;
  const std::vector<std::string> names = names_in(folder);
  for (const std::string& name : names) {
    const std::string plain = is_folder(folder / name) ? name : without_archive_suffix(name);
    const auto is_unpacked = [&](const std::string& other) {
      return lower_case(other) == lower_case(plain);
    };
    if (is_about_the_data(plain)) continue;
    if (plain != name &&
        (std::ranges::any_of(names, is_unpacked) || is_unpacked_in_place(folder / name))) {
      continue;
    }
    found.emplace(plain, folder / name);
  }
  return found;
}

bool Explorer::holds_samples(const fs::path& folder) const {
  return is_folder(folder) && std::ranges::any_of(names_in(folder), [&](const std::string& name) {
           return kind_.matches(name) && !is_about_the_data(name);
         });
}

fs::path Explorer::inner(const fs::path& folder) {
  std::vector<fs::path> folders;
  std::vector<fs::path> archives;
  for (const auto& [name, path] : parts(folder)) {
    if (is_folder(path)) folders.push_back(path);
    if (is_file(path) && is_archive(path)) archives.push_back(path);
  }
  // An archive beside one folder is what that was unpacked from.
  if (folders.size() == 1 && archives.size() <= 1) return folders[0];
  return folders.empty() && archives.size() == 1 ? cache_.unpack(archives[0]) : fs::path();
}

fs::path Explorer::open(fs::path path, Depth depth) {
  const bool unpacked = is_file(path) && is_archive(path);
  if (unpacked) path = cache_.unpack(path);
  for (int level = 0; level < deepest_wrapping && is_folder(path); ++level) {
    const std::map<std::string, fs::path> held = parts(path);
    if (unpacked && depth == above_classes && held.size() == 1 && is_hdf5(held.begin()->second)) {
      return held.begin()->second;
    }
    if (depth == innermost && holds_samples(path)) break;
    const fs::path within = inner(path);
    if (within.empty() || (depth == above_classes && holds_samples(within))) break;
    path = within;
  }
  return path;
}

fs::path Explorer::locate(fs::path& folder, const fs::path& source) {
  fs::path at = folder;
  for (int level = 0; level < deepest_wrapping; ++level) {
    fs::path found = at / source;
    if (!is_file(found) && !is_folder(found) && is_folder(found.parent_path())) {
      const std::map<std::string, fs::path> held = parts(found.parent_path());
      const auto same = std::ranges::find_if(held, [&](const auto& part) {
        return lower_case(part.first) == lower_case(without_archive_suffix(source.filename()));
      });
      if (same != held.end()) found = same->second;
    }
    if (is_file(found) || is_folder(found)) {
      folder = at;
      return found;
    }
    if (source.is_absolute() || at.empty()) break;
    at = inner(at);
    if (at.empty()) break;
  }
  return {};
}

std::map<std::string, std::size_t> Explorer::split_files(const fs::path& at) const {
  std::map<std::string, std::size_t> files;
  std::vector<fs::path> labels;
  for (const std::string& name :
       kind_.loose && !has_pattern_ ? names_in(at) : std::vector<std::string>{}) {
    if (!is_array_file(name) && !(is_text_file(name) && kind_.matches(name))) continue;
    labels.push_back(numpy_labels_beside(at / name));
    for (std::size_t start = 0; start < name.size();) {
      const std::size_t end = std::min(name.find_first_of("_-. ", start), name.size());
      if (const auto split = split_named(name.substr(start, end - start))) files[name] = *split;
      start = end + 1;
    }
  }
  for (const fs::path& path : labels) files.erase(path.filename());
  return files;
}

Explorer::Splits Explorer::named_splits(const fs::path& at) const {
  Splits splits{.folder = at, .sources = {}};
  const std::map<std::string, fs::path> held = parts(at);
  const std::map<std::string, std::size_t> files = split_files(at);
  const bool no_classes = kind_.loose && std::ranges::all_of(held, [](const auto& part) {
                            return split_named(part.first) || !is_folder(part.second);
                          });
  for (const auto& [name, path] : held) {
    if (has_pattern_ && kind_.matches(name)) continue;
    const auto file = files.find(path.filename());
    const std::optional<std::size_t> split = file != files.end() ? file->second : split_named(name);
    if (!split && is_folder(path) && !holds_samples(path)) {
      splits.warnings.push_back(
          fmt::format("skipped {}: its name is not that of a split", path.string()));
    }
    if (!split || (!no_classes && holds_samples(path))) continue;  // A class may be called "train".
    if (!splits.sources[*split].empty()) {
      throw InputError(
          fmt::format("{}: {} and {} may both be {}\n  Set that key, and the other splits.",
                      at.string(), splits.sources[*split].filename().string(),
                      path.filename().string(), split_keys[*split]));
    }
    splits.sources[*split] = path;
  }
  return splits;
}

Explorer::Splits Explorer::discover(const fs::path& root) {
  fs::path at = root;
  for (int level = 0; level < deepest_wrapping && !at.empty(); ++level, at = inner(at)) {
    if (kind_.matches(".png") && is_cifar_folder(at)) return {at, {at, {}, at}};
    Splits splits = named_splits(at);
    if (!splits.sources[0].empty()) return splits;
    for (const auto& [name, path] : parts(at)) {
      if (is_hdf5(path) && lower_case(name).find("tidigits") != std::string::npos) {
        return {at, {path, {}, path}};
      }
    }
  }
  const std::map<std::string, fs::path> held = parts(root);
  const bool has_classes = std::ranges::any_of(
      held, [](const auto& part) { return is_folder(part.second) || is_archive(part.second); });
  const bool only_splits =
      std::ranges::all_of(
          held,
          [](const auto& part) { return !is_folder(part.second) || split_named(part.first); }) &&
      std::ranges::any_of(held, [](const auto& part) { return is_folder(part.second); });
  const bool is_data = (has_classes && !only_splits) || (kind_.loose && holds_samples(root));
  return {root, {is_data ? root : fs::path()}};
}

Explorer::Splits Explorer::open_path(const DataSpec& data) {
  Splits splits{.folder = data.path, .sources = {}};
  const bool is_plain_file = is_file(data.path) && !is_archive(data.path);
  if (is_plain_file && !is_given(data.train)) {
    const std::optional<Collection> all = kind_.loose ? std::nullopt : read_collection(data.path);
    splits = {data.path.parent_path(), {data.path, {}, all && all->has_splits ? data.path : ""}};
  } else if (is_file(data.path)) {
    splits.folder = is_plain_file ? data.path.parent_path() : cache_.unpack(data.path);
  } else if (!data.path.empty() && !is_folder(data.path)) {
    fail_missing(data, fmt::format("the data folder {} does not exist", data.path.string()),
                 "Pass --data with the folder that holds the data.");
  }
  if (!is_given(data.train) && !is_plain_file) {
    if (!data.path.empty()) splits = discover(splits.folder);
    if (splits.sources[0].empty()) {
      fail_missing(data,
                   data.path.empty()
                       ? "the config names no training data"
                       : fmt::format("the config names no training data, and none was found in {}",
                                     data.path.string()),
                   "Set data.train (in a SLAYER file, training.path.train) to a sample list or a "
                   "folder of class folders, or set data.generate.");
    }
  }
  return splits;
}

Explorer::Splits Explorer::find(const DataSpec& data) {
  has_pattern_ = !data.pattern.empty();
  kind_.loose = kind_.loose || has_pattern_;
  Splits splits = open_path(data);
  const std::array specs{&data.train, &data.validation, &data.test};
  const std::array held_out{false, data.validation_fraction > 0, data.test_fraction > 0};
  const std::array chosen{false, !data.validation_where.empty(), !data.test_where.empty()};
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (held_out[i] && !splits.sources[i].empty()) refuse_fraction(i, splits.sources[i]);
    if (chosen[i] && !splits.sources[i].empty()) {
      throw InputError(fmt::format(
          "{}_where is set, but the data has that split of its own, {}\n  Remove the key.",
          split_keys[i], splits.sources[i].string()));
    }
    if (is_given(*specs[i])) splits.sources[i].clear();
    const fs::path& source = specs[i]->source;
    if (source.empty()) continue;
    splits.sources[i] = locate(splits.folder, source);
    if (!splits.sources[i].empty()) continue;
    fail_missing(data,
                 fmt::format("{}: there is no file or folder {}", split_keys[i],
                             (data.path / source).string()),
                 "Correct the path, or pass --data with the folder that holds it.");
  }
  return splits;
}

}  // namespace snn
