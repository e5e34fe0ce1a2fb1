// Downloading a public data set, or the file at an address.
#include <fmt/format.h>

#include <system_error>

#include "core/output_file.hpp"
#include "core/text.hpp"
#include "datasets/download_transfer.hpp"
#include "datasets/files/archive.hpp"
#include "datasets/files/md5.hpp"
#include "datasets/files/paths.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

PublicSet set_at_address(const std::string& name, const DownloadOptions& options) {
  const std::string path = name.substr(0, name.find_first_of("?#"));
  const std::string file = path.substr(path.rfind('/') + 1);
  if (file.empty() || file.starts_with('.')) {
    throw InputError(fmt::format("{} does not end in the name of a file", name));
  }
  if (!options.mirror.empty())
    throw InputError("--mirror is for a data set's name, not an address.");
  const std::string md5 = lower_case(options.md5);
  if (!md5.empty() &&
      (md5.size() != 32 || md5.find_first_not_of("0123456789abcdef") != std::string::npos)) {
    throw InputError(fmt::format("--md5 is \"{}\"; give 32 hexadecimal digits.", options.md5));
  }
  return {name, name, {{file, name, md5}}};
}

PublicSet named_set(const std::string& name, const DownloadOptions& options) {
  if (!options.md5.empty()) throw InputError("--md5 is for an address; a data set has its own.");
  PublicSet set = public_set(name);
  if (options.mirror.empty()) return set;
  set.by_hand = {};
  for (RemoteFile& file : set.files)
    file.url = fmt::format("{}/{}", trim(options.mirror, "/"), file.name);
  return set;
}

std::string by_hand(const PublicSet& set, const fs::path& folder) {
  std::string text = set.by_hand.empty()
                         ? "Or fetch these elsewhere"
                         : fmt::format("To get {}, {}\n  Fetch these", set.title, set.by_hand);
  text += fmt::format(", put them in {} under these names, and run this to check and unpack them:",
                      folder.string());
  for (const RemoteFile& file : set.files) {
    if (!is_file(folder / file.name)) text += fmt::format("\n    {}  {}", file.name, file.url);
  }
  return std::string(trim(text));
}

void unpack(const fs::path& archive, const DownloadOptions& options) {
  options.note(fmt::format("Unpacking {}", archive.string()));
  const fs::path folder = archive.parent_path();
  const PartialPath partial(folder / ".unpacking");
  extract(archive, partial.path());
  for (const std::string& name : names_in(partial.path())) {
    if (fs::exists(fs::symlink_status(folder / name))) {
      options.note(
          fmt::format("{} is there already, and stays as it is.", (folder / name).string()));
    } else {
      fs::rename(partial.path() / name, folder / name);
    }
  }
}

/// Fetches the files that `folder` lacks, checks them all and unpacks archives beside themselves.
void download(const PublicSet& set, const fs::path& folder, const DownloadOptions& options) {
  if (set.files.empty()) throw InputError(fmt::format("to get {}, {}", set.title, set.by_hand));
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw InputError(
        fmt::format("{}: cannot be made a folder: {}", folder.string(), error.message()));
  }
  for (const RemoteFile& file : set.files) {
    const fs::path path = folder / file.name;
    if (!fs::exists(fs::symlink_status(path))) {
      if (const std::optional<std::string> failure = fetch(file, folder, options))
        throw Error(fmt::format("{}\n  {}", *failure, by_hand(set, folder)));
    } else if (!is_file(path)) {
      throw InputError(fmt::format(
          "{}: exists and is not a file\n  Move it away, and run this again.", path.string()));
    } else if (const std::string found = md5_of(InputFile(path));
               !file.md5.empty() && found != file.md5) {
      throw InputError(
          fmt::format("{}: has the MD5 {} and not {}\n  Move it away, and run this again.",
                      path.string(), found, file.md5));
    }
    options.note(fmt::format(file.md5.empty()
                                 ? fmt::runtime("{}: there is no checksum to check it by.")
                                 : fmt::runtime("{}: the checksum is right."),
                             file.name));
    try {
      if (is_archive(path)) unpack(path, options);
    } catch (const InputError& failure) {
      throw InputError(fmt::format("{}\n  To fetch it anew, delete it first.", failure.what()));
    }
  }
}

}  // namespace

std::vector<std::string> downloadable_datasets() {
  std::vector<std::string> names;
  for (const PublicSet& set : public_sets()) names.emplace_back(set.name);
  return names;
}

std::string download_dataset(const std::string& name, const fs::path& folder,
                             const DownloadOptions& options) {
  const bool is_address = name.find("://") != std::string::npos;
  const PublicSet set = is_address ? set_at_address(name, options) : named_set(name, options);
  DownloadOptions observed = options;
  if (!observed.note) observed.note = [](const std::string&) {};
  if (!observed.progress) observed.progress = [](std::uint64_t, std::uint64_t) {};
  download(set, folder, observed);
  return std::string(set.name);
}

}  // namespace snn
