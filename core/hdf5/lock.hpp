// Few builds of HDF5 are safe for threads, so only one thread at a time may be inside it.
#pragma once

#include <filesystem>
#include <mutex>

namespace snn {

/// Hold it around calls of HDF5's C API, and of libraries that use it. hdf5::File, hdf5::Writer and
/// the destructor of hdf5::Handle take it themselves.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_hdf5();

namespace hdf5 {

/// Holds that lock, and names the file that exit_if_hdf5_crashes() blames for a crash meanwhile.
class ReadLock {
 public:
  /// `path` must outlive the lock.
  explicit ReadLock(const std::filesystem::path& path);
  ReadLock(const ReadLock&) = delete;
  ReadLock& operator=(const ReadLock&) = delete;
  ~ReadLock();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  const char* outer_path_;
};

}  // namespace hdf5
}  // namespace snn
