// Events in HDF5: a group with a dataset for each field, or one dataset of compounds or rows.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/text.hpp"
#include "datasets/formats/collections.hpp"
#include "datasets/formats/decoders.hpp"
#include "datasets/tables/hdf5_records.hpp"
#include "datasets/tables/headings.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using hdf5::File;

/// By the name of the group or the dataset: the datasets that have its fields.
using Candidates = std::map<std::string, std::vector<std::string>>;

std::string last_part(const std::string& name) { return name.substr(name.rfind('/') + 1); }

Candidates find_events(const File& file, const std::vector<std::string>& datasets) {
  Candidates groups;
  Candidates found;
  for (const std::string& name : datasets) {
    groups[name.substr(0, name.size() - last_part(name).size())].push_back(last_part(name));
    const bool matrix = lower_case(last_part(name)).find("event") != std::string::npos &&
                        file.shape(name).size() == 2;
    if (matrix || layout_of(hdf5_members(file, name)).complete()) found[name] = {name};
  }
  for (const auto& group : groups) {
    const Layout layout = layout_of(group.second);
    const auto path = [&](std::size_t i) { return group.first + group.second[i]; };
    const auto matches = [&](std::size_t i) {
      return file.shape(path(i)) == file.shape(path(*layout.columns[Layout::t]));
    };
    for (const std::size_t i : layout.candidates(group.second.size(), matches)) {
      found[group.first.empty() ? "/" : std::string(trim(group.first, "/"))].push_back(path(i));
    }
  }
  return found;
}

std::vector<std::string> choose(const File& file, const std::string& item) {
  std::vector<std::string> datasets = file.datasets("/");
  const Candidates found = find_events(file, datasets);
  const std::string name = file.path().string();
  if (const auto named = found.find(item == "/" ? item : std::string(trim(item, "/")));
      named != found.end()) {
    return named->second;
  }
  if (!item.empty() && std::ranges::count(datasets, trim(item, "/")) > 0) return {item};
  if (item.empty() && found.size() == 1) return found.begin()->second;
  if (!found.empty()) {
    datasets.clear();
    for (const auto& [place, fields] : found) datasets.push_back(place);
  }
  datasets.resize(std::min<std::size_t>(datasets.size(), 8));
  throw InputError(
      found.empty()
          ? fmt::format("{}: this HDF5 file has no events among its datasets ({})\n"
                        "  Expected datasets t, x, y and p in one group, or a table called events.",
                        name, fmt::join(datasets, ", "))
          : fmt::format("{0}: has events in {1}\n  Name one, as in {0}:{2}.", name,
                        fmt::join(datasets, ", "), datasets[0]));
}

/// Datasets with a row for each event are read in parts. Those with a column for each, as MATLAB's
/// h5write makes them, are read whole.
std::vector<Records> records_of(const File& file, const std::vector<std::string>& datasets) {
  const auto is_wide = [&](const std::string& dataset) {
    const std::vector<std::int64_t> shape = file.shape(dataset);
    return shape.size() == 2 && shape[0] >= 1 && shape[0] <= 8 && shape[1] > 8;
  };
  if (std::ranges::any_of(datasets, is_wide)) {
    std::vector<NumberArray> arrays;
    for (const std::string& dataset : datasets) {
      const std::optional<NumberArray> array = hdf5_array(file, dataset, last_part(dataset));
      if (!array) file.fail(dataset, "should hold only numbers");
      arrays.push_back(*array);
    }
    if (arrays.size() > 1) return field_records(arrays);
    if (is_event_matrix(arrays[0].shape)) return matrix_records(arrays[0]);
  }
  std::vector<Records> parts;
  parts.reserve(datasets.size());
  for (const std::string& dataset : datasets)
    parts.push_back(hdf5_records(file, dataset, last_part(dataset)));
  return parts;
}

/// DSEC's times count from this.
std::int64_t stored_offset_us(const File& file) {
  const auto offset = file.read_scalar<std::int64_t>("t_offset");
  if (offset < 0 || offset > std::int64_t{1} << 53U) file.fail("t_offset", "is out of range");
  return offset;
}

}  // namespace

DecoderPtr open_hdf5(const std::filesystem::path& path, const std::string& item,
                     const ReadOptions& options) {
  const hdf5::ReadLock lock(path);
  const File file = File::open(path);
  if (DecoderPtr sample = open_collection_item(file, item)) return sample;

  std::vector<Records> parts = records_of(file, choose(file, item));
  FileInfo info{.format = "HDF5"};
  ReadOptions own = options;
  if (file.has_attribute("format") && file.has_attribute("version") &&
      file.read_text_attribute("format") == "ranvier-events") {
    if (file.read_number_attribute("version") > hdf5_events_version) {
      file.fail("version", "is newer than this Ranvier reads\n  Update Ranvier.");
    }
    own.time_unit = TimeUnit::us;
    const std::string mark(free_clock_mark);
    info.free_clock = file.has_attribute(mark) && file.read_number_attribute(mark) != 0;
    if (file.has_attribute("width")) {
      const auto side = [&](const char* key) {
        const double value = file.read_number_attribute(key);
        return value >= 1 && value <= 65536 ? static_cast<int>(value) : 1;
      };
      info.sensor = {side("height"), side("width")};
    }
  }
  std::unique_ptr<NumberTable> table = record_table(path.string(), std::move(parts));
  if (file.has("t_offset")) {
    table->offset_us = stored_offset_us(file);
    info.free_clock = true;
  }
  return decode_table(std::move(table), std::move(info), own);
}

}  // namespace snn
