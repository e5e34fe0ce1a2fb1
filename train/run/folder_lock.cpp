#include "train/run/folder_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <string>
#include <system_error>

#include "snn/error.hpp"
#include "train/distributed/ranks.hpp"

namespace snn {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& folder, const std::error_code& error) {
  const std::string message =
      fmt::format("{}: cannot write results there: {}\n  Choose another --out.", folder.string(),
                  error.message());
  if (error.value() == ENOSPC || error.value() == EDQUOT) throw Error(message);
  throw InputError(message);
}

bool is_at(int descriptor, const fs::path& path) {
  struct stat held{};
  struct stat named{};
  return fstat(descriptor, &held) == 0 && stat(path.c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

/// The process that a lock file names; empty if the file is not ours, or is new.
std::string holder_of(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line.starts_with("process ") && line.find(" on ") != std::string::npos ? line : "";
}

}  // namespace

FolderLock::FolderLock(const RunOptions& options) : path_(options.out / ".lock") {
  const fs::path& folder = options.out;
  std::error_code error;
  if (options.resume && options.overwrite)
    throw InputError("--resume and --overwrite exclude each other. Give one of them.");
  if (options.resume && !fs::exists(folder, error)) {
    throw InputError(
        fmt::format("nothing to resume: {} does not exist\n"
                    "  Name the run's folder with --out, or start it without --resume.",
                    folder.string()));
  }
  for (fs::path p = folder; p.has_relative_path() && !fs::exists(p, error); p = p.parent_path())
    made_.push_back(p);
  // A run that is ending removes the file, perhaps just after it has been opened here.
  do {
    if (descriptor_ >= 0) close(descriptor_);
    if (fs::create_directories(folder, error); error) refuse(folder, error);
    owns_file_ = !fs::exists(fs::symlink_status(path_, error)) || !holder_of(path_).empty();
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) refuse(folder, {errno, std::generic_category()});
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) continue;
    if (errno != EWOULDBLOCK) {
      options.on_warning(fmt::format("{} has no locks, so nothing keeps a second run out of it.",
                                     folder.string()));
      return;
    }
    close(descriptor_);
    const std::string holder = holder_of(path_);
    throw InputError(
        fmt::format("{} is in use by another run{}\n  Wait for it to end, or choose another --out.",
                    folder.string(), holder.empty() ? "" : " (" + holder + ")"));
  } while (!is_at(descriptor_, path_));
  if (!owns_file_) return;
  const std::string name = fmt::format("process {} on {}\n", getpid(), host_name());
  if (ftruncate(descriptor_, 0) != 0 || write(descriptor_, name.data(), name.size()) < 0)
    return;  // The name is only for the message above.
}

FolderLock::~FolderLock() {
  if (owns_file_) unlink(path_.c_str());
  close(descriptor_);
  for (const fs::path& folder : made_) rmdir(folder.c_str());
}

}  // namespace snn
