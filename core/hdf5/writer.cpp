#include "core/hdf5/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <functional>
#include <numeric>
#include <set>
#include <system_error>

#include "core/hdf5/handle.hpp"
#include "core/output_file.hpp"
#include "snn/error.hpp"

namespace snn::hdf5 {
namespace {

namespace fs = std::filesystem;
using Sizes = std::vector<hsize_t>;

/// Small enough to stay in the processor's cache while it is copied, summed and written.
constexpr hsize_t chunk_bytes = hsize_t{256} * 1024;

hsize_t product(std::span<const hsize_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), hsize_t{1}, std::multiplies{});
}

Handle make_space(const Sizes& sizes, const hsize_t* limits = nullptr) {
  return Handle(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), limits));
}

Handle make_text_type(std::size_t longest) {
  Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type.id(), longest + 1);
  H5Tset_cset(type.id(), H5T_CSET_UTF8);
  return type;
}

/// Equal chunks of whole rows, because the last one takes its full size in the file.
Handle make_layout(Sizes sizes, hid_t type, bool compress) {
  Handle layout(H5Pcreate(H5P_DATASET_CREATE));
  // Filters cannot cover strings of variable length.
  if (sizes.empty() || product(sizes) == 0 || H5Tis_variable_str(type) > 0) return layout;
  const hsize_t row_bytes = product(std::span(sizes).subspan(1)) * H5Tget_size(type);
  const hsize_t max_rows = std::max<hsize_t>(chunk_bytes / row_bytes, 1);
  const hsize_t chunks = (sizes[0] + max_rows - 1) / max_rows;
  sizes[0] = (sizes[0] + chunks - 1) / chunks;
  H5Pset_chunk(layout.id(), static_cast<int>(sizes.size()), sizes.data());
  if (compress && H5Zfilter_avail(H5Z_FILTER_DEFLATE) > 0) H5Pset_deflate(layout.id(), 1);
  H5Pset_fletcher32(layout.id());
  return layout;
}

}  // namespace

struct Writer::Impl {
  explicit Impl(const fs::path& destination) : path(destination), partial(destination) {}

  fs::path path;
  PartialPath partial;
  Handle file{-1};
  std::set<std::string> growing;

  void check(bool succeeded, std::string_view what) const {
    if (succeeded) return;
    throw Error(fmt::format(
        "{}: cannot write {}: {}", path.string(), what,
        errno != 0 ? std::generic_category().message(errno) : "HDF5 refused the request"));
  }

  [[nodiscard]] Sizes checked_sizes(const std::string& name, const std::vector<std::int64_t>& shape,
                                    std::size_t count) const {
    Sizes sizes(shape.begin(), shape.end());
    if (product(sizes) != count) {
      throw Error(fmt::format("{}: {} has {} values but its shape holds {}", path.string(), name,
                              count, product(sizes)));
    }
    return sizes;
  }

