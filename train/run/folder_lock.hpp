#pragma once

#include <filesystem>
#include <vector>

#include "snn/run.hpp"

namespace snn {

/// Keeps other runs out of a folder, by a lock on the file .lock that ends with the process.
class FolderLock {
 public:
  /// Creates RunOptions::out. Throws InputError if that folder is in use, cannot be written, or is
  /// to be resumed and does not exist.
  explicit FolderLock(const RunOptions& options);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  /// Removes the folders that it made, if they are empty and keep() was not called.
  ~FolderLock();

  void keep() { made_.clear(); }

 private:
  std::filesystem::path path_;
  std::vector<std::filesystem::path> made_;  ///< The innermost first.
  int descriptor_ = -1;
  bool owns_file_ = false;  ///< A .lock of the user's is locked, but neither written nor removed.
};

}  // namespace snn
