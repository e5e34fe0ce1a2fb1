#include "datasets/download.hpp"

#include <fmt/format.h>

#include <functional>
#include <system_error>

#include "core/output_file.hpp"
#include "core/text.hpp"
#include "datasets/download_transfer.hpp"
#include "datasets/files/archive.hpp"
#include "datasets/files/md5.hpp"
#include "datasets/files/paths.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

std::string md5_of(const fs::path& path) {
  Md5 md5;
  ByteStream bytes((InputFile(path)));
  for (std::string_view block; !(block = bytes.take(1U << 20U)).empty();) md5.add(block);
  return md5.finish();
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

void fetch(const RemoteFile& file, const PublicSet& set, const fs::path& folder,
           const DownloadObserver& observer) {
  if (file.url.empty()) {
    throw Error(
        fmt::format("{} cannot be downloaded by a program\n  {}", file.name, by_hand(set, folder)));
  }
  const fs::path partial = folder / (file.name + ".partial");
  Transfer transfer(partial, observer);
  observer.note(
      fmt::format("{} {}", fs::file_size(partial) > 0 ? "Resuming" : "Downloading", file.url));
  std::function<bool()> is_complete;
  if (!file.md5.empty()) is_complete = [&] { return md5_of(partial) == file.md5; };
  if (const std::string failure = transfer.fetch(file.url, is_complete); !failure.empty()) {
    if (fs::file_size(partial) == 0) fs::remove(partial);
    throw Error(
        fmt::format("cannot download {}: {}\n  Run this again to go on where it stopped.\n  {}",
                    file.name, failure, by_hand(set, folder)));
  }
  if (const std::string found = md5_of(partial); !file.md5.empty() && found != file.md5) {
    fs::remove(partial);
    throw Error(fmt::format(
        "the download of {} has the MD5 {} and not {}, so it was removed\n  Run this again.\n  {}",
        file.name, found, file.md5, by_hand(set, folder)));
  }
  fs::rename(partial, folder / file.name);
}

void unpack(const fs::path& archive, const DownloadObserver& observer) {
  observer.note(fmt::format("Unpacking {}", archive.string()));
  const fs::path folder = archive.parent_path();
  const PartialPath partial(folder / ".unpacking");
  extract(archive, partial.path());
  for (const std::string& name : names_in(partial.path())) {
    if (fs::exists(fs::symlink_status(folder / name))) {
      observer.note(
          fmt::format("{} is there already, and stays as it is.", (folder / name).string()));
    } else {
      fs::rename(partial.path() / name, folder / name);
    }
  }
}

}  // namespace

void download(const PublicSet& set, const fs::path& folder, const DownloadObserver& observer) {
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
      fetch(file, set, folder, observer);
    } else if (!is_file(path)) {
      throw InputError(fmt::format(
          "{}: exists and is not a file\n  Move it away, and run this again.", path.string()));
    } else if (const std::string found = md5_of(path); !file.md5.empty() && found != file.md5) {
      throw InputError(
          fmt::format("{}: has the MD5 {} and not {}\n  Move it away, and run this again.",
                      path.string(), found, file.md5));
    }
    observer.note(fmt::format(file.md5.empty()
                                  ? fmt::runtime("{}: there is no checksum to check it by.")
                                  : fmt::runtime("{}: the checksum is right."),
                              file.name));
    try {
      if (is_archive(path)) unpack(path, observer);
    } catch (const InputError& failure) {
      throw InputError(fmt::format("{}\n  To fetch it anew, delete it first.", failure.what()));
    }
  }
}

}  // namespace snn
