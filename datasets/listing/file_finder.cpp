#include "datasets/listing/file_finder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/files/text_lines.hpp"
#include "datasets/formats/formats.hpp"

namespace snn {
namespace {

std::string portable(std::string name) {
  std::ranges::replace(name, '\\', '/');
  return name;
}

}  // namespace

bool SampleKind::matches(std::string_view name) const {
  // The first test is the usual case, and is quick.
  return std::ranges::any_of(suffixes, [&](auto suffix) { return name.ends_with(suffix); }) ||
         std::ranges::count(suffixes, suffix_of(without_compression_suffix(name))) > 0;
}

std::string SampleKind::suffix_list() const { return fmt::format("{}", fmt::join(suffixes, ", ")); }

SampleKind recordings_kind() { return {"recording", event_suffixes()}; }

bool may_group_thousands(std::string_view id) {
  return id.size() > 4 && id.find_first_of(".,") == id.size() - 4 && parse_number(id).has_value();
}

FileFinder::FileFinder(std::vector<fs::path> folders, SampleKind kind)
    : folders_(std::move(folders)), kind_(kind) {}

std::optional<fs::path> FileFinder::in_any_case(fs::path folder, const fs::path& name) {
  for (const fs::path& part : name) {
    if (is_folder(folder / part)) {
      folder /= part;
      continue;
    }
    const auto [listed, is_new] = names_.try_emplace(folder);
    if (is_new && (folder.empty() || is_folder(folder))) {
      for (const std::string& own : names_in(folder))
        listed->second.emplace(normal_form(own, true), own);
    }
    const auto found = listed->second.find(normal_form(part, true));
    if (found == listed->second.end()) return std::nullopt;
    folder /= found->second;
  }
  return folder;
}

std::optional<fs::path> FileFinder::search(const fs::path& folder, const std::string& id,
                                           bool any_case) {
  const auto file = [&](const std::string& name) -> std::optional<fs::path> {
    const std::optional<fs::path> path = any_case ? in_any_case(folder, name) : folder / name;
    return path && is_file(ItemPath(*path).file) ? path : std::nullopt;
  };
  std::optional<fs::path> named = file(id);
  if (named && kind_.matches(id)) return named;
  for (const std::string_view suffix : kind_.suffixes) {
    if (auto found = file(id + std::string(suffix))) return found;
  }
  return named;  // Its reader will say if something is wrong with it.
}

std::optional<fs::path> FileFinder::sample(const std::string& id) {
  if (id.empty()) return std::nullopt;
  std::vector<std::string> spellings{portable(id)};
  if (const std::optional<int> number = parse_whole_number(id);
      number && !may_group_thousands(id)) {
    spellings.push_back(std::to_string(*number));
  }
  for (const fs::path& folder : folders_) {
    for (const std::string& spelling : spellings) {
      for (const bool any_case : {false, true}) {
        if (auto found = search(folder, spelling, any_case)) return found;
      }
    }
  }
  return std::nullopt;
}

fs::path FileFinder::exactly(const std::string& name) {
  for (const fs::path& folder : folders_) {
    fs::path path = folder / portable(name);
    if (is_file(ItemPath(path).file)) return path;
    if (const auto found = in_any_case(folder, portable(name))) return *found;
  }
  return folders_.front() / portable(name);
}

}  // namespace snn
