// Events in NumPy's .npy and .npz.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "datasets/formats/decoders.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/tables/headings.hpp"
#include "datasets/tables/npy_header.hpp"
#include "datasets/tables/records.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// `bytes` is at the first item, and is used once before `reopen` is.
NumberArray array_of(const NpyHeader& header, ByteStream bytes, const Reopen& reopen) {
  const std::uint64_t start = bytes.position();
  const auto unused = std::make_shared<std::optional<ByteStream>>(std::move(bytes));
  return {"", header.shape, header.fortran_order, header.fields[0].type, [=] {
            if (*unused) return *std::exchange(*unused, std::nullopt);
            ByteStream again = reopen();
            again.skip(start);
            return again;
          }};
}

/// The events of one array: structured, with a row for each event, or with a row for each field.
std::vector<Records> records_of(const NpyHeader& header, ByteStream bytes, const Reopen& reopen) {
  if (header.structured) {
    std::vector<Records> parts;
    parts.push_back({std::move(bytes), header.items, header.item_bytes, header.fields});
    return parts;
  }
  if (!is_event_matrix(header.shape)) {
    bytes.fail(
        fmt::format("holds an array of the shape {}, which is not a list of events\n"
                    "  Save a row of t, x, y and p for each event or, for still images, set "
                    "data.images. For frames, set input.kind to arrays.",
                    header.shape_text()));
  }
  return matrix_records(array_of(header, std::move(bytes), reopen));
}

/// The plain arrays that may be fields. An array beside all four is not looked at.
std::vector<NumberArray> arrays_of(const NpzFile& npz, const Layout& layout) {
  std::vector<NumberArray> arrays;
  for (const std::size_t i :
       layout.candidates(npz.names.size(), [](std::size_t) { return true; })) {
    ByteStream bytes = npz.open(i);
    const NpyHeader header(bytes);
    const NumberType type =
        header.structured ? NumberType{.bytes = header.item_bytes} : header.fields[0].type;
    arrays.push_back({npz.names[i], header.shape, header.fortran_order, type,
                      [&npz, i, start = bytes.position()] {
                        ByteStream numbers = npz.open(i);
                        numbers.skip(start);
                        return numbers;
                      }});
  }
  return arrays;
}

}  // namespace

DecoderPtr open_npy(const Reopen& reopen, ReadOptions options) {
  ByteStream bytes = reopen();
  const std::string name = bytes.name();
  const NpyHeader header(bytes);
  FileInfo info{.format = "NumPy .npy"};
  if (header.comment.starts_with(npy_comment)) {
    options.time_unit = TimeUnit::us;
    info.free_clock = header.comment.ends_with(free_clock_mark);
  }
  if (is_gesture_clip(name) && !header.structured) {
    info = {.format = "NumPy .npy, DVS128 Gesture", .sensor = Extent{128, 128}};
    if (options.columns.empty()) options.columns = "xypt";
    if (options.time_unit == TimeUnit::automatic) options.time_unit = TimeUnit::ms;
  }
  return decode_table(record_table(name, records_of(header, std::move(bytes), reopen)),
                      std::move(info), options);
}

DecoderPtr open_npz(const InputFile& file, const std::string& item, const ReadOptions& options) {
  const NpzFile npz(file);
  std::vector<Records> parts;
  if (const Layout layout = layout_of(npz.names); layout.complete() && item.empty()) {
    parts = field_records(arrays_of(npz, layout));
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
    ByteStream bytes = npz.open(index);
    const NpyHeader header(bytes);
    parts = records_of(header, std::move(bytes), [&] { return npz.open(index); });
  }
  return decode_table(record_table(file.name(), std::move(parts)), {.format = "NumPy .npz"},
                      options);
}

}  // namespace snn
