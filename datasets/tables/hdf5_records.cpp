#include "datasets/tables/hdf5_records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "core/hdf5/global_heap.hpp"
#include "core/hdf5/handle.hpp"
#include "datasets/files/limits.hpp"
#include "datasets/tables/headings.hpp"

namespace snn {
namespace {

using hdf5::File;
using hdf5::Handle;

constexpr H5Z_filter_t prophesee_ecf = 0x8ecf;

NumberType number_type(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_ENUM) return number_type(Handle(H5Tget_super(type)).id());  // As h5py's bool is.
  NumberType number{.bytes = H5Tget_size(type), .big_endian = H5Tget_order(type) == H5T_ORDER_BE};
  using enum NumberType::Kind;
  if (kind == H5T_FLOAT) number.kind = real;
  if (kind == H5T_INTEGER) number.kind = H5Tget_sign(type) == H5T_SGN_NONE ? natural : integer;
  return number;
}

std::vector<Field> members_of(hid_t type) {
  std::vector<Field> fields;
  const int count = H5Tget_class(type) == H5T_COMPOUND ? H5Tget_nmembers(type) : 0;
  for (int i = 0; i < count; ++i) {
    const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, i), H5free_memory);
    fields.push_back({name ? name.get() : "", H5Tget_member_offset(type, i),
                      number_type(Handle(H5Tget_member_type(type, i)).id())});
  }
  return fields;
}

void require_filters(const File& file, const std::string& name, hid_t dataset) {
  const Handle layout(H5Dget_create_plist(dataset));
  for (int i = 0; i < H5Pget_nfilters(layout.id()); ++i) {
    std::array<char, 40> title{};
    const H5Z_filter_t filter = H5Pget_filter2(layout.id(), i, nullptr, nullptr, nullptr,
                                               title.size() - 1, title.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    if (filter == prophesee_ecf) {
      file.fail(
          name,
          "is compressed by Prophesee's ECF filter, which HDF5 lacks here\n"
          "  Read the camera's .raw file instead, or name the folder of the ECF plug-in in "
          "HDF5_PLUGIN_PATH. It comes with Metavision, and from github.com/prophesee-ai/hdf5_ecf.");
    }
    file.fail(name, fmt::format("is compressed by the filter \"{}\" ({}), which HDF5 lacks here\n"
                                "  Name the folder of its plug-in in HDF5_PLUGIN_PATH. Python's "
                                "hdf5plugin has those for Blosc, Zstandard and LZ4.",
                                title.data(), filter));
  }
}

/// The cache could not tell when another file changes, and a missing one would read as zeros.
void require_own_storage(const File& file, const std::string& name, hid_t dataset) {
  const Handle layout(H5Dget_create_plist(dataset));
  std::string holder(file.path().native().size() + 2, '\0');
  H5Fget_name(dataset, holder.data(), holder.size());
  holder.resize(holder.find('\0'));
  std::error_code ignored;
  if (H5Pget_layout(layout.id()) != H5D_VIRTUAL && H5Pget_external_count(layout.id()) == 0 &&
      (holder == file.path() || std::filesystem::equivalent(holder, file.path(), ignored))) {
    return;
  }
  file.fail(name,
            "is stored in another file\n  Name that file instead, or copy the data into this one.");
}

/// What its attribute "unit" or "units" says, if that is a unit of time.
std::string unit_of(const File& file, hid_t dataset) {
  for (const char* key : {"unit", "units"}) {
    if (H5Aexists(dataset, key) <= 0) continue;
    const Handle attribute(H5Aopen(dataset, key, H5P_DEFAULT));
    const Handle type(H5Aget_type(attribute.id()));
    if (H5Tget_class(type.id()) != H5T_STRING ||
        H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute.id())).id()) != 1)
      continue;
    std::string unit(H5Tget_size(type.id()), '\0');
    const auto read = [&](hid_t as, void* to) { return H5Aread(attribute.id(), as, to) >= 0; };
    if (H5Tis_variable_str(type.id()) > 0) {
      const auto texts = hdf5::read_variable_length(attribute.id(), type.id(), 1, read);
      if (!texts) file.fail(key, "cannot be read: the file is damaged");
      unit = texts->front();
    } else if (!read(type.id(), unit.data())) {
      file.fail(key, "cannot be read: the file is damaged");
    }
    const std::string suffix = fmt::format(" {}", unit.c_str());
    if (Heading(fmt::format("t{}", suffix)).unit != TimeUnit::automatic) return suffix;
  }
  return "";
}

