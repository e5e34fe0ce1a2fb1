#include "io/hdf5/provenance.hpp"

#include <array>
#include <bit>
#include <string_view>

namespace snn::hdf5 {
namespace {

constexpr std::array<std::string_view, 3> split_names{"train", "validation", "test"};

std::string table_name(const std::string& prefix, std::size_t split, std::string_view kind) {
  return std::string(prefix).append(split_names[split]).append(kind);
}

}  // namespace

std::vector<ProvenanceTable> provenance_tables(const std::string& prefix,
                                               const Provenance& provenance) {
  std::vector<ProvenanceTable> tables;
  if (provenance.by_position) tables.push_back({prefix + "by_position", {1}});
  for (std::size_t split = 0; split < split_names.size(); ++split) {
    ProvenanceTable whole{table_name(prefix, split, "_recordings"), {}};
    ProvenanceTable parts{table_name(prefix, split, "_segments"), {}};
    for (const Segment& segment : provenance.splits[split]) {
      const auto recording = std::bit_cast<std::int64_t>(segment.recording);
      if (segment == Segment{segment.recording}) {
        whole.values.push_back(recording);
      } else {
        parts.values.insert(parts.values.end(), {recording, segment.from_us, segment.to_us});
      }
    }
    if (!whole.values.empty()) tables.push_back(std::move(whole));
    if (!parts.values.empty()) tables.push_back(std::move(parts));
  }
  return tables;
}

Provenance read_provenance(const File& file, const std::string& prefix) {
  const auto read = [&](const std::string& name) {
    return file.has(name) ? file.read<std::int64_t>(name) : std::vector<std::int64_t>{};
  };
  Provenance stored;
  for (std::size_t split = 0; split < split_names.size(); ++split) {
    std::vector<Segment>& segments = stored.splits[split];
    for (const std::int64_t recording : read(table_name(prefix, split, "_recordings")))
      segments.push_back({std::bit_cast<std::uint64_t>(recording)});
    const std::string name = table_name(prefix, split, "_segments");
    const std::vector<std::int64_t> parts = read(name);
    if (parts.size() % 3 != 0) file.fail(name, "should hold three numbers for each segment");
    for (std::size_t i = 0; i < parts.size(); i += 3)
      segments.push_back({std::bit_cast<std::uint64_t>(parts[i]), parts[i + 1], parts[i + 2]});
  }
  Provenance provenance{.by_position = file.has(prefix + "by_position")};
  provenance.merge(stored);
  return provenance;
}

}  // namespace snn::hdf5
