#include "core/hdf5/global_heap.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/hdf5/handle.hpp"

namespace snn::hdf5 {
namespace {

using Objects = std::map<std::uint64_t, std::string_view>;

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = bytes.size(); i-- > 0;)
    value = value << 8U | static_cast<unsigned char>(bytes[i]);
  return value;
}

std::size_t padded(std::size_t bytes) { return (bytes + 7) / 8 * 8; }

/// A collection and each of its objects start with eight bytes and a size.
std::size_t header_bytes(std::size_t length_bytes) { return padded(8 + length_bytes); }

/// A conversion for HDF5 from variable-length data to arrays of bytes, which leaves the stored
/// references as they are.
herr_t keep_references(hid_t from, hid_t to, H5T_cdata_t* state, std::size_t /*count*/,
                       std::size_t /*stride*/, std::size_t /*background_stride*/, void* /*buffer*/,
                       void* /*background*/, hid_t /*transfer*/) {
  if (state->command != H5T_CONV_INIT) return 0;
  state->need_bkg = H5T_BKG_NO;
  return H5Tget_size(from) == H5Tget_size(to) ? 0 : -1;
}

Handle reference_type(hsize_t bytes) {
  Handle type(H5Tarray_create2(H5T_NATIVE_UCHAR, 1, &bytes));
  // It then serves all types of these two classes. A string of variable length counts as a list.
  [[maybe_unused]] static const herr_t once =
      H5Tregister(H5T_PERS_SOFT, "ranvier_references",
                  Handle(H5Tvlen_create(H5T_NATIVE_UCHAR)).id(), type.id(), keep_references);
  return type;
}

/// The collections of the file that holds an object. It keeps the last one that was used.
class GlobalHeap {
 public:
  explicit GlobalHeap(hid_t object) : file_(H5Iget_file_id(object)) {
    const Handle properties(H5Fget_create_plist(file_.id()));
    H5Pget_sizes(properties.id(), &address_bytes_, &length_bytes_);
    H5Pget_userblock(properties.id(), &base_);
    void* descriptor = nullptr;
    struct stat status{};
    if (H5Fget_vfd_handle(file_.id(), H5P_DEFAULT, &descriptor) < 0) return;
    descriptor_ = *static_cast<int*>(descriptor);
    if (fstat(descriptor_, &status) == 0 && std::cmp_greater(status.st_size, base_))
      size_ = status.st_size - base_;
  }

  /// Of the file, after its user block.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// A reference is the number of items, the address of a collection, and an index within that.
  [[nodiscard]] std::size_t reference_bytes() const { return 4 + address_bytes_ + 4; }

  /// Valid until the next call.
  std::optional<std::string_view> follow(std::string_view reference, std::size_t item_bytes) {
    const std::uint64_t bytes = little_endian(reference.substr(0, 4)) * item_bytes;
    const std::uint64_t address = little_endian(reference.substr(4, address_bytes_));
    if (address == 0) return bytes == 0 ? std::optional(std::string_view()) : std::nullopt;
    if (address != std::exchange(address_, address)) load();
    const auto found = objects_.find(little_endian(reference.substr(4 + address_bytes_)));
    if (found == objects_.end() || found->second.size() != bytes) return std::nullopt;
    return found->second;
  }

 private:
  /// Leaves no objects if the collection is damaged.
  void load() {
    objects_.clear();
    if (!read(header_bytes(length_bytes_)) || !collection_.starts_with("GCOL")) return;
    if (!read(little_endian(std::string_view(collection_).substr(8, length_bytes_)))) return;
    objects_ = parse_heap_collection(collection_, length_bytes_).value_or(Objects());
  }

  bool read(std::uint64_t bytes) {
    if (address_ > size_ || bytes > size_ - address_) return false;
    collection_.resize(bytes);
    for (std::size_t done = 0; done < bytes;) {
      const ssize_t got = pread(descriptor_, &collection_[done], bytes - done,
                                static_cast<off_t>(base_ + address_ + done));
      if (got <= 0) return false;
      done += got;
    }
    return true;
  }

  Handle file_;
  std::size_t address_bytes_ = 8;
  std::size_t length_bytes_ = 8;
  hsize_t base_ = 0;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
  std::uint64_t address_ = 0;
  std::string collection_;
  Objects objects_;
};

}  // namespace

std::optional<Objects> parse_heap_collection(std::string_view bytes, std::size_t length_bytes) {
  const std::size_t header = header_bytes(length_bytes);
  if (bytes.size() < header || !bytes.starts_with("GCOL\1")) return std::nullopt;
  bytes.remove_prefix(header);
  Objects objects;
  while (bytes.size() >= header) {
    const std::uint64_t index = little_endian(bytes.substr(0, 2));
    const std::uint64_t size = little_endian(bytes.substr(8, length_bytes));
    if (index == 0) break;  // The rest is free space.
    bytes.remove_prefix(header);
    if (size > bytes.size() || !objects.emplace(index, bytes.substr(0, size)).second)
      return std::nullopt;
    bytes.remove_prefix(std::min(padded(size), bytes.size()));
  }
  return objects;
}

std::optional<std::vector<std::string>> read_variable_length(hid_t object, hid_t type,
                                                             std::size_t count,
                                                             const ReadElements& read) {
  GlobalHeap heap(object);
  const std::size_t width = heap.reference_bytes();
  std::string references(count * width, '\0');
  if (!read(reference_type(width).id(), references.data())) return std::nullopt;
  const std::size_t item_bytes =
      H5Tis_variable_str(type) > 0 ? 1 : H5Tget_size(Handle(H5Tget_super(type)).id());
  std::vector<std::string> elements;
  std::uint64_t total_bytes = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::optional<std::string_view> bytes =
        heap.follow(std::string_view(references).substr(i * width, width), item_bytes);
    if (!bytes) return std::nullopt;
    total_bytes += bytes->size();
    if (total_bytes > heap.size()) return std::nullopt;  // Each element has an object of its own.
    elements.emplace_back(*bytes);
  }
  return elements;
}

}  // namespace snn::hdf5