/// Reads whole chunks, so that none is unpacked twice.
class Rows {
 public:
  Rows(const File& file, std::string name)
      : shape(file.shape(name)),
        file_(file),
        name_(std::move(name)),
        dataset_(file.dataset(name_)),
        type_(H5Dget_type(dataset_.id())) {
    item_bytes = H5Tget_size(type());
    require_filters(file, name_, dataset_.id());
    require_own_storage(file, name_, dataset_.id());
    if (shape.empty() || shape.size() > 2 || std::ranges::min(shape) < 0 ||
        (shape.size() == 2 &&
         (shape[1] < 1 || std::cmp_greater(shape[1], limits::table_columns)))) {
      file.fail(name_, "should have a row for each event");
    }
    std::array<hsize_t, 2> chunk{1, 1};
    H5Pget_chunk(Handle(H5Dget_create_plist(dataset_.id())).id(), 2, chunk.data());
    batch_ = std::max<hsize_t>(chunk[0], 1);
    batch_ *= std::max<hsize_t>(8 * block_records / batch_, 1);
  }

  [[nodiscard]] std::string unit() const { return unit_of(file_, dataset_.id()); }
  [[nodiscard]] hid_t type() const { return type_.id(); }
  [[nodiscard]] std::size_t width() const { return shape.size() == 2 ? shape[1] : 1; }

  void read(hsize_t first, hsize_t count, hid_t as, void* buffer) const {
    const hdf5::ReadLock lock(file_.path());
    const std::array<hsize_t, 2> start{first, 0};
    const std::array<hsize_t, 2> sizes{count, width()};
    const Handle place(H5Dget_space(dataset_.id()));
    H5Sselect_hyperslab(place.id(), H5S_SELECT_SET, start.data(), nullptr, sizes.data(), nullptr);
    const Handle space(H5Screate_simple(static_cast<int>(shape.size()), sizes.data(), nullptr));
    if (H5Dread(dataset_.id(), as, space.id(), place.id(), H5P_DEFAULT, buffer) < 0) {
      file_.fail(name_, "cannot be read: the file is damaged");
    }
  }

  /// The numbers of a row that is a list of variable length.
  [[nodiscard]] std::string read_list(hsize_t row) const {
    const auto lists =
        hdf5::read_variable_length(dataset_.id(), type(), 1, [&](hid_t as, void* buffer) {
          read(row, 1, as, buffer);
          return true;
        });
    if (!lists) file_.fail(name_, "cannot be read: the file is damaged");
    return lists->front();
  }

  std::size_t fill(std::span<char> buffer) {
    if (rest_.empty() && std::cmp_less(next_, shape[0])) {
      const hsize_t count = std::min<hsize_t>(batch_, shape[0] - next_);
      const std::size_t bytes = count * width() * item_bytes;
      limits::check(file_.path().string(), bytes, limits::packet_bytes, "bytes in one chunk");
      block_.resize(bytes);
      read(std::exchange(next_, next_ + count), count, type(), block_.data());
      rest_ = block_;
    }
    const std::size_t count = rest_.copy(buffer.data(), buffer.size());
    rest_.remove_prefix(count);
    return count;
  }

  std::vector<std::int64_t> shape;
  std::size_t item_bytes = 0;

 private:
  File file_;
  std::string name_;
  Handle dataset_;
  Handle type_;
  hsize_t batch_ = 1;
  hsize_t next_ = 0;
  std::string block_;
  std::string_view rest_;
};

}  // namespace

