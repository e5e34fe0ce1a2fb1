// Which variables of a MATLAB file hold its events.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/text.hpp"
#include "datasets/formats/decoders.hpp"
#include "datasets/formats/matlab_variables.hpp"
#include "datasets/tables/headings.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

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

Layout layout_of_arrays(const std::vector<NumberArray>& arrays) {
  std::vector<std::string> names;
  names.reserve(arrays.size());
  for (const NumberArray& array : arrays) names.push_back(array.name);
  return layout_of(names);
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
