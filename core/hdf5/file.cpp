#include "core/hdf5/file.hpp"

#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <fstream>
#include <functional>
#include <system_error>
#include <utility>

extern "C" {}

#include "core/hdf5/global_heap.hpp"
#include "core/hdf5/handle.hpp"
#include "core/hdf5/lzf.hpp"
#include "snn/error.hpp"

namespace snn::hdf5 {
namespace {

constexpr std::string_view damaged = "cannot be read: the file is damaged";

std::string why_unopened(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return "is a folder, not a file";
  std::ifstream stream(path, std::ios::binary);
  if (!stream) return std::generic_category().message(errno);
  std::array<char, 4> start{};
  stream.read(start.data(), start.size());
  if (stream.gcount() == 0) return "the file is empty";
  if (std::string_view(start.data(), start.size()) != "\x89HDF") return "not an HDF5 file";
  return "the file is damaged or cut short";
}

/// Whether a number's bits lie within its bytes. HDF5 converts numbers without checking that.
bool is_sound(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  const std::size_t bits = 8 * H5Tget_size(type);
  if (kind == H5T_ENUM || kind == H5T_VLEN) {
    const Handle base(H5Tget_super(type));
    return is_sound(base.id()) && (kind == H5T_VLEN || bits == 8 * H5Tget_size(base.id()));
  }
  if (kind != H5T_INTEGER && kind != H5T_FLOAT) return bits > 0;
  const std::size_t precision = H5Tget_precision(type);
  if (bits > 128 || precision == 0 || H5Tget_offset(type) + precision > bits) return false;
  if (kind == H5T_INTEGER) return true;
  std::size_t sign = 0;
  std::size_t exponent = 0;
  std::size_t exponent_bits = 0;
  std::size_t mantissa = 0;
  std::size_t mantissa_bits = 0;
  H5Tget_fields(type, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits);
  return exponent_bits > 0 && mantissa_bits > 0 && mantissa + mantissa_bits <= exponent &&
         exponent + exponent_bits <= sign && sign < bits;
}

/// Whether each size is within its stored maximum. HDF5 would read the excess as empty chunks,
/// which can take minutes and all the memory.
bool has_sound_shape(hid_t dataset) {
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  std::array<hsize_t, H5S_MAX_RANK> limits{};
  const Handle space(H5Dget_space(dataset));
  return H5Sget_simple_extent_dims(space.id(), sizes.data(), limits.data()) >= 0 &&
         std::ranges::equal(sizes, limits, std::less_equal{});
}

Handle open_attribute(const File& file, hid_t root, const std::string& name) {
  if (!file.has_attribute(name)) file.fail(name, "is missing");
  Handle attribute(H5Aopen(root, name.c_str(), H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute.id())).id()) != 1) {
    file.fail(name, "should hold one value");
  }
  if (!is_sound(Handle(H5Aget_type(attribute.id())).id())) file.fail(name, damaged);
  return attribute;
}

/// The number of elements, unless it is more than the file could hold: deflate gains 1032 to 1
/// at best.
std::size_t element_count(const File& file, hid_t root, const std::string& name, hid_t dataset) {
  const hssize_t count = H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset)).id());
  const std::size_t width = H5Tget_size(Handle(H5Dget_type(dataset)).id());
  hsize_t file_bytes = 0;
  H5Fget_filesize(root, &file_bytes);
  if (count < 0 || width == 0 || std::cmp_greater(count, file_bytes * 2048 / width)) {
    file.fail(name, damaged);
  }
  return static_cast<std::size_t>(count);
}

std::vector<std::string> read_strings(const File& file, const std::string& name, hid_t object,
                                      hid_t type, std::size_t count, const ReadElements& read) {
  if (H5Tget_class(type) != H5T_STRING) file.fail(name, "should hold text");
  std::vector<std::string> texts;
  if (count == 0) return texts;
  if (H5Tis_variable_str(type) > 0) {
    auto stored = read_variable_length(object, type, count, read);
    if (!stored) file.fail(name, damaged);
    for (const std::string& text : *stored) texts.push_back(text.substr(0, text.find('\0')));
    return texts;
  }
  const std::size_t width = H5Tget_size(type);
  std::string bytes(count * width, '\0');
  if (!read(type, bytes.data())) file.fail(name, damaged);
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    texts.emplace_back(&bytes[at], strnlen(&bytes[at], width));
  }
  return texts;
}

}  // namespace

File::File(std::filesystem::path path, Handle file)
    : path_(std::move(path)),
      file_(new Handle(std::move(file)), [path = path_](const Handle* handle) {
        const ReadLock lock(path);
        delete handle;
      }) {}

File File::open(const std::filesystem::path& path) {
  const ReadLock lock(path);
  const Handle access = file_access();
  register_lzf();
  Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.id()));
  if (!file.valid()) throw InputError(fmt::format("{}: {}", path.string(), why_unopened(path)));
  return {path, std::move(file)};
}

void File::fail(const std::string& name, std::string_view problem) const {
  throw InputError(fmt::format("{}: \"{}\" {}", path_.string(), name, problem));
}

