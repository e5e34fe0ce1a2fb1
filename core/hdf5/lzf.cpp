#include "core/hdf5/lzf.hpp"

#include <hdf5.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <mutex>

extern "C" {
#include <lzf.h>
}

namespace snn::hdf5 {
namespace {

constexpr H5Z_filter_t lzf_filter = 32000;
constexpr std::size_t largest_chunk = std::size_t{1} << 30U;

/// Replaces `*buffer` by what it unpacks to, and returns that size, or 0 on failure. h5py stores
/// the size of a chunk as the third of `values`; another filter before this one may have changed
/// it.
std::size_t unpack(unsigned flags, std::size_t value_count, const unsigned* values,
                   std::size_t packed_bytes, std::size_t* buffer_bytes, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || packed_bytes == 0) return 0;
  for (std::size_t room = std::max<std::size_t>(value_count > 2 ? values[2] : 0, packed_bytes);
       room <= largest_chunk; room *= 2) {
    void* chunk = H5allocate_memory(room, true);
    if (chunk == nullptr) return 0;
    errno = 0;
    const unsigned bytes = lzf_decompress(*buffer, static_cast<unsigned>(packed_bytes), chunk,
                                          static_cast<unsigned>(room));
    if (bytes > 0) {
      H5free_memory(*buffer);
      *buffer = chunk;
      *buffer_bytes = room;
      return bytes;
    }
    const bool too_small = errno == E2BIG;
    H5free_memory(chunk);
    if (!too_small) break;
  }
  return 0;
}

}  // namespace

void register_lzf() {
  static std::once_flag once;
  std::call_once(once, [] {
    // An h5py that shares this HDF5 has its own, which can also write.
    if (H5Zfilter_avail(lzf_filter) > 0) return;
    const H5Z_class2_t filter{H5Z_CLASS_T_VERS, lzf_filter, 0, 1, "lzf", nullptr, nullptr, unpack};
    H5Zregister(&filter);
  });
}

}  // namespace snn::hdf5