Records hdf5_records(const File& file, const std::string& dataset, const std::string& name) {
  const std::shared_ptr<Rows> rows(new Rows(file, dataset), [](const Rows* done) {
    const auto lock = lock_hdf5();
    delete done;
  });
  const std::size_t item_bytes = rows->item_bytes;
  const std::size_t record_bytes = item_bytes * rows->width();
  const std::string heading =
      name + (Heading(name).unit == TimeUnit::automatic ? rows->unit() : "");
  std::vector<Field> fields = members_of(rows->type());
  for (std::size_t i = 0, plain = fields.empty() ? rows->width() : 0; i < plain; ++i) {
    fields.push_back({plain == 1 ? heading : "", i * item_bytes, number_type(rows->type())});
  }
  if (fields.size() == 2 && rows->width() == 2 && names_pairs(name)) {
    fields[0].name = 'x';
    fields[1].name = 'y';
  }
  for (const Field& field : fields) {
    if (field.type.readable() && field.offset + field.type.bytes <= record_bytes) continue;
    file.fail(dataset, "should hold only numbers");
  }
  const std::string place = fmt::format("{}:{}", file.path().string(), dataset);
  limits::check_expansion(place,
                          static_cast<double>(rows->shape[0]) * static_cast<double>(record_bytes),
                          std::filesystem::file_size(file.path()));
  return {{place, [rows](std::span<char> buffer) { return rows->fill(buffer); }},
          static_cast<std::uint64_t>(rows->shape[0]),
          record_bytes,
          fields};
}

std::optional<NumberArray> hdf5_array(const File& file, const std::string& dataset,
                                      const std::string& name) {
  const Handle handle = file.dataset(dataset);
  const NumberType type = number_type(Handle(H5Dget_type(handle.id())).id());
  if (!type.readable()) return std::nullopt;
  const std::vector<std::int64_t> sizes = file.shape(dataset);
  std::vector<std::uint64_t> shape(sizes.begin(), sizes.end());
  if (H5Aexists(handle.id(), "MATLAB_empty") > 0) shape = {0};  // Its numbers are its shape.
  auto bytes = static_cast<double>(type.bytes);
  for (const std::uint64_t size : shape) bytes *= static_cast<double>(size);

  // It opens the file again, since its copies may be destroyed without the lock.
  const auto read = [=, path = file.path()] {
    const std::string place = fmt::format("{}:{}", path.string(), dataset);
    limits::check_expansion(place, bytes, std::filesystem::file_size(path));
    const hdf5::ReadLock lock(path);
    const File again = File::open(path);
    const Handle numbers = again.dataset(dataset);
    require_filters(again, dataset, numbers.id());
    require_own_storage(again, dataset, numbers.id());
    const Handle stored(H5Dget_type(numbers.id()));
    std::string all(static_cast<std::size_t>(bytes), '\0');
    if (!all.empty() &&
        (again.shape(dataset) != sizes || H5Tget_size(stored.id()) != type.bytes ||
         H5Dread(numbers.id(), stored.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, all.data()) < 0)) {
      again.fail(dataset, "cannot be read: the file is damaged");
    }
    return InputFile(place, std::move(all));
  };
  const auto kept = std::make_shared<std::optional<InputFile>>();
  const std::string unit =
      Heading(name).unit == TimeUnit::automatic ? unit_of(file, handle.id()) : "";
  return NumberArray{name + unit, shape, false, type, [=] {
                       if (!*kept) *kept = read();
                       return ByteStream(**kept);
                     }};
}

Records hdf5_ragged_records(const File& file, const std::string& dataset, std::uint64_t index,
                            const std::string& name) {
  const Rows rows(file, dataset);
  const bool ragged = H5Tget_class(rows.type()) == H5T_VLEN && rows.shape.size() == 1;
  const NumberType type = number_type(Handle(H5Tget_super(rows.type())).id());
  if (!ragged || !type.readable() || std::cmp_greater_equal(index, rows.shape[0])) {
    file.fail(dataset, fmt::format("should have a list of numbers for sample {}", index));
  }
  const InputFile bytes(fmt::format("{}:{}", file.path().string(), dataset), rows.read_list(index));
  return {ByteStream(bytes), bytes.size() / type.bytes, type.bytes, {{name, 0, type}}};
}

std::vector<std::string> hdf5_members(const File& file, const std::string& dataset) {
  std::vector<std::string> names;
  for (const Field& field : members_of(Handle(H5Dget_type(file.dataset(dataset).id())).id())) {
    names.push_back(field.name);
  }
  return names;
}

}  // namespace snn
