#include "datasets/listing/class_folders.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/formats/decoders.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/pipeline/account.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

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
      suffix_of(skipped.first) == ".png" ? "\n  For still images, set data.images." : ""));
}

}  // namespace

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

}  // namespace snn
