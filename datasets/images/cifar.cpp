#include "datasets/images/cifar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "datasets/files/limits.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/files/text_lines.hpp"
#include "datasets/images/pickle.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr Extent cifar_size{32, 32};
constexpr std::size_t cifar_area = 1024;
constexpr std::size_t cifar_bytes = 3 * cifar_area;  ///< The red plane, the green and the blue.
constexpr std::size_t max_cifar_file = 256 * limits::mib;

struct CifarEdition {
  std::string_view train, test, names;
};

/// "{}" stands for 1 to 5.
constexpr std::array<CifarEdition, 4> cifar_editions{
    {{"data_batch_{}", "test_batch", "batches.meta"},
     {"data_batch_{}.bin", "test_batch.bin", "batches.meta.txt"},
     {"train", "test", "meta"},
     {"train.bin", "test.bin", "fine_label_names.txt"}}};

bool is_cifar10(const CifarEdition& edition) { return edition.test.starts_with("test_batch"); }

std::vector<fs::path> files_of(const CifarEdition& edition, const fs::path& folder, bool test) {
  if (test) return {folder / edition.test};
  std::vector<fs::path> files;
  for (int i = 1; i <= (is_cifar10(edition) ? 5 : 1); ++i)
    files.push_back(folder / fmt::format(fmt::runtime(edition.train), i));
  return files;
}

/// CIFAR-100's names are so common that the file of its classes must be there too.
const CifarEdition* edition_of(const fs::path& file) {
  for (const CifarEdition& edition : cifar_editions) {
    const bool named = file.filename() == edition.test ||
                       std::ranges::count(files_of(edition, "", false), file.filename()) > 0;
    if (named && is_file(file) &&
        (is_cifar10(edition) || is_file(file.parent_path() / edition.names)))
      return &edition;
  }
  return nullptr;
}

const CifarEdition* edition_in(const fs::path& folder) {
  for (const CifarEdition& edition : cifar_editions) {
    if (edition_of(folder / edition.test) != nullptr) return &edition;
  }
  return nullptr;
}

/// Byte k of the image is `stride` * k bytes after `first`.
void add_cifar_image(ImageSet& set, const char* first, std::size_t stride, std::int64_t label) {
  set.add_colour_image([&](std::size_t pixel) {
    const auto level = [&](std::size_t plane) {
      return 1.0 * static_cast<unsigned char>(first[(plane * cifar_area + pixel) * stride]);
    };
    return std::array{level(0), level(1), level(2)};
  });
  set.labels.push_back(static_cast<int>(label));
}

ImageSet read_cifar_pickle(const Pickle& pickle, std::size_t limit) {
  const Pickle::Object* data = pickle.find("data");
  const Pickle::Object* labels = pickle.find("labels");
  if (labels == nullptr) labels = pickle.find("fine_labels");
  if (data == nullptr || labels == nullptr) pickle.fail("its pickle lacks \"data\" or \"labels\"");
  // The state of a NumPy array: a version, the shape, the type, whether its order is Fortran's, and
  // the bytes.
  const Pickle::Object& state = pickle.item(*data, 2);
  const std::string_view type = pickle.item(pickle.item(pickle.item(state, 2), 1), 0).text;
  const bool by_column = pickle.item(state, 3).number != 0;
  const std::string_view pixels = pickle.item(state, 4).text;
  const std::size_t count = labels->items.size();
  if (type != "u1" || count == 0 || pixels.size() != count * cifar_bytes ||
      std::cmp_not_equal(pickle.item(pickle.item(state, 1), 1).number, cifar_bytes)) {
    pickle.fail(
        fmt::format("its data is not a row of 3072 bytes for each of its {} labels", count));
  }
  ImageSet set{.size = cifar_size};
  for (std::size_t i = 0; i < std::min(count, limit); ++i) {
    const Pickle::Object& label = pickle.item(*labels, i);
    if (label.kind != Pickle::Object::Kind::number || label.number < 0)
      pickle.fail(fmt::format("label {} is not a whole number from 0", i));
    add_cifar_image(set, &pixels[by_column ? i : i * cifar_bytes], by_column ? count : 1,
                    label.number);
  }
  return set;
}

std::string_view all_of_cifar_file(ByteStream& bytes) {
  const std::string_view all = bytes.take(max_cifar_file + 1);
  limits::check(bytes.name(), all.size(), max_cifar_file, "bytes or more");
  return all;
}

}  // namespace

bool is_cifar_file(const fs::path& path) { return edition_of(path) != nullptr; }
bool is_cifar_folder(const fs::path& path) { return edition_in(path) != nullptr; }

std::vector<fs::path> cifar_files(const fs::path& folder, std::size_t split) {
  const std::vector<fs::path> files = files_of(*edition_in(folder), folder, split != 0);
  for (const fs::path& file : files) {
    if (is_file(file)) continue;
    throw InputError(fmt::format("{}: this file of CIFAR is missing\n  Unpack its archive again.",
                                 file.string()));
  }
  return files;
}

std::vector<std::string> cifar_classes(const fs::path& file) {
  const fs::path path = file.parent_path() / edition_of(file)->names;
  std::vector<std::string> names;
  if (!is_file(path)) return names;
  ByteStream bytes{InputFile(path)};
  if (suffix_of(path) == ".txt") {
    TextLines lines(std::move(bytes));
    while (const std::optional<std::string_view> line = lines.next()) {
      if (!trim(*line).empty()) names.push_back(to_utf8(trim(*line)));
    }
    return names;
  }
  const Pickle pickle(all_of_cifar_file(bytes), path);
  const Pickle::Object* list = pickle.find("label_names");
  if (list == nullptr) list = pickle.find("fine_label_names");
  for (std::size_t i = 0; list != nullptr && i < list->items.size(); ++i)
    names.push_back(to_utf8(pickle.item(*list, i).text));
  return names;
}

ImageSet read_cifar(ByteStream bytes, std::size_t limit) {
  const std::string_view all = all_of_cifar_file(bytes);
  const fs::path name = fs::path(bytes.name()).filename();
  if (name.extension() != ".bin") return read_cifar_pickle({all, bytes.name()}, limit);
  // A record of CIFAR-100 has its coarse label before its fine one.
  const bool ten = name.string().find("batch") != std::string::npos;
  const std::size_t label_bytes = ten ? 1 : 2;
  const std::size_t record = label_bytes + cifar_bytes;
  if (all.empty() || all.size() % record != 0) {
    bytes.fail(fmt::format("its {} bytes are not records of {}\n  Unpack CIFAR's archive again.",
                           all.size(), record));
  }
  ImageSet set{.size = cifar_size};
  for (std::size_t i = 0; i < std::min(all.size() / record, limit); ++i) {
    const char* pixels = &all[i * record + label_bytes];
    const int label = static_cast<unsigned char>(pixels[-1]);
    if (label >= (ten ? 10 : 100)) bytes.fail(fmt::format("image {} has the label {}", i, label));
    add_cifar_image(set, pixels, 1, label);
  }
  return set;
}

}  // namespace snn
