#include "datasets/formats/matlab_variables.hpp"

#include <fmt/format.h>
#include <matio.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>

#include "core/hdf5/lock.hpp"
#include "datasets/files/limits.hpp"
#include "datasets/tables/hdf5_records.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using Variable = std::unique_ptr<matvar_t, void (*)(matvar_t*)>;

constexpr int deepest_struct = 8;

[[noreturn]] void fail_damaged(const InputFile& file) {
  throw InputError(fmt::format(
      "{}: this MATLAB file is damaged or cut short\n  Download or copy it again.", file.name()));
}

/// matio gives zeros for what a file lacks. Each variable starts with its size.
void require_whole(const InputFile& file) {
  ByteStream bytes(file);
  const std::string_view head = bytes.require(128, "its header");
  const auto read = head.ends_with("MI") ? big_endian<std::uint32_t> : little_endian<std::uint32_t>;
  std::uint64_t at = head.size();
  for (std::array<char, 8> tag{}; file.read(at, tag) == tag.size();)
    at += tag.size() + read(&tag[4]);
  if (at > file.size()) fail_damaged(file);
}

NumberType type_of(const matvar_t& variable) {
  using enum NumberType::Kind;
  const matio_classes type = variable.class_type;
  if (variable.isComplex != 0 || type < MAT_C_DOUBLE || type > MAT_C_UINT64) return {};
  // After the two real types, signed and unsigned ones alternate.
  return {type <= MAT_C_SINGLE           ? real
          : (type - MAT_C_INT8) % 2 == 0 ? integer
                                         : natural,
          Mat_SizeOfClass(type)};
}

std::vector<std::uint64_t> shape_of(const matvar_t& variable) {
  if (variable.dims == nullptr) return {0};
  return {variable.dims, variable.dims + variable.rank};
}

double items_of(const matvar_t& variable) {
  double items = 1;
  for (const std::uint64_t size : shape_of(variable)) items *= static_cast<double>(size);
  return items;
}

/// The bytes that the numbers of a variable take, of which only the description has been read.
double bytes_of(matvar_t* variable, int depth = 0) {
  if (variable == nullptr) return 0;
  const bool is_struct = variable->class_type == MAT_C_STRUCT;
  if (!is_struct && variable->class_type != MAT_C_CELL)
    return items_of(*variable) *
           static_cast<double>(std::max<std::size_t>(type_of(*variable).bytes, 1));
  if (variable->data == nullptr) return 0;
  if (depth > 8 * deepest_struct) return INFINITY;
  double bytes = 0;
  for (matvar_t* part :
       std::span(static_cast<matvar_t**>(variable->data), variable->nbytes / sizeof(matvar_t*))) {
    bytes += bytes_of(part, depth + 1);
  }
  return bytes;
}

NumberArray array_of(const std::string& place, std::string name, std::vector<std::uint64_t> shape,
                     NumberType type, std::string bytes) {
  const InputFile numbers(fmt::format("{}:{}", place, name), std::move(bytes));
  return {std::move(name), std::move(shape), true, type, [numbers] { return ByteStream(numbers); }};
}

class Collector {
 public:
  explicit Collector(const InputFile& file) : file_(file) {}

  /// Adds the arrays of numbers in a variable, at any depth of structs.
  void add(matvar_t& variable, const std::string& group, const std::string& name, int depth = 0) {
    const std::string path = group.empty() ? name : fmt::format("{}.{}", group, name);
    if (const NumberType type = type_of(variable); type.readable()) {
      groups[group].push_back(
          array_of(file_.name(), name, shape_of(variable), type, numbers_of(variable)));
    } else if (variable.class_type == MAT_C_STRUCT && variable.data != nullptr &&
               depth < deepest_struct) {
      char* const* fields = Mat_VarGetStructFieldnames(&variable);
      for (std::size_t i = 0; i < Mat_VarGetNumberOfFields(&variable); ++i) {
        if (fields == nullptr || fields[i] == nullptr) fail_damaged(file_);
        if (items_of(variable) != 1) {
          add_field_of_each(variable, i, path, fields[i]);
        } else if (matvar_t* field = Mat_VarGetStructFieldByIndex(&variable, i, 0)) {
          add(*field, path, fields[i], depth + 1);
        }
      }
    }
  }

