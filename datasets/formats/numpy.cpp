// Events in NumPy's .npy and .npz.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "datasets/formats/decoders.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/tables/headings.hpp"
#include "datasets/tables/npy_header.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// The events of one array: structured, with a row for each event, or with a row for each field.
std::vector<Records> records_of(const Reopen& reopen) {
  ByteStream bytes = reopen();
  const NpyHeader header(bytes);
  const std::vector<std::uint64_t>& shape = header.shape;
  std::vector<Records> parts;
  if (header.structured) {
    parts.push_back({std::move(bytes), header.items, header.item_bytes, header.fields});
    return parts;
  }
  constexpr std::uint64_t widest = 8;
  const bool transposed = shape.size() == 2 && shape[1] > widest;
  const std::uint64_t width = shape.size() == 2 ? shape[transposed ? 0 : 1] : 0;
  if (width < 2 || width > widest) {
    bytes.fail(fmt::format(
        "holds an array of the shape {}, which is not a list of events\n"
        "  Save a row of t, x, y and p for each event or, for still images, set data.images.",
        header.shape_text()));
  }
  const std::uint64_t count = header.items / width;
  if (transposed == header.fortran_order) {
    std::vector<Field> fields(width, header.fields[0]);
    for (std::size_t i = 0; i < width; ++i) fields[i].offset = i * header.item_bytes;
    parts.push_back({std::move(bytes), count, width * header.item_bytes, fields});
    return parts;
  }
  for (std::size_t i = 0; i < width; ++i) {
    parts.push_back({reopen(), count, header.item_bytes, header.fields});
    parts.back().bytes.skip(bytes.position() + i * count * header.item_bytes);
  }
  return parts;
}

Records column_of(const NpzFile& npz, std::size_t index) {
  ByteStream bytes = npz.open(index);
  NpyHeader header(bytes);
  header.fields.resize(1);
  header.fields[0].name = npz.names[index];
  return {std::move(bytes), header.items, header.item_bytes, header.fields};
}

}  // namespace

DecoderPtr open_npy(const Reopen& reopen, ReadOptions options) {
  std::vector<Records> parts = records_of(reopen);
  const std::string name = parts[0].bytes.name();
  FileInfo info{.format = "NumPy .npy"};
  if (is_gesture_clip(name) && parts[0].fields[0].name.empty()) {
    info = {.format = "NumPy .npy, DVS128 Gesture", .sensor = Extent{128, 128}};
    if (options.columns.empty()) options.columns = "xypt";
    if (options.time_unit == TimeUnit::automatic) options.time_unit = TimeUnit::ms;
  }
  return decode_table(record_table(name, std::move(parts)), std::move(info), options);
}

DecoderPtr open_npz(const InputFile& file, const std::string& item, const ReadOptions& options) {
  const NpzFile npz(file);
  std::vector<Records> parts;
  if (const Layout layout = layout_of(npz.names); layout.complete() && item.empty()) {
    const std::uint64_t count = column_of(npz, *layout.columns[Layout::t]).count;
    const auto matches = [&](std::size_t i) { return column_of(npz, i).count == count; };
    for (const std::size_t i : layout.candidates(npz.names.size(), matches))
      parts.push_back(column_of(npz, i));
  } else {
    const std::string wanted = !item.empty()           ? item
                               : npz.names.size() == 1 ? npz.names[0]
                                                       : "events";
    const std::size_t index = std::ranges::find(npz.names, wanted) - npz.names.begin();
    if (index == npz.names.size()) {
      throw InputError(
          fmt::format("{0}: has no array \"{1}\", and none called t and x; it has {2}\n"
                      "  Name the array of events, as in {0}:{3}.",
                      file.name(), wanted, fmt::join(npz.names, ", "), npz.names[0]));
    }
    parts = records_of([&] { return npz.open(index); });
  }
  return decode_table(record_table(file.name(), std::move(parts)), {.format = "NumPy .npz"},
                      options);
}

}  // namespace snn
