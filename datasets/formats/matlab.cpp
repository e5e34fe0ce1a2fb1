// The arrays of numbers in a MATLAB file, and which of them hold its events.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <matio.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <utility>

#include "core/hdf5/lock.hpp"
#include "core/text.hpp"
#include "datasets/files/limits.hpp"
#include "datasets/formats/decoders.hpp"
#include "datasets/tables/hdf5_records.hpp"
#include "datasets/tables/headings.hpp"
#include "datasets/tables/records.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// By the path of their struct, as in "aedat.data.polarity"; "" for the file's own variables.
using MatlabGroups = std::map<std::string, std::vector<NumberArray>>;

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

/// A copy of `values`. `place` names their file in messages.
NumberArray array_of_values(const std::string& place, std::string name,
                            std::span<const double> values) {
  return array_of(place, std::move(name), {values.size()}, {NumberType::Kind::real, sizeof(double)},
                  {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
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

/// A field of a struct array whose elements are single numbers becomes one array.
MatlabGroups read_matlab_variables(const InputFile& file) {
  return ByteStream(file).peek(10) == "MATLAB 7.3" ? read_version73(file) : read_version5(file);
}

constexpr std::uint64_t st_mnist_side = 10;

std::string path_of(const std::string& group, const NumberArray& array) {
  return group.empty() ? array.name : fmt::format("{}.{}", group, array.name);
}

Column values_of(const NumberArray& array) {
  ByteStream bytes = array.open();
  const std::string_view all = bytes.take(*bytes.size());
  Column values(all.size() / array.type.bytes);
  array.type.read(all.data(), array.type.bytes, values);
  return values;
}

/// ST-MNIST has a row of -1, 0 and 1 for each of its 100 taxels, and below them one of seconds.
bool is_st_mnist(const NumberArray& array) {
  return array.name == "spiketrain" && array.shape.size() == 2 &&
         array.shape[0] == st_mnist_side * st_mnist_side + 1;
}

std::vector<NumberArray> st_mnist_fields(const std::string& place, const NumberArray& matrix) {
  const Column values = values_of(matrix);
  const std::size_t taxels = matrix.shape[0] - 1;
  std::map<std::string, Column> fields{{"t_s", {}}, {"x", {}}, {"y", {}}, {"p", {}}};
  for (std::size_t at = 0; at < values.size(); at += taxels + 1) {
    for (std::size_t taxel = 0; taxel < taxels; ++taxel) {
      if (values[at + taxel] == 0) continue;
      const std::size_t row = taxel / st_mnist_side;
      fields["t_s"].push_back(values[at + taxels]);
      fields["x"].push_back(static_cast<double>(taxel % st_mnist_side));
      fields["y"].push_back(static_cast<double>(row));
      fields["p"].push_back(values[at + taxel]);
    }
  }
  std::vector<NumberArray> arrays;
  arrays.reserve(fields.size());
  for (const auto& [name, column] : fields) arrays.push_back(array_of_values(place, name, column));
  return arrays;
}

/// The groups with an array for each field, and the matrices that could hold events.
MatlabGroups find_events(const MatlabGroups& groups, const std::string& item) {
  MatlabGroups found;
  MatlabGroups other_matrices;
  for (const auto& [group, arrays] : groups) {
    if (layout_of_arrays(arrays).complete()) found[group.empty() ? "/" : group] = arrays;
    for (const NumberArray& array : arrays) {
      if (!is_event_matrix(array.shape) && !is_st_mnist(array)) continue;
      const std::string path = path_of(group, array);
      const bool named = path == item || is_st_mnist(array) ||
                         lower_case(array.name).find("event") != std::string::npos;
      (named ? found : other_matrices)[path] = {array};
    }
  }
  return found.empty() ? other_matrices : found;
}

std::vector<NumberArray> choose(const InputFile& file, const std::string& item) {
  const MatlabGroups groups = read_matlab_variables(file);
  MatlabGroups found = find_events(groups, item);
  if (found.contains(item)) return found[item];
  if (found.empty()) {
    std::vector<std::string> paths;
    for (const auto& [group, arrays] : groups) {
      for (const NumberArray& array : arrays) paths.push_back(path_of(group, array));
    }
    paths.resize(std::min<std::size_t>(paths.size(), 8));
    throw InputError(fmt::format(
        "{}: this MATLAB file has no events among its arrays of numbers ({})\n"
        "  Save vectors t, x, y and p, a struct of them, or a matrix with a row for each event.",
        file.name(), fmt::join(paths, ", ")));
  }
  std::vector<std::string> names;
  std::vector<std::string> changes;  // Toolboxes keep these beside exposures and special events.
  for (const auto& [name, arrays] : found) {
    if (names.size() < 8) names.push_back(name);
    const std::string last = lower_case(name.substr(name.rfind('.') + 1));
    if (last == "td" || last == "polarity") changes.push_back(name);
  }
  if (item.empty() && names.size() == 1) return found[names[0]];
  if (item.empty() && changes.size() == 1) return found[changes[0]];
  throw InputError(fmt::format("{0}: has events in {1}\n  Name one, as in {0}:{2}.", file.name(),
                               fmt::join(names, ", "), names[0]));
}

/// Toolboxes that index by polarity write 1 for OFF and 2 for ON.
void count_polarity_from_zero(const std::string& place, NumberArray& polarity) {
  Column values = values_of(polarity);
  const auto twos = std::ranges::count(values, 2);
  if (twos == 0 || twos + std::ranges::count(values, 1) < std::ssize(values)) return;
  for (double& value : values) --value;
  polarity = array_of_values(place, polarity.name, values);
}

}  // namespace

std::vector<NumberArray> matlab_arrays(const InputFile& file) {
  std::vector<NumberArray> all;
  for (const auto& [group, arrays] : read_matlab_variables(file)) {
    for (const NumberArray& array : arrays) all.emplace_back(array).name = path_of(group, array);
  }
  return all;
}

DecoderPtr open_matlab(const InputFile& file, const std::string& item, const ReadOptions& options) {
  std::vector<NumberArray> arrays = choose(file, item);
  FileInfo info{.format = "MATLAB"};
  if (arrays.size() == 1 && is_st_mnist(arrays[0])) {
    arrays = st_mnist_fields(file.name(), arrays[0]);
    info = {.format = "MATLAB, ST-MNIST", .sensor = Extent{st_mnist_side, st_mnist_side}};
  }
  if (const auto p = layout_of_arrays(arrays).columns[Layout::p];
      p && arrays.size() > 1 && !names_channels(arrays[*p].name)) {
    count_polarity_from_zero(file.name(), arrays[*p]);
  }
  std::vector<Records> parts =
      arrays.size() == 1 ? matrix_records(arrays[0]) : field_records(arrays);
  return decode_table(record_table(file.name(), std::move(parts)), std::move(info), options);
}

}  // namespace snn