bool File::has(const std::string& name) const {
  const ReadLock lock(path_);
  // H5Lexists fails, rather than answering no, if a group on the way is absent.
  for (std::size_t end = name.find('/', 1);; end = name.find('/', end + 1)) {
    const std::string part = name.substr(0, end);
    const htri_t exists = H5Lexists(file_->id(), part.c_str(), H5P_DEFAULT);
    if (exists < 0) fail(part, damaged);
    if (exists == 0) return false;
    if (end == std::string::npos) return true;
    const Handle parent(H5Oopen(file_->id(), part.c_str(), H5P_DEFAULT));
    if (!parent.valid()) fail(part, damaged);
    if (H5Iget_type(parent.id()) != H5I_GROUP) return false;
  }
}

std::vector<std::string> File::datasets(const std::string& group) const {
  const ReadLock lock(path_);
  std::vector<std::string> names;
  if (group != "/" && !has(group)) return names;
  // The type of the third argument depends on HDF5's version.
  const auto visit = [](hid_t parent, const char* name, const auto*, void* list) -> herr_t {
    const Handle object(H5Oopen(parent, name, H5P_DEFAULT));
    if (!object.valid()) return -1;
    if (H5Iget_type(object.id()) == H5I_DATASET) {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    }
    return 0;
  };
  const Handle parent(H5Gopen2(file_->id(), group.c_str(), H5P_DEFAULT));
  if (H5Lvisit(parent.id(), H5_INDEX_NAME, H5_ITER_INC, visit, &names) < 0) fail(group, damaged);
  return names;
}

std::vector<std::string> File::members(const std::string& group) const {
  const ReadLock lock(path_);
  if (!has(group)) fail(group, "is missing");
  std::vector<std::string> names;
  const auto visit = [](hid_t, const char* name, const auto*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  const Handle parent(H5Gopen2(file_->id(), group.c_str(), H5P_DEFAULT));
  if (H5Literate(parent.id(), H5_INDEX_NAME, H5_ITER_INC, nullptr, visit, &names) < 0)
    fail(group, "is not a group");
  return names;
}

bool File::holds_text(const std::string& name) const {
  const ReadLock lock(path_);
  return H5Tget_class(Handle(H5Dget_type(dataset(name).id())).id()) == H5T_STRING;
}

Handle File::dataset(const std::string& name) const {
  const ReadLock lock(path_);
  if (!has(name)) fail(name, "is missing");
  Handle object(H5Oopen(file_->id(), name.c_str(), H5P_DEFAULT));
  if (!object.valid()) fail(name, damaged);
  if (H5Iget_type(object.id()) != H5I_DATASET) fail(name, "is not a dataset");
  if (!is_sound(Handle(H5Dget_type(object.id())).id()) || !has_sound_shape(object.id()))
    fail(name, damaged);
  return object;
}

std::vector<std::int64_t> File::shape(const std::string& name) const {
  const ReadLock lock(path_);
  const Handle space(H5Dget_space(dataset(name).id()));
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = H5Sget_simple_extent_dims(space.id(), sizes.data(), nullptr);
  if (rank < 0) fail(name, damaged);
  return {sizes.begin(), sizes.begin() + rank};
}

template <class T>
std::vector<T> File::read(const std::string& name) const {
  const ReadLock lock(path_);
  const Handle dataset = this->dataset(name);
  const H5T_class_t kind = H5Tget_class(Handle(H5Dget_type(dataset.id())).id());
  if (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM) {
    fail(name, "should hold numbers");
  }
  std::vector<T> values(element_count(*this, file_->id(), name, dataset.id()));
  if (!values.empty() &&
      H5Dread(dataset.id(), native_type<T>(), H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) < 0) {
    fail(name, damaged);
  }
  return values;
}

template std::vector<float> File::read(const std::string&) const;
template std::vector<double> File::read(const std::string&) const;
template std::vector<std::int64_t> File::read(const std::string&) const;
template std::vector<std::uint64_t> File::read(const std::string&) const;
template std::vector<std::uint8_t> File::read(const std::string&) const;

Array File::read_array(const std::string& name) const {
  return {.shape = shape(name), .values = read<float>(name)};
}

std::vector<std::string> File::read_texts(const std::string& name) const {
  const ReadLock lock(path_);
  const Handle dataset = this->dataset(name);
  const Handle type(H5Dget_type(dataset.id()));
  const std::size_t count = element_count(*this, file_->id(), name, dataset.id());
  return read_strings(*this, name, dataset.id(), type.id(), count, [&](hid_t as, void* buffer) {
    return H5Dread(dataset.id(), as, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer) >= 0;
  });
}

std::string File::read_text(const std::string& name) const {
  std::vector<std::string> texts = read_texts(name);
  if (texts.size() != 1) fail(name, "should hold one text");
  return std::move(texts.front());
}

bool File::has_attribute(const std::string& name) const {
  const ReadLock lock(path_);
  const htri_t exists = H5Aexists(file_->id(), name.c_str());
  if (exists < 0) fail(name, damaged);
  return exists > 0;
}

std::string File::read_text_attribute(const std::string& name) const {
  const ReadLock lock(path_);
  const Handle attribute = open_attribute(*this, file_->id(), name);
  const Handle type(H5Aget_type(attribute.id()));
  const auto read = [&](hid_t as, void* buffer) {
    return H5Aread(attribute.id(), as, buffer) >= 0;
  };
  return read_strings(*this, name, attribute.id(), type.id(), 1, read).front();
}

double File::read_number_attribute(const std::string& name) const {
  const ReadLock lock(path_);
  double value = 0;
  if (H5Aread(open_attribute(*this, file_->id(), name).id(), H5T_NATIVE_DOUBLE, &value) < 0) {
    fail(name, "should hold a number");
  }
  return value;
}

}  // namespace snn::hdf5
