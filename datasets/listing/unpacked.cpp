#include "datasets/listing/unpacked.hpp"

#include <algorithm>
#include <system_error>

#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/listing/layout.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

/// Such as a README or __MACOSX, which says nothing of where the data is.
bool is_incidental(const fs::path& member) {
  return std::ranges::any_of(member, [](const fs::path& part) {
    return is_litter(part.native()) || is_about_the_data(part);
  });
}

}  // namespace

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

}  // namespace snn