  [[nodiscard]] Handle create(const std::string& name, hid_t type, const Sizes& sizes,
                              bool grows) const {
    errno = 0;
    std::array<hsize_t, H5S_MAX_RANK> limits{};
    std::copy_n(sizes.begin(), std::min(sizes.size(), limits.size()), limits.begin());
    if (grows) limits[0] = H5S_UNLIMITED;
    const Handle links(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(links.id(), 1);
    return Handle(H5Dcreate2(file.id(), name.c_str(), type, make_space(sizes, limits.data()).id(),
                             links.id(), make_layout(sizes, type, grows).id(), H5P_DEFAULT));
  }

  void dataset(const std::string& name, hid_t type, const Sizes& sizes, const void* data) const {
    Handle set = create(name, type, sizes, false);
    check(set.valid(), name);
    if (product(sizes) == 0) return;
    check(H5Dwrite(set.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0 && set.close(), name);
  }

  void append(const std::string& name, hid_t type, const Sizes& sizes, const void* data) {
    errno = 0;
    const bool is_new = growing.insert(name).second;
    Handle set = is_new ? create(name, type, sizes, true)
                        : Handle(H5Dopen2(file.id(), name.c_str(), H5P_DEFAULT));
    check(set.valid(), name);

    Sizes start(sizes.size(), 0);
    if (!is_new) {
      Sizes total(H5S_MAX_RANK);
      const Handle old_space(H5Dget_space(set.id()));
      total.resize(std::max(H5Sget_simple_extent_dims(old_space.id(), total.data(), nullptr), 1));
      if (!std::equal(total.begin() + 1, total.end(), sizes.begin() + 1, sizes.end())) {
        throw Error(fmt::format("{}: the rows of {} change shape", path.string(), name));
      }
      start[0] = total[0];
      total[0] += sizes[0];
      check(H5Dset_extent(set.id(), total.data()) >= 0, name);
    }
    const Handle place(H5Dget_space(set.id()));
    H5Sselect_hyperslab(place.id(), H5S_SELECT_SET, start.data(), nullptr, sizes.data(), nullptr);
    const herr_t status =
        H5Dwrite(set.id(), type, make_space(sizes).id(), place.id(), H5P_DEFAULT, data);
    check(status >= 0 && set.close(), name);
  }

  void attribute(const std::string& name, hid_t type, const void* data) const {
    errno = 0;
    const Handle created(
        H5Acreate2(file.id(), name.c_str(), type, make_space({}).id(), H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(created.id(), type, data) >= 0, name);
  }
};

Writer::Writer(const fs::path& path) : impl_(std::make_unique<Impl>(path)) {
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {
    throw InputError(fmt::format("{}: cannot be replaced: it is not a file", path.string()));
  }
  const auto lock = lock_hdf5();
  const Handle access = file_access();
  // The format of 1.10 is the first whose chunk indexes have checksums.
  H5Pset_libver_bounds(access.id(), H5F_LIBVER_V110, H5F_LIBVER_V110);
  // Without a chunk cache, a full disk fails the write itself rather than a later close.
  H5Pset_cache(access.id(), 0, 0, 0, 0.0);
  errno = 0;
  impl_->file =
      Handle(H5Fcreate(impl_->partial.path().c_str(), H5F_ACC_EXCL, H5P_DEFAULT, access.id()));
  impl_->partial.check_created(impl_->file.valid());
}

Writer::~Writer() = default;

void Writer::write_attribute(const std::string& name, std::string_view text) {
  const auto lock = lock_hdf5();
  impl_->attribute(name, make_text_type(text.size()).id(), std::string(text).c_str());
}

void Writer::write_attribute(const std::string& name, std::int64_t number) {
  const auto lock = lock_hdf5();
  impl_->attribute(name, native_type<std::int64_t>(), &number);
}

void Writer::write_attribute(const std::string& name, double number) {
  const auto lock = lock_hdf5();
  impl_->attribute(name, native_type<double>(), &number);
}

template <class T>
void Writer::write(const std::string& name, const std::vector<std::int64_t>& shape,
                   std::span<const T> values) {
  const auto lock = lock_hdf5();
  impl_->dataset(name, native_type<T>(), impl_->checked_sizes(name, shape, values.size()),
                 values.data());
}

using Axes = const std::vector<std::int64_t>&;
template void Writer::write(const std::string&, Axes, std::span<const float>);
template void Writer::write(const std::string&, Axes, std::span<const double>);
template void Writer::write(const std::string&, Axes, std::span<const std::int64_t>);
template void Writer::write(const std::string&, Axes, std::span<const std::uint64_t>);
template void Writer::write(const std::string&, Axes, std::span<const std::uint8_t>);

void Writer::write_array(const std::string& name, const Array& array) {
  write<float>(name, array.shape, array.values);
}

// Of fixed length, because HDF5 keeps strings of variable length where no checksum covers them.
void Writer::write_texts(const std::string& name, const std::vector<std::string>& texts) {
  const auto lock = lock_hdf5();
  std::size_t longest = 0;
  for (const std::string& text : texts) longest = std::max(longest, text.size());
  std::string bytes;
  for (const std::string& text : texts) bytes.append(text).append(longest + 1 - text.size(), '\0');
  impl_->dataset(name, make_text_type(longest).id(), {texts.size()}, bytes.data());
}

void Writer::write_strings(const std::string& name, const std::vector<std::int64_t>& shape,
                           const std::vector<std::string>& texts) {
  const auto lock = lock_hdf5();
  const Handle type = make_text_type(0);
  H5Tset_size(type.id(), H5T_VARIABLE);
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  impl_->dataset(name, type.id(), impl_->checked_sizes(name, shape, texts.size()),
                 static_cast<const void*>(pointers.data()));
}

void Writer::write_padded(const std::string& name, std::string text, std::size_t width) {
  const auto lock = lock_hdf5();
  const Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type.id(), width);
  H5Tset_strpad(type.id(), H5T_STR_NULLPAD);
  text.resize(width, '\0');
  impl_->dataset(name, type.id(), {1}, text.data());
}

void Writer::create_ordered_group(const std::string& name) {
  const auto lock = lock_hdf5();
  const Handle links(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(links.id(), 1);
  const Handle ordered(H5Pcreate(H5P_GROUP_CREATE));
  H5Pset_link_creation_order(ordered.id(), H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
  const Handle group(
      H5Gcreate2(impl_->file.id(), name.c_str(), links.id(), ordered.id(), H5P_DEFAULT));
  impl_->check(group.valid(), name);
}

void Writer::write_flag(const std::string& name, bool flag) {
  const auto lock = lock_hdf5();
  const std::array<std::int8_t, 2> codes{0, 1};
  const Handle type(H5Tenum_create(H5T_NATIVE_INT8));
  H5Tenum_insert(type.id(), "FALSE", codes.data());
  H5Tenum_insert(type.id(), "TRUE", &codes[1]);
  impl_->dataset(name, type.id(), {}, &codes[flag ? 1 : 0]);
}

void Writer::append(const std::string& name, const Array& rows) {
  const auto lock = lock_hdf5();
  const Sizes sizes = impl_->checked_sizes(name, rows.shape, rows.values.size());
  if (!rows.values.empty()) impl_->append(name, native_type<float>(), sizes, rows.values.data());
}

template <class T>
void Writer::append(const std::string& name, std::span<const T> values) {
  const auto lock = lock_hdf5();
  if (!values.empty()) {
    impl_->append(name, native_type<T>(), {values.size()}, values.data());
  } else if (!impl_->growing.contains(name)) {
    impl_->dataset(name, native_type<T>(), {0}, nullptr);
  }
}

template void Writer::append(const std::string&, std::span<const std::int64_t>);
template void Writer::append(const std::string&, std::span<const std::uint16_t>);

void Writer::commit() {
  errno = 0;
  impl_->check(impl_->file.close(), "the file");
  impl_->partial.commit();
}

}  // namespace snn::hdf5
