// What the users of the HDF5 C API share.
#pragma once

#include <hdf5.h>

#include <cstdint>
#include <type_traits>
#include <utility>

#include "core/hdf5/lock.hpp"

namespace snn::hdf5 {

static_assert(std::is_same_v<hid_t, std::int64_t>, "HDF5 1.10 or later is needed");

/// Owns an identifier of any kind. A failed call gives an invalid one, which makes the calls that
/// take it fail too, so a sequence needs checking only at its end.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() { close(); }

  /// False if what was written could not be flushed.
  bool close() {
    if (id_ < 0) return true;
    const auto lock = lock_hdf5();
    return H5Idec_ref(std::exchange(id_, -1)) >= 0;
  }
  [[nodiscard]] bool valid() const { return id_ >= 0; }
  [[nodiscard]] hid_t id() const { return id_; }

 private:
  hid_t id_;
};

/// The properties with which every file is opened. The caller holds the lock.
inline Handle file_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_sec2(access.id());  // The global heap is read through this driver's descriptor.
#if H5_VERSION_GE(1, 12, 1) || (H5_VERS_MINOR == 10 && H5_VERSION_GE(1, 10, 7))
  // Files appear whole, by renaming, and many cluster file systems refuse locks.
  H5Pset_file_locking(access.id(), false, true);
#endif
  return access;
}

template <class T>
hid_t native_type() {
  if constexpr (std::is_same_v<T, float>) return H5T_NATIVE_FLOAT;
  if constexpr (std::is_same_v<T, double>) return H5T_NATIVE_DOUBLE;
  if constexpr (std::is_same_v<T, std::int64_t>) return H5T_NATIVE_INT64;
  if constexpr (std::is_same_v<T, std::uint64_t>) return H5T_NATIVE_UINT64;
  if constexpr (std::is_same_v<T, std::uint16_t>) return H5T_NATIVE_UINT16;
  if constexpr (std::is_same_v<T, std::uint8_t>) return H5T_NATIVE_UINT8;
}

}  // namespace snn::hdf5