  MatlabGroups groups;

 private:
  [[nodiscard]] std::string numbers_of(const matvar_t& variable) const {
    const double bytes = items_of(variable) * static_cast<double>(type_of(variable).bytes);
    if (bytes == 0) return {};
    if (variable.data == nullptr || static_cast<double>(variable.nbytes) != bytes)
      fail_damaged(file_);
    return {static_cast<const char*>(variable.data), variable.nbytes};
  }

  /// Of a struct array with an element for each event.
  void add_field_of_each(matvar_t& structs, std::size_t index, const std::string& group,
                         const std::string& name) {
    Column values;
    while (static_cast<double>(values.size()) < items_of(structs)) {
      const matvar_t* field = Mat_VarGetStructFieldByIndex(&structs, index, values.size());
      if (field == nullptr || !type_of(*field).readable() || items_of(*field) != 1) return;
      type_of(*field).read(numbers_of(*field).data(), 0, {&values.emplace_back(), 1});
    }
    groups[group].push_back(array_of_values(file_.name(), name, values));
  }

  const InputFile& file_;
};

MatlabGroups read_version5(const InputFile& file) {
  require_whole(file);
  const auto lock = lock_hdf5();  // matio may call it.
  const std::unique_ptr<mat_t, int (*)(mat_t*)> mat(Mat_Open(file.name().c_str(), MAT_ACC_RDONLY),
                                                    Mat_Close);
  if (!mat) fail_damaged(file);
  std::vector<std::string> names;
  double bytes = 0;
  while (const Variable variable{Mat_VarReadNextInfo(mat.get()), Mat_VarFree}) {
    const bool wanted = variable->class_type == MAT_C_STRUCT || type_of(*variable).readable();
    if (!wanted || variable->name == nullptr || *variable->name == '\0') continue;
    names.emplace_back(variable->name);
    limits::check(file.name(), names.size(), limits::arrays, "variables");
    limits::check_expansion(file.name(), bytes += bytes_of(variable.get()), file.size());
  }
  Collector collector(file);
  for (const std::string& name : names) {
    const Variable variable(Mat_VarRead(mat.get(), name.c_str()), Mat_VarFree);
    if (!variable) fail_damaged(file);
    collector.add(*variable, "", name);
  }
  return collector.groups;
}

/// This version is HDF5, with a group for each struct. matio finds no variables in such a file if
/// h5py has written it.
MatlabGroups read_version73(const InputFile& source) {
  const std::filesystem::path path = source.name();
  const hdf5::ReadLock lock(path);
  const hdf5::File file = [&] {
    try {
      return hdf5::File::open(source.name());
    } catch (const InputError&) {
      fail_damaged(source);
    }
  }();
  MatlabGroups groups;
  for (const std::string& dataset : file.datasets("/")) {
    if (dataset.starts_with('#')) continue;  // The contents of cells and objects.
    const std::size_t name_at = dataset.rfind('/') + 1;
    std::optional<NumberArray> array = hdf5_array(file, dataset, dataset.substr(name_at));
    if (!array) continue;
    std::ranges::reverse(array->shape);
    array->column_major = true;
    std::string group = dataset.substr(0, std::max<std::size_t>(name_at, 1) - 1);
    std::ranges::replace(group, '/', '.');
    groups[group].push_back(*array);
  }
  return groups;
}

}  // namespace

MatlabGroups read_matlab_variables(const InputFile& file) {
  return ByteStream(file).peek(10) == "MATLAB 7.3" ? read_version73(file) : read_version5(file);
}

NumberArray array_of_values(const std::string& place, std::string name,
                            std::span<const double> values) {
  return array_of(place, std::move(name), {values.size()}, {NumberType::Kind::real, sizeof(double)},
                  {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

}  // namespace snn
